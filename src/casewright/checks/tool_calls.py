"""Checks of the tool calls that were made."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, NonNegativeInt, model_validator

from casewright.base.text import counted, fold_case, one_line
from casewright.checks.check import EMPTY, CaseView, Check, LineGrade, Text
from casewright.checks.evidence import NOT_SEEN, calls_gap, require, steps_gap
from casewright.checks.json_values import includes
from casewright.checks.text import Assertion, valid_assertion
from casewright.conversations.conversation import Conversation, ToolCall
from casewright.files.formats.documents import as_text


def _is_matcher(matcher: str) -> str:
    """`Tool`, `A|B`, or either followed by a colon and an assertion about the call's input."""
    tools, _, written = matcher.partition(":")
    if not all(tool.strip() for tool in tools.split("|")):
        raise ValueError("should start with a tool's name")
    valid_assertion(written)
    return matcher


Matcher = Annotated[str, AfterValidator(_is_matcher)]


def _tools_in(matcher: str) -> list[str]:
    return [tool.strip() for tool in matcher.partition(":")[0].split("|")]


def _matches(matcher: str, call: ToolCall) -> bool:
    if call.name not in _tools_in(matcher):
        return False
    written = matcher.partition(":")[2]
    return not written or Assertion.parse(written).holds(json.dumps(call.input, ensure_ascii=False))


class CallCheck(Check):
    READS_CALLS = True

    agent: Text | None = None
    """Only the calls of this sub-agent count."""

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        if not (conversation.tool_calls or conversation.output.strip()):
            return LineGrade.of(EMPTY)
        calls = [call for call in conversation.tool_calls if self.agent in (None, call.agent)]
        fault = self._fault(calls)
        if not self._is_settled(calls, passes=fault is None):
            require(calls_gap(conversation) or self._agent_gap(conversation, fault))
        return LineGrade.of(f"{fault} (agent {self.agent})" if fault and self.agent else fault)

    def _agent_gap(self, conversation: Conversation, fault: str | None) -> str | None:
        """If the agent is nowhere named, the calls that bear no name may be its own."""
        named = {one.agent for one in conversation.replies} | {call.agent for call in conversation.tool_calls}
        if self.agent is None or self.agent in named or (fault and not steps_gap(conversation)):
            return None
        if (self._fault([call for call in conversation.tool_calls if not call.agent]) is None) == (fault is None):
            return None
        cause = f"it depends on a call that bears no agent's name, and no step is of {self.agent}"
        remedy = "The agent that answers has no name, so take `agent` off the check, or give each call its `agent`"
        return f"{NOT_SEEN}: {cause}. {remedy}"

    def _fault(self, calls: Sequence[ToolCall]) -> str | None:
        raise NotImplementedError

    def _is_settled(self, calls: Sequence[ToolCall], *, passes: bool) -> bool:
        """No further call, had it gone unseen, could change the grade."""
        raise NotImplementedError


class Process(CallCheck):
    """A rule about the tool calls, in exactly one of four forms."""

    type: Literal["process"]
    id: str | None = None
    order: Annotated[tuple[Matcher, ...], Field(min_length=2)] | None = None
    after: Matcher | None = None
    then: Matcher | None = None
    count: Matcher | None = None
    min: NonNegativeInt | None = None
    max: NonNegativeInt | None = None
    never: Matcher | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        given = {name for name, value in self if value is not None} - {"type", "id", "agent"}
        counts = [{"count", "min"}, {"count", "max"}, {"count", "min", "max"}]
        if given not in [{"order"}, {"after", "then"}, {"never"}, *counts]:
            raise ValueError("needs exactly one of: order; after with then; count with min or max; never")
        if self.count and (self.min or 0) > (self.max if self.max is not None else self.min or 0):
            raise ValueError("min is above max")
        return self

    @property
    def tools_named(self) -> Mapping[str, Mapping[str, JsonValue]]:
        matchers = filter(None, (*(self.order or ()), self.after, self.then, self.count, self.never))
        return {tool: {} for matcher in matchers for tool in _tools_in(matcher)}

    def _is_settled(self, calls: Sequence[ToolCall], *, passes: bool) -> bool:
        if not (matcher := self.count or self.never):
            return passes and bool(self.order)
        most = 0 if self.never else self.max
        return passes if most is None else sum(_matches(matcher, call) for call in calls) > most

    def _fault(self, calls: Sequence[ToolCall]) -> str | None:
        def positions(matcher: str) -> list[int]:
            return [position for position, call in enumerate(calls) if _matches(matcher, call)]

        if self.order:
            reached = -1
            for matcher in self.order:
                later = [position for position in positions(matcher) if position > reached]
                if not later:
                    return f"{matcher} was not called" + (" in its turn" if positions(matcher) else "")
                reached = later[0]
            return None
        if self.after and self.then:
            if not (triggers := positions(self.after)):
                return f"{self.after} was not called"
            followed = any(position > triggers[-1] for position in positions(self.then))
            return None if followed else f"{self.then} did not follow the last {self.after}"
        matcher = self.count or self.never or ""
        count, most = len(positions(matcher)), 0 if self.never else self.max
        fits = count >= (self.min or 0) and (most is None or count <= most)
        return None if fits else f"{matcher} was called {counted(count, 'time')}"


class Called(CallCheck):
    """A tool was called, or was not, with at least these arguments."""

    type: Literal["called", "not_called"]
    value: Text
    """The tool's name."""
    input: dict[str, JsonValue] = Field(default_factory=dict)
    min: NonNegativeInt = 1
    max: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.type == "not_called" and (self.min, self.max) != (1, None):
            raise ValueError("takes no min or max; use the check `called`")
        if self.max is not None and self.min > self.max:
            raise ValueError("min, which is 1 unless given, is above max")
        return self

    @property
    def cannot_fail(self) -> bool:
        return not self.min and self.max is None

    @property
    def tools_named(self) -> Mapping[str, Mapping[str, JsonValue]]:
        return {self.value: self.input}

    def _is_settled(self, calls: Sequence[ToolCall], *, passes: bool) -> bool:
        most = self.max if self.type == "called" else 0
        count = sum(call.name == self.value and self._has_the_input(call) for call in calls)
        return passes if most is None else count > most

    def _fault(self, calls: Sequence[ToolCall]) -> str | None:
        named = [call for call in calls if call.name == self.value]
        count = sum(map(self._has_the_input, named))
        least, most = (self.min, self.max) if self.type == "called" else (0, 0)
        if count < least and len(named) > count:
            other = next(call for call in named if not includes(call.input, self.input))
            return f"{self.value} was called with {one_line(as_text(other.input), 120)}"
        fits = count >= least and (most is None or count <= most)
        hint = ", and min is 1 unless given" if not count and most is not None and self.min == 1 else ""
        return None if fits else f"{self.value} was called {counted(count, 'time')}{hint}"

    def _has_the_input(self, call: ToolCall) -> bool:
        """Tools take "7" for 7, so that is no way around a check which forbids the call."""
        if not self.input or includes(call.input, self.input):
            return True
        return self.type == "not_called" and includes(_spelt(call.input), _spelt(self.input))


class HandedOff(Check):
    """The conversation was handed to an agent, or was not."""

    type: Literal["handed_off", "not_handed_off"]
    value: Text
    """The agent that takes over."""

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        takers = [one.handoff for one in conversation.replies if one.handoff]
        is_wanted = self.type == "handed_off"
        if fold_case(self.value) in map(fold_case, takers):
            return LineGrade.of(None if is_wanted else f"it was handed to {self.value}")
        if not (takers or conversation.tool_calls or conversation.output.strip()):
            return LineGrade.of(EMPTY)
        require(steps_gap(conversation))
        return LineGrade.of(f"it was handed to {', '.join(takers) or 'no agent'}" if is_wanted else None)


def _spelt(value: JsonValue) -> JsonValue:
    """With its numbers as text."""
    spelt: JsonValue = json.loads(json.dumps(value), parse_int=str, parse_float=str)
    return spelt
