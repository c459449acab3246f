"""Carrying out a case's checks on a conversation."""

from collections.abc import Sequence
from pathlib import Path

from casewright.checks.check import CaseView, GradingError, LineGrade
from casewright.checks.evidence import MissingEvidenceError
from casewright.checks.programs import Score, SuiteJudgeCheck
from casewright.conversations.conversation import Conversation
from casewright.dataset.case import Case


async def run_checks(
    case: Case, conversation: Conversation, folder: Path, suite_judge: Sequence[str] = ()
) -> tuple[dict[str, LineGrade], str | None]:
    """The grade of each check that could be carried out, and why one could not. Programs start in `folder`."""
    asked = case.as_opened_in(conversation).input
    view, grades, errors = CaseView(case.name, asked, case.vars, case.expected, folder), {}, []
    for line_id, check in case.numbered_checks.items():
        if isinstance(check, Score) and check.command == tuple(suite_judge):
            check = SuiteJudgeCheck.model_validate(check.to_json())
        subject = conversation.turn(case.turn_of[line_id]) if line_id in case.turn_of else conversation
        try:
            grades[line_id] = await check.grade(subject, view) if subject else LineGrade.of("it ended before this turn")
        except GradingError as error:
            if conversation.crashed and isinstance(error, MissingEvidenceError):  # It has failed, and is finished.
                continue
            errors.append(f"{line_id}: {error}")
    return grades, "; ".join(errors) or None
