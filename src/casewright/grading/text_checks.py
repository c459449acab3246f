"""Checks on an output as text. Each gives what is wrong, or None."""

from typing import assert_never

from casewright.base.text import count_words, fold_case, one_line
from casewright.dataset import checks
from casewright.grading.grades import GradingError

MAX_REGEX_SECONDS = 1.0
# Keeps 0.3 within 0.1 of 0.2, which binary fractions would not.
ROUNDING = 1e-12


def text_fault(check: checks.TextCheck, output: str, expected: str) -> str | None:
    match check:
        case checks.Equals():
            return _choice_fault(output, [check.value or expected], check.case_sensitive)
        case checks.OneOf():
            return _choice_fault(output, list(check.values), check.case_sensitive)
        case checks.Contains():
            found = cased(check.value, check.case_sensitive) in cased(output, check.case_sensitive)
            return _presence_fault(found, wanted=check.type == "contains")
        case checks.Matches():
            return _presence_fault(search(check.value, output, check.case_sensitive), wanted=check.type == "regex")
        case checks.Length():
            return _length_fault(check, output)
        case checks.Number():
            return _number_fault(check, output, expected)
    assert_never(check)


def cased(text: str, case_sensitive: bool) -> str:
    return text if case_sensitive else fold_case(text)


def search(pattern: str, text: str, case_sensitive: bool) -> bool:
    import regex

    try:
        flags = 0 if case_sensitive else regex.IGNORECASE
        return regex.search(pattern, text, flags, timeout=MAX_REGEX_SECONDS) is not None
    except TimeoutError:
        raise GradingError(f"the pattern took more than {MAX_REGEX_SECONDS:g} s; simplify it") from None


def _choice_fault(output: str, allowed: list[str], case_sensitive: bool) -> str | None:
    if cased(output.strip(), case_sensitive) in (cased(one.strip(), case_sensitive) for one in allowed):
        return None
    return f"is not {one_line(' or '.join(repr(one.strip()) for one in allowed), 80)}"


def _presence_fault(found: bool, *, wanted: bool) -> str | None:
    return None if found == wanted else "found in the output" if found else "not found in the output"


def _length_fault(check: checks.Length, output: str) -> str | None:
    if check.type == "max_chars":
        size, unit = len(output.removesuffix("\n")), "characters"  # A program's last newline is not its answer.
    elif check.type == "line_count_max":
        size, unit = sum(bool(line.strip()) for line in output.splitlines()), "lines"
    else:
        size, unit = count_words(output), "words"
    fits = size >= check.value if check.type == "min_words" else size <= check.value
    return None if fits else f"{size} {unit}"


def _number_fault(check: checks.Number, output: str, expected: str) -> str | None:
    wanted = checks.number_in(expected) if check.value is None else check.value
    if wanted is None:
        raise GradingError("the expected answer is not one number")
    if (found := checks.number_in(output)) is None:
        return "does not hold exactly one number"
    allowed = check.tolerance * (abs(wanted) if check.relative else 1)
    return None if abs(found - wanted) <= allowed * (1 + ROUNDING) else f"is {found:g}, not {wanted:g}"
