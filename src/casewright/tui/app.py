"""The workbench, assembled."""

import os
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

from textual import events
from textual.actions import ActionParseResult
from textual.app import App, SystemCommand
from textual.dom import DOMNode
from textual.driver import Driver
from textual.notifications import SeverityLevel
from textual.screen import Screen

from casewright.base.errors import UsageError, choices
from casewright.base.omissions import listening
from casewright.base.text import printable
from casewright.files.project import ProjectFolder, config_file
from casewright.operations.catalog import all_operations
from casewright.tui.forms.guide import open_guide
from casewright.tui.frame.config import keymap_of, load_preferences
from casewright.tui.frame.shell import Shell
from casewright.tui.frame.themes import THEMES
from casewright.tui.keyboard import Keyboard, takes_a_turn
from casewright.tui.keys import available, scope, spelt
from casewright.tui.operations import ask_for_all
from casewright.tui.panes import PANES
from casewright.tui.session import PaneLeft, Session

LONGEST_MESSAGE = 600
WARNINGS_SHOWN = 4
SECONDS_A_WARNING_SHOWS = 12
NOT_IN_THE_PALETTE = ("demo", "prompt call")
"""One opens another workbench, and the other reads stdin."""


def _shortened(message: str) -> str:
    return printable(message if len(message) <= LONGEST_MESSAGE else message[:LONGEST_MESSAGE] + "…")


def _interrupts(event: events.Event) -> bool:
    return isinstance(event, events.Key) and event.key == "ctrl+c"


class Workbench(App[None]):
    TITLE = "Casewright"
    COMMAND_PALETTE_BINDING = "ctrl+shift+p"  # Textual adds this one itself; the shell declares the usual key.
    NOTIFICATION_TIMEOUT = 3
    CSS = """
    ToastRack { margin-bottom: 2; }
    Toast { width: auto; max-width: 70vw; padding: 0 1; margin-top: 0; }
    Screen.-maximized-view { hatch: none; }
    """

    def __init__(self, project: ProjectFolder, pane: str | None = None, *, guided: bool = False) -> None:
        names = [entry.name for entry in PANES]
        if pane and pane not in names:
            raise UsageError(f"there is no pane {pane!r}", remedy=choices(pane, names))
        super().__init__()
        self._warnings: dict[str, float] = {}
        """Each with the time until which it shows."""
        self._has_warned_since_key = False
        self._severity: SeverityLevel = "information"
        self._guided = guided
        self._key_problems: list[str] = []
        preferences = load_preferences(config_file())
        self.session = Session(self, project, keymap_of(preferences, self._key_problems.append), self.warn)
        self._keyboard = Keyboard(self, self.session.work, self._handle_key)
        self.shell = Shell(self.session, pane)
        for own in THEMES:
            self.register_theme(own)
        self.theme = preferences.theme
        self.animation_level = "none"
        self._until_unmounted = ExitStack()

    def get_driver_class(self) -> type[Driver]:
        if sys.platform != "win32":
            from casewright.tui.driver import TerminalDriver

            return TerminalDriver
        return super().get_driver_class()

    def get_default_screen(self) -> Screen[None]:
        return self.shell

    def on_mount(self) -> None:
        self.set_keymap(self.session.keymap)
        self._keyboard.start()
        self._until_unmounted.enter_context(listening(lambda omission: self.warn(str(omission))))
        for problem in self._key_problems:
            self.warn(f"{config_file().name}: {problem}")
        if self._guided:
            open_guide(self.session, unasked=True)

    def on_unmount(self) -> None:
        self.session.work.close()
        self._until_unmounted.close()

    async def on_event(self, event: events.Event) -> None:
        if _interrupts(event) and self._keyboard.is_held:  # Spending must not go on behind keys that wait.
            self.session.work.interrupt(only_background=True)
        if takes_a_turn(event):
            self._keyboard.add(event)
        else:
            await super().on_event(event)

    async def _handle_key(self, event: events.Event) -> None:
        self._has_warned_since_key = False
        self.session.work.keys += isinstance(event, events.Key | events.MouseDown | events.Paste)
        if _interrupts(event) and self.session.work.interrupt():
            self.notify("Stopping. What has finished is kept.")
        else:
            await super().on_event(event)

    def action_help_quit(self) -> None:
        """Textual's answer to Ctrl+C, which it writes in markup."""
        self.notify("No work is in progress. ctrl+q quits.")

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        """An action that cannot be carried out raises an error that says why."""
        with self.session.work.guarded():
            return await super().run_action(action, default_namespace, namespaces)
        return True

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        """One message at a time, and never read as markup, whatever the caller asks.

        Recent warnings stay above it, or the message that ends the work would hide them.
        """
        self._show_only_warnings()
        self._severity = severity
        super().notify(_shortened(message), severity=severity, timeout=timeout, markup=False)

    def on_pane_left(self, left: PaneLeft) -> None:
        """A message is about the pane that gave it, and would only cover the next one. An error must still be read."""
        if self._severity == "warning" or (self._severity == "information" and not left.is_led):
            self._show_only_warnings()

    def warn(self, message: str) -> None:
        """From any thread. The warnings of one key stand together, and replace those of the keys before it."""

        def add() -> None:
            if not self._has_warned_since_key:
                self._warnings, self._has_warned_since_key = {}, True
            shown = _shortened(message.removeprefix(f"{self.session.project.root}{os.sep}"))
            self._warnings[shown] = time.monotonic() + SECONDS_A_WARNING_SHOWS
            self._show_only_warnings()

        self.call_later(add)

    def _show_only_warnings(self) -> None:
        self.call_later(self.clear_notifications)  # In turn, since messages are queued too.
        now = time.monotonic()
        if lines := [message for message, until in self._warnings.items() if until > now]:
            more = [f"… and {len(lines) - WARNINGS_SHOWN:,} more."] if lines[WARNINGS_SHOWN:] else []
            shown = "\n".join(lines[:WARNINGS_SHOWN] + more)
            super().notify(shown, severity="warning", timeout=max(self._warnings.values()) - now, markup=False)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for node, binding, _, _ in available(screen):
            if scope(binding.id) != "move" and binding.id != "app.palette":
                run = partial(self.run_action, binding.action, node)
                yield SystemCommand(binding.tooltip, f"Key: {spelt(self, binding.key)}".replace("[", r"\["), run)
        for operation in all_operations() if screen is self.shell else ():
            if operation.name not in NOT_IN_THE_PALETTE:
                about = operation.about.partition("\n")[0].replace("[", r"\[")
                yield SystemCommand(operation.name, about, partial(ask_for_all, self.session, operation))

    async def action_quit(self) -> None:
        for job in self.session.work.jobs:
            job.stop.set()
        await self.session.work.written()
        self.exit()


def open_workbench(project: ProjectFolder, pane: str | None = None) -> None:
    app = Workbench(project, pane, guided=pane is None)
    app.run()
    if app.return_code:
        raise RuntimeError("the workbench stopped on the error above")
