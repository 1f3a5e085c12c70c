import re
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from handrail.core.journal.transaction import Transaction
from handrail.core.reports import writing
from handrail.core.reports.report import html_report, markdown_report
from tests.support.builds import GREETS, WRONG, builds, contract, judges, two_rounds
from tests.support.desk import writes
from tests.support.long_build import SPEC, long_build

HOSTILE = "<script>alert(1)</script> ![x](http://127.0.0.1:9/x.png) | \x1b[2J"


def test_a_report_holds_the_evidence_and_what_models_wrote_stays_text(build, handrail):
    cast = two_rounds(proposer=[[contract(**{"<b>greets | all": f"echo '```'; {GREETS}"})]])
    cast.builder[0] = builds(WRONG | {"notes.md": f"```\n{HOSTILE}\n"})
    cast.evaluator[0] = judges(4, HOSTILE)
    card = build.run(cast)

    path = Path(handrail("report", card.id, code=0).out.strip())
    assert path == card.folder / "report.md"
    text = path.read_text()
    assert "| Usability | 4.0 | 8.0 |" in text
    assert "| \\<b\\>greets \\| all | ✗ fails | ✓ holds, red to green |" in text
    assert "-echo goodbye\n+echo hello" in text
    assert "| builder | " in text

    page = handrail("report", card.id, "--html", "-o", "-", code=0).out
    assert "<ins>+echo hello\n</ins>" in page
    assert "&lt;script&gt;alert(1)" in page
    assert not any(markup in page for markup in ("<script", "<img", "<b>greets", "\x1b"))


async def test_a_long_build_opens_with_its_summary_and_folds_its_rounds(journal):
    card = journal.card(journal.transact(long_build))
    text = await markdown_report(journal, card)
    opening, _, rest = text.partition("\n## Rounds\n")
    assert re.findall(r"(?m)^## (.*)", opening) == [
        "What was asked",
        "Verdict",
        "Latest screenshot",
        "How to run it",
        "Features",
        "Doubts",
        "Decided alone",
        "What nobody tested",
    ]
    assert "> A fully featured DAW in the browser.  \n> It must work offline." in opening
    assert "**✗ failed** · 28 of 30 features proven, 1 judged, 1 failed" in opening
    assert (
        "| ✗ failed | F17. Effects can be edited by mouse | 1 of 5 checks red: case 81" in opening
    )
    assert "```\nnpm ci && npm start\n```" in opening
    assert len(opening.splitlines()) < 120
    assert rest.count("node case.js 2\n") == 4  # in its milestone's rounds, and among every check

    page = html_report(card.title, text)
    assert page.count("<details>") == page.count("</details>")
    assert "<details open" not in page
    assert "Milestone 6: Effects · rounds 16 to 18</summary>" in page
    assert page.index("<img") < page.index("How to run it")
    assert page.count("<img") == 31


async def test_rounds_stay_with_their_milestone_when_the_spec_is_reordered(journal):
    card = journal.transact(long_build, 9)
    title, _, second, third, *rest = SPEC.split("## ")
    edited = "## ".join([title, third, second, *rest])
    journal.transact(Transaction.add_document, card, "spec", "person", edited)
    text = await markdown_report(journal, journal.card(card))
    assert re.findall(r"<summary>✓ (Milestone .*) ·", text) == [
        "Milestone 1 of an earlier spec",
        "Milestone 2: Tracks",
        "Milestone 1: Clips",
    ]


async def test_a_task_is_reported_without_the_parts_of_a_build(desk):
    replies = writes({"app.txt": "fixed\n"}), "It is `mended`.\n\n- No more."
    card = desk.ended(desk.add("Fix it", *replies, checks=["grep -q fixed app.txt"]))
    text = await markdown_report(desk.journal, card)
    titles = ["What was asked", "Verdict", "How to run it", "Checks", "Doubts", "Rounds"]
    assert re.findall(r"(?m)^## (.*)", text)[:6] == titles
    assert "**✓ passed, proven** · 1 of 1 check held\n\nIt is `mended`." in text
    assert "- ✓ grep -q fixed app.txt: holds, red to green" in text
    assert f"cd {card.workdir}" in text


async def test_the_way_to_a_cards_files_can_be_pasted_and_does_not_name_the_home(desk, monkeypatch):
    card = desk.ended(desk.add("Fix it", writes({"app.txt": "fixed\n"}), "Done."))
    monkeypatch.setenv("HOME", str(card.workdir.parent.parent))
    [command] = re.findall(r"(?m)^cd ~/.*", await markdown_report(desk.journal, card))
    assert subprocess.check_output(["sh", "-c", f"{command}\ncat app.txt"]) == b"fixed\n"


MARKUP = [
    HOSTILE,
    "</details>",
    "<details><summary>x</summary>",
    "# Verdict\n===\n---",
    "[x]: http://127.0.0.1:9/\n[x] <http://127.0.0.1:9/>",
    "- ```\n  <b>\n  ```\n```html\n<b>",
    "`a` ``<b>`` `\\`<b>` \\`![x](y)`",
    "a | b\n--- | ---\n    <b>",
]


@pytest.mark.parametrize("write", [writing.text, writing.inline, writing.prose, writing.quoted])
@pytest.mark.parametrize("said", MARKUP)
def test_what_others_wrote_makes_no_link_heading_or_tag(write, said):
    anywhere = MarkdownIt("commonmark").enable("table").render(write(said))
    harmless = {"p", "br", "ul", "li", "pre", "code", "strong", "blockquote"}
    assert {*re.findall(r"</?(\w+)", anywhere)} <= harmless


def test_a_page_takes_no_html_but_its_own_folds():
    page = html_report("<i>", "<script>x</script>\n\n<details><summary><img></summary>\n\na <b>")
    assert not any(tag in page for tag in ("<i>", "<script", "<img", "<b>", "<details"))
