"""The `sandbox` of a target, a tool server, a check or a suite."""

from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, NonNegativeInt, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from casewright.base.variables import VariableName
from casewright.files.formats.models import Model

WORKSPACE = "{workspace}"
AgentKind = Literal["claude-code", "codex", "other"]


def _a_path(text: str) -> str:
    if not text or "\0" in text:
        raise ValueError("should be the path of a file or a folder")
    return text


class SandboxSettings(Model):
    network: bool = False
    read: tuple[Annotated[str, AfterValidator(_a_path)], ...] = ()
    """More files and folders to read, from the project's folder or from `~`."""
    env: tuple[VariableName, ...] = ()
    """The variables that are passed in, where they are set."""
    agent: AgentKind | None = None
    """Whose key variables, settings and login are passed in."""
    memory: NonNegativeInt = 4096
    """Megabytes for each process. 0 is no limit."""
    wrapper: tuple[str, ...] = ()
    """A command that confines the words which follow it, in place of the system's sandbox."""

    @model_validator(mode="after")
    def _promises_only_what_it_keeps(self) -> Self:
        if self.wrapper:
            if not any(WORKSPACE in word for word in self.wrapper):
                raise ValueError(f"its wrapper needs {WORKSPACE}, which becomes the folder that the program works in")
            if others := sorted(self.model_fields_set - {"wrapper"}):
                raise ValueError(f"cannot make a wrapper keep to {' and '.join(others)}; put that in its own command")
        return self

    def __str__(self) -> str:
        return "a wrapper" if self.wrapper else f"a sandbox, with the network {'on' if self.network else 'off'}"

    @property
    def in_effect(self) -> dict[str, Any]:
        return self.to_json() if self.wrapper else self.model_dump(mode="json", exclude={"wrapper"}, exclude_none=True)


def _flag_or_table(value: Any, _: ValidatorFunctionWrapHandler) -> Any:
    """A table that loosens nothing is `true`, so that both hash alike."""
    if isinstance(value, bool):
        return value
    if not isinstance(value, dict | SandboxSettings):
        raise ValueError("should be true, false or a table such as { network = true }")
    table = SandboxSettings.model_validate(value)
    return table if table.to_json() else True


Sandbox = Annotated[bool | SandboxSettings, WrapValidator(_flag_or_table)]


def table_of(sandbox: Sandbox) -> SandboxSettings | None:
    return SandboxSettings() if sandbox is True else sandbox or None


def without_access(sandbox: Sandbox) -> Sandbox:
    """An agent's sandbox as its work is tested in: with the same programs, and neither its network nor its keys."""
    if isinstance(sandbox, bool) or sandbox.wrapper:
        return sandbox
    return sandbox.replace(network=False, env=(), agent=None)


@cache
def for_agent(agent: AgentKind) -> SandboxSettings:
    """What an agent has unless the user says otherwise. It is one object, and so can be told from a table like it."""
    return SandboxSettings(network=True, agent=agent)
