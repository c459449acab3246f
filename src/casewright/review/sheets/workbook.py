"""Laying the rows out as a workbook. It has one sheet and no merged rows, so that it can be sorted and saved as CSV."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any
from unicodedata import east_asian_width

from casewright.base.errors import UsageError
from casewright.base.text import printable
from casewright.review.sheets.emphasis import Run, marked, runs_of
from casewright.review.sheets.references import COMMENT, MARK, NUMBER, REFERENCE, TEXT, WHO
from casewright.review.sheets.rows import Row

WIDTHS = {NUMBER: 7, WHO: 16, TEXT: 90, MARK: 15, COMMENT: 36, REFERENCE: 38}
INSTRUCTIONS = (
    "Read each conversation. In the yellow cell beside each line to grade, choose Pass if the assistant did what the "
    "line asks, or Fail if it did not. A comment on a fail helps most. What is bold in a reply was written in "
    "Markdown, with ** or ##.\n"
    "Please work from the top and skip no reply: a gap keeps the later grades out of the estimate. If you are unsure, "
    "give your best guess and say so in the comment. After a Fail, you may leave that reply's other lines empty.\n"
    "You may stop at any point: save the file and send it back, with its Reference column."
)
FILLS = {"asked": "EAF1FB", "answer": "FFFFFF", "detail": "F4F4F4", "line": "FFFFFF"}
TO_FILL_IN, DARK, GREY = "FFF6CC", "1F3552", "8A8A8A"
POINTS_PER_LINE = 15
# A row is at most 409 points high and hides what does not fit, so a long text goes on in the next.
LINES_PER_ROW = 20
LETTERS_PER_LINE = 88
MAX_ROWS = 1_048_576
# A spreadsheet reads `_x0041_` as the letter A, and XML has no place for the last two.
_ESCAPED = re.compile("_(?=x[0-9A-Fa-f]{4}_)|[\ufffe\uffff]")


def workbook_of(conversations: Iterable[Sequence[Row]]) -> bytes:
    from openpyxl import Workbook

    book, file = Workbook(), io.BytesIO()
    book.properties.creator, sheet = None, book.active
    _head(sheet)
    at, marks = 2, []
    for number, rows in enumerate(conversations, 1):
        first = at + 1
        for row in rows:
            whole = printable(row.text)
            texts, heights = zip(*pieces(marked(whole) if row.kind == "answer" else whole), strict=True)
            for index, (runs, lines) in enumerate(zip(runs_of(texts), heights, strict=True)):
                text = "".join(text for text, _ in runs)
                if (at := at + 1) > MAX_ROWS:
                    raise UsageError(f"a sheet holds at most {MAX_ROWS:,} rows", remedy="Take fewer with --limit.")
                shown = row._replace(text=text)
                if index:
                    kind = "detail" if row.kind == "line" else row.kind
                    shown = Row(kind, "(continued)", text, row.reference._replace(line=0))
                _write(sheet, at, number, shown, is_first=at == first)
                if any(is_bold for _, is_bold in runs):
                    sheet.cell(at, 3).value = _rich(runs)
                sheet.row_dimensions[at].height = max(lines, 1 + (shown.kind == "line")) * POINTS_PER_LINE + 6
                marks += [f"D{at}"] * (shown.kind == "line")
    _offer_marks(sheet, marks, at)
    book.save(file)
    return file.getvalue()


def pieces(text: str) -> Iterator[tuple[str, int]]:
    """The whole text, in pieces that each fit a row, with about how many lines each takes."""
    piece, lines, used = "", 1, 0
    for word in re.findall(r"\n|[^\s]{1,20}[^\S\n]?|[^\S\n]", text):
        width = len(word) if word.isascii() else sum(1 + (east_asian_width(one) in "WF") for one in word)
        if word == "\n" or used + width > LETTERS_PER_LINE:
            if lines == LINES_PER_ROW:
                yield piece, lines
                piece, lines = "", 0
            lines, used = lines + 1, 0
        piece, used = piece + word, used + width * (word != "\n")
    yield piece, lines


@cache
def _style(fill: str, colour: str = "000000", *, bold: bool = False, rule: bool = False) -> dict[str, Any]:
    from openpyxl.styles import Alignment, Border, Font, PatternFill, Side

    thin = Side("thin", color="DDDDDD")
    return {
        "font": Font(name="Calibri", size=11, bold=bold, color=colour),
        "fill": PatternFill("solid", fgColor=fill),
        "alignment": Alignment(horizontal="left", vertical="top", wrap_text=colour != GREY),
        "border": Border(left=thin, right=thin, bottom=thin, top=Side("medium", color=DARK) if rule else thin),
    }


def _escaped(text: str) -> str:
    return _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _rich(runs: Sequence[Run]) -> Any:
    from openpyxl.cell.rich_text import CellRichText, TextBlock
    from openpyxl.cell.text import InlineFont

    return CellRichText([TextBlock(InlineFont(rFont="Calibri", sz=11, b=bold), _escaped(text)) for text, bold in runs])


def _put(sheet: Any, at: int, column: int, value: str | int | None, style: dict[str, Any]) -> None:
    cell = sheet.cell(at, column)
    for name, setting in style.items():
        setattr(cell, name, setting)
    if isinstance(value, str):  # Whatever it starts with, it is no formula, even once someone has edited it.
        cell.value = _escaped(value)
        cell.data_type, cell.quotePrefix = "s", value.startswith(("=", "+", "-", "@"))
    else:
        cell.value = value


def _head(sheet: Any) -> None:
    sheet.title = "Grading"
    _put(sheet, 1, 1, INSTRUCTIONS, _style("FFFFFF", DARK))
    sheet.merge_cells("A1:E1")
    sheet.row_dimensions[1].height, sheet.row_dimensions[2].height = 82, 20
    for column, (name, width) in enumerate(WIDTHS.items(), 1):
        _put(sheet, 2, column, name, _style(DARK, "FFFFFF", bold=True))
        sheet.column_dimensions[sheet.cell(2, column).column_letter].width = width
    sheet.freeze_panes, sheet.print_title_rows, sheet.sheet_view.showGridLines = "A3", "2:2", False
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.sheet_properties.pageSetUpPr.fitToPage = True


def _write(sheet: Any, at: int, number: int, row: Row, *, is_first: bool) -> None:
    fill, is_line = FILLS[row.kind], row.kind == "line"
    _put(sheet, at, 1, number, _style(fill, DARK if is_first else GREY, bold=is_first, rule=is_first))
    _put(sheet, at, 2, row.part, _style(fill, DARK, bold=True, rule=is_first))
    _put(sheet, at, 3, row.text, _style(fill, bold=is_line, rule=is_first))
    for column in (4, 5):
        _put(sheet, at, column, None, _style(TO_FILL_IN if is_line else fill, rule=is_first))
    sheet.cell(at, 5).number_format = "@"  # A comment such as 3/4 would turn into a date.
    _put(sheet, at, 6, str(row.reference), _style(fill, GREY, rule=is_first))


def _offer_marks(sheet: Any, cells: Sequence[str], last: int) -> None:
    from openpyxl.formatting.rule import CellIsRule
    from openpyxl.styles import PatternFill
    from openpyxl.worksheet.datavalidation import DataValidation

    sheet.auto_filter.ref, sheet.print_area = f"A2:F{last}", f"A1:E{last}"
    sheet.add_data_validation(
        DataValidation(type="list", formula1='"Pass,Fail"', allow_blank=True, sqref=" ".join(cells))
    )
    for word, colour in (("Pass", "C9EBCF"), ("Fail", "F8CFCB")):
        rule = CellIsRule("equal", [f'"{word}"'], fill=PatternFill("solid", bgColor=colour))
        sheet.conditional_formatting.add(f"D3:D{last}", rule)
