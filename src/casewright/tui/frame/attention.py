"""The box with which the workbench opens: what needs attention, each beside the key that leads to it."""

from typing import TYPE_CHECKING

from textual import events

from casewright.base.errors import explain
from casewright.tui.display import BAD, GOOD, KEY, Block, HangingIndent, safe
from casewright.tui.session import GoTo, Session, ShowRun
from casewright.tui.widgets.text_view import TextView
from casewright.tui.work import Failure

if TYPE_CHECKING:
    from casewright.operations.status import Concern

PANE_OF = {"drift": "drift", "regression": "runs", "ungraded": "grade", "unread": "traces"}


class Attention(TextView, can_focus=False):
    DEFAULT_CSS = """
    Attention { height: auto; max-height: 8; display: none; border: round $warning; border-title-style: bold; }
    """

    def __init__(self, session: Session, *, is_open: bool) -> None:
        super().__init__()
        self._session, self._is_open = session, is_open
        self._concerns: list[Concern] = []

    def toggle(self) -> None:
        if self.display:
            self.close()
        else:
            self._is_open = self.display = True
            self._draw([safe("Looking…")])
            self.catch_up()

    def close(self) -> None:
        self._is_open = self.display = False
        self._concerns = []

    def catch_up(self) -> None:
        project, snapshot = self._session.project, self._session.snapshot

        def look() -> "list[Concern]":
            from casewright.operations.status import concerns  # Here, so that the first screen need not wait for it.

            return concerns(project, snapshot.drift)

        if self._is_open and snapshot.loaded:
            self._session.work.read(self, "concerns", look, self._list, self._refused)

    def lead_to(self, pane: str) -> ShowRun | None:
        """What the box says about a pane, for that pane to show."""
        about = (one for one in self._concerns if PANE_OF[one.kind] == pane)
        return next((ShowRun(one.run, one.baseline) for one in about if one.run), None)

    def _list(self, concerns: "list[Concern]") -> None:
        if self._is_open:
            self._concerns, key = concerns, self._session.key
            rows = [
                HangingIndent(safe(f"{key(f'app.{PANE_OF[one.kind]}')}  ", KEY), safe(one.text)) for one in concerns
            ]
            self.display = self.display or bool(concerns)
            self._draw([*rows] or [safe("✓ Nothing needs attention.", GOOD)])

    def _refused(self, error: Failure) -> None:
        self._concerns, self.display = [], self._is_open
        self._draw([safe(f"✗ {explain(error)}", BAD)])

    def _draw(self, blocks: list[Block]) -> None:
        self.entitle("Needs attention", f"{self._session.key('app.attention')} hides this")
        self.show(blocks)
        self.refresh(layout=True)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and 0 <= (index := self.block_at(offset.y)) < len(self._concerns):
            self.post_message(GoTo(PANE_OF[self._concerns[index].kind]))
