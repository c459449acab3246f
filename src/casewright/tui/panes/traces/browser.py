"""What the Traces pane shows: a batch's traces, a page at a time, or else its failure modes or its gaps."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from textual.content import Content

from casewright.base.errors import explain
from casewright.base.queries import Vocabulary
from casewright.base.text import counted
from casewright.files.storage.files import stamp
from casewright.operations.traces import cases, reading
from casewright.runs.modes.definitions import read_modes
from casewright.runs.records import StoredRun
from casewright.traces.batch import batches
from casewright.traces.cases.coverage import Gap
from casewright.traces.modes.summary import Mode, ModeSummary
from casewright.traces.monitoring.trend import TrafficTrend
from casewright.traces.reading.filters import VOCABULARY
from casewright.traces.reading.trace import PAGE, Trace
from casewright.tui.display import BLANK, MUTED, WARN, Block, Clipped, Columns, dotted, heading, safe
from casewright.tui.operations import WorkbenchContext
from casewright.tui.panes.list_pane import ListPane
from casewright.tui.panes.traces.listings import GAPS, MODES, RANDOM, ListedTraces
from casewright.tui.panes.traces.trends import mode_trends, trend_blocks
from casewright.tui.panes.traces.views import (
    Listed,
    example_blocks,
    fact_blocks,
    gap_blocks,
    identity,
    listed_header,
    listed_row,
    mode_blocks,
    noted_steps,
)
from casewright.tui.session import Session
from casewright.tui.snapshot import Snapshot
from casewright.tui.views.conversation import ConversationKeys, ConversationView
from casewright.tui.widgets.row_list import Place, RowList
from casewright.tui.work import BackgroundTask

EXAMPLES = 20
READING = [safe("Reading…", MUTED)]


class TraceBrowser(ListPane[Listed], ConversationKeys):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    TraceBrowser Panel.home { height: 8; }
    .-wide TraceBrowser Panel.home, TraceBrowser.-empty Panel.home { height: 1fr; }
    .-wide TraceBrowser.-modes > Container { layout: vertical; }
    TraceBrowser.-modes Panel.home { max-height: 30%; }
    TraceBrowser.-empty .detail { display: none; }
    """
    FILTER_HINT = "words, since:7d, mode:NAME, tool:NAME, error:yes, meta:KEY=VALUE"

    def __init__(self, session: Session) -> None:
        self._trends: dict[str, TrafficTrend | str] = {}
        rows = RowList(partial(listed_row, self._trends), identity, header=self._header)
        super().__init__(session, rows)
        self.detail = self.view = ConversationView(classes="detail")
        self._batch: StoredRun | None = None
        self._listing, self._wanted, self._job = ListedTraces(), PAGE, BackgroundTask("")
        self._left: list[tuple[ListedTraces, int, Place[Listed]]] = []
        """The lists that led to this one, each with how many rows it had asked for."""
        self._review: ModeSummary | None = None
        self._counts: dict[str, list[str]] = {}
        self._by, self._traffic = "day", 0
        self._stamp = self._shown = ""

    def _header(self, width: int) -> Content:
        return listed_header(self.list.current, width)

    def project_changed(self, before: Snapshot) -> None:
        """Notes change the project too, and a filtered row must not vanish while it is being read."""
        if not self._batch or self._stamp != stamp(self._batch.trials_file):
            self.refill()

    def vocabulary(self) -> Vocabulary:
        return {**VOCABULARY, "mode": lambda: read_modes(self.session.project)}

    def on_unmount(self) -> None:
        self._job.stop.set()

    def refill(self, *, keep_place: bool = True) -> None:
        self._job.stop.set()  # A filter that finds little reads the whole batch.
        self._job, self._wanted = BackgroundTask(""), self._wanted if keep_place else PAGE
        listing, query, chosen = self._listing, self.filter_box.value, self._batch
        here = WorkbenchContext.quiet(self.session, self._job)

        def look() -> tuple[StoredRun | None, str, Any]:
            run = chosen if chosen and chosen.folder.exists() else next(iter(batches(here.project)), None)
            if run is None:
                return None, "", []
            stamped, found = stamp(run.trials_file), listing.read(here, run, query, self._wanted)
            if listing is MODES:  # Counting and correcting read files, which the screen's thread must not wait for.
                found = found[0], found[0].size, {name: list(one.sentences()) for name, one in found[1].items()}
            return run, stamped, found

        def show_trends(found: Mapping[str, TrafficTrend | str]) -> None:
            if self._listing is MODES:
                self._trends.clear()
                self._trends.update(found)
                self.list.show(list(self.list.rows), self._when_empty())

        def show(found: tuple[StoredRun | None, str, Any]) -> None:
            self._batch, self._stamp, rows = found
            if self._batch and listing is MODES:
                review, self._traffic, self._counts = rows
                self._review, rows = review, [*review.proposals, *review.modes]
                self.read("trends", partial(mode_trends, here, self._by, query), show_trends)
            for warning in here.warnings if listing.operation in (cases.coverage, cases.similar) else ():
                if not (keep_place or query) and isinstance(warning, str):
                    self.session.warn(warning)
            self._arrange(len(rows) if listing is MODES else 0)
            empty = [safe(cases.NOTHING_COMPARED)] if cases.NOTHING_COMPARED in here.warnings else self._when_empty()
            self.list.show(rows, empty, keep_place=keep_place)

        if query and not keep_place:
            self.list.show([], READING)
        self.read("list", look, show, self.refused)

    def _arrange(self, modes: int) -> None:
        """Modes are few, so their list stands above the detail, which has a trend and traces to show."""
        self.set_class(not self._batch, "-empty")
        self.set_class(bool(modes), "-modes")
        self.list.styles.height = 1 + modes + self.list.gutter.height if modes else None

    def _when_empty(self) -> list[Block]:
        if not self._batch:
            return [safe("There are no traces yet.\n"), self.offer("traces.import", "import some")]
        if self._listing is MODES:
            offers = (
                self.offer("traces.propose", "have a model propose some"),
                self.offer("traces.define", "define one"),
            )
            return [safe("There is no failure mode yet.\n"), *offers]
        return [safe("The dataset covers this traffic." if self._listing is GAPS else "Nothing matches.")]

    def _list(self, listing: ListedTraces) -> None:
        """One that was left on the way here is returned to, at the row that was left."""
        self.list.clear_marks()
        self.screen.set_focus(self.list)
        if listing in (earlier := [one[0] for one in self._left]):
            self._listing, self._wanted, place = self._left[depth := earlier.index(listing)]
            del self._left[depth:]
            self.list.return_to(place)
            self.refill()
            return
        is_beside = self._listing in (MODES, GAPS) and listing in (MODES, GAPS, RANDOM)
        if not is_beside and listing.title != self._listing.title:
            self._left.append((self._listing, self._wanted, self.list.place))
        self._listing = listing
        self.list.show([], READING)
        self.refill(keep_place=False)

    def _go_back(self) -> None:
        self._list(self._left[-1][0] if self._left else ListedTraces())

    def on_cursor_moved(self) -> None:
        rows, row = self.list.rows, self.list.current
        has_more = isinstance(row, Trace) and self._wanted <= len(rows) != len(self._listing.names)
        is_of_all = self._listing.mode or self._listing.like
        title = dotted("all batches" if is_of_all else self._batch.name if self._batch else None, self._listing.title)
        self.list.entitle(title or "Traces", self.position() + "+" * has_more)
        if has_more and self.list.cursor >= len(rows) - PAGE // 4:
            self._wanted *= 2
            self.refill()
        if isinstance(row, Trace):
            self._show_trace(row)
        else:
            self._shown = ""
            has_trend = isinstance(row, Mode) and isinstance(self._trends.get(row.name), TrafficTrend)
            self.view.entitle(row.name if row else "", "trend over all batches" if has_trend else "")
            self._show_described(row)
        self.leave_out(*self._needless_keys(row))

    def _needless_keys(self, row: Listed | None) -> Iterator[str]:
        if not isinstance(row, Trace):
            yield from ("traces.pass", "traces.fail", "traces.note", "traces.run", "traces.sample")
            yield from ("conversation.next-failure", "conversation.unfold", "conversation.find")
        if not (isinstance(row, Trace) or (isinstance(row, Mode) and not row.is_proposed)):
            yield "traces.promote"
        if not isinstance(row, Mode | Gap):
            yield "traces.open"
        if not isinstance(row, Mode):
            yield "pane.edit"
        if not (isinstance(row, Mode) and row.is_proposed):
            yield from ("traces.accept", "traces.reject")
        yield from ["traces.import"] if self._batch else ["traces.modes", "traces.trend"]

    def _show_described(self, row: Mode | Gap | None) -> None:
        """A mode's newest traces follow, since finding them reads the batches."""
        blocks, batch, query = list(self._describe(row)), self._batch, self.filter_box.value
        if not (batch and isinstance(row, Mode) and not row.is_proposed):
            self.view.show_message(blocks)
            return
        here, listing = WorkbenchContext.quiet(self.session, self._job), ListedTraces(mode=row.name)

        def show(examples: list[Block]) -> None:
            if self.list.current is row:
                self.view.show_message([Columns(blocks, [*heading("Its newest traces"), *examples])])

        def look() -> list[Block]:
            return list(example_blocks(listing.read(here, batch, query, EXAMPLES))) or [safe("None.", MUTED)]

        show([])
        self.read("preview", look, show, lambda error: show([safe(explain(error), MUTED)]))

    def _show_trace(self, trace: Trace) -> None:
        """It opens at its note, or else at the first answer, since the first step that went wrong is sought."""
        remark = [safe(said, WARN)] if not trace.grade.step and (said := reading.remark_on(trace)) else []
        remark += [safe(found, WARN) for found in reading.findings_on(trace)]
        self.view.entitle(trace.name, reading.facts_of(trace, with_metadata=False))
        self.view.show_steps(noted_steps(trace), trace.row.attempt, after=[*remark, *fact_blocks(trace)])
        if self._shown != trace.row.attempt:
            self._shown = trace.row.attempt
            self.view.action_first()
            self.view.go_to_step(trace.grade.step or trace.answers[0])

    def _describe(self, row: Mode | Gap | None) -> Iterator[Block]:
        if self._listing is MODES and (review := self._review):
            if isinstance(row, Mode) and not row.is_proposed and (trend := self._trends.get(row.name)):
                yield from [safe(trend, MUTED)] if isinstance(trend, str) else trend_blocks(trend)
                yield BLANK
            yield safe(f"Read {len(review.read):,} of {self._traffic:,}. {review.saturation}", MUTED)
            if review.ungrouped:
                waiting = f"have a model group {counted(len(review.ungrouped), 'failure')} without a mode"
                yield Clipped(self.offer("traces.propose", waiting))
            if isinstance(row, Mode):
                counts = None if row.is_proposed else self._counts.get(row.name)
                yield from (BLANK, self._next_step(row), *map(safe, counts or ()))
                yield from mode_blocks(row)
        elif isinstance(row, Gap):
            yield from (*gap_blocks(row), BLANK, self.offer("traces.open", "list its traces, to make cases of them"))

    def _next_step(self, mode: Mode) -> Block:
        if mode.is_proposed:
            return self.offer("traces.accept", f"accept it; {self.session.key('traces.reject')} rejects it")
        if mode.defined and mode.defined.fingerprint:
            return self.offer("traces.count", f"have {'a judge' if mode.line else 'its check'} count it over the batch")
        return self.offer("traces.rubric", "make it a rubric line")
