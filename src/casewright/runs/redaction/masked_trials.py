"""What is stored of outputs from elsewhere, which may be people's conversations. Graders see them whole."""

from collections.abc import Callable
from typing import Any

from casewright.conversations.conversation import Conversation
from casewright.conversations.masks import Mask
from casewright.conversations.personal.placeholders import without_hashes
from casewright.runs.records import StoredRun
from casewright.runs.rows import Grading, TrialRow
from casewright.settings import load_settings


def masked_fields(fields: dict[str, Any], mask: Mask, beside: Any = None) -> dict[str, Any]:
    said = {name: value for name, value in fields.items() if name not in ("score", "usage")}
    masked: dict[str, Any] = mask.whole(said, beside)
    return fields | masked


def masked_trial(trial: TrialRow, mask: Mask, row: Any) -> TrialRow:
    """The rest of the row that it came in may say whose name a word of the output is."""
    trial = TrialRow.model_validate_json(trial.to_line())  # Keys are hidden as they are in any other run.
    reply = trial.reply and Conversation.model_validate(masked_fields(trial.reply.to_json(), mask, row))
    beside = [row, trial.reply and trial.reply.to_json()] if trial.scores else None
    reasons = mask.whole([one.reason for one in trial.scores.values()], beside) if trial.scores else []
    scores = {name: one.replace(reason=why) for (name, one), why in zip(trial.scores.items(), reasons, strict=True)}
    return trial.replace(reply=reply, scores=scores, void=trial.void and mask.whole(trial.void, row))


def grading_masker(run: StoredRun) -> Callable[[Grading, TrialRow], Grading]:
    """A grader's reason may quote the output. The stored trial's placeholders say which of its words to mask."""
    if not run.header.arm.is_imported or run.header.origin.has_own_cases:
        return lambda grading, _: grading
    mask = Mask(run.project, load_settings(run.project).traces.mask, dry_run=True)

    def masked(grading: Grading, stored: TrialRow) -> Grading:
        def said(text: str) -> str:
            return text and without_hashes(mask.whole(text, stored.reply and stored.reply.to_json()))

        lines = {line: grade.replace(reason=said(grade.reason)) for line, grade in grading.lines.items()}
        return grading.replace(lines=lines, error=grading.error and said(grading.error))

    return masked
