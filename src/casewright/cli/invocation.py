"""What every command shares: `-C`, `--json`, and the project that they lead to."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

import click

from casewright.base.errors import UsageError
from casewright.cli.console import emit, stdout_for_results, warn
from casewright.cli.terminal import Terminal

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from casewright.base.omissions import Omission

F = TypeVar("F", bound=Callable[..., Any])


class Invocation(Terminal):
    def __init__(self) -> None:
        super().__init__()
        self.left_out: list[Omission] = []

    def answer(self, data: Any, describe: Callable[[], None]) -> None:
        """Print the result: as JSON under `--json`, otherwise through `describe`."""
        if self.as_json:
            from casewright.base.formats.documents import pretty

            if self.left_out and isinstance(data, dict) and "error" not in data:
                data = data | {"leftOut": [one.to_json() for one in self.left_out]}
            emit(pretty(data, indent=2))
        else:
            describe()


pass_invocation = click.make_pass_decorator(Invocation, ensure=True)


def _set_directory(ctx: click.Context, _: click.Parameter, value: Path | None) -> None:
    if value:
        ctx.ensure_object(Invocation).directory = value.resolve()


def _set_json(ctx: click.Context, _: click.Parameter, value: bool) -> None:
    ctx.ensure_object(Invocation).as_json |= value


class _Completed(click.types.StringParamType):
    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> "list[CompletionItem]":
        """A path, unless `completion` knows names for this parameter."""
        from click.shell_completion import CompletionItem

        return [CompletionItem(incomplete, type="file", parameter=param, here=ctx.ensure_object(Invocation))]


class Command(click.Command):
    """Takes `-C` and `--json`, so that they work before or after any verb."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for parameter in self.params:
            parameter.type = _Completed() if parameter.type is click.STRING else parameter.type
        self.params += [
            click.Option(
                ["-C", "--directory", "--project"],
                type=click.Path(exists=True, file_okay=False, path_type=Path),
                metavar="DIR",
                callback=_set_directory,
                expose_value=False,
                help="Work as if started in this folder.",
            ),
            click.Option(["--json"], is_flag=True, callback=_set_json, expose_value=False, help="Print JSON."),
        ]

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(self, click.Group):
            return super().invoke(ctx)
        from casewright.base.omissions import listening

        with stdout_for_results(), listening(lambda one: warn(str(one))) as ctx.ensure_object(Invocation).left_out:
            return super().invoke(ctx)


class Group(Command, click.Group):
    command_class = Command
    group_class = type


def commands_in(*modules: ModuleType) -> list[click.Command]:
    return [value for module in modules for value in vars(module).values() if isinstance(value, click.Command)]


def options(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """Several options as one decorator."""

    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would happen, and write nothing.")
write_options = options(click.option("--why", metavar="TEXT", help="The reason, kept in the history."), dry_run_option)
spending_options = options(
    click.option("--concurrency", type=click.IntRange(1), metavar="N", help="Calls at a time."),
    click.option("--no-cache", is_flag=True, help="Neither read nor fill the reply cache."),
    click.option(
        "--max-calls", type=click.IntRange(0), metavar="N", help="Stop after this many, the judge's included."
    ),
    click.option("--max-cost", type=click.FloatRange(0), metavar="AMOUNT", help="Stop before spending more."),
)
cluster_option = click.option("--cluster", metavar="ADDRESS", help="Make the target's calls on this Dask scheduler.")
rule_option = partial(click.option, "--rule", type=click.Choice(["evidence", "classic"]), show_default=True)


def pairs(texts: Sequence[str], flag: str, form: str) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise UsageError(f"{flag} cannot read {text!r}", remedy=f"Write it as {form}.")
    return {name.strip(): value for name, _, value in (text.partition("=") for text in texts)}
