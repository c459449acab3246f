"""Between a suite's cases and the spine's, and from a trial's grades to the suite's score."""

import re
from collections import Counter
from typing import Any

from casewright.base.errors import DataError
from casewright.base.formats.documents import as_text, texts_in
from casewright.base.formats.models import validated
from casewright.base.inputs import text_of
from casewright.base.processes import shell_command
from casewright.base.project import ProjectFolder
from casewright.dataset import checks
from casewright.dataset.case import Case
from casewright.dataset.content import Content, media_hashes
from casewright.dataset.exchange.rows import id_from_cell
from casewright.prompts.leaks import Wording
from casewright.prompts.suite import PromptSuite, SuiteCase
from casewright.runs.figures.confusion import label_of
from casewright.runs.gate.evidence import Split

# A value that this many cases share is context, such as a policy or a language, and not any case's wording.
SHARED_BY = 3


def _exactly(text: str) -> str:
    """`equals` as a pattern, since Prompt Rail has no such assert."""
    return rf"^\s*{re.escape(text.strip())}\s*$"


def to_suite(case: Case, split: Split, *, must_pass: bool, origin: str | None) -> dict[str, Any]:
    def as_assert(check: checks.Check) -> dict[str, Any]:
        if isinstance(check, checks.Equals):
            return check.to_json() | {"type": "regex", "value": _exactly(check.value or case.expected or "")}
        return check.to_json()

    written = {
        "name": case.id,
        "split": split,
        "must_pass": must_pass,
        "label": case.class_,
        "vars": {"input": text_of(case.input), **case.vars},
        "input": None if isinstance(case.input, str) else case.input,
        "asserts": list(map(as_assert, case.checks)),
        "rubric": [line.text for line in case.rubric],
        "expected": case.expected,
        "origin": origin,
    }
    return {key: value for key, value in written.items() if value}


def from_suite(suite: PromptSuite, own: SuiteCase, project: ProjectFolder, runner_folder: str) -> Case:
    place, rubric = f"the suite's case {own.name}", suite.rubric_of(own)
    found = [_as_check(check, own.expected) for check in own.asserts]
    if rubric and not suite.judge.target:
        command = shell_command(suite.judge.command or "")
        found.append({"type": "score", "command": command, "rubric": "\n".join(rubric), "folder": runner_folder})
    if not (found or rubric):
        raise DataError("has nothing to judge it by", place=place, remedy="Give it asserts, or a rubric and a judge.")
    text = as_text(own.vars["input"]) if "input" in own.vars else "\n".join(map(as_text, own.vars.values()))
    fields = {"input": own.input or (text if text.strip() else own.name), "checks": found, "expected": own.expected}
    content = validated(Content.model_validate, fields, place)
    case_id = id_from_cell(own.name)
    return Case.model_validate(
        content.to_json()
        | {
            "id": case_id,
            "rev": 1,
            "status": "active",
            "class": own.label,
            "media": media_hashes(content.input, project),
        }
        # A conversation's last message fills {{input}} itself; the copy of its text is for Prompt Rail.
        | {"vars": {key: value for key, value in own.vars.items() if not (own.input and key == "input")}}
        | {"rubric": [{"id": f"r{n}", "text": text} for n, text in enumerate(rubric, 1) if suite.judge.target]}
        | ({"suiteName": own.name} if case_id != own.name else {})
    )


def _as_check(check: checks.Check, expected: str | None) -> dict[str, Any]:
    if isinstance(check, checks.Matches) and check.type == "regex" and expected and check.value == _exactly(expected):
        return {"type": "equals", "case_sensitive": check.case_sensitive}
    return check.to_json()


def wordings(suite: PromptSuite) -> list[Wording]:
    texts = {case.name: set(texts_in([case.vars, case.input, case.expected])) for case in suite.cases}
    sharers = Counter(text for own in texts.values() for text in own)
    found = []
    for case in suite.cases:
        own = sorted(texts[case.name])
        distinctive = [text for text in own if sharers[text] < SHARED_BY] or texts_in(case.vars)
        found += [Wording(case.name, case.split, text) for text in distinctive]
    return found


def label_names(cases: list[Case]) -> set[str]:
    """Classes, and the short answers that checks ask for: a prompt has to be able to name them."""
    answers = [found[1] for case in cases if (found := label_of(case))]
    answers += [check.value for case in cases for check in case.checks if isinstance(check, checks.Contains)]
    counts = Counter(answers)
    short = {answer for answer in counts if counts[answer] > 1 or len(answer.split()) <= 4}
    return short | {case.class_ for case in cases if case.class_}
