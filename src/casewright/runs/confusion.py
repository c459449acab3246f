"""The confusion matrix of a run whose cases each ask for one of a few labels."""

import json
from collections import Counter
from dataclasses import dataclass

from casewright.base.documents import as_text
from casewright.base.text import fold_case
from casewright.dataset import checks
from casewright.dataset.case import Case
from casewright.grading.json_checks import steps_of, value_at
from casewright.runs.results import PREVIEW_LENGTH, Result, Results

OTHER = "(other)"
MAX_LABELS = 300

LabelCheck = checks.Equals | checks.JsonFieldEquals | checks.JsonPath


@dataclass(frozen=True)
class Confusion:
    labels: list[str]
    counts: Counter[tuple[str, str]]
    """By the expected label and the one given, which is `OTHER` where the output is no label."""

    @property
    def columns(self) -> list[str]:
        return self.labels + [OTHER] * any(given == OTHER for _, given in self.counts)

    @property
    def mistakes(self) -> list[tuple[str, str, int]]:
        """Commonest first."""
        return [(wanted, given, count) for (wanted, given), count in self.counts.most_common() if wanted != given]

    def to_json(self) -> dict[str, dict[str, int]]:
        rows: dict[str, dict[str, int]] = {label: {} for label in self.labels}
        for (wanted, given), count in sorted(self.counts.items()):
            rows[wanted][given] = count
        return rows


def label_of(case: Case) -> tuple[LabelCheck, str] | None:
    """The check that compares the output with one short answer, and that answer."""
    for check in case.checks:
        if isinstance(check, LabelCheck):
            label = as_text(check.value or case.expected if isinstance(check, checks.Equals) else check.equals).strip()
            return (check, label) if len(label) < PREVIEW_LENGTH else None
    return None


def confusion_of(results: Results) -> Confusion | None:
    """None unless most cases have a label, and labels recur."""
    labelled = {case_id: found for case_id, case in results.cases.items() if (found := label_of(case))}
    labels = {fold_case(label): label for _, label in labelled.values()}
    if results.run.header.holdout or len(labelled) * 2 <= len(results.cases) or not 1 < len(labels) <= MAX_LABELS:
        return None
    if len(labels) == len(labelled) and any(results.cases[key].class_ != label for key, (_, label) in labelled.items()):
        return None
    counts: Counter[tuple[str, str]] = Counter()
    for result in results.trials:
        if result.case.id in labelled and result.outcome != "void":
            check, label = labelled[result.case.id]
            counts[labels[fold_case(label)], labels.get(fold_case(_given(results, result, check)), OTHER)] += 1
    return Confusion(sorted(labels.values()), counts)


def _given(results: Results, result: Result, check: LabelCheck) -> str:
    if result.truncated:
        return OTHER
    if isinstance(check, checks.Equals):
        return result.preview
    reply = results.run.trial_at(result.offset).reply
    try:
        return as_text(value_at(json.loads(reply.output if reply else ""), steps_of(check)))
    except (ValueError, LookupError, RecursionError):
        return OTHER
