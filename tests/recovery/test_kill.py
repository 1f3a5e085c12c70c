"""SIGKILL at seeded random moments of a two-round build."""

import random
import subprocess
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from handrail.core.base.workspace import state_home
from handrail.core.board import commands
from handrail.core.journal.records import Outcome
from tests.support.builds import RIGHT, WRONG, builds, judges, place, two_rounds
from tests.support.endpoint import call
from tests.support.git import git, init_repository
from tests.support.milestones import Words, spec
from tests.support.waiting import wait_for

EVENTS_IN_A_BUILD = 75


def story(with_browser):
    def builder(number, files):
        effect = f"echo {number} >> effects; sleep 0.1"
        serve = "sleep 86400 >/dev/null 2>&1 &"
        return [call("run_bash", command=serve), call("run_bash", command=effect), *builds(files)]

    page = {"url": "http://localhost:8765/", "start_command": "python3 -m http.server 8765"}
    browsing = [call("browser_test", **page)] if with_browser else []
    return two_rounds(
        builder=[builder(1, WRONG), builder(2, RIGHT)],
        evaluator=[[*browsing, *judges(4)], judges(8)],
    )


def stored_replies(journal, card):
    """The places in the story whose replies the journal holds."""
    counts = Counter(each.agent for each in journal.events(card, kinds=["reply"]))
    return {
        (agent.rpartition("/")[2], 2 if agent.startswith("round/2") else 1, turn)
        for agent, count in counts.items()
        for turn in range(count)
    }


def survivors(workspace):
    folders, found = (str(workspace.root), str(state_home())), []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.status() != "zombie" and process.cwd().startswith(folders):
                found.append(process.cmdline())
    return found


def kill_and_resume(handrail, endpoint, journal, seed, kills, with_browser=False):
    """Returns how many of the kills came before the build ended."""
    chance, workspace = random.Random(seed), handrail.workspace
    endpoint.script(story(with_browser))
    card = journal.transact(commands.create, "tester", "build", "Greet", {}).id
    begin, stored, landed = journal.position(), [], 0
    for moment in sorted(chance.sample(range(1, EVENTS_IN_A_BUILD), kills)):
        engine = handrail.start("run", stdout=subprocess.DEVNULL)
        # Each kill adds a few events of its own.
        target = max(begin + moment + 4 * landed, journal.position() + 1)
        wait_for(lambda e=engine, t=target: journal.position() >= t or e.poll() is not None)
        time.sleep(chance.uniform(0, 0.08))  # So that moments between events are hit too.
        engine.kill()
        engine.wait()
        landed += journal.card(card).outcome is None
        wait_for(lambda: not survivors(workspace))
        stored.append((len(endpoint.requests), stored_replies(journal, card)))
    handrail("run", code=0)

    found = journal.card(card)
    assert found.outcome is Outcome.PASSED
    assert [(each.score, each.passed) for each in journal.rounds(card)] == [(4, False), (8, True)]
    for asked, had in stored:
        assert had.isdisjoint(map(place, endpoint.requests[asked:]))
    effects = git(found.workdir, "show", "HEAD:effects", check=False).split()
    assert len(effects) == len(set(effects))
    results = [each.data["text"] for each in journal.events(card, kinds=["result"])]
    assert len(effects) + sum("interrupted" in text.lower() for text in results) >= 2
    assert {each.data["author"] for each in journal.events(card, kinds=["document"])} == {
        "planner",
        "proposer",
        "evaluator",
    }
    assert not {run.outcome for run in journal.runs(card)} - {"reclaimed", "completed"}
    assert survivors(workspace) == []
    return landed


def test_a_build_survives_kill_9(handrail, endpoint, journal):
    assert kill_and_resume(handrail, endpoint, journal, seed=0, kills=4) >= 3


def test_16_features_in_6_milestones_are_proven_through_kills(handrail, endpoint, journal):
    chance, numbers = random.Random(17), iter(range(1, 17))
    plan = spec(*([next(numbers) for _ in range(size)] for size in (3, 3, 3, 3, 2, 2)))
    endpoint.script(Words(plan, files={3: {"words/w1": "oops"}, 4: {"words/w1": "v1"}}))
    card = journal.transact(commands.create, "tester", "build", "Words", {}).id
    kills = 0
    while journal.card(card).outcome is None:
        engine = handrail.start("run", stdout=subprocess.DEVNULL)
        target = journal.position() + chance.randint(8, 50)
        wait_for(lambda e=engine, t=target: journal.position() >= t or e.poll() is not None)
        time.sleep(chance.uniform(0, 0.08))  # So that moments between events are hit too.
        engine.kill()
        engine.wait()
        kills += 1
        assert kills < 80
        wait_for(lambda: not survivors(handrail.workspace))
        replies = len(journal.events(card, kinds=["reply"]))
        assert len(set(map(position_in_story, endpoint.requests))) - replies in (0, 1)

    shown = handrail("show", card, "--json").json
    assert kills >= 8 and shown["outcome"] == "passed"
    assert [each["state"] for each in shown["features"]] == ["proven"] * 16
    assert [each["milestone"] for each in shown["rounds"]] == [1, 2, 3, 3, 4, 5, 6, None]
    # One reply is stored for each request, so what was asked twice had none stored.
    assert len(journal.events(card, kinds=["reply"])) == len(
        set(map(position_in_story, endpoint.requests))
    )
    assert len(endpoint.requests) <= len(journal.events(card, kinds=["reply"])) + kills


def position_in_story(request):
    return request.role, request.turn, request.messages[0].text


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", range(1, 21))
def test_a_build_survives_200_kills(handrail, endpoint, journal, workspace, seed):
    """Twenty builds of at least ten kills each: half in a repository, a quarter with Chromium."""
    if seed % 2:
        init_repository(workspace.root, {"README": "A shop\n"})
    assert kill_and_resume(handrail, endpoint, journal, seed, 14, seed % 4 == 0) >= 10
