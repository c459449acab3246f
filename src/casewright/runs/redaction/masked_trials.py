"""What is stored of outputs from elsewhere, which may be people's conversations. Graders see them whole."""

from collections.abc import Callable
from typing import Any

from casewright.conversations.conversation import Conversation
from casewright.conversations.masks import Mask
from casewright.runs.records import Grading, StoredRun, TrialRow
from casewright.settings import load_settings


def masked_fields(fields: dict[str, Any], mask: Mask) -> dict[str, Any]:
    masked: dict[str, Any] = mask.whole({name: one for name, one in fields.items() if name not in ("score", "usage")})
    return fields | masked


def masked_trial(trial: TrialRow, mask: Mask) -> TrialRow:
    trial = TrialRow.model_validate_json(trial.to_line())  # Keys are hidden as they are in any other run.
    reply = trial.reply and Conversation.model_validate(masked_fields(trial.reply.to_json(), mask))
    return trial.replace(reply=reply, void=trial.void and mask.text(trial.void))


def grading_masker(run: StoredRun) -> Callable[[Grading], Grading]:
    """A grader's reason may quote the output."""
    if not run.header.arm.is_imported or run.header.origin.has_own_cases:
        return lambda grading: grading
    mask = Mask(None, load_settings(run.project).traces.mask)

    def masked(grading: Grading) -> Grading:
        lines = {line: grade.replace(reason=mask.text(grade.reason)) for line, grade in grading.lines.items()}
        return grading.replace(lines=lines, error=grading.error and mask.text(grading.error))

    return masked
