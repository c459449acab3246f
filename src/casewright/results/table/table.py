"""The trials of one run, or of several arms side by side."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from casewright.results.table.groups import Group, grouped
from casewright.results.table.narrowing import Narrowing
from casewright.results.table.rows import Cell, Column, Row
from casewright.runs.results import Results

T = TypeVar("T")


def _aligned(trials: dict[int, list[Cell | None]]) -> list[tuple[int, Sequence[Cell | None]]]:
    """Two arms' first trials have nothing in common but a number. So failures go beside failures, and a case that
    fails as often in each arm shows no difference."""
    numbers = sorted(trials)
    rows = [trials[number] for number in numbers]
    if len(rows) == 1 or len(rows[0]) == 1 or not all(map(all, rows)):
        return list(zip(numbers, rows, strict=True))
    arms = [
        sorted(filter(None, arm), key=lambda cell: (cell.outcome != "failed", cell.outcome == "passed"))
        for arm in zip(*rows, strict=True)
    ]
    return list(zip(numbers, zip(*arms, strict=True), strict=True))


@dataclass(frozen=True)
class TrialTable:
    columns: Sequence[Column]
    rows: list[Row]
    """In the order of the cases, then of the trials."""
    total: int
    """How many rows there were before it was narrowed."""

    @classmethod
    def of(cls, *arms: Results, names: Sequence[str] = ()) -> "TrialTable":
        """The base comes first. Beside a holdout there are no rows, since its cases stay hidden."""
        columns = [Column(one, names[at] if names else one.run.name) for at, one in enumerate(arms)]
        if any(one.run.header.holdout for one in arms):
            return cls(columns, [], 0)
        cells: dict[str, dict[int, list[Cell | None]]] = {}
        for at, column in enumerate(columns):
            for result in column.results.trials:
                trials = cells.setdefault(result.case.id, {})
                trials.setdefault(result.trial, [None] * len(columns))[at] = Cell(column, result)
        rows = [
            Row(next(filter(None, reversed(made))).result.case, trial, made)
            for trials in cells.values()
            for trial, made in _aligned(trials)
        ]
        return cls(columns, rows, len(rows))

    @property
    def arms(self) -> list[str]:
        return [column.name for column in self.columns]

    def narrowed(self, narrowing: Narrowing) -> "TrialTable":
        return replace(self, rows=narrowing.among(self.rows, self.columns[0].run.project))

    @cached_property
    def groups(self) -> list[Group]:
        """Every row is in exactly one."""
        return grouped(self.rows)

    @property
    def classes(self) -> list[tuple[str, int]]:
        """This and the next three give what it can be narrowed to, with the number of rows, commonest first."""
        return Counter(row.class_ for row in self.rows).most_common()

    @property
    def pairs(self) -> list[tuple[tuple[str, str], int]]:
        return self._counted(lambda cell: [cell.pair] if cell.pair else [])

    @property
    def checks(self) -> list[tuple[str, int]]:
        return self._counted(lambda cell: cell.checks)

    @property
    def modes(self) -> list[tuple[str, int]]:
        return self._counted(lambda cell: cell.modes)

    def _counted(self, of_cell: Callable[[Cell], Iterable[T]]) -> list[tuple[T, int]]:
        found = (dict.fromkeys(one for cell in row.made for one in of_cell(cell)) for row in self.rows)
        return Counter(one for each in found for one in each).most_common()

    def to_json(self, limit: int | None = None) -> dict[str, Any]:
        """`limit` is for each group."""
        ordered = [(group.title, row) for group in self.groups for row in group.rows[:limit]]
        return {
            "arms": self.arms,
            "total": self.total,
            "matched": len(self.rows),
            "groups": [{"title": group.title, "rows": len(group.rows)} for group in self.groups],
            "rows": [row.to_json() | {"group": title} for title, row in ordered],
        }
