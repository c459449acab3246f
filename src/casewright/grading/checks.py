"""Carrying out a case's checks on a conversation."""

from pathlib import Path

from casewright.base.conversation import Conversation
from casewright.checks.check import CaseView, GradingError, LineGrade
from casewright.dataset.case import Case


async def run_checks(case: Case, conversation: Conversation, folder: Path) -> tuple[dict[str, LineGrade], str | None]:
    """The grade of each check that could be carried out, and why one could not. Programs start in `folder`."""
    view, grades, errors = CaseView(case.name, case.input, case.vars, case.expected, folder), {}, []
    for line_id, check in case.numbered_checks.items():
        try:
            grades[line_id] = await check.grade(conversation, view)
        except GradingError as error:
            errors.append(f"{line_id}: {error}")
    return grades, "; ".join(errors) or None
