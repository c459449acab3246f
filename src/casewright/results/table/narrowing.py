"""Which rows of the table to show."""

from dataclasses import dataclass
from typing import Literal

from casewright.base.text import has_words
from casewright.results.table.rows import Cell, Row

Show = Literal["failures", "differences", "all", "passed", "failed", "ungraded", "void"]
"""`failures` is every trial that did not pass, so that an outage or a missing grade is not overlooked."""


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
    """Each is in the case's id, its class, the input, the expected answer or a reply."""

    def keeps(self, row: Row) -> bool:
        if self.class_ not in (None, row.class_) or (self.show == "differences" and not row.differs):
            return False
        if not any(map(self._fits, row.made)):
            return False
        return not self.words or has_words(row.text, self.words)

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
