"""Handing over to the workbench."""

import click

from casewright.base.errors import UsageError
from casewright.cli.commands import Verb
from casewright.cli.terminal import Terminal


@click.command("open", cls=Verb)
@click.argument("pane", required=False)
@click.pass_obj
def open_command(here: Terminal, pane: str | None) -> None:
    """Open the workbench, at one of its panes if you name it."""
    if not here.is_interactive:
        raise UsageError("the workbench needs a terminal", remedy="`casewright --help` lists what scripts can use.")
    show_workbench(here, pane and pane.lower())


@click.command("playground", cls=Verb)
@click.argument("prompt", required=False, type=click.Path())
@click.pass_obj
def playground_command(here: Terminal, prompt: str | None) -> None:
    """Edit a prompt beside its replies, and send the edit to the gate. PROMPT is its file, or a suite."""
    from casewright.dataset.samples.filters import Filters
    from casewright.mutation.playground.playground import PlaygroundOptions
    from casewright.operations.prompts.playground import playground_at

    if not here.is_interactive:
        remedy = "Scripts can use `casewright prompt preview`, `prompt talk` and `prompt submit`."
        raise UsageError("the playground needs a terminal", remedy=remedy)
    path = prompt and str(playground_at(here, prompt, PlaygroundOptions(), Filters()).path.absolute())

    from casewright.tui.playground import open_playground

    open_playground(here.project, path or None)


def show_workbench(here: Terminal, pane: str | None = None) -> None:
    from casewright.tui.app import open_workbench  # Textual is slow to import, and `demo --headless` needs none of it.

    open_workbench(here.project, pane)
