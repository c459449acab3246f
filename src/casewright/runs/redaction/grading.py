"""Grading a trial that was stored without its secrets. A check that would read where one stood cannot pass or fail."""

import re
from collections.abc import Callable

from casewright.base.secrets import HIDDEN
from casewright.checks.check import Check, LineGrade, TextCheck
from casewright.checks.effects import Limit, State
from casewright.conversations.conversation import Conversation
from casewright.dataset.case import Case
from casewright.files.formats.documents import json_line
from casewright.runs.offsets import Offsets
from casewright.runs.records import CASES, GRADES, StoredRun
from casewright.runs.redaction.placeholders import turns_on_placeholder
from casewright.runs.rows import Grading

_MASKED = re.compile(r"\[secret-[0-9a-f]{10}\]")
_STAND_IN = re.compile(rb"\[[a-z_]+-[0-9a-f]{10}\]")
UNSEEN = "what it reads held a secret or a personal detail, which was not stored; grade it by hand, or start a new run"


def hides_secret(said: object) -> bool:
    """Or a personal detail that was masked."""
    return _has_note(said) or bool(_STAND_IN.search(json_line(said)))


def _has_note(said: object) -> bool:
    return HIDDEN.encode() in json_line(said)


def _is_blind(check: Check, reply: Conversation, hides: Callable[[object], bool], *, is_masked: bool) -> bool:
    if isinstance(check, TextCheck):
        return hides(reply.output) or (is_masked and bool(_MASKED.search(reply.output)))
    if isinstance(check, Limit):
        return False
    if isinstance(check, State):
        return hides(reply.state)
    if check.READS_CALLS and not check.RUNS_CODE:
        return hides(reply.tool_calls)
    return hides([reply.output, reply.replies, reply.diff, reply.state])


def as_far_as_seen(grading: Grading, run: StoredRun, case: Case, reply: Conversation) -> Grading:
    """Of checks that read a stored reply. One that once saw the whole keeps the grade that it gave then."""
    is_masked = run.header.arm.is_imported and run.header.origin.has_own_cases
    # A case of the dataset was written for the true output. One that came with the conversation was masked with it.
    hides = hides_secret if run.header.arm.is_imported and not is_masked else _has_note
    if not (is_masked or hides(reply)):
        return grading
    blind = [
        line
        for line, check in case.numbered_checks.items()
        if (subject := reply.turn(case.turn_of[line]) if line in case.turn_of else reply)
        and (
            _is_blind(check, subject, hides, is_masked=is_masked)
            or (is_masked and turns_on_placeholder(check, case, subject, run.project))
        )
    ]
    if not blind:
        return grading
    earlier = {} if is_masked else _earlier_grades(run, case, grading.attempt)
    lines = {line: grade for line, grade in grading.lines.items() if line not in blind}
    lines |= {line: earlier[line] for line in blind if line in earlier}
    errors = [grading.error, *(f"{line}: {UNSEEN}" for line in blind if line not in earlier)]
    return grading.replace(lines=lines, error="; ".join(filter(None, errors)) or None)


def _earlier_grades(run: StoredRun, case: Case, attempt: str) -> dict[str, LineGrade]:
    """By today's line, for each check that is as it was."""
    versions = Offsets(run.folder / CASES, "id").rows([case.id], Case.model_validate_json)
    alike = {one.fingerprint: one for _, one in versions if one.expected == case.expected}
    grades: dict[str, LineGrade] = {}
    for _, grading in Offsets(run.folder / GRADES, "attempt").rows([attempt], Grading.model_validate_json):
        if grading.grader == "checks" and (then := alike.get(grading.fingerprint)):
            for old, grade in grading.lines.items():
                graded = then.numbered_checks.get(old), then.turn_of.get(old)
                checks = case.numbered_checks.items()
                grades |= {line: grade for line, check in checks if (check, case.turn_of.get(line)) == graded}
    return grades
