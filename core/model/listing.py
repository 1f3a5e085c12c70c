"""What an endpoint says of a model without being asked to run it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from handrail.core.base.record import Json
from handrail.core.model.faults import Fault
from handrail.core.model.target import Target
from handrail.core.model.transport import Transport
from handrail.core.model.wire.history import encoded

LLAMA_CPP, VLLM, OLLAMA, LM_STUDIO = "llama.cpp", "vLLM", "Ollama", "LM Studio"

LOAD_SECONDS = 300.0
MOST_MODELS = 1_000

_OWNERS = {"llamacpp": LLAMA_CPP, "vllm": VLLM}
_WINDOWS = ("n_ctx", "max_model_len", "context_length", "context_window", "max_input_tokens")


@dataclass(frozen=True)
class Listing:
    names: tuple[str, ...] = ()
    listed: bool = False
    server: str = ""  # one of the four that people run themselves, or empty
    window: int | None = None
    max_output: int | None = None
    images: bool | None = None
    fault: Fault | None = None  # why there is no list
    reasons: bool | None = None
    shutdown: str = ""  # the day on which the model goes


async def read_listing(transport: Transport, target: Target) -> Listing:
    try:
        page = await transport.fetch(f"{target.url}/models")
    except Fault as fault:
        return Listing(fault=fault)
    entries = _entries(page, "data")
    with suppress(Fault):
        while isinstance(page, dict) and page.get("has_more") and 0 < len(entries) < MOST_MODELS:
            after = quote(str(entries[-1].get("id")), safe="")
            page = await transport.fetch(f"{target.url}/models?after_id={after}")
            if not (more := [each for each in _entries(page, "data") if each not in entries]):
                break
            entries += more
    entry = _find(entries, "id", target.model)
    server = _OWNERS.get(str(entries[0].get("owned_by")), "") if entries else ""
    if server == LLAMA_CPP and len(entries) == 1:
        # It serves its one model under any name, and describes it again in Ollama's manner.
        entry = entries[0] | next(iter(_entries(page, "models")), {})
    facts = entry | _table(entry, "meta") | _table(entry, "architecture")
    takes = facts.get("capabilities" if server == LLAMA_CPP else "input_modalities")
    listing = Listing(
        names=tuple(str(one["id"]) for one in entries if "id" in one),
        listed=bool(entry),
        server=server,
        window=_number(facts, *_WINDOWS),
        max_output=_number(facts, "max_tokens"),
        images="image" in takes or "multimodal" in takes if isinstance(takes, list) else None,
        reasons=_reasons(entry),
        shutdown=str(entry.get("shutdown_date") or "")[:10],
    )
    if listing.window or server or target.hosted:
        return listing
    return await _ask_native_routes(transport, target, listing)


async def ollama_window(transport: Transport, target: Target) -> int | None:
    """Ollama tells only the window of a model in memory, so this loads it if need be."""
    with suppress(Fault):
        if not (entry := await _loaded(transport, target)):
            url, body = f"{target.root}/api/generate", {"model": target.model, "stream": False}
            await transport.fetch(url, encoded(body), seconds=LOAD_SECONDS)
            entry = await _loaded(transport, target)
        return _number(entry, "context_length")
    return None


async def _loaded(transport: Transport, target: Target) -> Json:
    page = await transport.fetch(f"{target.root}/api/ps")
    return _find(_entries(page, "models"), "name", target.model)


async def _ask_native_routes(transport: Transport, target: Target, listing: Listing) -> Listing:
    with suppress(Fault):
        page = await transport.fetch(f"{target.root}/api/ps")
        if isinstance(page, dict) and "models" in page:
            return replace(listing, server=OLLAMA)
    with suppress(Fault):
        page = await transport.fetch(f"{target.root}/api/v0/models")
        entry = _find(_entries(page, "data"), "id", target.model)
        if "state" in entry or "loaded_context_length" in entry:
            window = _number(entry, "loaded_context_length")
            images = entry["type"] == "vlm" if "type" in entry else None
            return replace(listing, server=LM_STUDIO, window=window, images=images)
    return listing


def _reasons(entry: Json) -> bool | None:
    """As OpenRouter and Anthropic tell it."""
    if isinstance(takes := entry.get("supported_parameters"), list):
        return "reasoning" in takes
    thinking = _table(_table(entry, "capabilities"), "thinking")
    told = (_table(_table(thinking, "types"), "adaptive") or thinking).get("supported")
    return told if isinstance(told, bool) else None


def _entries(page: Any, key: str) -> list[Json]:
    entries = page.get(key) if isinstance(page, dict) else page
    return [one for one in entries if isinstance(one, dict)] if isinstance(entries, list) else []


def _find(entries: list[Json], key: str, model: str) -> Json:
    """Ollama lists NAME as NAME:latest, and Gemini as models/NAME."""
    spellings = (model, f"{model}:latest", f"models/{model}")
    return next((entry for entry in entries if entry.get(key) in spellings), {})


def _table(entry: Json, key: str) -> Json:
    return value if isinstance(value := entry.get(key), dict) else {}


def _number(entry: Json, *keys: str) -> int | None:
    return next((n for key in keys if type(n := entry.get(key)) is int and n > 0), None)
