"""A case's answer key: where it is held, how a reply is read against it, and how it is changed."""

import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from casewright.base.text import fold_case, one_line
from casewright.checks.answers.numbers import only_number
from casewright.checks.check import Check
from casewright.checks.extractors import as_read, numbers_in, subject_of, value_at
from casewright.checks.json_values import JsonFieldEquals, JsonPath
from casewright.checks.numbers import Number
from casewright.checks.text import Contains, Equals, Matches, OneOf
from casewright.checks.words import has_whole
from casewright.dataset.case import Case
from casewright.files.formats.documents import as_text

LONGEST_KEY, LONGEST_REPLY = 120, 1000
_NUMBER = re.compile(r"[-\u2212]?[$€£¥]?(?:[\d.,/]*\d(?:[eE][-+]?\d+)?%?|\\[dt]?frac[\d{}]+\$?)")

KeyCheck = Equals | Contains | Number | JsonFieldEquals | JsonPath


def bare(answer: str) -> str:
    """Without the emphasis, quotes and full stop around it."""
    return one_line(answer).lstrip('*`"“ ').rstrip('*`"”.!。 ') or answer.strip()


def number_of(answer: str) -> float | None:
    found = only_number(text) if _NUMBER.fullmatch(text := bare(answer)) else None
    return found.value if found and math.isfinite(found.value) else None


@lru_cache(maxsize=4096)
def normal(answer: str) -> str:
    """The same for two spellings of one answer."""
    number = number_of(answer)
    is_exact = number is not None and abs(number) < 2**53
    return repr(number) if is_exact else fold_case(bare(answer))


@dataclass(frozen=True)
class AnswerKey:
    text: str
    check: KeyCheck | None = None
    line: str | None = None
    """The id of that check."""

    @property
    def tolerance(self) -> tuple[float, float]:
        """How far apart two numbers may be and still be one answer: relatively, and absolutely."""
        if not isinstance(self.check, Number):
            return 0, 0
        return (self.check.tolerance, 0) if self.check.relative else (0, self.check.tolerance)

    def read(self, output: str) -> str | None:
        """The answer that a reply gives, taken out as the check would."""
        check = self.check
        try:
            if isinstance(check, Number) and not check.extract:  # A reply that shows its working still has an answer.
                check = check.replace(extract="number")
            text = check.subject(output) if check else output
            if isinstance(check, JsonFieldEquals | JsonPath):
                return as_text(value_at(json.loads(text), check.steps))
            if isinstance(check, Number) or number_of(self.text) is not None:
                return bare(text) if number_of(text) is not None else subject_of(text, "number")
            if re.fullmatch("[A-Z](?:, ?[A-Z])*", self.text):
                with suppress(LookupError):
                    return subject_of(text, "choice")
                return text.strip() if re.fullmatch("[A-Z]", text.strip()) else None
        except (ValueError, LookupError, RecursionError, TimeoutError):
            return None
        return bare(text) if 0 < len(text.strip()) <= LONGEST_REPLY else None


def key_of(case: Case) -> AnswerKey | None:
    """Its short expected answer, which a check may hold instead."""
    expected = (case.expected or "").strip()
    for number, check in enumerate(case.checks, 1):
        if isinstance(check, KeyCheck) and (held := _held_by(check, expected)):
            return AnswerKey(as_read(held, check.extract), check, f"c{number}") if len(held) <= LONGEST_KEY else None
    return AnswerKey(expected) if 0 < len(expected) <= LONGEST_KEY else None


def _held_by(check: KeyCheck, expected: str) -> str | None:
    value = check.equals if isinstance(check, JsonFieldEquals | JsonPath) else check.value
    if value is None:
        return expected if check.type != "not_contains" else None
    held = as_text(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    if isinstance(check, Number) and [normal(one) for one in numbers_in(expected)] == [normal(held)]:
        return expected
    if expected:
        return expected if check.type != "not_contains" and normal(held) == normal(expected) else None
    return None if check.type == "not_contains" else held


def with_answer(case: Case, key: AnswerKey, answer: str) -> dict[str, Any]:
    """The fields that change with the answer."""
    checks = [check.to_json() | _followed(check, key, answer) for check in case.checks]
    return {"checks": checks} | ({"expected": answer} if case.expected else {})


def _followed(check: Check, key: AnswerKey, new: str) -> dict[str, Any]:
    def is_old(value: object) -> bool:
        return value is not None and normal(as_text(value)) == normal(key.text)

    if isinstance(check, Number) and check.value is not None and (check is key.check or is_old(check.value)):
        return {"value": new if (number := number_of(new)) is None else number}
    if isinstance(check, Contains) and check.type == "not_contains":  # What was the wrong answer is now the right one.
        return {"value": key.text} if check.value and normal(check.value) == normal(new) else {}
    if isinstance(check, Equals | Contains) and is_old(check.value):
        return {"value": new}
    if isinstance(check, OneOf) and any(map(is_old, check.values)) and normal(new) not in map(normal, check.values):
        return {"values": list(dict.fromkeys(new if is_old(one) else one for one in check.values))}
    if isinstance(check, JsonFieldEquals | JsonPath) and is_old(check.equals):
        with suppress(ValueError):
            return {"equals": new if isinstance(check.equals, str) else json.loads(new)}
        return {"equals": new}
    if isinstance(check, Matches) and check.type == "regex":
        # Only a pattern that is the answer and its anchors: in `[A-D]`, the A is no answer.
        parts = re.fullmatch(r"((?:\(\?[a-z]+\)|\^|\\b|\\s\*)*)(.+?)((?:\$|\\b|\\s\*|\\\.\?)*)", check.value)
        if parts and is_old(parts[2].replace("\\", "")):
            return {"value": parts[1] + re.escape(new) + parts[3]}
    return {}


def lines_naming(case: Case, answer: str) -> list[str]:
    """The rubric lines and patterns that have an answer in them, which only a person can reword."""
    texts = {line.id: line.text for line in case.rubric}
    for line, check in case.numbered_checks.items():
        if isinstance(check, Matches | Equals | Contains) and check.value and check.type != "not_contains":
            texts[line] = re.sub(r"\\[bs]|\[[^\]]*\]", " ", check.value)
    fold = str if len(answer) == 1 else fold_case
    return [line for line, text in texts.items() if has_whole(fold(text), fold(answer))]
