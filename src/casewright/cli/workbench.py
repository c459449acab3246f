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


def show_workbench(here: Terminal, pane: str | None = None) -> None:
    from casewright.tui.app import open_workbench  # Textual is slow to import, and `demo --headless` needs none of it.

    open_workbench(here.project, pane)
