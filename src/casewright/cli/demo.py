"""What a terminal adds to the demo: the workbench, or a tour by commands."""

import shlex
import sys
from contextlib import redirect_stderr

import click

from casewright.cli.commands import Verb
from casewright.cli.terminal import Terminal
from casewright.cli.workbench import show_workbench
from casewright.demo.build import DEMO_RUN, DEMO_TARGET
from casewright.demo.helpdesk import HELPDESK
from casewright.demo.returns import DESK_CLASS, DESK_PROMPT, DESK_RUNS, DRAFTER
from casewright.operations.answers import strong
from casewright.operations.catalog import operation_of
from casewright.operations.project import DEMO_FOLDER, demo

DESK_FLAGS = ["--class", DESK_CLASS, "--target", DEMO_TARGET, "--judge", DRAFTER]
# No step changes a case, a prompt or a run, so the project is left as the workbench should first see it.
TOUR = {
    "The dataset, read from a specification and a CSV": ["dataset", "status"],
    "The specification has been edited since": ["dataset", "drift", "--diff"],
    "What settling that would do": ["dataset", "accept", "--all", "--dry-run"],
    "A reproducible sample": ["dataset", "sample", "--rubric", "yes", "-n", "8", "--quiet"],
    "A finished run; its target is a small program, not a language model": ["runs", "show", DEMO_RUN],
    "Three trials of an agent with tools, also a stand-in": ["runs", "show", HELPDESK, "helpdesk-cancel-too-late"],
    "Three edits to a prompt, and what the gate made of each": ["prompt", "log", "routing"],
    "Which rules of a prompt the cases guard": ["prompt", "coverage", DESK_PROMPT, *DESK_FLAGS],
    "Which hunk of an edit broke a case": ["runs", "blame", *DESK_RUNS],
    "An expected answer that is probably wrong": ["dataset", "suspects"],
    "What its skills promise and do not do": ["skill", "lint", "skills"],
    "Its repository tasks": ["task", "ls"],
}


@click.command("demo", cls=Verb)
@click.argument("folder", metavar="[DIR]", default=DEMO_FOLDER)
@click.option("--headless", is_flag=True, help="Walk through it with commands instead of opening the workbench.")
@click.pass_obj
def demo_command(here: Terminal, folder: str, headless: bool) -> None:
    """Create the example project, by default in ./casewright-demo, and open it. Needs no key and no network."""
    here.perform(operation_of(demo), {"folder": folder})
    here.directory = here.path(folder).resolve()
    if not here.as_json:
        show_workbench(here) if here.is_interactive and not headless else _tour(here)


def _tour(here: Terminal) -> None:
    root = click.get_current_context().find_root().command
    for title, words in TOUR.items():
        here.show(["", strong(f"# {title}\n$ casewright {shlex.join(words)}")])
        with redirect_stderr(sys.stdout):  # A step's remarks are part of the tour.
            root.main(words, "casewright", standalone_mode=False, obj=here)
    here.show(["", f"Open it in the workbench with: casewright -C {shlex.quote(str(here.directory))}"])
