import json
import sys

import pytest

from casewright import DataError
from tests.support import SHARED_DATA, needs_shared_data


def store(here, check, **fields):
    here.api.apply([{"id": "a", "input": "q", "checks": [check], **fields}], why="a test")


def passes(here, check, output, calls=()):
    """None when the check could not be carried out."""
    store(here, check, expected=" Card Arrival ")
    [trial] = here.api.run(lambda _: {"output": output, "tool_calls": list(calls)}).trials
    assert (trial.output, trial.crashed) == (output, False)
    return None if trial.error else {"pass": True, "fail": False}[trial.grades["c1"]]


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
        ({"type": "json_path", "path": "$.a[-1]['b c']", "equals": [1]}, '{"a": [0, {"b c": [1]}]}', '{"a": "text"}'),
        (
            {"type": "json_path", "path": "a.b", "equals": "X", "case_sensitive": False},
            '{"a": {"b": "x"}}',
            '{"a.b": "x"}',
        ),
        ({"type": "json_schema", "schema": {"required": ["a"], "type": "object"}}, '{"a": 1}', '{"b": 1}'),
        ({"type": "number", "value": 0.2, "tolerance": 0.1}, "about 0.3.", "0.31"),
        ({"type": "number", "value": -1200, "tolerance": 0.01, "relative": True}, "−1,205 kg", "1200"),
        ({"type": "number", "value": 4}, "4.0", "4 or 5"),
        ({"type": "one_of", "values": ["yes", "no"]}, "No\n", "yes and no"),
    ],
)
def test_each_check_can_pass_and_fail(here, check, good, bad):
    assert (passes(here, check, good), passes(here, check, bad)) == (True, False)


def test_a_runaway_pattern_is_an_error_not_a_grade(here, monkeypatch):
    monkeypatch.setattr("casewright.checks.text.MAX_REGEX_SECONDS", 0.01)
    assert passes(here, {"type": "not_regex", "value": "(a|aa)+$"}, "a" * 80 + "!") is None


def test_a_schema_fetches_nothing(here, server):
    assert passes(here, {"type": "json_schema", "schema": {"$ref": f"{server.url}/schema"}}, "{}") is None


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"order": ["Read", "Write|Edit", "Bash:pytest"]}, True),
        ({"order": ["Bash", "Edit"]}, False),
        ({"after": "Edit", "then": "Bash:re:py.est"}, True),
        ({"after": "Read", "then": "Edit"}, False),
        ({"after": "Grep", "then": "Read"}, False),
        ({"count": "Read", "min": 2, "max": 2}, True),
        ({"count": "Read:not:A.PY", "min": 2}, False),
        ({"never": "Bash:rm -rf"}, True),
        ({"never": "Edit"}, False),
    ],
)
def test_rules_about_tool_calls(here, rule, expected):
    made = [("Read", "a.py"), ("Edit", "a.py"), ("Read", "b.py"), ("Bash", "pytest -q")]
    assert (
        passes(here, {"type": "process"} | rule, "", calls=[{"name": name, "input": {"x": x}} for name, x in made])
        is expected
    )


@pytest.mark.parametrize(
    "check",
    [
        {"type": "process"},
        {"type": "process", "never": "A", "count": "B", "min": 1},
        {"type": "process", "count": "A", "min": 2, "max": 1},
        {"type": "process", "never": "A:re:("},
        {"type": "json_schema", "schema": {"type": "thing"}},
        {"type": "json_path", "path": "a..b", "equals": 1},
        {"type": "one_of", "values": []},
        {"type": "python", "function": "no colon"},
    ],
)
def test_an_invalid_check_is_refused(here, check):
    with pytest.raises(DataError, match="checks"):
        store(here, check, expected="1")


@pytest.mark.parametrize(("output", "expected"), [("1", True), ("2", False), ("0", None)])
def test_a_users_own_check_that_crashes_is_an_error(here, output, expected):
    here.write("mine.py", "def whole(text, expected):\n    return 1 / int(text) == 1, expected\n")
    program = "import json, sys; sys.exit(1 / int(json.load(sys.stdin)['output']) != 1)"
    assert passes(here, {"type": "python", "function": "mine:whole"}, output) is expected
    assert passes(here, {"type": "command", "command": [sys.executable, "-c", program]}, output) is expected


@needs_shared_data
def test_prompt_rails_scores_less_its_faults(here):
    refused = {2, 4, 8, 19, 27, 29, 30, 54, 56}  # No value, a list, a bad pattern or number, an unknown type.
    empty_output_passed = {11, 25, 36}
    # Case folding, "false" as a string, Chinese words, a last newline, NaN, true as 1, a missing key as null.
    misjudged = {6, 7, 9, 24, 32, 39, 45, 46, 50, 51, 55}
    for number, row in enumerate(json.loads((SHARED_DATA / "prompt-rail/asserts.json").read_text())):
        if number in refused:
            with pytest.raises(DataError):
                store(here, row["assert"])  # Prompt Rail's cases have no expected answer to stand for a value.
        else:
            agrees = passes(here, row["assert"], row["output"]) == bool(row["score"])
            assert agrees != (number in empty_output_passed | misjudged), row
