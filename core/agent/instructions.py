"""A project's AGENTS.md.

It is read from the person's checkout and never from a card's tree, where a builder could rewrite
what its evaluator is told.
"""

from pathlib import Path

from handrail.core.errors import HandrailError
from handrail.core.text import read_text

NAMES = ("agents.md", "claude.md")


def instruction_files(root: Path) -> list[Path]:
    """One for each folder from the top of the repository down to the workspace."""
    folders = [root, *root.parents]
    top = next((at for at, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    found = (_file_in(folder, folders[top]) for folder in folders[top::-1])
    return [file for file in found if file]


def read_instructions(root: Path) -> tuple[str, list[str]]:
    """The text of all the files, and what was wrong with any that could not be read."""
    texts, problems = [], []
    for file in instruction_files(root):
        try:
            texts.append(read_text(file).strip())
        except HandrailError as error:
            problems.append(str(error))
    return "\n\n".join(filter(None, texts)), problems


def _file_in(folder: Path, top: Path) -> Path | None:
    files = sorted(folder.glob("*.[mM][dD]"))
    for name in NAMES:
        for file in files:
            if file.name.lower() == name and file.is_file() and _stays_inside(file, top):
                return file
    return None


def _stays_inside(file: Path, top: Path) -> bool:
    # A cloned repository could link it to a key file, which would then be sent to the model.
    target = file.resolve()
    return target.is_relative_to(top) and target.suffix.lower() == ".md"
