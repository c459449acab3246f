"""Checks of what a trial did besides answering: the state that it left, what it spent, and what it found."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, NonNegativeFloat, PositiveInt, model_validator

from casewright.base.text import fold_case, one_line
from casewright.checks.check import CaseView, Check, LineGrade, Text
from casewright.checks.evidence import NOT_SEEN, cost_gap, passages_gap, require, steps_gap, tokens_gap, unread_gap
from casewright.checks.extractors import path_steps, value_at
from casewright.checks.json_values import comparable, includes, valid_path
from casewright.conversations.conversation import Conversation, RetrievedPassage
from casewright.files.formats.documents import as_text, embedded_json


class State(Check):
    """The tools' world, as the trial left it, or the turn whose check this is."""

    type: Literal["state"]
    source: str | None = None
    """Needed where several sources of tools report a state."""
    path: Annotated[str, AfterValidator(valid_path)] = "$"
    equals: JsonValue = None
    """Null is also met by a path that leads nowhere."""
    includes: dict[str, JsonValue] | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if self.includes is not None and self.equals is not None:
            raise ValueError("needs either equals or includes")
        if (self.path, self.equals, self.includes) == ("$", None, None):
            raise ValueError("needs equals or includes")
        return self

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        states = {source: state for source, state in conversation.state.items() if state is not None}
        if (
            source := self.source or (next(iter(states), None) if len(conversation.state) == 1 else None)
        ) not in states:
            remedy = f"name one of {', '.join(states)} as its `source`" if states else "give the tools a `state`"
            require(f"{NOT_SEEN}: it has no state to read; {remedy}")
        try:
            found = value_at(states[source or ""], path_steps(self.path))
        except LookupError:
            return LineGrade.of(None if (self.equals, self.includes) == (None, None) else f"has no {self.path}")
        if self.includes is None:
            holds = comparable(found, case_sensitive=True) == comparable(self.equals, case_sensitive=True)
        else:
            holds = includes(found, self.includes)
        return LineGrade.of(None if holds else f"is {one_line(as_text(found), 120)}")


class Limit(Check):
    """The target's own, without a simulated user's. A reply from the cache counts as it first did."""

    type: Literal["max_steps", "max_tokens", "max_cost", "max_seconds"]
    value: NonNegativeFloat

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        usage, cost = conversation.usage, conversation.cost
        used = {
            "max_steps": sum(step.role == "assistant" for step in conversation.replies),
            "max_tokens": usage.tokens if usage else None,
            "max_cost": None if cost is None else round(cost + (conversation.saved or 0), 8),
            "max_seconds": conversation.latency,
        }[self.type]
        unit = self.type.removeprefix("max_")
        if used is not None and used > self.value:  # What was not seen could only add to it.
            return LineGrade.of(f"{unit}: {used:g}")
        if gap := {"steps": steps_gap, "tokens": tokens_gap, "cost": cost_gap}.get(unit):
            require(gap(conversation))
        elif used is None:
            require(f"{NOT_SEEN}: the trial records no seconds. Record its latency, or remove the check")
        return LineGrade.of(None)

    def __str__(self) -> str:
        return f"{self.type} {self.value:g}"


class Retrieved(Check):
    """The right passages were found. Where a trial names no passages, the results of its tools stand for them."""

    type: Literal["retrieved"]
    values: Annotated[tuple[Text, ...], Field(min_length=1)]
    """Each is a passage's id, or words in its text."""
    top: PositiveInt | None = None
    """Only so many of the first passages count."""
    min: PositiveInt | None = None
    """How many of the values must be found. All, unless given."""

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        results = (step for step in conversation.replies if step.role == "tool" and not step.failed)
        passages = (conversation.retrieved or [one for step in results for one in _found_in(step.text)])[: self.top]
        ids, texts = {one.id for one in passages}, [fold_case(one.text) for one in passages]
        missing = [one for one in self.values if one not in ids and not any(_says(text, one) for text in texts)]
        is_enough = len(self.values) - len(missing) >= (self.min or len(self.values))
        if not is_enough:
            require(unread_gap(conversation) or passages_gap(conversation))
        return LineGrade.of(
            None if is_enough else f"missing {one_line(', '.join(missing), 120)} ({len(passages)} retrieved)"
        )


def _found_in(result: str) -> list[RetrievedPassage]:
    """Each item, where a tool's result is a list in JSON, or one value after another as MCP servers write a list."""
    values = list(embedded_json(result))
    if "".join(result.split()) != "".join("".join(written for written, _ in values).split()):
        return [RetrievedPassage(text=result)]
    match items := [value for _, value in values]:
        case [list(only)]:
            items = only
        case [dict(only)] if len(only) == 1 and isinstance(held := next(iter(only.values())), list):
            items = held
    return [RetrievedPassage(text=as_text(item).replace('\\"', '"').replace("\\n", "\n")) for item in items]


def _says(text: str, words: str) -> bool:
    """As whole words, so that `doc-1` is not found in `doc-12`."""
    return re.search(rf"(?<![a-z0-9]){re.escape(fold_case(words))}(?![a-z0-9])", text) is not None
