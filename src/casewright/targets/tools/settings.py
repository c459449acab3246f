"""`[tools.NAME]` in casewright.toml: a source of tools."""

import shlex
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from casewright.files.formats.models import Model
from casewright.programs.functions import module_files
from casewright.programs.named_files import names_in_command
from casewright.sandbox.settings import Sandbox
from casewright.targets.keys import Headers, WebAddress


class _ToolSettings(Model):
    state: str | None = None
    """What to call, when a trial ends, for the JSON that a `state` check reads. The model is not given it."""
    timeout: PositiveFloat = 60
    files: tuple[str, ...] = ()
    """Paths or globs of the files that its results depend on, besides those that it names."""


class PythonToolSettings(_ToolSettings):
    kind: Literal["python"]
    object: Annotated[str, Field(pattern=r"^[\w.]+(:[\w.]+)?$")]
    """`module:Class`, `module:function` or a whole module."""

    def named_files(self) -> Iterable[str]:
        return module_files(self.object.partition(":")[0])


class McpToolSettings(_ToolSettings):
    kind: Literal["mcp"]
    command: tuple[str, ...] = ()
    url: WebAddress | None = None
    headers: Headers = Field(default_factory=dict)
    sandbox: Sandbox = False

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("needs either a command or a url")
        if self.url and self.sandbox:
            raise ValueError("cannot have a sandbox, since a server at a url is not started here")
        return self

    def named_files(self) -> Iterable[str]:
        return names_in_command(self.command)

    def __str__(self) -> str:
        return self.url or shlex.join(self.command)


ToolSettings = Annotated[PythonToolSettings | McpToolSettings, Field(discriminator="kind")]
