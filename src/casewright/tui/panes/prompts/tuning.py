"""The Prompts pane's view of a tuning suite."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container
from textual.content import Content

from casewright.base.errors import UsageError
from casewright.base.text import has_words, one_line
from casewright.files.storage.files import read_text
from casewright.operations.answers import Answer
from casewright.operations.catalog import OperationFunction, operation_of
from casewright.operations.prompts import history, loop
from casewright.prompts.suites.folder import SuiteFolder, workdir_folders
from casewright.prompts.suites.suite import suite_file
from casewright.prompts.tuning.measurements import failed_cases
from casewright.settings import load_settings
from casewright.tui.dialogs.editor import edit_text
from casewright.tui.dialogs.form import Answers, Form, Question
from casewright.tui.dialogs.picker import Picker
from casewright.tui.display import BAD, MUTED, WARN, Block, dotted, safe
from casewright.tui.forms.target import ask_for_target
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext, ask, drawn, naming_limits
from casewright.tui.panes.list_pane import ListPane
from casewright.tui.panes.prompts.tuning_views import (
    ListedVersion,
    delivery_blocks,
    failure_blocks,
    listed_versions,
    version_blocks,
    version_header,
    version_row,
)
from casewright.tui.session import Session, ShowRun
from casewright.tui.snapshot import Snapshot
from casewright.tui.widgets.row_list import RowList
from casewright.tui.work import BackgroundTask

NOTICE_WIDTH = 150
"""The pane has the whole verdict, which a longer notice would cover."""


class TuningView(ListPane[ListedVersion]):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    TuningView > Container#regions { layout: vertical; }
    TuningView #regions .home { height: auto; min-height: 5; max-height: 55%; }
    TuningView.-empty #regions .home { height: 1fr; max-height: 100%; }
    TuningView.-empty #regions .detail { display: none; }
    """
    FILTER_HINT = "words of a version, decision or hypothesis"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("prompts.try", "t", "Write a hypothesis and an edit, and gate it", "try", action="edit"),
        key("prompts.deliver", "D", "Deliver the best version; this reveals the test cases", "deliver"),
        key("prompts.editor", "E", "Make the edit in $EDITOR, then gate it"),
        key("prompts.improve", "I", "Let a model propose the edits", "improve"),
        key("prompts.baseline", "b", "Freeze the suite and measure the prompt", "baseline"),
        key("prompts.switch", "O", "Switch to another suite", "suite"),
        key("prompts.grade", "enter", "Read this version's train outputs in Grade", typing=True),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session, RowList(version_row, attrgetter("number"), header=self._header))
        self._folder: Path | None = None
        self._workdir: SuiteFolder | None = None
        self._shows_last = self._is_gating = self._is_decided = False
        self._drafts: dict[Path, Answers] = {}
        self._news: list[Block] = []
        """What the work in hand, or the last, has reported."""

    def compose(self) -> ComposeResult:
        yield Container(self.list, self.detail, id="regions")
        yield self.filter_box

    def _header(self, width: int) -> Content:
        return version_header(self._workdir, width)

    def project_changed(self, before: Snapshot) -> None:
        self.refill()

    def refill(self, *, keep_place: bool = True) -> None:
        project, query = self.session.project, self.filter_box.value

        def look() -> tuple[SuiteFolder | None, list[ListedVersion]]:
            folders = [self._folder] if self._folder and suite_file(self._folder) else workdir_folders(project)
            if not folders or (self._is_gating and folders != [self._folder]):
                return None, []
            workdir = SuiteFolder(folders[0], project)
            return workdir, [one for one in listed_versions(workdir) if has_words(one.words, query)]

        def show(found: tuple[SuiteFolder | None, list[ListedVersion]]) -> None:
            before = self._workdir and self._workdir.folder, len(self.list.rows)
            self._workdir, rows = found
            self.list.show(rows, self._when_empty(), keep_place=keep_place)
            if self._shows_last:
                self._shows_last = False
                self.list.action_last()
            elif self._workdir and before[0] != self._workdir.folder:
                self.list.move_to(next((place for place, row in enumerate(rows) if row.is_best), 0))
            elif len(rows) > before[1] and not query:
                self.list.action_last()

        self.read("list", look, show, self.refused)

    def _when_empty(self) -> list[Block]:
        if self.filter_box.value:
            return self.no_match("No version")
        if self._is_gating:
            return [safe("Measuring the baseline…", MUTED)]
        if self._workdir:
            return [safe("Nothing has been measured yet.\n"), self.offer("prompts.baseline", "measure the baseline")]
        start = self.offer("prompts.start", "split cases into train and test, to iterate a prompt")
        return self.without_cases() or [safe("There is no suite yet.\n"), start]

    def on_cursor_moved(self) -> None:
        workdir, listed, news = self._workdir, self.list.current, list(self._news)
        is_decided = self._is_decided and bool(listed)
        self.set_class(not (listed or news or self.filter_box.value), "-empty")
        if workdir and listed:
            looks = f"test was measured for {workdir.registry.test_use}"
            self.list.entitle(f"{workdir.name} · scores by round, with 95% intervals", dotted(looks, self.position()))
        else:
            self.list.entitle(workdir.name if workdir else "Prompts")

        def blocks() -> Iterator[Block]:
            """The verdict comes before the news of how it was reached, and nothing is said twice."""
            reason = listed.row.decision_reason or "" if listed else ""
            told = [
                one
                for one in news
                if not (isinstance(one, Content) and one.plain and one.plain.removeprefix("! ") in reason)
            ]
            yield from [*told, safe("")] if told and not is_decided else []
            if workdir and listed:
                said = [reason, *(one.plain for one in news if isinstance(one, Content))]
                after = told if is_decided else []
                if listed.is_best and listed.row.parent:  # A narrow footer has no room for the next step.
                    after = [*after, self.offer("prompts.deliver", "deliver this version")]
                yield from version_blocks(workdir, listed.row, after, "\n".join(said))

        self.show_detail(listed.row.version if listed else "", blocks)
        best = workdir.registry.best if workdir else None
        unmeasured = () if best else ("prompts.try", "prompts.improve", "pane.edit")
        self.leave_out(*unmeasured, *(() if best and best.parent else ["prompts.deliver"]))

    @property
    def workdir(self) -> SuiteFolder:
        """Read afresh, so that work starts from the files as they are."""
        if self._workdir is None:
            raise UsageError("There is no suite yet.", remedy=f"{self.session.key('prompts.start')} starts one.")
        return SuiteFolder(self._workdir.folder, self.session.project)

    @property
    def path(self) -> str | None:
        return str(self._workdir.folder) if self._workdir else None

    def gate(self, folder: Path, gating: Callable[[WorkbenchContext], Answer[Path]]) -> None:
        """Of the playground's edit."""

        def done(answer: Answer[Path]) -> None:
            self._shows_last = True
            self._measured(answer)

        def watch(warning: str) -> None:
            self._watch(warning)
            self.session.soon(self.refill)  # The suite, or its baseline, may be new.

        def work() -> Answer[Path]:
            try:
                return gating(WorkbenchContext(self.session, job, watch))
            finally:
                self._is_gating = False
                self.session.soon(self.refill)

        job, self._is_gating = BackgroundTask("Gating"), True
        self._open(folder)
        self.session.work.background(job, work, done)

    def _tell(self, blocks: list[Block]) -> None:
        self._news, self._is_decided = [*self._news, *blocks], False
        self.on_cursor_moved()

    def _watch(self, warning: str) -> None:
        """An indented one is the evidence of a look, and nothing to worry about."""
        told = safe(warning.strip(), MUTED) if warning.startswith(" ") else safe(f"! {warning}", WARN)
        self.session.soon(self._tell, [told])

    def _measured(self, answer: Answer[Any], *, is_verdict: bool = True) -> None:
        """The pane shows a verdict, so only someone who is looking elsewhere is told of it."""
        self.session.soon(self._decided)  # After the news that is still on its way.
        is_in_view = self.screen.is_active and self.is_on_screen and not self.filter_box.value
        if not (is_verdict and is_in_view):
            self.notify(one_line(str(next(drawn(answer.text))), NOTICE_WIDTH), timeout=8)
        self.refill()

    def _decided(self) -> None:
        self._is_decided = True
        self.on_cursor_moved()

    def _measure(self, function: OperationFunction, title: str, asked: list[str], **given: Any) -> None:
        self._news, given["folder"] = [], str(self.workdir.folder)
        done = partial(self._measured, is_verdict=function is not loop.improve)
        ask(self.session, function, title, [*asked, "max_calls"], done, watch=self._watch, **given)

    def _open(self, folder: Path) -> None:
        self._folder, self._news = folder, []
        self.refill()

    def action_start(self) -> None:
        if not (settings := load_settings(self.session.project)).target_names:
            ask_for_target(self.session, self.action_start)
            return
        given: dict[str, Any] = {"folder": "main", "target": settings.defaults.target or settings.target_names[0]}
        title, asked = "Start a suite, and try one case", ["folder", "filter", "count", "prompt", "target", "judge"]
        ask(self.session, loop.init, title, [*asked, "must_pass", "user"], self._started, long_preview=True, **given)

    def _started(self, answer: Answer[Path]) -> None:
        self._open(answer.value)

    def action_switch(self) -> None:
        options = [(folder.name, folder) for folder in workdir_folders(self.session.project)]
        self.session.ask(Picker(self.session, "Which suite?", options, self._open))

    def action_baseline(self) -> None:
        self._measure(loop.baseline, f"Freeze {self.workdir.name}, and measure it", [])

    def action_edit(self) -> None:
        """What was typed is kept as a draft, so that closing the form or an interruption loses no edit."""
        workdir, session = self.workdir, self.session
        best, draft = workdir.best(), self._drafts.setdefault(workdir.folder, {})
        parent = workdir.text_of(best)

        def attempt(here: WorkbenchContext, answers: Answers, *, dry_run: bool = False) -> Answer[None]:
            given = {"hypothesis": answers["hypothesis"], "text": answers["prompt"], "dry_run": dry_run}
            given |= {"folder": str(workdir.folder), "max_calls": answers["max calls"].strip() or None}
            return operation_of(loop.try_)(here, given)

        def preview(answers: Answers) -> Iterator[list[Block]]:
            draft.update(answers)
            leaks = [safe(f"✗ It leaks the {leak}", BAD) for leak in workdir.leaks(answers["prompt"], parent)]
            yield [
                *drawn(naming_limits(history.estimate_round(workdir)).text),
                *leaks,
                *failure_blocks(failed_cases(workdir, best)),
            ]

        def check(answers: Answers) -> Answers:
            attempt(WorkbenchContext(session), answers, dry_run=True)
            return answers

        def done(answer: Answer[None]) -> None:
            draft.clear()
            self._measured(answer)

        def start(answers: Answers) -> None:
            self._news, job = [], BackgroundTask("Gating")
            session.work.background(job, lambda: attempt(WorkbenchContext(session, job, self._watch), answers), done)

        questions = [
            Question("hypothesis", draft.get("hypothesis", ""), "the cause, your one edit, and what should move"),
            Question("prompt", draft.get("prompt", parent), rows=9),
            Question("max calls", hint="no limit"),
        ]
        title = f"Try an edit to {best.version} · {session.key('form.submit')} goes ahead"
        session.ask(Form(session, title, questions, check, start, cost=preview, long_preview=True))

    def action_editor(self) -> None:
        workdir = self.workdir
        draft = self._drafts.setdefault(workdir.folder, {})
        draft["prompt"] = edit_text(self.app, draft.get("prompt") or workdir.text_of(workdir.best()), "prompt.md")
        self.action_edit()

    def action_improve(self) -> None:
        title = f"Let a model propose edits to {self.workdir.best().version}"
        if targets := load_settings(self.session.project).target_names:
            self._measure(loop.improve, title, ["with_", "rounds", "rewriter"], with_=targets[-1])
        else:
            ask_for_target(self.session, self.action_improve)

    def action_deliver(self) -> None:
        workdir, session = self.workdir, self.session

        def deliver(here: WorkbenchContext, answers: Answers, *, dry_run: bool = False) -> list[Block]:
            to = here.path(name) if (name := answers["replace"].strip()) else None
            answer = history.deliver(here, str(workdir.folder), to=to, yes=bool(to), dry_run=dry_run)
            return [*here.told(answer), *([] if dry_run else failure_blocks(answer.value, "test"))]

        def preview(answers: Answers) -> Iterator[list[Block]]:
            here = WorkbenchContext.quiet(session)
            to = here.path(name) if (name := answers["replace"].strip()) else None
            yield [*deliver(here, answers, dry_run=True), *delivery_blocks(workdir, to)]

        def start(answers: Answers) -> None:
            self._news, job = [], BackgroundTask("Delivering")
            session.work.background(job, lambda: deliver(WorkbenchContext(session, job), answers), self._tell)

        live = session.project.relative(workdir.live_prompt) if workdir.live_prompt else ""
        title = f"Deliver {workdir.best().version}, and reveal the test cases for good"
        session.ask(
            Form(
                session,
                title,
                [Question("replace", live, "no file", is_path=True)],
                dict,
                start,
                cost=preview,
                long_preview=True,
            )
        )

    def action_grade(self) -> None:
        version = self.require_current().row.version
        if not (
            run := history.diagnose(WorkbenchContext(self.session), str(self.workdir.folder), version=version).value
        ):
            raise UsageError("This version was not measured on the suite as it now is.")
        self.go_to("grade", ShowRun(run))

    def action_copy(self) -> None:
        self.copy(read_text(self.workdir.path_of(self.require_current().row.version)), "the prompt")

    def action_mark(self) -> None:
        raise UsageError("Nothing in this pane acts on marked rows.")
