"""The shape that most panes have: a filtered list, with the current row in detail."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Generic, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.containers import Container

from casewright.base.errors import UsageError, explain
from casewright.base.queries import Vocabulary
from casewright.files.storage.files import stamp
from casewright.tui.display import BAD, Block, safe
from casewright.tui.pane import Pane
from casewright.tui.session import Payload, Session, ShowFilter
from casewright.tui.widgets.field import FilterBox
from casewright.tui.widgets.row_list import CursorMoved, RowList
from casewright.tui.widgets.text_view import TextView
from casewright.tui.work import Failure

T = TypeVar("T")

SECONDS_BETWEEN_LOOKS = 1.5
SECONDS_A_FRAME_WAITS = 0.033
CASE_FILTERS = "words, class:NAME, tag:NAME, verdict:wrong, status:retired"


class ListPane(Pane, Generic[T]):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    ListPane > Container { layout: vertical; }
    ListPane .home { height: 2fr; }
    ListPane .detail { height: 3fr; }
    .-wide ListPane > Container { layout: horizontal; }
    .-wide ListPane Panel { width: 1fr; height: 1fr; }
    """

    FILTER_HINT = CASE_FILTERS

    def __init__(self, session: Session, rows: RowList[T]) -> None:
        super().__init__(session)
        self.list = rows.add_class("home")
        self.detail = TextView(classes="detail")
        self.filter_box = FilterBox(self.FILTER_HINT)
        self.filter_box.complete_from(self.vocabulary)
        self._held_frame = ExitStack()

    def compose(self) -> ComposeResult:
        yield Container(self.list, self.detail)
        yield self.filter_box

    def vocabulary(self) -> Vocabulary:
        """A pane with a hint of its own lists something other than cases."""
        return super().vocabulary() if self.FILTER_HINT == CASE_FILTERS else {}

    def no_match(self, what: str) -> list[Block]:
        """For a pane that is searched by words alone, where a name such as `openai:gpt` is a word too."""
        named = [word.partition(":")[0] for word in self.filter_box.value.split() if ":" in word[1:]]
        why = f" {named[0]}: is not a filter here. This list is searched by {self.FILTER_HINT}." if named else ""
        return [safe(f"{what} matches.{why}\n"), self.offer("pane.clear", "clear the filter")]

    def refill(self, *, keep_place: bool = True) -> None:
        """List the rows that the filter lets through."""
        raise NotImplementedError

    def on_mount(self) -> None:
        self.refill()

    def on_input_changed(self) -> None:
        """A letter is drawn with the rows that it leaves, since Textual skips a frame after the first that it draws."""
        if self.filter_box.has_focus and self.filter_box.value:  # Else the layout changes, and keys depend on that.
            self._held_frame.enter_context(self.app.batch_update())
            asyncio.get_running_loop().call_later(SECONDS_A_FRAME_WAITS, self._release_frame)
        self.refill(keep_place=False)

    @on(CursorMoved)
    def _release_frame(self) -> None:
        self._held_frame.close()
        if self.is_attached:
            self.app.screen.check_idle()

    def receive(self, payload: Payload) -> None:
        if isinstance(payload, ShowFilter):
            self.filter_box.value = payload.query

    def follow(self, files: Callable[[], Iterable[Path]]) -> None:
        """Refill when these change. For files that the session does not watch, since no other pane needs them."""
        seen: list[object] = []

        def compare(stamps: object) -> None:
            if seen != [stamps]:
                seen[:] = [stamps]
                self.refill()

        def look() -> None:
            if self.display:
                self.read("files", lambda: {path: stamp(path) for path in files()}, compare, lambda _: None)

        self.set_interval(SECONDS_BETWEEN_LOOKS, look)

    def refused(self, error: Failure) -> None:
        """A filter is often wrong only because it is half typed, so this is said quietly."""
        self.list.show([], [safe(explain(error))])

    def show_detail(self, title: str, blocks: Callable[[], Iterable[Block]]) -> None:
        """`blocks` runs off the screen's thread."""

        def show(found: list[Block]) -> None:
            self.detail.entitle(title)
            self.detail.show(found, title)

        self.read("detail", lambda: list(blocks()), show, self.undescribed)

    def undescribed(self, error: Failure) -> None:
        self.detail.show([safe(f"✗ {explain(error)}", BAD)])

    def position(self) -> str:
        place = f"{self.list.cursor + 1:,} of {len(self.list.rows):,}" if self.list.rows else ""
        return f"{len(self.list.marks):,} marked · {place}" if self.list.marks and place else place

    def require_current(self) -> T:
        if (row := self.list.current) is None:
            raise UsageError("Nothing is listed, so there is nothing to act on.")
        return row

    def take_chosen(self) -> list[T]:
        """The rows to act on. Their marks are used up."""
        self.require_current()
        chosen = self.list.chosen
        self.list.clear_marks()
        return chosen

    def action_mark(self) -> None:
        self.list.toggle_mark()

    def action_mark_all(self) -> None:
        self.list.mark_all()

    def action_clear(self) -> None:
        if self.list.marks:
            self.list.clear_marks()
        else:
            super().action_clear()
