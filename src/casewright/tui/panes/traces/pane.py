"""The Traces pane. Its list holds a batch's traces, a page at a time, or else its failure modes or its gaps."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, TypeVar

from textual.binding import BindingType

from casewright.base.errors import UsageError
from casewright.base.queries import Vocabulary
from casewright.base.text import counted
from casewright.files.storage.files import stamp
from casewright.operations.answers import Answer
from casewright.operations.catalog import operation_of
from casewright.operations.traces import cases, definitions, modes, reading
from casewright.runs.modes.definitions import read_modes
from casewright.runs.records import StoredRun
from casewright.traces.batch import batches
from casewright.traces.cases.coverage import Gap
from casewright.traces.cases.promotion import TAG
from casewright.traces.modes.summary import Mode, ModeSummary, known_modes
from casewright.traces.monitoring.trend import TrafficTrend
from casewright.traces.reading.filters import VOCABULARY, filters_in
from casewright.traces.reading.trace import PAGE, Trace
from casewright.tui.dialogs.form import Answers, Form, Question, listed, unlisted
from casewright.tui.dialogs.notice import Notice
from casewright.tui.dialogs.picker import Picker
from casewright.tui.display import BLANK, MUTED, WARN, Block, Clipped, dotted, safe
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext, ask, drawn
from casewright.tui.panes.list_pane import ListPane
from casewright.tui.panes.runs.forms import ask_to_run
from casewright.tui.panes.traces.import_form import begin_import
from casewright.tui.panes.traces.listings import GAPS, MODES, RANDOM, ListedTraces
from casewright.tui.panes.traces.promotion_form import PromotionForm
from casewright.tui.panes.traces.trends import ask_for_trend, mode_trends, trend_blocks
from casewright.tui.panes.traces.views import (
    Listed,
    gap_blocks,
    identity,
    listed_row,
    metadata_blocks,
    mode_blocks,
    noted_steps,
)
from casewright.tui.session import Session
from casewright.tui.snapshot import Snapshot
from casewright.tui.views.conversation import ConversationKeys, ConversationView
from casewright.tui.widgets.row_list import RowList
from casewright.tui.work import BackgroundTask

T = TypeVar("T")


class TracesPane(ListPane[Listed], ConversationKeys):
    SCOPED_CSS = False
    DEFAULT_CSS = "TracesPane Panel.home { height: 7; } .-wide TracesPane Panel.home { height: 1fr; }"
    FILTER_HINT = "words, since:7d, mode:NAME, tool:NAME, error:yes, meta:KEY=VALUE"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("traces.pass", "p", "Pass the trace, and go to the next", "pass", action="judge('pass')"),
        key("traces.fail", "f", "Fail the trace, and go to the next", "fail", action="judge('fail')"),
        key("traces.note", "c", "Fail the trace, with a note and modes pinned to the step under the cursor", "note"),
        key("traces.promote", "n", "Make a case of the trace", "make case"),
        key("traces.run", "r", "Run the cases that were made of traces", "run cases"),
        key("traces.sample", "d", "Draw a sample to read", "sample"),
        key("traces.random", "Q", "Read in the random order, whose grades correct a judge's count"),
        key("traces.modes", "M", "List the failure modes, or the traces again", "failure modes"),
        key("traces.trend", "t", "Plot a failure mode, errors, latency or cost, by day, week or metadata", "trend"),
        key("traces.metadata", "m", "Show the trace's whole metadata"),
        key("traces.similar", "tilde", "List the traces that are like this one"),
        key("traces.define", "equals_sign", "Define a failure mode"),
        key("traces.gaps", "H", "List the traffic that the dataset does not cover, or the traces again"),
        key("traces.open", "enter", "List the traces of the mode or gap, or go into the trace", typing=True),
        key("traces.propose", "I", "Have a model propose modes for the notes"),
        key("traces.accept", "a", "Accept the proposed mode"),
        key("traces.reject", "x", "Reject the proposed mode", action="accept(True)"),
        key("traces.rubric", "L", "Make the mode a rubric line"),
        key("traces.count", "R", "Have its judge or check count the mode over the batch"),
        key("traces.batch", "O", "Choose another batch"),
        key("traces.import", "i", "Import traces"),
    ]

    def __init__(self, session: Session) -> None:
        self._trends: dict[str, TrafficTrend | str] = {}
        super().__init__(session, RowList(partial(listed_row, self._trends), identity))
        self.detail = self.view = ConversationView(classes="detail")
        self._batch: StoredRun | None = None
        self._listing, self._wanted, self._job = ListedTraces(), PAGE, BackgroundTask("")
        self._review: ModeSummary | None = None
        self._counts: dict[str, list[str]] = {}
        self._by, self._traffic = "day", 0
        self._stamp = self._shown = ""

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
            self.list.show(rows, self._when_empty(), keep_place=keep_place)

        if not keep_place:
            self.list.show([], [safe("Reading…", MUTED)])
        self.read("list", look, show, self.refused)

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
        self._listing = listing
        self.screen.set_focus(self.list)
        self.refill(keep_place=False)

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
            self.view.show_message(list(self._describe(row)))

    def _show_trace(self, trace: Trace) -> None:
        """It opens at its note, or else at the first answer, since the first step that went wrong is sought."""
        remark = [] if trace.grade.step else [safe(reading.remark_on(trace), WARN)]
        remark += [safe(said, WARN) for said in reading.findings_on(trace)]
        self.view.entitle(trace.name, reading.facts_of(trace))
        self.view.show_steps(noted_steps(trace), trace.row.attempt, after=remark)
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

    @property
    def _step(self) -> int | None:
        return self.view.step.number if self.view.step else None

    def _require(self, kind: type[T]) -> T:
        if isinstance(row := self.require_current(), kind):
            return row
        wanted = "a trace" if kind is Trace else "a failure mode"
        raise UsageError(f"That key acts on {wanted}. {self.session.key('traces.modes')} switches the list.")

    def _require_batch(self) -> StoredRun:
        if not self._batch:
            raise UsageError(f"There are no traces yet. {self.session.key('traces.import')} imports some.")
        return self._batch

    def _replace(self, trace: Trace) -> None:
        def swapped(row: Listed) -> Listed:
            return trace if isinstance(row, Trace) and row.row.attempt == trace.row.attempt else row

        if self._listing is MODES:
            self.refill()
        else:
            self.list.show(list(map(swapped, self.list.rows)))

    def _noted(self, before: Trace, answer: Answer[Trace]) -> None:
        # An earlier key may have graded it since this one was pressed.
        rows = (row for row in self.list.rows if isinstance(row, Trace) and row.row.attempt == before.row.attempt)
        before = next(rows, before)
        self._replace(answer.value)
        undo = partial(before.graded, before.grade)
        self.session.changed(f"{before.name}: {answer.value.verdict}", lambda: self.session.soon(self._replace, undo()))

    def action_judge(self, verdict: str) -> None:
        trace = self._require(Trace)
        given = {"run": trace.run.name, "trace": trace.name, "verdict": verdict}
        note = partial(operation_of(reading.note), WorkbenchContext(self.session), given)
        self.session.work.write(note, partial(self._noted, trace))
        self.list.action_move(1)

    def action_note(self) -> None:
        """On a step that has a note, the form edits that note. On another, it adds one."""
        trace, step = self._require(Trace), self._step
        grade = trace.grade
        edited = next((one for one in grade.comments if one.step == step or not grade.step), None)
        offered = grade.modes if edited or not grade.step else ()

        def write(answers: Answers) -> Answer[Trace]:
            said: dict[str, Any] = {"message": answers["note"], "mode": listed(answers["modes"]), "step": step}
            without = replace(grade, modes=() if offered else grade.modes)
            rest = without.with_comments(one for one in grade.comments if one != edited)
            return reading.noted(trace, rest, verdict="fail", **said)

        questions = [
            Question("note", edited.text if edited else "", "what went wrong"),
            Question("modes", unlisted(offered), "optional", suggestions=known_modes(trace.run)),
        ]
        self.session.ask(
            Form(self.session, f"Trace {trace.name}, step {step}", questions, write, partial(self._noted, trace))
        )

    def action_promote(self) -> None:
        trace = self._require(Trace)
        self.session.ask(PromotionForm(self.session, trace, trace.grade.step or self._step, self._ask_to_run))

    def action_metadata(self) -> None:
        trace = self._require(Trace)
        self.session.ask(Notice(f"Trace {trace.name}", list(metadata_blocks(trace))))

    def action_similar(self) -> None:
        trace = self._require(Trace)
        self._list(ListedTraces(f"like {trace.name}", cases.similar, like=(trace.run.name, trace.name)))

    def action_trend(self) -> None:
        def chosen(by: str) -> None:
            self._by = by
            if self._listing is MODES:
                self.refill()

        self._require_batch()
        name = self.list.current.name if isinstance(self.list.current, Mode) else None
        ask_for_trend(self.session, name, self._by, self.filter_box.value, chosen)

    def action_define(self) -> None:
        asked = ["mode", "description", "line", "check"]
        ask(self.session, definitions.define, "Define a failure mode", asked, lambda _: self._list(MODES))

    async def action_run(self) -> None:
        await self.session.work.written()
        self._ask_to_run()

    def _ask_to_run(self) -> None:
        ask_to_run(self.session, "Run the cases that were made of traces", tag=[TAG])

    def action_sample(self) -> None:
        def done(answer: Answer[list[Trace]]) -> None:
            self._list(ListedTraces("sample", names=[one.name for one in answer.value]))

        given: dict[str, Any] = filters_in(self.filter_box.value) | {"run": self._require_batch().name}
        ask(self.session, reading.sample, "Draw a sample to read", ["size", "seed"], done, **given)

    def _toggle(self, listing: ListedTraces) -> None:
        self._list(ListedTraces() if self._listing is listing else listing)

    def action_random(self) -> None:
        self._toggle(RANDOM)

    def action_modes(self) -> None:
        self._toggle(MODES)

    def action_gaps(self) -> None:
        self._toggle(GAPS)

    def action_clear(self) -> None:
        if self.view.has_focus:
            self.screen.minimize()
            self.screen.set_focus(self.list)
        elif self.filter_box.value or self._listing == ListedTraces():
            super().action_clear()
        else:
            self._list(ListedTraces())

    def action_open(self) -> None:
        if isinstance(row := self.require_current(), Trace):
            self.screen.set_focus(self.view)
        elif isinstance(row, Mode) and not row.is_proposed:
            self._list(ListedTraces(row.name, mode=row.name))
        else:
            names = row.traces if isinstance(row, Gap) else [one.name for one in row.traces]
            self._list(ListedTraces(row.name, names=names))

    def action_propose(self) -> None:
        run = self._require_batch().name
        ask(self.session, modes.propose, "Propose failure modes", ["target"], lambda _: self._list(MODES), run=run)

    def _undoable(self, what: str) -> tuple[str, Mode, Callable[[object], None]]:
        """The batch and the mode under the cursor, and what to call once that mode has been changed."""
        run, mode = self._require_batch(), self._require(Mode)
        restore = modes.undo_for(run, mode)

        def undo() -> None:
            restore()
            self.session.soon(self.refill)

        def changed(_: object) -> None:
            self.session.changed(f"{mode.name}: {what}", undo)
            self.refill()

        return run.name, mode, changed

    def action_accept(self, reject: bool = False) -> None:
        run, mode, changed = self._undoable("rejected" if reject else "accepted")
        self.session.work.write(
            partial(modes.accept, WorkbenchContext(self.session), run, mode.name, reject=reject), changed
        )

    def action_rubric(self) -> None:
        run, mode, changed = self._undoable("made a rubric line")
        self.session.work.write(partial(modes.rubric, WorkbenchContext(self.session), run, mode.name), changed)

    def action_edit(self) -> None:
        run, mode, changed = self._undoable("reworded")
        if mode.defined and mode.defined.check:
            written: dict[str, Any] = {"mode": mode.name, "description": mode.defined.description}
            ask(self.session, definitions.define, mode.name, ["description", "check"], changed, **written)
        else:
            given: dict[str, Any] = {"run": run, "mode": mode.name, "line": mode.line}
            ask(self.session, modes.rubric, f"The rubric line of {mode.name}", ["line"], changed, **given)

    def action_count(self) -> None:
        mode, settings = self._require(Mode).name, WorkbenchContext(self.session).settings
        judge = settings.defaults.judge or next(iter([*settings.judges, *settings.targets]), None)
        given: dict[str, Any] = {"run": self._require_batch().name, "mode": mode, "judge": judge}
        ask(self.session, modes.count, f"Count {mode}", ["judge", "max_calls"], lambda _: self.refill(), **given)

    def _open_batch(self, run: StoredRun) -> None:
        self._batch = run
        self._list(ListedTraces())

    def action_batch(self) -> None:
        options = [(run.name, run) for run in batches(self.session.project)]
        self.session.ask(Picker(self.session, "Choose a batch", options, self._open_batch))

    def action_import(self) -> None:
        def done(answer: Answer[StoredRun]) -> None:
            self._open_batch(answer.value)
            self.session.ask(Notice("Import traces", list(drawn(answer.text))))

        begin_import(self.session, done)

    def action_scroll_detail(self, rows: int) -> None:
        self.view.action_move(1 if rows > 0 else -1)

    def action_mark(self) -> None:
        raise UsageError("Nothing in this pane acts on marked rows.")

    def action_copy(self) -> None:
        self.copy(self.require_current().name, "its name")
