from pathlib import Path

from tests.support.builds import GREETS, WRONG, builds, contract, judges, two_rounds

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
