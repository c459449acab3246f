"""A conversation as people read it: its steps, which of them failed, and where two conversations part."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import Literal, NamedTuple

from casewright.base.text import counted, has_words, one_line
from casewright.conversations.conversation import (
    Conversation,
    Message,
    RetrievedPassage,
    ToolCall,
    delegated,
    results_in,
)
from casewright.files.formats.documents import as_text
from casewright.runs.records import StoredRun
from casewright.runs.results import Result, conversation_of

StepKind = Literal["message", "instructions", "reasoning", "call", "passage", "state", "handoff", "unread", "agent"]


@dataclass(frozen=True)
class Step:
    """One thing that was said or done. Two steps are equal when that is the same, wherever they stand."""

    number: int | None = field(compare=False)
    """Its message's position, from 1. A message's words and calls share one, and what is no message has none."""
    kind: StepKind
    title: str
    """Who speaks, or the name of the tool or passage."""
    text: str
    result: str | None = None
    result_number: int | None = field(default=None, compare=False)
    faults: tuple[str, ...] = field(default=(), compare=False)
    agent: str | None = None
    work: int | None = field(default=None, compare=False)
    """Of what a sub-agent did for another agent: the number of the message with which that began."""

    @property
    def heading(self) -> str:
        return f"{one_line(self.agent)}: {self.title}" if self.agent else self.title

    @property
    def folds(self) -> bool:
        return self.kind not in ("message", "handoff")

    def mentions(self, words: str) -> bool:
        return has_words("\n".join([self.heading, self.text, self.result or "", *self.faults]), words)


def trial_steps(run: StoredRun, result: Result) -> list[Step]:
    """A void trial has only its opening."""
    if conversation := conversation_of(run, result):
        return steps_of(conversation, result)
    return list(_message_steps(run.opened(result.case, Conversation(output="")).opening))


def steps_of(conversation: Conversation, result: Result | None = None) -> list[Step]:
    """With the trial's result, each line that failed is set beside the step at fault."""
    steps = list(_message_steps(conversation.messages))
    for number, faults in _faults(conversation, result).items():
        own = [index for index, step in enumerate(steps) if number in (step.number, step.result_number)]
        for index in [index for index in own if steps[index].kind == "call"][:1] or own[-1:]:
            steps[index] = replace(steps[index], faults=(*steps[index].faults, *faults))
    steps += _passage_steps(None, conversation.passages if conversation.steps else ())
    return steps + [Step(None, "state", f"state of {name}", as_text(one)) for name, one in conversation.state.items()]


def _message_steps(messages: Sequence[Message]) -> Iterator[Step]:
    numbers = {id(message): number for number, message in enumerate(messages, 1)}
    results = results_in(messages)
    answers, waiting = set(map(id, results)), iter(results)
    work, agent = None, None
    for number, (message, is_delegated) in enumerate(zip(messages, delegated(messages), strict=True), 1):
        if not is_delegated:
            work = agent = None
        elif message.agent not in (None, agent):
            work, agent = number, message.agent
        calls = [_call_step(number, call, next(waiting), numbers) for call in message.tool_calls]
        for step in _parts(number, message, calls, is_result=id(message) in answers):
            yield replace(step, agent=step.agent or message.agent, work=work) if message.agent else step


def _parts(number: int, message: Message, calls: list[Step], *, is_result: bool) -> Iterator[Step]:
    yield from _passage_steps(number, message.passages)
    if message.reasoning:
        yield Step(number, "reasoning", "reasoning", message.reasoning)
    text = "\n".join(part if isinstance(part, str) else f"▣ {part.kind} {part.location}" for part in message.parts)
    kind: StepKind = "instructions" if message.role in ("system", "developer") else "message"
    is_said = not is_result and (text.strip() or not (calls or message.handoff or message.unread))
    words = [Step(number, kind, message.role, text, faults=("the call failed",) * message.failed)] * bool(is_said)
    # Words lead up to calls that are then answered. Otherwise they are the answer, and the calls led up to them.
    yield from words + calls if any(call.result is not None for call in calls) else calls + words
    for part in message.unread:
        yield Step(number, "unread", f"unread {part.kind}", "" if part.written is None else as_text(part.written))
    if message.handoff:
        yield Step(number, "handoff", "handoff", f"to {one_line(message.handoff)}")


def with_summaries(steps: Sequence[Step]) -> Iterator[Step]:
    """Each sub-agent's work comes after one more step, which stands for it while it is folded."""
    for work, group in groupby(steps, lambda step: step.work):
        own = list(group)
        if work:
            tools = ", ".join(dict.fromkeys(step.title for step in own if step.kind == "call"))
            failed, unread = sum(bool(step.faults) for step in own), sum(step.kind == "unread" for step in own)
            facts = [counted(len(own), "item"), failed and f"{failed} failed", unread and f"{unread} unread", tools]
            yield Step(work, "agent", f"agent {own[0].agent}", " · ".join(str(one) for one in facts if one))
        yield from own


def _call_step(number: int, call: ToolCall, result: Message | None, numbers: Mapping[int, int]) -> Step:
    has_failed = call.failed or call.denied or (result is not None and result.failed)
    faults = ("the call was denied" if call.denied else "the call failed",) if has_failed else ()
    arguments = "" if call.input is None else as_text(call.input)
    answer = result.text if result else None
    return Step(number, "call", call.name, arguments, answer, numbers.get(id(result)), faults, call.agent)


def _passage_steps(number: int | None, passages: Sequence[RetrievedPassage]) -> list[Step]:
    return [Step(number, "passage", f"retrieved {one.id or ''}".strip(), one.text) for one in passages]


def _faults(conversation: Conversation, result: Result | None) -> dict[int, list[str]]:
    """By the number of the message at fault. A line that points nowhere is about the whole, and is left out."""
    faults, last = defaultdict[int, list[str]](list), len(conversation.messages)
    if conversation.truncated:
        faults[last].append(conversation.stopped or "the reply was cut short")
    if result is None:
        return faults
    for line, text in result.case.lines.items():
        if result.marks.get(line) != "fail":
            continue
        grade = result.automatic.get(line)
        number, reason = (grade.step, grade.reason) if grade and not grade.passed else (None, "")
        if not number and line in result.case.turn_of:
            turn = conversation.turn(result.case.turn_of[line])
            number = len(turn.messages) if turn else last
        if number:
            faults[number].append(f"{line} {text}" + (f": {reason}" if reason else ""))
    return faults


class StepPair(NamedTuple):
    left: Step | None
    right: Step | None

    @property
    def differs(self) -> bool:
        return self.left != self.right


def aligned(left: Sequence[Step], right: Sequence[Step]) -> list[StepPair]:
    """Steps of one kind and title stand side by side, so that two trials line up again after a detour."""
    shapes = [[(step.kind, step.heading) for step in side] for side in (left, right)]
    shared = next(
        (index for index, (a, b) in enumerate(zip(*shapes, strict=False)) if a != b), min(len(left), len(right))
    )
    pairs = list(map(StepPair, left[:shared], right[:shared]))
    left, right = left[shared:], right[shared:]
    matcher = SequenceMatcher(None, shapes[0][shared:], shapes[1][shared:], autojunk=False)
    for _, a, a_end, b, b_end in matcher.get_opcodes():
        pairs += (StepPair(*pair) for pair in zip_longest(left[a:a_end], right[b:b_end]))
    return pairs


def parting(pairs: Sequence[StepPair]) -> int | None:
    """The index of the first pair that differs."""
    return next((index for index, pair in enumerate(pairs) if pair.differs), None)


def describe_parting(pairs: Sequence[StepPair]) -> str:
    """Models seldom repeat their words, so this also says where they first act differently."""
    differing = [[step for step in pair if step] for pair in pairs if pair.differs]
    if not differing:
        return "They are the same throughout."
    first = differing[0][0]
    call = next((step for steps in differing for step in steps if step.kind == "call"), first)
    where = f"at step {first.number}" if first.number else "after the last message"
    return f"They part {where}" + (f", and their calls at step {call.number}." if call.number != first.number else ".")


def counterparts(trials: Sequence[Result], result: Result) -> list[Result]:
    """The case's other trials that have a conversation. Those that ended otherwise come first."""
    others = (one for one in trials if one.case.id == result.case.id and one.trial != result.trial)
    return sorted((one for one in others if not one.void), key=lambda one: one.outcome == result.outcome)
