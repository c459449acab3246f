"""CSV, TSV and spreadsheets as rows of text, keyed by column name."""

import csv
import datetime
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from string import ascii_uppercase
from typing import Literal

from casewright.base.errors import DataError
from casewright.files.storage.files import MAX_FILE_BYTES, unify_newlines

DELIMITED_SUFFIXES = (".csv", ".tsv")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
DELIMITERS = ",;\t|"
ROWS_SURVEYED = 50
MAX_CELLS = 10_000_000
_LAST_CELL = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_CODE_FENCE = re.compile(r"\A```\w*\n(.*\n)```\s*\Z", re.DOTALL)  # A table copied out of a chat.
csv.field_size_limit(2**31 - 1)

NumberedRow = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""


@dataclass
class SourceTable:
    columns: list[str]
    rows: list[dict[str, str]]
    """Empty cells are left out, so that a spare column changes no row's hash."""
    lines: list[int]
    has_header: bool = True


def delimited_cells(text: str, file: str) -> list[list[str]]:
    """Where a spreadsheet shows them, with no row taken for a header."""
    return [cells for _, cells in _delimited_rows(text, file)[0]]


def read_delimited(text: str, file: str) -> SourceTable:
    rows, delimiter = _delimited_rows(text, file)
    return _table(rows, file, delimiter)


def _delimited_rows(text: str, file: str) -> tuple[list[NumberedRow], str]:
    text = _CODE_FENCE.sub(r"\n\1", text)
    if declared := _SEPARATOR_LINE.match(text):
        text, delimiter = text[declared.end() - 1 :], declared[1]
    else:
        usual_first = "\t" + DELIMITERS if file.lower().endswith(".tsv") else DELIMITERS
        delimiter = max(usual_first, key=lambda candidate: _fit(text, candidate))
    # Tab-separated text comes both with Excel's quoting and with none at all.
    quoted = delimiter != "\t" or _quotes_are_sound(text)
    return list(_split(text, delimiter, file, quoted=quoted)), delimiter


def _fit(text: str, delimiter: str) -> tuple[bool, int]:
    """Whether the delimiter splits the first line, or one soon after, into a header that the rows agree with."""
    widths = [len(row) for row in islice(csv.reader(io.StringIO(text), delimiter=delimiter), ROWS_SURVEYED) if row]
    header_width = next((width for width in widths if width > 1), 0)
    agreeing = widths.count(header_width)
    return agreeing * 2 > len(widths) or (bool(widths) and widths[0] > 1), agreeing


def _quotes_are_sound(text: str) -> bool:
    try:
        return all(row is not None for row in csv.reader(io.StringIO(text), delimiter="\t", strict=True))
    except csv.Error:
        return False


def _split(text: str, delimiter: str, file: str, *, quoted: bool) -> Iterator[NumberedRow]:
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    spaced = delimiter != "\t" and re.search(rf'{re.escape(delimiter)} "?\w', text.lstrip().partition("\n")[0])
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=bool(spaced)
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise DataError(
            "a quoted cell is not closed, or has text after its closing quote",
            place=f"{file}:{line}",
            remedy='Put the whole cell in quotes, and write each quote inside it twice ("").',
        ) from None


def read_workbook(data: bytes, file: str) -> dict[str, SourceTable]:
    return {name: _table(list(enumerate(rows, 1)), file) for name, rows in workbook_cells(data, file).items()}


def workbook_cells(data: bytes, file: str) -> dict[str, list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _refuse_if_vast(data, file)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in workbook.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        remedy = "Save it again as .xlsx without a password, or export it as CSV."
        raise DataError(f"is not a readable spreadsheet ({error})", place=file, remedy=remedy) from None
    return {name: [[_cell_text(cell) for cell in row] for row in rows] for name, rows in sheets.items()}


def _refuse_if_vast(data: bytes, file: str) -> None:
    """A small workbook can unpack to gigabytes, and one stray cell makes the reader fill in all before it."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            cause = f"unpacks to more than the limit of {MAX_FILE_BYTES // 2**20} MB"
            raise DataError(cause, place=file, remedy="Export the sheet as CSV.")
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(name) as sheet:
                corner = _LAST_CELL.search(sheet.read(4096))
            if corner and reduce(lambda n, letter: n * 26 + letter - 64, corner[1], 0) * int(corner[2]) > MAX_CELLS:
                cause = f"reaches to {(corner[1] + corner[2]).decode()}, past the limit of {MAX_CELLS:,} cells"
                raise DataError(cause, place=file, remedy="Delete the stray rows and columns, or export it as CSV.")


def _cell_text(cell: object) -> str:
    match cell:
        case bool():
            return str(cell).upper()
        case float():
            return str(int(cell)) if cell.is_integer() and abs(cell) < 1e15 else f"{cell:.15g}"
        case datetime.datetime() if cell.time() == datetime.time():
            return cell.date().isoformat()
    return unify_newlines(str(cell))


def _table(rows: list[NumberedRow], file: str, delimiter: str = "") -> SourceTable:
    rows = [(line, cells) for line, cells in rows if _width(cells)]
    if not rows:
        return SourceTable([], [], [])
    (_, header), *body = table = rows[_header_index(rows) :]
    if supplied := _header_of_questions([cells for _, cells in table]):
        header, body = supplied, table
    widest = max(len(cells) for _, cells in rows)
    names = _column_names(header + [""] * (widest - len(header)))
    for line, cells in body:
        if delimiter and _width(cells) > max(_width(header), len(header) if len(cells) == len(header) else 0):
            raise DataError(
                f"has {_width(cells)} cells, but the header has {_width(header)}",
                place=f"{file}:{line}",
                remedy=f"Put quotes around any cell that contains {delimiter!r}, or name the extra column.",
            )
    records = [{name: cell for name, cell in zip(names, cells, strict=False) if cell.strip()} for _, cells in body]
    used = {name for record in records for name in record}
    named = [name for index, name in enumerate(names) if name in used or "".join(header[index : index + 1]).strip()]
    return SourceTable(named, records, [line for line, _ in body], has_header=not supplied)


def _header_of_questions(rows: list[list[str]]) -> list[str]:
    """MMLU's files have none: every row, the first too, is a question, its options and the right one's letter."""
    width = _width(rows[0])
    letters = list(ascii_uppercase[: max(width - 2, 0)])
    is_question = not rows[0][0].strip().isidentifier() or not rows[0][0].isascii()
    has_keys = is_question and sum(row[width - 1].strip() in letters for row in rows if len(row) >= width) * 2 > len(
        rows
    )
    return ["question", *letters, "answer"] if width > 3 and has_keys and rows[0][width - 1].strip() in letters else []


def _width(cells: list[str]) -> int:
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return width


def _header_index(rows: list[NumberedRow]) -> int:
    """The first row as wide as the table: anything narrower above it is a title."""
    surveyed = [cells for _, cells in rows[:ROWS_SURVEYED]]
    [(usual, _)] = Counter(map(_width, reversed(surveyed))).most_common(1)
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in surveyed]
    several_columns = sum(count > 1 for count in filled) > 1
    least_filled = 2 if several_columns else 1
    wide = (index for index, cells in enumerate(surveyed) if _width(cells) >= usual and filled[index] >= least_filled)
    return next(wide, 0)


def _column_names(header: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(header, 1):
        name = " ".join(cell.split()) or f"column {position}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names
