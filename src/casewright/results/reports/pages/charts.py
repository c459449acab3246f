"""The one chart: values with their intervals, as SVG.

Widths are in percent, so its text keeps its size on a phone. It needs no style sheet, so a notebook can show it.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import pairwise

from casewright.base.text import one_line, percent, printable
from casewright.results.figures.tally import Tally
from casewright.results.figures.trend import Format
from casewright.statistics.trend import Point

COLOURS = {"": "var(--accent, #4a6fe0)", "good": "var(--good, #1f9460)", "bad": "var(--bad, #d9484a)"}
COLOURS |= {"quiet": "var(--quiet, #808896)", "moved": "var(--moved, #c47f0a)"}
ROW_HEIGHT, PLOT_TOP, PLOT_HEIGHT = 44, 24, 170
LONGEST_LABEL, MAX_LABELS = 40, 12


@dataclass(frozen=True)
class Figure:
    title: str
    """With its unit."""
    points: Sequence[Point]
    shown: Format = percent
    is_series: bool = False
    """From left to right. Otherwise each point has a row."""
    tones: Mapping[int, str] = field(default_factory=dict)
    """A key of `COLOURS`, by a point's position."""
    note: str = ""
    breaks: Collection[int] = ()
    """The points of a series that no line joins to the one before."""

    @property
    def legend(self) -> str:
        said = {
            "A thin line through a dot is its 95% interval.": any(
                one.interval and one.value is not None for one in self.points
            ),
            "A striped band runs from the least to the most it can be, since some trials have no grade.": any(
                one.interval and one.value is None for one in self.points
            ),
            self.note: bool(self.note),
        }
        return " ".join(text for text, holds in said.items() if holds)

    def value_of(self, point: Point) -> str:
        if point.value is not None:
            return self.shown(point.value)
        return " to ".join(map(self.shown, point.interval)) if point.interval else "not measured"

    def in_words(self, point: Point) -> str:
        span = " to ".join(map(self.shown, point.interval)) if point.interval and point.value is not None else ""
        return self.value_of(point) + (span and f" ({span})")


def rate_point(name: str, tally: Tally) -> Point:
    """While trials are open there is no one value."""
    return Point(name, None, tally.bounds) if tally.open else Point(name, tally.pass_rate, tally.interval)


def chart(figure: Figure) -> str:
    """Users' text in it is escaped."""
    ticks = _ticks(figure)
    height = PLOT_TOP + PLOT_HEIGHT + 26 if figure.is_series else ROW_HEIGHT * len(figure.points) + 18
    values = "; ".join(f"{one.period}: {figure.in_words(one)}" for one in figure.points)
    return (
        f'<svg role="img" aria-label="{_safe(f"{figure.title}. {values}")}" width="100%" height="{height}" '
        'font-family="system-ui, sans-serif" font-size="12" fill="currentColor" overflow="visible">'
        f"{''.join((_series if figure.is_series else _rows)(figure, ticks))}</svg>"
    )


def _ticks(figure: Figure) -> list[float]:
    """Round numbers that take in zero and every value. One wide interval must not flatten a series."""
    if figure.shown is percent:
        return [0, 0.25, 0.5, 0.75, 1]
    values = [one.value for one in figure.points if one.value is not None]
    reach = (figure.is_series and 2 * max(map(abs, values), default=0)) or math.inf
    ends = [0, *values, *(max(-reach, min(reach, end)) for one in figure.points for end in one.interval or ())]
    rough = max(ends) / 4 - min(ends) / 4 or 0.25
    power = 10.0 ** math.floor(math.log10(max(rough, 1e-300)))
    step = next((power * size for size in (1, 2, 5) if power * size >= rough), power * 10)
    return [step * at for at in range(math.floor(min(ends) / step), max(1, math.ceil(max(ends) / step)) + 1)]


def _share(value: float, ticks: Sequence[float]) -> float:
    return max(0, min(1, (value - ticks[0]) / (ticks[-1] - ticks[0])))


def _safe(text: str) -> str:
    return escape(printable(text))


def _line(start: tuple[str, str], end: tuple[str, str], colour: str, width: float = 1, opacity: float = 1) -> str:
    ends = f'x1="{start[0]}" y1="{start[1]}" x2="{end[0]}" y2="{end[1]}"'
    return f'<line {ends} style="stroke:{colour}" stroke-width="{width}" opacity="{opacity}"/>'


def _text(x: str, y: float, text: str, anchor: str = "start", more: str = 'opacity=".7"') -> str:
    return f'<text x="{x}" y="{y:.0f}" text-anchor="{anchor}" {more}>{_safe(text)}</text>'


def _mark(at: tuple[str, str] | None, ends: Sequence[tuple[str, str]], colour: str) -> str:
    if ends and not at:  # A solid band would look like a bar of passes.
        return f'<g stroke-dasharray="2 3">{_line(ends[0], ends[1], colour, 12, 0.6)}</g>'
    dot = f'<circle cx="{at[0]}" cy="{at[1]}" r="5" style="fill:{colour}"/>' if at else ""
    return (_line(ends[0], ends[1], colour, 2.5, 0.7) if ends else "") + dot


def _rows(figure: Figure, ticks: Sequence[float]) -> Iterator[str]:
    def x(value: float) -> str:
        return f"{_share(value, ticks):.2%}"

    for row, point in enumerate(figure.points):
        top, colour = row * ROW_HEIGHT, COLOURS[figure.tones.get(row, "")]
        y = str(top + 28)
        yield f"<g><title>{_safe(point.period)}</title>"
        label = one_line(point.period, LONGEST_LABEL)
        # The inner picture cuts a long name off before it reaches the value.
        yield f'<svg width="55%" overflow="hidden" y="{top}" height="20">{_text("0", 14, label, more="")}</svg>'
        yield _text("100%", top + 14, figure.in_words(point), "end", 'font-weight="600"')
        yield _line(("0", y), ("100%", y), "currentColor", 12, 0.07)
        if point.value is not None:
            yield _line((x(0), y), (x(point.value), y), colour, 12, 0.22)
        at = None if point.value is None else (x(point.value), y)
        yield _mark(at, [(x(end), y) for end in point.interval or ()], colour) + "</g>"
    for tick in ticks:
        anchor = "start" if tick == ticks[0] else "end" if tick == ticks[-1] else "middle"
        yield _text(x(tick), ROW_HEIGHT * len(figure.points) + 10, figure.shown(tick), anchor)


def _series(figure: Figure, ticks: Sequence[float]) -> Iterator[str]:
    def level(value: float) -> float:
        return PLOT_TOP + PLOT_HEIGHT * (1 - _share(value, ticks))

    def at(place: int, value: float) -> tuple[str, str]:
        return f"{0.1 + 0.9 * (place + 0.5) / len(points):.2%}", f"{level(value):.1f}"

    points, every = figure.points, math.ceil(len(figure.points) / MAX_LABELS)
    for tick in ticks:
        y = f"{level(tick):.1f}"
        yield _line(("0", y), ("100%", y), "currentColor", 1, 0.12 if tick else 0.4)
        yield _text("0", level(tick) - 4, figure.shown(tick))
    for place, (old, new) in enumerate(pairwise(points)):
        if old.value is not None and new.value is not None and place + 1 not in figure.breaks:
            yield _line(at(place, old.value), at(place + 1, new.value), COLOURS[""], 2, 0.45)
    for place, point in enumerate(points):
        x, ends = at(place, 0)[0], [at(place, end) for end in point.interval or ()]
        yield f"<g><title>{_safe(f'{point.period}: {figure.in_words(point)}')}</title>"
        yield _mark(None if point.value is None else at(place, point.value), ends, COLOURS[figure.tones.get(place, "")])
        for end in (end for end in point.interval or () if not ticks[0] - 1e-9 <= end <= ticks[-1] + 1e-9):
            yield _text(x, level(end) + (0 if end > 0 else 8), "▲" if end > 0 else "▼", "middle")  # It goes on.
        if point.value is not None and every == 1 and figure.shown is percent:
            above = level(max([point.value, *(point.interval or ())])) - 9
            crowded = ' class="crowded"' * (len(points) > 7)
            yield _text(x, above, figure.value_of(point), "middle", f'font-weight="600" font-size="11"{crowded}')
        if place % every == 0:
            yield _text(x, PLOT_TOP + PLOT_HEIGHT + 18, one_line(point.period, 8), "middle")
        yield "</g>"
