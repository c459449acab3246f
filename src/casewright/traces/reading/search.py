"""The one way to find traces."""

import heapq
import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import partial, reduce
from itertools import chain, groupby, islice
from operator import add
from sqlite3 import Connection
from typing import Any, Literal

from casewright.base.errors import UsageError, choices
from casewright.base.progress import Progress, unwatched
from casewright.batches.records import batch_names
from casewright.files.project import ProjectFolder
from casewright.runs.modes.definitions import FailureMode
from casewright.runs.records import StoredRun, open_run
from casewright.statistics.strata import Stratum, merged
from casewright.traces.batch import batches, find_batch
from casewright.traces.reading.filters import TraceFilters
from casewright.traces.reading.index.conditions import Condition, all_of, between, labelled, matching, of_attempts
from casewright.traces.reading.index.finding_tables import detector_of
from casewright.traces.reading.index.trace_tables import DAY, storable
from casewright.traces.reading.index.upkeep import drop_stale_indexes, with_index
from casewright.traces.reading.rows import Row, Sums, Totals, trace_name
from casewright.traces.reading.scope import Scope
from casewright.traces.reading.trace import Trace, named_traces

Order = Literal["stored", "time", "newest", "random"]

ROWS_AT_ONCE = 1000
_EPOCH = date(1970, 1, 1)
_DAYS = {"day": 1, "week": 7}
_ORDERS = {
    "stored": "place, trial",
    "time": "day, time, id",
    "newest": "day DESC, time DESC, id DESC",
    "random": "chance",
}
_ROWS = """
SELECT "case", trial, attempt, time, data, latency, cost, error, score, chance, traces.id
FROM json_each(?) AS wanted CROSS JOIN traces ON traces.id = wanted.value JOIN metadata ON metadata.id = traces.id
ORDER BY wanted.key
"""
_TOTALS = """
count(*), sum(error), min(time),
count(latency), total(latency), total(latency * latency), count(cost), total(cost), total(cost * cost)
"""


def named_batch(project: ProjectFolder, name: str) -> StoredRun:
    if run := find_batch(project, name):
        return run
    names = [run.name for run in batches(project)]
    remedy = choices(name, names) if names else "`casewright traces import FILE` makes one."
    raise UsageError(f"there is no batch {name!r}", remedy=remedy)


def find_traces(
    project: ProjectFolder, scope: Scope = Scope(), run: str | None = None, progress: Progress = unwatched
) -> "TraceSet":
    """In the batch `run` and those of the scope, or else in all. The scope may be a whole `TraceFilters`."""
    drop_stale_indexes(project)
    names = dict.fromkeys([*([run] if run else []), *scope.batch])
    found = [named_batch(project, name) for name in names] or _all_batches(project)
    filters = TraceFilters(**vars(scope))
    for name in (name for one in filters.negated for name in one.batch):
        named_batch(project, name)
    return TraceSet(found, filters, *scope.times(), progress=progress)


def _all_batches(project: ProjectFolder) -> list[StoredRun]:
    """Oldest first."""
    found = batches(project)
    for name in set(batch_names(project)) - {run.name for run in found}:
        open_run(project, name)  # Raises what is wrong with it, since figures without it would mislead.
    return found[::-1]


@dataclass(frozen=True)
class TraceSet:
    """The traces that match. Each method answers for the files as they are when it is called."""

    batches: Sequence[StoredRun]
    filters: TraceFilters = TraceFilters()
    start: float | None = None
    end: float | None = None
    conditions: tuple[Condition, ...] = ()
    progress: Progress = field(default=unwatched, compare=False)
    """Of the indexing, which takes long only where much is new."""

    def within(self, by: str, period: str) -> "TraceSet":
        """Those of one period of `totals`."""
        if by not in _DAYS:
            return self._narrowed(labelled(by, period))
        first = (date.fromisoformat(period) - _EPOCH).days
        return self._narrowed(*between(first * DAY, (first + _DAYS[by]) * DAY))

    def of_batch(self, name: str) -> "TraceSet":
        return replace(self, batches=[run for run in self.batches if run.name == name])

    def with_attempts(self, attempts: Collection[str]) -> "TraceSet":
        return self._narrowed(of_attempts(attempts))

    def after(self, position: int) -> "TraceSet":
        """Those that were stored or extended after the row with that position. It is meant for one batch."""
        return self._narrowed(("id > ?", [position]))

    def count(self) -> int:
        return sum(self._select(run, "count(*) FROM traces")[0][0] for run in self.batches)

    def labels(self, key: str | None = None, value: str | None = None) -> list[str]:
        """Of the whole batches, whatever the filters: some metadata keys, or a key's values, or just this one."""
        given = [storable(one) for one in (key, value) if one is not None]
        where = " AND ".join(["1", *("key = ?", "value = ?")[: len(given)]])
        column, most = "value" if given else "key", 100 if value is None else 1
        query = f"SELECT DISTINCT {column} FROM labels WHERE {where} LIMIT {most}"

        def read(index: Connection) -> list[str]:
            return [one for (one,) in index.execute(query, given)]

        return sorted({one for run in self.batches for one in with_index(run, self.progress, read)})

    def undated(self) -> int:
        """How many match but for having no time, which leaves them out of a span of time, a day and a week."""
        return replace(self, start=None, end=None)._narrowed(("day IS NULL", [])).count()

    def rows(self, order: Order = "stored", *, limit: int | None = None, skip: int = 0) -> Iterator[Row]:
        """In an order of time, those without one count as the oldest."""
        skip = min(skip, 2**60)
        stop = None if limit is None else skip + min(limit, 2**60)
        each = [self._rows(run, order, stop) for run in self.batches]
        if order == "stored":
            return islice(chain(*each), skip, stop)
        key = (lambda row: row.chance) if order == "random" else (lambda row: row.time or 0)
        return islice(heapq.merge(*each, key=key, reverse=order == "newest"), skip, stop)

    def totals(self, by: str) -> list[Totals]:
        """By `day`, `week` or a metadata key, in the order in which the periods began."""
        parts = defaultdict(list)
        for run in self.batches:
            for period, (size, errors, first, *sums) in self._grouped(run, by, _TOTALS):
                parts[period].append(Totals(period, size, errors, Sums(*sums[:3]), Sums(*sums[3:]), first))
        return sorted((reduce(add, one) for one in parts.values()), key=lambda one: (one.first or 0, one.period))

    def strata(self, mode: FailureMode, by: str | None = None) -> dict[str, list[Stratum]]:
        """What a mode's rate is worked out from, for each period, or else for all under the empty name."""
        parts = defaultdict(list)
        for run in self.batches:
            detector = with_index(run, self.progress, partial(detector_of, run=run, mode=mode)) or 0
            drawn = f"LEFT JOIN (SELECT id, chance AS drawn FROM chances WHERE detector = {detector}) USING (id)"
            said = f"LEFT JOIN (SELECT * FROM findings WHERE detector = {detector} AND is_sampled) USING (id)"
            counts = "drawn, count(*), total(found), total(NOT found), count(is_sampled) - count(found)"
            for period, (chance, *sizes) in self._grouped(run, by, counts, f"{drawn} {said}", ", drawn"):
                parts[period].append(Stratum(chance or 0, *map(int, sizes)))
        return {period: merged(strata) for period, strata in parts.items()}

    def traces(self, rows: Iterable[Row] | None = None) -> Iterator[Trace]:
        """Whole, and read as they are reached: of these rows, or else of all. One that has since gone is left out."""
        runs = {run.name: run for run in self.batches}
        for batch, some in groupby(self.rows() if rows is None else rows, lambda row: row.batch):
            yield from named_traces(runs[batch], (row.name for row in some), may_be_gone=True)

    def _narrowed(self, *conditions: Condition) -> "TraceSet":
        return replace(self, conditions=(*self.conditions, *conditions))

    def _select(
        self, run: StoredRun, head: str, tail: str = "", keep: Callable[[Iterable[Any]], Any] = list, *first: Any
    ) -> Any:
        def query(index: Connection) -> Any:
            own = [*matching(index, run, self.filters), *between(self.start, self.end), *self.conditions]
            where, values = all_of(own)
            return keep(index.execute(f"SELECT {head} WHERE {where} {tail}", [*first, *values]))

        return with_index(run, self.progress, query, words=self.filters.needs_words)

    def _grouped(
        self, run: StoredRun, by: str | None, columns: str, joins: str = "", also_by: str = ""
    ) -> Iterator[tuple[str, list[Any]]]:
        """A week comes as its days. A trace that has no time, or lacks the key, is in no period."""
        if by is None or by in _DAYS:
            rows = self._select(run, f"day, {columns} FROM traces {joins}", f"GROUP BY day{also_by}")
        else:
            head = f"value, {columns} FROM (SELECT * FROM labels WHERE key = ?) CROSS JOIN traces USING (id) {joins}"
            rows = self._select(run, head, f"GROUP BY value{also_by}", list, storable(by))
        for value, *rest in rows:
            if by is None or by not in _DAYS:
                yield value if by else "", rest
            elif value is not None:
                day = _EPOCH + timedelta(value)
                yield (day - timedelta(day.weekday() % _DAYS[by])).isoformat(), rest

    def _rows(self, run: StoredRun, order: Order, most: int | None) -> Iterator[Row]:
        """The ids come first and at once, so that no row is seen twice while the batch grows."""
        tail = f"ORDER BY {_ORDERS[order]} LIMIT {-1 if most is None else most}"
        ids = self._select(run, "id FROM traces", tail, lambda rows: array("q", (one for (one,) in rows)))
        for start in range(0, len(ids), ROWS_AT_ONCE):
            yield from with_index(run, self.progress, partial(_rows_of, run, ids[start : start + ROWS_AT_ONCE]))


def _rows_of(run: StoredRun, ids: Iterable[int], index: Connection) -> list[Row]:
    found = index.execute(_ROWS, [json.dumps(list(ids))])
    return [
        Row(run.name, trace_name(case, trial), attempt, time, json.loads(data), latency, cost, bool(error), *rest)
        for case, trial, attempt, time, data, latency, cost, error, *rest in found
    ]
