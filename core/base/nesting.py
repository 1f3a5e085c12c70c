"""How deep JSON from outside may go, so that nothing which walks it runs out of stack."""

NESTING_LIMIT = 64


def too_deep(value: object, levels: int = NESTING_LIMIT) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(too_deep(item, levels - 1) for item in items)
