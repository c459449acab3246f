"""An export keeps each check's meaning, or names what it lost."""

import json
import os
import subprocess

import pytest

from casewright.checks.kinds import CHECKS
from tests.support import Workspace

PEER_PYTHON = os.environ.get("CASEWRIGHT_TEST_PEER_PYTHON")
EXACT = [
    {"type": "equals", "value": "Paris", "case_sensitive": True, "trim": False},
    {"type": "equals", "case_sensitive": True, "trim": False},
    {"type": "contains", "value": "Paris"},
    {"type": "contains", "value": "Paris", "case_sensitive": True},
]
CHANGED = [
    ({"type": "equals", "trim": False}, "letter case"),
    ({"type": "equals", "case_sensitive": True}, "space around"),
    ({"type": "contains"}, "whole words"),
    ({"type": "contains", "value": "Straße"}, "ß for ss"),
]
OUTPUTS = ["Paris", "paris", "Paris\n", "Parisian", "In PARIS.", "STRASSE", "Rome", ""]
OTHERS = {
    **{kind: {"value": "a"} for kind in ("not_contains", "regex", "not_regex", "similar", "not_similar", "judged")},
    **{kind: {"value": 9} for kind in ("max_words", "min_words", "max_chars", "line_count_max", "number")},
    **{kind: {"value": 9} for kind in ("max_steps", "max_tokens", "max_cost", "max_seconds")},
    "equals": {"extract": "choice"},
    "contains": {"value": "4", "extract": "number"},
    "one_of": {"values": ["a", "b"]},
    **{kind: {"value": "find"} for kind in ("called", "not_called", "handed_off", "not_handed_off", "edit_distance")},
    **{kind: {"language": "python", "code": "'a' in output"} for kind in ("script", "not_script")},
    **{kind: {"command": ["check"]} for kind in ("command", "inspect")},
    "json_schema": {"schema": {"type": "object"}},
    "json_field_eq": {"field": "a", "equals": 1},
    "json_path": {"path": "$.a", "equals": 1},
    "python": {"function": "checks.py:ok"},
    "group": {"checks": EXACT},
    "not": {"check": EXACT[0]},
    "held_back": {"reason": "lost an assertion"},
    "process": {"order": ["find", "send"]},
    "state": {"equals": {"a": 1}},
    "retrieved": {"values": ["a"]},
    "score": {"command": ["check"], "rubric": "is kind"},
    "code": {"tests": "assert f()"},
}


def cases(checks):
    return [{"id": f"c{n:02}", "input": "q", "expected": "Paris", "checks": [one]} for n, one in enumerate(checks)]


def export(here, format_, out="o.json"):
    return here.run("dataset", "export", "--format", format_, "-o", out, "--quiet").err


def test_what_keeps_its_meaning_needs_no_word(here):
    here.apply(cases(EXACT))
    assert export(here, "pydantic-evals") == ""


@pytest.mark.parametrize(("check", "lost"), CHANGED)
def test_a_changed_meaning_is_named(here, check, lost):
    here.apply(cases([check]))
    [said] = export(here, "pydantic-evals").splitlines()
    assert said.startswith("Changes its meaning in 1 case") and lost in said


@pytest.mark.parametrize("format_", ["pydantic-evals", "inspect", "jsonl", "csv"])
def test_every_other_check_is_named_and_comes_back(here, format_):
    here.apply(cases({"type": kind, **OTHERS.get(kind, {})} for kind in CHECKS))
    name = {"pydantic-evals": "o.json", "csv": "o.csv"}.get(format_, "o.jsonl")
    named = {line.rpartition(" ")[2] for line in export(here, format_, name).splitlines()}
    assert named == (set() if format_ in ("jsonl", "csv") else set(CHECKS))
    (other := Workspace(here.root / "other")).run("init")
    other.write(name, (here.root / name).read_bytes())
    other.run("dataset", "import", name, "--why", "back")
    assert (
        other.run("dataset", "export", "--format", "jsonl").out
        == here.run("dataset", "export", "--format", "jsonl").out
    )


def test_a_case_that_is_held_back_cannot_pass_there(here):
    checks = [EXACT[2], {"type": "held_back", "reason": "lost an assertion"}]
    here.apply([{"id": "held", "input": "q", "rubric": ["is kind"], "checks": checks}])
    assert "the check held_back" in export(here, "pydantic-evals")
    assert json.loads(here.read("o.json"))["cases"][0]["evaluators"] == []


@pytest.mark.skipif(not PEER_PYTHON, reason="CASEWRIGHT_TEST_PEER_PYTHON names a Python that has pydantic-evals")
def test_the_real_library_differs_exactly_where_that_is_said(here):
    here.apply(listed := cases([*EXACT, *(check for check, _ in CHANGED)]))
    export(here, "pydantic-evals")
    rows = [{"id": case["id"], "output": output} for case in listed for output in OUTPUTS]
    here.write("outputs.json", json.dumps(rows).encode())
    here.run("runs", "import", "outputs.json", "--name", "r")
    script = f"""
import json
from pydantic_evals import Dataset
reports = [Dataset.from_file("o.json").evaluate_sync(lambda _: one, progress=False) for one in {OUTPUTS!r}]
print(json.dumps([{{c.name: all(a.value for a in c.assertions.values()) for c in one.cases}} for one in reports]))
"""
    theirs = json.loads(subprocess.check_output([PEER_PYTHON, "-c", script], cwd=here.root))
    ours = here.json("runs", "show", "r", "--trials")["results"]
    differ = {one["case"] for one in ours if (one["outcome"] == "passed") != theirs[one["trial"] - 1][one["case"]]}
    assert differ == {case["id"] for case in listed[len(EXACT) :]}
