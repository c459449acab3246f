"""Handing over to the workbench."""

import os

import click

from casewright.base.errors import UsageError
from casewright.cli.console import has_terminal
from casewright.cli.invocation import Command, Invocation, pass_invocation


@click.command("open", cls=Command)
@click.argument("pane", required=False)
@pass_invocation
def open_command(here: Invocation, pane: str | None) -> None:
    """Open the workbench, at one of its panes if you name it."""
    if not has_terminal():
        raise UsageError("the workbench needs a terminal", remedy="`casewright --help` lists what scripts can use.")
    show_workbench(here, pane and pane.lower())


def show_workbench(here: Invocation, pane: str | None = None) -> None:
    # Textual reads this as it is imported. It paints only on a change, so a higher rate just shortens the wait.
    os.environ.setdefault("TEXTUAL_FPS", "240")
    from casewright.tui.app import open_workbench

    open_workbench(here.project, pane)


def open_or_describe(here: Invocation) -> None:
    if has_terminal() and not here.as_json:
        show_workbench(here)
    else:
        from casewright.cli.dataset.reading import print_status

        print_status(here)
