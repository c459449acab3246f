"""From one run to a later one: what changed, and whether the results moved by more than noise."""

from dataclasses import dataclass, field
from typing import Any, Literal

from casewright.base.errors import UsageError
from casewright.base.text import counted, percent
from casewright.results.figures.comparison import RunComparison, compare
from casewright.results.figures.metrics import metric_changes
from casewright.results.history import amounts
from casewright.results.history.changes import changes_between
from casewright.runs.results import Results
from casewright.statistics.intervals import Interval, points, span

Verdict = Literal["better", "worse", "noise", "unknown"]
WORDS: dict[Verdict, str] = {"better": "better", "worse": "worse", "noise": "within noise", "unknown": "cannot tell"}


@dataclass(frozen=True)
class Step:
    """Its figures are of the cases that both runs graded, and that asked the same in both."""

    since: str
    changed: dict[str, str]
    """For each of prompt, model, settings, code, cases, judge, user and commit that changed: how."""
    verdict: Verdict = "unknown"
    why_unknown: str = ""
    shared: int = 0
    rates: tuple[float, float] | None = None
    interval: Interval | None = None
    """Of the difference."""
    fixed: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    moved: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The amounts that moved by more than noise, before and after."""
    moved_metrics: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The same of users' own numbers."""
    crashed: list[str] = field(default_factory=list)
    """The cases that crashed in the later run and not in the earlier, shared or not."""

    @classmethod
    def between(cls, before: Results, after: Results) -> "Step":
        since, changed = before.run.name, changes_between(before, after)
        old, new = ({one.case.id for one in side.trials if one.crashed} for side in (before, after))
        crashed = sorted(new - old)
        metrics = {
            name: (one.base, one.candidate)
            for name, one in metric_changes(before, after).items()
            if one.interval and not one.interval[0] <= 0 <= one.interval[1]
        }
        try:
            both = compare(before, after)
        except UsageError:
            why = "the two runs share no graded case"
            return cls(since, changed, why_unknown=why, moved_metrics=metrics, crashed=crashed)
        verdict, why = _verdict(both)
        return cls(
            *(since, changed, verdict, why, len(both.pairs), both.rates),
            interval=None if why else both.interval,
            fixed=[pair.case_id for pair in both.fixed],
            broken=[pair.case_id for pair in both.broken],
            moved=amounts.moved(both.pairs),
            moved_metrics=metrics,
            crashed=crashed,
        )

    @property
    def difference(self) -> float | None:
        return self.rates[1] - self.rates[0] if self.rates else None

    @property
    def changed_in_words(self) -> str:
        return "; ".join(f"{what}: {how}" for what, how in self.changed.items()) or "nothing recorded"

    @property
    def crashes_in_words(self) -> str:
        """A sentence to follow the verdict, since no crash is noise."""
        return f" It began to crash on {counted(len(self.crashed), 'case')}." if self.crashed else ""

    @property
    def move(self) -> str:
        """For a cell."""
        size = f" {points(self.difference or 0)}" if self.interval else ""
        crashes = f", {counted(len(self.crashed), 'new crash', 'new crashes')}" if self.crashed else ""
        return WORDS[self.verdict] + size + crashes

    def __str__(self) -> str:
        if not (self.rates and self.interval):
            return f"cannot tell, since {self.why_unknown}"
        before, after = map(percent, self.rates)
        size = f"{points(self.difference or 0)} points, 95% interval {span(self.interval)}"
        return f"{WORDS[self.verdict]}, {before} → {after} on {counted(self.shared, 'shared case')} ({size})"

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"difference": self.difference}


def _verdict(both: RunComparison) -> tuple[Verdict, str]:
    """It must hold however the trials that are still open turn out."""
    if any(both.cached.values()):
        return "unknown", "some replies came from the cache"
    (low, high), (least, most) = both.interval, both.bounds or (both.difference, both.difference)
    fall, rise = min(0, least - both.difference), max(0, most - both.difference)
    if low + fall > 0:
        return "better", ""
    if high + rise < 0:
        return "worse", ""
    if low + rise <= 0 <= high + fall:
        return "noise", ""
    return "unknown", "too many trials are void, missing or ungraded"
