"""Reads a specification pack: a manifest, a folder of numbered documents, or both."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from handrail.core.base.errors import HandrailError, os_errors
from handrail.core.base.text import read_text
from handrail.core.jobs.package.source import digest
from handrail.core.jobs.package.surface import Export, field, read_json, read_surface, text_field

PACK_LIMIT = 8 * 1024 * 1024

MANIFEST = "manifest.json"
OVERVIEW = "01-overview"
SURFACE = "02-api-surface"
SCENARIOS = "09-test-scenarios"
METADATA = "10-metadata"

_DOCUMENT = re.compile(r"\d\d[-_ ][a-z_ -]+(\.(json|md|txt))?", re.IGNORECASE)
_NAME_PART = re.compile(r"[\w@][\w.@+~ -]{0,200}")


@dataclass(frozen=True)
class Pack:
    """Every field is plain JSON, so that a step can store it."""

    name: str
    version: str
    ecosystem: str
    documents: dict[str, str]  # by name without a suffix, such as "02-api-surface"
    warnings: list[str]

    @property
    def exports(self) -> tuple[Export, ...]:
        return read_surface(self.documents[SURFACE], SURFACE)

    @property
    def has_scenarios(self) -> bool:
        text = self.documents.get(SCENARIOS, "")
        scenarios = _read_leniently(text)
        if isinstance(scenarios, dict):
            return any(scenarios.values())
        return bool(scenarios) or len(text.split()) > 3


@dataclass(frozen=True)
class _Document:
    origin: str
    text: str
    promised: str = ""  # the hash that the manifest gives it

    @property
    def edited(self) -> bool:
        # Editors add or drop the last newline, and that is no edit.
        forms = (self.text, self.text.rstrip(), self.text.rstrip() + "\n")
        return bool(self.promised) and all(digest(form) != self.promised for form in forms)


def read_pack(spec: Path) -> Pack:
    """Raises HandrailError, naming the file, unless the pack has a readable API surface."""
    if not spec.exists():
        raise HandrailError(f"{spec} does not exist. Name a pack's folder or its {MANIFEST}.")
    folder = spec if spec.is_dir() else spec.parent
    # A manifest under another name stands alone: what lies beside it may be another pack's.
    with os_errors(folder, "Check the folder's mode."):
        files = sorted(folder.iterdir()) if spec.is_dir() or spec.name.lower() == MANIFEST else []
    path = next((each for each in files if each.name.lower() == MANIFEST), None)
    path = path if spec.is_dir() else spec
    manifest = read_json(read_text(path, PACK_LIMIT), str(path)) if path else {}
    documents = _listed(manifest, str(path))
    warnings = _overlay(documents, [each for each in files if _DOCUMENT.fullmatch(each.name)], spec)
    if SURFACE not in documents:
        raise HandrailError(
            f"{spec} has no {SURFACE}.json, the API surface, so there is nothing to check a "
            "package against. Add it to the pack's folder or to the manifest's documents."
        )
    read_surface(documents[SURFACE].text, documents[SURFACE].origin)
    warnings += [
        f"{each.origin} does not match its content_hash. It is used as it is now."
        for each in documents.values()
        if each.edited
    ]
    texts = {name: each.text for name, each in sorted(documents.items()) if each.text.strip()}
    about = [
        manifest,
        _read_leniently(texts.get(OVERVIEW, "")),
        _read_leniently(texts.get(METADATA, "")),
    ]
    name = _first(about, "package_name", "name", "original_name") or folder.resolve().name
    if len(name) > 214 or not all(_NAME_PART.fullmatch(part) for part in name.split("/")):
        raise HandrailError(
            f"{path or spec}: package_name {name[:80]!r} cannot name a folder. "
            "Use letters, digits, dots and hyphens."
        )
    version = _first(about, "package_version", "version")
    return Pack(name, version, _first(about, "ecosystem", "language"), texts, warnings)


def _listed(manifest: Any, origin: str) -> dict[str, _Document]:
    listed = field(manifest, "documents") or []
    if not isinstance(manifest, dict) or not isinstance(listed, list):
        raise HandrailError(f'{origin} is no manifest. It needs an object with a "documents" list.')
    documents = {}
    for index, entry in enumerate(listed):
        if not (filename := text_field(entry, "filename")):
            raise HandrailError(f'{origin}: documents[{index}] has no "filename". Give it one.')
        content = field(entry, "content") or ""
        text = content if isinstance(content, str) else json.dumps(content, indent=2)
        promised = text_field(entry, "content_hash").lower().removeprefix("sha256:")
        origin_of = f"{filename} in {origin}"
        documents[_stem(filename)] = _Document(origin_of, text.removeprefix("\ufeff"), promised)
    return documents


def _overlay(documents: dict[str, _Document], files: list[Path], spec: Path) -> list[str]:
    """Add the documents that are files. Of a document that stands twice, the edited one wins."""
    warnings = []
    for path in files:
        name = _stem(path.name)
        listed = documents.get(name, _Document("", ""))
        saved = _Document(str(path), read_text(path, PACK_LIMIT), listed.promised)
        differ = bool(listed.text.strip()) and listed.text.split() != saved.text.split()
        if differ and listed.edited and not saved.edited:
            continue
        if differ and (listed.edited or not listed.promised):
            warnings.append(f"{path} differs from {listed.origin}. The former is used.")
        respaced = listed.text.strip() and not differ and not listed.edited
        documents[name] = replace(saved, promised="") if respaced else saved
        if sum(len(each.text) for each in documents.values()) > PACK_LIMIT:
            raise HandrailError(f"{spec} is over the limit of {PACK_LIMIT >> 20} MiB. Split it.")
    return warnings


def _stem(filename: str) -> str:
    name = re.split(r"[/\\]", filename.lower())[-1]
    return re.sub(r"[_ ]", "-", re.sub(r"\.(json|md|txt)$", "", name))


def _read_leniently(text: str) -> Any:
    """Only the API surface has to be JSON. Any other document may be prose."""
    try:
        return read_json(text, "")
    except HandrailError:
        return None


def _first(documents: list[Any], *keys: str) -> str:
    values = (text_field(document, key) for key in keys for document in documents)
    return next(filter(None, values), "")
