"""Runs the repository's commit hooks on a merge. They run the agent's code, so in the sandbox."""

import os
import re
import shutil
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import join, quote

from handrail.core.base.text import clip
from handrail.core.engine.job import Job
from handrail.core.git import files
from handrail.core.git.checkout import Checkout
from handrail.core.git.command import Git
from handrail.core.git.repository import hooks_folder
from handrail.core.git.tree import Tree
from handrail.core.journal.state import CHECK_SETUP
from handrail.core.proof.setup import set_up
from handrail.core.sandbox import mounts
from handrail.core.sandbox.sandbox import Sandbox, open_sandbox
from handrail.core.sandbox.view import View

OUTPUT_LIMIT = 4_000
HOOKS = ("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg")
_PRE_COMMIT = re.compile(r"^INSTALL_PYTHON='?(/[^'\n]+)", re.M)

# Hooks write to the index, and the sandbox shows git read-only. So they get a repository of their
# own, which borrows the objects: its HEAD is the target, and the merge is staged.
_STAGE = """set -e
cd {root}
git init --quiet --template= --object-format={format}
echo {objects} > .git/objects/info/alternates
GIT_DIR=$PWD/.git
[ ! -d {parcel} ] || mv {parcel} "$GIT_DIR/hooks"
git config user.name {name}
git config user.email {email}
git symbolic-ref HEAD {branch}
[ -z {parent} ] || git update-ref HEAD {parent}
git read-tree {tree}
git update-index -q --refresh || true
printf '%s\\n' {message} > "$GIT_DIR/COMMIT_EDITMSG"
echo "$GIT_DIR"
"""


@dataclass(frozen=True)
class Draft:
    """A merge that has no commit yet."""

    tree: str
    message: str
    parent: str | None
    branch: str  # the card's
    refusal: str = ""  # what a hook said in refusing it


async def run_hooks(job: Job, tree: Tree, draft: Draft) -> Draft:
    """The draft with the message that the hooks left and the files that they staged."""
    home = tree.place.home
    folder = hooks_folder(home.root)
    hooks = [folder / name for name in HOOKS if os.access(folder / name, os.X_OK)]
    if not hooks:
        return draft
    # The sandbox shows a stand-in for git's own folder, so hooks that live there are carried in.
    carried = folder.is_relative_to(tree.place.common)
    shown = [tree.place.common / "objects", *([] if carried else _needed(home, hooks))]
    store, tools = _of_pre_commit(hooks)
    view = View(opened=tuple(mounts.shown(tools)), variables=store)
    async with (
        tree.checkout(await home.commit_tree(draft.tree, draft.message)) as copy,
        AsyncExitStack() as exits,
    ):
        (copy.root / ".git").unlink()  # Some hooks find their repository by that name alone.
        opening = open_sandbox(job, copy.root, cwd=copy.workdir, read=shown, view=view)
        sandbox = await exits.enter_async_context(opening)
        parcel = copy.root / f".hooks-{os.urandom(8).hex()}"
        if carried:
            shutil.copytree(folder, parcel, ignore=_dangling)
        staged = await sandbox.run(await _stage(tree, copy, draft, parcel))
        if not staged.ok:
            return _refused(draft, "The commit hooks could not start", staged.output)
        setup = await set_up(job, sandbox, job.state(CHECK_SETUP))
        if setup and not setup.ok:
            return _refused(draft, "The set-up for the commit hooks failed", setup.output)
        own = Path(staged.output.splitlines()[-1])
        enter = f"cd {quote(str(copy.root))};"
        for hook in hooks:
            words = [own / "hooks" / hook.name if carried else hook]
            words += [own / "COMMIT_EDITMSG"] * hook.name.endswith("-msg")
            script = f"{enter} {join(map(str, words))}"
            ran = await sandbox.run(script, timeout=job.settings.project.check_timeout)
            if not ran.ok:
                how = "timed out" if ran.timed_out else "refused the merge"
                return _refused(draft, f"The {hook.name} hook {how}", ran.output)
        return await _as_left(sandbox, enter, copy, draft)


def _dangling(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if not Path(folder, name).exists()]


async def _stage(tree: Tree, copy: Checkout, draft: Draft, parcel: Path) -> str:
    home = tree.place.home
    config = await home.config() | await home.identity()
    values = {
        "format": await home.line("rev-parse", "--show-object-format"),
        "objects": tree.place.common / "objects",
        "root": copy.root,
        "parcel": parcel,
        "name": config["user.name"],
        "email": config["user.email"],
        "branch": f"refs/heads/{draft.branch}",
        "parent": draft.parent or "",
        "tree": draft.tree,
        "message": draft.message.replace("\0", ""),
    }
    return _STAGE.format(**{name: quote(str(value)) for name, value in values.items()})


async def _as_left(sandbox: Sandbox, enter: str, copy: Checkout, draft: Draft) -> Draft:
    message = await sandbox.run(f"{enter} cat .git/COMMIT_EDITMSG")
    listing = f"git -c core.quotePath=false diff-index --cached --name-only {draft.tree}"
    staged = await sandbox.run(f"{enter} {listing}")
    paths = [path for path in staged.output.splitlines() if staged.ok]
    left = await files.snapshot_of(copy.git, paths)
    return replace(draft, tree=left, message=message.output if message.ok else draft.message)


def _needed(home: Git, hooks: list[Path]) -> list[Path]:
    """A hook under .husky/_ runs one in .husky, and a hook may be a link to a script elsewhere."""
    folders = {hooks[0].parent, *(hook.resolve().parent for hook in hooks)}
    inside = [f.relative_to(home.root).parts for f in folders if f.is_relative_to(home.root)]
    return [*folders, *(home.root / parts[0] for parts in inside if parts)]


def _of_pre_commit(hooks: list[Path]) -> tuple[dict[str, str], list[Path]]:
    """The store of its installed hooks, which it can use read-only, and its own Python."""
    found = [m for hook in hooks if (m := _PRE_COMMIT.search(os.fsdecode(hook.read_bytes())))]
    if not found:
        return {}, []
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    store = Path(os.environ.get("PRE_COMMIT_HOME") or cache / "pre-commit").resolve()
    prefix = Path(found[0][1]).parent.parent
    needed = [store] * store.is_dir() + [prefix] * (prefix / "pyvenv.cfg").exists()
    return {"PRE_COMMIT_HOME": str(store)}, needed


def _refused(draft: Draft, what: str, output: str) -> Draft:
    return replace(draft, refusal=f"{what}:\n{clip(output, OUTPUT_LIMIT).strip()}")
