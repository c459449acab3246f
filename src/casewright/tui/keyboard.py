"""Keys, pastes and clicks take turns: each is handled once the one before it has had its whole effect."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from weakref import WeakSet

from textual import events
from textual.app import App
from textual.binding import ActiveBinding
from textual.errors import NoWidget
from textual.message_pump import MessagePump
from textual.widgets import Input, TextArea
from textual.worker import Worker

from casewright.tui.escapes import EscapeOrAlt
from casewright.tui.keys import scope
from casewright.tui.work import BACKGROUND, Work, spawn

WHEEL = (events.MouseScrollDown, events.MouseScrollUp)

SECONDS_UNTIL_SLOW = 2.0
SECONDS_BETWEEN_CHECKS = 0.002
MOST_AT_ONCE = 25
"""Few enough for a list that is read a page at a time to stay ahead of the cursor."""

KEYBOARD = "keyboard"
NEVER_AWAITED = (KEYBOARD, BACKGROUND, "preview", "source", "uses", "files", "health", "trends", "concerns")
"""Topics of work whose result no key depends on. A preview is one, so that a cost is never agreed to unseen."""
ROWS = "list"
"""The topic of the read that fills a pane's list."""

TEXT = "text"
STEPS = ("move.down", "move.up")
REPEATABLE = (
    *("grade.pass", "grade.fail", "grade.pass-rest", "grade.suspect", "grade.void", "grade.skip", "grade.back"),
    *("traces.pass", "traces.fail", "drafts.accept", "drafts.reject", "drafts.skip"),
)
"""These take effect on the screen at once, as moving and typing do, so a series of them need not wait for the disk."""


def takes_a_turn(event: events.Event) -> bool:
    """All that the user does, but for moving the pointer with no button down."""
    is_hovering = isinstance(event, events.MouseMove) and not event.button
    return isinstance(event, events.InputEvent | events.Paste) and not (event.is_forwarded or is_hovering)


class Keyboard:
    """A key's effect is its action, the messages that follow, the work that these start, and so on to the end."""

    def __init__(self, app: App[None], work: Work, handle: Callable[[events.Event], Awaitable[None]]) -> None:
        self._app, self._work, self._handle = app, work, handle
        self._waiting: deque[events.Event] = deque()
        self._unrelated: WeakSet[Worker[object]] = WeakSet()
        """Work that no key started, or that the user has stopped waiting for."""
        self._is_busy = self._is_held = self._has_told = False
        self._since = 0.0
        self._series: object = None
        self._drawn: object = None
        self._bindings: tuple[object, dict[str, ActiveBinding]] = None, {}

    @property
    def is_held(self) -> bool:
        return self._is_held

    def start(self) -> None:
        """Keys that are typed while the workbench opens wait for its first pane."""
        self._is_busy, self._since = True, time.monotonic()
        spawn(self._app, self._take_turns, KEYBOARD)

    def add(self, event: events.Event) -> None:
        if self._is_held and _key(event) == "ctrl+c":
            dropped = len(self._waiting)
            self._waiting.clear()
            self._is_held = False
            self._stop_waiting()
            if dropped:
                self._app.notify(f"Dropped the keys that were waiting: {dropped:,}.")
                return
        self._waiting.append(event)
        if not self._is_busy:
            self._stop_waiting()
            self.start()

    def _stop_waiting(self) -> None:
        self._unrelated.update(self._app.workers)

    async def _take_turns(self) -> None:
        """Outside the app's own queue, which must stay free for what the keys are waiting for."""
        if self._waiting and self._drawn == (self._app.screen, self._app.focused):
            await self._handle_next()  # Nothing is left of the key before it.
        while True:
            # Painting is most of a step's cost, and the rows on the way need not be seen.
            with self._app.batch_update() if self._is_moving() else nullcontext():
                await self._messages_handled()
            if self._is_held_by(workers := self._awaited()):
                await self._change_in(workers)
            elif self._waiting:
                await self._handle_next()
            else:
                self._is_busy = False
                return

    async def _handle_next(self) -> None:
        """And those that continue its series, so that the screen is not drawn again for each."""
        if isinstance(first := self._waiting[0], EscapeOrAlt):
            self._waiting.popleft()
            self._waiting.extendleft(reversed(first.keys(self._app.screen.active_bindings)))
        self._series = self._series_of(self._waiting[0])
        for _ in range(MOST_AT_ONCE):
            event = self._waiting.popleft()
            if isinstance(event, events.MouseEvent):
                await self._point(event)
                if self._continues_series():
                    continue
                return
            is_immediate = self._is_immediate(event)
            await self._handle(self._fitted(event))
            if not (is_immediate and self._continues_series()):
                break
        self._since, self._has_told = time.monotonic(), False

    async def _point(self, event: events.MouseEvent) -> None:
        """It acts on what is drawn under the pointer, which need not have the focus."""
        screen, under = self._app.screen, []
        if isinstance(event, events.MouseDown):
            await self._reached(screen, after_refresh=True)
        with suppress(NoWidget):
            under = screen.get_widget_at(event.x, event.y)[0].ancestors_with_self
        await self._handle(event)
        for node in under:
            await self._reached(node)

    def _is_immediate(self, event: events.Event) -> bool:
        """Backspace reaches its field by way of messages, and a jump may need more rows to be read."""
        if self._is_text(event):
            return _key(event) != "backspace"
        return self._binding(event) in (*REPEATABLE, *STEPS)

    def _is_moving(self) -> bool:
        return self._continues_series() and self._binding(self._waiting[0]) in STEPS

    def _continues_series(self) -> bool:
        return bool(self._waiting and self._series and self._series == self._series_of(self._waiting[0]))

    async def _change_in(self, workers: list[Worker[object]]) -> None:
        """Until one of them ends, a key arrives, or it is time to see whether they are slow."""
        count, until = len(self._waiting), time.monotonic() + SECONDS_UNTIL_SLOW / 10
        while True:
            await asyncio.sleep(SECONDS_BETWEEN_CHECKS)
            if count != len(self._waiting) or time.monotonic() > until or any(one.is_finished for one in workers):
                return

    async def _messages_handled(self) -> None:
        app = self._app
        while app.is_running:
            screen, focused = app.screen, app.focused
            await self._reached(*(focused or screen).ancestors_with_self)
            if self._drawn != (screen, focused):  # Paging and the order of Tab depend on the layout.
                self._drawn = screen, focused
                await self._reached(screen, after_refresh=True)
            elif busy := [node for node in (app, *screen.walk_children(with_self=True)) if node.message_queue_size]:
                if not any(node.is_running for node in busy):
                    return
            elif self._drawn == (app.screen, app.focused):
                return
        raise asyncio.CancelledError

    async def _reached(self, *nodes: MessagePump, after_refresh: bool = False) -> None:
        """Until each has handled all that it was sent so far, or has closed."""
        calls = {}
        for node in nodes:
            called = asyncio.get_running_loop().create_future()
            if (node.call_after_refresh if after_refresh else node.call_later)(called.set_result, None):
                calls[called] = node
        while calls:
            _, left = await asyncio.wait(calls, timeout=0.05)
            calls = {one: calls[one] for one in left if calls[one].is_attached and not after_refresh}

    def _awaited(self) -> list[Worker[object]]:
        """The work that the next key must wait for."""
        workers = [
            one
            for one in self._app.workers
            if not (one.is_finished or one in self._unrelated or one.group in NEVER_AWAITED)
        ]
        if workers and self._continues_series():
            return [] if self._is_text(self._waiting[0]) else [one for one in workers if one.group == ROWS]
        return workers

    def _is_held_by(self, workers: list[Worker[object]]) -> bool:
        """Work that turns out to be slow does not keep the user from leaving, cancelling or quitting."""
        self._is_held = bool(workers)
        if not (workers and self._waiting) or time.monotonic() - self._since < SECONDS_UNTIL_SLOW:
            return self._is_held
        first = self._waiting[0]
        if quitting := next((one for one in self._waiting if _key(one) == "ctrl+q"), None):
            self._waiting = deque([quitting])
        elif isinstance(first, events.MouseEvent):
            return False  # It is aimed at what is showing. The keys after it go on waiting.
        elif not (self._work.is_in_long_job or _key(first) == "escape" or scope(self._binding(first)) == "app"):
            if not self._has_told:
                self._has_told = True
                self._app.notify("Still working. Your keys are waiting, and Ctrl-C drops them.")
            return True
        self._stop_waiting()
        self._is_held = False
        return False

    def _binding(self, event: events.Event) -> str | None:
        place = self._app.screen, self._app.focused
        if self._bindings[0] != place:
            self._bindings = place, self._app.screen.active_bindings
        active = self._bindings[1].get(_key(event))
        return active.binding.id if active else None

    def _is_text(self, event: events.Event) -> bool:
        is_typed = isinstance(event, events.Key) and (event.is_printable or event.key == "backspace")
        return (is_typed or isinstance(event, events.Paste)) and isinstance(self._app.focused, Input | TextArea)

    def _series_of(self, event: events.Event) -> object:
        """Equal for keys that may follow each other without waiting, and None for the others."""
        if self._is_text(event):
            return self._app.focused, TEXT
        if isinstance(event, (*WHEEL, events.MouseMove)):
            return type(event)
        name = self._binding(event)
        return (self._app.focused, "step") if name in REPEATABLE or scope(name) == "move" else None

    def _fitted(self, event: events.Event) -> events.Event:
        """A field of one line would keep only the first line of what is pasted."""
        if isinstance(event, events.Paste) and isinstance(self._app.focused, Input):
            return events.Paste(" ".join(line for line in event.text.splitlines() if line))
        return event


def _key(event: events.Event) -> str:
    if isinstance(event, EscapeOrAlt):
        return "escape"
    return event.key if isinstance(event, events.Key) else ""
