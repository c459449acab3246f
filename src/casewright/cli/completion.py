"""Shell completion: the script, and the names that it offers."""

import re
from collections.abc import Callable, Iterable

import click
from click.shell_completion import (
    BashComplete,
    CompletionItem,
    FishComplete,
    ShellComplete,
    ZshComplete,
    add_completion_class,
    get_completion_class,
)

from casewright.base.errors import CasewrightError
from casewright.cli.console import emit
from casewright.cli.invocation import Command, Invocation
from casewright.dataset.samples.sample import saved_samples
from casewright.runs.store.records import run_names
from casewright.settings import load_settings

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


class _Shell(ShellComplete):
    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        return [offer for item in super().get_completions(args, incomplete) for offer in _offers(item)]


@add_completion_class
class _Bash(_Shell, BashComplete):
    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        """Bash gives `--flag=value` as three words."""
        return super().get_completions([word for word in args if word != "="], incomplete)


class _WholeWords(_Shell):
    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        """These shells replace the whole of `--flag=value` with what is chosen, so each offer repeats the flag."""
        flag = "".join(re.findall("^--[^=]+=", incomplete))
        offers = super().get_completions(args, incomplete)
        return [CompletionItem(flag + offer.value, offer.type, offer.help) for offer in offers]


@add_completion_class
class _Zsh(_WholeWords, ZshComplete):
    source_template = ZshComplete.source_template.replace("_path_files", "compset -P 1 '--*='; _path_files")


@add_completion_class
class _Fish(_WholeWords, FishComplete):
    source_template = FishComplete.source_template.replace(
        "__fish_complete_path $metadata[2]", "complete --do-complete \"'' $metadata[2]\""
    )


def _offers(item: CompletionItem) -> list[CompletionItem]:
    """The project's own names in place of a path, where the parameter takes one of those."""
    if not (parameter := item.parameter):
        return [item]
    shown = parameter.metavar if parameter.metavar not in (None, "NAME", "GLOB") else parameter.name
    called = re.sub(r"\[?(\w+).*", r"\1", shown or "").upper()
    for kinds, names in NAMES.items():
        if called in kinds.split():
            try:
                found = [name for name in names(item.here) if name.startswith(item.value)]
            except (CasewrightError, OSError):
                return []
            return list(map(CompletionItem, found[:MAX_OFFERED]))
    return [item]
