"""Writing CSV whose cells a spreadsheet shows, and never runs."""

import csv
import io
from collections.abc import Iterable, Sequence

from casewright.base.text import printable

FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    # Quoting every text keeps a cell whole where the spreadsheet expects semicolons.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    cell = printable(cell)
    return f"'{cell}" if cell.startswith("\t") or cell.lstrip().startswith(FORMULA_STARTS) else cell
