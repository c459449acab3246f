"""The Prompts pane."""

from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container, Vertical

from casewright.base.errors import UsageError
from casewright.base.settings import load_settings
from casewright.base.storage.files import read_text
from casewright.base.text import counted, has_words
from casewright.prompts.delivery import Delivery
from casewright.prompts.diagnosis import diagnose
from casewright.prompts.rounds import Round
from casewright.prompts.workdir import Workdir, workdir_folders
from casewright.tui.dialogs.editor import edit_text
from casewright.tui.dialogs.form import Answers
from casewright.tui.dialogs.picker import Picker
from casewright.tui.dialogs.run_form import controls_for
from casewright.tui.dialogs.target_form import ask_for_target
from casewright.tui.display import BAD, GOOD, WARN, Block, heading, safe
from casewright.tui.keys import key
from casewright.tui.panes.list_pane import ListPane
from casewright.tui.panes.prompts import forms
from casewright.tui.panes.prompts.views import ListedVersion, chart_blocks, failure_blocks, version_blocks, version_row
from casewright.tui.session import Session, ShowRun
from casewright.tui.snapshot import Snapshot
from casewright.tui.widgets.row_list import RowList
from casewright.tui.widgets.text_view import TextView
from casewright.tui.work import Job


class PromptsPane(ListPane[ListedVersion]):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    PromptsPane Container > Vertical { height: 3fr; }
    PromptsPane Vertical Panel.home, PromptsPane #chart { height: 1fr; }
    .-wide PromptsPane Container > Vertical { height: 1fr; }
    """
    FILTER_HINT = "words of a version, decision or hypothesis"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("prompts.try", "t", "Write a hypothesis and an edit, and gate it", "try", action="edit"),
        key("prompts.editor", "E", "Make the edit in $EDITOR, then gate it"),
        key("prompts.baseline", "b", "Freeze the suite and measure the prompt", "baseline"),
        key("prompts.improve", "i", "Let a model propose the edits", "improve"),
        key("prompts.deliver", "d", "Deliver the best version; this opens the holdout", "deliver"),
        key("prompts.start", "n", "Start a suite", "new"),
        key("prompts.switch", "s", "Switch to another suite", "suite"),
        key("prompts.grade", "enter", "Read this version's train outputs in Grade", typing=True),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session, RowList(version_row, attrgetter("number")))
        self._chart = TextView(id="chart")
        self._folder: Path | None = None
        self._workdir: Workdir | None = None
        self._drafts: dict[Path, Answers] = {}
        self._news: list[Block] = []
        """What the work in hand, or the last, has reported."""

    def compose(self) -> ComposeResult:
        yield Container(Vertical(self.list, self._chart), self.detail)
        yield self.filter_box

    def project_changed(self, before: Snapshot) -> None:
        self.refill()

    def refill(self, *, keep_place: bool = True) -> None:
        project, query = self.session.project, self.filter_box.value

        def look() -> tuple[Workdir | None, list[ListedVersion], list[Block]]:
            folders = workdir_folders(project)
            if not folders:
                return None, [], []
            workdir = Workdir(self._folder if self._folder in folders else folders[0], project)
            registry = workdir.registry
            rows = [
                ListedVersion(number, row, row is registry.best)
                for number, row in enumerate(registry.versions)
                if has_words(f"{row.version} {row.decision} {row.hypothesis or ''}", query)
            ]
            return workdir, rows, list(chart_blocks(workdir))

        def show(found: tuple[Workdir | None, list[ListedVersion], list[Block]]) -> None:
            before = self._workdir and self._workdir.folder, len(self.list.rows)
            self._workdir, rows, chart = found
            self.list.show(rows, self._when_empty(), keep_place=keep_place)
            if self._workdir and before[0] != self._workdir.folder:
                self.list.move_to(next((place for place, row in enumerate(rows) if row.is_best), 0))
            elif len(rows) > before[1] and not query:
                self.list.action_last()
            self._chart.entitle("Scores")
            self._chart.show(chart)

        self.read("list", look, show, self.refused)

    def _when_empty(self) -> list[Block]:
        if self.filter_box.value:
            return [safe("No version matches.\n"), self.offer("pane.clear", "clear the filter")]
        if self._workdir:
            return [safe("Nothing has been measured yet.\n"), self.offer("prompts.baseline", "measure the baseline")]
        start = self.offer("prompts.start", "split cases into train and test, to iterate a prompt")
        return self.without_cases() or [safe("There is no suite yet.\n"), start]

    def on_cursor_moved(self) -> None:
        workdir, listed, news = self._workdir, self.list.current, list(self._news)
        self.list.entitle(f"Versions of {workdir.name} · train, test" if workdir else "Versions", self.position())

        def blocks() -> Iterator[Block]:
            yield from [*news, safe("")] if news else []
            yield from version_blocks(workdir, listed.row) if workdir and listed else ()

        self.show_detail(listed.row.version if listed else "", blocks)

    @property
    def workdir(self) -> Workdir:
        """Read afresh, so that work starts from the files as they are."""
        if self._workdir is None:
            raise UsageError("There is no suite yet.", remedy=f"{self.session.key('prompts.start')} starts one.")
        return Workdir(self._workdir.folder, self.session.project)

    def _tell(self, *blocks: Block) -> None:
        self._news += blocks
        self.on_cursor_moved()

    def _measure(self, measuring: forms.Measuring) -> None:
        label, budget, work = measuring
        job, folder = Job(label, total=1), self.workdir.folder

        def warn(text: str) -> None:
            self.session.soon(self._tell, safe(f"! {text}", WARN))

        def done(result: Round | None) -> None:
            self._drafts.pop(folder, None)
            self.notify(f"{result.version}: {result.decision}. {result.reason}" if result else "Done.", timeout=8)
            self.refill()

        self._news = []
        controls = replace(controls_for(job, budget), warn=warn)
        self.session.work.background(job, lambda: work(controls), done)

    def _open(self, folder: Path) -> None:
        self._folder, self._news = folder, []
        self.refill()

    def action_start(self) -> None:
        if load_settings(self.session.project).targets:
            forms.start_suite(self.session, self._open)
        else:
            ask_for_target(self.session, self.action_start)

    def action_switch(self) -> None:
        options = [(folder.name, folder) for folder in workdir_folders(self.session.project)]
        self.session.ask(Picker(self.session, "Which suite?", options, self._open))

    def action_baseline(self) -> None:
        forms.baseline(self.session, self.workdir, self._measure)

    def action_edit(self) -> None:
        workdir = self.workdir
        forms.attempt(self.session, workdir, self._drafts.setdefault(workdir.folder, {}), self._measure)

    def action_editor(self) -> None:
        workdir = self.workdir
        draft = self._drafts.setdefault(workdir.folder, {})
        draft["prompt"] = edit_text(self.app, draft.get("prompt") or workdir.text_of(workdir.best()), "prompt.md")
        self.action_edit()

    def action_improve(self) -> None:
        forms.unattended(self.session, self.workdir, self._measure)

    def action_deliver(self) -> None:
        def delivered(delivery: Delivery) -> None:
            facts, self._news = delivery.to_json(), []
            leaks = [safe(f"✗ It contains the {leak}", BAD) for leak in delivery.leaks]
            self._tell(
                safe(f"Delivered {self.session.project.relative(Path(facts['prompt']))}, with LOG.md.", "bold"),
                *(leaks or [safe("✓ It contains no train or test case.", GOOD)]),
                *heading("Still failing on test", counted(len(delivery.failures["test"]), "case")),
                *failure_blocks(delivery.failures["test"]),
            )

        forms.deliver(self.session, self.workdir, delivered)

    def action_grade(self) -> None:
        if not (run := diagnose(self.workdir, self.require_current().row.version).run):
            raise UsageError("This version was not measured on the suite as it now is.")
        self.go_to("grade", ShowRun(run))

    def action_copy(self) -> None:
        self.copy(read_text(self.workdir.path_of(self.require_current().row.version)), "the prompt")

    def action_mark(self) -> None:
        raise UsageError("Nothing in this pane acts on marked rows.")
