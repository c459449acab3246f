"""The row of panes at the top of the screen, with the work in progress."""

from textual import events
from textual.content import Content
from textual.widget import Widget

from casewright.tui.display import ACCENT, BAD, KEY, MUTED, WARN, bar, dotted, line, safe
from casewright.tui.panes import PANES, PaneEntry
from casewright.tui.session import GoTo, Session

ROOM_FOR_PROGRESS = 44


class TopBar(Widget):
    DEFAULT_CSS = "TopBar { dock: top; height: 1; background: $background; }"
    ALLOW_SELECT = False

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._drawn = Content("")
        self.current = ""

    def on_mount(self) -> None:
        self.set_interval(0.2, self.redraw)

    def redraw(self) -> None:
        if not self._drawn.is_same(self.render()):
            self._drawn = self.render()
            self.refresh()

    def render(self) -> Content:
        tabs = line(*self._tabs())
        room = self.size.width - tabs.cell_length - 1
        return tabs + self._state(room).right(room, ellipsis=True) if room > 1 else tabs

    @property
    def _panes(self) -> list[PaneEntry]:
        shows_traces = self._session.snapshot.has_traces or self.current == "traces"
        return [pane for pane in PANES if pane.name != "traces" or shows_traces]

    def _tabs(self) -> list[Content]:
        """Where the state needs the room, the other panes close up, and then give up their names."""
        is_busy = any(job.total for job in self._session.work.jobs)
        room = self.size.width - (ROOM_FOR_PROGRESS if is_busy else self._state(0).cell_length + 1)
        roomy = [self._tab(pane, named=True) for pane in self._panes]
        close = [
            tab if pane.name == self.current else tab.rstrip() for pane, tab in zip(self._panes, roomy, strict=True)
        ]
        fitting = (tabs for tabs in (roomy, close) if sum(tab.cell_length for tab in tabs) <= room)
        return next(fitting, None) or [self._tab(pane, named=False) for pane in self._panes]

    def _tab(self, pane: PaneEntry, *, named: bool) -> Content:
        drift = self._session.snapshot.drift
        count = drift.needing_attention if drift and pane.name == "drift" else 0
        number, title, badge = self._session.key(f"app.{pane.name}"), pane.name.title(), f"●{count} " if count else ""
        if pane.name == self.current:
            return safe(f" {number} {title} {badge}", f"bold reverse {ACCENT}")
        return line((f" {number} ", MUTED), f"{title} " if named else "", (badge, WARN))

    def _state(self, room: int) -> Content:
        session = self._session
        if job := next((job for job in session.work.jobs if job.total), None):
            count = f" {job.done:,}/{job.total:,} "
            cancel = line((session.key("app.cancel"), KEY), (" cancel", MUTED))
            spare = room - len(job.label) - len(count) - cancel.cell_length - 2
            return line(f"{job.label} ", bar(job.done, job.total, max(0, min(20, spare))), count, cancel)
        if session.snapshot.problem:
            return safe("✗ the dataset cannot be read", BAD)
        revision = f"rev {session.snapshot.revision}" if session.snapshot.revision else ""
        whole = dotted(session.project.root.name, revision)
        return safe(whole if len(whole) < room else revision, MUTED)

    def on_click(self, event: events.Click) -> None:
        edge = 0
        for pane, tab in zip(self._panes, self._tabs(), strict=True):
            edge += tab.cell_length
            if event.x < edge:
                self.post_message(GoTo(pane.name))
                return
