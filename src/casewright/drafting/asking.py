"""Asking a model for lists of cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from casewright.calls.caller import Caller, caller_for
from casewright.calls.options import CallOptions
from casewright.calls.parallel import call_each
from casewright.conversations.conversation import Conversation
from casewright.files.formats.documents import embedded_json
from casewright.files.project import ProjectFolder
from casewright.targets.prompts import instructed
from casewright.targets.protocol import Request, VoidError

TIMES_ASKED = 2
CUT_SHORT = "the answer was cut short"


@dataclass(frozen=True)
class Question:
    name: str
    instructions: str
    text: str

    def request(self, attempt: int = 1) -> Request:
        return instructed(self.instructions, self.text, self.name, attempt)


def ask_for_cases(
    project: ProjectFolder, model: str, questions: Sequence[Question], call_options: CallOptions, label: str
) -> list[list[Any] | str]:
    """For each question its cases, unchecked, or why it gave none. An answer that held cases is not paid for twice."""
    caller = partial(caller_for, project, model, call_options.budget, use_cache=call_options.use_cache)
    results = call_each(
        project,
        lambda stack: stack.enter_async_context(caller()),
        _ask,
        questions,
        call_options,
        total=len(questions),
        label=label,
    )
    return [results.finished.get(position, results.why_unfinished) for position in range(results.total)]


async def _ask(caller: Caller, question: Question) -> list[Any] | str:
    for attempt in range(1, TIMES_ASKED + 1):
        request = question.request(attempt)
        try:
            reply = (await caller.ask(request, keep=lambda reply: _cases(reply) is not None)).reply
        except VoidError as error:
            return str(error)
        if (cases := _cases(reply)) is not None:
            return cases
    return CUT_SHORT if reply.truncated else "the answer held no list of cases"


def _cases(reply: Conversation) -> list[Any] | None:
    for _, value in () if reply.truncated else embedded_json(reply.output):
        if isinstance(value, dict) and isinstance(cases := value.get("cases"), list):
            return cases
        if isinstance(value, list) and value and all(isinstance(item, dict) and "input" in item for item in value):
            return value
    return None
