"""Gets a person's fix to a card: a changed set-up or check, trust, an opening, an allowed host."""

import json
from dataclasses import asdict, replace
from hashlib import sha256

from handrail.core.base import trust
from handrail.core.base.redaction import redact
from handrail.core.board import commands
from handrail.core.engine.engine import Engine
from handrail.core.engine.job import Job
from handrail.core.journal.reader import Reader
from handrail.core.journal.records import Approval, Question
from handrail.core.journal.state import AWAITED_CHANGE, ENVIRONMENT_TRIES, SETTINGS
from handrail.core.journal.transaction import Transaction
from handrail.core.settings.schema import Settings

LOOK_SECONDS = 0.5


async def ask_unless_mended(job: Job, key: str, question: Question) -> Approval:
    """The question is withdrawn when the person changes something that could have mended it."""
    tries = job.state(ENVIRONMENT_TRIES)
    key = f"{key}/{tries}" if tries else key
    if job.journal.approval_for(job.id, job.key(key)) is None:
        digest = _digest(job.journal, job.id, job.present_settings())
        await job.set_state(AWAITED_CHANGE, digest)
    return await job.ask(key, question)


async def take_present_settings(job: Job) -> bool:
    """Give a card the workspace's `[project]` and openings. True if they differ from its own."""
    present, own = job.present_settings(), job.settings
    if _awaits_trust(job.journal):
        return False  # It would read as if all its settings had been taken out.
    sandbox = replace(present.sandbox, enabled=own.sandbox.enabled)
    if (present.project, sandbox) == (own.project, own.sandbox):
        return False
    job.settings = replace(own, project=present.project, sandbox=sandbox)
    if kept := job.state(SETTINGS):
        changed = redact({"project": asdict(present.project), "sandbox": asdict(sandbox)})
        await job.set_state(SETTINGS, kept | changed)
    await job.notice("It goes on with the workspace's present set-up, checks and openings.")
    return True


async def watch_for_fixes(engine: Engine) -> None:
    """A service."""
    journal = engine.journal
    while True:
        position = journal.position()
        asking = {each.card for each in journal.open_approvals()}
        waiting = {card: seen for card in asking if (seen := journal.state(card, AWAITED_CHANGE))}
        for card, seen in waiting.items():
            if _digest(journal, card, engine.settings) != seen:
                await engine.write(_try_again, card, seen)
        await engine.rest(position, LOOK_SECONDS if waiting else None)


def _try_again(tx: Transaction, card: str, seen: str) -> None:
    if tx.state(card, AWAITED_CHANGE) == seen:
        commands.look_again(tx, "handrail", card)


def _awaits_trust(journal: Reader) -> bool:
    file = trust.settings_files(journal.workspace)[0]
    return file.is_file() and not trust.is_trusted(journal.workspace, file)


def _digest(journal: Reader, card: str, present: Settings) -> str:
    params = journal.card(card).params
    facts = [
        [asdict(present.project), asdict(present.sandbox) | {"enabled": None}],
        [params.get(name) for name in ("checks", "sealed", "tests")],
        [each.id for each in journal.rules() if each.card is None],
    ]
    return sha256(json.dumps(facts).encode()).hexdigest()[:16]
