"""Carrying out a case's checks on a reply."""

from pathlib import Path

from casewright.base.conversation import Conversation
from casewright.dataset import checks
from casewright.dataset.case import Case
from casewright.grading.grades import GradingError, LineGrade
from casewright.grading.json_checks import json_fault
from casewright.grading.program_checks import program_grade
from casewright.grading.text_checks import text_fault
from casewright.grading.tool_checks import process_fault


async def run_checks(
    case: Case, reply: Conversation, folder: Path, prompt: str = ""
) -> tuple[dict[str, LineGrade], str | None]:
    """The grade of each check that could be carried out, and why one could not. Programs start in `folder`."""
    grades, errors = {}, []
    for line_id, check in case.numbered_checks.items():
        try:
            if isinstance(check, checks.ProgramCheck):
                grades[line_id] = await program_grade(check, reply, case, folder, prompt)
            elif isinstance(check, checks.Inspect):
                if check.key not in reply.inspections:
                    raise GradingError("it was not carried out in this trial's folder, which is gone")
                grades[line_id] = LineGrade(**reply.inspections[check.key].to_json())
            else:
                fault = _fault(check, reply, case)
                grades[line_id] = LineGrade(passed=fault is None, reason=fault or "")
        except GradingError as error:
            errors.append(f"{line_id}: {error}")
    return grades, "; ".join(errors) or None


def _fault(check: checks.TextCheck | checks.JsonCheck | checks.Process, reply: Conversation, case: Case) -> str | None:
    if isinstance(check, checks.Process) and reply.tool_calls:
        return process_fault(check, reply.tool_calls)
    if not reply.output.strip():
        return "the output is empty"  # Saying nothing must not pass for saying nothing wrong.
    if isinstance(check, checks.Process):
        return process_fault(check, ())
    if isinstance(check, checks.JsonCheck):
        return json_fault(check, reply.output)
    return text_fault(check, reply.output, case.expected or "")
