"""Gives an agent a long text in parts that fit its window."""

from handrail.core.agent.tool import Call, ToolResult, argument

PAGE = 30_000
OFFSET = {"offset": argument("integer")}


def page(text: str, call: Call, ok: bool = True) -> ToolResult:
    """The part that begins at the call's `offset`, and how to read on."""
    start = max(call.arguments.get("offset", 0), 0)
    if start and start >= len(text):
        return ToolResult(f"The text ends at offset {len(text)}.", ok=False)
    end = start + min(call.room, PAGE)
    if end >= len(text):
        return ToolResult(text[start:], ok, f"{len(text) - start:,} characters")
    end = text.rfind("\n", (start + end) // 2, end) + 1 or end
    more = f"[{len(text) - end:,} characters remain. Read on with offset={end}.]"
    return ToolResult(f"{text[start:end]}\n{more}", ok, f"{end:,} of {len(text):,} characters")
