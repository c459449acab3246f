"""A conversation in which a person is the user. It is one trial, so the tools keep their state between turns."""

import asyncio
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from casewright.base.errors import UnfinishedError
from casewright.calls.options import CallOptions
from casewright.conversations.conversation import Message
from casewright.dataset.case import Case
from casewright.dataset.content import standalone_case
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.mutation.playground.playground import Playground
from casewright.mutation.playground.trials import scratch_run
from casewright.mutation.seen_cases import note_as_typed
from casewright.mutation.variants import Subject
from casewright.runs.loading import load_results


class Talk:
    def __init__(
        self,
        playground: Playground,
        text: str,
        variables: Mapping[str, Any],
        call_options: CallOptions,
        changed: Callable[[], object] = lambda: None,
    ) -> None:
        """`changed` is called, from another thread, whenever `messages` has more to show."""
        self.text, self.variables = text, variables
        self.messages: list[Message] = []
        self._playground, self._call_options, self._changed = playground, call_options, changed
        self._next: Future[str] = Future()
        self._answered: Future[None] = Future()
        self._ended: Future[str] = Future()
        self._thread: threading.Thread | None = None

    @property
    def said(self) -> list[str]:
        return [one.text for one in self.messages if one.is_users]

    @property
    def is_over(self) -> bool:
        return self._ended.done() or self._call_options.stop.is_set()

    def say(self, words: str) -> None:
        """Returns once the target has answered. Raises if the conversation ended instead."""
        opening, *later = [*self.said, words]
        note_as_typed(self._playground.project, self._case(opening, later), self._call_options.warn)
        self._answered = Future()
        self.messages = [*self.messages, Message(role="user", content=words)]
        self._changed()
        if not self._thread:
            self._thread = threading.Thread(target=self._hold, args=[words], daemon=True)
            self._thread.start()
        elif not self.is_over:
            self._next.set_result(words)
        awaited: list[Future[Any]] = [self._answered, self._ended]
        wait(awaited, return_when=FIRST_COMPLETED)
        if not self._answered.done():
            raise UnfinishedError(f"the conversation has ended: {self._ended.result()}")

    def end(self) -> None:
        """Its programs and tool servers stop soon after."""
        self._call_options.stop.set()

    def close(self) -> None:
        self.end()
        if self._thread:
            self._thread.join()

    async def answer(self, steps: Sequence[Message]) -> Message | None:
        """As a responder."""
        if steps[-1].role != "assistant":
            return None
        self._watch("", steps)
        self._next = Future()
        waiting = asyncio.wrap_future(self._next)
        self._answered.set_result(None)
        return Message(role="user", content=await waiting)

    def _watch(self, _: str, steps: Sequence[Message]) -> None:
        self.messages = [self.messages[0], *steps]
        self._changed()

    def _hold(self, opening: str) -> None:
        try:
            self._ended.set_result(self._converse(opening))
        except Exception as error:  # noqa: BLE001 (`say` raises it)
            self._ended.set_exception(error)

    def _case(self, opening: str, later: Sequence[str] = ()) -> Case:
        fields = {"input": opening, "vars": dict(self.variables), "turns": [{"user": words} for words in later]}
        return standalone_case("playground", fields, "the conversation").replace(dialogue_format=2)

    def subject(self, opening: str) -> Subject:
        return self._playground.subject(self.text, [self._case(opening)])

    def _converse(self, opening: str) -> str:
        """Why it ended."""
        subject = self.subject(opening)
        with scratch_run(subject) as run, self._playground.setup(self.text, subject.cases) as setup:
            [results] = execute([RunJob(run, subject.target, setup, watch=self._watch, user=self)], self._call_options)
            for trial in load_results(run).trials:
                return trial.void or trial.cut_short or "the model refused"
        return results.stopped or "it was stopped"
