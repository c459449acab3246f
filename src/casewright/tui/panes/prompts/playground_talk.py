"""The playground's conversation: what has been said, and the line to say more in."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.widgets import Input

from casewright.base.errors import CasewrightError, UsageError
from casewright.conversations.conversation import Conversation
from casewright.dataset.revisions.revision import RevisionReport
from casewright.mutation.playground.playground import Playground
from casewright.mutation.playground.talk import Talk
from casewright.operations.prompts.playground import variables_for
from casewright.tui.display import BAD, MUTED, Block, dotted, safe
from casewright.tui.forms.case import edit_in_form
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext
from casewright.tui.panes.prompts.playground_forms import ask_to_keep
from casewright.tui.panes.prompts.playground_prompt import OpenPrompt
from casewright.tui.panes.prompts.playground_views import message_blocks, spent_blocks
from casewright.tui.session import Session
from casewright.tui.widgets.text_view import TextView
from casewright.tui.work import BackgroundTask


class Redraw:
    """To be called from any thread. However fast a reply streams in, only one drawing is ever waiting."""

    def __init__(self, session: Session, draw: Callable[[], object]) -> None:
        self._session, self._draw, self._is_due = session, draw, False

    def __call__(self) -> None:
        if not self._is_due:
            self._is_due = True
            self._session.soon(self._now)

    def _now(self) -> None:
        self._is_due = False
        self._draw()


class _Line(Input):
    # Here, since an input has its own use for both keys.
    BINDINGS: ClassVar[list[BindingType]] = [
        key("playground.say", "enter", "Say this to the target", "say", action="screen.say", typing=True),
        key("playground.keep", "ctrl+k", "Keep the conversation as a case", "keep", action="screen.keep", typing=True),
    ]


class TalkView(Vertical):
    DEFAULT_CSS = """
    TalkView { height: auto; }
    /* In rows: with a share of the screen, Textual gives the parent more height than the text takes. */
    TalkView > TextView { display: none; height: auto; min-height: 5; max-height: 15; }
    TalkView.-small > TextView:blur { max-height: 5; }
    TalkView.-begun > TextView { display: block; }
    TalkView > Input.-textual-compact { padding: 0 1; background: $foreground 6%; }
    TalkView > Input.-textual-compact:focus { background: $primary 20%; }
    """

    def __init__(self, session: Session, opened: OpenPrompt, kept: Callable[[str], object]) -> None:
        super().__init__()
        self._session, self._opened, self._on_kept = session, opened, kept
        self.line = _Line(placeholder="Type a new input", compact=True)
        self.line.cursor_blink = self.line.select_on_focus = False
        self._view = TextView()
        self._blocks: list[Block] = []
        self._talk: Talk | None = None
        self._job = BackgroundTask("Talking")
        self._waiting: list[str] = []
        """The first is being answered."""
        self._problem = self._text = ""
        self._kept: tuple[int, str] | None = None
        """How many messages there were, and the case that they became."""

    def compose(self) -> ComposeResult:
        yield self._view
        yield self.line

    def on_unmount(self) -> None:
        self.stop()

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    def stop(self) -> None:
        self._job.stop.set()

    def start_over(self) -> None:
        """The opening is offered again, since the usual next step is to try it under an edit."""
        if self._talk and self._talk.said and not self.line.value:
            self.line.value = self._talk.said[0]
            self.line.select_all()
        self.stop()
        self._talk, self._job, self._waiting = None, BackgroundTask("Talking"), []
        self._problem, self._kept = "", None
        self.remove_class("-begun")

    def make_room(self) -> None:
        """For the pinned cases, until more is said."""
        self.add_class("-small")
        self._view.call_after_refresh(self._view.action_last)

    def say(self, text: str) -> None:
        """What is said during an answer waits for its turn."""
        if not (words := self.line.value.strip()):
            return
        if self._problem:
            self.start_over()
        self.line.clear()
        self._waiting.append(words)
        self.add_class("-begun").remove_class("-small")
        if len(self._waiting) == 1:
            self._send(text)
        self.draw(text)

    def _send(self, text: str) -> None:
        session, job, words, held = self._session, self._job, self._waiting[0], self._talk

        def work() -> str:
            try:
                talk = held or self._begin(job, text)
                talk.say(words)
            except (CasewrightError, OSError) as error:
                return session.explain(error)
            return ""

        def done(problem: str) -> None:
            if job is self._job and self.is_attached:
                self._problem, unsaid = problem, self._waiting[0 if problem else 1 :]
                self._waiting = [] if problem else unsaid
                if problem:
                    is_empty = not self.line.value
                    self.line.value = " ".join([*unsaid, self.line.value]).strip()
                    if is_empty:  # Typing replaces it, and Enter says it again.
                        self.line.select_all()
                    else:
                        self.line.cursor_position = len(self.line.value)
                elif unsaid:
                    self._send(text)
                self.draw()

        session.work.background(job, work, done)

    def _begin(self, job: BackgroundTask, text: str) -> Talk:
        here = WorkbenchContext(self._session, job)
        playground, cases = self._opened.read(here)
        call_options = replace(self._opened.limits.call_options(here), progress=lambda *_: None)
        talk = Talk(playground, text, variables_for(text, cases), call_options, Redraw(self._session, self.draw))
        if job is self._job:
            self._talk = talk
        return talk

    def draw(self, text: str | None = None) -> None:
        """`text` is the prompt as it now is."""
        self._text, talk = self._text if text is None else text, self._talk
        if not (self.is_attached and self.has_class("-begun")):
            return
        blocks: list[Block] = list(message_blocks(talk.messages if talk else ()))
        blocks += [safe(f"› {words}", MUTED) for words in self._waiting[1 if talk else 0 :]]
        blocks += [safe(f"✗ {self._problem}", BAD)] if self._problem else [safe("…", MUTED)] * self.is_busy
        if talk and talk.messages and not self.is_busy:
            whole = Conversation.of(talk.messages[1:])
            blocks += spent_blocks(whole.latency, whole.usage, whole.cost)
        older = "with the prompt as it was" if talk and talk.text != self._text else ""
        self._view.entitle(dotted("Conversation", older), f"{self._session.key('playground.talk')} starts another")
        if blocks != self._blocks:
            self._blocks = blocks
            self._view.show(blocks, talk)
            self._view.refresh(layout=True)
            self._view.call_after_refresh(self._view.action_last)

    def keep(self, playground: Playground) -> None:
        """Once it is kept, the same key opens the case, to say more."""
        session, talk = self._session, self._talk
        if self.is_busy or not (talk and talk.said):
            raise UsageError("Wait for the answer first." if self.is_busy else "Nothing has been said yet.")
        if self._kept and self._kept[0] == len(talk.messages):
            edit_in_form(session, self._kept[1])
            return

        def done(kept: tuple[str, RevisionReport]) -> None:
            self._kept = len(talk.messages), kept[0]
            session.revised(kept[1])
            self._on_kept(kept[0])
            self.notify(f"Kept as {kept[0]}. {session.key('playground.keep')} again opens it.", timeout=8)

        ask_to_keep(session, playground, talk, done)
