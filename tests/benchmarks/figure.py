"""One line of the table: a measurement beside its baseline and its target."""

import statistics
from dataclasses import dataclass

HEADINGS = ("What", "handrail", "Baseline", "Ratio", "Target", "")


@dataclass(frozen=True)
class Figure:
    """With a baseline, `most` bounds the ratio. Without one, it bounds the value."""

    what: str
    value: float
    unit: str
    most: float
    baseline: float | None = None
    against: str = ""

    @property
    def ratio(self):
        return None if self.baseline is None else self.value / self.baseline

    @property
    def holds(self):
        return (self.value if self.ratio is None else self.ratio) <= self.most

    def cells(self):
        verdict = "holds" if self.holds else "**missed**"
        value = self._amount(self.value)
        if self.baseline is None:
            return (self.what, value, "", "", f"≤ {self._amount(self.most)}", verdict)
        baseline = f"{self._amount(self.baseline)}, {self.against}"
        return (self.what, value, baseline, f"{self.ratio:.2f}×", f"≤ {self.most:g}×", verdict)

    def _amount(self, number):
        return f"{number:,.0f} {self.unit}" if number >= 100 else f"{number:.3g} {self.unit}"


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def side_by_side(repeats, *measures):
    """The median of each measure. They take turns, after one round that only warms the caches."""
    rounds = [[measure() for measure in measures] for _ in range(repeats + 1)]
    return [statistics.median(column) for column in zip(*rounds[1:], strict=True)]
