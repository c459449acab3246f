"""Putting a question to a judge: each voter is asked once, and once more if its answer cannot be read."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from casewright.base.errors import UnfinishedError
from casewright.base.secrets import scrubbed
from casewright.base.text import one_line
from casewright.calls.caller import Caller
from casewright.calls.options import CallOptions
from casewright.calls.parallel import call_each
from casewright.checks.check import GradingError, LineGrade
from casewright.checks.evidence import calls_gap, passages_gap
from casewright.conversations.conversation import Conversation, Usage
from casewright.dataset.case import Case, RubricLine
from casewright.files.project import ProjectFolder
from casewright.grading.guidance import Guidance
from casewright.grading.identity import Judge
from casewright.grading.judge import NO_VERDICT, judge_request, read_verdicts
from casewright.grading.panel import vote
from casewright.grading.unseen import lines_without_passages
from casewright.programs.machine_paths import portable
from casewright.runs.rows import CallCost, Grading
from casewright.targets.protocol import Request, VoidError

T = TypeVar("T")
R = TypeVar("R")

TIMES_ASKED = 2
NO_ANSWER = "the judge gave no answer"


@dataclass(frozen=True)
class Ballot(Generic[T]):
    said: T | None
    fault: str | None
    paid: Sequence[CallCost]
    is_void: bool = False
    """The fault is that no answer came, and not that it could not be read."""


@dataclass(frozen=True)
class OpenJudge:
    fingerprint: str
    voters: Sequence[tuple[Caller, Guidance]]

    @classmethod
    async def open(cls, judge: Judge, root: Path, call_options: CallOptions, stack: AsyncExitStack) -> Self:
        voters = [
            (
                await stack.enter_async_context(Caller(one.arm, one.settings, root, call_options, reuses=True)),
                one.guidance,
            )
            for one in judge.voters
        ]
        return cls(judge.arm.fingerprint, voters)

    async def grade(
        self, case: Case, reply: Conversation, trial: int, attempt: str = "", *, must_answer: bool = False
    ) -> Grading:
        """With `must_answer`, an outage raises `UnfinishedError`. An unreadable answer never does."""
        unasked = lines_without_passages(case, reply)
        asked = case.replace(rubric=tuple(one for one in case.rubric if one.id not in unasked)) if unasked else case
        line_ids, ballots = [line.id for line in asked.rubric], list[Ballot[dict[str, LineGrade]]]()
        for caller, guidance in self.voters if line_ids else ():
            request = partial(judge_request, asked, reply, trial, guidance)
            read = partial(read_verdicts, line_ids=line_ids, judged=reply, guidance=guidance)
            ballots.append(await ballot_of(caller, request, read))
        lines, split = vote([one.said or {} for one in ballots])
        paid = CallCost.total(call for one in ballots for call in one.paid) or CallCost()
        fault = next((one.fault for one in ballots if one.fault and len(lines) < len(line_ids)), None)
        if must_answer and fault and any(one.is_void for one in ballots):
            raise UnfinishedError(fault, place=case.id, remedy="Mend that, and try again.")
        said = [one.said for one in ballots if one.said is not None]
        unknown = [line for line in line_ids if line not in lines and any(line not in one for one in said)]
        gaps = ((unasked, passages_gap), (unknown, calls_gap))
        errors = [fault, *(f"{', '.join(ids)}: {gap(reply)}" for ids, gap in gaps if ids)]
        return Grading(
            attempt=attempt,
            fingerprint=case.fingerprint,
            grader="judge",
            judge=self.fingerprint,
            lines=lines,
            split=split,
            error="; ".join(filter(None, errors)) or None,
            usage=paid.usage,
            cost=paid.cost,
        )


@dataclass(frozen=True)
class JudgeOfChecks:
    """Answers the `judged` checks of one trial, and keeps what that cost."""

    judge: OpenJudge
    case: Case
    trial: int
    gradings: list[Grading] = field(default_factory=list)

    async def __call__(self, criterion: str, reply: Conversation, variables: dict[str, Any]) -> LineGrade:
        asked = self.case.replace(rubric=(RubricLine(id="r1", text=criterion),), vars=variables, verbatim=True)
        self.gradings.append(grading := await self.judge.grade(asked, reply, self.trial))
        if "r1" not in grading.lines:
            raise GradingError(grading.error or "the judges did not agree")
        return grading.lines["r1"]

    def charged(self, grading: Grading) -> Grading:
        usages = [one.usage for one in self.gradings if one.usage]
        costs = [one.cost for one in self.gradings if one.cost is not None]
        return grading.replace(usage=Usage.total(usages) if usages else None, cost=sum(costs) if costs else None)


def judge_each(
    project: ProjectFolder,
    judge: Judge,
    items: Sequence[T],
    ask: Callable[[OpenJudge, T], Awaitable[R]],
    call_options: CallOptions,
) -> list[R]:
    """Outside any run. Raises `UnfinishedError` unless every item gets its answer."""
    open_judge = partial(OpenJudge.open, judge, project.root, call_options)
    return call_each(project, open_judge, ask, items, call_options, total=len(items), label=judge.name).in_order()


async def ballot_of(caller: Caller, request: Callable[..., Request], read: Callable[[Conversation], T]) -> Ballot[T]:
    """`request` takes the `fault` of the last answer, and `read` raises `GradingError`."""

    def is_readable(answer: Conversation) -> bool:
        try:
            read(answer)
        except GradingError:
            return False
        return True

    paid: list[CallCost] = []
    fault, is_void = None, False
    for _ in range(TIMES_ASKED):
        try:
            response = await caller.ask(request(fault=fault), keep=is_readable)
            paid.append(CallCost(usage=response.reply.usage, cost=response.cost))
            return Ballot(read(response.reply), None, paid)
        except GradingError as error:
            fault, is_void = str(error), False
        except VoidError as error:
            paid.append(CallCost(usage=error.usage, cost=error.cost))
            fault, is_void = f"{NO_ANSWER}: {error}", True
    if fault and fault.startswith(NO_VERDICT):  # Only now, so that the judge is not reminded of its own words.
        fault += f"; it said {one_line(scrubbed(response.reply.output), 80)!r}"
    return Ballot(None, fault and portable(fault, caller.folder), paid, is_void)
