"""What happened in a trial: messages in order, with each tool call tied to its result. One reply is the short case."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, Self

from pydantic import Field

from casewright.files.formats.models import Record

Evidence = Literal["calls", "steps", "passages"]
Role = Literal["system", "developer", "user", "assistant", "tool"]

# Two letters at least, so that a Windows drive is not a scheme.
_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:")


@dataclass(frozen=True)
class Media:
    kind: str
    location: str
    mime_type: str | None = None

    @property
    def is_local(self) -> bool:
        return not _URI.match(self.location)


class Usage(Record):
    input_tokens: int = 0
    """All of them, including the two kinds below."""
    output_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    unsplit_tokens: int = 0
    """Those of a total that came without its input and output."""
    is_partial: bool = False
    """Some counts were missing or could not be read, so it is only a lower bound, and has no price."""
    details: dict[str, int | float] = Field(default_factory=dict)
    """What else may have a price of its own, such as audio or searches, by the names of genai-prices."""
    tier: dict[str, str] = Field(default_factory=dict)
    """What chose the prices of one call, such as its `service_tier`. A total has none."""

    @classmethod
    def total(cls, usages: Sequence[Self]) -> Self:
        names = [name for name in cls.model_fields if name.endswith("_tokens")]
        units = dict.fromkeys(unit for one in usages for unit in one.details)
        details = {unit: sum(one.details.get(unit, 0) for one in usages) for unit in units}
        counts = {name: sum(getattr(one, name) for one in usages) for name in names}
        return cls(**counts, details=details, is_partial=any(one.is_partial for one in usages))

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens + self.unsplit_tokens


class ToolCall(Record):
    id: str | None = None
    name: str
    input: Any = None
    failed: bool = False
    denied: bool = False
    """It failed because the agent had no permission to make it."""
    agent: str | None = None
    """The sub-agent that made it."""


class RetrievedPassage(Record):
    """What a search found, for an answer to rest on."""

    id: str | None = None
    text: str = ""


class UnknownPart(Record):
    """A part of a message that no dialect reads. It may be a call, so it is kept, and shown as unread."""

    kind: str
    written: Any = None


class Message(Record):
    role: Role
    content: str | tuple[str | Media, ...]
    agent: str | None = None
    """The sub-agent in whose conversation it was said. The agent that was asked has no name here."""
    handoff: str | None = None
    """The agent to which this step hands the conversation over. That is no tool call."""
    unread: tuple[UnknownPart, ...] = ()
    reported: tuple[Evidence, ...] = ()
    """As on a conversation, for the turn that this message is part of."""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    """Of a tool's message: the call whose result it is."""
    failed: bool = False
    """Of a tool's message: the result is an error."""
    reasoning: str | None = None
    usage: Usage | None = None
    latency: float | None = None
    first_token: float | None = None
    cost: float | None = None
    saved: float | None = None
    """What it would have cost, had it not come from the cache."""
    passages: tuple[RetrievedPassage, ...] = ()
    native: Any = None
    """What a provider wants back with its calls, such as signed thoughts. It is kept only until the trial ends."""
    is_hosted: bool = False
    """It shows a call that the provider carried out itself, within the request that the next answer ends."""
    is_traced: bool = False
    """It is known only from the application's spans, and so is never sent back to it."""
    is_last: bool = False
    """With this message a simulated user ends the talk."""
    state: dict[str, Any] | None = None
    """Of a user's message: the tools' world as the turn before it left it. It is kept where a turn has checks."""
    metrics: dict[str, float] = Field(default_factory=dict)
    left_out: dict[str, str] = Field(default_factory=dict)
    """These two as on a conversation, for the turn that this message ends."""

    @property
    def is_users(self) -> bool:
        """What a sub-agent is asked has the user's role too, but the user never said it."""
        return self.role == "user" and not self.agent

    @property
    def parts(self) -> tuple[str | Media, ...]:
        return (self.content,) if isinstance(self.content, str) else self.content

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(part for part in self.content if isinstance(part, str))

    def as_chat(self) -> dict[str, Any]:
        """In the shape of OpenAI's chat messages, except that a call is `{id, name, input}`."""
        has_media = any(isinstance(part, Media) for part in self.parts)
        chat = {"role": self.role, "content": list(map(_chat_part, self.parts)) if has_media else self.text}
        calls = [{"id": call.id, "name": call.name, "input": call.input} for call in self.tool_calls]
        ties = {"tool_calls": calls, "tool_call_id": self.tool_call_id, "agent": self.agent, "handoff": self.handoff}
        return chat | {key: value for key, value in ties.items() if value}

    def as_shown(self) -> dict[str, Any]:
        """For a reader of the record, who also needs what could not be read. No target is sent that."""
        return self.as_chat() | ({"unread": [part.to_json() for part in self.unread]} if self.unread else {})


def _chat_part(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if part.kind == "image":
        return {"type": "image_url", "image_url": {"url": part.location}}
    return {"type": "file", "file": {"filename": part.location}}


class Inspection(Record):
    """What a check found in the folder where an agent worked."""

    passed: bool
    reason: str = ""


class Conversation(Record):
    """Its first four fields sum it up, and are all that is stored of a single reply."""

    output: str
    """The last answer."""
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning: str | None = None
    usage: Usage | None = None
    steps: tuple[Message, ...] = ()
    """All that followed the opening, where that is more than one reply."""
    opening: tuple[Message, ...] = Field((), exclude=True)
    """What the target was first sent. It is not stored, since the run's case and arm give it."""
    latency: float | None = Field(None, exclude=True)
    cost: float | None = Field(None, exclude=True)
    """These two are stored with the trial."""
    first_token: float | None = None
    """Of a streamed reply: the seconds until its first token."""
    reported: tuple[Evidence, ...] = ()
    """What the target has told in full, so that none of it in this record means that there was none."""
    saved: float | None = None
    passages: tuple[RetrievedPassage, ...] = ()
    native: Any = None
    """As on a message, for the short case."""
    own_opening: tuple[Message, ...] | None = None
    """Of a trace that the case does not open as it was recorded. Its `steps` may then be empty."""
    truncated: bool = False
    stopped: str | None = None
    """Why it was cut short, where that was at a limit of ours or by a crash."""
    crashed: bool = False
    refused: bool = False
    diff: str | None = None
    """What an agent changed in its repository."""
    inspections: dict[str, Inspection] = Field(default_factory=dict)
    state: dict[str, Any] = Field(default_factory=dict)
    """The world of its tools at the end, by the name of their source."""
    metrics: dict[str, float] = Field(default_factory=dict)
    """The target's own numbers. Of several turns, the last that gives a name holds."""
    left_out: dict[str, str] = Field(default_factory=dict)
    """What else it returned, with why that is not kept."""

    @classmethod
    def of(cls, steps: Sequence[Message]) -> Self:
        own = [step for step in steps if step.role == "assistant"]
        main = main_thread(steps)
        failed = {position for position, result in enumerate(results_in(steps)) if result and result.failed}
        calls = enumerate(
            call.replace(agent=one.agent) if one.agent else call for one in own for call in one.tool_calls
        )
        usages = [step.usage for step in own if step.usage]
        answers = (step.text for step in reversed(main) if step.role == "assistant" and not step.is_hosted)
        return cls(
            output=next((text for text in answers if text.strip()), ""),
            tool_calls=tuple(call.replace(failed=True) if position in failed else call for position, call in calls),
            reasoning="\n\n".join(step.reasoning for step in main if step.reasoning) or None,
            usage=Usage.total(usages) if usages else None,
            steps=tuple(steps),
            latency=_total(step.latency for step in main if step.role != "user"),
            first_token=next((step.first_token for step in own if step.first_token is not None), None),
            cost=_total(step.cost for step in own),
            saved=_total(step.saved for step in own),
            metrics={name: value for step in own for name, value in step.metrics.items()},
            left_out={name: why for step in own for name, why in step.left_out.items()},
        )

    @property
    def replies(self) -> tuple[Message, ...]:
        """The messages after the opening. A call that was stored without an id is given one."""
        if self.steps or self.own_opening is not None:
            return self.steps
        calls = tuple(call.replace(id=call.id or f"call-{number}") for number, call in enumerate(self.tool_calls, 1))
        said: dict[str, Any]
        said = {"content": self.output, "tool_calls": calls, "reasoning": self.reasoning, "usage": self.usage}
        said["first_token"] = self.first_token
        return (
            Message.model_validate({"role": "assistant", "native": self.native, "passages": self.passages, **said}),
        )

    @property
    def messages(self) -> list[Message]:
        return [*self.opening, *self.replies]

    @property
    def retrieved(self) -> list[RetrievedPassage]:
        """Those of its steps, in order, and then any that were given for the whole."""
        return [*(passage for step in self.steps for passage in step.passages), *self.passages]

    def turn(self, number: int) -> Self | None:
        """What answered the user's message of that number, the input being 0. None if it ended sooner."""
        starts = [0, *(index + 1 for index, step in enumerate(self.replies) if step.is_users), None]
        if number + 1 >= len(starts):
            return None
        start, after = starts[number], starts[number + 1]
        before = (*self.opening, *self.replies[:start])
        state = self.state if after is None else self.replies[after - 1].state or {}
        part = self.of(self.replies[start : after and after - 1])
        return part.replace(opening=before, state=state, reported=self.reported)

    def without_native(self) -> Self:
        if self.native is None and all(step.native is None for step in self.steps):
            return self
        return self.replace(native=None, steps=tuple(step.replace(native=None) for step in self.steps))

    def flat_calls(self) -> list[dict[str, Any]]:
        """As programs are given them: one list, without the ids that only `messages` needs."""
        return [call.replace(id=None).to_json() for call in self.tool_calls]


def _total(amounts: Iterable[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return round(sum(known), 8) if known else None


def delegated(messages: Sequence[Message]) -> list[bool]:
    """For each message, whether it is a sub-agent's work for another agent, which the user does not hear.

    An agent that was handed the conversation speaks to the user. So does the last to speak in a turn that has no other.
    """
    marks = [False] * len(messages)
    if not any(one.agent for one in messages):
        return marks
    holder: str | None = None
    for start, end in pairwise([0, *(n for n, one in enumerate(messages) if one.is_users), len(messages)]):
        speakers = [one.agent for one in messages[start:end] if one.role == "assistant"]
        if speakers and None not in speakers and holder not in speakers:
            holder = next((one.agent for one in messages[start:end] if one.handoff), speakers[-1])
        for n, one in enumerate(messages[start:end], start):
            marks[n] = one.agent not in (None, holder)
            if one.role == "assistant" and not marks[n]:
                holder = one.handoff or one.agent
    askers = (mark for one, mark in zip(messages, marks, strict=True) for _ in one.tool_calls)
    results = {id(result) for result, mark in zip(results_in(messages), askers, strict=True) if mark}
    return [mark or id(one) in results for one, mark in zip(messages, marks, strict=True)]


def main_thread(messages: Sequence[Message]) -> list[Message]:
    """Without the sub-agents' work."""
    return [one for one, mark in zip(messages, delegated(messages), strict=True) if not mark]


def history(messages: Sequence[Message]) -> list[Message]:
    """What a target is sent again: the main thread, without bare handoffs or the prompts of those who took over."""
    return [
        one
        for one in main_thread(messages)
        if not (one.agent and one.role not in ("assistant", "tool"))
        and not (one.handoff and not (one.text.strip() or one.tool_calls))
    ]


def results_in(messages: Sequence[Message]) -> list[Message | None]:
    """The result of each call, in the order of the calls. An id that is used twice means its latest use."""
    results: list[Message | None] = []
    waiting: dict[str | None, dict[str | None, list[int]]] = {}
    for message in messages:
        for call in message.tool_calls:  # Two agents may each use the same id.
            waiting.setdefault(call.id, {})[message.agent] = []
        for call in message.tool_calls:
            waiting[call.id][message.agent].append(len(results))
            results.append(None)
        askers = waiting.get(message.tool_call_id) if message.role == "tool" else None
        if askers and (open_calls := askers.get(message.agent) or max(askers.values())):
            results[open_calls.pop(0)] = message
    return results


def transcript(messages: Sequence[Message]) -> str:
    """Messages as one text, for a reader that takes no roles."""
    if [message.role for message in messages] in (["user"], ["system", "user"]):
        return "\n\n".join(message.text for message in messages)
    return "\n\n".join(f"{message.role}: {message.text}" for message in messages)
