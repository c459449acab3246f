"""The targets in casewright.toml."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.operations.answers import Answer, Table
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.settings import add_target, remove_target
from casewright.targets.command import OutputForm
from casewright.targets.kinds import TARGETS

SHARING = "To share the project, write a path from its folder, a program's bare name, or {python}."


@operation("targets ls")
def ls(here: Context) -> Answer[None]:
    """List the targets in casewright.toml."""
    targets = here.settings.targets
    rows = [[name, target.kind, str(target)] for name, target in targets.items()]
    data = [{"name": name} | target.to_json() for name, target in targets.items()]
    return Answer(None, data, [Table(["name", "kind", "calls"], rows) if rows else "No target is set up."])


@operation("targets add")
def add(
    here: Context,
    name: str,
    *command: Annotated[str, Flag("A program and its arguments, such as python3 bot.py.", "-- COMMAND")],
    kind: Annotated[str | None, Flag("[default: as implied]", choices=tuple(TARGETS))] = None,
    model: Annotated[str | None, Flag(metavar="NAME")] = None,
    base_url: Annotated[str | None, Flag("[default: the provider's own]", "URL")] = None,
    api_key_env: Annotated[str | None, Flag("The variable that holds the key, never the key.", "VARIABLE")] = None,
    function: Annotated[str | None, Flag("Such as myapp.agent:answer.", "MODULE:NAME")] = None,
    python: Annotated[str | None, Flag("The function's own interpreter, such as .venv/bin/python.", "PATH")] = None,
    url: Annotated[str | None, Flag("An application's JSON endpoint.", "URL")] = None,
    body: Annotated[str | None, Flag('What is sent to it, such as {"message": "{{input}}"}.', "JSON")] = None,
    reply: Annotated[str | None, Flag("Where its response has the answer, such as answer.text.", "PATH")] = None,
    stdin: Annotated[Literal["json", "chat", "text"] | None, Flag("What a command reads. [default: json]")] = None,
    output: Annotated[OutputForm | None, Flag("What it prints. [default: text]")] = None,
    timeout: Annotated[float | None, Flag(metavar="SECONDS")] = None,
    sandbox: Annotated[bool, Flag("Confine the command, with no network. casewright.toml can loosen that.")] = False,
) -> Answer[None]:
    """Add a target to casewright.toml, keeping its comments."""
    implied = "python" if function else "http" if url else "openai" if model else "command"
    given = {"kind": kind or implied, "function": function, "python": python, "url": url, "reply": reply}
    given |= {"model": model, "base_url": base_url, "api_key_env": api_key_env, "stdin": stdin, "output": output}
    more = {"timeout": timeout, "command": list(command), "sandbox": sandbox, "body": body and template(body)}
    settings = {key: value for key, value in {**given, **more}.items() if value}
    add_target(here.project, name, settings)
    for path in (word.rpartition("=")[2] for word in (*command, python or "")):
        if Path(path).is_absolute():
            here.warn(f"{path} is a path of this machine. {SHARING}")
    return Answer(None, {"name": name} | settings, [f"Added. Try `casewright run --target {name} -n 5`."])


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
