"""Carrying out a case's checks on a conversation."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from casewright.checks.check import EMPTY, CaseView, GradingError, LineGrade, UnfitOutputError
from casewright.checks.evidence import MissingEvidenceError
from casewright.checks.programs import Score, SuiteJudgeCheck
from casewright.conversations.conversation import Conversation
from casewright.dataset.case import Case
from casewright.grading.embedders import cosines


def why_unanswered(conversation: Conversation) -> str:
    """The reason of a check that failed for want of an answer."""
    return f"it crashed: {conversation.stopped or 'no cause was recorded'}" if conversation.crashed else EMPTY


async def run_checks(
    case: Case,
    conversation: Conversation,
    folder: Path,
    suite_judge: Sequence[str] = (),
    judge: Callable[[str, Conversation, dict[str, Any]], Awaitable[LineGrade]] | None = None,
) -> tuple[dict[str, LineGrade], str | None]:
    """The grade of each check that could be carried out, and why one could not. Programs start in `folder`."""
    asked = case.as_opened_in(conversation).input
    view = CaseView(case.name, asked, case.vars, case.expected, folder, judge, partial(cosines, folder))
    grades, errors = {}, []
    for line_id, check in case.numbered_checks.items():
        if isinstance(check, Score) and check.command == tuple(suite_judge):
            check = SuiteJudgeCheck.model_validate(check.to_json())
        turn = case.turn_of.get(line_id)
        subject = conversation if turn is None else conversation.turn(turn)
        try:
            grade = await check.grade(subject, view) if subject else LineGrade.of("it ended before this turn")
        except UnfitOutputError as error:
            grade = LineGrade.of(str(error))
        except GradingError as error:
            if conversation.crashed and isinstance(error, MissingEvidenceError):  # It has failed, and is finished.
                continue
            errors.append(f"{line_id}: {error}")
            continue
        if conversation.crashed and (not subject or grade.reason == EMPTY):
            is_earlier = turn is not None and conversation.turn(turn + 1) is not None
            grade = grade if is_earlier else grade.replace(reason=why_unanswered(conversation))
        grades[line_id] = grade
    return grades, "; ".join(errors) or None
