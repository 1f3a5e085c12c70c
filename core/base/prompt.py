"""Prompts are Markdown files beside the code that uses them."""

from importlib.resources import files
from string import Template


def prompt(package: str | None, name: str, /, **values: object) -> str:
    """`prompts/NAME.md` of a package, with its `$placeholders` filled."""
    text = (files(str(package)) / "prompts" / f"{name}.md").read_text(encoding="utf-8")
    return Template(text).substitute(values).strip()


def sections(parts: dict[str, str]) -> str:
    """A task as named parts, leaving out the empty ones. Tags, because the parts hold headings."""
    return "\n\n".join(
        f"<{name}>\n{text.strip()}\n</{name}>" for name, text in parts.items() if text.strip()
    )
