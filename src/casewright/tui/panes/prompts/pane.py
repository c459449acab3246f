"""The Prompts pane, which shows either a prompt's coverage or a tuning suite."""

from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.message import Message
from textual.widget import Widget

from casewright.base.errors import CasewrightError
from casewright.mutation.blame.repair import Repair
from casewright.mutation.coverage.stored import measured_files
from casewright.mutation.playground.playground import Playground
from casewright.prompts.suites.folder import workdir_folders
from casewright.tui.operations import WorkbenchContext
from casewright.tui.pane import Pane
from casewright.tui.panes.prompts.bindings import PLAYGROUND, START, VIEW
from casewright.tui.panes.prompts.coverage import CoverageView
from casewright.tui.panes.prompts.playground import PlaygroundScreen
from casewright.tui.panes.prompts.playground_forms import Gating
from casewright.tui.panes.prompts.playground_prompt import OpenPrompt
from casewright.tui.panes.prompts.tuning import TuningView
from casewright.tui.session import Payload, Session, ShowRepair
from casewright.tui.snapshot import Snapshot


class PromptsPane(Pane, inherit_bindings=False):
    """Each view is a pane in its own right, and takes the keys that every pane has."""

    BINDINGS: ClassVar[list[BindingType]] = [PLAYGROUND, VIEW, START]

    @dataclass
    class Mounted(Message):
        pane: "PromptsPane"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._coverage, self._tuning = CoverageView(session), TuningView(session)
        self.view: Pane = self._coverage
        with suppress(CasewrightError, OSError):  # The view says what is wrong.
            if workdir_folders(session.project) and not measured_files(session.project):
                self.view = self._tuning

    def compose(self) -> ComposeResult:
        for view in (self._coverage, self._tuning):
            view.display = view is self.view
            yield view

    def on_mount(self) -> None:
        self.app.post_message(self.Mounted(self))

    @property
    def home(self) -> Widget:
        return self.view.home

    def project_changed(self, before: Snapshot) -> None:
        self.view.catch_up()

    def action_playground(self) -> None:
        self.open_playground(self._tuning.path if self.view is self._tuning else self._coverage.path)

    def receive(self, payload: Payload) -> None:
        if isinstance(payload, ShowRepair):
            self.open_playground(str(payload.repair.places[0]), payload.repair)

    def open_playground(self, path: str | None, repair: Repair | None = None) -> None:
        """Of a prompt's file or a suite's folder. Without one, the user is asked."""
        if path is None:
            self._coverage.pick(lambda name: self.open_playground(str(self.session.project.root / name)))
            return

        def look() -> tuple[OpenPrompt, Playground]:
            opened = OpenPrompt.of(here := WorkbenchContext(self.session), path)
            if repair:
                self._begin_with(repair, opened, opened.playground(here).start)
            return opened, opened.playground(here)

        def show(found: tuple[OpenPrompt, Playground]) -> None:
            self.session.ask(PlaygroundScreen(self.session, *found, self._gate))

        self.read("playground", look, show)

    def _begin_with(self, repair: Repair, opened: OpenPrompt, start: str) -> None:
        stored = opened.stored
        if (earlier := stored.edit.text) and earlier != repair.text:
            self.session.warn(
                f"Your earlier edit is kept in {self.session.project.relative(stored.keep_aside(earlier))}."
            )
        stored.edit = repair.in_place_of(stored.edit, start)

    def action_start(self) -> None:
        self._shown_tuning().action_start()

    def _gate(self, gating: Gating) -> None:
        self._shown_tuning().gate(gating.folder, gating.work)

    def _shown_tuning(self) -> TuningView:
        if self.view is not self._tuning:
            self.action_view()
        return self._tuning

    def action_view(self) -> None:
        self.screen.minimize()
        self.view.display = False
        self.view = self._tuning if self.view is self._coverage else self._coverage
        self.view.display = True
        self.screen.set_focus(self.home)
        self.view.catch_up()
