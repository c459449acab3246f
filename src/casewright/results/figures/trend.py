"""A trend as text: its plot, its sparkline, and a sentence for each change."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from casewright.base.text import one_line
from casewright.statistics.trend import Change, Point, Trend

Format = Callable[[float], str]

BARS, UNKNOWN, OPEN, BREAK = "▁▂▃▄▅▆▇█", "?", "░", "┊"
WIDEST_COLUMN, LONGEST_LABEL = 12, 20


def sparkline(points: Sequence[Point], width: int) -> str:
    """From zero up. Where there are more periods than cells, neighbours are pooled."""
    step = math.ceil(len(points) / width) or 1
    groups = [points[max(0, end - step) : end] for end in range(len(points), 0, -step)][::-1]
    sums = [(sum(one.moments.total for one in some), sum(one.moments.size for one in some)) for some in groups]
    values = [total / size if size else None for total, size in sums]
    top = max(filter(None, values), default=1)
    return "".join(UNKNOWN if one is None else BARS[max(0, math.ceil(one / top * (len(BARS) - 1)))] for one in values)


def numbered(trend: Trend) -> Trend:
    """With numbers for names that are too long to stand under a column."""
    numbers = {one.period: str(number) for number, one in enumerate(trend.points, 1)}
    points = [replace(one, period=numbers[one.period]) for one in trend.points]
    return Trend(points, [replace(one, period=numbers[one.period]) for one in trend.changes], trend.is_rate)


def plot(
    trend: Trend,
    shown: Format,
    *,
    width: int = 72,
    height: int = 9,
    unit: str = "periods",
    breaks: Collection[int] = (),
) -> list[str]:
    """A column for each of the last periods that fit, with a dot for the value and a line for its interval."""
    values = [one.value for one in trend.points if one.value is not None]
    if not (values := values + [one.interval[1] for one in trend.points if one.value is None and one.interval]):
        return []
    # One wide interval must not flatten all the values, so it is cut off, and ends in an arrow.
    highest = max(one.interval[1] if one.interval else one.value or 0 for one in trend.points)
    top = min(highest, 2 * max(values)) or highest or 1
    bottom = min(0, *values, *(one.interval[0] for one in trend.points if one.interval and min(values) < 0))
    top = top if top > 0 else max(0, highest)
    ticks = {row: shown(bottom + (top - bottom) * row / (height - 1)) for row in (0, (height - 1) // 2, height - 1)}
    margin = max(map(len, ticks.values()))
    room = max(1, width - margin - 2)
    points = trend.points[-room:]
    each = min(WIDEST_COLUMN, room // len(points))
    columns = [_column(one, bottom, top, height) for one in points]
    # A column of one cell has no room for a break beside its dot.
    edges = [BREAK * (each > 1 and at in breaks) for at in range(len(trend.points))][-room:]
    rows = [
        f"{ticks.get(row, ''):>{margin}} {'┤' if row in ticks else '│'}"
        + "".join(edge + f"{one[row]:^{each - len(edge)}}" for one, edge in zip(columns, edges, strict=True))
        for row in reversed(range(height))
    ]
    marks = {one.period: "▲" if one.after > one.before else "▼" for one in trend.changes}
    rows.append(f"{'':{margin}} └" + "".join(f"{marks.get(one.period, ''):─^{each}}" for one in points))
    rows.append(" " * (margin + 2) + _labels(points, each))
    if any(edges):
        rows.append(f"The cases changed at {BREAK}.")
    if len(points) < len(trend.points):
        rows.append(f"The plot has the last {len(points):,} of {len(trend.points):,} {unit}.")
    return [row.rstrip() for row in rows]


def _column(point: Point, bottom: float, top: float, height: int) -> str:
    """From the bottom up."""

    def row_of(value: float) -> int:
        return max(0, round((value - bottom) / (top - bottom) * (height - 1)))

    if point.value is None and point.interval:
        least, most = map(row_of, point.interval)
        return "".join(OPEN if least <= row <= most else " " for row in range(height))
    if point.value is None:
        return UNKNOWN.ljust(height)
    low, at, high = map(row_of, sorted([point.value, *(point.interval or [point.value] * 2)]))
    cells = ["●" if row == at else "│" if low <= row <= high else " " for row in range(height)]
    return "".join([*cells[:-1], "↑" if high >= height > at + 1 else cells[-1]])


def _labels(points: Sequence[Point], each: int) -> str:
    """As many as fit, each starting under its column or centred in it."""
    row = ""
    for place, point in enumerate(points):
        label, start = one_line(point.period, LONGEST_LABEL), place * each
        start += max(0, (each - len(label)) // 2)
        if not row or len(row) + (1 if len(label) < each else 3) <= start <= len(points) * each - len(label):
            row = row.ljust(start) + label
    return row


def change_in_words(change: Change, shown: Format) -> str:
    verb = "rose" if change.after > change.before else "fell"
    return f"It {verb} from {shown(change.before)} to {shown(change.after)}, starting with {one_line(change.period)}."


def conclusions(trend: Trend, shown: Format) -> Iterator[str]:
    yield from (change_in_words(one, shown) for one in trend.changes)
    measured = sum(one.value is not None for one in trend.points)
    if measured == 1:
        yield "Only one period was measured, so there is nothing to compare."
    elif not trend.changes and (halves := trend.halves()):
        before, after = (_with_interval(one, shown) for one in halves)
        since = one_line(halves[1].period)
        yield f"The data cannot tell whether it changed: {before} before {since}, and {after} from then on."


def _with_interval(point: Point, shown: Format) -> str:
    return shown(point.moments.mean) + (f" ({'–'.join(map(shown, point.interval))})" if point.interval else "")
