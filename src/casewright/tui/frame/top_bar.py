"""The row of panes at the top of the screen, with the work in progress."""

from textual import events
from textual.content import Content
from textual.widget import Widget

from casewright.base.text import counted
from casewright.tui.display import ACCENT, BAD, KEY, MUTED, WARN, bar, dotted, line, safe
from casewright.tui.panes import PANES, PaneEntry
from casewright.tui.session import GoTo, Session

ROOM_FOR_PROGRESS = 44
SECONDS_BETWEEN_LOOKS = 5
ALWAYS_SHOWN = ("cases", "sample", "runs", "grade")


class TopBar(Widget):
    DEFAULT_CSS = "TopBar { dock: top; height: 1; background: $background; }"
    ALLOW_SELECT = False

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._drawn = Content("")
        self._shown = set(ALWAYS_SHOWN)
        """A pane joins these once the project has something for it, or the user has been there."""
        self.current = ""

    def on_mount(self) -> None:
        self.set_interval(0.2, self.redraw)
        self.set_interval(SECONDS_BETWEEN_LOOKS, self.look_for_uses)

    def move_to(self, pane: str) -> None:
        self.current = pane
        self._shown.add(pane)

    def look_for_uses(self) -> None:
        hidden = [pane.name for pane in PANES if pane.name not in self._shown]

        def look() -> set[str]:
            from casewright.tui.panes.uses import in_use  # Here, so that the first screen need not wait for it.

            return in_use(self._session.project, hidden)

        def found(panes: set[str]) -> None:
            self._shown |= panes
            self.redraw()

        if hidden:
            self._session.work.read(self, "uses", look, found)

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
        shown = self._shown | ({"drift"} if self._session.snapshot.watched else set())
        return [pane for pane in PANES if pane.name in shown]

    def _tabs(self) -> list[Content]:
        """Where room is short, the other panes close up, and at last give up their names."""
        is_busy = any(job.is_shown for job in self._session.work.jobs)
        is_urgent = is_busy or self._session.snapshot.problem or not all(one.is_seen for one in self._session.results)
        room = self.size.width - (ROOM_FOR_PROGRESS if is_urgent else len(self._revision) + 2)
        for squeeze in ("nothing", "gaps", "digits", "count", "names"):
            tabs = [self._tab(pane, squeeze) for pane in self._panes]
            if sum(tab.cell_length for tab in tabs) <= room:
                break
        return tabs

    def _tab(self, pane: PaneEntry, squeeze: str) -> Content:
        drift = self._session.snapshot.drift
        count = drift.needing_attention if drift and pane.name == "drift" else 0
        number, title = self._session.key(f"app.{pane.name}"), pane.name.title()
        badge = "" if not count else "● " if squeeze == "count" else f"●{count} "
        if pane.name == self.current:
            return safe(f" {number} {title} {badge}", f"bold reverse {ACCENT}")
        gap = "" if squeeze in ("digits", "count") else " "
        tab = line((f" {number}{gap}", MUTED), "" if squeeze == "names" else f"{title} ", (badge, WARN))
        return tab if squeeze in ("nothing", "names") else tab.rstrip()

    @property
    def _revision(self) -> str:
        number = self._session.snapshot.revision
        return f"rev {number}" if number else ""

    def _state(self, room: int) -> Content:
        session = self._session
        if job := next((job for job in session.work.jobs if job.is_shown), None):
            cancel = line((session.key("app.cancel"), KEY), (" cancel", MUTED))
            if job.total is None:
                return line(f"{job.label} · {counted(job.done, 'call')} so far ", cancel)
            count = f" {job.done:,}/{job.total:,} "
            spare = room - len(job.label) - len(count) - cancel.cell_length - 2
            return line(f"{job.label} ", bar(job.done, job.total, max(0, min(20, spare))), count, cancel)
        if session.snapshot.problem:
            return safe("✗ the dataset cannot be read", BAD)
        if waiting := next((one for one in session.results if not one.is_seen), None):
            opens = line((session.key("app.results"), KEY), (" opens", MUTED))
            return line(
                safe(f"● {waiting.title}", WARN).truncate(room - opens.cell_length - 1, ellipsis=True), " ", opens
            )
        whole = dotted(session.project.root.name, self._revision)
        return safe(next((one for one in (whole, self._revision) if len(one) < room), ""), MUTED)

    def on_click(self, event: events.Click) -> None:
        edge = 0
        for pane, tab in zip(self._panes, self._tabs(), strict=True):
            edge += tab.cell_length
            if event.x < edge:
                self.post_message(GoTo(pane.name))
                return
