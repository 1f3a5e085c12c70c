"""What a Hand keeps from one run to the next."""

import json

from handrail.core.agent.tool import Call, Tool, ToolResult, argument, parameters
from handrail.core.base.errors import HandrailError
from handrail.core.base.record import Json
from handrail.core.base.text import count
from handrail.core.journal.reader import Reader
from handrail.core.journal.state import Key
from handrail.core.journal.transaction import Transaction

KEY_LIMIT = 500
VALUE_LIMIT = 100_000
ENTRY_LIMIT = 1_000

_NOTE = Key[str | None]("", None)


def remembered(journal: Reader, hand: str) -> Json:
    return journal.states(_scope(hand), _NOTE)


def memory_tools(hand: str) -> list[Tool]:
    async def store(call: Call) -> ToolResult:
        key, value = call.arguments["key"].strip(), call.arguments["value"]
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        await call.job.write(_store, hand, key, text)
        done = f"Stored {count(len(text), 'character')}." if text else "Forgotten."
        return ToolResult(done, summary=done[:-1].lower())

    async def recall(call: Call) -> ToolResult:
        key = call.arguments.get("key", "").strip()
        if (value := call.job.journal.state(_scope(hand), _NOTE.of(key))) is not None:
            return ToolResult(value, summary=count(len(value), "character"))
        keys = "\n".join(remembered(call.job.journal, hand))
        listed = f"These keys are stored:\n{keys}" if keys else "Your memory is empty."
        missed = f"Nothing is stored under {key}. " if key else ""
        return ToolResult(missed + listed, summary="nothing stored" if key else "listed")

    return [
        Tool(
            "memory_store",
            "Keep a value for your later runs, in place of any under that key. "
            "An empty value forgets the key.",
            parameters({"key": argument("string"), "value": argument("string")}),
            store,
            repeatable=True,
        ),
        Tool(
            "memory_recall",
            "Read what you stored under a key, in this run or an earlier one. "
            "With no key, list the keys.",
            parameters({}, {"key": argument("string")}),
            recall,
            read_only=True,
        ),
    ]


def _store(tx: Transaction, hand: str, key: str, value: str) -> None:
    if not 0 < len(key) <= KEY_LIMIT:
        raise HandrailError(f"A key has 1 to {KEY_LIMIT} characters.")
    if len(value) > VALUE_LIMIT:
        raise HandrailError(f"A value has {VALUE_LIMIT:,} characters at most. Store a summary.")
    tx.set_state(_scope(hand), _NOTE.of(key), value or None)
    if len(remembered(tx, hand)) > ENTRY_LIMIT:
        raise HandrailError(f"Your memory is full at {ENTRY_LIMIT:,} keys. Forget some first.")


def _scope(hand: str) -> str:
    return f"hands/memory/{hand}"
