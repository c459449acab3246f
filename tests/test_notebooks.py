"""What a notebook does: cases as rows, functions as checks, and cells that are run again."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

import casewright

ROWS = [
    {"question": "one", "answer": "ONE", "class": "short", "topic_id": 1},
    {"question": "three", "answer": "3", "class": "long"},
    {"question": "<b>x</b>", "answer": "no", "class": "long"},
]


@pytest.fixture
def project(here):
    return casewright.open_project(here.root)


def cell(source, **names):
    exec(source, names := {"__name__": "__main__", **names})
    return names["f"]


def test_dictionaries_are_cases_and_leave_the_dataset_alone(project, here):
    run = project.run(str.upper, ROWS, labels={"try": 1}, note="First")
    assert (run.passed, run.failed, run.target, run.labels, run.note) == (1, 2, "upper", {"try": "1"}, "First")
    assert {name: one.pass_rate for name, one in run.classes.items()} == {"long": 0, "short": 1}
    assert abs(datetime.now(UTC) - run.date) < timedelta(hours=1)
    assert not (here.root / "dataset").exists()
    assert here.json("runs", "show", run.name)["passed"] == 1
    here.run("runs", "grade", run.name, run.trials[1].case.id, "--verdict", "right")
    assert project.load_run(run.name).passed == 2


def test_rows_are_flat_and_alike(project):
    def target(text):
        metrics = {"size": len(text), "cost": 7} if text == "one" else {}
        return {"output": text.upper(), "usage": {"input_tokens": 2, "output_tokens": 3}, "metrics": metrics}

    run = project.run(target, ROWS)
    first, second, _ = rows = run.rows()
    assert list(first) == list(second)
    assert not any(isinstance(value, list | tuple | dict) for row in rows for value in row.values())
    expected = {"input": "one", "expected": "ONE", "output": "ONE", "outcome": "passed", "tokens": 5, "var_topic_id": 1}
    assert first.items() >= (expected | {"size": 3, "metric_cost": 7, "cost": None}).items()
    assert (second["size"], first["latency"], run.metrics["size"].trials) == (None, run.trials[0].latency, 1)


def test_cases_keep_their_ids_in_any_order_and_repeats_all_run(project):
    before, after = project.run(str.upper, ROWS), project.run(lambda text: "3", ROWS[::-1])
    rows = project.compare(before, after).rows()
    assert [(row["change"], row["base_output"]) for row in rows[:2]] == [("broken", "ONE"), ("fixed", "THREE")]
    assert len(project.run(str.upper, ROWS * 2).trials) == 6


def test_running_a_cell_again_keeps_the_earlier_run(project):
    old = project.run(str.upper, ROWS, name="base")
    with pytest.raises(casewright.UsageError):
        project.run(str.lower, ROWS, name="base", prompt=" ")
    assert project.runs() == ["base"]
    new = project.run(lambda text: "?", ROWS, name="base")
    assert (project.runs(), project.load_run("base").passed) == (["base", "base.1"], 0)
    assert (project.compare(old, new).base, project.compare(old, new).difference) == ("base.1", pytest.approx(-1 / 3))
    assert [row["run"] for row in old.rows() + new.rows()] == ["base.1"] * 3 + ["base"] * 3
    casewright.open_project(project.root).rename_run("base.1", "first")
    assert (old.name, new.name) == ("first", "base")


@pytest.mark.parametrize("returned", [None, 0.2, {"metrics": {"size": 1}}])
def test_a_check_that_gives_no_verdict_is_warned_of(project, caplog, returned):
    assert project.run(str.upper, ROWS, checks=lambda output: returned).ungraded == 3
    assert "3 trials could not be graded: c1" in caplog.text


def test_an_empty_list_of_cases_is_called_that(project):
    with pytest.raises(casewright.UsageError, match="`cases` is empty"):
        project.run(str.upper, [])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("def f(output): return len(output) > 3", "def f(output): return len(output) > 4"),
        ("N = 3\ndef f(output): return len(output) > N", "N = 4\ndef f(output): return len(output) > N"),
        ("W = ['a']\nf = lambda output: output in W", "W = ['b']\nf = lambda output: output in W"),
        ("def g(x): return x.isupper()\nf = lambda o: g(o)", "def g(x): return x.islower()\nf = lambda o: g(o)"),
    ],
)
def test_a_redefined_check_asks_another_question(project, first, second):
    runs = [project.run(str.upper, ROWS, checks=cell(source)) for source in (first, "\n\n" + first, second)]
    assert project.compare(runs[0], runs[1]).cases == 3
    with pytest.raises(casewright.UsageError, match="3 changed") as refused:
        project.compare(runs[0], runs[2])
    assert refused.value.remedy.startswith("Run the base again")


def test_a_check_that_keeps_a_log_or_a_cache_stays_the_same(project):
    check = cell("log, seen = [], {}\ndef f(output):\n log.append(output)\n seen[output] = 1\n return True")
    assert project.compare(*(project.run(str.upper, ROWS, checks=check) for _ in "ab")).cases == 3


def test_a_redefined_target_resumes_nothing_and_shows_in_the_history(project):
    old, new = cell("def f(text): return text.upper()"), cell("def f(text): return text.lower()")
    run = project.run(old, ROWS, max_calls=1, labels={"series": "a"})
    with pytest.raises(casewright.UsageError, match="has changed"):
        project.resume(run, new)
    assert project.resume(run, old).complete
    for function in (old, new):
        project.run(function, ROWS, labels={"series": "a"})
    project.run(new, ROWS)
    history = project.history(labels={"series": "a"})
    assert [(row["changed"], row["label_series"]) for row in history.rows()] == [("", "a"), ("", "a"), ("code", "a")]
    assert history.conclusion.split(":")[0] in history._repr_html_()
    assert "<svg" in history._repr_html_()


def test_only_the_program_can_grade_with_its_check(project, here):
    here.program("bot", "print('ONE')")

    def same(output, expected):
        return output.strip() == expected

    run = project.run("bot", ROWS, checks=[same], max_calls=1, concurrency=1)
    for command in (("run", "--resume", run.name), ("runs", "regrade", run.name)):
        assert "given by a program" in here.run(*command, code=2).err
    done = project.resume(run, checks=[same])
    assert (done.passed, done.failed, done.trials[1].faults) == (1, 2, ["c1 python same"])


def test_checks_join_those_of_the_datasets_cases(project):
    project.apply([{"id": "a", "input": "a", "expected": "A", "checks": [{"type": "equals"}]}], why="Start")
    run = project.run(str.upper, checks=[lambda output: (False, "never"), "contains"])
    assert run.trials[0].grades == {"c1": "pass", "c2": "fail", "c3": "pass"}
    assert len(project.case("a").checks) == 1


def test_an_async_check_runs_on_the_callers_loop(project):
    async def notebook():
        loop = asyncio.get_running_loop()

        async def check(output):
            return asyncio.get_running_loop() is loop

        return await project.run_async(str.upper, ROWS, checks=check)

    assert asyncio.run(notebook()).passed == 3


def test_a_prompt_may_be_text_but_a_missing_file_is_no_prompt(project):
    run = project.run(lambda prompt: prompt, ROWS[:1], prompt="Say {{input}} on {{topic_id}}. " * 40)
    assert run.trials[0].output.startswith("Say one on 1. Say")
    for missing in ("promt.md", "prompts/system", "my prompt.txt"):
        with pytest.raises(casewright.CasewrightError, match=missing):
            project.run(lambda prompt: prompt, ROWS, prompt=missing)


@pytest.mark.parametrize(
    ("cases", "said"),
    [
        ([{"colour": "red"}], "which key is the input"),
        ([{"input": "a"}, {"input": float("nan")}], "case 2: has no input"),
        ([{"input": "a", "expectd": "A"}], 'Did you mean "expected"'),
        ([{"id": 1, "input": "a"}, {"id": 1, "input": "b"}], "case 2: .*an earlier case"),
        ([{"input": "a", "thing": object()}], "case 1: thing"),
        ({"input": "a"}, "not a list of cases"),
    ],
)
def test_bad_cases_are_named_before_any_call(project, cases, said):
    with pytest.raises(casewright.CasewrightError, match=said):
        project.run(str.upper, cases)
    assert project.runs() == []


def test_what_a_notebook_shows_is_escaped(project):
    before, after = project.run(lambda text: "no", ROWS), project.run(str.lower, ROWS, note="<b>")
    for value in (after, after.trials[2], project.compare(before, after), project.history()):
        assert "&lt;b&gt;" in value._repr_html_()
        assert "<b>" not in value._repr_html_()
