"""What the Runs pane shows: the runs, the current one's figures, and its trials."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from textual.app import ComposeResult
from textual.containers import Container
from textual.widget import Widget

from casewright.base.text import has_words
from casewright.grids.grid import arms_of
from casewright.results.figures.summary import summary_of
from casewright.results.table.table import TrialTable
from casewright.runs.records import StoredRun, list_runs, open_run
from casewright.tui.display import Block, safe
from casewright.tui.panes.overview_pane import OverviewPane
from casewright.tui.panes.runs.folds import ListedRun, folded
from casewright.tui.panes.runs.tables import KeptRuns
from casewright.tui.panes.runs.trial_list import TrialPreview
from casewright.tui.panes.runs.trials import Listing, TrialsView
from casewright.tui.panes.runs.views import comparison_blocks, fold_blocks, run_blocks, run_header, run_row
from casewright.tui.session import Payload, Session, ShowRun
from casewright.tui.snapshot import Snapshot
from casewright.tui.widgets.row_list import RowList
from casewright.tui.work import BackgroundTask

TALL, WIDE = 34, 120
"""From either on, there is room for the current run's trials."""


class RunBrowser(OverviewPane[ListedRun]):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    RunBrowser #below { height: 1fr; layout: vertical; }
    RunBrowser #below Panel { height: 1fr; }
    RunBrowser #preview, RunBrowser.-open > #overview { display: none; }
    RunBrowser.-roomy #preview { display: block; }
    .-wide RunBrowser #below { layout: horizontal; }
    .-wide RunBrowser #below .detail { width: 9fr; }
    .-wide RunBrowser #preview { width: 10fr; }
    """
    FILTER_HINT = "words of a run's name or target"

    def __init__(self, session: Session) -> None:
        super().__init__(session, RowList(run_row, lambda row: (row.name, bool(row.inner)), header=run_header))
        self._base: str | None = None
        self._opened: set[str | None] = set()
        self._runs: list[ListedRun] = []
        self._is_wanted: Callable[[StoredRun], bool] = lambda _: False
        """The cursor goes to such a run once it is listed."""
        self._kept = KeptRuns()
        self._preview = TrialPreview()
        self._preview.id = "preview"
        self.trials = TrialsView(session, self._kept, self._trials_closed)

    def compose(self) -> ComposeResult:
        yield Container(self.list, Container(self.detail, self._preview, id="below"), id="overview")
        yield from (self.filter_box, self.trials)

    @property
    def home(self) -> Widget:
        return self.trials.list if self.trials.display else self.list

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """While the trials are open, the keys are theirs."""
        return not self.trials.display

    def catch_up(self) -> None:
        super().catch_up()
        self.trials.catch_up()

    def on_resize(self) -> None:
        if (is_roomy := self.size.height >= TALL or self.size.width >= WIDE) != self.has_class("-roomy"):
            self.set_class(is_roomy, "-roomy")
            self.on_cursor_moved()

    def project_changed(self, before: Snapshot) -> None:
        self.refill()

    def receive(self, payload: Payload) -> None:
        if isinstance(payload, ShowRun):
            if self.trials.display:
                self.trials.close()
            self._base = payload.baseline or self._base
            self._is_wanted = lambda run: payload.name in (run.name, ListedRun(run).grid)
            self.filter_box.clear()
            self.refill()

    def refill(self, *, keep_place: bool = True) -> None:
        """The names come first, since totals that are not in the cache take a while."""
        query, known = self.filter_box.value, {row.run.name: row.summary for row in self._runs}

        def look() -> list[ListedRun]:
            runs = list_runs(self.session.project, holdout=True)
            found = (run for run in runs if has_words(f"{run.name} {run.header.arm.target}", query))
            return [ListedRun(run, known.get(run.name)) for run in found]

        def show(rows: list[ListedRun], *, keep_place: bool = True) -> None:
            self._runs = rows
            self._show(keep_place=keep_place)

        def listed(rows: list[ListedRun]) -> None:
            show(rows, keep_place=keep_place)
            self.read(
                "totals", lambda: [ListedRun(one.run, summary_of(one.run)) for one in rows], show, self.undescribed
            )

        self.read("list", look, listed, self.refused)

    def _show(self, *, keep_place: bool = True) -> None:
        """What a filter finds is never folded away."""
        if wanted := [row for row in self._runs if self._is_wanted(row.run)]:
            self._is_wanted = lambda _: False
            self._opened.add(wanted[0].fold)
        rows = self._runs if self.filter_box.value else list(folded(self._runs, self._opened))
        self.list.show(rows, self._when_empty(), keep_place=keep_place)
        if rows or not self.filter_box.value:
            self.fit_list(len(rows) + 1 if rows else 0)  # With its header.
        if wanted:
            place = [None if row.inner else row.name for row in rows].index(wanted[0].name)
            # Of a new grid, the answer is its table and not one of its arms.
            folds = (index for index, row in enumerate(rows) if row.inner and row.grid and row.grid == wanted[0].grid)
            self.list.move_to(next(folds, place) if wanted[1:] else place)

    def _when_empty(self) -> list[Block]:
        if self.filter_box.value:
            return self.no_match("No run")
        offers = [self.offer("runs.start", "run every case"), self.offer("app.sample", "draw a sample and run that")]
        return self.without_cases() or [safe("There are no runs yet.\n"), *offers]

    def on_cursor_moved(self) -> None:
        row, base, kept = self.list.current, self._base, self._kept
        hint = " · move to another run" if row and row.name == base else ""
        self.list.entitle(f"Runs · against {base}{hint}" if base else "Runs", self.position())
        if row is None:
            self.show_detail("", list)
        elif row.inner:
            self.show_detail(row.name, lambda: fold_blocks(row))
        elif base is None or base == row.run.name:
            grade = partial(self.offer, "runs.grade")
            self.show_detail(row.run.name, lambda: run_blocks(*kept.results([row.run]), grade=grade))
        else:
            blame = self.offer("runs.blame", "blame: find which hunk moved each case")

            def compared() -> Iterable[Block]:
                both = kept.results([open_run(self.session.project, name) for name in (base, row.run.name)])
                return comparison_blocks(*both, blame=blame)

            self.show_detail(f"{base} → {row.run.name}", compared)
        if self.has_class("-roomy"):
            self._preview_trials(row)
        self.leave_out(*self._needless_keys(row))

    def _needless_keys(self, row: ListedRun | None) -> Iterator[str]:
        if row is None:
            yield from ("runs.grade", "runs.plot", "runs.report", "runs.save", "pane.edit")
        if row is None or row.inner:
            yield from ("runs.compare", "runs.regrade")
        if row is None or not row.run.header.experiment:
            yield "runs.arms"
        if row is None or row.inner or self._base in (None, row.name):
            yield "runs.blame"
        if row is None or all(one.summary and one.summary.complete for one in row.inner or [row]):
            yield "runs.resume"

    def _preview_trials(self, row: ListedRun | None) -> None:
        def show(table: TrialTable | None) -> None:
            self._preview.entitle("Trials, failures first" if table else "")
            hidden = (
                [safe("This is a run of test cases, so its trials stay hidden.")]
                if row and row.run.header.holdout
                else []
            )
            self._preview.show_groups(
                table.groups if table else [], table.arms if table else [""], hidden, from_top=True
            )

        def look() -> TrialTable | None:
            table = self._kept.table(runs) if row and (runs := self._tabled(row)) else None
            return table if table and table.groups else None

        self.read("preview", look, show, lambda _: show(None))

    def _tabled(self, row: ListedRun) -> list[StoredRun]:
        """The runs whose trials a row stands for. For a suite, those of the newest that is no holdout."""
        if not row.inner:
            base = [] if self._base in (None, row.name) else [open_run(self.session.project, str(self._base))]
            return [*base, row.run]
        shown = [one.run for one in row.inner if not one.run.header.holdout]
        newest = max(shown, key=lambda run: run.header.at, default=None)
        return (arms_of(newest) or [newest]) if newest else []

    async def _open_trials(self, runs: Callable[[], list[StoredRun]]) -> None:
        """Awaited, so that the next key meets the table."""
        with self.session.work.showing(BackgroundTask("Reading the trials")):
            listing = await asyncio.to_thread(lambda: Listing.first(self._kept.table(runs())))
        self.screen.minimize()
        self.add_class("-open")
        self.filter_box.display = False
        self.trials.open(listing)

    def _trials_closed(self) -> None:
        self.screen.minimize()
        self.remove_class("-open")
        self.filter_box.display = bool(self.filter_box.value)
        self.screen.set_focus(self.list)
        self.refill()
