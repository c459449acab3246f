"""A trial as an exchange between the target and its responders. Each step is stored as it finishes."""

import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

from casewright.calls.caller import Response
from casewright.conversations.conversation import Conversation, Message
from casewright.files.formats.jsonl import Appender, read_appended
from casewright.files.formats.models import ScrubbedRecord
from casewright.runs.records import STEPS, StoredRun, new_token
from casewright.runs.rows import CallCost
from casewright.targets.protocol import Request, VoidError

Ask = Callable[[Request], Awaitable[Response]]
Key = tuple[str, int]
"""A case's id, and a trial's number."""

STOPS = re.compile(r"#{2,}\s*STOP\s*#{2,}", re.IGNORECASE)


class LimitReachedError(Exception):
    """The target would go on, and may not. The trial fails."""


class Responder(Protocol):
    """Whoever answers the target within a trial: its tools, or its user."""

    async def answer(self, steps: Sequence[Message]) -> Message | None:
        """Given all that followed the opening. None when it has nothing to say to that."""


class StepRow(ScrubbedRecord):
    case: str
    trial: int
    session: str
    """A trial that starts afresh has a new one, and its earlier steps no longer count."""
    messages: tuple[Message, ...]
    wasted: CallCost | None = None
    wasted_by_user: CallCost | None = None


@dataclass
class TrialProgress:
    """What a trial has done so far."""

    key: Key
    store: Callable[[StepRow], None]
    session: str = field(default_factory=new_token)
    messages: list[Message] = field(default_factory=list)
    broken: CallCost | None = None
    """What the target's last call took, if that was paid for and gave no answer."""
    wasted: CallCost | None = None
    """What the target was paid for in earlier attempts, and is not among the steps."""
    wasted_by_user: CallCost | None = None
    on_step: Callable[[], object] | None = None

    def add(self, messages: Sequence[Message]) -> None:
        self.store(StepRow(case=self.key[0], trial=self.key[1], session=self.session, messages=tuple(messages)))
        self.messages += messages
        if self.on_step:
            self.on_step()

    async def paying(self, ask: "Ask", request: Request) -> Response:
        """A call of the target."""
        try:
            return await ask(request)
        except VoidError as error:
            self.broken = CallCost(usage=error.usage, cost=error.cost)
            raise

    def waste(self, target: CallCost | None = None, user: CallCost | None = None) -> None:
        """Stored, so that the attempt which replaces this one still counts it."""
        target, user = CallCost.total([target]), CallCost.total([user])
        if target or user:
            case, trial = self.key
            row = StepRow(case=case, trial=trial, session=self.session, messages=(), wasted=target, wasted_by_user=user)
            self.store(row)
            self.take_waste(row)

    def take_waste(self, row: StepRow) -> None:
        self.wasted = CallCost.total([self.wasted, row.wasted])
        self.wasted_by_user = CallCost.total([self.wasted_by_user, row.wasted_by_user])

    def start_over(self) -> None:
        paid = self.of_target, CallCost.total(step for step in self.messages if step.role == "user")
        self.session, self.messages = new_token(), []
        self.waste(*paid)

    @property
    def of_user(self) -> CallCost | None:
        """What a simulated user has cost."""
        if not (self.messages or self.wasted_by_user):
            return None
        return CallCost.total([*(step for step in self.messages if step.role == "user"), self.wasted_by_user])

    @property
    def of_target(self) -> CallCost:
        return CallCost.total([*(step for step in self.messages if step.role != "user"), self.broken]) or CallCost()

    @property
    def cost(self) -> float | None:
        return self.of_target.cost


async def converse(ask: Ask, request: Request, responders: Sequence[Responder], steps: TrialProgress) -> Response:
    """Goes on from the stored steps, until the target has spoken and no responder answers it."""
    said, cached = steps.messages, not steps.messages
    while not (said and _is_stop(said[-1])):
        try:
            answer = await _first_answer(responders, said) if said else None
        except LimitReachedError as limit:
            return _ended(steps, cached, truncated=True, stopped=str(limit))
        if answer:
            steps.add([answer])
        elif said and said[-1].role == "assistant":
            break
        else:
            response = await ask(_continued(request, said))
            cached, reply = cached and response.cached, response.reply
            if reply.truncated or reply.refused:
                said += response.messages
                return _ended(steps, cached, truncated=reply.truncated, refused=reply.refused)
            steps.add(response.messages)
    return _ended(steps, cached)


def _is_stop(step: Message) -> bool:
    """Last words that are to be sent have had the marker taken out."""
    return step.is_last and bool(STOPS.search(step.text))


async def _first_answer(responders: Sequence[Responder], steps: Sequence[Message]) -> Message | None:
    for responder in responders:
        if answer := await responder.answer(steps):
            return answer
    return None


def _continued(request: Request, steps: Sequence[Message]) -> Request:
    latest = next((step.text for step in reversed(steps) if step.is_users), request.input)
    return replace(request, messages=[*request.messages, *steps], input=latest)


def _ended(steps: TrialProgress, cached: bool, **ending: object) -> Response:
    """The time is the target's and its tools'. A user's bare marker was never sent, so it is no part of the record."""
    kept = [step.replace(native=None) for step in steps.messages if not _is_stop(step)]
    latency = round(sum(step.latency or 0 for step in kept if step.role != "user"), 4)
    return Response(Conversation.of(kept).replace(**ending), latency, steps.cost, cached)


class Journal(ExitStack):
    """The steps of unfinished trials. A finished trial holds its own, so the file goes when none is left."""

    def __init__(self, run: StoredRun, unfinished: Collection[Key]) -> None:
        super().__init__()
        self._path, wanted = run.folder / STEPS, set(unfinished)
        self._file: Appender | None = None
        self._trials: dict[Key, TrialProgress] = {}
        for _, row in read_appended(self._path, StepRow.model_validate_json):
            if (key := (row.case, row.trial)) in wanted:
                if (steps := self.of(key)).session != row.session:
                    steps.session, steps.messages = row.session, []
                steps.messages += row.messages
                steps.take_waste(row)

    def __enter__(self) -> Self:
        self.callback(self._tidy)
        return self

    def _tidy(self) -> None:
        if not any(steps.messages or steps.wasted or steps.wasted_by_user for steps in self._trials.values()):
            self._path.unlink(missing_ok=True)

    def _store(self, row: StepRow) -> None:
        self._file = self._file or self.enter_context(Appender(self._path))
        self._file.add(row.to_line())

    def of(self, key: Key) -> TrialProgress:
        return self._trials.setdefault(key, TrialProgress(key, self._store))

    def finish(self, key: Key) -> None:
        del self._trials[key]
