"""The run that is open in Grade: keeping its cursor, the screen and the files in step."""

from collections.abc import Iterable
from functools import partial

from textual.app import ComposeResult
from textual.timer import Timer

from casewright.base.errors import UsageError, explain
from casewright.dataset.case import Provenance
from casewright.dataset.store.sources import sources_of
from casewright.operations.runs.verdicts import replace_grade
from casewright.review.grades import Grade
from casewright.review.search import matching
from casewright.tui.display import BAD, MUTED, safe
from casewright.tui.pane import Pane
from casewright.tui.panes.grade.bookmark import Bookmark, open_cursor, save_bookmark
from casewright.tui.panes.grade.cursor import GradingCursor, open_lines
from casewright.tui.panes.grade.views import TrialView
from casewright.tui.session import Payload, Session, ShowFilter, ShowRun, ShowTrials
from casewright.tui.snapshot import Snapshot
from casewright.tui.views.case import source_blocks
from casewright.tui.widgets.field import FilterBox
from casewright.tui.work import Failure

# Each grade changes the files too, so the run is read again only once the keys have paused.
SECONDS_BEFORE_RELOAD = 1.0


class OpenRun(Pane):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.grading: GradingCursor | None = None
        self._view = TrialView(self._move_line, self._visit)
        self._filter_box = FilterBox("words, class:NAME, tag:NAME, verdict:wrong, note:rubric-suspect")
        self._refusal = ""
        """Why the filter cannot be read."""
        self._filter_box.complete_from(self.vocabulary)
        self._run_name: str | None = None
        self._queue_name: str | None = None
        self._from_table: ShowTrials | None = None
        self._reload: Timer | None = None
        self._sources = sources_of(session.dataset)
        self._origin: Provenance | None = None
        self._grades_given = 0
        self._unsaved = 0
        self._just_finished: str | None = None
        """The attempt that the last grade moved on from, until the user moves or grades again."""

    def compose(self) -> ComposeResult:
        yield self._view
        yield self._filter_box

    def on_mount(self) -> None:
        self._view.show_nothing([safe("Reading the runs…", MUTED)])
        self._load()

    def on_resize(self) -> None:
        if self.grading:
            self._draw()

    def receive(self, payload: Payload) -> None:
        if isinstance(payload, ShowRun):
            self._open(payload.name)
        elif isinstance(payload, ShowFilter):
            self._filter_box.value = payload.query
        elif isinstance(payload, ShowTrials):
            self._open_trials(payload)

    def _open_trials(self, wanted: ShowTrials) -> None:
        """A run that is open already is shown at once, and read again afterwards."""
        held = self.grading
        is_open = held and held.source.name == "all" and any(one.attempt == wanted.current for one in held.trials)
        self._open(wanted.run, "all")
        self._from_table = wanted
        if held is None:
            self.notify(f"{self.session.key('pane.clear')} goes back to the table.")
        elif is_open and held.run.name == wanted.run:
            self._adopt(held)

    def _listed(self, grading: GradingCursor, positions: Iterable[int]) -> Iterable[int]:
        """Those that the table lists, in its order, if that is where the user came from."""
        if not self._from_table:
            return positions
        places = {grading.trials[position].attempt: position for position in positions}
        return [places[attempt] for attempt in self._from_table.attempts if attempt in places]

    def action_clear(self) -> None:
        if self._from_table and not self._filter_box.value:
            self.go_to("runs")
        else:
            super().action_clear()

    def _open(self, name: str, queue: str | None = None) -> None:
        self._from_table = self._just_finished = None
        self._run_name, self._queue_name, self.grading, self._view.last_graded = name, queue, None, None
        self._filter_box.clear()
        self._view.show_nothing([safe(f"Reading {name}…", MUTED)])
        self._load()

    def project_changed(self, before: Snapshot) -> None:
        if self.snapshot.drift is not before.drift:
            self._sources, self._origin = sources_of(self.session.dataset), None
        if self.grading is None:
            self._load()
        elif before.loaded:
            self._reload_soon()

    def _reload_soon(self) -> None:
        if self._reload:
            self._reload.stop()
        self._reload = self.set_timer(SECONDS_BEFORE_RELOAD, self._load)

    def _load(self) -> None:
        if self._unsaved:
            self._reload_soon()
            return
        project, name, given = self.session.project, self._run_name, self._grades_given
        queue, keeping = self._queue_name, [one.key for one in self.grading.trials] if self.grading else []

        def loaded(grading: GradingCursor | None) -> None:
            if given == self._grades_given:  # Otherwise it is already out of date, and another load is due.
                self._adopt(grading)

        self.read("run", lambda: open_cursor(project, name, queue, keeping), loaded, self._unreadable)

    def _adopt(self, fresh: GradingCursor | None) -> None:
        if fresh is None:
            self._view.show_nothing(
                [safe("There is no run to grade yet.\n"), self.offer("app.sample", "draw a sample and run it")]
            )
            return
        if self._from_table:
            fresh.work_through(self._listed(fresh, range(len(fresh.trials))))
            fresh.return_to(self._from_table.current, "")
        if old := self.grading:
            fresh.steps = old.steps
            if self._filter_box.value:  # A trial stays in a filtered queue when its new grade no longer matches.
                kept = {old.trials[position].key for position in old.queue}
                fresh.work_through(self._listed(fresh, (at for at, one in enumerate(fresh.trials) if one.key in kept)))
            if old.queue:
                fresh.return_to(old.current.attempt, old.line)
        self.grading, self._run_name, self._queue_name = fresh, fresh.run.name, fresh.source.name
        if self._filter_box.value and not old:
            self.on_input_changed()
        self._draw()

    def _unreadable(self, error: Failure) -> None:
        self.grading = self._run_name = None
        self._view.show_nothing([safe(f"✗ {explain(error)}\n", BAD), self.offer("grade.choose-run", "choose a run")])

    def on_input_changed(self) -> None:
        if not (grading := self.grading):
            return
        query, self._just_finished = self._filter_box.value, None

        def narrowed(positions: list[int], refusal: str = "") -> None:
            if grading is not self.grading:
                self.on_input_changed()
                return
            self._refusal = refusal
            grading.work_through(self._listed(grading, positions))
            self._draw()

        def refused(error: Failure) -> None:
            narrowed([], explain(error))

        self.read("filter", lambda: matching(grading.trials, query, self.session.project), narrowed, refused)

    def _draw(self) -> None:
        grading = self._grading
        if not grading.queue:
            nothing = "No trial matches." if grading.trials else f"{grading.run.name} has no trial in this queue."
            offers = self.offer("grade.choose-queue", "choose a queue"), self.offer("grade.choose-run", "choose a run")
            self._view.show_nothing([safe(f"{(self._filter_box.value and self._refusal) or nothing}\n"), *offers])
            return
        self._view.show(grading, self.size.width)
        if (origin := grading.current.case.source) and origin != self._origin:
            self._origin, sources, show = origin, self._sources, partial(self._view.show_source, origin)
            self.read("source", lambda: list(source_blocks(sources, origin)), show)

    @property
    def _grading(self) -> GradingCursor:
        if self.grading is None:
            raise UsageError("There is no run to grade.", remedy=f"{self.session.key('app.sample')} goes to Sample.")
        return self.grading

    def _moved(self, graded: str | None = None) -> None:
        grading = self._grading
        self._just_finished = None if graded == grading.current.attempt else graded
        bookmark = Bookmark(grading.run.name, grading.current.attempt, grading.line, grading.source.name)
        self.session.work.write(lambda: save_bookmark(self.session.project, bookmark))
        self._draw()

    def _give(self, grade: Grade, *, undoable: bool = True) -> None:
        """The screen moves on at once, and the grade joins the queue of writes."""
        grading = self._grading
        before = grading.current
        if grade == Grade.of(before) and not grading.waits(before):
            return
        grading.give(grade, undoable=undoable)
        self._view.last_graded = None if open_lines(grading.current) else grading.current
        self._grades_given += 1
        self._unsaved += 1

        def saved(_: object) -> None:
            self._unsaved -= 1
            self._reload_soon()

        def lost(error: Failure) -> None:
            saved(None)
            self.notify(f"The grade of {before.case.id} was not saved. {explain(error)}", severity="error", timeout=30)

        self.session.work.write(lambda: replace_grade(grading.run, before, grade, grading.queue_name), saved, lost)

    def _move_line(self, step: int) -> None:
        before, self._just_finished = self._grading.line, None
        self._grading.move_line(step)
        if self._grading.line != before:
            self._moved()

    def _visit(self, place: int) -> None:
        self._grading.visit(place)
        self._moved()
