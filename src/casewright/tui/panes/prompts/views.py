"""What the Prompts pane draws. Of the test split, it is given only totals."""

from collections.abc import Iterator
from dataclasses import dataclass

from textual.content import Content

from casewright.base.statistics.intervals import wilson
from casewright.base.storage.files import read_text
from casewright.base.text import counted, one_line
from casewright.prompts.freeze import cautions
from casewright.prompts.measurements import Shortfall, shortfalls
from casewright.prompts.registry import RegistryRow
from casewright.prompts.suite import SPLITS
from casewright.prompts.workdir import Workdir
from casewright.tui.charts import decision, percent
from casewright.tui.diff_view import diff_blocks
from casewright.tui.display import (
    ACCENT,
    BAD,
    BLANK,
    FAINT,
    KEY,
    MUTED,
    WARN,
    Block,
    Clipped,
    Hanging,
    cell,
    heading,
    line,
    safe,
)

LOWEST_SHOWN = 30
AXIS_WIDTH, COLUMN_WIDTH = 13, 25


@dataclass(frozen=True)
class ListedVersion:
    number: int
    row: RegistryRow
    is_best: bool


def version_row(listed: ListedVersion, width: int) -> Content:
    row = listed.row
    return line(
        cell(row.version, 5, ACCENT),
        ("★ " if listed.is_best else "  ", KEY),
        decision(row.decision).truncate(15, pad=True),
        f"{percent(row.train)} {percent(row.test_score)}  ",
        cell(row.hypothesis or "", width - 33, MUTED),
    )


def chart_blocks(workdir: Workdir) -> Iterator[Block]:
    registry, sizes = workdir.registry, [len(workdir.cases_in(split)) for split in SPLITS]
    goals = (f"{split}, to reach {workdir.suite.threshold_of(split):.0%}" for split in SPLITS)
    yield Clipped(line(" " * 7, *(cell(goal, COLUMN_WIDTH, MUTED) for goal in goals)))
    for row in registry.era:
        plots = map(_plotted, (row.train, row.test_score), sizes)
        yield Clipped(line(cell(row.version, 5, ACCENT), decision(row.decision)[:2], *plots))
    yield safe(f"The holdout has been consulted {counted(registry.holdout_looks, 'time')}.", MUTED)


def _plotted(score: float | None, cases: int) -> Content:
    """The interval counts each case as one pass or fail, which is the most that scores from 0 to 1 can vary."""
    if score is None or not 0 <= score <= 1:
        return cell("not consulted", COLUMN_WIDTH, MUTED)
    low, high = wilson(score, cases)
    start, point, end = (round(one * (AXIS_WIDTH - 1)) for one in (low, score, high))
    span = "━" * (point - start) + "●" + "━" * (end - point)
    axis = ("─" * start, FAINT), (span, ACCENT), ("─" * (AXIS_WIDTH - 1 - end), FAINT)
    return line(*axis, percent(score), (f" {low * 100:.0f}–{high * 100:.0f}", MUTED)).truncate(COLUMN_WIDTH, pad=True)


def version_blocks(workdir: Workdir, row: RegistryRow) -> Iterator[Block]:
    text = read_text(workdir.path_of(row.version)).rstrip("\n")
    yield line(decision(row.decision), f"  {row.decision_reason or ''}")
    if row.hypothesis:
        yield from [*heading("Hypothesis"), safe(row.hypothesis)]
    if row.parent:
        parent = read_text(workdir.path_of(row.parent)).rstrip("\n")
        yield from [*heading("The edit", f"from {row.parent}"), *diff_blocks(parent, text, side_by_side=False)]
    else:
        yield from [*heading("The prompt"), safe(text)]
    advice = [*cautions(workdir), *(workdir.standing().advice() if workdir.registry.best else ())]
    yield from [*heading("Advice"), *(safe(one, WARN) for one in advice)] if advice else ()
    yield from failure_blocks(shortfalls(workdir, row))


def failure_blocks(failures: list[Shortfall], split: str = "train") -> Iterator[Block]:
    yield from heading(f"Lowest on {split}", f"{counted(len(failures), 'case')} short of full marks")
    for shortfall in failures[:LOWEST_SHOWN]:
        flips = ("  flips between trials" if shortfall.flips else "", WARN)
        yield Hanging(safe(f"✗ {shortfall.score:.2f} ", BAD), line(one_line(shortfall.input, 300), flips))
        wanted = ("wanted", shortfall.expected) if shortfall.expected else ("failed", "; ".join(shortfall.faults))
        for name, text in (("gave", shortfall.output), wanted):
            yield Hanging(safe(f"{'':7}{name:7}", MUTED), safe(one_line(text, 300), MUTED))
    yield BLANK
