"""The Prompts pane, which shows either a prompt's coverage or a tuning suite."""

from contextlib import suppress
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widget import Widget

from casewright.base.errors import CasewrightError
from casewright.mutation.coverage.stored import measured_files
from casewright.prompts.suites.folder import workdir_folders
from casewright.tui.keys import key
from casewright.tui.pane import Pane
from casewright.tui.panes.prompts.coverage import CoverageView
from casewright.tui.panes.prompts.tuning import TuningView
from casewright.tui.session import Session
from casewright.tui.snapshot import Snapshot


class PromptsPane(Pane, inherit_bindings=False):
    """Each view is a pane in its own right, and takes the keys that every pane has."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("prompts.view", "v", "Switch between coverage and tuning", "coverage/tuning"),
    ]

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

    @property
    def home(self) -> Widget:
        return self.view.home

    def project_changed(self, before: Snapshot) -> None:
        self.view.catch_up()

    def action_view(self) -> None:
        self.screen.minimize()
        self.view.display = False
        self.view = self._tuning if self.view is self._coverage else self._coverage
        self.view.display = True
        self.screen.set_focus(self.home)
        self.view.catch_up()
