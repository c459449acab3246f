"""Checks of a text, and the patterns and assertions that other checks look for too."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, NonNegativeInt

from casewright.base.text import count_words, fold_case, one_line
from casewright.checks.check import CaseView, GradingError, Text, TextCheck
from casewright.checks.extractors import MAX_REGEX_SECONDS, as_read, valid_pattern
from casewright.checks.words import has_whole

_LOOKS_AROUND = re.compile(r"(?<!\[)\^|\$|\\[AbBGmMzZ]|\((?:\*|\?(?!:))|[*+?}]\+")


def cased(text: str, case_sensitive: bool) -> str:
    return text if case_sensitive else fold_case(text)


def _search(pattern: str, text: str, case_sensitive: bool) -> bool:
    import regex

    try:
        flags = 0 if case_sensitive else regex.IGNORECASE
        return regex.search(pattern, text, flags, timeout=MAX_REGEX_SECONDS) is not None
    except TimeoutError:
        raise GradingError(f"the pattern took more than {MAX_REGEX_SECONDS:g} s; simplify it") from None


class Assertion(NamedTuple):
    """Text to look for, written as a substring or with the prefixes `not:` and `re:`."""

    text: str
    negated: bool
    is_pattern: bool

    @classmethod
    def parse(cls, written: str) -> Self:
        rest = written.removeprefix("not:")
        return cls(rest.removeprefix("re:"), written.startswith("not:"), rest.startswith("re:"))

    def holds(self, text: str) -> bool:
        if self.is_pattern:
            return _search(f"(?s){self.text}", text, case_sensitive=False) != self.negated
        return (fold_case(self.text) in fold_case(text)) != self.negated


def valid_assertion(written: str) -> str:
    if (assertion := Assertion.parse(written)).is_pattern:
        valid_pattern(assertion.text)
    return written


def require_answer(kind: str, value: object, expected: str | None) -> None:
    if value is None and expected is None:
        raise ValueError(f"the check {kind} needs a value, or the case needs an expected answer")


def _choice_fault(text: str, allowed: Sequence[str], case_sensitive: bool) -> str | None:
    if cased(text.strip(), case_sensitive) in (cased(one.strip(), case_sensitive) for one in allowed):
        return None
    return f"is not {one_line(' or '.join(repr(one.strip()) for one in allowed), 80)}"


def _presence_fault(found: bool, *, wanted: bool) -> str | None:
    return None if found == wanted else "found in the output" if found else "not found in the output"


class Equals(TextCheck):
    type: Literal["equals"]
    value: Text | None = None
    case_sensitive: bool = False
    trim: bool = True
    """Space at either end does not count."""

    def vet(self, expected: str | None) -> None:
        require_answer(self.type, self.value, expected)

    def fault(self, text: str, case: CaseView) -> str | None:
        wanted = as_read(self.value or case.expected or "", self.extract)
        if (fault := _choice_fault(text, [wanted], self.case_sensitive)) or self.trim:
            return fault
        is_same = cased(text, self.case_sensitive) == cased(wanted, self.case_sensitive)
        return None if is_same else "differs in the space at its start or end"


class OneOf(TextCheck):
    type: Literal["one_of"]
    values: Annotated[tuple[Text, ...], Field(min_length=1)]
    case_sensitive: bool = False

    def fault(self, text: str, case: CaseView) -> str | None:
        return _choice_fault(text, [as_read(one, self.extract) for one in self.values], self.case_sensitive)


class Contains(TextCheck):
    type: Literal["contains", "not_contains"]
    value: Text | None = None
    """Any part of the text may match it. Without one, the expected answer is looked for, as whole words."""
    case_sensitive: bool = False

    def vet(self, expected: str | None) -> None:
        require_answer(self.type, self.value, (expected or "").strip() or None)

    @property
    def forbids(self) -> bool:
        return self.type == "not_contains" and not self.extract

    def fault(self, text: str, case: CaseView) -> str | None:
        if not (sought := self.value or case.expected):
            raise GradingError("the case has no expected answer to look for")
        text, sought = cased(text, self.case_sensitive), cased(sought, self.case_sensitive)
        found = sought in text if self.value else has_whole(text, sought)
        return _presence_fault(found, wanted=self.type == "contains")


class Matches(TextCheck):
    type: Literal["regex", "not_regex"]
    value: Annotated[Text, AfterValidator(valid_pattern)]
    case_sensitive: bool = False

    @property
    def cannot_fail(self) -> bool:
        """A pattern that matches the empty text, and asks nothing of its surroundings, is found in every text."""
        pattern = re.sub(r"\A(?:\(\?[a-z]+\))?\^?", "", self.value)
        if self.type != "regex" or self.extract or _LOOKS_AROUND.search(pattern):
            return False
        return _search(self.value, "", self.case_sensitive)

    @property
    def forbids(self) -> bool:
        return self.type == "not_regex" and not self.extract

    def fault(self, text: str, case: CaseView) -> str | None:
        return _presence_fault(_search(self.value, text, self.case_sensitive), wanted=self.type == "regex")


class Length(TextCheck):
    type: Literal["max_words", "min_words", "max_chars", "line_count_max"]
    value: NonNegativeInt

    @property
    def cannot_fail(self) -> bool:
        return self.type == "min_words" and not self.value and not self.extract

    @property
    def forbids(self) -> bool:
        return self.type != "min_words" and not self.extract

    def fault(self, text: str, case: CaseView) -> str | None:
        if self.type == "max_chars":
            size, unit = len(text.removesuffix("\n")), "characters"  # A program's last newline is not its answer.
        elif self.type == "line_count_max":
            size, unit = sum(bool(line.strip()) for line in text.splitlines()), "lines"
        else:
            size, unit = count_words(text), "words"
        fits = size >= self.value if self.type == "min_words" else size <= self.value
        return None if fits else f"{size} {unit}"
