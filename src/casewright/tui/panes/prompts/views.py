"""What the Prompts pane draws. Of the test split, it is given only totals."""

from collections.abc import Iterator
from dataclasses import dataclass

from textual.content import Content

from casewright.base.storage.files import read_text
from casewright.base.text import counted, one_line
from casewright.prompts.diagnosis import Shortfall, diagnose
from casewright.prompts.freeze import dataset_moves
from casewright.prompts.registry import RegistryRow
from casewright.prompts.standing import Standing
from casewright.prompts.workdir import Workdir
from casewright.tui.charts import decision, percent
from casewright.tui.diff_view import diff_blocks
from casewright.tui.display import (
    ACCENT,
    BAD,
    BLANK,
    KEY,
    MUTED,
    WARN,
    Block,
    Clipped,
    Hanging,
    bar,
    cell,
    heading,
    line,
    safe,
)

LOWEST_SHOWN = 30
CHART_WIDTH = 16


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
    registry, suite = workdir.registry, workdir.suite
    goals = (f"{split}, to reach {suite.threshold_of(split):.0%}" for split in ("train", "test"))
    yield Clipped(line(" " * 7, *(cell(goal, CHART_WIDTH + 7, MUTED) for goal in goals)))
    for row in registry.era:
        bars = (line(bar(one or 0, 1, CHART_WIDTH), f" {percent(one)}  ") for one in (row.train, row.test_score))
        yield Clipped(line(cell(row.version, 5, ACCENT), decision(row.decision)[:2], *bars))
    yield safe(f"The holdout has been consulted {counted(registry.holdout_looks, 'time')}.", MUTED)
    advice = Standing.of(workdir).advice if registry.best else []
    yield from (safe(text, WARN) for text in (*registry.warnings, *dataset_moves(workdir), *advice))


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
    failures = diagnose(workdir, row.version).failures
    yield from heading("Lowest on train", f"{counted(len(failures), 'case')} short of full marks")
    yield from failure_blocks(failures)


def failure_blocks(failures: list[Shortfall]) -> Iterator[Block]:
    for shortfall in failures[:LOWEST_SHOWN]:
        flips = ("  flips between trials" if shortfall.flips else "", WARN)
        yield Hanging(safe(f"✗ {shortfall.score:.2f} ", BAD), line(one_line(shortfall.input, 300), flips))
        wanted = ("wanted", shortfall.expected) if shortfall.expected else ("failed", "; ".join(shortfall.faults))
        for name, text in (("gave", shortfall.output), wanted):
            yield Hanging(safe(f"{'':7}{name:7}", MUTED), safe(one_line(text, 300), MUTED))
    yield BLANK
