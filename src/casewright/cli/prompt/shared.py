"""What the `prompt` verbs share."""

import click

from casewright.cli.invocation import Invocation
from casewright.prompts.workdir import Workdir, workdir_folder

folder_argument = click.argument("folder", metavar="DIR")


def open_workdir(here: Invocation, folder: str) -> Workdir:
    return Workdir(workdir_folder(here.project, folder, here.directory), here.project)


def percent(score: float | None) -> str:
    return "–" if score is None else f"{score:.1%}"
