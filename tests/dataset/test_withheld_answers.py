"""Neither a batch nor a request holds the answer, and a case that has been seen stays seen."""

import json

import pytest

from casewright.settings import add_target

EQUALS = [{"type": "equals"}]


@pytest.mark.parametrize(
    ("case", "told"),
    [
        ({"expected": "cat", "vars": {"label": "cat", "tier": "gold"}}, {"tier": "gold"}),
        ({"expected": "Paris", "vars": {"city": "paris", "about": {"answer": "It is Paris.", "n": 1}}},
         {"about": {"n": 1}}),
        ({"checks": [{"type": "equals", "value": "Paris"}], "vars": {"capital": "Paris"}}, None),
        ({"checks": [{"type": "contains", "value": "Paris"}], "vars": {"answer": "Paris"}}, None),
        ({"class": "billing", "vars": {"category": "billing", "expected_answer": "x"}}, None),
        ({"expected": "x", "vars": {"option_a": "x", "option_b": "y"}}, {"option_a": "x", "option_b": "y"}),
        ({"expected": "wrong", "vars": {"answer": "2 + 2 = 5"}}, {"answer": "2 + 2 = 5"}),
    ],
)  # fmt: skip
def test_a_variable_that_gives_the_answer_away_is_withheld(here, case, told):
    here.apply([{"id": "one", "input": "q", **case}])
    here.function("spy", "return 'told ' + json.dumps(vars, sort_keys=True)")
    assert here.run("dataset", "sample", "--format", "batch").json["batch"][0].get("vars") == told
    here.run("run", "--target", "spy", "--name", "r")
    assert json.loads(here.rows("runs/r/trials.jsonl")[0]["reply"]["output"][5:]) == (told or {})
    assert here.dataset.case("one").vars == case["vars"]


def test_a_prompt_that_names_such_a_variable_is_filled(here):
    here.apply([{"id": "one", "input": "q", "expected": "cat", "vars": {"label": "cat"}, "checks": EQUALS}])
    here.function("echo", "return vars['label'] if 'Say cat' in prompt else ''")
    here.write("p.md", "Say {{label}}")
    here.run("run", "--target", "echo", "--prompt", "p.md", "--min-pass", 1)


def test_an_endpoint_that_names_such_a_variable_is_not_refused(here):
    here.apply([{"id": "one", "input": "q", "expected": "cat", "vars": {"label": "cat"}, "checks": EQUALS}])
    add_target(here.project, "app", {"kind": "http", "url": "http://app.invalid/", "body": {"say": "{{label}}"}})
    assert here.json("run", "--target", "app", "--dry-run")["calls"] == 1


def test_the_cases_of_a_removed_run_have_still_been_seen(here):
    here.apply([{"id": f"c{n}", "input": f"word{n} thing{n}", "expected": "x", "checks": EQUALS} for n in range(30)])
    here.function("app", "return 'x'")
    here.write("p.md", "Classify.")
    here.run("run", "--target", "app", "--name", "all")
    words = ("prompt", "init", "s", "--prompt", "p.md", "--target", "app", "--dry-run")
    seen = here.json(*words)["test_seen"]
    here.run("runs", "remove", "all")
    assert here.json(*words)["test_seen"] == seen > 0
    assert here.json("runs", "ls") == []
