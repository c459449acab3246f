"""The Tasks pane."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar

from textual.binding import BindingType

from casewright.base.errors import CasewrightError, UsageError
from casewright.base.text import counted, has_words
from casewright.files.storage.files import read_text
from casewright.operations import tasks
from casewright.operations.answers import Answer
from casewright.operations.completions import offered
from casewright.tasks.results import TaskResults
from casewright.tasks.suites import SuiteStore, Task
from casewright.tui.dialogs.editor import edit_text
from casewright.tui.display import BAD, BLANK, Block, Columns, safe
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext, ask, drawn
from casewright.tui.panes.overview_pane import OverviewPane
from casewright.tui.panes.tasks.views import (
    ListedTask,
    input_blocks,
    listed_row,
    overview_blocks,
    result_blocks,
    suite_blocks,
    task_blocks,
    trial_blocks,
    work_blocks,
)
from casewright.tui.session import Session, ShowRun
from casewright.tui.snapshot import Snapshot
from casewright.tui.widgets.row_list import RowList

MAX_LINES_OF_NEWS = 50


class TasksPane(OverviewPane[ListedTask]):
    FILTER_HINT = "words of a suite, task, state or session"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("tasks.approve", "a", "Approve the task, or make it a proposal again", "approve"),
        key("tasks.prepare", "P", "Prepare its time-safe repository", "prepare"),
        key("tasks.verify", "V", "Verify a repository against its base", "verify"),
        key("tasks.run", "r", "Run two agents on the suite, or on the marked tasks", "run"),
        key("tasks.propose", "n", "Propose a task from a commit", "new task"),
        key("tasks.grade", "enter", "Grade the latest run's trials", "grade", typing=True),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session, RowList(listed_row, attrgetter("identity")))
        self._prepared: dict[Path, str] = {}
        self._news: dict[Path, list[Block]] = {}
        """What preparing or verifying last found, by the task's folder."""

    def on_mount(self) -> None:
        self.follow(
            lambda: (
                path for one in SuiteStore.of(self.session.project).suites() for path in one.folder.rglob("*.toml")
            )
        )

    def project_changed(self, before: Snapshot) -> None:
        self.refill()

    def _listed(self) -> Iterator[ListedTask]:
        for suite in SuiteStore.of(self.session.project).suites():
            try:
                suite.to_json()  # Reads every manifest, so that drawing a row cannot fail.
                yield from [ListedTask(suite), *(ListedTask(suite, task) for task in suite.tasks)]
            except CasewrightError as error:
                yield ListedTask(suite, problem=error)

    def refill(self, *, keep_place: bool = True) -> None:
        query = self.filter_box.value
        empty: list[Block] = [safe("There is no task yet.\n"), self.offer("tasks.propose", "propose one from a commit")]
        if query:
            empty = self.no_match("Nothing")

        def look() -> list[ListedTask]:
            return [row for row in self._listed() if has_words(row.words, query)]

        def show(rows: list[ListedTask]) -> None:
            if not query:
                self.fit_list(len(rows))
            self.list.show(rows, empty, keep_place=keep_place)

        self.read("list", look, show, self.refused)

    def on_cursor_moved(self) -> None:
        self.list.entitle("Suites and tasks", self.position())
        row = self.list.current
        self.show_detail(row.identity if row else "", lambda: self._columns(row) if row else [])
        self.leave_out(*self._needless_keys(row))

    def _needless_keys(self, row: ListedTask | None) -> Iterator[str]:
        if not row:
            yield from ("tasks.run", "tasks.grade")
        if not (row and row.task):
            yield from ("tasks.approve", "tasks.prepare", "tasks.verify")
        if not (row and (row.task or row.problem)):
            yield "pane.edit"

    def _columns(self, row: ListedTask) -> list[Block]:
        """The results, and beside them what the agents were given and what they did."""
        if row.problem:
            return [safe(f"✗ {row.problem}", BAD), BLANK, self.offer("pane.edit", "edit that file")]
        is_proposed = row.task and not row.task.is_approved
        results = None if is_proposed else TaskResults.latest(self.session.project, row.suite)
        work = [*(input_blocks(row.task) if row.task else ()), *(work_blocks(results, row.task) if results else ())]
        return [Columns(list(self._describe(row, results)), work)]

    def _describe(self, row: ListedTask, task_results: TaskResults | None) -> Iterator[Block]:
        if row.task:
            yield from [*self._news.get(row.task.folder, ()), *task_blocks(row.task)]
        else:
            yield from suite_blocks(row.suite)
        if row.task and not row.task.is_approved:
            yield from [BLANK, self.offer("tasks.approve", "approve it, so that it can be prepared and run")]
        elif task_results:
            yield from [*result_blocks(task_results, row.task), BLANK, self.offer("tasks.grade", "grade the trials")]
            yield from trial_blocks(task_results, row.task)
        else:
            yield from [BLANK, self.offer("tasks.run", "run two agents on the suite")]
        yield from () if row.task else overview_blocks(row.suite)

    def _require_task(self) -> Task:
        if task := self.require_current().task:
            return task
        raise UsageError("This row is a suite. Move to one of its tasks.")

    def _tell(self, task: Task, answer: Answer[Any]) -> None:
        self._news[task.folder] = [*islice(drawn(answer.text), MAX_LINES_OF_NEWS), BLANK]
        self.on_cursor_moved()

    def action_approve(self) -> None:
        chosen = [row.task for row in self.take_chosen() if row.task] or [self._require_task()]
        approved = not all(task.is_approved for task in chosen)
        changing = [task for task in chosen if task.is_approved != approved]

        def write(undo: bool) -> None:
            for task in changing:
                tasks.approve(WorkbenchContext(self.session), task.suite, task.name, undo=undo)
            self.session.soon(self.refill)

        what = f"{counted(len(changing), 'task')} now {'approved' if approved else 'proposed'}"
        self.session.work.write(
            lambda: write(not approved), lambda _: self.session.changed(what, lambda: write(approved))
        )

    def action_propose(self) -> None:
        def done(answer: Answer[Task]) -> None:
            self.notify(f"Wrote {answer.value.file}. Edit its criteria, then approve it.", timeout=8)
            self.refill()

        suite, asked = self.list.current and self.list.current.suite.name, ["repo", "commit", "suite", "session"]
        ask(self.session, tasks.propose, "Propose a task", asked, done, repo=".", commit="HEAD", suite=suite)

    def action_edit(self) -> None:
        """A slip in the editor makes the suite unreadable, so its row then edits the file at fault."""
        problem = self.require_current().problem
        file = Path(problem.place) if problem and problem.place else self._require_task().file
        before = read_text(file)
        if (text := edit_text(self.app, before, file.name)) != before:
            self.session.work.write(lambda: tasks.save_edited(file, text), lambda _: self.refill())

    def action_prepare(self) -> None:
        def done(answer: Answer[Path]) -> None:
            self._prepared[task.folder] = self.session.project.relative(answer.value)
            self._tell(task, answer)

        if not (task := self._require_task()).is_approved:
            raise UsageError(f"A proposed task is never prepared. {self.session.key('tasks.approve')} approves it.")
        given: dict[str, Any] = {"suite": task.suite, "task": task.name, "folder": f"prepared-{task.name}"}
        ask(self.session, tasks.prepare, f"Prepare {task.name}", ["folder"], done, **given)

    def action_verify(self) -> None:
        task = self._require_task()
        folder, base = self._prepared.get(task.folder, f"prepared-{task.name}"), task.manifest.base
        title = f"Verify a repository against the base of {task.name}"
        ask(self.session, tasks.verify, title, ["folder"], partial(self._tell, task), folder=folder, base=base)

    def action_run(self) -> None:
        def done(answer: Answer[TaskResults | None]) -> None:
            verdict = answer.value and answer.value.verdict
            self.notify(f"{verdict.decision}. {verdict.reason}" if verdict else "Done. Trials wait to be graded.")
            self.on_cursor_moved()

        suite, marked = self.require_current().suite, self.take_chosen() if self.list.marks else []
        if not (agents := offered(WorkbenchContext(self.session), "agents")):
            raise UsageError("A task needs an agent, which is a command target.", remedy="Add one in Runs.")
        only = [row.task.name for row in marked if row.task and row.suite == suite]
        given: dict[str, Any] = {"suite": suite.name, "task": only, "baseline": agents[-2:][0], "candidate": agents[-1]}
        asked = ["baseline", "candidate", "judge", "trials", "max_calls"]
        ask(self.session, tasks.run, f"Run {', '.join(only) or suite.name}", asked, done, **given)

    def action_grade(self) -> None:
        if not (task_results := TaskResults.latest(self.session.project, self.require_current().suite)):
            raise UsageError(f"This suite has no run yet. {self.session.key('tasks.run')} starts one.")
        waiting = (summary.run for summary in task_results.summaries if summary.tally.ungraded)
        self.go_to("grade", ShowRun(next(waiting, task_results.candidate.run.name)))

    def action_copy(self) -> None:
        row = self.require_current()
        self.copy(str(row.task.file if row.task else row.suite.folder), "its path")
