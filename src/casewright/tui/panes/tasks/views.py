"""What the Tasks pane draws."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from textual.content import Content

from casewright.base.errors import CasewrightError
from casewright.base.text import counted
from casewright.tasks.results import TaskResults
from casewright.tasks.suites import Task, TaskSuite
from casewright.tasks.trials import ARMS
from casewright.tui.display import ACCENT, BLANK, GOOD, MUTED, WARN, Block, HangingIndent, cell, heading, line, safe
from casewright.tui.views.charts import decision, rate_bars, table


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
        return line(cell(listed.suite.name, width - 17, f"bold {ACCENT}"), cell(size, 17, MUTED))
    state = cell("✓ approved", 12, GOOD) if task.is_approved else cell("? proposed", 12, WARN)
    return line("  ", state, cell(task.name, width - 31), cell(task.manifest.session, 17, MUTED))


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


def result_blocks(task_results: TaskResults, task: Task | None) -> Iterator[Block]:
    yield from heading("Results", " against ".join(summary.run for summary in reversed(task_results.summaries)))
    yield from table(TaskResults.HEADER, [one.cells for one in task_results.tasks if not task or one.task == task.name])
    if task:
        return
    tallies = [(arm, one.tally) for arm, one in zip(ARMS, task_results.summaries, strict=True)]
    yield from [BLANK, *rate_bars(tallies), BLANK]
    if task_results.verdict:
        yield line(decision(task_results.verdict.decision), f"  {task_results.verdict.reason}")
    else:
        yield safe("! No verdict until every trial is made and graded.", WARN)
