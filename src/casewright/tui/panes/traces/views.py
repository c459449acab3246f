"""How traces, failure modes and gaps are drawn."""

from collections.abc import Iterator
from dataclasses import replace

from textual.content import Content

from casewright.base.text import counted
from casewright.operations.traces.cases import describe_gap
from casewright.review.steps import Step, steps_of
from casewright.traces.cases.coverage import Gap
from casewright.traces.modes.summary import Mode
from casewright.traces.reading.trace import Trace
from casewright.tui.display import BAD, MUTED, WARN, Block, cell, dotted, heading, line, safe, symbol

Listed = Trace | Mode | Gap
NAME_WIDTH, ASIDE_WIDTH, SCORE_WIDTH = 14, 26, 12


def identity(row: Listed) -> object:
    return type(row), row.name, isinstance(row, Mode) and row.is_proposed


def listed_row(row: Listed, width: int) -> Content:
    if isinstance(row, Trace):
        said = dotted(*row.grade.modes) or row.grade.comment
        aside = min(ASIDE_WIDTH, width // 3) if said else 0
        if not said and row.row.score is not None:
            said, aside = f" score {row.row.score:.2g}", SCORE_WIDTH
        tone = MUTED if row.row.score == 1 and not (row.grade.modes or row.grade.comment) else WARN
        start = line(symbol(row.verdict), ("!" if row.error else " ", BAD), cell(row.name, NAME_WIDTH, MUTED))
        return line(start, cell(row.request, width - start.cell_length - aside), cell(said, aside, tone))
    if isinstance(row, Gap):
        return line(cell(row.name, width - ASIDE_WIDTH - 4), cell(describe_gap(row), ASIDE_WIDTH + 4, MUTED))
    figures = f"{len(row.traces):>3}  " + ("model-labelled" if row.is_proposed else str(row.rate))
    return line(("? " if row.is_proposed else "  ", WARN), cell(row.name, width - ASIDE_WIDTH), figures)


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
    yield from heading("Notes")
    yield from (line((f"{one.name}  ", MUTED), one.grade.text or one.request) for one in mode.traces)


def gap_blocks(gap: Gap) -> Iterator[Block]:
    yield safe(f"{describe_gap(gap)}. A dataset that mirrored the traffic would have {gap.expected:.1f}.")
    yield from (*heading("A typical request"), safe(gap.example))
