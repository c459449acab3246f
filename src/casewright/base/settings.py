"""`casewright.toml`: the targets, the judge and the defaults of a project."""

import re
import shlex
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from casewright.base.errors import UsageError, choices
from casewright.base.formats.documents import read_toml
from casewright.base.formats.models import Model, validated
from casewright.base.functions import FunctionName
from casewright.base.project import ProjectFolder


def _web_address(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("should start with http:// or https://, as in http://127.0.0.1:8080/v1")
    if parts.password or re.search(r"(?i)(^|&)(api[-_]?)?(key|token)=", parts.query):
        raise ValueError("holds a secret; put the key in a variable, and name that in api_key_env")
    return text


def _variable_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w{0,63}", text, re.ASCII) or (len(text) > 24 and text != text.upper()):
        raise ValueError("should be the name of an environment variable, not the key itself")
    return text


class Prices(Model):
    """For a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached_input: NonNegativeFloat | None = None
    """Input that the provider read from its cache. As `input`, unless given."""
    cache_write: NonNegativeFloat | None = None
    """Input that the provider wrote to its cache. As `input`, unless given."""


class _TargetSettings(Model):
    OPERATIONAL: ClassVar[tuple[str, ...]] = ("timeout", "retries", "prices", "cache", "deterministic", "api_key_env")
    """Settings that cannot change an answer, and so may change while a run is resumed."""

    timeout: PositiveFloat = 600
    prices: Prices | None = None
    deterministic: bool = False
    """The same request always gets the same answer, so that a gate needs only one trial."""


class _ProgramSettings(_TargetSettings):
    files: tuple[str, ...] = ()
    """Paths or globs of the files that its answers depend on, besides those that it names."""
    cache: bool = False
    """Off unless asked for, since a program can change unseen."""


class CommandSettings(_ProgramSettings):
    kind: Literal["command"]
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    stdin: Literal["json", "text"] = "json"
    output: Literal["text", "json", "claude-stream", "codex-stream"] = "text"
    model: str | None = None
    effort: str | None = None

    @model_validator(mode="after")
    def _uses_what_it_gives(self) -> Self:
        for name in ("model", "effort"):
            if any(f"{{{name}}}" in word for word in self.command) != bool(getattr(self, name)):
                raise ValueError(f"needs both {name} and {{{name}}} in its command, or neither")
        return self

    @property
    def words(self) -> list[str]:
        return [
            word.replace("{model}", self.model or "").replace("{effort}", self.effort or "") for word in self.command
        ]

    def __str__(self) -> str:
        return shlex.join(self.words)


class PythonSettings(_ProgramSettings):
    kind: Literal["python"]
    function: FunctionName

    def __str__(self) -> str:
        return self.function


class HttpSettings(_TargetSettings):
    kind: Literal["openai", "anthropic"]
    model: Annotated[str, Field(min_length=1)]
    base_url: Annotated[str, AfterValidator(_web_address)] | None = None
    """The provider's own, unless given."""
    api_key_env: Annotated[str, AfterValidator(_variable_name)] | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    """`$VARIABLE` in a value is filled from the environment."""
    params: dict[str, JsonValue] = Field(default_factory=dict)
    retries: NonNegativeInt = 4
    cache: bool = True

    @field_validator("headers")
    @classmethod
    def _hold_no_key(cls, headers: dict[str, str]) -> dict[str, str]:
        if any(re.search("(?i)auth|key|token|secret", name) and "$" not in text for name, text in headers.items()):
            raise ValueError('would put a key in this file; write "$VARIABLE" in its place')
        return headers

    def __str__(self) -> str:
        return f"{self.model} at {self.base_url}" if self.base_url else self.model


TargetSettings = Annotated[CommandSettings | PythonSettings | HttpSettings, Field(discriminator="kind")]


class Defaults(Model):
    target: str | None = None
    judge: str | None = None
    concurrency: PositiveInt = 8
    trials: PositiveInt = 1
    suites: str | None = None
    """The folder of task suites, when not the private one in the user's data folder."""


class Settings(Model):
    defaults: Defaults = Field(default_factory=Defaults)
    targets: dict[str, TargetSettings] = Field(default_factory=dict)

    def target_name(self, name: str | None) -> str:
        """The named target, else the default, else the only one."""
        name = name or self.defaults.target or (next(iter(self.targets)) if len(self.targets) == 1 else None)
        if name in self.targets:
            return str(name)
        if not self.targets:
            remedy = "Add a [targets.NAME] table to casewright.toml; `casewright init` writes examples."
            raise UsageError("no target is set up", remedy=remedy)
        cause = f"there is no target {name!r}" if name else "--target is needed"
        raise UsageError(cause, remedy=choices(name or "", self.targets))


def load_settings(project: ProjectFolder) -> Settings:
    path = project.settings_file
    return validated(Settings.model_validate, read_toml(path), path) if path.exists() else Settings()
