"""A trial as an exchange between the target and its partners. Each step is stored as it finishes."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Protocol, Self

from casewright.base.conversation import Conversation, Message
from casewright.base.formats.jsonl import Appender, read_appended
from casewright.base.formats.models import Record
from casewright.runs.engine.caller import Response
from casewright.runs.store.records import STEPS, StoredRun
from casewright.targets.protocol import Request

Key = tuple[str, int]
"""A case's id, and a trial's number."""


class Partner(Protocol):
    """Whoever answers the target within a trial: its tools, or its user."""

    async def answer(self, messages: Sequence[Message]) -> Message | None:
        """None when it has nothing to say to the conversation as it stands."""


@dataclass
class Steps:
    """What a trial has done so far."""

    messages: list[Message]
    _store: Callable[[int, Sequence[Message]], None]

    def add(self, messages: Sequence[Message]) -> None:
        self._store(len(self.messages), messages)
        self.messages += messages


async def converse(
    ask: Callable[[Request], Awaitable[Response]], request: Request, partners: Sequence[Partner], steps: Steps
) -> Response:
    """Goes on from the stored steps, until the target has spoken and no partner answers it."""
    if not partners:
        return await ask(request)
    cached = True
    while True:
        messages = [*request.messages, *steps.messages]
        if steps.messages and (said := await _first_answer(partners, messages)):
            steps.add([said])
        elif steps.messages and messages[-1].role == "assistant":
            return _whole(steps.messages, cached=cached)
        else:
            response = await ask(replace(request, messages=messages))
            cached &= response.cached
            if response.reply.truncated or response.reply.refused:
                return _whole([*steps.messages, *response.messages], cached=cached, last=response.reply)
            steps.add(response.messages)


async def _first_answer(partners: Sequence[Partner], messages: Sequence[Message]) -> Message | None:
    for partner in partners:
        if said := await partner.answer(messages):
            return said
    return None


def _whole(steps: Sequence[Message], *, cached: bool, last: Conversation | None = None) -> Response:
    reply, costs = Conversation.of(steps), [step.cost for step in steps if step.cost is not None]
    if last:
        reply = reply.replace(truncated=last.truncated, refused=last.refused)
    return Response(reply, round(sum(step.latency or 0 for step in steps), 4), sum(costs) if costs else None, cached)


class StepRow(Record):
    case: str
    trial: int
    position: int
    """How many messages come before these. A trial that starts afresh writes over its earlier steps."""
    messages: tuple[Message, ...]


class Journal(ExitStack):
    """The steps of unfinished trials. A finished trial holds its own, so the file goes when none is left."""

    def __init__(self, run: StoredRun, unfinished: Collection[Key]) -> None:
        super().__init__()
        self._path, wanted = run.folder / STEPS, set(unfinished)
        self._file: Appender | None = None
        self._steps: dict[Key, list[Message]] = {}
        for _, row in read_appended(self._path, StepRow.model_validate_json):
            if (key := (row.case, row.trial)) in wanted:
                self._steps[key] = [*self._steps.get(key, ())[: row.position], *row.messages]

    def __enter__(self) -> Self:
        self.callback(lambda: None if any(self._steps.values()) else self._path.unlink(missing_ok=True))
        return self

    def of(self, key: Key) -> Steps:
        def store(position: int, messages: Sequence[Message]) -> None:
            self._file = self._file or self.enter_context(Appender(self._path))
            self._file.add(StepRow(case=key[0], trial=key[1], position=position, messages=tuple(messages)).to_json())

        return Steps(self._steps.setdefault(key, []), store)

    def finish(self, key: Key) -> None:
        del self._steps[key]
