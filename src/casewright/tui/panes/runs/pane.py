"""The Runs pane."""

from functools import partial
from typing import ClassVar

from textual.binding import BindingType

from casewright.base.errors import UsageError
from casewright.base.settings import load_settings
from casewright.base.settings_file import remove_target
from casewright.base.text import counted, has_words
from casewright.dataset.samples.draw import Design
from casewright.dataset.samples.filters import Filters
from casewright.dataset.samples.sample import draw_from_saved, saved_samples
from casewright.runs.figures.summary import Summary, summarise
from casewright.runs.reports import FORMATS, RunReport
from casewright.runs.review.grades import record_verdicts
from casewright.runs.store.records import StoredRun, list_runs, open_run
from casewright.runs.store.results import load_results
from casewright.tui.dialogs.picker import Picker
from casewright.tui.dialogs.run_form import ask_to_run
from casewright.tui.dialogs.target_form import ask_for_target
from casewright.tui.display import Block, safe
from casewright.tui.keys import key
from casewright.tui.panes.list_pane import ListPane
from casewright.tui.panes.runs import forms
from casewright.tui.panes.runs.views import ListedRun, comparison_blocks, run_blocks, run_row
from casewright.tui.session import Payload, Session, ShowRun
from casewright.tui.snapshot import Snapshot
from casewright.tui.widgets.row_list import RowList


class RunsPane(ListPane[ListedRun]):
    FILTER_HINT = "words of a run's name or target"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("runs.grade", "enter", "Grade this run", "grade", typing=True),
        key("runs.start", "n", "Start a run", "new"),
        key("runs.compare", "c", "Compare other runs with this one, or stop comparing", "compare"),
        key("runs.resume", "r", "Resume: make the missing and void trials", "resume"),
        key("runs.regrade", "R", "Grade the stored outputs again", "regrade"),
        key("runs.report", "w", "Write a report", "report"),
        key("runs.record", "v", "Record the automatic verdicts on the cases"),
        key("runs.import", "i", "Import outputs made elsewhere"),
        key("runs.rename", "N", "Rename this run"),
        key("runs.remove", "D", "Remove this run"),
        key("runs.target", "t", "Add a target"),
        key("runs.remove-target", "X", "Remove a target"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session, RowList(run_row, lambda row: row.run.name))
        self._summaries: dict[str, tuple[list[str], Summary]] = {}
        self._base: str | None = None
        self._wanted: str | None = None

    def project_changed(self, before: Snapshot) -> None:
        self.refill()

    def receive(self, payload: Payload) -> None:
        if isinstance(payload, ShowRun):
            self._wanted = payload.name
            self.refill()

    def refill(self, *, keep_place: bool = True) -> None:
        query = self.filter_box.value

        def look() -> list[StoredRun]:
            runs = list_runs(self.session.project, holdout=True)
            return [run for run in runs if has_words(f"{run.name} {run.header.arm.target}", query)]

        def show(runs: list[StoredRun]) -> None:
            rows = [ListedRun(run, known[1] if (known := self._summaries.get(run.name)) else None) for run in runs]
            self.list.show(rows, self._when_empty(), keep_place=keep_place)
            if self._wanted in (names := [run.name for run in runs]):
                self.list.move_to(names.index(self._wanted))
                self._wanted = None

        def listed(runs: list[StoredRun]) -> None:
            show(runs)
            self.read("totals", partial(self._summarise, runs), show, self.undescribed)

        self.read("list", look, listed, self.refused)

    def _summarise(self, runs: list[StoredRun]) -> list[StoredRun]:
        for run in runs:
            if (stamps := run.stamps) != self._summaries.get(run.name, [None])[0]:
                self._summaries[run.name] = stamps, summarise(load_results(run))
        return runs

    def _when_empty(self) -> list[Block]:
        if self.filter_box.value:
            return [safe("No run matches.\n"), self.offer("pane.clear", "clear the filter")]
        offers = [self.offer("runs.start", "run every case"), self.offer("app.sample", "draw a sample and run that")]
        return self.without_cases() or [safe("There are no runs yet.\n"), *offers]

    def on_cursor_moved(self) -> None:
        self.list.entitle(f"Runs · against {self._base}" if self._base else "Runs", self.position())
        row, project = self.list.current, self.session.project
        if row is None:
            self.show_detail("", list)
        elif self._base in (None, row.run.name):
            self.show_detail(row.run.name, lambda: run_blocks(row.run))
        else:
            names = str(self._base), row.run.name
            self.show_detail(
                " → ".join(names), lambda: comparison_blocks(*(load_results(open_run(project, one)) for one in names))
            )

    def _run(self) -> StoredRun:
        """The current run, unless it is a holdout."""
        return open_run(self.session.project, self.require_current().run.name)

    def _against(self, run: StoredRun) -> str | None:
        return None if self._base == run.name else self._base

    def on_row_chosen(self) -> None:
        with self.session.work.guarded():
            self.action_grade()

    def action_grade(self) -> None:
        self.go_to("grade", ShowRun(self._run().name))

    def action_start(self) -> None:
        project = self.session.project

        def start(name: str | None) -> None:
            sample = draw_from_saved(self.dataset, name, Filters(), Design(), entries=self.snapshot.entries)
            ask_to_run(self.session, sample, started=lambda run: self.receive(ShowRun(run.name)))

        if saved := saved_samples(project):
            options: list[tuple[str, str | None]] = [(f"The sample {name}", name) for name in saved]
            self.session.ask(Picker(self.session, "Run what?", [*options, ("Every active case", None)], start))
        else:
            start(None)

    def action_compare(self) -> None:
        self._base = None if self._base == self.require_current().run.name else self._run().name
        if self._base:
            self.notify(f"Move to another run to compare it with {self._base}.")
        self.on_cursor_moved()

    def action_mark(self) -> None:
        self.action_compare()

    def action_clear(self) -> None:
        if self._base:
            self._base = None
            self.on_cursor_moved()
        else:
            super().action_clear()

    def action_resume(self) -> None:
        row = self.require_current()
        if row.summary and row.summary.complete:
            raise UsageError("This run is complete.")
        if row.run.header.origin.suite:
            raise UsageError(f"This run belongs to {row.run.header.origin.suite}.", remedy="Start it again from there.")
        forms.resume(self.session, row.run)

    def action_regrade(self) -> None:
        forms.regrade(self.session, self._run())

    def action_report(self) -> None:
        forms.report(self.session, run := self._run(), self._against(run))

    def action_rename(self) -> None:
        forms.rename(self.session, self.require_current().run, self._after_tidying)

    def action_remove(self) -> None:
        forms.remove(self.session, self.require_current().run, lambda _: self._after_tidying(None))

    def _after_tidying(self, wanted: str | None) -> None:
        self._base, self._wanted = None, wanted
        self._summaries.clear()
        self.session.look()
        self.refill()

    def action_import(self) -> None:
        forms.import_outputs(self.session)

    def action_target(self) -> None:
        ask_for_target(self.session, lambda: self.notify("Added to casewright.toml."))

    def action_remove_target(self) -> None:
        project = self.session.project

        def remove(name: str) -> None:
            self.session.work.write(lambda: remove_target(project, name), lambda _: self.notify(f"Removed {name}."))

        if not (targets := load_settings(project).targets):
            raise UsageError("There is no target.")
        options = [(f"{name}: {target}", name) for name, target in targets.items()]
        self.session.ask(Picker(self.session, "Remove which target from casewright.toml?", options, remove))

    def action_record(self) -> None:
        run = self._run()
        self.session.work.write(
            lambda: record_verdicts(load_results(run)),
            lambda verdicts: self.session.changed(f"Recorded {counted(len(verdicts), 'verdict')}", None),
        )

    def action_copy(self) -> None:
        against = self._against(run := self._run())
        report = partial(self.copy, what="the report, as Markdown")
        self.read("copy", lambda: FORMATS["markdown"](RunReport.of(run, against)), report)
