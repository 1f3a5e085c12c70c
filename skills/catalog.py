"""Finds skills in folders, where the first of a name wins."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from handrail.skills.skill import BrokenSkill, Skill, parse_skill

BUNDLED = Path(__file__).parent / "bundled"
WORKSPACE_FOLDERS = ("skills", ".agents/skills", ".claude/skills")

# Collections group their skills by subject: skills/testing/property-tests/SKILL.md.
DEPTH = 3


@dataclass(frozen=True)
class Catalog:
    skills: tuple[Skill, ...]
    problems: tuple[str, ...] = ()  # one for each skill that was skipped

    def find(self, name: str) -> Skill | None:
        """By its name or else its folder's, in any letter case."""
        wanted = name.casefold()
        named = (skill for skill in self.skills if skill.name.casefold() == wanted)
        kept = (skill for skill in self.skills if skill.path.parent.name.casefold() == wanted)
        return next(named, None) or next(kept, None)


def load_catalog(folders: Iterable[Path], read: Callable[[Path], str]) -> Catalog:
    """`read` gives a file's text, or raises BrokenSkill to have that skill skipped."""
    skills: dict[str, Skill] = {}
    problems = []
    for path in (path for folder in folders for path in skill_files(folder)):
        try:
            skill = parse_skill(path, read(path))
        except BrokenSkill as problem:
            problems.append(str(problem))
        else:
            skills.setdefault(skill.name.casefold(), skill)
    return Catalog(tuple(skills.values()), tuple(dict.fromkeys(problems)))


def skill_files(folder: Path, depth: int = DEPTH) -> Iterator[Path]:
    """The SKILL.md of each skill under a folder, which need not exist."""
    for entry in _entries(folder):
        if entry.startswith(".") or entry == "node_modules":
            continue
        inside = folder / entry
        if found := [name for name in _entries(inside) if name.lower() == "skill.md"]:
            yield inside / found[0]
        elif depth > 1:
            yield from skill_files(inside, depth - 1)


def _entries(folder: Path) -> list[str]:
    try:
        return sorted(path.name for path in folder.iterdir())
    except OSError:
        return []
