import pytest

from handrail.core.board import commands
from handrail.core.engine.engine import Assembly
from handrail.core.engine.job import Conclusion, JobKind
from handrail.core.git.tree import card_folder
from handrail.core.journal.records import Outcome, Status
from handrail.core.journal.transaction import Transaction
from handrail.core.proof import documents
from handrail.core.settings.schema import Settings
from tests.support.waiting import wait_for

FIRST = "# Timer\n- counts down\n- rings\n"


@pytest.fixture
async def job(open_job):
    async with open_job(kind="build") as opened:
        await card_folder(opened)
        await documents.write(opened, "spec", "planner", FIRST, 0)
        yield opened


def spec(job):
    return job.card.folder / "spec.md"


def authors(job):
    return [each.author for each in job.journal.versions(job.id, "spec")]


async def test_a_reply_with_other_line_endings_does_not_come_back_as_an_edit(job):
    await documents.write(job, "spec", "planner", "\ufeff# New\r- a\r\n", job.journal.position())
    await documents.sync(job, job.card)
    assert (spec(job).read_bytes(), authors(job)) == (b"# New\n- a\n", ["planner", "planner"])


@pytest.mark.parametrize(
    ("saved", "why"),
    [
        (b"", "it is empty"),
        (b"# Timer\n- cou", "middle of a line"),
        (b"# Timer\n```check\nrun", "not closed"),
        (b"# Timer\n\0\0\0", "not UTF-8"),
        (b"x" * 2_000_000, "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_half_saved_file_is_left_alone_and_is_no_instruction(job, saved, why):
    spec(job).write_bytes(saved)
    for _ in range(2):
        await documents.sync(job, job.card)
    assert authors(job) == ["planner"]
    assert spec(job).read_bytes() == saved
    [notice] = job.journal.events(job.id, kinds=["notice"])
    assert why in notice.data["text"]


async def test_a_half_saved_file_is_set_aside_not_overwritten(job):
    spec(job).write_text("# Mine\n```\nunfinished")
    await documents.write(job, "spec", "planner", "# New", job.journal.position())
    assert spec(job).read_text() == "# New\n"
    [aside] = job.card.folder.glob("spec.yours-*")
    assert aside.read_text() == "# Mine\n```\nunfinished"


async def test_a_deleted_file_comes_back(job):
    spec(job).unlink()
    await documents.sync(job, job.card)
    assert (spec(job).read_text(), authors(job)) == (FIRST, ["planner"])


async def test_a_file_left_behind_by_a_crash_is_not_taken_for_an_edit(job):
    await job.write(Transaction.add_document, job.id, "spec", "planner", "# Second\n")
    await documents.sync(job, job.card)
    assert (spec(job).read_text(), authors(job)) == ("# Second\n", ["planner", "planner"])


async def test_an_edit_of_a_file_left_behind_by_a_crash_joins_the_newer_version(job):
    await job.write(Transaction.add_document, job.id, "spec", "planner", "# Second\n")
    spec(job).write_text(FIRST + "- snoozes\n")
    await documents.sync(job, job.card)
    assert spec(job).read_text() == "# Second\n\n## Kept from the person's edit\n\n- snoozes\n"
    assert authors(job) == ["planner", "planner", "person"]


async def test_what_the_person_added_meanwhile_is_merged(job):
    since = job.journal.position()
    spec(job).write_text(FIRST + "- snoozes\n")
    await documents.write(job, "spec", "planner", "# Timer\n- counts up", since)
    assert spec(job).read_text() == (
        "# Timer\n- counts up\n\n## Kept from the person's edit\n\n- snoozes\n"
    )


@pytest.mark.parametrize(
    ("answer", "kept"),
    [(commands.reject, "# Timer\n- counts down\n"), (commands.approve, FIRST + "- flashes\n")],
)
def test_a_conflict_keeps_theirs_and_asks(journal, start_engine, answer, kept):
    async def work(job):
        await card_folder(job)
        await documents.write(job, "spec", "planner", FIRST, 0)
        since = job.journal.position()
        spec(job).write_text("# Timer\n- counts down\n")
        await documents.write(job, "spec", "planner", FIRST + "- flashes\n", since)
        return Conclusion(Outcome.FINISHED, "")

    card = journal.transact(commands.create, "ada", "build", "Timer", {}).id
    start_engine(Assembly(lambda kept: Settings(), {"build": lambda: JobKind(work)}))
    [approval] = wait_for(journal.open_approvals)
    path = journal.card(card).folder / "spec.md"
    assert path.read_text() == "# Timer\n- counts down\n"
    assert "+- rings" in approval.question.preview
    journal.transact(answer, "ada", card)
    wait_for(lambda: journal.card(card).status is Status.DONE)
    assert path.read_text() == kept
