"""What the panes share: the project, its latest snapshot, the work in hand and what can be undone."""

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual.app import App
from textual.message import Message
from textual.screen import Screen

from casewright.base.errors import UnfinishedError, UsageError, explain
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.store.dataset import Dataset
from casewright.files.project import ProjectFolder
from casewright.operations.catalog import Operation
from casewright.operations.context import Context
from casewright.operations.dataset import edits
from casewright.tui.keys import keys_of, spelt
from casewright.tui.snapshot import Snapshot, Watcher
from casewright.tui.work import BACKGROUND, BackgroundTask, Failure, Work, spawn

if TYPE_CHECKING:
    from casewright.mutation.blame.repair import Repair

FEWEST_INDEXED_SHOWN = 200


@dataclass(frozen=True)
class ShowFilter:
    """Asks a pane to show the cases that a query finds."""

    query: str


@dataclass(frozen=True)
class ShowRun:
    name: str
    baseline: str | None = None
    """The run to compare it with."""


@dataclass(frozen=True)
class ShowTrials:
    """Asks Grade to show one of a table's trials, with the others before and after it."""

    run: str
    attempts: Sequence[str]
    current: str


@dataclass(frozen=True)
class ShowRepair:
    """Asks Prompts to open what blame repaired in the playground."""

    repair: "Repair"


Payload = ShowFilter | ShowRun | ShowTrials | ShowRepair


@dataclass
class GoTo(Message):
    pane: str
    payload: Payload | None = None


@dataclass
class PaneLeft(Message):
    is_led: bool = False
    """An action led to the next pane, so what it said belongs there."""


@dataclass(eq=False)
class JobResult:
    title: str
    show: Callable[[], object]
    is_seen: bool = False

    def open(self) -> None:
        self.is_seen = True
        self.show()


def _show_if_long(job: BackgroundTask, done: int, total: int) -> None:
    """Each grade has one case indexed again, which must not make the top bar flicker."""
    if total >= FEWEST_INDEXED_SHOWN:
        job.report(done, total)
    if job.stop.is_set():
        raise UnfinishedError("Indexing was cancelled")


class Session:
    def __init__(
        self, app: App[None], project: ProjectFolder, keymap: dict[str, str], warn: Callable[[str], None]
    ) -> None:
        self.app = app
        self.project = project
        self.dataset = Dataset(project)
        self.keymap = keymap
        self.warn = warn
        self.work = Work(app)
        self.snapshot = Snapshot()
        self.on_snapshot: Callable[[], None] = lambda: None
        self.selection_for: Callable[[Operation], dict[str, Any]] = lambda _: {}
        """What the selected rows give an operation, by parameter."""
        self.pane = ""
        """The name of the one that is showing."""
        self.models: dict[tuple[str, str], str] = {}
        """The model that a form was last given, by its operation and parameter."""
        self.results: list[JobResult] = []
        """Of the jobs that have finished since the workbench opened, the latest first."""
        self._watcher = Watcher(self.dataset)
        self._looking = False
        self._look_again = False
        self._undoable: list[tuple[str, Callable[[], object] | None]] = []

    def key(self, name: str) -> str:
        """The key that a binding has now, for use in a sentence."""
        return spelt(self.app, keys_of(name, self.keymap)[0])

    def ask(self, dialog: Screen[None]) -> None:
        self.app.push_screen(dialog)

    def present(self, job: BackgroundTask, result: JobResult) -> None:
        """It opens only for someone who is still waiting, since it would take the keys of one who is not."""
        self.results.insert(0, result)
        if self.work.is_waited_for(job):
            result.open()
        else:
            self.app.notify(f"{result.title} has ended. {self.key('app.results')} opens the result.", timeout=8)

    def explain(self, error: Failure) -> str:
        """With paths from the project's folder, since a form has few rows to spare."""
        return explain(error).removeprefix(f"{self.project.root}{os.sep}")

    def soon(self, call: Callable[..., object], *arguments: object) -> None:
        """Call it on the screen's thread, from any other."""
        self.app.call_later(call, *arguments)

    def wrote(self, path: Path) -> None:
        self.app.notify(f"Wrote {self.project.relative(path)}.")

    def look(self) -> None:
        """Bring the snapshot up to date."""
        self._look_again = True
        if not self._looking:
            self._looking = True
            spawn(self.app, self._look)
        else:
            spawn(self.app, self._looked)  # Keys wait for this, though they did not start the look in hand.

    def poll(self) -> None:
        if not self._looking:
            self._look_again = self._looking = True
            spawn(self.app, self._look, BACKGROUND)

    async def _looked(self) -> None:
        while self._looking:
            await asyncio.sleep(0.002)

    async def _look(self) -> None:
        while self._look_again:
            self._look_again = False
            job = BackgroundTask("Indexing")
            with self.work.guarded(), self.work.showing(job):
                self._publish(await asyncio.to_thread(self._watcher.look_at_cases, partial(_show_if_long, job)))
                self._publish(await asyncio.to_thread(self._watcher.look_at_sources))
        self._looking = False

    def _publish(self, snapshot: Snapshot) -> None:
        if snapshot is not self.snapshot and self.app.is_running:
            self.snapshot = snapshot
            self.on_snapshot()

    def revise(self, change: Callable[[], RevisionReport]) -> None:
        self.work.write(change, self.revised)

    def revised(self, report: RevisionReport, said: str = "") -> None:
        """Say what a write did, and let it be undone."""
        number = report.revision
        if report.changes:
            lists = report.lists | {"kept for the new text": report.refreshed}
            said = said or ", ".join(f"{len(ids):,} {name}" for name, ids in lists.items() if ids)
            undo = partial(edits.undo, Context(self.project.root), number, why=f"Undo revision {number}")
            self.changed(f"Revision {number}: {said}", undo)
        else:
            self.app.notify("Nothing changed.")

    def changed(self, what: str, undo: Callable[[], object] | None) -> None:
        self._undoable.append((what, undo))
        self.app.notify(f"{what}. {self.key('pane.undo')} undoes it." if undo else f"{what}.")
        self.look()

    async def undo(self) -> None:
        await self.work.written()
        await asyncio.sleep(0)  # Lets the last write's worker record it.
        if not self._undoable:
            raise UsageError("Nothing has been changed since the workbench opened.")
        what, undo = self._undoable.pop()
        if undo is None:
            raise UsageError(f"{what}: that made no revision, so there is none to undo.")

        def undone(_: object) -> None:
            self.app.notify(f"Took back “{what}”.")
            self.look()

        self.work.write(undo, undone)
