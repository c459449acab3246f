"""The confusion matrix of a run whose cases each ask for one of a few labels."""

import json
from collections import Counter
from dataclasses import dataclass, field

from casewright.base.text import fold_case, one_line
from casewright.checks.extractors import as_read, value_at
from casewright.checks.json_values import JsonFieldEquals, JsonPath
from casewright.checks.text import Equals
from casewright.dataset.case import Case
from casewright.files.formats.documents import as_text
from casewright.runs.loading import PREVIEW_LENGTH
from casewright.runs.results import Result, Results, conversation_of

OTHER = "(other)"
MAX_LABELS = 300
MAX_OTHERS_LISTED = 5
OTHERS_HEADER = (f"commonest under {OTHER}", "trials")

LabelCheck = Equals | JsonFieldEquals | JsonPath


@dataclass(frozen=True)
class Confusion:
    labels: list[str]
    counts: Counter[tuple[str, str]]
    """By the expected label and the one given, which is `OTHER` where the output is no label."""
    others: Counter[tuple[str, str]]
    """What `OTHER` stands for: by the expected label and the start of the answer."""
    wrong: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By attempt: the pair under which `mistakes` counts it."""

    @property
    def columns(self) -> list[str]:
        return self.labels + [OTHER] * any(given == OTHER for _, given in self.counts)

    @property
    def mistakes(self) -> list[tuple[str, str, int]]:
        """Commonest first. An answer that is no label is quoted."""
        labelled = Counter({key: count for key, count in self.counts.items() if key[1] not in (key[0], OTHER)})
        quoted = Counter({(wanted, f'"{answer}"'): count for (wanted, answer), count in self.others.items()})
        return [(wanted, given, count) for (wanted, given), count in (labelled + quoted).most_common()]

    @property
    def other_answers(self) -> dict[str, int]:
        """Commonest first, whatever was expected."""
        return dict(Counter(answer for _, answer in self.others.elements()).most_common())

    @property
    def commonest_others(self) -> list[tuple[str, str]]:
        """For a table under `OTHERS_HEADER`."""
        commonest = list(self.other_answers.items())[:MAX_OTHERS_LISTED]
        return [(f'"{one_line(answer, 58)}"', f"{count:,} of {self.others.total():,}") for answer, count in commonest]

    def to_json(self) -> dict[str, dict[str, int]]:
        rows: dict[str, dict[str, int]] = {label: {} for label in self.labels}
        for (wanted, given), count in sorted(self.counts.items()):
            rows[wanted][given] = count
        return rows


def label_of(case: Case) -> tuple[LabelCheck, str] | None:
    """The check that compares the output with one short answer, and that answer."""
    for check in case.checks:
        if isinstance(check, LabelCheck):
            label = as_text(check.value or case.expected if isinstance(check, Equals) else check.equals).strip()
            label = as_read(label, check.extract)
            return (check, label) if len(label) < PREVIEW_LENGTH else None
    return None


def expected_of(case: Case) -> str:
    """Its expected answer, which a check may hold instead."""
    return case.expected or (found[1] if (found := label_of(case)) else "")


def confusion_of(results: Results) -> Confusion | None:
    """None unless most cases have a label, and labels recur."""
    labelled = {case_id: found for case_id, case in results.cases.items() if (found := label_of(case))}
    labels = {fold_case(label): label for _, label in labelled.values()}
    if results.run.header.holdout or len(labelled) * 2 <= len(results.cases) or not 1 < len(labels) <= MAX_LABELS:
        return None
    if len(labels) == len(labelled) and any(results.cases[key].class_ != label for key, (_, label) in labelled.items()):
        return None
    confusion = Confusion(sorted(labels.values()), Counter(), Counter())
    for result in results.trials:
        if result.case.id in labelled and result.outcome != "void":
            check, label = labelled[result.case.id]
            wanted, answer = labels[fold_case(label)], _given(results, result, check)
            given = labels.get(fold_case(answer), OTHER)
            line = f"c{result.case.checks.index(check) + 1}"
            # The stored grade stands, however the reply would be read today.
            if not result.truncated and (grade := result.automatic.get(line)) and grade.passed:
                given = wanted
            # A check that minds case fails the right label in other letters, so the matrix must not call it right.
            if given == wanted and result.marks.get(line) == "fail":
                given = OTHER
            confusion.counts[wanted, given] += 1
            if given == OTHER:
                confusion.others[wanted, one_line(answer, PREVIEW_LENGTH)] += 1
            if given != wanted:
                confusion.wrong[result.attempt] = (
                    wanted,
                    f'"{one_line(answer, PREVIEW_LENGTH)}"' if given == OTHER else given,
                )
    return confusion


def _given(results: Results, result: Result, check: LabelCheck) -> str:
    if result.truncated:
        return f"{result.preview} (cut short)"
    if isinstance(check, Equals) and not check.extract:
        return result.preview
    reply = conversation_of(results.run, result)
    try:
        subject = check.subject(reply.output if reply else "").strip()
        return subject if isinstance(check, Equals) else as_text(value_at(json.loads(subject), check.steps))
    except (ValueError, LookupError, RecursionError, TimeoutError):
        return f"{result.preview} ({'no readable answer' if isinstance(check, Equals) else 'without the field'})"
