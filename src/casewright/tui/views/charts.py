"""Rates, tables and verdicts, drawn in text."""

from collections.abc import Iterator, Sequence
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


def rate_cells(tally: "Tally", width: int) -> Content:
    """The rate and its interval, or in their place the least and the most that it can become."""
    if tally.open:
        return safe(f"{tally.rate:{width + 5}}")
    return line(f"{percent(tally.pass_rate)} ", (f"{tally.span:{width}}", MUTED))


def rate_bars(tallies: Sequence[tuple[str, "Tally"]]) -> Iterator[Block]:
    width = min(WIDEST_NAME, max(safe(name).cell_length for name, _ in tallies) + 1)
    for name, tally in tallies:
        counts = f" {tally.passed}/{tally.trials + tally.missing}"
        counts += f" · {tally.failure_kinds}" if tally.failure_kinds else ""
        counts += f" · mean score {score}" if (score := tally.score_beside_rate()) else ""
        voids = (f" ∅ {tally.void}" if tally.void else "", WARN)
        rate = bar(tally.bounds[0], 1, BAR_WIDTH)
        yield Clipped(line(cell(name, width), rate, " ", rate_cells(tally, 8), (counts, MUTED), voids))


def whole_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[Block]:
    """Nothing is cut. Where the columns do not fit, each row's values go one under another."""
    texts = [[safe(one_line(str(value))) for value in row] for row in rows]
    names = [safe(name, MUTED) for name in header]
    widths = [max(text.cell_length for text in column) + 2 for column in zip(names, *texts, strict=True)]
    across = [
        line(*(text.truncate(width, pad=True) for text, width in zip(row, widths, strict=True))).rstrip()
        for row in (names, *texts)
    ]
    margin = max(name.cell_length for name in names) + 2
    down: list[Block] = []
    for row in texts:
        down += [
            HangingIndent(name.truncate(margin, pad=True), text) for name, text in zip(names, row, strict=True) if text
        ]
        down.append(BLANK)
    yield Fitted(across, down)


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[Block]:
    texts = [[str(value) for value in row] for row in (header, *rows)]
    *widths, last = (max(safe(text).cell_length for text in column) for column in zip(*texts, strict=True))
    widths = [min(WIDEST_CELL, width) + 2 for width in widths] + [last + 2]  # The panel's edge clips the last.
    for number, row in enumerate(texts):
        style = "" if number else MUTED
        yield Clipped(line(*(cell(text, width, style) for text, width in zip(row, widths, strict=True))))
