"""The guide's questions, one after another in one box, up to a first run."""

from collections.abc import Iterable
from functools import partial
from typing import ClassVar

from textual.binding import BindingType
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.operations.guide.progress import is_due
from casewright.operations.guide.step import Ending, GuideStep
from casewright.tui.dialogs.completion import CompletingInput
from casewright.tui.dialogs.dialog import Dialog
from casewright.tui.display import BAD, KEY, MUTED, line, safe
from casewright.tui.forms.document import open_document
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext, drawn
from casewright.tui.session import GoTo, Session, ShowRun
from casewright.tui.widgets.row_list import RowList
from casewright.tui.widgets.text_view import TextView
from casewright.tui.work import BackgroundTask, Failure

MOST_OPTIONS_UNSCROLLED = 8
SECONDS_BETWEEN_COUNTS = 0.2
SECONDS_THE_RESULT_SHOWS = 15


def _row(option: tuple[int, str], width: int) -> Content:
    return line((f"{option[0]}  ", KEY), safe(one_line(option[1]))).truncate(width, ellipsis=True)


class _Answer(CompletingInput):
    takes_path = False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "complete" or self.takes_path


class GuideDialog(Dialog):
    DEFAULT_CSS = """
    GuideDialog #box TextView { height: auto; max-height: 45vh; margin-bottom: 1; }
    GuideDialog #question { text-style: bold; }
    GuideDialog #box Input { padding: 0 1; background: $primary 20%; }
    GuideDialog #state { height: auto; min-height: 1; max-height: 5; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("guide.choose", "enter", "Choose", "choose", typing=True),
        key("guide.next", "down", "Next", "next", action="move(1)", typing=True),
        key("guide.previous", "up", "Previous", "previous", action="move(-1)", typing=True),
        key("guide.page-down", "pagedown", "Scroll the text down", action="page(1)"),
        key("guide.page-up", "pageup", "Scroll the text up", action="page(-1)"),
    ]

    def __init__(self, session: Session, job: BackgroundTask, step: GuideStep) -> None:
        super().__init__(step.stage.heading)
        self._session, self._job, self._step = session, job, step
        self._text, self._question, self._state = TextView(), Static(id="question"), Static(id="state")
        self._options = RowList[tuple[int, str]](_row, id)
        self._answer = _Answer("", "", session.project.root)
        self._text.can_focus = self._options.can_focus = False
        self._is_working = False

    def contents(self) -> Iterable[Widget]:
        return self._text, self._question, self._options, self._answer, self._state

    def on_mount(self) -> None:
        self._ask(self._step)
        self.set_interval(SECONDS_BETWEEN_COUNTS, self._count)

    def _ask(self, step: GuideStep) -> None:
        self._step = step
        self.query_one("#box").border_title = step.stage.heading
        self._text.display = bool(step.text)
        self._text.show(list(drawn(step.text, whole=True)), step)
        self._text.refresh(layout=True)
        self._question.update(safe(step.question))
        self._options.styles.height = min(len(step.options), MOST_OPTIONS_UNSCROLLED)
        self._options.show(list(enumerate(step.options, 1)), keep_place=False)
        self._answer.value, self._answer.placeholder = "", f"Type {step.ways}"
        self._answer.takes_path = step.takes_path
        self.refresh_bindings()
        self._state.update("")

    def _count(self) -> None:
        if self._is_working and (job := self._job).total:
            self._state.update(safe(f"{job.label}… {job.done:,} of {job.total:,}", MUTED))

    def on_input_submitted(self) -> None:
        self.action_choose()

    def on_completing_input_ambiguous(self, message: CompletingInput.Ambiguous) -> None:
        self._state.update(safe(one_line(" · ".join(message.names), 300), MUTED))

    def on_row_chosen(self) -> None:
        self._answer.value = ""
        self.action_choose()

    def action_move(self, rows: int) -> None:
        self._answer.value = ""
        self._options.action_move(rows)

    def action_page(self, pages: int) -> None:
        self._text.action_page(pages)

    def action_choose(self) -> None:
        if self._is_working:
            return
        given = self._answer.value.strip() or (str(self._options.cursor + 1) if self._step.options else "")
        self._is_working = True
        self._job.report(0, 0)
        self._state.update(safe("Working…", MUTED))
        self._session.work.write(partial(self._step.answer, given), self._answered, self._failed, self._job)

    def action_close(self) -> None:
        self._job.stop.set()
        super().action_close()

    def _answered(self, reached: "GuideStep | Ending") -> None:
        self._is_working = False
        self._session.look()
        if not self.is_active:
            return
        if isinstance(reached, GuideStep) and reached.document:
            self.action_close()
            open_document(self._session, reached.document)
        elif isinstance(reached, GuideStep):
            self._ask(reached)
        else:
            self.action_close()
            _show_result(self._session, reached)

    def _failed(self, error: Failure) -> None:
        self._is_working = False
        if self.is_active:
            self._state.update(safe(f"✗ {self._session.explain(error)}", BAD))


def _show_result(session: Session, ending: Ending) -> None:
    tally, grade = ending.value.summary.tally, session.key("app.grade")
    session.app.screen.post_message(GoTo("runs", ShowRun(ending.value.results.run.name)))
    onward = "grade the replies" if tally.ungraded else "read each reply beside its grade"
    session.app.notify(f"Your first run: {tally}\nNext, press {grade} to {onward}.", timeout=SECONDS_THE_RESULT_SHOWS)


def open_guide(session: Session, *, unasked: bool = False) -> None:
    """Unasked, it opens only on a project that is empty, or that it has begun."""
    job = BackgroundTask("Setting up")
    here = WorkbenchContext(session, job)

    def begin() -> GuideStep | None:
        if unasked and not is_due(here):
            return None
        from casewright.operations.guide.wizard import Guide  # It needs the engine, and the workbench starts without.

        return Guide(here).begin()

    def begun(step: GuideStep | None) -> None:
        if step:
            session.ask(GuideDialog(session, job, step))
        elif not unasked:
            raise UsageError("This project has had its first run.", remedy=f"{session.key('app.runs')} lists its runs.")

    session.work.read(session.app, "guide", begin, begun, (lambda _: None) if unasked else None)
