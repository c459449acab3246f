"""Rates, tables and verdicts, drawn in text."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from textual.content import Content

from casewright.base.text import one_line
from casewright.base.text import percent as spelt
from casewright.tui.display import (
    ACCENT,
    BAD,
    BLANK,
    GOOD,
    MUTED,
    WARN,
    Block,
    Clipped,
    Fitted,
    HangingIndent,
    bar,
    cell,
    line,
    safe,
)

if TYPE_CHECKING:
    from casewright.results.figures.tally import Tally

BAR_WIDTH = 16
WIDEST_CELL = 24
WIDEST_NAME = 36
WIDEST_LABEL = 60
MOST_OPEN = 0.2
_NUMBER = re.compile(r"([-+−]?[\d,.]+%?|–)?")
DECISIONS = {
    **dict.fromkeys(("KEEP", "KEPT"), ("✓", GOOD)),
    **dict.fromkeys(("REVERT", "REVERTED"), ("✗", BAD)),
    "OVERFIT": ("!", WARN),
    "BASELINE": ("◆", ACCENT),
}


def decision(word: str) -> Content:
    mark, style = DECISIONS.get(word, ("?", MUTED))
    return safe(f"{mark} {word}", style)


def percent(share: float | None) -> str:
    return "   –" if share is None else f"{spelt(share):>4}"


def has_rate(tally: "Tally") -> bool:
    """With more trials open, the least that the rate can become says more about them than about the run."""
    return tally.open <= MOST_OPEN * (tally.trials + tally.missing)


def rate_cells(tally: "Tally", width: int) -> Content:
    """The rate and its interval. While a few trials are open, the least that it can become."""
    if not has_rate(tally):
        return safe(f"{percent(None):{width + 5}}", MUTED)
    if tally.open:
        return safe(f"{f'≥{tally.passed * 100 // (tally.trials + tally.missing)}%':>4}".ljust(width + 5))
    return line(f"{percent(tally.pass_rate)} ", (f"{tally.span:{width}}", MUTED))


def rate_bars(tallies: Sequence[tuple[str, "Tally"]]) -> Iterator[Block]:
    width = min(WIDEST_NAME, max(safe(name).cell_length for name, _ in tallies) + 1)
    digits = max(len(f"{tally.passed if has_rate(tally) else tally.trials:,}") for _, tally in tallies)
    rows = [partial(_rate_bar, cell(name, width), tally, digits) for name, tally in tallies]
    yield Fitted([row(BAR_WIDTH) for row in rows], [Clipped(row(BAR_WIDTH // 2)) for row in rows])


def _rate_bar(name: Content, tally: "Tally", digits: int, width: int) -> Content:
    if not has_rate(tally):
        return line(name, _counts_so_far(tally, digits))
    counts = f" {tally.passed:{digits},}/{tally.trials + tally.missing:,}"
    counts += f" · {tally.failure_kinds}" if tally.failure_kinds else ""
    counts += f" · {tally.ungraded:,} ungraded" if tally.ungraded else ""
    counts += f" · mean score {score}" if (score := tally.score_beside_rate()) else ""
    voids = (f" ∅ {tally.void}" if tally.void else "", WARN)
    return line(name, bar(tally.bounds[0], 1, width), " ", rate_cells(tally, 8), (counts, MUTED), voids)


def _counts_so_far(tally: "Tally", digits: int) -> Content:
    decided = (tally.failed, "failed", BAD), (tally.passed, "passed", GOOD)
    waiting = (tally.ungraded, "ungraded", MUTED), (tally.void, "void", WARN), (tally.missing, "to go", MUTED)
    counts = [*decided, *(one for one in waiting if one[0])]
    return safe("  ").join(
        safe(f"{count:{digits},} {name}", style if count else MUTED) for count, name, style in counts
    )


def _aligned(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[list[Content]]:
    """The header and the rows. A column of numbers is set to the right, so that their digits line up."""
    columns = []
    for name, *values in zip(header, *rows, strict=True):
        cells = [safe(one_line(name), MUTED), *(safe(one_line(str(value))) for value in values)]
        if all(_NUMBER.fullmatch(one.plain) for one in cells[1:]):
            width = max(one.cell_length for one in cells)
            cells = [one.pad_left(width - one.cell_length) for one in cells]
        columns.append(cells)
    return list(map(list, zip(*columns, strict=True)))


def _across(rows: list[list[Content]], widest: int | None = None) -> list[Content]:
    """The last column is never cut here."""
    *needs, _ = (max(one.cell_length for one in column) for column in zip(*rows, strict=True))
    widths = [min(need, widest or need) for need in needs]

    def joined(*cells: Content) -> Content:
        cut = (one.truncate(width, ellipsis=True, pad=True) for one, width in zip(cells, widths, strict=False))
        return safe("  ").join([*cut, cells[-1]]).rstrip()

    return [joined(*row) for row in rows]


def table_rows(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[Content]:
    return _across(_aligned(header, rows))


def whole_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[Block]:
    """Nothing is cut. Where the columns do not fit, each row's values go one under another."""
    texts = [[safe(one_line(str(value))) for value in row] for row in rows]
    names = [safe(name, MUTED) for name in header]
    across = table_rows(header, rows)
    margin = max(name.cell_length for name in names) + 2
    down: list[Block] = []
    for row in texts:
        down += [
            HangingIndent(name.truncate(margin, pad=True), text) for name, text in zip(names, row, strict=True) if text
        ]
        down.append(BLANK)
    yield Fitted(across, down)


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[Block]:
    """Where the columns do not fit, long values are cut, and then the panel's edge clips the rest."""
    cells = _aligned(header, rows)
    fitted: list[Block] = list(map(Clipped, _across(cells, WIDEST_CELL)))
    longest = min(WIDEST_LABEL, max(row[0].cell_length for row in cells))
    for widest in (WIDEST_NAME, *range(WIDEST_NAME + 3, longest, 3), None):
        fitted = [Fitted(_across(cells, widest), fitted)]
    yield from fitted
