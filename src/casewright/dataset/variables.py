"""Which of a case's variables a target is told. An import or a person may have put the answer among them."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from casewright.base.text import fold_case
from casewright.checks.words import has_whole
from casewright.dataset.case import Case
from casewright.files.formats.documents import as_text

_IS_THE_ANSWER = re.compile(
    r"expected.*|groundtruth.*|answerkey|ideal|(?:gold|golden|correct|ideal|reference|true|canonical)"
    r"(?:answer|label|output|response|solution|class|choice|option)s?"
)
_MAY_BE_THE_ANSWER = re.compile(r".*(?:answer|label|solution)s?|gold|target|reference|output|class|category|intent")
_ONE_OF_SEVERAL = re.compile(r"[a-z]|(?!answer|label).*\d|(?:option|choice|candidate|answer|response)[a-z]")
"""To withhold the right one of `option_a` and `option_b` would give it away."""


def variables_for_target(case: Case, asked_for: Collection[str] = ()) -> dict[str, Any]:
    """Without those that give away its answer, unless a prompt or a target's settings ask for them by name."""
    if not case.vars:
        return {}
    whole, sought = [case.expected], [case.class_]
    for check in (one.to_json() for one in case.every_check):
        if check["type"] in ("equals", "number", "similar", "edit_distance"):
            whole.append(check.get("value"))
        elif check["type"] in ("contains", "regex", "one_of"):
            sought += [check.get("value"), *check.get("values", ())]
    answers, hints = ({_plain(one) for one in found if one is not None} - {""} for found in (whole, sought))

    def is_telling(name: str, value: Any) -> bool:
        name, text = re.sub(r"[\W_]+", "", name.casefold()), _plain(value)
        if _IS_THE_ANSWER.fullmatch(name):
            return True
        if value == case.input or _ONE_OF_SEVERAL.fullmatch(name):
            return False
        if not _MAY_BE_THE_ANSWER.fullmatch(name):
            return text in answers
        items = {_plain(one) for one in value} if isinstance(value, list) else {text}
        return items <= answers | hints or (isinstance(value, str) and any(has_whole(text, one) for one in answers))

    def told(variables: Mapping[str, Any]) -> dict[str, Any]:
        kept = ((name, value) for name, value in variables.items() if not is_telling(name, value))
        return {name: told(value) if isinstance(value, dict) else value for name, value in kept}

    harmless = told(case.vars)
    return {
        name: value if name in asked_for else harmless[name]
        for name, value in case.vars.items()
        if name in asked_for or name in harmless
    }


def _plain(value: Any) -> str:
    return fold_case(as_text(value)).strip().removesuffix(".0")
