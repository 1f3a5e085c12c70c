"""The first task in a project of each ecosystem, with no settings and one yes."""

import pytest

from handrail.core.journal.events import SetUpRan
from handrail.core.settings.load import user_config
from tests.support.git import git
from tests.support.projects import MENDED, SAMPLES


def shared_installs(journal):
    ran = [e for card in journal.cards() for e in journal.events(card.id, kinds=[SetUpRan])]
    return [each.fact.command for each in ran if each.fact.text.startswith("installing")]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", SAMPLES)
def test_one_yes_takes_a_task_to_merged_and_a_break_fails(
    name, handrail, registry, endpoint, journal
):
    sample = SAMPLES[name]
    root = sample.make(handrail, registry)
    endpoint.script([sample.adding(), "Done."])
    card = handrail("task", "Mend add", "--tests", "--json").json
    if sample.install:
        [asked] = journal.open_approvals()
        assert asked.question.description.startswith(f"install: {sample.install}")
        assert not endpoint.requests
        handrail("approve", asked.id, code=0)
        [card] = handrail("run", "--json", code=0, timeout=400).json
    assert (card["outcome"], card["proof"]) == ("passed", "proven"), handrail("log", card["id"]).out
    [proof] = card["proved_by"]
    assert proof.lower().endswith("add")
    handrail("merge", card["id"], code=0)
    assert MENDED in (root / sample.code).read_text()
    assert git(root, "diff", "--name-only", "HEAD~", "HEAD") == sample.code
    assert git(root, "status", "--porcelain", "--ignored", ".", ":!.handrail") == ""

    user_config().write_text("[board]\ncheck_attempts = 1\n")
    endpoint.script([sample.adding("a * b"), "Done."])
    broken = handrail("task", "Tidy", "--tests", "--json", code=1, timeout=400).json
    assert broken["outcome"] == "failed"
    installs = shared_installs(journal)
    assert len(installs) == len(set(installs))
    assert bool(installs) == bool(sample.install)
