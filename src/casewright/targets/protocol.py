"""What every target takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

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


class Usage(Record):
    input_tokens: int = 0
    output_tokens: int = 0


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


class Target:
    async def call(self, request: Request) -> Reply:
        """Raises `VoidError` when this call broke, and a `CasewrightError` when no call can work."""
        raise NotImplementedError

    def admit(self, request: Request) -> None:
        """Refuse, before anything is paid for, a request that this target cannot take."""

    async def close(self) -> None:
        """Let go of connections and threads."""
