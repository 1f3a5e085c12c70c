"""The skills of a workspace, as a list for the prompt and through `read_skill_file`."""

import os
from itertools import islice
from pathlib import Path, PurePosixPath

from handrail.core.agent.tool import Call, Tool, ToolResult, argument, parameters
from handrail.core.base.errors import HandrailError
from handrail.core.base.text import headline, read_text
from handrail.core.base.trust import is_trusted
from handrail.core.base.workspace import Workspace, config_home
from handrail.core.tools.paging import OFFSET, page
from handrail.skills.catalog import BUNDLED, WORKSPACE_FOLDERS, Catalog, load_catalog
from handrail.skills.skill import DESCRIPTION_LIMIT, BrokenSkill, Skill

FILES_NAMED = 30
SHARED_FOLDERS = "~/.agents/skills:~/.claude/skills"  # with other agents' programs

_HOW = "When a task matches one of these skills, first read it with read_skill_file(path=NAME)."


def find_skills(workspace: Workspace, *, untrusted: bool = False) -> Catalog:
    """The workspace's skills win over the user's, and those over the bundled ones."""

    def read(path: Path) -> str:
        if not untrusted and needs_trust(workspace, path):
            raise BrokenSkill(f"{path.parent} is not trusted. Read it, then run `handrail trust`.")
        try:
            return read_text(path)
        except HandrailError as error:
            raise BrokenSkill(str(error)) from error

    return load_catalog([*_workspace_folders(workspace), *_user_folders(), BUNDLED], read)


def needs_trust(workspace: Workspace, skill_file: Path) -> bool:
    inside = any(map(skill_file.is_relative_to, _workspace_folders(workspace)))
    return inside and not is_trusted(workspace, skill_file.parent)


def _workspace_folders(workspace: Workspace) -> list[Path]:
    folders = [workspace.root / name for name in WORKSPACE_FOLDERS]
    return [folder for folder in folders if folder not in _user_folders()]


def _user_folders() -> list[Path]:
    shared = os.environ.get("HANDRAIL_SKILLS_PATH", SHARED_FOLDERS).split(os.pathsep)
    return [
        config_home() / "skills",
        *(Path.home() / name.removeprefix("~/") for name in shared if name),
    ]


def skills_briefing(catalog: Catalog, limit: int) -> str:
    """Names and descriptions in about `limit` characters: descriptions shrink, then names go."""
    skills = [skill for skill in catalog.skills if skill.offered]
    if not skills:
        return ""
    for length in (DESCRIPTION_LIMIT, 400, 200, 120, 60):
        lines = [f"- {skill.name}: {headline(skill.description, length)}" for skill in skills]
        if sum(map(len, lines)) <= limit:
            return "\n".join([_HOW, *lines])
    return f"{_HOW}\n{headline(', '.join(skill.name for skill in skills), limit)}"


def skill_tool(catalog: Catalog) -> Tool:
    async def read(call: Call) -> ToolResult:
        try:
            return page(_read(catalog, call.arguments["path"]), call)
        except HandrailError as error:
            return ToolResult(str(error), ok=False)

    return Tool(
        "read_skill_file",
        "Read a skill (NAME) or one of its files (NAME/FILE).",
        parameters({"path": argument("string")}, OFFSET),
        read,
        read_only=True,
    )


def _read(catalog: Catalog, path: str) -> str:
    skill, inside = _locate(catalog, path)
    folder = skill.path.parent.resolve()
    if inside.lower() in ("", "skill.md"):
        others = [f"{skill.name}/{name}" for name in _files(folder) if name != skill.path.name]
        listing = (
            f"\nFiles of this skill, which is in {folder}: {', '.join(others)}" if others else ""
        )
        return read_text(skill.path) + listing
    if "\0" in inside or not (file := (folder / inside).resolve()).is_relative_to(folder):
        raise HandrailError(f"{path} is outside the skill {skill.name}.")
    if not file.is_file():
        raise HandrailError(f"{skill.name} has no {inside}. It has: {', '.join(_files(folder))}.")
    return read_text(file)


def _locate(catalog: Catalog, path: str) -> tuple[Skill, str]:
    """Models also write `skills/NAME/SKILL.md`, so the name is the first part that is one."""
    parts = PurePosixPath(path.strip()).parts
    for at, part in enumerate(parts):
        if skill := catalog.find(part):
            return skill, "/".join(parts[at + 1 :])
    names = ", ".join(skill.name for skill in catalog.skills if skill.offered)
    raise HandrailError(f"{headline(path)} names no skill. The skills are: {names}.")


def _files(folder: Path) -> list[str]:
    names = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    shown = (str(name) for name in names if not any(part[0] == "." for part in name.parts))
    return sorted(islice(shown, FILES_NAMED))
