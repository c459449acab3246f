"""The one way to find traces."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Literal

from casewright.base.errors import UsageError, choices
from casewright.files.formats.documents import as_text
from casewright.files.project import ProjectFolder
from casewright.runs.records import StoredRun
from casewright.traces.batch import batches, find_batch
from casewright.traces.intake.formats.logs import field_at
from casewright.traces.reading.filters import TraceFilters
from casewright.traces.reading.rows import Row, Sums, Totals
from casewright.traces.reading.scope import Scope
from casewright.traces.reading.trace import Trace, all_traces, named_traces

Order = Literal["stored", "time", "newest", "random"]


def named_batch(project: ProjectFolder, name: str) -> StoredRun:
    if run := find_batch(project, name):
        return run
    names = [run.name for run in batches(project)]
    remedy = choices(name, names) if names else "`casewright traces import FILE` makes one."
    raise UsageError(f"there is no batch {name!r}", remedy=remedy)


def find_traces(project: ProjectFolder, scope: Scope = Scope(), run: str | None = None) -> "TraceSet":
    """In the batch `run` and those of the scope, or else in all. The scope may be a whole `TraceFilters`."""
    names = dict.fromkeys([*([run] if run else []), *scope.batch])
    found = [named_batch(project, name) for name in names] or batches(project)[::-1]
    return TraceSet(found, TraceFilters(**vars(scope)), *scope.times())


@dataclass(frozen=True)
class TraceSet:
    """The traces that match. Each method answers for the files as they are when it is called."""

    batches: Sequence[StoredRun]
    filters: TraceFilters = TraceFilters()
    start: float | None = None
    end: float | None = None
    periods: tuple[tuple[str, str], ...] = ()

    def count(self) -> int:
        return sum(1 for _ in self.rows())

    def undated(self) -> int:
        """How many match but for having no time, which leaves them out of a span of time, a day and a week."""
        return sum(row.time is None for row in replace(self, start=None, end=None).rows())

    def within(self, by: str, period: str) -> "TraceSet":
        """Those of one period of `totals`."""
        return replace(self, periods=(*self.periods, (by, period)))

    def rows(self, order: Order = "stored", *, limit: int | None = None, skip: int = 0) -> Iterator[Row]:
        """In an order of time, those without one count as the oldest."""
        rows = [_row(one) for run in self.batches for one in all_traces(run) if self.filters.admits(one)]
        if self.start is not None or self.end is not None:
            rows = [row for row in rows if row.time and (self.start or 0) <= row.time < (self.end or 1e18)]
        rows = [row for row in rows if all(period in _periods(row, by) for by, period in self.periods)]
        if order != "stored":
            rows.sort(key=lambda row: row.chance if order == "random" else row.time or 0, reverse=order == "newest")
        return iter(rows[skip:][:limit])

    def totals(self, by: str) -> list[Totals]:
        """By `day`, `week` or a metadata key, in the order in which the periods began."""
        groups = defaultdict(list)
        for row in self.rows("time"):
            for period in _periods(row, by):
                groups[period].append(row)
        return [
            Totals(
                period,
                len(rows),
                sum(row.error for row in rows),
                _sums(row.latency for row in rows),
                _sums(row.cost for row in rows),
                next((row.time for row in rows if row.time), None),
            )
            for period, rows in groups.items()
        ]

    def traces(self, rows: Iterable[Row] | None = None) -> Iterator[Trace]:
        """Whole, and read as they are reached: of these rows, or else of all."""
        runs = {run.name: run for run in self.batches}
        for batch, some in groupby(self.rows() if rows is None else rows, lambda row: row.batch):
            yield from named_traces(runs[batch], (row.name for row in some))


def _row(trace: Trace) -> Row:
    row, drawn = trace.row, hashlib.sha256(f"{trace.run.header.id}{trace.result.key}".encode()).digest()
    figures = row.latency, row.cost, bool(trace.error), row.score, int.from_bytes(drawn[:6]) / 2**48
    return Row(
        trace.run.name, trace.name, row.attempt, datetime.fromisoformat(row.at).timestamp(), trace.metadata, *figures
    )


def _periods(row: Row, by: str) -> list[str]:
    if by in ("day", "week"):
        day = datetime.fromtimestamp(row.time or 0, UTC).date()
        return [(day - timedelta(day.weekday() * (by == "week"))).isoformat()] if row.time else []
    value = field_at(row.metadata, by)
    return [] if value is None else list(map(as_text, value if isinstance(value, list) else [value]))


def _sums(values: Iterable[float | None]) -> Sums:
    known = [one for one in values if one is not None]
    return Sums(len(known), sum(known), sum(one * one for one in known))
