import json

import pytest
from pydantic import TypeAdapter, ValidationError

from casewright.dataset.case import Case
from casewright.dataset.checks import Check
from casewright.grading.checks import run_check
from casewright.grading.grades import GradingError
from casewright.targets.protocol import Reply
from tests.support import SHARED_DATA, needs_shared_data

CASE = Case(id="a", rev=1, status="active", input="q", rubric=(), expected=" Card Arrival ")
parse = TypeAdapter(Check).validate_python


def passes(check, output):
    return run_check(parse(check), Reply(output=output), CASE).passed


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        ({"type": "equals"}, "card arrival\n", "card arrival!"),
        ({"type": "equals", "value": "Yes", "case_sensitive": True}, " Yes", "yes"),
        ({"type": "contains", "value": 42}, "is 42", "is 24"),
        ({"type": "contains", "value": "Café Straße"}, "CAFE\u0301 STRASSE", "cafe strasse"),
        ({"type": "not_contains", "value": "sorry"}, "fine", "SORRY"),
        ({"type": "not_contains", "value": "sorry"}, "fine", " \n"),
        ({"type": "regex", "value": "^y.s$"}, "YES\n", "oh\nyes"),
        ({"type": "not_regex", "value": r"\d"}, "none", "1"),
        ({"type": "max_words", "value": 3}, "你好吗？", "你好吗我很好"),
        ({"type": "max_words", "value": 3}, "a b c", ""),
        ({"type": "min_words", "value": 2}, "a b", "a"),
        ({"type": "max_chars", "value": 2}, "ok\n", "okay"),
        ({"type": "line_count_max", "value": 2}, "a\n\nb\n", "a\nb\nc"),
        ({"type": "json_valid"}, "[1]", "NaN"),
        ({"type": "json_field_eq", "field": "k", "equals": 1}, '{"k": 1.0}', '{"k": true}'),
        ({"type": "json_field_eq", "field": "k", "equals": None}, '{"k": null}', "{}"),
    ],
)
def test_each_check_can_pass_and_fail(check, good, bad):
    assert (passes(check, good), passes(check, bad)) == (True, False)


def test_a_runaway_pattern_is_an_error_not_a_grade(monkeypatch):
    monkeypatch.setattr("casewright.grading.checks.MAX_REGEX_SECONDS", 0.01)
    with pytest.raises(GradingError):
        passes({"type": "not_regex", "value": "(a|aa)+$"}, "a" * 80 + "!")


@needs_shared_data
def test_prompt_rails_scores_less_its_faults():
    refused = {2, 4, 8, 19, 27, 29, 30, 54, 56}  # No value, a list, a bad pattern or number, an unknown type.
    empty_output_passed = {11, 25, 36}
    # Case folding, "false" as a string, Chinese words, a last newline, NaN, true as 1, a missing key as null.
    misjudged = {6, 7, 9, 24, 32, 39, 45, 46, 50, 51, 55}
    for number, row in enumerate(json.loads((SHARED_DATA / "prompt-rail/asserts.json").read_text())):
        if number in refused:
            with pytest.raises(ValidationError):
                parse(row["assert"])
        else:
            agrees = passes(row["assert"], row["output"]) == bool(row["score"])
            assert agrees != (number in empty_output_passed | misjudged), row
