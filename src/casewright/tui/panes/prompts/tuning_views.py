"""What is drawn of a tuning suite. Of the test split, it is given only totals."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from textual.content import Content

from casewright.base.text import counted, one_line
from casewright.files.storage.files import read_text
from casewright.prompts.suites.folder import SuiteFolder
from casewright.prompts.suites.freeze import cautions
from casewright.prompts.suites.live_prompt import text_to_deliver
from casewright.prompts.suites.registry import RegistryRow
from casewright.prompts.suites.suite import SPLITS
from casewright.prompts.tuning.measurements import FailedCase, failed_cases
from casewright.statistics.intervals import wilson
from casewright.tui.display import (
    ACCENT,
    BAD,
    BLANK,
    FAINT,
    KEY,
    MUTED,
    WARN,
    Block,
    Columns,
    HangingIndent,
    cell,
    heading,
    line,
    safe,
)
from casewright.tui.views.charts import decision, percent
from casewright.tui.views.diff import diff_blocks

LOWEST_SHOWN, MODEST_AXIS = 30, 20
LABEL_WIDTH, FIGURES_WIDTH, WIDEST_AXIS = 22, 13, 41


@dataclass(frozen=True)
class ListedVersion:
    number: int
    row: RegistryRow
    is_best: bool
    cases: Sequence[int | None]
    """In each split. They are not known for a version from before the suite last changed."""

    @property
    def words(self) -> str:
        return f"{self.row.version} {self.row.verdict} {self.row.hypothesis or ''}"


def listed_versions(workdir: SuiteFolder) -> Iterator[ListedVersion]:
    registry, sizes = workdir.registry, [len(workdir.cases_in(split)) for split in SPLITS]
    for number, row in enumerate(registry.versions):
        yield ListedVersion(number, row, row is registry.best, sizes if row in registry.era else (None, None))


def _axis_width(width: int) -> int:
    """Beyond a modest length, the axes share what is left with the hypothesis."""
    room = (width - LABEL_WIDTH) // 2 - FIGURES_WIDTH
    return min(WIDEST_AXIS, room, max(MODEST_AXIS, room // 2))


def version_header(workdir: SuiteFolder | None, width: int) -> Content:
    names = (f"{split} score" for split in SPLITS if workdir)
    columns = (cell(name, _axis_width(width) + FIGURES_WIDTH, MUTED) for name in names)
    return line(cell("round  decision", LABEL_WIDTH, MUTED), *columns)


def version_row(listed: ListedVersion, width: int) -> Content:
    """The rows together are the plot of the scores by round."""
    row, axis = listed.row, _axis_width(width)
    drawn = line(
        cell(row.version, 5, ACCENT),
        ("★ " if listed.is_best else "  ", KEY),
        decision(row.verdict).truncate(15, pad=True),
        *(_plotted(*split, axis) for split in zip((row.train, row.test_score), listed.cases, strict=True)),
    )
    return drawn + cell(row.hypothesis or "", width - drawn.cell_length, MUTED)


def _plotted(score: float | None, cases: int | None, axis: int) -> Content:
    """The interval counts each case as one pass or fail, which is the most that scores from 0 to 1 can vary."""
    if score is None or not 0 <= score <= 1:
        return cell("not measured" if score is None else percent(score), axis + FIGURES_WIDTH, MUTED)
    low, high = wilson(score, cases) if cases else (score, score)
    start, point, end = (round(one * (axis - 1)) for one in (low, score, high))
    span = "━" * (point - start) + "●" + "━" * (end - point)
    interval = f" {math.floor(low * 100)}–{math.ceil(high * 100)}" if cases else ""
    drawn = ("─" * start, FAINT), (span, ACCENT), ("─" * (axis - 1 - end), FAINT), f" {percent(score)}"
    return line(*drawn, (interval, MUTED)).truncate(axis + FIGURES_WIDTH, pad=True)


def version_blocks(workdir: SuiteFolder, row: RegistryRow, news: Sequence[Block], said: str) -> list[Block]:
    """Advice that is in `said` is on the screen already."""
    return [
        Columns(
            list(_edit_blocks(workdir, row, news, said)), list(failure_blocks(failed_cases(workdir, row))), narrowest=58
        )
    ]


def _edit_blocks(workdir: SuiteFolder, row: RegistryRow, news: Sequence[Block], said: str) -> Iterator[Block]:
    text = read_text(workdir.path_of(row.version)).rstrip("\n")
    yield line(decision(row.verdict), f"  {row.decision_reason or ''}")
    if row.parent and row.decision_reason and not workdir.is_deterministic:
        yield safe(f"{row.parent} was measured afresh beside this edit, so its own row may show other scores.", MUTED)
    yield from [BLANK, *news] if news else ()
    if row.hypothesis:
        yield from [*heading("Hypothesis"), safe(row.hypothesis)]
    if row.parent:
        parent = read_text(workdir.path_of(row.parent)).rstrip("\n")
        yield from [*heading("The edit", f"from {row.parent}"), *diff_blocks(parent, text, side_by_side=False)]
    else:
        yield from [*heading("The prompt"), safe(text)]
    advice = [*cautions(workdir), *(workdir.standing().advice() if workdir.registry.best else ())]
    advice = [one for one in advice if one not in said]
    yield from [*heading("Advice"), *(safe(one, WARN) for one in advice)] if advice else ()


def delivery_blocks(workdir: SuiteFolder, to: Path | None) -> Iterator[Block]:
    """What the file would gain and lose. Without one, what tuning has changed."""
    best = workdir.best()
    if to:
        name, old = workdir.project.relative(to), read_text(to) if to.is_file() else ""
    else:
        name = workdir.registry.versions[0].version
        old = read_text(workdir.path_of(name))
    new = text_to_deliver(workdir, to) if to else workdir.text_of(best)
    also = ", with the file's later edits" if new != workdir.text_of(best) else ""
    yield from heading("The change", f"from {name} to {best.version}{also}")
    yield from diff_blocks(old.rstrip("\n"), new.rstrip("\n"), side_by_side=False)


def failure_blocks(failures: list[FailedCase], split: str = "train") -> Iterator[Block]:
    yield from heading(f"Lowest on {split}", f"{counted(len(failures), 'case')} short of full marks")
    for failed_case in failures[:LOWEST_SHOWN]:
        flips = ("  flips between trials" if failed_case.flips else "", WARN)
        yield HangingIndent(safe(f"✗ {failed_case.score:.2f} ", BAD), line(one_line(failed_case.asked, 300), flips))
        wanted = ("wanted", failed_case.expected) if failed_case.expected else ("failed", "; ".join(failed_case.faults))
        for name, text in (("gave", failed_case.output), wanted):
            yield HangingIndent(safe(f"{'':7}{name:7}", MUTED), safe(one_line(text, 300), MUTED))
    if rest := failures[LOWEST_SHOWN:]:
        yield safe(f"and {len(rest):,} more", MUTED)
    yield BLANK
