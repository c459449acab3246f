"""What every target takes and gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from pydantic import Field

from casewright.base.errors import UnfinishedError
from casewright.base.messages import Input, Message, transcript
from casewright.base.models import Record


@dataclass(frozen=True)
class Request:
    """All that a target may know. It has no place for a rubric, a check or an expected answer."""

    messages: list[Message]
    input: Input
    case: str
    vars: Mapping[str, Any] = field(default_factory=dict)
    trial: int = 1

    def to_json(self) -> dict[str, Any]:
        """As a command or a function receives it."""
        prompt = transcript(self.messages)
        return {"prompt": prompt, "input": self.input, "case": self.case, "vars": dict(self.vars), "trial": self.trial}


class ToolCall(Record):
    name: str
    input: Any = None
    failed: bool = False
    denied: bool = False
    """It failed because the agent lacked permission."""


class Usage(Record):
    input_tokens: int = 0
    """All of them, including the two kinds below."""
    output_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0

    @classmethod
    def total(cls, usages: Sequence[Self]) -> Self:
        return cls(**{name: sum(getattr(one, name) for one in usages) for name in cls.model_fields})


class Inspection(Record):
    """What a check found in the folder where an agent worked."""

    passed: bool
    reason: str = ""


class Reply(Record):
    output: str
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning: str | None = None
    usage: Usage | None = None
    truncated: bool = False
    refused: bool = False
    diff: str | None = None
    """What an agent changed in its repository."""
    inspections: dict[str, Inspection] = Field(default_factory=dict)


class VoidError(Exception):
    """Something outside broke this one call. The trial is void, not failed."""

    def __init__(self, cause: str = "", usage: Usage | None = None) -> None:
        super().__init__(cause)
        self.usage = usage
        """What was paid for all the same."""


class AllowanceError(UnfinishedError):
    """The provider takes no more calls until it has been paid, or time has passed."""


class Target:
    async def call(self, request: Request) -> Reply:
        """Raises `VoidError` when this call broke, and a `CasewrightError` when no call can work."""
        raise NotImplementedError

    def admit(self, request: Request) -> None:
        """Refuse, before anything is paid for, a request that this target cannot take."""

    async def close(self) -> None:
        """Let go of connections and threads."""
