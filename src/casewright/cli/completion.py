"""The script that completes commands in a shell."""

import re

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

from casewright.cli.commands import Verb
from casewright.cli.terminal import Terminal


@click.command("completion", cls=Verb)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_obj
def completion_command(here: Terminal, shell: str) -> None:
    """Print the script that completes commands, flags, runs, targets and case ids.

    In ~/.bashrc or ~/.zshrc: eval "$(casewright completion bash)". In fish: casewright completion fish | source.
    """
    completer = get_completion_class(shell)
    assert completer
    root = click.get_current_context().find_root().command
    here.emit(completer(root, {}, "casewright", "_CASEWRIGHT_COMPLETE").source().encode())


@add_completion_class
class _Bash(BashComplete):
    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        """Bash gives `--flag=value` as three words."""
        return super().get_completions([word for word in args if word != "="], incomplete)


class _WholeWords(ShellComplete):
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
