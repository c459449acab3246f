"""Finding what a person filled in, wherever their spreadsheet has put it."""

import io
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from casewright.base.errors import DataError
from casewright.base.text import tokens
from casewright.dataset.store.history import Mark
from casewright.files.storage.files import read_bytes
from casewright.review.sheets.references import COMMENT, MARK, NUMBER, TEXT, WHO, Reference
from casewright.sources.encodings import require_known
from casewright.sources.source import Source
from casewright.sources.tables import WORKBOOK_SUFFIXES, delimited_cells, workbook_cells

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
    part: str

    @property
    def mark(self) -> Mark | None:
        return _mark_in(self.written)


@dataclass
class FilledSheet:
    rows: list[FilledRow] = field(default_factory=list)
    """Those with a mark or a comment."""
    references: set[Reference] = field(default_factory=set)
    blank: dict[str, str] = field(default_factory=dict)
    """By the hash of a trial: the address of its first line without a mark."""
    unread: list[str] = field(default_factory=list)
    """Warnings of what a person wrote where nothing is read."""


def read_sheet(path: Path, encoding: str | None) -> FilledSheet:
    """A workbook's sheet with no references is the person's own."""
    data, filled = read_bytes(path), FilledSheet()
    if encoding:
        require_known(encoding)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        sheets = workbook_cells(data, str(path))
        if _has_cell_notes(data):
            filled.unread.append(f"Notes attached to cells are not read. Move their words to the {COMMENT} column.")
    else:
        sheets = {"": delimited_cells(Source(str(path), data, encoding).require_text(), str(path))}
    for name, rows in sheets.items():
        found = [{one for one in map(Reference.in_cell, row) if one} for row in rows]
        if any(found) or any(_names(row, MARK) and _names(row, COMMENT) for row in rows):
            filled.references.update(*found)
            _add(filled, path, f"{name}!" if len(sheets) > 1 else "", rows, found)
    if not filled.references:
        remedy = "Read a sheet that `casewright runs sheet RUN` wrote, with its Reference column."
        raise DataError("has no references, which tie each row to its reply", place=path, remedy=remedy)
    return filled


def _mark_in(cell: str) -> Mark | None:
    word = cell.translate(_UNSEEN).strip().casefold().rstrip(".!")
    number = _NUMBER.fullmatch(word)
    if word in _PASSES.split() or (number and number[1] == "1"):
        return "pass"
    return "fail" if number or word in _FAILS.split() else None


def _has_cell_notes(data: bytes) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "content.xml" in (names := archive.namelist()):
            return b"<office:annotation" in archive.read("content.xml")
        return any(name.startswith(("xl/comments", "xl/threadedComments/")) for name in names)
    return False


def _add(filled: FilledSheet, path: Path, sheet: str, rows: list[list[str]], found: list[set[Reference]]) -> None:
    """The header may be anywhere, since a sort can take it along."""
    headers = [at for at, row in enumerate(rows) if not found[at] and _names(row, MARK)]
    header = rows[headers[0]] if headers else []
    marks, comments, texts, parts = (_names(header, name) for name in (MARK, COMMENT, TEXT, WHO))
    if len(marks) != 1:
        cause = f"has {len(marks) or 'no'} columns headed {MARK!r}" + (sheet and f" in the sheet {sheet[:-1]}")
        raise DataError(cause, place=path, remedy="Give that heading to the one column that holds the grades.")
    known, others = {*marks, *comments, *texts, *_names(header, NUMBER)}, set[int]()
    start = next(at for at in range(len(rows)) if at in headers or found[at])  # Anything above is a title.
    for at, row in enumerate(rows):
        if at < start or at in headers:
            continue
        cells = {column: cell.strip() for column, cell in enumerate(row)}
        written = cells.get(marks[0], "").translate(_UNSEEN).strip()
        reference = next(iter(found[at])) if len(found[at]) == 1 else None
        if reference and reference.line:
            others.update(column for column, cell in cells.items() if column not in known and _mark_in(cell))
            if not written:
                filled.blank.setdefault(reference.trial, f"{sheet}{_letters(marks[0])}{at + 1}")
        if (said := [column for column in comments if cells.get(column)]) or written:
            address = f"{sheet}{_letters(marks[0] if written else said[0])}{at + 1}"
            comment = " ".join(cells[column] for column in said)
            text, part = (cells.get(columns[0], "") if columns else "" for columns in (texts, parts))
            filled.rows.append(FilledRow(address, reference, written, comment, text, part))
    filled.unread += (
        f"Column {sheet}{_letters(column)} seems to hold grades too, and is not read. To record it, head it alone "
        f"{MARK!r}, and read the file under its grader's name."
        for column in sorted(others)
    )


def _names(row: Sequence[str], name: str) -> list[int]:
    """The columns with that heading, however it is spelt: `pass_or_fail`, `Pass/Fail`, `Comments`."""
    wanted = _heading(name)
    return [column for column, cell in enumerate(row) if len(cell) < 40 and _heading(cell) == wanted]


def _heading(text: str) -> str:
    return "".join(tokens(text)).replace("_", "").replace("or", "").removesuffix("s")


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
