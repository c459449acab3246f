"""Shell completion: the script, and the names that it offers."""

import re
from collections.abc import Callable, Iterable

import click
from click.shell_completion import CompletionItem, get_completion_class

from casewright.base.errors import CasewrightError
from casewright.base.settings import load_settings
from casewright.cli.console import emit
from casewright.cli.invocation import Command, Invocation
from casewright.dataset.samples import saved_samples
from casewright.runs.records import run_names

MAX_OFFERED = 500
# By what a parameter is called in the help. Anything else is completed as a path.
NAMES: dict[str, Callable[[Invocation], Iterable[str]]] = {
    "RUN A B": lambda here: run_names(here.project),
    "TARGET JUDGE ARM": lambda here: load_settings(here.project).targets,
    "SAMPLE": lambda here: saved_samples(here.project),
    "ID CASE EXCLUDE": lambda here: here.dataset.ids(),
}


@click.command("completion", cls=Command)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion_command(shell: str) -> None:
    """Print the script that completes commands, flags, runs, targets and case ids.

    In ~/.bashrc or ~/.zshrc: eval "$(casewright completion bash)". In fish: casewright completion fish | source.
    """
    completer = get_completion_class(shell)
    assert completer
    root = click.get_current_context().find_root().command
    emit(completer(root, {}, "casewright", "_CASEWRIGHT_COMPLETE").source().encode())


def offers(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    shown = parameter.metavar if parameter.metavar not in (None, "NAME", "GLOB") else parameter.name
    called = re.sub(r"\[?(\w+).*", r"\1", shown or "").upper()
    for kinds, names in NAMES.items():
        if called in kinds.split():
            try:
                found = [name for name in names(context.ensure_object(Invocation)) if name.startswith(typed)]
            except (CasewrightError, OSError):
                return []
            return list(map(CompletionItem, found[:MAX_OFFERED]))
    return [CompletionItem(typed, type="file")]
