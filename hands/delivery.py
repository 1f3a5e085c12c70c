"""Gets a run's output to its file and its channels, once each, whatever crashes in between."""

import asyncio
import time
from datetime import datetime

from handrail.core.base.errors import HandrailError, JournalError, Parked
from handrail.core.engine.job import Job
from handrail.core.journal.events import Delivered
from handrail.core.journal.records import Question
from handrail.core.journal.state import Key
from handrail.hands.channels import ATTEMPTS, Channel, Unconfirmed, open_channel
from handrail.hands.gates import delivery_gates
from handrail.hands.hand import Hand
from handrail.hands.output import drop, file_name
from handrail.hands.runs import DRY_RUN


async def deliver(job: Job, hand: Hand, output: str) -> list[str]:
    """Returns the files made. What fails parks the card, and resuming it tries only that again."""
    files, failures = [], []
    if hand.output.file_drop:
        try:
            files.append(await job.step("drop", _drop, hand, output))
        except JournalError:
            raise
        except HandrailError as error:
            failures.append(f"{hand.output.file_drop} ({error})")
    for name in hand.output.channels:
        try:
            await job.step(f"send/{name}", _send, hand, name, output)
        except JournalError:
            raise
        except HandrailError as error:
            failures.append(f"{name} ({error})")
    if failures:
        raise Parked(
            f"Not delivered to {' or '.join(failures)}. The output is kept: "
            f"`handrail retry {job.id}` sends it without running the model again."
        )
    return files


def rehearse(job: Job, hand: Hand) -> list[str]:
    """What `deliver` would do, as lines for a dry run."""
    lines = [f"ask for {gate.action}" for gate in delivery_gates(job, hand)]
    if hand.output.file_drop:
        lines.append(f"write {hand.output.file_drop}/{file_name(hand, datetime.now())}")
    lines += [f"send to {name}" for name in hand.output.channels]
    return [DRY_RUN + line for line in lines]


async def _drop(job: Job, hand: Hand, output: str) -> str:
    again = bool(job.journal.steps(job.id, job.key("drop/time")))
    at, root = await job.step("drop/time", _now), job.workspace.root
    path = drop(root, hand, output, at, again=again)
    await job.emit(Delivered(text=f"written to {path.relative_to(root)}"))
    return str(path)


async def _now(job: Job) -> float:
    return time.time()


async def _send(job: Job, hand: Hand, name: str, output: str) -> None:
    if name not in job.settings.channels:
        await job.notice(f"Nothing was sent to {name}: add it under [channels].", "warning")
        return
    channel = await open_channel(name, job.settings.channels[name])
    parts = channel.split(output, hand.output.format)
    for number, part in enumerate(parts, 1):
        title = hand.name if len(parts) == 1 else f"{hand.name} ({number}/{len(parts)})"
        await _send_part(job, channel, f"send/{name}/{number}", title, part, hand.output.format)


async def _send_part(
    job: Job, channel: Channel, key: str, title: str, body: str, format: str
) -> None:
    """Each attempt is stored as `sending` before it leaves, and stays so while its fate is open."""
    stored = Key[list[str]](job.key(key), [])
    attempts, cause, failures = job.state(stored), "handrail stopped", 0
    while attempts[-1:] != ["sent"]:
        if attempts[-1:] == ["sending"]:
            question = Question(
                "gate",
                "resend",
                f"{cause} while this was being sent to {channel.name}, so it may have arrived. "
                "Approve to send it again, or reject to leave it.",
                preview=body,
            )
            if not (await job.ask(f"{key}/resend/{len(attempts)}", question)).approved:
                return
        job.checkpoint()
        attempts.append("sending")
        await job.set_state(stored, attempts)
        try:
            await channel.send(title, body, format)
        except Unconfirmed:
            cause = "The connection timed out or was lost"
        except HandrailError as error:
            attempts[-1], failures = "failed", failures + 1
            await job.set_state(stored, attempts)
            if failures == ATTEMPTS:
                raise
            delay = job.settings.retries.first_delay * 4 ** (failures - 1)
            text = f"Not delivered to {channel.name}: {error}. Trying again."
            await job.notice(text, "warning", until=time.time() + delay)
            await asyncio.sleep(delay)
        else:
            attempts[-1] = "sent"
            await job.set_state(stored, attempts)
            await job.emit(Delivered(text=f"sent to {channel.name}: {title}", channel=channel.name))
