"""A command for each operation, made from its signature."""

import gc
import inspect
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from casewright.cli.sections import sections_of
from casewright.cli.terminal import Terminal
from casewright.operations.catalog import TOPICS, Operation, operation_named, operations_in
from casewright.operations.parameters import Parameter

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

MAX_OFFERED = 500
METAVARS = {int: "N", float: "NUMBER", Path: "FILE", str: "TEXT"}
EXAMPLE = "For example:"
USUAL_VERBS = {"dataset": "status"}


def _set_directory(ctx: click.Context, _: click.Parameter, value: Path | None) -> None:
    if value:
        ctx.ensure_object(Terminal).directory = value.resolve()


def _set_json(ctx: click.Context, _: click.Parameter, value: bool) -> None:
    ctx.ensure_object(Terminal).as_json |= value


class Verb(click.Command):
    """Takes `-C` and `--json`, so that they work before or after any word."""

    sections: Mapping[str, Sequence[str]] = {}
    """The names of the flags that stand apart in the help, by the docstring of their group."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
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

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.ensure_object(Terminal).owns_process:
            # What has been imported need not be searched for garbage. Later would be wrong: a file that a user's
            # module leaves open is flushed only when that module is collected.
            gc.freeze()
        try:
            self._refuse_repeats(ctx, args)
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            # Other tools call it --model, and the nearest spelling here is --mode, which is a filter.
            if error.option_name == "--model" and any("--target" in one.opts for one in self.params):
                ctx.fail("No such option '--model'. Name the model as a target, as in --target openai/MODEL.")
            raise

    def _refuse_repeats(self, ctx: click.Context, args: list[str]) -> None:
        """Click would keep the last value, and drop the others without a word."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items() if not ctx.resilient_parsing else ():
            takes_one = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if times > 1 and takes_one and option.expose_value:  # An alias may hold a -C, as with git.
                name = max(option.opts, key=len)
                has_plural = any(f"{name}s" in one.opts for one in self.params)
                remedy = f"To compare several, write {name}s A,B." if has_plural else "Give it once."
                ctx.fail(f"{name} is given {times} times, and takes one value. {remedy}")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if isinstance(self, click.Group):
            self.format_commands(ctx, formatter)
        options = (one for one in self.get_params(ctx) if isinstance(one, click.Option))
        records = {one.name: record for one in options if (record := one.get_help_record(ctx))}
        apart = {name for names in self.sections.values() for name in names}
        for about, names in {"Options": [name for name in records if name not in apart], **self.sections}.items():
            title, *rest = about.splitlines()
            with formatter.section(title):
                formatter.write_dl([records[name] for name in names if name in records])
                for example in (line for line in rest if line.startswith(EXAMPLE)):
                    formatter.write_text(example)


class Topic(Verb, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(operations_in(self.name or ""))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        operation = operation_named(f"{self.name} {cmd_name}")
        return verb_for(operation) if operation else None

    def summary_of(self, name: str) -> str:
        """Its first sentence, whole."""
        return re.split(r"(?<=\.)\s", operations_in(self.name or "")[name].about)[0]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in sections_of(self.name or "", self.list_commands(ctx)).items():
            with formatter.section(title):
                formatter.write_dl([(name, self.summary_of(name)) for name in names])


class _Switch(click.Option):
    """The help leaves out its opposite, which only a named eval gives a use."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return self.opts[0], self.help or ""


class _Typed(click.ParamType[str]):
    """Left as it was typed, since the operation checks it in the same way for every face."""

    name = "text"

    def __init__(self, parameter: Parameter) -> None:
        self._flag = parameter.flag

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        from casewright.operations.completions import offered

        if not (self._flag.choices or self._flag.offers):
            return [CompletionItem(incomplete, type="file")]
        names = self._flag.choices or offered(ctx.ensure_object(Terminal), self._flag.offers)
        return [CompletionItem(name) for name in names if name.startswith(incomplete)][:MAX_OFFERED]


def command_for(topic: str) -> click.Command:
    if operation := operation_named(topic):
        return verb_for(operation)
    usual = USUAL_VERBS.get(topic)

    @click.pass_context
    def without_verb(ctx: click.Context) -> Any:
        verb = None if ctx.invoked_subcommand else group.get_command(ctx, usual or "")
        return verb and ctx.invoke(verb)

    about = TOPICS[topic][1] + (f" With no verb, prints the {usual}." if usual else "")
    group = Topic(topic, help=about, invoke_without_command=bool(usual), callback=without_verb)
    return group


def verb_for(operation: Operation) -> click.Command:
    @click.pass_obj
    def perform(here: Terminal, /, **given: Any) -> int:
        return here.perform(operation, given)

    spellings = set(map(str, operation.parameters.values()))
    parameters = [
        _argument(one) if one.is_positional else _option(one, spellings) for one in operation.parameters.values()
    ]
    verb = Verb(operation.name.split()[-1], callback=perform, params=parameters, help=operation.about)
    verb.sections = {
        inspect.getdoc(group) or name: [one.name for one in operation.parameters.values() if one.group == name]
        for name, group in operation.groups.items()
    }
    return verb


def _choices(parameter: Parameter) -> str:
    return "|".join(parameter.flag.choices)


def _argument(parameter: Parameter) -> click.Parameter:
    name, is_list = _choices(parameter) or str(parameter), parameter.shape == "many"
    return click.Argument(
        [parameter.name],
        type=_Typed(parameter),
        required=parameter.is_required,
        nargs=-1 if is_list else 1,
        metavar=(name if parameter.is_required else f"[{name}]") + "..." * is_list,
    )


def _option(parameter: Parameter, spellings: Collection[str]) -> click.Parameter:
    names, flag, default = [*parameter.spellings, parameter.name], parameter.flag, parameter.default
    if parameter.kind is bool and parameter.may_be_stored:
        word = str(parameter).removeprefix("--")
        opposite = word.removeprefix("no-") if word.startswith("no-") else f"no-{word}"
        both = f"--{word}" if f"--{opposite}" in spellings else f"--{word}/--{opposite}"
        return _Switch([both, parameter.name], is_flag=True, default=None, help=flag.help)
    if parameter.kind is bool:
        return click.Option(names, is_flag=True, default=default, help=flag.help)
    is_stated = isinstance(default, str | int | float) and default != ""
    return click.Option(
        names,
        type=_Typed(parameter),
        required=parameter.is_required,
        multiple=parameter.shape in ("many", "pairs"),
        nargs=2 if parameter.shape == "two" else 1,
        metavar=flag.metavar or (f"[{_choices(parameter)}]" if flag.choices else METAVARS[parameter.kind]),
        help=f"{flag.help} [default: {default}]".strip() if is_stated else flag.help,
    )
