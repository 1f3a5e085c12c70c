"""Measures handrail against its speed targets. Exits with 1 if one is missed."""

import argparse
import sys

from tests.benchmarks import floods, large, page, peers, proving, starting, working
from tests.benchmarks.bench import Bench

USUAL = [
    *(starting.launch, starting.rest, starting.commands, working.step, working.keys),
    *(large.board, large.log, large.inbox, working.growth, working.watch, floods.floods),
    *(proving.checks, proving.installs),
]
ROWS = {measure.__name__: measure for measure in [*USUAL, peers.peers]}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument(
        "rows", nargs="*", help=f"any of {', '.join(ROWS)} (default: all but peers)"
    )
    parser.add_argument("--write", action="store_true", help="put them in docs/performance.md")
    args = parser.parse_args()
    if unknown := [name for name in args.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}; choose from {', '.join(ROWS)}")
    where, figures = page.machine(), []
    for measure in [ROWS[name] for name in args.rows] or USUAL:
        with Bench() as bench:
            for figure in measure(bench):
                what, value, baseline, ratio, target, verdict = figure.cells()
                line = f"{what:<56}{value:>17}{ratio:>7}  {target:<17}{verdict.strip('*'):<8}"
                print(line + (baseline and f"against {baseline}"), flush=True)
                figures.append(figure)
    print(where)
    if args.write:
        page.PAGE.write_text(page.rewritten(page.PAGE.read_text(), figures, where))
    return 0 if all(figure.holds for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
