"""A run's disputed lines, above what each side said of the current one."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Literal

from textual.binding import BindingType
from textual.content import Content
from textual.widget import Widget

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.grading.judge import work_of
from casewright.judges.disputes import Dispute
from casewright.operations.answers import Answer
from casewright.operations.judges import alignment
from casewright.operations.runs import verdicts
from casewright.review.opinions import Opinions
from casewright.runs.records import StoredRun
from casewright.runs.results import conversation_of, input_of
from casewright.tui.dialogs.dialog import Dialog
from casewright.tui.display import ACCENT, BAD, BLANK, GOOD, MUTED, Block, HangingIndent, SideBySide, cell, line, safe
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext, ask
from casewright.tui.session import Session
from casewright.tui.widgets.row_list import RowList
from casewright.tui.widgets.text_view import TextView

CASE_WIDTH, SIDES_WIDTH = 24, 12


class DisputeDialog(Dialog):
    DEFAULT_CSS = """
    DisputeDialog > #box { width: 100%; height: 1fr; }
    DisputeDialog #box RowList { height: 1fr; }
    DisputeDialog #box TextView, DisputeDialog #box TextView:focus { height: 2fr; border-top: solid $foreground 25%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("dispute.pass", "p", "Correct or settle the grade: it passes", "pass", action="mark('pass')"),
        key("dispute.fail", "f", "Correct or settle the grade: it fails", "fail", action="mark('fail')"),
        key("dispute.reword", "e", "Reword the rubric line", "reword"),
        key("dispute.example", "a", "Keep the person's grade as an example for the judge", "example"),
        key("dispute.switch", "tab", "Move between the lines and the reasons", "scroll"),
    ]

    def __init__(self, session: Session, run: StoredRun, disputes: list[Dispute]) -> None:
        super().__init__(f"Disagreements in {run.name}")
        self._session, self._run, self._disputes = session, run, disputes
        self._list, self._detail = RowList[Dispute](self._row, _identity), TextView()
        self._marked: dict[object, str] = {}
        """These stay listed, so that a wrong key can be put right."""

    def contents(self) -> Iterable[Widget]:
        return self._list, self._detail

    def on_mount(self) -> None:
        self._show(self._disputes)

    def _show(self, disputes: list[Dispute]) -> None:
        if self.is_attached:
            self._list.show(disputes, [safe("No line is disputed.", MUTED)])
            self.on_cursor_moved()

    def _reload(self, _: object = None) -> None:
        """As a write, so that it follows the change."""
        self._session.work.write(
            lambda: alignment.disputes(WorkbenchContext(self._session), self._run.name).value, self._show
        )

    def on_cursor_moved(self) -> None:
        with self._session.work.guarded():
            one = self._list.current
            self._detail.show(list(_blocks(self._run, one)) if one else [], one and _identity(one))

    @property
    def _current(self) -> Dispute:
        if (one := self._list.current) is None:
            raise UsageError("No line is disputed.")
        return one

    def action_mark(self, mark: Literal["pass", "fail"]) -> None:
        one, here, run = self._current, WorkbenchContext(self._session), self._run.name
        case, trial = one.result.key

        def change() -> Any:
            if one.is_between_people or one.line in Opinions.of(one.result).settled:
                return alignment.settle(here, run, case, one.line, mark, trial=trial)
            return verdicts.grade(here, run, case, rubric=[f"{one.line}={mark}"], trial=trial)

        def changed(_: object) -> None:
            self._marked[_identity(one)] = mark
            self._show(list(self._list.rows))

        self._session.work.write(change, changed)
        self._list.action_move(1)

    def action_example(self) -> None:
        one, here = self._current, WorkbenchContext(self._session)
        case, trial = one.result.key
        given: dict[str, Any] = {"run": self._run.name, "case": case, "line": one.line, "trial": trial}

        def keep_if_harmless() -> Answer[int] | None:
            takes_the_draw = alignment.example(here, **given, dry_run=True).value > 1
            return None if takes_the_draw else alignment.example(here, **given)

        def kept(answer: Answer[int] | None) -> None:
            if answer is None:
                ask(self._session, alignment.example, "Give up the random grades?", [], kept, force=True, **given)
            else:
                self.notify(" ".join(map(str, answer.text)))

        self._session.work.write(keep_if_harmless, kept)

    def action_reword(self) -> None:
        one = self._current
        given: dict[str, Any] = {"run": self._run.name, "case": one.result.case.id, "line": one.line, "text": one.text}
        ask(self._session, alignment.reword, f"Reword {one.line}", ["text", "everywhere"], self._reload, **given)

    def action_switch(self) -> None:
        self.focus_next()

    def _row(self, one: Dispute, width: int) -> Content:
        sides, style = "people" if one.is_between_people else f"judge: {one.grader_marks[0].mark}", ""
        if mark := self._marked.get(_identity(one)):
            sides, style = f"now {mark}", ACCENT
        trial = f" #{one.result.trial}" if self._run.header.trials > 1 else ""
        text = cell(f"{one.line} {one_line(one.text)}", width - CASE_WIDTH - SIDES_WIDTH)
        place = cell(f" {one.result.case.id}{trial}", CASE_WIDTH, MUTED)
        return line(text, place, cell(f" {sides}", SIDES_WIDTH, style))


def _identity(one: Dispute) -> object:
    return one.result.attempt, one.line


def _blocks(run: StoredRun, one: Dispute) -> Iterator[Block]:
    yield safe(one.text, "bold")
    sides = [
        line((said.mark, GOOD if said.mark == "pass" else BAD), (f" by {said.who}\n", MUTED), said.why)
        for said in one.grader_marks
    ]
    yield from (SideBySide(left, right) for left, right in zip(sides[::2], [*sides[1::2], BLANK], strict=False))
    reply = conversation_of(run, one.result)
    yield from (BLANK, HangingIndent(safe("input  ", MUTED), safe(input_of(one.result.case))))
    yield HangingIndent(safe("output ", MUTED), safe(work_of(reply) if reply else ""))
