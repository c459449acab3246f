"""Checks of the tool calls that were made."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, NonNegativeInt, model_validator

from casewright.base.text import counted, one_line
from casewright.checks.check import EMPTY, CaseView, Check, LineGrade, Text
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


class Process(Check):
    """A rule about the tool calls, in exactly one of four forms."""

    READS_CALLS = True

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
        given = {name for name, value in self if value is not None} - {"type", "id"}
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

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        calls = conversation.tool_calls
        return LineGrade.of(self._fault(calls) if calls or conversation.output.strip() else EMPTY)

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


class Called(Check):
    """A tool was called, or was not, with at least these arguments."""

    READS_CALLS = True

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

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        if not (conversation.tool_calls or conversation.output.strip()):
            return LineGrade.of(EMPTY)
        named = [call for call in conversation.tool_calls if call.name == self.value]
        count = sum(map(self._has_the_input, named))
        least, most = (self.min, self.max) if self.type == "called" else (0, 0)
        if count < least and len(named) > count:
            other = next(call for call in named if not includes(call.input, self.input))
            return LineGrade.of(f"{self.value} was called with {one_line(as_text(other.input), 120)}")
        fits = count >= least and (most is None or count <= most)
        hint = ", and min is 1 unless given" if not count and most is not None and self.min == 1 else ""
        return LineGrade.of(None if fits else f"{self.value} was called {counted(count, 'time')}{hint}")

    def _has_the_input(self, call: ToolCall) -> bool:
        """Tools take "7" for 7, so that is no way around a check which forbids the call."""
        if not self.input or includes(call.input, self.input):
            return True
        return self.type == "not_called" and includes(_spelt(call.input), _spelt(self.input))


def _spelt(value: JsonValue) -> JsonValue:
    """With its numbers as text."""
    spelt: JsonValue = json.loads(json.dumps(value), parse_int=str, parse_float=str)
    return spelt
