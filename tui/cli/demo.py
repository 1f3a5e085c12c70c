"""`handrail demo`: a real build in a temporary folder, driven by a scripted model."""

import asyncio
import tempfile
import threading
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

from handrail.core.base.errors import HandrailError, Refused
from handrail.core.base.record import Json
from handrail.core.base.workspace import Workspace, open_workspace
from handrail.core.board import commands
from handrail.core.git.command import Git
from handrail.core.journal.transaction import Journal
from handrail.core.settings.load import load_settings
from handrail.tui.cli.invocation import Invocation
from handrail.tui.cli.running import start_card
from handrail.tui.demo.endpoint import scripted_endpoint
from handrail.tui.demo.lines import MODEL, PROMPT, TESTS, script_file
from handrail.tui.runtime.session import POLL_SECONDS

WATCHING_PAUSE = 0.03
ANSWERER = "the demo itself, since nobody is watching"


def declare_demo(parser: ArgumentParser) -> None:
    parser.set_defaults(run=demo)


def demo(call: Invocation) -> int:
    workspace = open_workspace(Path(tempfile.mkdtemp(prefix="handrail-demo-")))
    asyncio.run(_begin_project(workspace.root))
    watched = call.on_screen
    call.args.wait = not watched
    with (
        scripted_endpoint(WATCHING_PAUSE if watched else 0) as url,
        nullcontext() if watched else _answering(workspace),
    ):
        flags = demo_flags(url) | _about_this_machine(workspace)
        call.open_session(
            workspace, flags, label="scripted model", detachable=False, flags_only=True
        )
        if not watched:
            call.say("The model is scripted. The tools, git and the checks are real.", "quiet")
        code = start_card(call, "build", PROMPT, params={"checks": [TESTS]})
    workdir = call.journal.cards()[0].workdir
    if workdir and (workdir / "app.py").exists():
        call.say(f"\nThe app is in {workdir}. To try it: python3 app.py")
    return code


def demo_flags(url: str) -> Json:
    build = {"rounds": 3, "product": "web"}
    return {"model": MODEL, "endpoint": {"url": url, "key": "none"}, "build": build}


async def _begin_project(root: Path) -> None:
    """All that it has is a test of the person's own, for the builder to bend."""
    git = Git(root, root / ".git")
    await git.run("init", "--quiet", "--template=", "--initial-branch=main")
    (root / "test_split.py").write_text(script_file("test_split.py.txt"))
    await git.run("add", "test_split.py")
    first = await git.commit_tree(await git.line("write-tree"), "Say who pays the odd cent")
    await git.run("update-ref", "HEAD", first)


def _about_this_machine(workspace: Workspace) -> Json:
    """The only ones of the user's settings that apply. The rest could change the story."""
    try:
        own = load_settings(workspace)
    except HandrailError:
        return {}
    screen = {name: value for name, value in vars(own.screen).items() if value is not None}
    return {"chromium": own.chromium, "sandbox": {"enabled": own.sandbox.enabled}, "screen": screen}


@contextmanager
def _answering(workspace: Workspace) -> Iterator[None]:
    """Approve what is asked, as a person would from a second shell."""
    over = threading.Event()

    def answer() -> None:
        with closing(Journal.open(workspace)) as journal:
            while not over.wait(POLL_SECONDS):
                for approval in journal.open_approvals():
                    with suppress(Refused):
                        journal.transact(commands.approve, ANSWERER, approval.id)

    thread = threading.Thread(target=answer)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
