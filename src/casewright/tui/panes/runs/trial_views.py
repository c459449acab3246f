"""What stands below the table of trials: one row in full, and what the table can be narrowed to."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from textual.content import Content

from casewright.base.text import counted, cut_short, one_line
from casewright.files.formats.documents import as_text
from casewright.results.table.groups import Group
from casewright.results.table.narrowing import Narrowing, Show
from casewright.results.table.rows import Cell, Row
from casewright.results.table.table import TrialTable
from casewright.review.grades import comments_on
from casewright.review.steps import trial_steps
from casewright.runs.results import conversation_of, input_of
from casewright.tui.display import (
    ACCENT,
    BAD,
    BLANK,
    MUTED,
    WARN,
    Block,
    HangingIndent,
    SideBySide,
    cell,
    heading,
    line,
    safe,
    symbol,
)
from casewright.tui.views.case import outcome_blocks
from casewright.tui.views.conversation import step_blocks
from casewright.tui.views.diff import diff_blocks

LONGEST_TEXT = 20_000
MOST_OF_A_KIND = 6
MOST_CLASSES_NAMED = 12


def _titled(title: str, text: str, style: str = "") -> Iterator[Block]:
    yield from [HangingIndent(safe(f"{title:9}", MUTED), safe(cut_short(text, LONGEST_TEXT), style))] if text else []


def _work(one: Cell) -> str:
    reply = conversation_of(one.column.run, one.result)
    calls = [f"▸ {call.name} {one_line(as_text(call.input), 200)}" for call in reply.tool_calls] if reply else []
    return cut_short("\n".join([*calls, reply.output.strip() if reply else ""]).strip(), LONGEST_TEXT)


def _arm_title(name: str, one: Cell | None) -> Content:
    if one is None:
        return line((name, f"bold {ACCENT}"), ("  has not made this trial", MUTED))
    trial = f"  trial {one.result.trial}" if one.column.run.header.trials > 1 else ""
    return line(symbol(one.outcome), " ", (name, f"bold {ACCENT}"), (trial, MUTED))


def _faults(one: Cell | None) -> Content:
    return safe("\n".join(one.faults if one else ()), BAD)


def _context(one: Cell) -> Iterator[Block]:
    """The whole conversation, or only the prompt where the input and the reply are all the rest of it."""
    steps = trial_steps(one.column.run, one.result)
    if sum(step.title != "system" for step in steps) > 2:
        yield from [*heading("The conversation"), *step_blocks(steps)]
    elif prompt := one.column.run.header.arm.prompt:
        yield from (BLANK, *_titled("prompt", prompt, MUTED))


def history_blocks(row: Row) -> list[Block]:
    """How a case of the dataset went in each run."""
    run = row.worst.column.run
    return [] if run.header.origin.has_own_cases else list(outcome_blocks(run.project, row.case))


def row_blocks(row: Row, arms: list[str], first: int) -> Iterator[Block]:
    """`first` is the arm to begin with."""
    yield from _titled("input", row.input if isinstance(row.case.input, str) else input_of(row.case))
    yield from _titled("expected", row.expected)
    if not row.is_same_question:
        yield safe("~ The case was edited between these runs, so their outcomes are not compared.", WARN)
    if len(arms) == 1:
        yield from _titled("reply", _work(row.worst))
        yield from _titled("why", "\n".join(row.worst.faults), BAD)
        yield from _titled("modes", ", ".join(row.worst.modes))
        yield from _titled("comment", "\n".join(comments_on(row.worst.result)))
        yield from _context(row.worst)
    elif len(arms) == len(row.made) == 2 and len(set(texts := list(map(_work, row.made)))) == 2:
        yield SideBySide(*map(_arm_title, arms, row.made))
        yield from diff_blocks(*texts, side_by_side=True)
        yield SideBySide(*map(_faults, row.made))
    else:
        columns = [
            line(_arm_title(name, one), "\n", _work(one) if one else "", "\n", _faults(one))
            for name, one in zip(arms, row.cells, strict=True)
        ]
        columns = [*columns[first:], *columns[:first], BLANK]
        yield from (SideBySide(*both) for both in zip(columns[::2], columns[1::2], strict=False))


def group_blocks(group: Group) -> Iterator[Block]:
    cases, classes = {row.case.id for row in group.rows}, Counter(row.class_ for row in group.rows).most_common()
    yield safe(group.title, "bold")
    yield safe(f"{counted(len(group.rows), 'row')}, of {counted(len(cases), 'case')}")
    named = [f"{name} ({count:,})" for name, count in classes[:MOST_CLASSES_NAMED]]
    yield from _titled("classes", ", ".join(named + ["…"] * (len(classes) > len(named))))


@dataclass(frozen=True)
class Choice:
    kind: str
    name: str
    count: int | None = None
    narrowing: Narrowing | None = None
    """None for the row that lists the rest of its kind."""


def views_of(table: TrialTable) -> list[Show]:
    return ["failures", "differences", "all"] if table.arms[1:] else ["failures", "all"]


def choices_of(table: TrialTable, show: Show) -> list[Choice]:
    """Each with the number of rows that it leaves."""
    base, shown = Narrowing(show), table.narrowed(Narrowing(show))
    views = {one: table.narrowed(Narrowing(one)) for one in views_of(table)}
    classes = shown.classes if table.classes[1:] else []
    return [
        *(Choice("show", one, len(view.rows), Narrowing(one)) for one, view in views.items()),
        *(Choice("mode", name, count, replace(base, mode=name)) for name, count in shown.modes),
        *(Choice("class", name, count, replace(base, class_=name)) for name, count in classes),
        *(Choice("pair", " → ".join(pair), count, replace(base, pair=pair)) for pair, count in shown.pairs),
        *(Choice("check", name, count, replace(base, check=name)) for name, count in shown.checks),
    ]


def abridged(choices: list[Choice], whole: Collection[str]) -> Iterator[Choice]:
    """The commonest of each kind, and all of the kinds in `whole`."""
    for kind, count in Counter(one.kind for one in choices).items():
        own = [one for one in choices if one.kind == kind]
        is_whole = kind in whole or count <= MOST_OF_A_KIND + 1
        yield from own if is_whole else [*own[:MOST_OF_A_KIND], Choice(kind, f"… {count - MOST_OF_A_KIND:,} more")]


def choice_row(choice: Choice, width: int, *, is_active: bool) -> Content:
    count = "" if choice.count is None else f"{choice.count:,}"
    style = f"bold {ACCENT}" if is_active else "" if choice.narrowing else MUTED
    return line((f"{choice.kind:5}", MUTED), f"{count:>6} ", cell("● " * is_active + choice.name, width - 12, style))
