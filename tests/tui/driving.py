"""Using the workbench as a person would, from tests that are not themselves asynchronous."""

import asyncio
import functools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key

from casewright.tui.app import Workbench
from casewright.tui.dialogs import form

PATIENCE = 30

form.SECONDS_BEFORE_PREVIEW = 0  # It waits for a pause in the typing, and a test makes none.


def piloted(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def pane(self):
        return self.app.shell.pane

    @property
    def screen(self):
        """The text on the screen, as it is drawn."""
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def told(self):
        return "\n".join(notification.message for notification in self.app._notifications)

    @property
    def _is_working(self):
        return any(not worker.is_finished for worker in self.app.workers)

    @property
    def _has_messages(self):
        nodes = [self.app, *self.app.screen.walk_children(with_self=True)]
        return any(node.message_queue_size or node._next_callbacks for node in nodes) or self.app.screen._callbacks

    async def settle(self):
        """Until no work is in hand, every message is handled and the screen is drawn."""
        quiet = 0
        async with asyncio.timeout(PATIENCE):
            while quiet < 2 and self.app.return_code is None:
                if self._is_working:
                    await asyncio.sleep(0.002)
                else:
                    await self.pilot.pause(0)
                quiet = 0 if self._is_working or self._has_messages else quiet + 1
        if self.app._exception:
            raise self.app._exception

    def hammer(self, *keys):
        """Keys that all arrive before the first is handled."""
        for key in keys:
            event = events.Key(_character_to_key(key), key) if len(key) == 1 else events.Key(key, None)
            self.app.post_message(event)

    async def press(self, *keys):
        for key in keys:
            self.hammer(key)
            await self.settle()

    async def type(self, text):
        self.hammer(*text)
        await self.settle()

    async def sees(self, text):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline and self.app.return_code is None:
            if text in self.screen:
                return
            await self.pilot.pause(0.02)
        raise AssertionError(f"{text!r} is not in:\n{self.screen}")


@asynccontextmanager
async def workbench(here, pane=None, size=(80, 24), guided=False):
    """`guided` opens it as the bare command does."""
    app = Workbench(here.project, pane, guided=guided)
    async with app.run_test(size=size, notifications=True) as pilot:
        user = User(app, pilot)
        await user.settle()
        yield user


def imported(here, name, text, **mapping):
    flags = [f"--{flag}={value}" for flag, value in mapping.items()]
    here.run("dataset", "import", here.write(name, text), *flags, "--why", "a test")


def ran(here, name="first"):
    """A finished run of every case, on a target that repeats its input. Returns its name."""
    if not (here.root / "echo.py").exists():
        here.function("echo", "return input")
    return aside(here.json, "run", "--name", name, "--by", "none", "--order", "id")["run"]


def aside(work, *arguments):
    """For work that needs an event loop of its own."""
    with ThreadPoolExecutor() as thread:
        return thread.submit(work, *arguments).result()
