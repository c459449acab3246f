"""What the Tasks pane draws."""

import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from textual.content import Content

from casewright.base.errors import CasewrightError
from casewright.base.text import counted, cut_short, one_line
from casewright.files.storage.files import read_text
from casewright.results.table.rows import MARKS
from casewright.results.table.table import TrialTable
from casewright.review.steps import trial_steps
from casewright.tasks.results import TaskResults
from casewright.tasks.suites import Task, TaskSuite
from casewright.tasks.trials import ARMS
from casewright.tui.display import (
    ACCENT,
    BAD,
    BLANK,
    GOOD,
    MUTED,
    WARN,
    Block,
    HangingIndent,
    cell,
    heading,
    line,
    safe,
)
from casewright.tui.views.charts import decision, rate_bars, whole_table
from casewright.tui.views.conversation import step_blocks

NAME_WIDTH = 48
LONGEST_INPUT = 4_000


@dataclass(frozen=True)
class ListedTask:
    suite: TaskSuite
    task: Task | None = None
    problem: CasewrightError | None = None
    """Why the suite cannot be read."""

    @property
    def identity(self) -> str:
        return f"{self.suite.name}/{self.task.name}" if self.task else self.suite.name

    @property
    def words(self) -> str:
        manifest = self.task and self.task.manifest
        return f"{self.identity} {manifest.state} {manifest.session}" if manifest else self.identity


def listed_row(listed: ListedTask, width: int) -> Content:
    if (task := listed.task) is None:
        size = "✗ cannot be read" if listed.problem else counted(len(listed.suite.tasks), "task")
        row = line((listed.suite.name, f"bold {ACCENT}"), (f"  {size}", MUTED))
        return row.truncate(width, ellipsis=True, pad=True)
    state = cell("✓ approved", 12, GOOD) if task.is_approved else cell("? proposed", 12, WARN)
    named = min(NAME_WIDTH, width - 31)
    row = line("  ", state, cell(task.name, named), cell(task.manifest.session, 17, MUTED))
    return line(row, cell(one_line(task.manifest.criteria), width - 31 - named, MUTED)) if width > 100 else row


def _facts(facts: dict[str, str]) -> Iterator[Block]:
    return (HangingIndent(safe(f"{name:14}", MUTED), safe(text)) for name, text in facts.items() if text)


def suite_blocks(suite: TaskSuite) -> Iterator[Block]:
    declared = [path for _, paths in suite.manifest.dependencies for path in paths]
    return _facts({"trials": f"{suite.manifest.trials_per_arm} for each arm", "touched by": ", ".join(declared)})


def task_blocks(task: Task) -> Iterator[Block]:
    manifest, hidden = task.manifest, task.manifest.process_grading
    commands = {"checks": manifest.checks}
    commands |= {"fail to pass": hidden.fail_to_pass, "pass to pass": hidden.pass_to_pass} if hidden else {}
    facts = {"repository": manifest.repository, "commits": f"{manifest.base[:10]} → {manifest.change[:10]}"}
    yield from _facts(facts | {"inputs": ", ".join(manifest.inputs)})
    yield from [*heading("Criteria", "the agent never sees these"), safe(manifest.criteria.strip()), BLANK]
    yield from _facts({name: "\n".join(map(shlex.join, group)) for name, group in commands.items()})


def overview_blocks(suite: TaskSuite) -> Iterator[Block]:
    for task in suite.tasks:
        yield from heading(task.name, f"{task.manifest.state} · its criteria")
        yield safe(task.manifest.criteria.strip())


def trial_blocks(task_results: TaskResults, task: Task | None) -> Iterator[Block]:
    """Those that did not pass, with why. Trials that went the same way share a line."""
    table = TrialTable.of(task_results.baseline, task_results.candidate, names=ARMS)
    alike = Counter(
        (row.case.id, one.column.name, one.outcome, "\n".join(one.faults))
        for row in table.rows
        for one in row.made
        if one.outcome != "passed" and (not task or row.case.id == task.name)
    )
    yield from heading("What did not pass") if alike else ()
    for (name, arm, outcome, why), count in alike.items():
        said = f"{MARKS[outcome]} {name}, {arm}: {counted(count, 'trial')} {outcome}"
        yield safe(said, BAD if outcome == "failed" else WARN)
        yield from [HangingIndent(safe("  "), safe(why))] if why else ()


def input_blocks(task: Task) -> Iterator[Block]:
    with suppress(CasewrightError):  # Preparing the task names a file that is missing, and one may not be text.
        for name, path in task.input_files().items():
            text = cut_short(read_text(path).strip(), LONGEST_INPUT)
            yield from [*heading(name, "given to the agent"), safe(text)]


def work_blocks(task_results: TaskResults, task: Task | None) -> Iterator[Block]:
    """What each arm did in one trial: the first that did not pass, if there is one."""
    table = TrialTable.of(task_results.baseline, task_results.candidate, names=ARMS)
    rows = (row for group in table.groups for row in group.rows if not task or row.case.id == task.name)
    for one in row.made if (row := next(rows, None)) else ():
        yield from heading(one.column.name, f"{one.result.case.id} · trial {one.result.trial} · {one.outcome}")
        yield from step_blocks(trial_steps(one.column.run, one.result))


def result_blocks(task_results: TaskResults, task: Task | None) -> Iterator[Block]:
    yield from heading("Results", " against ".join(summary.run for summary in reversed(task_results.summaries)))
    header = ["task", *(f"{arm} passed" for arm in ARMS), "can tell agents apart"]
    yield from whole_table(header, [one.cells for one in task_results.tasks if not task or one.task == task.name])
    if task:
        return
    tallies = [(arm, one.tally) for arm, one in zip(ARMS, task_results.summaries, strict=True)]
    yield from [BLANK, *rate_bars(tallies), BLANK]
    if task_results.verdict:
        yield line(decision(task_results.verdict.decision), f"  {task_results.verdict.reason}")
    else:
        yield safe("! No verdict until every trial is made and graded.", WARN)
