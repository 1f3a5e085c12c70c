from tests.benchmarks.figure import Figure
from tests.benchmarks.page import PAGE, rewritten


def test_writing_some_figures_keeps_the_others_and_the_method():
    first = [Figure("Slow", 300, "ms", 1.5, 100, "bare"), Figure("Still", 0, "bytes", 0)]
    page = rewritten(PAGE.read_text(), first, "On one machine.")
    assert "| Slow | 300 ms | 100 ms, bare | 3.00× | ≤ 1.5× | **missed** |" in page

    page = rewritten(page, [Figure("Slow", 150, "ms", 1.5, 100, "bare")], "On another.")
    assert "| Slow | 150 ms | 100 ms, bare | 1.50× | ≤ 1.5× | holds |\n| Still | 0 bytes |" in page
    assert "On one machine." not in page
    assert page.endswith(PAGE.read_text().partition("<!-- end of figures -->")[2])
