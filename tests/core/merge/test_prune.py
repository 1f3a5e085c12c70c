import json
import os

from handrail.core.board import arranging
from handrail.core.journal.records import Status
from handrail.core.journal.transaction import Transaction
from tests.support.board import add_card
from tests.support.git import git, write


def done(desk, name, **fields):
    return desk.journal.transact(add_card, name, name, Status.DONE, **fields)


def test_pruning_leaves_nothing_of_a_card_and_keeps_unmerged_work(desk):
    merged, unmerged = desk.work("a", {"a": "x"}), desk.work("b", {"b": "x"})
    desk.request("merge", merged)
    desk.do(arranging.archive, unmerged.id)
    state = desk.journal.workspace.state
    write(state, {f"files/{merged.id}/output": "x"})
    assert desk.request("prune", days=1)["pruned"] == []
    dry = desk.request("prune", days=0, dry_run=True)
    assert (dry["pruned"], dry["kept"]) == ([merged.id], [unmerged.id])
    assert merged.folder.exists()
    assert desk.request("prune", days=0)["text"].endswith(f"deletes too: {unmerged.id}.")
    assert (merged.folder.exists(), unmerged.workdir.exists()) == (False, True)
    assert desk.request("prune", days=0, force=True)["pruned"] == [unmerged.id]
    assert git(desk.root, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert [*state.glob("files/*"), *state.glob("homes/*"), *state.glob("trees/t_*")] == []
    for table in ("cards", "events", "runs", "steps", "rounds", "state"):
        left = str([tuple(row) for row in desk.journal.rows(f"SELECT * FROM {table}")])
        assert merged.id not in left and unmerged.id not in left


def test_a_card_that_another_has_yet_to_start_from_stays(plain_desk):
    parent, source, spare = (done(plain_desk, name) for name in "abc")
    plain_desk.add("Child", after=[parent], queue=True)
    plain_desk.add("Fork", source=source, queue=True)
    assert plain_desk.request("prune", days=0, force=True)["pruned"] == [spare]


def test_so_do_the_cards_before_that_one_since_its_proof_goes_back_to_them(plain_desk):
    first, spare = done(plain_desk, "a"), done(plain_desk, "b")
    second = done(plain_desk, "c", params=json.dumps({"source": first}))
    third = done(plain_desk, "d")
    plain_desk.journal.transact(Transaction.insert, "links", {"parent": second, "child": third})
    plain_desk.add("Fork", source=third, queue=True)
    assert plain_desk.request("prune", days=0, force=True)["pruned"] == [spare]


def test_pruning_deletes_no_package_and_without_force_no_file_that_a_hand_made(plain_desk):
    workspace = plain_desk.journal.workspace
    folder = workspace.own_folder() / "20260101-000000_tally"
    package = done(plain_desk, "a", kind="package", folder=folder, workdir=folder / "tally")
    run = done(plain_desk, "b", kind="hand")
    write(folder, {"tally/index.js": "x"})
    write(workspace.made(run), {"digest.md": "x"})
    result = plain_desk.request("prune", days=0)
    assert (result["pruned"], result["kept"]) == ([package], [run])
    assert (folder / "tally/index.js").exists()
    assert (workspace.made(run) / "digest.md").exists()


def test_pruning_gives_the_journals_space_back(plain_desk):
    journal = plain_desk.journal
    old = done(plain_desk, "a")
    later = [plain_desk.add(f"Later {number}", queue=True) for number in range(5)]
    journal.transact(Transaction.emit, old, "notice", text=os.urandom(2_000_000).hex())
    plain_desk.request("prune", days=0)
    files = journal.workspace.state.glob("journal.db*")
    assert sum(path.stat().st_size for path in files) < 500_000
    assert [card.id for card in journal.cards()] == later
