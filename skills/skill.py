"""Reads a SKILL.md in the Agent Skills format, as people really write it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

NAME_LIMIT = 64
DESCRIPTION_LIMIT = 1_024
FRONT_MATTER_LIMIT = 32_000

_FENCE = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_KEY = re.compile(r"""^["']?([A-Za-z][\w-]*)["']?[ \t]*:""", re.MULTILINE)


class BrokenSkill(Exception):
    """The message names the file, the cause and the fix."""


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    path: Path  # of its SKILL.md
    offered: bool = True  # False keeps it out of prompts; a task can still name it


def parse_skill(path: Path, text: str) -> Skill:
    fields = _front_matter(path, text)
    name = fields.get("name") or path.parent.name
    description = fields.get("description", "")
    if len(name) > NAME_LIMIT or "/" in name or not name.isprintable():
        raise BrokenSkill(
            f"{path}: the name must be at most {NAME_LIMIT} characters, with no slash. Change it."
        )
    if not description:
        raise BrokenSkill(f"{path} has no description. Add `description:` with when to use it.")
    if len(description) > DESCRIPTION_LIMIT:
        description = description[: DESCRIPTION_LIMIT - 1] + "…"
    hidden = fields.get("disable-model-invocation", "").lower() in ("true", "yes", "on", "1")
    return Skill(name, description, path, offered=not hidden)


def _front_matter(path: Path, text: str) -> dict[str, str]:
    first, _, rest = text.replace("\u00a0", " ").lstrip().partition("\n")
    if first.rstrip() != "---":
        raise BrokenSkill(
            f"{path} has no front matter. Begin it with `name:` and `description:` "
            "between two lines of `---`."
        )
    if not (end := _FENCE.search(rest[:FRONT_MATTER_LIMIT])):
        raise BrokenSkill(
            f"{path}: the front matter does not end within {FRONT_MATTER_LIMIT:,} characters. "
            "Close it with a line of `---`."
        )
    # Field by field, because one that is not valid YAML, such as `argument-hint: [a] [b]`, is
    # common and says nothing about the others.
    _, *parts = _KEY.split(dedent(rest[: end.start()]))
    return {
        key.lower().replace("_", "-"): _scalar(value)
        for key, value in zip(parts[::2], parts[1::2], strict=True)
    }


def _scalar(source: str) -> str:
    """A field's text on one line: as YAML reads it, or else as it was typed."""
    import yaml

    text = source
    if not source.lstrip().startswith(("[", "{")):
        with suppress(yaml.YAMLError, RecursionError):
            value = yaml.load(f"field: {source.expandtabs(2)}", yaml.BaseLoader)["field"]
            text = value if isinstance(value, str) else source
    return " ".join(text.split())
