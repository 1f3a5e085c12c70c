"""Keeps API keys out of everything that is stored or shown."""

from collections.abc import Iterable
from typing import Any

from handrail.core.text import storable

MASK = "[redacted]"

# Local servers take any key, and people give them words that also occur in ordinary text.
_SHORTEST = 8
_PLACEHOLDERS = {"lm-studio", "lmstudio", "not-needed", "anything", "placeholder", "llama.cpp"}

_secrets: tuple[str, ...] = ()


def keep_secret(values: Iterable[str]) -> None:
    """Redact these values from now on, everywhere in this process."""
    global _secrets
    real = {v for v in values if len(v) >= _SHORTEST and v.lower() not in _PLACEHOLDERS}
    _secrets = tuple(sorted({*_secrets, *real}, key=len, reverse=True))


def redact(value: Any) -> Any:
    """A copy of a JSON value that is fit to store: no secret and no lone surrogate."""
    if isinstance(value, str):
        for secret in _secrets:
            value = value.replace(secret, MASK)
        return storable(value)
    if isinstance(value, dict):
        return {redact(key): redact(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    return value


def split_streamed(text: str) -> tuple[str, str]:
    """Split streamed text into what is safe to show and a tail that may begin a secret."""
    text = redact(text)
    longest = len(_secrets[0]) if _secrets else 0
    for start in range(max(0, len(text) - longest + 1), len(text)):
        if any(secret.startswith(text[start:]) for secret in _secrets):
            return text[:start], text[start:]
    return text, ""
