"""A failure mode's rate in traffic, or its latency, cost or errors, period by period."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from sqlite3 import Connection
from typing import Any, Self

from casewright.base.errors import UsageError
from casewright.base.text import money, percent
from casewright.runs.modes.definitions import FailureMode
from casewright.runs.records import StoredRun
from casewright.statistics.intervals import Rate
from casewright.statistics.strata import StratifiedRate, stratified_rate
from casewright.statistics.trend import Moments, Point, Trend
from casewright.traces.reading.index.finding_tables import detector_of
from casewright.traces.reading.index.upkeep import with_index
from casewright.traces.reading.rows import Totals
from casewright.traces.reading.search import TraceSet

MEASURES, CALENDAR = ("errors", "latency", "cost"), ("day", "week")
MAX_PERIODS = 1000


@dataclass(frozen=True)
class TrafficTrend:
    name: str
    by: str
    totals: Sequence[Totals]
    trend: Trend
    mode: FailureMode | None = None
    rates: Mapping[str, StratifiedRate] = field(default_factory=dict)
    """A mode's, by period."""
    warnings: Sequence[str] = ()

    @classmethod
    def of_mode(cls, mode: FailureMode, found: TraceSet, by: str, totals: Sequence[Totals]) -> Self:
        strata = found.strata(mode, by)
        rates = {one.period: stratified_rate(strata.get(one.period, [])) for one in totals}
        points = [Point.of_rate(period, one.value, one.interval, one.effective) for period, one in rates.items()]
        return cls(mode.name, by, totals, Trend.of(points, is_rate=True), mode, rates)

    @classmethod
    def of_measure(cls, name: str, by: str, totals: Sequence[Totals]) -> Self:
        if name == "errors":
            rates = {one.period: Rate(one.errors, one.traces) for one in totals}
            points = [Point.of_rate(period, one.value, one.interval, one.total) for period, one in rates.items()]
        else:
            points = [Point.of_mean(one.period, Moments(*getattr(one, name))) for one in totals]
        return cls(name, by, totals, Trend.of(points, is_rate=name == "errors"))

    def shown(self, value: float) -> str:
        if self.trend.is_rate:
            return percent(value, 1 if 0 < value < 0.1 else 0)
        return money(value) if self.name == "cost" else f"{value:.{3 if 0 < value < 0.1 else 2}f} s"

    def measured(self, point: Point) -> int:
        """How many traces the point's value comes from."""
        return self.rates[point.period].total if self.mode else int(point.moments.size)

    def to_json(self) -> dict[str, Any]:
        figure = "rate" if self.trend.is_rate else "mean"
        periods = [
            {"period": one.period, "traces": totals.traces, "measured": self.measured(one)}
            | {figure: one.value, "interval": one.interval}
            for one, totals in zip(self.trend.points, self.totals, strict=True)
        ]
        changes = [vars(one) for one in self.trend.changes]
        return {"mode" if self.mode else "measure": self.name, "by": self.by, "periods": periods, "changes": changes}


def periods_of(found: TraceSet, by: str) -> list[Totals]:
    """A key's values come as they first appeared. Whole numbers, and values without a time, come in natural order."""
    totals = found.totals(by)
    if len(totals) > MAX_PERIODS:
        remedy = "Narrow it with --since or --meta, or choose another --by."
        raise UsageError(f"--by {by} gives {len(totals):,} periods, and the limit is {MAX_PERIODS:,}", remedy=remedy)
    if by in CALENDAR:
        return sorted(totals, key=lambda one: one.period)
    totals.sort(key=lambda one: _natural(one.period))
    if any(one.first is None for one in totals) or all(one.period.isdecimal() for one in totals):
        return totals
    return sorted(totals, key=lambda one: one.first or 0)


def _natural(text: str) -> list[tuple[int, str]]:
    """So that 1.10 follows 1.9."""
    parts = re.split(r"(\d+)", text)
    return [(len(one.lstrip("0")), one.lstrip("0")) if place % 2 else (0, one) for place, one in enumerate(parts)]


def judges_of(mode: FailureMode, found: TraceSet) -> set[str]:
    """The fingerprints of those whose findings the rates come from."""

    def judge(run: StoredRun, index: Connection) -> list[str]:
        query = "SELECT judge FROM detectors WHERE detector = ? AND judge NOT NULL"
        return [one for (one,) in index.execute(query, [detector_of(index, run, mode)])]

    return {one for run in found.batches for one in with_index(run, found.progress, partial(judge, run))}
