"""A trend's plot, of runs or of traces."""

from collections.abc import Collection

from textual.content import Content

from casewright.results.figures.trend import Format, plot
from casewright.statistics.trend import Trend
from casewright.tui.display import ACCENT, FAINT, Block, Fitted, safe

WIDTHS = (40, 54, 70)


def fitted_plot(
    trend: Trend, shown: Format, *, height: int = 7, unit: str = "periods", breaks: Collection[int] = ()
) -> Block:
    """The widest that fits."""
    fitted: list[Block] = []
    for width in WIDTHS:
        rows = plot(trend, shown, width=width, height=height, unit=unit, breaks=breaks)
        fitted = [Fitted([_dimmed(row) for row in rows], fitted)]
    return fitted[0]


def _dimmed(row: str) -> Content:
    """The lines recede, so that the dots stand out."""
    return safe(row).highlight_regex("[│┤└─↑]+", style=FAINT).highlight_regex("[●▲▼]", style=ACCENT)
