"""The workbench, assembled."""

import asyncio
import gc
import os
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from textual import events
from textual.actions import ActionParseResult
from textual.app import App, SystemCommand
from textual.dom import DOMNode
from textual.notifications import SeverityLevel
from textual.screen import Screen

from casewright.base.errors import UsageError, choices
from casewright.base.omissions import Omission, listening
from casewright.base.project import ProjectFolder, config_file
from casewright.base.text import printable
from casewright.tui.dialogs.dialog import Dialog
from casewright.tui.keys import available, scope, spelt
from casewright.tui.panes import PANES
from casewright.tui.session import Session
from casewright.tui.shell import Shell
from casewright.tui.themes import THEMES, USUAL_THEME

LONGEST_MESSAGE = 600
OMISSIONS_SHOWN = 4
SECONDS_AN_OMISSION_SHOWS = 12
SECONDS_A_KEY_WAITS = 1
SECONDS_A_THREAD_MAY_HOLD_UP_A_KEY = 0.0005
OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""Fewer than for a command, since each collection is a pause between a key and its paint."""


def _preferences() -> tuple[str, dict[str, str]]:
    if not config_file().exists():
        return USUAL_THEME, {}
    from casewright.tui.config import load_config

    config = load_config(config_file())
    return config.theme, config.keymap


class Workbench(App[None]):
    TITLE = "Casewright"
    COMMAND_PALETTE_BINDING = "ctrl+shift+p"  # Textual adds this one itself; the shell declares the usual key.
    NOTIFICATION_TIMEOUT = 3
    CSS = """
    ToastRack { margin-bottom: 2; }
    Toast { width: auto; max-width: 70%; padding: 0 1; margin-top: 0; }
    Screen.-maximized-view { hatch: none; }
    """

    def __init__(self, project: ProjectFolder, pane: str | None = None) -> None:
        names = [entry.name for entry in PANES]
        if pane and pane not in names:
            raise UsageError(f"there is no pane {pane!r}", remedy=choices(pane, names))
        theme, keymap = _preferences()
        super().__init__()
        self.session = Session(self, project, keymap)
        self.shell = Shell(self.session, pane or names[0])
        for own in THEMES:
            self.register_theme(own)
        self.theme = theme
        self.animation_level = "none"
        self._until_unmounted = ExitStack()
        self._omissions: list[tuple[float, Omission]] = []

    def get_default_screen(self) -> Screen[None]:
        return self.shell

    def on_mount(self) -> None:
        self.set_keymap(self.session.keymap)
        self._until_unmounted.enter_context(listening(partial(self.session.soon, self._hear)))

    def on_unmount(self) -> None:
        self.session.work.close()
        self._until_unmounted.close()

    def _hear(self, omission: Omission) -> None:
        self._omissions.append((time.monotonic() + SECONDS_AN_OMISSION_SHOWS, omission))
        self.clear_notifications()
        self._show_omissions()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key):
            self.session.last_key_at = time.monotonic()
        if isinstance(event, events.Key) and isinstance(self.screen, Dialog):
            with suppress(TimeoutError):
                await asyncio.wait_for(self.screen.ready.wait(), SECONDS_A_KEY_WAITS)
        await super().on_event(event)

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

        What a reader has just left out stays above it, or the message that ends the work would hide that.
        """
        self.clear_notifications()
        shown = printable(message if len(message) <= LONGEST_MESSAGE else message[:LONGEST_MESSAGE] + "…")
        self._show_omissions()
        super().notify(shown, severity=severity, timeout=timeout, markup=False)

    def _show_omissions(self) -> None:
        now, root = time.monotonic(), f"{self.session.project.root}{os.sep}"
        if lines := [str(one).removeprefix(root) for until, one in self._omissions if until > now]:
            more = [f"… and {len(lines) - OMISSIONS_SHOWN:,} more."] if lines[OMISSIONS_SHOWN:] else []
            shown = "\n".join(lines[:OMISSIONS_SHOWN] + more)
            super().notify(shown, severity="warning", timeout=self._omissions[-1][0] - now, markup=False)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for node, binding, _, _ in available(screen):
            if scope(binding.id) != "move" and binding.id != "app.palette":
                run = partial(self.run_action, binding.action, node)
                yield SystemCommand(binding.tooltip, f"Key: {spelt(self, binding.key)}".replace("[", r"\["), run)

    async def action_quit(self) -> None:
        for job in self.session.work.jobs:
            job.stop.set()
        await self.session.work.written()
        self.exit()


def open_workbench(project: ProjectFolder, pane: str | None = None) -> None:
    app = Workbench(project, pane)
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(SECONDS_A_THREAD_MAY_HOLD_UP_A_KEY)
    app.run()
    if app.return_code:
        raise RuntimeError("the workbench stopped on the error above")
