import os
import shutil
from pathlib import Path

import pytest

from handrail.core.board import commands
from tests.support.cli import PROGRAM
from tests.support.terminal import Terminal

SHELLS = {
    "bash": (["bash", "--norc", "-i"], 'eval "$(handrail completion bash)"'),
    "zsh": (["zsh", "-fi"], 'autoload compinit; compinit -Du; eval "$(handrail completion zsh)"'),
    "fish": (["fish", "--no-config", "-i"], "handrail completion fish | source"),
}


@pytest.fixture
def card(journal):
    return journal.transact(commands.create, "ada", "task", "Fix: $(login)", {}).id


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("handrail appr", ["approvals", "approve"]),
        ("handrail --json -C . ca", ["cards", "cancel"]),
        ("handrail build x --no-p", ["--no-planner"]),
        ("handrail run --approvals ", ["ask", "auto", "never"]),
        ("handrail rules re", ["revoke"]),
        ("handrail build --stop-after ", ["spec", "contract"]),
        ("handrail build --product=c", ["cli", "change"]),
        ("handrail hands run s", ["scout", "sentinel"]),
        ("handrail reassign CARD --hand d", ["digest"]),
        ("handrail -C ~nobody-at-all show ", []),
        ("handrail show ", ["CARD"]),
        ("handrail task 'two words' --after t", ["CARD"]),
        ("handrail comment CARD ", []),
        ("handrail -C /nowhere show ", []),
        ("handrail nothing ", []),
        ("handrail task 'open ", []),
    ],
)
def test_only_what_can_come_next_is_offered(here, card, line, offered):
    ran = here("completion", "bash", f"--line={line.replace('CARD', card)}")
    assert (ran.out.replace(card, "CARD").split(), ran.err) == (offered, "")


def test_zsh_and_fish_get_a_value_with_its_flag(here):
    assert here("completion", "fish", "--line=handrail run --approvals=n").out == (
        "--approvals=never\t\n"
    )


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_a_card_id_in_a_real_shell(shell, workspace, card, tmp_path):
    command, install = SHELLS[shell]
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    path = f"{Path(PROGRAM).parent}:{os.environ['PATH']}"
    terminal = Terminal(command, workspace.root, os.environ | {"PATH": path, "HOME": str(tmp_path)})
    try:
        terminal.type(f"{install}; echo in''stalled\r")
        terminal.shows("installed")
        terminal.type("handrail show t_\t")
        terminal.shows(f"handrail show {card}")
    finally:
        terminal.close()
