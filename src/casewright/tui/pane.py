"""What every pane is, and the keys that mean the same in all of them."""

from collections.abc import Callable
from typing import ClassVar, TypeVar

from textual.binding import BindingType
from textual.content import Content
from textual.widget import Widget

from casewright.base.errors import UsageError
from casewright.base.queries import Vocabulary
from casewright.dataset.samples.filters import vocabulary_of
from casewright.tui.display import BAD, KEY, MUTED, Block, line, safe
from casewright.tui.keys import key
from casewright.tui.session import GoTo, Payload, Session
from casewright.tui.snapshot import Snapshot
from casewright.tui.widgets.field import FilterBox
from casewright.tui.widgets.key_bar import HasIdleKeys
from casewright.tui.widgets.text_view import TextView
from casewright.tui.work import Failure

T = TypeVar("T")

DETAIL_STEP = 3


class Pane(Widget, HasIdleKeys):
    """A pane has a region with the class `home`, which takes the focus, and may have a `detail` that J and K scroll."""

    BLANK = True  # Its regions cover it, so it need not be painted.
    DEFAULT_CSS = "Pane { height: 1fr; layout: vertical; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("pane.undo", "u", "Undo, by a new revision or grade", "undo"),
        key("pane.filter", "slash", "Filter as you type", "filter"),
        key("pane.mark", "space", "Mark the row, to act on several at once"),
        key("pane.edit", "e", "Edit what is under the cursor", "edit"),
        key("pane.copy", "y", "Copy the case, diff, command or output"),
        key("pane.detail-down", "J", "Scroll the detail down", action=f"scroll_detail({DETAIL_STEP})"),
        key("pane.detail-up", "K", "Scroll the detail up", action=f"scroll_detail(-{DETAIL_STEP})"),
        key("pane.clear", "escape", "Clear the marks, then the filter", typing=True),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.dataset = session.dataset
        self.snapshot = Snapshot()
        self._left_out: tuple[str, ...] = ()

    @property
    def home(self) -> Widget:
        return self.query_one(".home")

    def vocabulary(self) -> Vocabulary:
        """What the filter completes. Unless a pane says otherwise, it is about cases."""
        return vocabulary_of(self.snapshot.entries, self.session.project)

    def catch_up(self) -> None:
        """Called while the pane is showing; a hidden one does no work."""
        if self.snapshot is not self.session.snapshot:
            before, self.snapshot = self.snapshot, self.session.snapshot
            self.project_changed(before)

    def project_changed(self, before: Snapshot) -> None:
        raise NotImplementedError

    def receive(self, payload: Payload) -> None:
        """Take what another pane sent the user here with."""

    def go_to(self, pane: str, payload: Payload | None = None) -> None:
        self.post_message(GoTo(pane, payload))

    def read(
        self,
        topic: str,
        look: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[Failure], object] | None = None,
    ) -> None:
        self.session.work.read(self, topic, look, done, failed)

    def offer(self, binding: str, what: str) -> Content:
        """A line that offers a key."""
        return line((f"{self.session.key(binding):>3}  ", KEY), what)

    def leave_out(self, *bindings: str) -> None:
        """Keep from the footer the keys that do not apply now. Pressing one still says why."""
        if bindings != self._left_out:
            self._left_out = bindings
            self.refresh_bindings()

    def leaves_out(self, binding: str | None) -> bool:
        edits_nothing = type(self).action_edit is Pane.action_edit
        return binding in self._left_out or (binding == "pane.edit" and edits_nothing)

    def without_cases(self) -> list[Block] | None:
        """What to say while there is no dataset to show."""
        if not self.snapshot.loaded:
            return [safe("Reading the dataset…", MUTED)]
        if self.snapshot.problem:
            merge = [self.offer("app.merge", "finish the merge here")] if self.snapshot.is_unmerged else []
            return [safe(f"✗ {self.snapshot.problem}\n", BAD), *merge]
        if not self.snapshot.entries:
            return [safe("There are no cases yet.\n"), self.offer("app.cases", "go to Cases, to import or add some")]
        return None

    def copy(self, text: str, what: str) -> None:
        self.app.copy_to_clipboard(text)
        self.notify(f"Copied {what}.")

    def on_field_left(self) -> None:
        self.screen.set_focus(self.home)

    def action_filter(self) -> None:
        self.screen.minimize()
        self.query_one(FilterBox).begin()

    def action_clear(self) -> None:
        self.query_one(FilterBox).clear()

    def action_scroll_detail(self, rows: int) -> None:
        self.query_one(".detail", TextView).scroll_rows(rows)

    def action_edit(self) -> None:
        raise UsageError("Nothing in this pane is edited in place.")

    def action_mark(self) -> None:
        raise UsageError("Nothing in this pane acts on marked rows.")

    async def action_undo(self) -> None:
        await self.session.undo()
