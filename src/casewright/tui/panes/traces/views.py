"""How traces, failure modes and gaps are drawn."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from textual.content import Content

from casewright.base.text import counted, one_line
from casewright.files.formats.documents import as_text
from casewright.operations.traces.cases import describe_gap
from casewright.results.figures.trend import sparkline
from casewright.review.steps import Step, steps_of
from casewright.traces.cases.coverage import Gap
from casewright.traces.modes.summary import Mode
from casewright.traces.monitoring.trend import TrafficTrend
from casewright.traces.reading.trace import Trace
from casewright.tui.display import (
    ACCENT,
    BAD,
    GOOD,
    LONGEST_CELL,
    MUTED,
    WARN,
    Block,
    Clipped,
    HangingIndent,
    Indented,
    cell,
    dotted,
    heading,
    line,
    safe,
    symbol,
)

Listed = Trace | Mode | Gap
NAME_WIDTH, ASIDE_WIDTH, SCORE_WIDTH = 14, 30, 12
FIGURES_WIDTH, SPARKLINE_WIDTH, CHANGE_WIDTH = 34, 28, 13
WIDEST_MODE_ROW = 100
"""So that its figures stay near its name."""


def identity(row: Listed) -> object:
    return type(row), row.name, isinstance(row, Trace) and row.run.name, isinstance(row, Mode) and row.is_proposed


def listed_header(row: Listed | None, width: int) -> Content:
    """For a list of rows like this one."""
    if isinstance(row, Trace):
        aside = _aside_width(width)
        names = [
            ("", 2),
            ("trace", NAME_WIDTH),
            ("request", width - 2 - NAME_WIDTH - aside),
            ("what went wrong", aside),
        ]
    elif isinstance(row, Gap):
        names = [("kind of request", width - ASIDE_WIDTH), ("coverage", ASIDE_WIDTH)]
    else:
        names = [("", 2), ("failure mode", width - 2)]
    return line(*(cell(name, cells, MUTED) for name, cells in names))


def _aside_width(width: int) -> int:
    return min(ASIDE_WIDTH, width * 2 // 5)


def listed_row(trends: Mapping[str, TrafficTrend | str], row: Listed, width: int) -> Content:
    if isinstance(row, Trace):
        said = dotted(*row.modes) or row.grade.comment
        aside = _aside_width(width) if said else 0
        if not said and row.row.score is not None:
            said, aside = f" score {row.row.score:.2g}", SCORE_WIDTH
        tone = MUTED if row.row.score == 1 and not (row.modes or row.grade.comment) else WARN
        start = line(symbol(row.verdict), ("!" if row.error else " ", BAD), cell(row.name, NAME_WIDTH, MUTED))
        return line(start, cell(row.request, width - start.cell_length - aside), cell(said, aside, tone))
    if isinstance(row, Gap):
        return line(cell(row.name, width - ASIDE_WIDTH), cell(describe_gap(row), ASIDE_WIDTH, MUTED))
    trend, width = None if row.is_proposed else trends.get(row.name), min(width, WIDEST_MODE_ROW)
    if isinstance(trend, TrafficTrend) and any(one.value is not None for one in trend.trend.points):
        return _trend_row(row, trend, width)
    figures = f"{len(row.traces):>3}  " + (
        "model-labelled" if row.is_proposed else f"noted, {row.share}" if row.rate.total else "noted"
    )
    return line(("? " if row.is_proposed else "  ", WARN), cell(row.name, width - FIGURES_WIDTH), figures)


def _trend_row(mode: Mode, trend: TrafficTrend, width: int) -> Content:
    """Its last change follows the sparkline, since one period's rate is mostly noise."""
    cells = SPARKLINE_WIDTH if width >= 2 * SPARKLINE_WIDTH + CHANGE_WIDTH else SPARKLINE_WIDTH // 2
    spark = cell(sparkline(trend.trend.points, cells), cells + 1, ACCENT)
    last = [
        (f"▲ to {trend.shown(one.after)}", BAD) if one.after > one.before else (f"▼ to {trend.shown(one.after)}", GOOD)
        for one in trend.trend.changes[-1:]
    ]
    return line("  ", cell(mode.name, width - cells - CHANGE_WIDTH), spark, *last)


def metadata_blocks(trace: Trace) -> Iterator[Block]:
    """Nothing is cut short."""
    row = trace.row
    facts = {"batch": trace.run.name, "time": trace.time, "latency": row.latency, "cost": row.cost}
    for name, value in (facts | {"score": row.score, "error": trace.error}).items():
        if value is not None:
            yield HangingIndent(cell(name, 9, MUTED), safe(as_text(value)))
    yield from heading("Metadata", "" if trace.metadata else "none")
    for name, value in trace.metadata.items():
        text = json.dumps(value, indent=2, ensure_ascii=False) if isinstance(value, dict | list) else as_text(value)
        yield line((f"{name}  ", MUTED), text)


def fact_blocks(trace: Trace) -> Iterator[Block]:
    """Its metadata, a line for each key."""
    width = min(ASIDE_WIDTH, max(map(len, trace.metadata), default=0) + 2)
    yield from heading("Metadata") if trace.metadata else ()
    for name, value in trace.metadata.items():
        yield Clipped(line(cell(name, width, MUTED), one_line(as_text(value)[:LONGEST_CELL])))


def example_blocks(traces: Sequence[Trace]) -> Iterator[Block]:
    """What each was asked, and its last answer."""
    for trace in traces:
        asked, answer = (one_line(text[:LONGEST_CELL]) for text in (trace.request, trace.conversation.output))
        yield Indented(cell(trace.name, NAME_WIDTH, MUTED), [Clipped(safe(asked)), Clipped(safe(answer, MUTED))])


def noted_steps(trace: Trace) -> list[Step]:
    """With each note under the step that it is pinned to."""
    steps = list(steps_of(trace.conversation))
    for note in trace.grade.comments if trace.grade.step else ():
        pinned = note.step or trace.grade.step
        text = note.text or f"{'the first' if pinned == trace.grade.step else 'another'} step that went wrong"
        for last in [index for index, one in enumerate(steps) if pinned in (one.number, one.result_number)][-1:]:
            steps[last] = replace(steps[last], faults=(*steps[last].faults, text))
    return steps


def mode_blocks(mode: Mode) -> Iterator[Block]:
    if mode.is_proposed:
        yield safe("A model proposed this grouping. It counts for nothing until you accept it.", WARN)
    elif mode.model_labelled:
        yield safe(f"Model-labelled, and accepted: {counted(mode.model_labelled, 'trace')}.", MUTED)
    if mode.line:
        yield line(("Rubric line  ", MUTED), mode.line)
    elif mode.defined and mode.defined.check:
        yield line(("Check  ", MUTED), str(mode.defined.check))
    if mode.defined and mode.defined.description:
        yield safe(mode.defined.description)
    if mode.traces:
        yield from heading("Notes", f"on traces that were read: {mode.share}")
    yield from (line((f"{one.name}  ", MUTED), one.grade.text or one.request) for one in mode.traces)


def gap_blocks(gap: Gap) -> Iterator[Block]:
    yield safe(f"{describe_gap(gap)}. A dataset that mirrored the traffic would have {gap.expected:.1f}.")
    yield from (*heading("A typical request"), safe(gap.example))
