"""What a terminal adds to `init`: the guide's questions, up to a first run."""

import shutil
import sys
import textwrap
from dataclasses import replace
from importlib.util import find_spec

import click

from casewright.base.errors import CasewrightError, explain
from casewright.base.omissions import listening
from casewright.cli.commands import Verb
from casewright.cli.terminal import Terminal
from casewright.operations.answers import Line, Passage, Status, strong
from casewright.operations.catalog import operation_of
from casewright.operations.completions import paths_like
from casewright.operations.guide.step import Ending, GuideStage, GuideStep
from casewright.operations.guide.wizard import Guide
from casewright.operations.project import NEXT_STEP, init

HOW = "Enter takes the first option. Ctrl-C stops, and `init` goes on from there."
LEFT = "Stopped. `casewright init` goes on from here."


@click.command("init", cls=Verb)
@click.option("--agent", is_flag=True, help=operation_of(init).parameters["agent"].flag.help)
@click.option("--from", "from_", metavar="FILE", help=operation_of(init).parameters["from_"].flag.help)
@click.option("--no-input", is_flag=True, help="Only write the files, and ask nothing.")
@click.pass_obj
def init_command(here: Terminal, agent: bool, from_: str | None, no_input: bool) -> Status:
    """Start a project in this folder, and lead through a first run on your own file and model.

    It writes casewright.toml, unless that is already there. It asks questions only in a terminal, and only until the
    project has a run.
    """
    if from_ is not None or no_input or here.as_json or not here.is_interactive:
        return here.perform(operation_of(init), {"agent": agent, "from_": from_})
    here.show(line for line in init(here, agent=agent).text if line != NEXT_STEP)
    if not (step := Guide(here).begin()):
        return Status.DONE
    here.show([HOW])
    try:
        with listening(lambda omission: here.warn(str(omission))):
            ending = _lead(here, step)
    except EOFError:
        here.show(["", LEFT])
        return Status.DONE
    here.show(["", strong(GuideStage.RUN.heading), *ending.text])
    return ending.status


def _lead(here: Terminal, step: "GuideStep | Ending") -> Ending:
    stage = None
    while isinstance(step, GuideStep):
        heading = [strong(step.stage.heading)] if step.stage != stage else []
        options = (f"{number:>3}  {label}" for number, label in enumerate(step.options, 1))
        here.show(["", *heading, *map(_wrapped, step.text), Line(step.question, "new"), *options])
        stage, step = step.stage, _answered(here, step)
    return step


def _answered(here: Terminal, step: GuideStep) -> "GuideStep | Ending":
    while True:
        _complete_paths(here, step)
        given = input(f"Type {step.ways}: ")
        try:
            return step.answer(given)
        except (CasewrightError, OSError) as error:
            if here.stop.is_set():
                raise KeyboardInterrupt from None
            here.show([_wrapped(Line(f"✗ {explain(error)}", "bad"))])


def _complete_paths(here: Terminal, step: GuideStep) -> None:
    """Not on Windows, whose Python has no readline."""
    if sys.platform != "win32" and find_spec("readline"):
        import readline

        def complete(begun: str, nth: int) -> str | None:
            return [*(paths_like(begun, here.directory) if step.takes_path else ()), None][nth]

        readline.set_completer_delims("")
        readline.set_completer(complete)
        readline.parse_and_bind("bind ^I rl_complete" if "libedit" in (readline.__doc__ or "") else "tab: complete")


def _wrapped(passage: Passage) -> Passage:
    """Between words, where a terminal would break within one."""
    if isinstance(passage, str):
        return _wrapped(Line(passage))
    if not isinstance(passage, Line):
        return passage
    fill = textwrap.TextWrapper(shutil.get_terminal_size().columns, break_long_words=False, break_on_hyphens=False).fill
    return replace(passage, text="\n".join(map(fill, passage.text.split("\n"))))
