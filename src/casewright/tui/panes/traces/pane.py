"""The Traces pane's keys, and what each does to the current trace or failure mode."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, TypeVar

from textual.binding import BindingType

from casewright.base.errors import UsageError
from casewright.operations.answers import Answer
from casewright.operations.catalog import operation_of
from casewright.operations.traces import cases, definitions, modes, reading
from casewright.runs.records import StoredRun
from casewright.traces.batch import batches
from casewright.traces.cases.coverage import Gap
from casewright.traces.cases.promotion import TAG
from casewright.traces.modes.summary import Mode, known_modes
from casewright.traces.reading.filters import filters_in
from casewright.traces.reading.trace import Trace
from casewright.tui.dialogs.form import Answers, Form, Question, listed, unlisted
from casewright.tui.dialogs.notice import Notice
from casewright.tui.dialogs.picker import Picker
from casewright.tui.display import WARN, safe
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext, ask, drawn
from casewright.tui.panes.runs.forms import ask_to_run, last_choices
from casewright.tui.panes.traces.browser import TraceBrowser
from casewright.tui.panes.traces.import_form import begin_import
from casewright.tui.panes.traces.listings import GAPS, MODES, RANDOM, ListedTraces
from casewright.tui.panes.traces.promotion_form import PromotionForm
from casewright.tui.panes.traces.trends import ask_for_trend
from casewright.tui.panes.traces.views import Listed, metadata_blocks
from casewright.tui.work import BackgroundTask

T = TypeVar("T")


class TracesPane(TraceBrowser):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("traces.pass", "p", "Pass the trace, and go to the next", "pass", action="judge('pass')"),
        key("traces.fail", "f", "Fail the trace, and go to the next", "fail", action="judge('fail')"),
        key("traces.note", "c", "Fail the trace, with a note and modes on the current step", "note"),
        key("traces.accept", "a", "Accept the proposed mode", "accept"),
        key("traces.reject", "x", "Reject the proposed mode", "reject", action="accept(True)"),
        key("traces.open", "enter", "List the traces of the mode or gap, or go into the trace", "open", typing=True),
        key("traces.promote", "n", "Make cases of the trace, the marked traces or the mode's", "make case"),
        key("traces.modes", "M", "List the failure modes, or the traces again", "failure modes"),
        key("traces.mark-all", "asterisk", "Mark every listed trace, or none"),
        key("traces.run", "r", "Run the cases that were made of traces", "run cases"),
        key("traces.sample", "d", "Draw a sample to read", "sample"),
        key("traces.random", "Q", "Read in the random order, whose grades correct a judge's count"),
        key("traces.trend", "t", "Plot a failure mode, errors, latency or cost, by time or metadata", "trend"),
        key("traces.metadata", "m", "Show the trace's whole metadata"),
        key("traces.similar", "tilde", "List the traces that are like this one"),
        key("traces.define", "equals_sign", "Define a failure mode"),
        key("traces.gaps", "H", "List the traffic that no case covers, or the traces again"),
        key("traces.propose", "I", "Have a model propose modes for the notes"),
        key("traces.rubric", "L", "Make the mode a rubric line"),
        key("traces.count", "R", "Have its judge or check count the mode over the batch"),
        key("traces.batch", "O", "Choose another batch"),
        key("traces.import", "i", "Import traces", "import"),
    ]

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
        note = partial(operation_of(reading.note), WorkbenchContext.quiet(self.session), given)

        def passed(answer: Answer[Trace]) -> None:
            self._noted(trace, answer)
            self.list.action_move(1)

        if verdict == "pass" and (lost := reading.lost_by_passing(trace)):
            asked = [safe(f"You failed it, and passing it takes back {lost}.", WARN)]
            title = f"Pass {trace.name} after all?"
            self.session.ask(Form(self.session, title, [], lambda _: note(), passed, cost=lambda _: iter([asked])))
        else:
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
        def added(then_run: bool) -> None:
            self.list.clear_marks()
            if then_run:
                self._ask_to_run()

        chosen: dict[str, Any]
        if isinstance(row := self.require_current(), Mode) and not row.is_proposed:
            title, chosen = f"Make cases of the traces with {row.name}", {"mode": row.name}
        else:
            current = self._require(Trace)
            first, *more = (one for one in self.list.chosen if isinstance(one, Trace))
            title = f"Make cases of {1 + len(more):,} traces" if more else f"Make a case of {first.name}"
            chosen = {"run": first.run.name, "trace": first.name, "more": [f"{x.run.name}/{x.name}" for x in more]}
            chosen["step"] = first.grade.step or self._step if first is current and not more else None
        self.session.ask(PromotionForm(self.session, title, chosen, added))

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
        name = self.list.current.name if isinstance(self.list.current, Mode) else None
        ask(self.session, definitions.define, "Define a failure mode", asked, lambda _: self._list(MODES), mode=name)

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
        if self._listing is listing:
            self._go_back()
        else:
            self._list(listing)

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
        elif self.list.marks or self.filter_box.value or self._listing == ListedTraces():
            super().action_clear()
        else:
            self._go_back()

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
        mode, run, here = self._require(Mode), self._require_batch().name, WorkbenchContext(self.session)
        title, given = f"Count {mode.name}", dict[str, Any](run=run, mode=mode.name)
        if mode.defined and mode.defined.check:  # There is no judge to choose, and nothing to pay.
            job = BackgroundTask(title)
            count = partial(operation_of(modes.count), WorkbenchContext(self.session, job), given)
            self.session.work.background(job, count, lambda _: self.refill())
            return
        usual = last_choices(self.session)
        others = sorted([*here.settings.judges, *here.settings.targets], key=lambda name: name == usual["target"])
        given["judge"] = usual["judge"] or next(iter(others), None)
        ask(self.session, modes.count, title, ["judge", "max_calls"], lambda _: self.refill(), **given)

    def _open_batch(self, run: StoredRun) -> None:
        self._batch, self._listing, self._left = run, ListedTraces(), []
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
        self._require(Trace)
        super().action_mark()

    def action_mark_all(self) -> None:
        self._require(Trace)
        super().action_mark_all()

    def action_copy(self) -> None:
        self.copy(self.require_current().name, "its name")
