"""The targets in casewright.toml."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from casewright.base.errors import UsageError, choices
from casewright.base.flags import Flag
from casewright.base.secrets import scrubbed, scrubbed_data
from casewright.files.formats.models import validated
from casewright.operations.answers import Answer, Table
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.settings import add_target, remove_target, set_default
from casewright.targets.command import OutputForm
from casewright.targets.kinds import TARGETS
from casewright.targets.models.settings import ModelSettings
from casewright.targets.models.shorthands import FORMS, VARIABLES, shorthand

NONE_YET = f"No target is set up. Add one with `casewright targets add`, or give `run` --target {FORMS}."
SHARING = "To share the project, write a path from its folder, a program's bare name, or {python}."


@operation("targets ls")
def ls(here: Context) -> Answer[None]:
    """List the targets in casewright.toml."""
    targets = here.settings.targets
    rows = [[name, targets[name].kind, scrubbed(str(targets[name]))] for name in here.settings.target_names]
    data = [{"name": name} | scrubbed_data(target.to_json()) for name, target in targets.items()]
    return Answer(None, data, [Table(["name", "kind", "calls"], rows) if rows else NONE_YET])


@dataclass(frozen=True)
class ModelFlags:
    """A model

    For example: --model llama3.2 --base-url http://127.0.0.1:8000/v1
    """

    model: Annotated[str | None, Flag("As its server names it.", "NAME")] = None
    base_url: Annotated[str | None, Flag("[default: the provider's own]", "URL")] = None
    api_key_env: Annotated[str | None, Flag("The variable that holds the key, never the key.", "VARIABLE")] = None


@dataclass(frozen=True)
class FunctionFlags:
    """A Python function

    For example: --function myapp.agent:answer --python .venv/bin/python
    """

    function: Annotated[str | None, Flag("It is given the input, and returns the answer.", "MODULE:NAME")] = None
    python: Annotated[str | None, Flag("The function's own interpreter.", "PATH", is_path=True)] = None


@dataclass(frozen=True)
class ApplicationFlags:
    """An application

    For example: --url http://127.0.0.1:8000/chat --reply answer.text
    """

    url: Annotated[str | None, Flag("Its JSON endpoint.", "URL")] = None
    body: Annotated[str | None, Flag('What is sent to it, such as {"message": "{{input}}"}.', "JSON")] = None
    reply: Annotated[str | None, Flag("Where its response has the answer.", "PATH")] = None


@dataclass(frozen=True)
class CommandFlags:
    """A command

    For example: --stdin text -- python3 bot.py
    """

    stdin: Annotated[Literal["json", "chat", "text"] | None, Flag("What a command reads. [default: json]")] = None
    output: Annotated[OutputForm | None, Flag("What it prints. [default: text]")] = None
    sandbox: Annotated[bool, Flag("Confine the command, with no network. casewright.toml can loosen that.")] = False


@operation("targets add")
def add(
    here: Context,
    name: str,
    *command: Annotated[str, Flag("A program and its arguments, such as python3 bot.py.", "-- COMMAND")],
    kind: Annotated[str | None, Flag("[default: as implied]", choices=tuple(TARGETS))] = None,
    timeout: Annotated[float | None, Flag("For one call.", "SECONDS")] = None,
    as_model: ModelFlags = ModelFlags(),
    as_function: FunctionFlags = FunctionFlags(),
    as_application: ApplicationFlags = ApplicationFlags(),
    as_command: CommandFlags = CommandFlags(),
) -> Answer[None]:
    """Add a target to casewright.toml, keeping its comments.

    openai/MODEL, anthropic/MODEL and ollama/MODEL need no adding: give one to `run --target`.
    """
    if needless := next((one for one in (name, *command[:1]) if shorthand(one) and not here.path(one).exists()), None):
        raise UsageError(f"{needless} needs no adding", remedy=f"Use it as it is: casewright run --target {needless}")
    implied = "python" if as_function.function else "http" if as_application.url else "openai" if as_model.model else ""
    if not (kind or implied or command):
        remedy = f"Give --model, --function, --url or `-- COMMAND`. Or add nothing, and run with --target {FORMS}."
        raise UsageError(f"nothing says what {name} should call", remedy=remedy)
    given = {"kind": kind or implied or "command", "command": list(command), "timeout": timeout}
    given |= vars(as_model) | vars(as_function) | vars(as_application) | vars(as_command)
    given["body"] = as_application.body and template(as_application.body)
    settings = {key: value for key, value in given.items() if value}
    add_target(here.project, name, settings)
    for path in (word.rpartition("=")[2] for word in (*command, as_function.python or "")):
        if Path(path).is_absolute():
            here.warn(f"{path} is a path of this machine. {SHARING}")
    return Answer(None, {"name": name} | settings, [f"Added. Try `casewright run --target {name} -n 5`."])


@operation("targets models")
def models(
    here: Context,
    server: Annotated[str, Flag("openai, anthropic, ollama, a target's name, or a URL.", "SERVER")],
    *,
    kind: Annotated[Literal["openai", "anthropic"], Flag("The API that a URL has.")] = "openai",
    api_key_env: Annotated[str | None, Flag("The variable that holds the key, never the key.", "VARIABLE")] = None,
) -> Answer[list[str]]:
    """List the models that a server offers.

    For example: casewright targets models ollama
    """
    if server in here.settings.target_names:
        table = here.settings.targets[server].to_json()
    elif "://" in server:
        table = {"kind": kind, "base_url": server}
    elif not (table := shorthand(f"{server}/any") or {}):
        raise UsageError(f"there is no server {server!r}", remedy=choices(server, [*VARIABLES, *here.settings.targets]))
    names = models_at(here, table | ({"api_key_env": api_key_env} if api_key_env else {}))
    return Answer(names, names, [*names] or ["The server lists no model."])


def models_at(here: Context, table: Mapping[str, Any]) -> list[str]:
    """`targets models`, for a target's table that may still lack its model."""
    from casewright.targets.models.served import served_models  # aiohttp is slow to import.

    if not issubclass(kind := TARGETS[table["kind"]], ModelSettings):
        raise UsageError(f"a target of the kind {table['kind']} lists no models", remedy="Name a model's server.")
    given = {"model": "any"} | {name: value for name, value in table.items() if value}
    return served_models(validated(kind.model_validate, given, "the server"), here.project.root)


def template(body: str) -> Any:
    try:
        return json.loads(body)
    except ValueError as error:
        raise UsageError(f"--body is not JSON: {error}", remedy='Write it as {"message": "{{input}}"}.') from None


@operation("targets remove")
def remove(here: Context, name: Annotated[str, Flag(offers="targets")]) -> Answer[None]:
    """Take a target out of casewright.toml. Its runs stay."""
    remove_target(here.project, name)
    return Answer(None, {"removed": name}, [f"Removed {name}."])


def use_model(here: Context, name: str) -> None:
    """Make a model that needs no settings the default target."""
    if not shorthand(name):
        raise UsageError(f"{name!r} does not name a provider and its model", remedy=f"Write it as {FORMS}.")
    set_default(here.project, "target", name)
