"""A form. It stays open until its work succeeds, so an error costs nothing that was typed."""

import asyncio
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from textual import on
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Static, TextArea

from casewright.base.errors import CasewrightError, MissingValueError, UsageError, as_ours
from casewright.base.text import one_line, without_controls
from casewright.tui.dialogs.choice import Choice
from casewright.tui.dialogs.completion import CompletingInput, Lookup, Offers
from casewright.tui.dialogs.dialog import Dialog
from casewright.tui.dialogs.editor import edit_text
from casewright.tui.dialogs.models import ProviderModels
from casewright.tui.display import BAD, MUTED, WARN, Block, safe
from casewright.tui.keys import key
from casewright.tui.session import Session
from casewright.tui.widgets.editor import Editor
from casewright.tui.widgets.text_view import TextView
from casewright.tui.work import BackgroundTask, Failure, spawn

T = TypeVar("T")
Answers = dict[str, str]
Preview = Callable[[Answers], Iterator[Sequence[Block]]]
"""Yields what the answers would do: something quick first, then more."""

SECONDS_BEFORE_PREVIEW = 0.1
MOST_ROWS_UNSCROLLED = 8
EDITOR_ROWS = 8
"""A question of this many rows is a text to work on: its lines are numbered, and it grows with the screen."""
PATH_QUESTIONS = ("file", "files")
_ITEM = re.compile(r'\s*"((?:[^"]|"")+)"\s*(?=[,\n]|$)|([^,\n]+)')


@dataclass(frozen=True)
class Question:
    name: str
    value: str = ""
    hint: str = ""
    rows: int = 1
    options: Sequence[str] = ()
    """The only answers. An empty one is shown as `hint`."""
    is_open: bool = False
    """A model that is not among the options may be typed too, as PROVIDER/MODEL."""
    suggestions: Sequence[str] = ()
    about: str = ""
    """Shown below the questions while this one has the focus."""
    is_path: bool = False
    """Tab completes it. So it does for the `PATH_QUESTIONS`."""
    is_list: bool = False
    lookup: Callable[[Answers], Lookup | None] | None = None
    """Where the answers so far say that its names are to be had. They are asked for while it has the focus."""
    default: Callable[[Answers], str] | None = None
    """What it is taken as, by the other answers, while it is left empty."""


def listed(answer: str) -> list[str]:
    """The items between commas or line breaks. One that holds either is written in double quotes."""
    items = (match[1].replace('""', '"') if match[1] else match[2].strip() for match in _ITEM.finditer(answer))
    return [item for item in items if item]


def unlisted(items: Iterable[str]) -> str:
    return ", ".join('"' + item.replace('"', '""') + '"' if {",", '"', "\n"} & set(item) else item for item in items)


def titled(name: str) -> str:
    """Its other capitals stay."""
    return name[:1].upper() + name[1:]


def whole_number(answer: str, name: str, least: int = 0) -> int | None:
    if not (answer := answer.strip()):
        return None
    if not answer.isdecimal() or len(answer) > 18 or int(answer) < least:
        raise UsageError(f"{answer!r} cannot be the {name}", remedy=f"Write a whole number, {least} or more.")
    return int(answer)


class _Questions(VerticalScroll, inherit_bindings=False):
    """It follows the focus, so the arrows stay the form's."""


class Form(Dialog, Generic[T]):
    DEFAULT_CSS = """
    Form #questions { height: auto; max-height: 80vh; scrollbar-size-vertical: 1; }
    Form .question { height: auto; }
    Form .label { width: auto; min-width: 12; color: $foreground 62%; }
    Form .question:focus-within .label { color: $text-primary; text-style: bold; }
    Form #questions .answer { width: 1fr; padding: 0 1; background: $foreground 6%; scrollbar-size-vertical: 1; }
    Form #questions .answer:focus { background: $primary 20%; }
    Form #about { height: 2; margin-top: 1; color: $foreground 62%; }
    Form #problem { dock: bottom; height: auto; max-height: 6; display: none; }
    Form #box TextView { height: auto; min-height: 3; max-height: 10; margin-top: 1; }
    Form.-scrolled > #box { height: 100%; }
    Form.-scrolled #questions { height: 1fr; }
    Form.-scrolled #box TextView { height: 5; margin-top: 0; }
    Form.-long > #box { width: 80%; min-width: 96; height: 100%; max-height: 42; }
    Form.-long #box TextView { height: 1fr; min-height: 0; max-height: 100%; }
    Form.-long.-bare > #box { height: auto; max-height: 100%; }
    Form.-long.-bare #box TextView { height: auto; max-height: 75vh; margin-top: 0; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("form.submit", "ctrl+s,enter", "Go ahead", "go ahead", typing=True),
        key("form.next", "tab", "Next field", "next field"),
        key("form.previous", "shift+tab", "Previous field", action="app.focus_previous"),
        key("form.down", "down", "The field below", action="step(1)", typing=True),
        key("form.up", "up", "The field above", action="step(-1)", typing=True),
        key("form.editor", "ctrl+o", "Edit this text in your own editor", "open in $EDITOR"),
        key("form.page-down", "pagedown", "Scroll the preview down", action="page(1)"),
        key("form.page-up", "pageup", "Scroll the preview up", action="page(-1)"),
    ]

    def __init__(
        self,
        session: Session,
        heading: str,
        questions: Sequence[Question],
        submit: Callable[[Answers], T],
        done: Callable[[T], object],
        *,
        preview: Preview | None = None,
        cost: Preview | None = None,
        long_preview: bool = False,
        job: Callable[[], BackgroundTask] | None = None,
        precious: bool = False,
    ) -> None:
        """`submit` and `preview` run off the screen's thread; `done` runs on it, once the form has closed.

        `cost` is a preview whose first block must have been on the screen before the form goes ahead.
        A `precious` form that has been typed in closes only when asked twice.
        """
        super().__init__(heading)
        self._session, self._submit, self._done, self._job = session, submit, done, job
        self._preview, self._cost = preview or cost, cost
        self._stated: Block | None = None
        self._refusal = ""
        """What the preview says in place of one."""
        self.set_class(long_preview, "-long")
        self.set_class(not questions, "-bare")
        self._editors = [(question, _editor(question, session.project.root)) for question in questions]
        self._offers = Offers()
        self._looked_up: dict[Lookup, Sequence[str] | str] = {}
        """The names, or what to say in their place."""
        self._submitting = False
        self._expendable = {one.name: one.value for one in questions} if precious else None

    def contents(self) -> Iterable[Widget]:
        questions = [question for question, _ in self._editors]
        width = max((len(one.name) for one in questions), default=0) + 2
        rows = (
            Horizontal(Static(safe(titled(one.name).ljust(width)), classes="label"), editor, classes="question")
            for one, editor in self._editors
        )
        yield _Questions(*rows, id="questions", can_focus=False)
        yield self._offers
        if any(one.about for one in questions):
            yield Static(id="about")
        if self._preview:
            view = TextView()
            view.can_focus = False
            yield view
        yield Static(id="problem")

    @property
    def answers(self) -> Answers:
        typed = {question.name: _answer(question, editor) for question, editor in self._editors}
        return typed | {one.name: typed[one.name] or one.default(typed) for one, _ in self._editors if one.default}

    def on_mount(self) -> None:
        rows = sum(question.rows for question, _ in self._editors)
        for question, editor in self._editors:
            if question.rows >= EDITOR_ROWS:
                editor.styles.height = height = max(question.rows, self.app.size.height * 2 // 5)
                rows += height - question.rows
        if rows > MOST_ROWS_UNSCROLLED and self.query("#about"):
            self.add_class("-scrolled")
            self.query_one("#box").styles.max_height = rows + (11 if self._preview else 6)
        self._answers_changed()

    def on_descendant_focus(self) -> None:
        for about in self.query("#about").results(Static):
            about.update(safe(next((one.about for one, editor in self._editors if editor is self.focused), "")))
        self._offer()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "editor":
            return isinstance(self.focused, TextArea)
        return action != "next" or not isinstance(self.focused, CompletingInput)

    def action_next(self) -> None:
        if isinstance(editor := self.focused, Choice | Input) and (name := self._offers.completed(editor.value)):
            _type_in(editor, name)
        else:
            self.focus_next()

    def action_step(self, by: int) -> None:
        if self._offers.matches and isinstance(self.focused, Choice | Input):
            _type_in(self.focused, self._offers.step(by))
        elif by > 0:
            self.focus_next()
        else:
            self.focus_previous()

    def action_editor(self) -> None:
        if isinstance(area := self.focused, TextArea):
            edited = without_controls(edit_text(self.app, area.text, "text.md"))
            area.replace(edited, (0, 0), area.document.end)  # As one edit, which can be undone.

    def on_completing_input_ambiguous(self, message: CompletingInput.Ambiguous) -> None:
        self._say(safe(one_line(" · ".join(message.names), 300), MUTED))

    def _offer(self) -> None:
        """A name that was there before the user typed has chosen no server."""
        asked, editor = next((pair for pair in self._editors if pair[1] is self.focused), (None, None))
        lookup = asked.lookup(self.answers) if asked and asked.lookup else None
        if asked and isinstance(editor, Choice) and editor.typed:
            lookup = ProviderModels.chosen(self._session, asked.name, self.answers)
        if not (asked and lookup):
            self._offers.say("")
            return
        if lookup not in self._looked_up:
            self._looked_up[lookup] = "Asking the server for its models…"
            spawn(self._offers, partial(self._look_up, lookup), "preview")
        if isinstance(found := self._looked_up[lookup], str):
            self._offers.say(found)
        else:
            self._offers.offer(found, self.answers[asked.name].strip())

    async def _look_up(self, lookup: Lookup) -> None:
        try:
            self._looked_up[lookup] = await asyncio.to_thread(lookup)
        except asyncio.CancelledError:  # Another server was chosen meanwhile.
            del self._looked_up[lookup]
            raise
        except (CasewrightError, OSError) as error:
            self._looked_up[lookup] = f"No list of models: {as_ours(error).cause}"
        self._offer()

    def on_input_submitted(self) -> None:
        self.action_submit()

    @on(Input.Changed)
    @on(TextArea.Changed)
    @on(Choice.Changed)
    def _answers_changed(self) -> None:
        self.query_one("#problem").display = self._submitting
        for question, editor in self._editors:
            if question.default and isinstance(editor, Input):
                editor.placeholder = without_controls(question.default(self.answers))
        self._offer()
        if self._preview:
            spawn(self, self._show_preview, "preview")

    async def _show_preview(self) -> None:
        await asyncio.sleep(SECONDS_BEFORE_PREVIEW)
        view, stages = self.query_one(TextView), self._preview(self.answers) if self._preview else iter(())
        try:
            while blocks := await asyncio.to_thread(lambda: next(stages, None)):
                view.show(blocks)
                view.refresh(layout=True)  # It shrinks as well as grows.
                self._stated, self._refusal = blocks[0], ""
        except MissingValueError:  # The field says that it is required, and going ahead says so again.
            view.show([])
            self._refusal = ""
        except (CasewrightError, OSError) as error:
            said = self._session.explain(error)
            is_yet_to_fill = isinstance(error, UsageError) and all(
                _answer(one, editor) == one.value for one, editor in self._editors
            )
            view.show([safe(said) if is_yet_to_fill else safe(f"✗ {said}", BAD)])
            self._refusal = said

    def action_submit(self) -> None:
        if self._submitting:
            return
        self._submitting, answers, stated = True, self.answers, self._stated
        self._say(safe("Working…", MUTED))

        def submit() -> T:
            if self._cost and next(self._cost(answers))[0] != stated:
                raise UsageError("Check what this will do, above, and go ahead again.")
            return self._submit(answers)

        self._session.work.write(submit, self._succeeded, self._failed, self._job() if self._job else None)

    def action_close(self) -> None:
        if self._submitting or self._expendable in (None, self.answers):
            super().action_close()
        else:
            self._expendable = self.answers
            self._say(safe(f"! {self._session.key('dialog.close')} again discards what you typed.", WARN))

    def action_page(self, pages: int) -> None:
        for view in self.query(TextView):
            view.action_page(pages)

    def _succeeded(self, result: T) -> None:
        self.action_close()
        self._done(result)

    def _failed(self, error: Failure) -> None:
        self._submitting = False
        if self.is_active:
            if self._refusal == self._session.explain(error):
                self.query_one(TextView).show([])
            self._say(safe(f"✗ {self._session.explain(error)}", BAD))
        else:
            self._session.work.complain(error)

    def _say(self, message: Content) -> None:
        problem = self.query_one("#problem", Static)
        problem.update(message)
        problem.display = True
        if self.focused:  # The message may have taken its row.
            self.call_after_refresh(self.focused.scroll_visible, animate=False)


def _editor(question: Question, root: Path) -> Choice | Input | TextArea:
    editor: Choice | Input | TextArea
    value, hint = without_controls(question.value), without_controls(question.hint)
    if question.options or question.is_open:
        editor = Choice(question.value, question.options, question.hint, is_open=question.is_open)
    elif question.rows > 1 or "\n" in value:
        editor = Editor(value, compact=True, placeholder=safe(hint), highlight_cursor_line=False)
        editor.styles.height, editor.show_line_numbers = question.rows, question.rows >= EDITOR_ROWS
    elif question.is_path or question.name in PATH_QUESTIONS:
        is_list = question.is_list or question.name == "files"
        editor = CompletingInput(value, hint, root, question.suggestions, is_list=is_list)
    elif question.suggestions:
        editor = CompletingInput(value, hint, None, question.suggestions)
    else:
        editor = Input(value, hint, compact=True)
    return editor.add_class("answer")


def _type_in(editor: Choice | Input, text: str) -> None:
    if isinstance(editor, Choice):
        editor.type(text)
    else:
        editor.value = text
        editor.action_end()


def _answer(question: Question, editor: Choice | Input | TextArea) -> str:
    """Control characters are edited as their symbols, and stored as themselves."""
    typed = editor.text if isinstance(editor, TextArea) else editor.value
    if typed == without_controls(question.value):
        return question.value
    controls = {
        ord(without_controls(one)): one for one in set(question.value) if without_controls(one) not in question.value
    }
    return typed.translate(controls)
