"""Writing CSV whose cells a spreadsheet shows, and never runs."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from casewright.base.text import printable, without_controls

FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]], *, of_cases: bool = False) -> str:
    """Cases are given as they were written. Anything else is without its secrets."""
    inert = partial(_inert, shown=without_controls if of_cases else printable)
    text = io.StringIO()
    # Quoting every text keeps a cell whole where the spreadsheet expects semicolons.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(inert, header))
    writer.writerows(map(inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: object, shown: Callable[[str], str]) -> object:
    if not isinstance(cell, str):
        return cell
    cell = shown(cell)
    return f"'{cell}" if cell.startswith("\t") or cell.lstrip().startswith(FORMULA_STARTS) else cell
