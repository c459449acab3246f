"""The Runs pane's keys, and what each does to the current run."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, ClassVar

from textual.binding import BindingType

from casewright.base.errors import UsageError
from casewright.dataset.samples.saved import saved_samples
from casewright.grids.grid import arms_of
from casewright.operations import targets as setup
from casewright.operations.answers import Answer
from casewright.operations.judges.audit import audit
from casewright.operations.judges.tuning import tune
from casewright.operations.runs import execution, history, imports, preferences, records, verdicts
from casewright.runs.records import StoredRun, open_run
from casewright.settings import load_settings
from casewright.tui.dialogs.picker import Picker
from casewright.tui.forms.target import ask_for_target
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext, ask
from casewright.tui.panes.runs import forms, judging
from casewright.tui.panes.runs.blame import ask_to_blame
from casewright.tui.panes.runs.browser import RunBrowser
from casewright.tui.panes.runs.folds import ListedRun
from casewright.tui.session import ShowRun


class RunsPane(RunBrowser):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("runs.grade", "enter", "Open this run on its failures, or open or close a fold", "open", typing=True),
        key("runs.resume", "r", "Resume: make the missing and void trials", "resume"),
        key("runs.blame", "Y", "Blame: which hunks of the prompt broke or fixed cases", "blame"),
        key("runs.start", "n", "Start a run", "new run"),
        key("runs.start-grid", "C", "Start several arms on the same cases"),
        key("runs.arms", "s", "Set the arms' trials side by side", "compare arms"),
        key("runs.compare", "b", "Take this run as the baseline to compare others with, or stop", "set baseline"),
        key("runs.plot", "t", "Plot the history of runs like this one", "history"),
        key("runs.label", "c", "Give this run a note and labels"),
        key("runs.choose", "B", "Choose blind between this run's replies and the compared run's"),
        key("runs.prefer", "F", "Have a judge choose between this run's replies and the baseline's"),
        key("runs.disputes", "Q", "Go through the lines on which the judge and people disagree"),
        key("runs.tune", "I", "Tune the judge against people's grades of this run"),
        key("runs.audit", "V", "Audit the judge on this run"),
        key("runs.save", "ctrl+s", "Save this run's settings as a named eval, which CI checks", "save as eval"),
        key("runs.report", "w", "Write a report", "report"),
        key("runs.regrade", "R", "Grade the stored outputs again", "regrade"),
        key("runs.record", "A", "Record the automatic verdicts on the cases"),
        key("runs.import", "i", "Import outputs made elsewhere"),
        key("runs.rename", "f2", "Rename this run"),
        key("runs.remove", "x", "Remove this run"),
        key("runs.target", "at", "Add a target"),
        key("runs.remove-target", "X", "Remove a target"),
    ]

    def _run(self) -> StoredRun:
        """The current run, unless it is a holdout."""
        return open_run(self.session.project, self._listed_name())

    def _listed_name(self, *, or_grid: bool = False) -> str:
        row = self.require_current()
        if row.inner and not (or_grid and row.grid):
            raise UsageError(f"{row.name} holds several runs.", remedy="Open it, and move to one of them.")
        return row.name

    def _reported(self) -> tuple[str, str | None]:
        """The current run or grid, and the run to compare it with."""
        if self.require_current().inner:
            return self._listed_name(or_grid=True), None
        name = self._run().name
        return name, None if self._base == name else self._base

    async def on_row_chosen(self) -> None:
        with self.session.work.guarded():
            await self.action_grade()

    async def action_grade(self) -> None:
        if (row := self.require_current()).inner:
            self._opened ^= {row.fold}
            self._show()
            if not row.is_open:  # Bring what it holds into view.
                place = self.list.cursor
                self.list.move_to(place + len(row.inner))
                self.list.move_to(place)
        else:
            await self._open_trials(partial(self._tabled, ListedRun(self._run())))

    async def action_arms(self) -> None:
        row = self.require_current()
        run = row.run if row.inner else self._run()
        if not run.header.experiment or run.header.holdout:
            raise UsageError("This run is not one of several arms.")
        await self._open_trials(partial(arms_of, run))

    def action_start_grid(self) -> None:
        self._choose_cases(lambda sample: forms.ask_to_compare(self.session, sample=sample))

    def action_start(self) -> None:
        def start(name: str | None) -> None:
            forms.ask_to_run(self.session, f"Run the sample {name}" if name else "Run every active case", sample=name)

        self._choose_cases(start, WorkbenchContext(self.session).settings.evals)

    def _choose_cases(self, start: Callable[[str | None], None], evals: Iterable[str] = ()) -> None:
        """`start` is given a saved sample's name, if one is chosen."""
        before = {row.run.name for row in self._runs}

        def go(chosen: Callable[[], None]) -> None:
            self._is_wanted = lambda run: run.name not in before
            chosen()

        options = [(f"The eval {name}", partial(forms.ask_to_repeat, self.session, name)) for name in evals]
        options += [(f"The sample {name}", partial(start, name)) for name in saved_samples(self.session.project)]
        if options:
            self.session.ask(
                Picker(self.session, "Run what?", [*options, ("Every active case", partial(start, None))], go)
            )
        else:
            go(partial(start, None))

    def action_save(self) -> None:
        forms.ask_to_save(self.session, self._listed_name(or_grid=True))

    def action_compare(self) -> None:
        self._base = None if self._base == self.require_current().run.name else self._run().name
        self.on_cursor_moved()

    def action_mark(self) -> None:
        self.action_compare()

    def action_clear(self) -> None:
        if self._base and not self.filter_box.value:
            self._base = None
            self.on_cursor_moved()
        else:
            super().action_clear()

    def _compared(self) -> tuple[str, str]:
        if self._base is None or self._base == self._run().name:
            remedy = f"Press {self.session.key('runs.compare')} on one, and move to the other."
            raise UsageError("This takes two runs.", remedy=remedy)
        return self._base, self._run().name

    def action_plot(self) -> None:
        from casewright.tui.forms.history import show_history

        row = self.require_current()
        show_history(self.session, row.name if row.grid and row.inner else row.run.name)

    def action_label(self) -> None:
        name, note = self._listed_name(or_grid=True), self.require_current().run.header.note
        asked = ["note", "label", "remove"]
        ask(
            self.session,
            history.label,
            f"Note and labels of {name}",
            asked,
            lambda _: self.refill(),
            run=name,
            note=note,
        )

    def action_blame(self) -> None:
        ask_to_blame(self.session, *self._compared())

    def action_choose(self) -> None:
        judging.choose_blind(self, *self._compared())

    def action_prefer(self) -> None:
        a, b = self._compared()
        ask(self.session, preferences.prefer, f"{a} against {b}", ["judge", "max_calls"], a=a, b=b)

    def action_disputes(self) -> None:
        judging.review_disputes(self, self._run())

    def action_tune(self) -> None:
        run, asked = self._run(), ["judge", "rewriter", "rounds", "max_calls"]
        judge = run.header.judge and run.header.judge.target
        ask(self.session, tune, "Tune the judge", asked, judge=judge, runs=[run.name])

    def action_audit(self) -> None:
        ask(self.session, audit, "Audit the judge", ["judge", "size", "max_calls"], run=self._run().name)

    def action_resume(self) -> None:
        row = self.require_current()
        if all(one.summary and one.summary.complete for one in row.inner or [row]):
            raise UsageError("This run is complete.")
        if row.run.header.origin.suite:
            raise UsageError(f"This run belongs to {row.run.header.origin.suite}.", remedy="Start it again from there.")
        self._pay(
            execution.run, f"Resume {row.name}", ["race", "max_calls"] if row.inner else ["max_calls"], resume=row.name
        )

    def action_regrade(self) -> None:
        judge = (run := self._run()).header.judge and run.header.judge.target
        self._pay(execution.regrade, f"Grade {run.name} again", ["judge", "max_calls"], run=run.name, judge=judge)

    def action_import(self) -> None:
        asked, judge = (
            ["file", "judge", "name", "score", "own_cases"],
            WorkbenchContext(self.session).settings.defaults.judge,
        )
        self._pay(imports.import_, "Import outputs made elsewhere", asked, judge=judge)

    def _pay(self, function: Callable[..., Answer[Any]], title: str, asked: list[str], **given: Any) -> None:
        ask(self.session, function, title, asked, partial(forms.announce, self.session), **given)

    def action_report(self) -> None:
        forms.report(self.session, *self._reported())

    def action_rename(self) -> None:
        def done(answer: Answer[str]) -> None:
            self._base = None
            self.receive(ShowRun(answer.value))

        name = self._listed_name(or_grid=True)
        ask(self.session, records.rename, f"Rename {name}", ["new"], done, run=name, new=name)

    def action_edit(self) -> None:
        self.action_rename()

    def action_remove(self) -> None:
        def done(_: object) -> None:
            self._base = None
            self.session.look()
            self.refill()

        forms.remove(self.session, self._listed_name(or_grid=True), done)

    def action_target(self) -> None:
        ask_for_target(self.session, lambda: self.notify("Added to casewright.toml."))

    def action_remove_target(self) -> None:
        project = self.session.project

        def remove(name: str) -> None:
            self.session.work.write(
                lambda: setup.remove(WorkbenchContext(self.session), name), lambda _: self.notify(f"Removed {name}.")
            )

        if not (targets := load_settings(project).targets):
            raise UsageError("There is no target.")
        options = [(f"{name}: {target}", name) for name, target in targets.items()]
        self.session.ask(Picker(self.session, "Remove which target from casewright.toml?", options, remove))

    def action_record(self) -> None:
        record = partial(verdicts.record, WorkbenchContext(self.session), self._run().name)
        self.session.work.write(record, lambda answer: self.session.changed(answer.value, None))

    def action_copy(self) -> None:
        name, against = self._reported()
        report = partial(records.report, WorkbenchContext(self.session), name, against=against)
        self.read("copy", report, lambda answer: self.copy(answer.value, "the report, as Markdown"))
