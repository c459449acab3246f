"""`casewright demo`."""

import shlex

import click

from casewright.cli.console import has_terminal, progress_bar, say, warnings_among_results
from casewright.cli.invocation import Command, Invocation, pass_invocation
from casewright.cli.workbench import show_workbench
from casewright.demo.build import DEMO_RUN, create_demo

# Each step only reads, so the project is left as the workbench should first see it.
TOUR = {
    "The dataset, read from a specification and a CSV": ["dataset", "status"],
    "The specification has been edited since": ["dataset", "drift", "--diff"],
    "What settling that would do": ["dataset", "accept", "--all", "--dry-run"],
    "A reproducible sample": ["dataset", "sample", "--rubric", "yes", "-n", "8", "--quiet"],
    "A finished run; its target is a small program, not a language model": ["runs", "show", DEMO_RUN],
    "Three edits to a prompt, and what the gate made of each": ["prompt", "log", "routing"],
    "What its skills promise and do not do": ["skill", "lint", "skills"],
    "Its repository tasks": ["task", "ls"],
}


@click.command("demo", cls=Command)
@click.argument("folder", metavar="[DIR]", default="casewright-demo")
@click.option("--headless", is_flag=True, help="Walk through it with commands instead of opening the workbench.")
@pass_invocation
def demo_command(here: Invocation, folder: str, headless: bool) -> None:
    """Create the example project, by default in ./casewright-demo, and open it. Needs no key and no network."""
    with progress_bar("Creating the demo") as progress:
        here.project = create_demo(here.path(folder), progress)
    if has_terminal() and not (headless or here.as_json):
        show_workbench(here)
    else:
        here.answer({"dir": str(here.project.root), "run": DEMO_RUN}, lambda: _tour(here))


def _tour(here: Invocation) -> None:
    root = click.get_current_context().find_root().command
    here.directory = here.project.root
    for title, words in TOUR.items():
        say(f"# {title}\n$ casewright {shlex.join(words)}", bold=True)
        with warnings_among_results():  # A step's remarks are part of the tour.
            root.main(words, "casewright", standalone_mode=False, obj=here)
        say()
    say(f"Open it in the workbench with: casewright -C {shlex.quote(str(here.project.root))}")
