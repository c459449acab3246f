"""The workbench, opened at the playground."""

from casewright.files.project import ProjectFolder
from casewright.tui.app import Workbench
from casewright.tui.panes.prompts.pane import PromptsPane


class PlaygroundWorkbench(Workbench):
    def __init__(self, project: ProjectFolder, prompt: str | None) -> None:
        super().__init__(project, "prompts")
        self._prompt = prompt

    def on_prompts_pane_mounted(self, message: PromptsPane.Mounted) -> None:
        message.pane.open_playground(self._prompt)


def open_playground(project: ProjectFolder, prompt: str | None) -> None:
    (app := PlaygroundWorkbench(project, prompt)).run()
    if app.return_code:
        raise RuntimeError("the workbench stopped on the error above")
