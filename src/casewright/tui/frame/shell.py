"""The main screen: one pane at a time, between the two bars."""

from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import Screen

from casewright.base.errors import UsageError
from casewright.operations.catalog import Operation
from casewright.tui.conflicts import finish_merge
from casewright.tui.dialogs.help import key_help
from casewright.tui.frame.attention import Attention
from casewright.tui.frame.top_bar import TopBar
from casewright.tui.keys import available, key
from casewright.tui.pane import Pane
from casewright.tui.panes import PANES
from casewright.tui.session import GoTo, JobResult, PaneLeft, Payload, Session
from casewright.tui.widgets.key_bar import KeyBar

SECONDS_BETWEEN_LOOKS = 0.7


class Shell(Screen[None]):
    AUTO_FOCUS = ""
    BLANK = True
    ALLOW_IN_MAXIMIZED_VIEW = "TopBar, KeyBar, .-textual-system"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]  # noqa: RUF012 (declared by Textual)
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            key(f"app.{pane.name}", str(pane.number), f"Go to {pane.name.title()}", action=f"show('{pane.name}')")
            for pane in PANES
        ),
        key("app.attention", "0", "Show or hide what needs attention"),
        key("app.next-region", "tab", "Next region", action="app.focus_next"),
        key("app.previous-region", "shift+tab", "Previous region", action="app.focus_previous"),
        key("app.zoom", "plus", "Zoom the region, or zoom out"),
        key("app.cancel", "ctrl+x", "Cancel the work in progress"),
        key("app.results", "f5", "Open the result of work that has ended"),
        key("app.merge", "ctrl+g", "Finish a git merge of the dataset"),
        key("app.theme", "T", "Switch between light and dark"),
        key("app.palette", "ctrl+p", "Command palette", "commands", action="app.command_palette"),
        key("app.help", "question_mark", "Keys of this pane", "help"),
        key("app.quit", "q", "Quit", "quit", action="app.quit"),
    ]

    def __init__(self, session: Session, first: str | None) -> None:
        """Without a `first` pane, it opens with what needs attention."""
        super().__init__()
        self._session, self._first = session, first or PANES[0].name
        self._panes: dict[str, Pane] = {}
        self._top = TopBar(session)
        self._attention = Attention(session, is_open=not first)

    @property
    def pane(self) -> Pane:
        return self._panes[self._top.current]

    def compose(self) -> ComposeResult:
        yield self._top
        yield self._attention
        yield KeyBar()

    async def on_mount(self) -> None:
        await self._show(self._first)
        self._session.on_snapshot = self._project_changed
        self._session.selection_for = self._selection_for
        self._session.look()
        self.set_interval(SECONDS_BETWEEN_LOOKS, self._session.poll)

    def _selection_for(self, operation: Operation) -> dict[str, Any]:
        from casewright.tui.frame.selected import from_selection  # It imports every pane.

        return from_selection(self._session, operation)

    def _project_changed(self) -> None:
        if not self.pane.snapshot.loaded:
            self.call_after_refresh(self._top.look_for_uses)
        self._catch_up()
        self.call_after_refresh(self._attention.catch_up)

    def _catch_up(self) -> None:
        self._top.redraw()
        self.pane.catch_up()

    async def on_go_to(self, message: GoTo) -> None:
        await self.action_show(message.pane, message.payload, is_led=True)

    async def action_show(self, name: str, payload: Payload | None = None, *, is_led: bool = False) -> None:
        payload = payload or self._attention.lead_to(name)
        self._attention.close()
        if name != self._top.current:
            self.app.post_message(PaneLeft(is_led))
        await self._show(name, payload)

    async def _show(self, name: str, payload: Payload | None = None) -> None:
        self.minimize()
        with self.app.batch_update():
            if name not in self._panes:
                self._panes[name] = next(entry for entry in PANES if entry.name == name).load()(self._session)
                await self.mount(self._panes[name])
            for other, pane in self._panes.items():
                pane.display = other == name
            self._top.move_to(name)
            self._session.pane = name
            self.set_focus(self.pane.home)
            self._catch_up()
            if payload:
                self.pane.receive(payload)

    def action_attention(self) -> None:
        self.minimize()
        self._attention.toggle()

    def action_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused:
            self.maximize(self.focused, container=False)

    def action_cancel(self) -> None:
        if not (jobs := [job for job in self._session.work.jobs if job.is_shown]):
            raise UsageError("No work is in progress.")
        self._session.work.cancel(jobs[0])

    def action_results(self) -> None:
        from casewright.tui.dialogs.picker import Picker

        if not (results := self._session.results):
            raise UsageError("No work has left a result to open.")
        if len(unseen := [one for one in results if not one.is_seen] or results) == 1:
            unseen[0].open()
        else:
            options = [(f"{' ' if one.is_seen else '●'} {one.title}", one) for one in results]
            self._session.ask(Picker(self._session, "Open which result?", options, JobResult.open))

    def action_merge(self) -> None:
        finish_merge(self._session)

    def action_theme(self) -> None:
        self.app.theme = "light" if self.app.current_theme.dark else "dark"

    def action_help(self) -> None:
        self.app.push_screen(key_help(self._session, [active.binding for active in available(self)]))
