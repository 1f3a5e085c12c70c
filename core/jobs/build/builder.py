"""The builder works in the card's tree, and the engine commits what it made."""

import re
from dataclasses import asdict

from handrail.core.agent.agent import Agent
from handrail.core.base.prompt import prompt, sections
from handrail.core.base.record import Json
from handrail.core.base.text import clip
from handrail.core.board.commit_messages import subject_of
from handrail.core.engine.job import Job
from handrail.core.git.tree import card_tree
from handrail.core.jobs import commit_message
from handrail.core.jobs.build import handover, roles, round_rules
from handrail.core.jobs.build.contract import with_checks
from handrail.core.jobs.build.goal import tries_so_far
from handrail.core.jobs.build.round_checks import (
    last_failures,
    not_yet_due,
    round_checks,
    round_setup,
)
from handrail.core.jobs.build.verdict import read_strategy
from handrail.core.jobs.disputes import dispute_tool, ways_out
from handrail.core.jobs.run_checks import run_checks_tool
from handrail.core.journal.events import Replied
from handrail.core.journal.records import facts
from handrail.core.journal.state import UNJUDGED
from handrail.core.proof.base_commit import red_before
from handrail.core.proof.checks import run_baseline
from handrail.core.proof.examination import mendable, objection_to
from handrail.core.proof.setup import set_up_once
from handrail.core.sandbox.sandbox import open_sandbox
from handrail.core.tools.kanban import KANBAN_BLOCK
from handrail.core.tools.toolset import worker_toolset

DISPUTE_CHECK = dispute_tool(round_checks)
RUN_CHECKS = run_checks_tool(round_checks, round_setup, later=not_yet_due)


async def build_and_commit(job: Job, start: str) -> Json:
    tree, name = await job.shared(card_tree), f"round/{job.round}"
    await run_baseline(job, tree, start, round_checks(job), round_setup(job))
    await job.set_state(UNJUDGED, [*map(asdict, round_checks(job))])
    await job.progress(phase="build")
    async with open_sandbox(job, tree.root, cwd=tree.workdir) as sandbox:
        builder = await _builder(job, name, await set_up_once(job, sandbox))
        toolset = await worker_toolset(job, sandbox, "builder")
        final = await roles.run_role(job, roles.equipped(job, builder, toolset))
    replies = [each.text for each in facts(final.transcript, Replied)]
    reply, _ = await commit_message.take(job, final.text)
    commit = await tree.commit(f"{subject_of(job.card, 60)} (round {job.round})\n\n{reply}")
    await tree.set_ref(name, commit)
    strategy = next(filter(None, map(read_strategy, replies)), "")
    notes = clip(reply, handover.NOTES_LIMIT) if final.finished else ""
    said = re.split(r"(?im)^#+ *how to run", reply)[0].strip() or reply
    return {"commit": commit, "strategy": strategy, "said": said, "notes": notes}


async def _builder(job: Job, name: str, trouble: str) -> Agent:
    snapshot = await roles.snapshot_documents(job)
    checks, rounds = round_checks(job), tries_so_far(job)
    (own, others), later = handover.own_checks(job, checks), not_yet_due(job, checks)
    shown = [each for each in own if not each.sealed and each.id not in later]
    at_the_end = [e for e in own if not e.sealed and e.id in later and e.origin == "project"]
    contract = with_checks(snapshot.contract, shown, "Checks that must also hold")
    task = {
        "spec": snapshot.spec,
        **handover.knowledge(job, notes=True),
        "contract": with_checks(contract, at_the_end, "Checks for the finished product"),
        "other_checks": others,
        "sealed_checks": "\n".join(f"- {each.name}" for each in own if each.sealed),
        "last_feedback": snapshot.feedback,
        "failed_checks": last_failures(job),
        "doubts": "".join(objection_to(each) for each in rounds[-1:] if mendable(each)),
        "red_before_you_began": await red_before(job, await job.shared(card_tree)),
        "failed_setup": trouble,
        "score_history": round_rules.history(rounds),
        **await commit_message.briefing(job, await job.shared(card_tree)),
    }
    return Agent(
        f"{name}/builder",
        "builder",
        prompt(__package__, "builder", honesty=ways_out()),
        f"{sections(task)}\n\nThis is round {job.round}.",
        tools=[RUN_CHECKS, DISPUTE_CHECK, KANBAN_BLOCK],
        since=snapshot.since,
    )
