"""Finding what a person filled in, wherever their spreadsheet has put it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from casewright.base.errors import DataError
from casewright.base.text import tokens
from casewright.dataset.store.history import Mark
from casewright.review.sheets.references import COMMENT, MARK, TEXT, Reference
from casewright.sources.tables import read_cells

# With what a spreadsheet calls TRUE and FALSE in other languages. An x is a tick to some and a cross to others.
_PASSES = "pass passed passes p yes y ok true wahr vrai verdadero vero verdadeiro waar ✓ ✔ ✅ ☑ √ 👍"
_FAILS = "fail failed fails f no n false falsch faux falso onwaar ✗ ✘ ❌ ❎ ✕ ✖ 👎"
_NUMBER = re.compile(r"([01])(?:[.,]0{1,2})?")
_UNSEEN = dict.fromkeys([0xFE0E, 0xFE0F, 0x200B, 0xFEFF, *range(0x1F3FB, 0x1F400)])


@dataclass(frozen=True)
class FilledRow:
    address: str
    """Of its mark, or else of its comment."""
    reference: Reference | None
    written: str
    comment: str
    text: str
    """What stands beside it, unless that has been deleted."""

    @property
    def mark(self) -> Mark | None:
        word = self.written.casefold().rstrip(".!")
        number = _NUMBER.fullmatch(word)
        if word in _PASSES.split() or (number and number[1] == "1"):
            return "pass"
        return "fail" if number or word in _FAILS.split() else None


def filled_rows(path: Path) -> tuple[list[FilledRow], set[Reference]]:
    """The rows with a mark or a comment, and the references of all. A sheet with none is the person's own."""
    sheets, filled, references = read_cells(path), list[FilledRow](), set[Reference]()
    for name, rows in sheets.items():
        found = [{one for one in map(Reference.in_cell, row) if one} for row in rows]
        if any(found) or any(_names(row, MARK) and _names(row, COMMENT) for row in rows):
            references.update(*found)
            filled += _filled(path, f"{name}!" if len(sheets) > 1 else "", rows, found)
    if not references:
        remedy = "Read a sheet that `casewright runs sheet RUN -o FILE.xlsx` wrote, with its Reference column."
        raise DataError("has no references, which tie each row to its reply", place=path, remedy=remedy)
    return filled, references


def _filled(path: Path, sheet: str, rows: list[list[str]], found: list[set[Reference]]) -> Iterator[FilledRow]:
    """The header may be anywhere, since a sort can take it along."""
    headers = [at for at, row in enumerate(rows) if not found[at] and _names(row, MARK)]
    header = rows[headers[0]] if headers else []
    marks, comments, texts = (_names(header, name) for name in (MARK, COMMENT, TEXT))
    if len(marks) != 1:
        cause = f"has {len(marks) or 'no'} columns headed {MARK!r}" + (sheet and f" in the sheet {sheet[:-1]}")
        raise DataError(cause, place=path, remedy="Give that heading to the one column that holds the grades.")
    start = next(at for at in range(len(rows)) if at in headers or found[at])  # Anything above is a title.
    for at, row in enumerate(rows):
        if at < start or at in headers:
            continue
        cells = {column: cell.strip() for column, cell in enumerate(row)}
        written = cells.get(marks[0], "").translate(_UNSEEN).strip()
        if (said := [column for column in comments if cells.get(column)]) or written:
            yield FilledRow(
                f"{sheet}{_letters(marks[0] if written else said[0])}{at + 1}",
                next(iter(found[at])) if len(found[at]) == 1 else None,
                written,
                " ".join(cells[column] for column in said),
                cells.get(texts[0], "") if texts else "",
            )


def _names(row: Sequence[str], name: str) -> list[int]:
    """The columns with that heading, however it is spelt: `pass_or_fail`, `Pass/Fail`, `Comments`."""
    wanted = _heading(name)
    return [column for column, cell in enumerate(row) if len(cell) < 40 and _heading(cell) == wanted]


def _heading(text: str) -> str:
    return "".join(tokens(text)).replace("_", "").replace("or", "").removesuffix("s")


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
