"""Users' own numbers over a run, and their change between two runs. They decide no pass and no gate."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from casewright.base.text import counted
from casewright.runs.results import Result, Results
from casewright.runs.scores import by_case
from casewright.statistics.intervals import Interval
from casewright.statistics.means import change_interval, mean_interval

METRIC_HEADER = ("metric", "mean", "95% interval", "cases", "trials")
CHANGE_HEADER = ("metric", "before", "after", "change", "95% interval", "cases")
MAX_LEFT_OUT_LISTED = 10


def number(value: float, sign: str = "") -> str:
    """To four figures, or whole if it has more. Zero has no sign."""
    if not value:
        return "0"
    return format(value, f"{sign},.0f" if 1000 <= abs(value) < 1e15 else f"{sign}.4g")


def _span(interval: Interval | None, sign: str = "") -> str:
    return " to ".join(number(end, sign) for end in interval or ())


@dataclass(frozen=True)
class Mean:
    mean: float
    """Each case counts once, however many of its trials gave the number."""
    interval: Interval | None
    cases: int
    trials: int
    """Those that gave the number."""

    @classmethod
    def of(cls, cases: Sequence[Sequence[float]]) -> Self:
        return cls(by_case(cases), mean_interval(cases), len(cases), sum(map(len, cases)))


@dataclass(frozen=True)
class MeanChange:
    """On the cases that gave the number in both runs."""

    base: float
    candidate: float
    difference: float
    interval: Interval | None
    cases: int


class Metrics:
    """Adds up trials' numbers."""

    def __init__(self) -> None:
        self.values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        """By name, and then by case."""
        self.left_out: Counter[str] = Counter()

    def add(self, results: Iterable[Result]) -> Self:
        for result in results:
            measured = result.measured
            if measured["metrics"] and result.outcome != "void":
                for name, value in measured["metrics"].items():
                    self.values[name][result.case.id].append(value)
            for name, why in measured["left_out"].items():
                self.left_out[f'"{name}" {why}'] += 1
        return self

    def means(self) -> dict[str, Mean]:
        return {name: Mean.of(list(self.values[name].values())) for name in sorted(self.values)}


def metric_changes(base: Results, candidate: Results) -> dict[str, MeanChange]:
    """In pairs, on the questions that both runs saw. Cached replies rule nothing out, and so give no interval."""
    same = {
        key for key, one in base.cases.items() if one.fingerprint == getattr(candidate.cases.get(key), "fingerprint", 0)
    }
    if base.run.header.arm.is_traces and candidate.run.header.arm.is_traces:
        same = {
            key for key, one in base.cases.items() if key in candidate.cases and one.lines == candidate.cases[key].lines
        }
    sides = [[one for one in run.trials if one.case.id in same] for run in (base, candidate)]
    is_cached = any(one.cached for side in sides for one in side)
    old, new = (Metrics().add(side).values for side in sides)
    changes = {}
    for name in sorted(old.keys() & new.keys()):
        if pairs := [(values, new[name][case]) for case, values in old[name].items() if case in new[name]]:
            before, after = (by_case(side) for side in zip(*pairs, strict=True))
            interval = None if is_cached else change_interval(pairs)
            changes[name] = MeanChange(before, after, after - before, interval, len(pairs))
    return changes


def metric_rows(means: Mapping[str, Mean], trials: int) -> list[list[object]]:
    """For a table under `METRIC_HEADER`, given how many trials there are in all."""
    return [
        [name, number(one.mean), _span(one.interval), one.cases, f"{one.trials:,} of {trials:,}"]
        for name, one in means.items()
    ]


def change_rows(changes: Mapping[str, MeanChange]) -> list[list[object]]:
    """For a table under `CHANGE_HEADER`."""
    return [
        [
            name,
            number(one.base),
            number(one.candidate),
            number(one.difference, "+"),
            _span(one.interval, "+"),
            one.cases,
        ]
        for name, one in changes.items()
    ]


def left_out_lines(left_out: Mapping[str, int]) -> list[str]:
    lines = [f"Left out of {counted(count, 'trial')}: {what}." for what, count in left_out.items()]
    rest = [f"And {len(lines) - MAX_LEFT_OUT_LISTED:,} more; --json lists them all."]
    return lines[:MAX_LEFT_OUT_LISTED] + rest * (len(lines) > MAX_LEFT_OUT_LISTED)
