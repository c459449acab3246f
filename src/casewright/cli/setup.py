"""Setting a project up: `init` and `targets`."""

from typing import Any

import click

from casewright.base.settings import load_settings
from casewright.base.settings_file import add_target, remove_target
from casewright.cli.console import say, table, warn
from casewright.cli.invocation import Group, Invocation, pass_invocation


@click.group("targets", cls=Group)
def targets_command() -> None:
    """List, add and remove what is evaluated."""


@targets_command.command()
@pass_invocation
def ls(here: Invocation) -> None:
    """List the targets in casewright.toml."""
    targets = load_settings(here.project).targets
    rows = [[name, target.kind, str(target)] for name, target in targets.items()]
    data = [{"name": name} | target.to_json() for name, target in targets.items()]
    here.answer(data, lambda: say(table(["name", "kind", "calls"], rows) if rows else "No target is set up."))


@targets_command.command()
@click.argument("name")
@click.argument("command", metavar="[-- COMMAND...]", nargs=-1)
@click.option("--kind", type=click.Choice(["command", "python", "openai", "anthropic"]), help="[default: as implied]")
@click.option("--model", metavar="NAME")
@click.option("--base-url", metavar="URL", help="[default: the provider's own]")
@click.option("--api-key-env", metavar="VARIABLE", help="The variable that holds the key.")
@click.option("--function", metavar="MODULE:NAME")
@click.option("--stdin", type=click.Choice(["json", "text"]), help="What a command reads. [default: json]")
@click.option("--output", type=click.Choice(["text", "json", "claude-stream", "codex-stream"]), help="What it prints.")
@click.option("--timeout", type=float, metavar="SECONDS")
@pass_invocation
def add(here: Invocation, /, name: str, command: tuple[str, ...], **flags: Any) -> None:
    """Add a target to casewright.toml, keeping its comments."""
    implied = "python" if flags["function"] else "openai" if flags["model"] else "command"
    given = {key: value for key, value in (flags | {"command": list(command)}).items() if value}
    settings = {"kind": implied} | given
    for warning in add_target(here.project, name, settings):
        warn(warning)
    here.answer({"name": name} | settings, lambda: say(f"Added. Try `casewright run --target {name} -n 5`."))


@targets_command.command()
@click.argument("name")
@pass_invocation
def remove(here: Invocation, name: str) -> None:
    """Take a target out of casewright.toml. Its runs stay."""
    remove_target(here.project, name)
    here.answer({"removed": name}, lambda: say(f"Removed {name}."))
