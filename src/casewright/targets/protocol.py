"""What every target takes and gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from casewright.base.conversation import Conversation, Message, Usage, transcript
from casewright.base.errors import UnfinishedError
from casewright.base.formats.models import Record
from casewright.base.inputs import Input


class ToolDefinition(Record):
    name: str
    description: str = ""
    parameters: dict[str, Any]
    """A JSON Schema."""


@dataclass(frozen=True)
class Request:
    """All that a target may know. It has no place for a rubric, a check or an expected answer."""

    messages: list[Message]
    input: Input
    case: str
    vars: Mapping[str, Any] = field(default_factory=dict)
    trial: int = 1
    tools: Sequence[ToolDefinition] = ()

    def to_json(self) -> dict[str, Any]:
        """As a command or a function receives it."""
        prompt = transcript(self.messages)
        return {"prompt": prompt, "input": self.input, "case": self.case, "vars": dict(self.vars), "trial": self.trial}


class VoidError(Exception):
    """Something outside broke this one call. The trial is void, not failed."""

    def __init__(self, cause: str = "", usage: Usage | None = None) -> None:
        super().__init__(cause)
        self.usage = usage
        """What was paid for all the same."""


class AllowanceError(UnfinishedError):
    """The provider takes no more calls until it has been paid, or time has passed."""


class Target:
    async def call(self, request: Request) -> Conversation:
        """Raises `VoidError` when this call broke, and a `CasewrightError` when no call can work."""
        raise NotImplementedError

    def admit(self, request: Request) -> None:
        """Refuse, before anything is paid for, a request that this target cannot take."""

    async def close(self) -> None:
        """Let go of connections and threads."""
