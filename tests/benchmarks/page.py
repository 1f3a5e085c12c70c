"""The table in docs/performance.md."""

import os
import platform
import re
import time
from pathlib import Path

import psutil

from tests.benchmarks.figure import HEADINGS

PAGE = Path(__file__).parents[2] / "docs/performance.md"

_TABLE = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)", re.DOTALL)


def row(cells):
    return f"| {' | '.join(cells)} |"


def machine():
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return (
        f"Measured on {time.strftime('%Y-%m-%d')}: {os.cpu_count()} cores of "
        f"{named[1] if named else platform.machine()}, {psutil.virtual_memory().total >> 30} GiB, "
        f"{platform.system()}, Python {platform.python_version()}. "
        f"The load average before the run was {os.getloadavg()[0]:.1f}."
    )


def rewritten(page, figures, where):
    """The page with these figures in its table. Rows that were not measured stay."""
    old = [line for line in _TABLE.search(page)[0].splitlines() if line.startswith("| ")][1:]
    rows = {line.split(" | ")[0][2:]: line for line in old}
    rows |= {figure.what: row(figure.cells()) for figure in figures}
    table = "\n".join([row(HEADINGS), "|---|--:|--:|--:|--:|---|", *rows.values()])
    return _TABLE.sub(lambda _: f"{table}\n\n{where}\n", page)
