"""Other tools' files of cases, in and out."""

import csv
import io
import json
import os
import subprocess

import pytest

from tests.support import Workspace

PEER_PYTHON = os.environ.get("CASEWRIGHT_TEST_PEER_PYTHON")
CASES = [
    {"id": "a", "input": 'Is it 1:30?\nSay, "é" 字', "expected": "NO", "checks": [{"type": "equals"}], "class": "007"},
    {
        "id": "b",
        "input": [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": "Hello"}],
        "rubric": ["greets, warmly", "is\nshort"],
        "tags": ["x", "y z"],
        "vars": {"tier": "gold", "n": 2},
        "checks": [{"type": "contains", "value": "hi"}, {"type": "max_words", "value": 9}],
        "notes": "a note",
        "complexity": "simple",
    },
    {"id": "c", "input": "1:30", "expected": "1.10", "rubric": ["one", "two"]},
]


def content_of(here, key):
    """A stored case, less what the dataset keeps about it."""
    own = ("id", "rev", "status", "source", "questionRev")
    return {
        name: value for name, value in json.loads(here.read(f"dataset/cases/{key}.json")).items() if name not in own
    }


def imported(here, name, content):
    report = here.json("dataset", "import", here.write(name, content), "--why", "read")
    return [content_of(here, key) for key in report["added"]], report


def test_promptfoo(here):
    config = """
    prompts: [p.txt]
    defaultTest:
      assert: [{type: not-icontains, value: sorry}]
    tests:
      - description: capital
        vars: {question: Capital of France?, city: Paris}
        assert:
          - {type: contains, value: "{{city}}"}
          - {type: llm-rubric, value: is one sentence}
          - {type: contains-any, value: [a.b, c]}
          - {type: javascript, value: output.length < 9}
          - {type: equals, value: x, transform: output.trim()}
    """
    [case], report = imported(here, "promptfooconfig.yaml", config)
    assert (case["input"], case["notes"], case["rubric"][0]["text"]) == (
        "Capital of France?",
        "capital",
        "is one sentence",
    )
    assert case["checks"] == [
        {"type": "not_contains", "value": "sorry"},
        {"type": "contains", "value": "Paris", "case_sensitive": True},
        {"type": "regex", "value": r"a\.b|c", "case_sensitive": True},
        {"type": "script", "language": "javascript", "code": "output.length < 9"},
        {
            "type": "group",
            "checks": [{"type": "equals", "value": "x", "case_sensitive": True, "trim": False}],
            "transform": {"language": "javascript", "code": "output.trim()"},
        },
    ]
    assert not report["leftBehind"]


def test_what_would_change_a_promptfoo_tests_meaning_is_listed(here):
    asserts = [{"type": "contains", "value": "a", "weight": 0}, {"type": "contains", "value": "b", "weight": 2}]
    tests = [{"vars": {"question": "Why?", "tone": ["calm", "curt"]}, "assert": asserts}]
    [case], report = imported(here, "tests.json", tests)
    assert (list(case["vars"]), [one.get("value") for one in case["checks"]]) == (["tone"], ["b", None])
    assert case["checks"][1]["type"] == "held_back"
    assert set(report["leftBehind"]) == {"the variable tone", "an assertion of weight 0"}


def test_promptfoos_table(here):
    table = (
        "text,to,__expected1,__expected2,__description\nHello,French,contains: Bonjour,fn:true,hi\nYes,,Oui,is-json,\n"
    )
    [first, second], report = imported(here, "tests.csv", table)
    assert (first["input"], first["vars"], first["notes"]) == ("Hello", {"text": "Hello", "to": "French"}, "hi")
    assert first["checks"] == [
        {"type": "contains", "value": "Bonjour", "case_sensitive": True},
        {"type": "script", "language": "javascript", "code": "true"},
    ]
    assert [one["type"] for one in second["checks"]] == ["equals", "json_valid"]
    assert not report["leftBehind"]


def test_inspect(here):
    rows = [
        {"id": 1, "input": "Pick", "choices": ["x", "y"], "target": "B", "metadata": {"level": 2}},
        {"id": 2, "input": [{"role": "user", "content": "Hi"}], "target": ["a", "b"], "sandbox": "docker"},
    ]
    [first, second], report = imported(here, "set.jsonl", "\n".join(map(json.dumps, rows)))
    assert (first["input"], first["expected"], first["vars"]) == ("Pick\n\nA) x\nB) y", "B", {"level": 2})
    assert second["checks"] == [{"type": "one_of", "values": ["a", "b"]}]
    assert list(report["leftBehind"]) == ["sandbox"]


def test_pydantic_evals(here):
    text = """
    cases:
    - name: sum
      inputs: 2 + 2
      expected_output: 4
      evaluators:
      - LLMJudge: {rubric: shows its work}
      - MaxDuration: 2
    evaluators: [EqualsExpected]
    """
    [case], report = imported(here, "set.yaml", text)
    assert (case["expected"], case["rubric"][0]["text"]) == ("4", "shows its work")
    assert case["checks"] == [{"type": "equals", "case_sensitive": True}]
    assert list(report["leftBehind"]) == ["the evaluator MaxDuration"]


def test_a_chats_last_answer_is_expected_and_never_sent(here):
    asked = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Hi"}]
    row = {"messages": [*asked, {"role": "assistant", "content": "Hello."}], "tools": [{"type": "function"}]}
    [case], report = imported(here, "chat.jsonl", json.dumps(row))
    assert (case["input"], case["expected"], list(report["leftBehind"])) == (asked, "Hello.", ["tools"])


def test_a_skills_case_sets(here):
    evals = {"evals": [{"id": 1, "prompt": "Do it", "assertions": ["The tone is calm", "re:a+b"]}]}
    [case], _ = imported(here, "evals.json", evals)
    assert (case["rubric"][0]["text"], case["checks"][0]["type"]) == ("The tone is calm", "regex")
    [case], _ = imported(here, "queries.json", [{"query": "refund me", "should_trigger": False}])
    assert (case["expected"], case["class"]) == ("NO", "no-trigger")


@pytest.mark.parametrize(
    ("format_", "name"),
    [
        (None, "o.jsonl"),
        (None, "o.csv"),
        ("inspect", "o.jsonl"),
        ("pydantic-evals", "o.yaml"),
        ("pydantic-evals", "o.json"),
    ],
)
def test_what_goes_out_comes_back_the_same(here, format_, name):
    here.apply(CASES)
    other = Workspace(here.root / "other")
    other.run("init")
    here.run("dataset", "export", "-o", other.root / name, *(["--format", format_] if format_ else []))
    other.run("dataset", "import", name, "--why", "back")
    assert [content_of(other, key) for key in "abc"] == [content_of(here, key) for key in "abc"]


@pytest.mark.parametrize("format_", ["inspect", "pydantic-evals"])
def test_an_edit_to_an_export_wins_over_its_metadata(here, format_):
    here.apply(CASES[1:2])
    here.run("dataset", "export", "--format", format_, "-o", "o.json")
    exported = json.loads(here.read("o.json"))
    row = exported if format_ == "inspect" else exported["cases"][0]
    (row.get("input") or row["inputs"])[1]["content"] = "Edited"
    if format_ == "pydantic-evals":
        row["evaluators"] = [{"Contains": {"value": "new"}}, {"LLMJudge": {"rubric": "is new"}}]
    (other := Workspace(here.root / "other")).run("init")
    [case], _ = imported(other, "o.jsonl" if format_ == "inspect" else "o.json", exported)
    assert (case["input"][1]["content"], case["tags"]) == ("Edited", ["x", "y z"])
    if format_ == "pydantic-evals":
        assert [one["text"] for one in case["rubric"]] == ["is new"]
        assert [one["value"] for one in case["checks"]] == ["new", 9]


def test_an_export_says_what_the_other_tool_will_not_act_on(here):
    here.apply(CASES)
    told = here.run("dataset", "export", "--format", "pydantic-evals", "--quiet")
    assert told.err.splitlines() == [
        "Kept only as metadata in 1 case: the check max_words",
        "Kept only as metadata in 1 case: variables",
        "Changes its meaning in 1 case: the check equals ignores letter case, and Equals does not",
        "Changes its meaning in 1 case: the check equals ignores space around the answer, and Equals does not",
    ]
    assert 'expected_output: "NO"' in told.out  # Bare, it is false to a reader of YAML 1.1.


def test_an_exported_cell_is_never_a_formula(here):
    here.apply([{"id": "-a", "input": "=1+1", "expected": "@x", "rubric": ["+y"]}])
    [_, row] = csv.reader(io.StringIO(here.run("dataset", "export", "--format", "csv").out))
    assert row == ["'-a", "'=1+1", '["+y"]', "'@x"]


@pytest.mark.skipif(not PEER_PYTHON, reason="CASEWRIGHT_TEST_PEER_PYTHON names a Python that has both libraries")
def test_the_real_libraries_load_our_exports(here):
    here.write("dot.png", b"\x89PNG")
    here.write("hum.wav", b"RIFF")
    here.apply([*CASES, {"id": "d", "input": ["See", {"image": "dot.png"}, {"audio": "hum.wav"}, {"file": "dot.png"}]}])
    here.run("dataset", "export", "--format", "inspect", "-o", "inspect.jsonl")
    here.run("dataset", "export", "--format", "pydantic-evals", "-o", "evals.yaml")
    script = """
import json
from inspect_ai.dataset import json_dataset
from pydantic_evals import Dataset
a, b, c, d = json_dataset("inspect.jsonl")
loaded = Dataset.from_file("evals.yaml")
kinds = [type(one).__name__ for one in loaded.cases[1].evaluators]
inputs = [case.inputs for case in loaded.cases[:3]]
loaded.cases = loaded.cases[:1]
passed = loaded.evaluate_sync(lambda _: "NO", progress=False).averages().assertions
print(json.dumps([a.input, a.target, b.input[0].role, b.metadata["tier"], [one.type for one in d.input[0].content]]))
print(json.dumps([inputs, kinds, passed]))
"""
    inspect, evals = map(json.loads, subprocess.check_output([PEER_PYTHON, "-c", script], cwd=here.root).splitlines())
    assert inspect == [CASES[0]["input"], "NO", "system", "gold", ["text", "image", "audio", "document"]]
    assert evals == [[case["input"] for case in CASES], ["Contains", "LLMJudge", "LLMJudge"], 1]
