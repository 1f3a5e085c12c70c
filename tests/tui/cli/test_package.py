import re

import pytest

from tests.core.jobs.package.samples import DOCUMENTS, blocks, package, write_pack
from tests.support.endpoint import call


def test_a_pack_becomes_a_licensed_package_in_the_language_of_its_ecosystem(
    here, endpoint, workspace
):
    manifest = write_pack(workspace.root / "a pack", name="@acme/tally") / "manifest.json"
    manifest.write_text(manifest.read_text().replace("quickly", "fast"))
    endpoint.script([call("write_files", content=blocks(package("javascript"))), "Done."])
    options = ["--license", "bsd-3", "--holder", "Acme", "--output", "out", "--json"]
    ran = here("package", manifest, *options, code=0)

    folder = workspace.root / "out/@acme/tally"
    assert (ran.json["outcome"], ran.json["workdir"]) == ("passed", str(folder))
    assert ran.json["files"] == sorted(["LICENSE", *package("javascript")])
    assert ran.json["audit"]["license"] == "BSD-3-Clause"
    assert re.match(
        r"BSD 3-Clause .*\n\nCopyright \(c\) \d+ Acme\n", (folder / "LICENSE").read_text()
    )
    assert "does not match its content_hash" in ran.err

    again = here("package", manifest, *options, code=2)
    assert f"{folder} is not empty" in again.err


@pytest.mark.parametrize(("tested", "proof"), [(True, "proven"), (False, None)])
def test_a_package_is_proven_only_if_a_test_ran(tested, proof, here, endpoint, workspace):
    write_pack(workspace.root / "pack")
    files = {name: t for name, t in package("javascript").items() if tested or "test" not in name}
    endpoint.script([call("write_files", content=blocks(files)), "Done.", "I will write none."])
    card = here("package", "pack", "--language", "javascript", "--json", code=0).json
    assert (card["outcome"], card["proof"]) == ("passed", proof)


def test_a_package_with_no_files_fails_with_what_is_missing(here, endpoint, workspace):
    write_pack(workspace.root / "slug")
    endpoint.script(["All done."])
    ran = here("package", "slug", "--language", "rust", "--iterations", "1", code=1)
    assert "No file was written" in ran.out
    assert all(export["name"] in ran.out for export in DOCUMENTS["02-api-surface"]["exports"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [([], "02-api-surface.json"), (["--license", "GPL"], "Choose from MIT")],
)
def test_what_cannot_be_built_is_refused_before_a_card_is_made(
    here, workspace, journal, options, cause
):
    assert cause in here("package", write_pack(workspace.root / "p", {}), *options, code=2).err
    assert journal.cards() == []
