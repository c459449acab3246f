"""The ready-made rubric lines on retrieval, and where a report says that a trial failed."""

import pytest

APP = """
found = {"lost": [], "invents": ["Returns take 30 days."], "good": ["Returns take 30 days."]}[input]
return {"output": "90 days." if input == "invents" else "30 days.", "passages": found}
"""
JUDGE = """
found = "Returns take 30 days." in prompt
assert found or "retrieved no passages" in prompt
return json.dumps({"r1": found and "90 days." not in prompt, "r2": found, "r3": True})
"""


def test_the_lines_are_added_by_name_and_only_once(here):
    here.apply([{"id": "one", "input": "How long?", "rubric": ["rag:supported"]}])
    here.run("dataset", "update", "one", "--rubric-add", "rag:all", "--why", "Ask about retrieval")
    lines = here.dataset.case("one").rubric
    assert [line.id for line in lines] == ["r1", "r2", "r3"]
    assert lines[0].text == "Each claim in the reply is supported by the retrieved passages."


def test_a_misspelt_name_is_refused(here):
    here.apply([{"id": "one", "input": "How long?"}])
    assert (
        "rag:supported"
        in here.run("dataset", "update", "one", "--rubric-add", "rag:suported", "--why", "x", code=3).err
    )


def test_without_passages_the_lines_are_errors_and_the_others_are_judged(here):
    here.apply([{"id": "one", "input": "How long?", "rubric": ["rag:all", "It is polite."]}])
    here.function("app", "return '30 days.'")
    here.function("judge", "return json.dumps({f'r{n}': 'pass' for n in range(1, 5)})")
    here.run("run", "--target", "app", "--judge", "judge", "--name", "it", code=5)
    [trial] = here.trials("it")
    assert [line["grade"] for line in trial["lines"]] == [None, None, None, "pass"]
    assert "`passages`" in trial["judge_error"]


@pytest.fixture
def ran(here):
    here.apply([{"id": name, "input": name, "rubric": ["rag:all"]} for name in ("lost", "invents", "good")])
    here.function("app", APP)
    here.function("judge", JUDGE)
    here.run("run", "--target", "app", "--judge", "judge", "--name", "it")
    return here


def test_every_report_tells_retrieval_from_generation(ran):
    stages = {one["case"]: one["failed_in"] for one in ran.trials("it")}
    assert stages == {"lost": "retrieval", "invents": "generation", "good": None}
    assert ran.json("runs", "show", "it")["failed_in"] == {"retrieval": 1, "generation": 1, "other": 0}
    for name in ("report.md", "report.html"):
        ran.run("runs", "report", "it", "-o", name)
    for text in (ran.run("runs", "show", "it").out, ran.read("report.md"), ran.read("report.html")):
        assert "The passages lacked" in text
        assert "The reply made poor use" in text
    assert "failed in retrieval" in ran.run("runs", "show", "it", "lost").out


@pytest.mark.parametrize(("more", "outcome"), [([], "passed"), ([{"type": "teleport_call"}], "ungraded")])
def test_results_of_tools_stand_for_passages_only_if_all_was_read(here, more, outcome):
    call = {"role": "assistant", "content": "", "tool_calls": [{"id": "a", "name": "search", "input": {}}]}
    steps = [call, {"role": "tool", "tool_call_id": "a", "content": "Returns take 30 days."}, *more]
    here.apply([{"id": "one", "input": "How long?", "rubric": ["rag:supported"]}])
    here.function("app", f"return {{'output': '30 days.', 'messages': {steps}}}")
    here.function("judge", "return json.dumps({'r1': 'pass'})")
    here.run("run", "--target", "app", "--judge", "judge", "--name", "it", code=5 if more else 0)
    assert here.trials("it")[0]["outcome"] == outcome
