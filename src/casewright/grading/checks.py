"""Carrying out a case's checks on a reply."""

import json
from typing import Any, assert_never

from casewright.base.documents import as_text
from casewright.base.text import count_words, fold_case, one_line
from casewright.dataset import checks
from casewright.dataset.case import Case
from casewright.grading.grades import GradingError, LineGrade
from casewright.targets.protocol import Reply

MAX_REGEX_SECONDS = 1.0


class _NotJsonError(Exception):
    pass


def run_check(check: checks.Check, reply: Reply, case: Case) -> LineGrade:
    if not reply.output.strip():
        # Saying nothing must not pass for saying nothing wrong.
        return LineGrade(passed=False, reason="the output is empty")
    try:
        fault = _fault(check, reply.output, case)
    except _NotJsonError as error:
        fault = f"not JSON: {error}"
    return LineGrade(passed=fault is None, reason=fault or "")


def _fault(check: checks.Check, output: str, case: Case) -> str | None:
    match check:
        case checks.Equals():
            wanted = (check.value or case.expected or "").strip()
            same = _cased(output.strip(), check.case_sensitive) == _cased(wanted, check.case_sensitive)
            return None if same else f"is not {one_line(wanted, 60)!r}"
        case checks.Contains():
            found = _cased(check.value, check.case_sensitive) in _cased(output, check.case_sensitive)
            return _presence_fault(found, wanted=check.type == "contains")
        case checks.Matches():
            return _presence_fault(search(check.value, output, check.case_sensitive), wanted=check.type == "regex")
        case checks.Length():
            return _length_fault(check, output)
        case checks.JsonValid():
            _parse(output)
            return None
        case checks.JsonFieldEquals():
            document = _parse(output)
            if not isinstance(document, dict) or check.field not in document:
                return f"has no field {check.field!r}"
            return _value_fault(document[check.field], check.equals, check.case_sensitive)
    assert_never(check)


def _cased(text: str, case_sensitive: bool) -> str:
    return text if case_sensitive else fold_case(text)


def _presence_fault(found: bool, *, wanted: bool) -> str | None:
    return None if found == wanted else "found in the output" if found else "not found in the output"


def search(pattern: str, text: str, case_sensitive: bool) -> bool:
    import regex

    try:
        flags = 0 if case_sensitive else regex.IGNORECASE
        return regex.search(pattern, text, flags, timeout=MAX_REGEX_SECONDS) is not None
    except TimeoutError:
        raise GradingError(f"the pattern took more than {MAX_REGEX_SECONDS:g} s; simplify it") from None


def _length_fault(check: checks.Length, output: str) -> str | None:
    if check.type == "max_chars":
        size, unit = (len(output.removesuffix("\n")), "characters")  # A program's last newline is not its answer.
    elif check.type == "line_count_max":
        size, unit = sum(bool(line.strip()) for line in output.splitlines()), "lines"
    else:
        size, unit = count_words(output), "words"
    fits = size >= check.value if check.type == "min_words" else size <= check.value
    return None if fits else f"{size} {unit}"


def _parse(output: str) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a JSON value")

    try:
        return json.loads(output, parse_constant=refuse)
    except (ValueError, RecursionError) as error:
        raise _NotJsonError(error) from None


def _value_fault(found: Any, wanted: Any, case_sensitive: bool) -> str | None:
    def comparable(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: comparable(item) for key, item in value.items()}
        if isinstance(value, list):
            return [comparable(item) for item in value]
        if isinstance(value, str):
            return _cased(value, case_sensitive)
        return (value,) if isinstance(value, bool) else value  # So that true is not 1.

    return None if comparable(found) == comparable(wanted) else f"is {one_line(as_text(found), 60)}"
