"""What every target is set up with, takes and gives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from casewright.base.errors import UnfinishedError
from casewright.conversations.conversation import Conversation, Message, Usage, transcript
from casewright.conversations.inputs import Input
from casewright.files.formats.models import Model, Record

Reported = Literal["tool_calls", "usage"]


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
    session: str = ""
    """The same for every call of one trial, also after a resume, and for no other."""
    has_dialogue: bool = False
    hear: Callable[[str], None] | None = field(default=None, compare=False)
    """Someone is watching. A target that can stream gives this the reply's text so far."""

    def to_json(self) -> dict[str, Any]:
        """What decides a program's answer, besides the messages."""
        prompt = transcript(self.messages)
        return {"prompt": prompt, "input": self.input, "case": self.case, "vars": dict(self.vars), "trial": self.trial}

    def for_program(self) -> dict[str, Any]:
        """As a command, a function or an endpoint receives it."""
        messages = [message.as_chat() | {"content": message.text} for message in self.messages]
        tools = {"tools": [tool.to_json() for tool in self.tools]} if self.tools else {}
        return self.to_json() | {"messages": messages, "session": self.session} | tools


class VoidError(Exception):
    """An outage broke this one call. The trial is void, not failed."""

    def __init__(self, cause: str = "", usage: Usage | None = None) -> None:
        super().__init__(cause)
        self.usage = usage
        """What was paid for all the same."""
        self.cost: float | None = None


class CrashError(VoidError):
    """The application's own fault. It fails a trial of that application, and voids one that it judges or plays in."""


class AllowanceError(UnfinishedError):
    """The provider takes no more calls until it has been paid, or time has passed."""


class Target:
    async def call(self, request: Request) -> Conversation:
        """Raises `VoidError` or `CrashError` when this call broke, and a `CasewrightError` when no call can work."""
        raise NotImplementedError

    def admit(self, request: Request) -> None:
        """Refuse, before anything is paid for, a request that this target cannot take."""

    async def close(self) -> None:
        """Let go of connections and threads."""


class Prices(Model):
    """For a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached_input: NonNegativeFloat | None = None
    """Input that the provider read from its cache. As `input`, unless given."""
    cache_write: NonNegativeFloat | None = None
    """Input that the provider wrote to its cache. As `input`, unless given."""


class TargetSettings(Model):
    """A table of casewright.toml. A kind of target adds its own fields, and `open`."""

    OPERATIONAL: ClassVar[tuple[str, ...]] = (
        "timeout",
        "retries",
        "prices",
        "cache",
        "deterministic",
        "api_key_env",
        "repeat_calls",
    )
    """Settings that cannot change an answer, and so may change while a run is resumed."""

    timeout: PositiveFloat = 600
    prices: Prices | None = None
    deterministic: bool = False
    """The same request always gets the same answer, so that a gate needs only one trial."""
    files: tuple[str, ...] = ()
    """Paths or globs of the files that its answers depend on, besides those that it names."""
    cache: bool = False
    """Its replies are kept for `run --cache`. Off unless asked for, since a program can change unseen."""
    repeat_calls: bool = False
    """No tool call has an effect outside its trial, so an interrupted trial may make its calls again."""
    transform: tuple[str, ...] = ()
    """A confined command that rewrites each output."""
    kind: str

    def open(self, folder: Path) -> Target:
        """Checks what can be checked without a call, and runs none of the user's code. Paths start in `folder`."""
        raise NotImplementedError

    def named_files(self) -> Iterable[str]:
        """Whatever in its settings may be a file that its answers depend on."""
        return ()

    def setting_needed_for(self, part: Reported) -> str | None:
        """What to change, if with these settings no reply can hold that part."""
        return None


class ToolUserSettings(TargetSettings):
    """Of a target that can leave its calls for Casewright to carry out."""

    tools: tuple[str, ...] = ()
    """The sources under `[tools]` whose tools it is given."""
    max_steps: PositiveInt = 20
    """How often it is called at most for one message of the user."""

    @property
    def is_given_tools(self) -> bool:
        """A case's recorded results count as tools. A program that asks for none runs its own."""
        return bool(self.tools)

    @property
    def own_tool_names(self) -> set[str | None]:
        """Of the tools whose calls are only recorded."""
        return set()
