"""Which rows of the table to show."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from casewright.base.queries import named_by, split_negated, terms
from casewright.base.text import fold_case
from casewright.dataset.aliases import alias_of
from casewright.dataset.samples.saved import saved_ids
from casewright.files.project import ProjectFolder
from casewright.results.table.rows import Cell, Row

Show = Literal["failures", "differences", "all", "passed", "failed", "ungraded", "void"]
"""`failures` is every trial that did not pass, so that an outage or a missing grade is not overlooked."""

FILTERS: dict[str, Callable[[Row], Collection[str]]] = {
    "class": lambda row: [row.class_],
    "tag": lambda row: row.case.tags or ["untagged"],
    "id": lambda row: [row.case.id],
    "check": lambda row: [check for cell in row.made for check in cell.checks],
    "mode": lambda row: [mode for cell in row.made for mode in cell.modes],
}
"""What may be typed as `name:value` among the words, with a row's own values."""

Test = Callable[[Row], bool]


def _finding(query: str, project: ProjectFolder) -> Test:
    query, negated = split_negated(query)
    typed: dict[str | None, list[str]] = {}
    for name, value in terms(query, [*FILTERS, "sample"]):
        if value:
            typed.setdefault(name, []).append(value)
    words, samples = list(map(fold_case, typed.pop(None, ()))), typed.pop("sample", ())
    ids = {case_id for name in samples for case_id in saved_ids(project, name)}
    unwanted = [_finding(term, project) for term in negated if any(one for _, one in terms(term, [*FILTERS, "sample"]))]

    def finds(row: Row) -> bool:
        if samples and ids.isdisjoint((row.case.id, alias_of(row.case.id))):
            return False
        if not all(named_by(values, FILTERS[name](row)) for name, values in typed.items() if name):
            return False
        text = fold_case(row.text) if words else ""
        return all(word in text for word in words) and not any(other(row) for other in unwanted)

    return finds


@dataclass(frozen=True)
class Narrowing:
    """A row is kept if its case fits, and one of its arms' trials fits all the rest."""

    show: Show = "all"
    class_: str | None = None
    pair: tuple[str, str] | None = None
    """The expected label and the one given."""
    check: str | None = None
    """One that failed: its type, its id, or its text."""
    mode: str | None = None
    words: str = ""
    """Each is in the case's id, its class, the input, the expected answer or a reply. Some may be filters."""

    def among(self, rows: list[Row], project: ProjectFolder) -> list[Row]:
        finds = _finding(self.words, project)  # First, so that a word that is no filter is refused whatever is left.
        return [row for row in rows if self._keeps(row) and finds(row)]

    def _keeps(self, row: Row) -> bool:
        if self.class_ is not None and not named_by([self.class_], [row.class_]):
            return False
        if self.show == "differences" and not row.differs:
            return False
        return any(map(self._fits, row.made))

    def _fits(self, cell: Cell) -> bool:
        return (
            (cell.outcome != "passed" if self.show == "failures" else self.show in ("all", "differences", cell.outcome))
            and (self.pair is None or self.pair == cell.pair)
            and (self.check is None or self.check in (*cell.checks, *cell.failed_lines, *cell.failed_lines.values()))
            and (self.mode is None or self.mode in cell.modes)
        )

    def __str__(self) -> str:
        parts = [
            "all trials" if self.show == "all" else self.show,
            self.class_ and f"class {self.class_}",
            self.pair and " → ".join(self.pair),
            self.check and f"check {self.check}",
            self.mode and f"mode {self.mode}",
            self.words and f'"{self.words}"',
        ]
        return " · ".join(part for part in parts if part)
