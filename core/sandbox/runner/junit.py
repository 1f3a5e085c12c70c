"""Gathers the JUnit files that a check wrote, before its sandbox and they are gone."""

import glob
import shutil
from pathlib import Path


def gather(patterns: list[str], since: float, results: str) -> dict[str, int]:
    """One that is older than the check was committed, or made by the set-up, and proves nothing."""
    names = {name for each in patterns for name in glob.glob(each, recursive=True)}  # noqa: PTH207
    fresh = [n for n in sorted(names) if Path(n).is_file() and Path(n).stat().st_ctime >= since]
    for number, name in enumerate(fresh):
        shutil.copyfile(name, Path(results, f"junit-{number}.xml"))
    return {"files": len(fresh)}
