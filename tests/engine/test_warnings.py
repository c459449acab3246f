"""Every face says the same things before a run's first call."""

import shlex

import pytest

import casewright
from tests.tui.driving import aside, piloted, workbench


def follow_advice(here, said):
    command = next(line for line in said.splitlines() if line.startswith("  casewright"))
    here.run(*shlex.split(command)[1:])


@pytest.fixture
def unchecked(here, server):
    here.run("dataset", "import", here.write("my rows.csv", "text,category\nship,ship\nlate,bill\n"), "--why", "x")
    here.model("m", server)
    return here


def test_a_run_that_nothing_will_grade_says_so_with_a_command_that_mends_it(unchecked, server):
    said = unchecked.run("run", "--dry-run").err
    assert "Nothing will be graded" in said and not server.calls
    assert said in unchecked.run("run", "--name", "r").err
    follow_advice(unchecked, said)
    assert unchecked.json("runs", "regrade", "r")["pass_rate"] == 0.5
    assert unchecked.run("run", "--dry-run").err == ""


def test_a_case_from_no_file_gets_its_own_command(ten):
    casewright.open_project(ten.root).update("c0", {"checks": []}, why="x")
    said = ten.run("run", "--dry-run").err
    assert "1 of 10 cases" in said and "Nothing will be graded" not in said
    follow_advice(ten, said)
    assert ten.json("run", "--id", "c0")["passed"] == 1


def test_rubrics_without_a_judge_and_imported_outputs_are_warned_of(here, server):
    here.apply([{"id": "a", "input": "q", "rubric": ["is kind"]}])
    here.model("m", server)
    for words in (["run"], ["runs", "import", here.write("outputs.json", {"a": "yes"})]):
        assert "Nothing will be graded. Rubric lines need a judge (--judge" in here.run(*words, "--dry-run").err
        assert "Nothing" not in here.run(*words, "--dry-run", "--judge", "m").err


def test_a_forgotten_prompt_is_named(ten, server):
    ten.write("p.md", "Be brief.")
    assert "no prompt" not in ten.run("run", "--prompt", "p.md", "--name", "first").err
    assert "first, had one: --prompt p.md" in ten.run("run", "--dry-run").err
    assert "no prompt" not in ten.run("run", "--dry-run", "--prompt", "p.md").err
    ten.model("other", server)
    assert "no prompt" not in ten.run("run", "--dry-run", "--target", "other").err


def test_the_api_logs_the_warnings(unchecked, caplog):
    casewright.open_project(unchecked.root).run(str.upper)
    assert "Nothing will be graded" in caplog.text


@piloted
async def test_the_run_form_shows_the_warnings(unchecked, server):
    aside(unchecked.run, "run", "--prompt", unchecked.write("p.md", "Be brief."))
    unchecked.run("dataset", "sample", "--save", "both")
    unchecked.run("dataset", "retire", unchecked.json("dataset", "ls")[0]["id"], "--why", "x")
    async with workbench(unchecked, "runs") as user:
        await user.press("n", "enter")
        for text in ("would make 1 call", "Leaving out 1 case retired", "Nothing will be graded"):
            await user.sees(text)
        assert "no prompt" not in user.screen  # The form starts from the last run's.
        await user.press("tab", "tab", "tab", "ctrl+u")
        await user.sees("This run has no prompt")


@piloted
async def test_an_empty_saved_sample_is_refused_everywhere(ten, server):
    ten.run("dataset", "sample", "--word", "absent", "--save", "none")
    for words in (["run"], ["prompt", "init", "suite"]):
        assert "'none' holds no case" in aside(lambda w=words: ten.run(*w, "--sample", "none", code=2)).err
    async with workbench(ten, "runs") as user:
        await user.press("n", "enter")
        await user.sees("'none' holds no case")
    assert not server.calls


@piloted
async def test_the_regrade_form_shows_the_warnings(ten):
    aside(ten.run, "run")
    ten.run("dataset", "update", "c0", "--set", "input=another", "--why", "x")
    async with workbench(ten, "runs") as user:
        await user.press("R")
        await user.sees("1 case kept as run")


@piloted
async def test_the_form_for_a_prompt_suite_names_the_cases_left_out(here, server):
    here.apply([{"id": "bare", "input": "q"}, *({"id": f"c{n}", "input": f"q{n}", "expected": "a"} for n in range(6))])
    here.model("m", server)
    async with workbench(here, "prompts", (140, 40)) as user:
        await user.press("n")
        await user.sees("judge: bare")


@piloted
async def test_a_warning_during_a_run_reaches_the_api_and_the_workbench(here, caplog):
    here.apply([{"id": "a", "input": "q", "expected": "q", "checks": [{"type": "equals"}]}])
    reply = {"output": "q", "tool_calls": [{"name": "Write", "denied": True}]}
    here.function("agent", f"return {reply}")
    casewright.open_project(here.root).run("agent")
    assert "denied permission to use Write" in caplog.text
    async with workbench(here, "runs") as user:
        await user.press("n")
        await user.sees("would make 1 call")
        await user.press("enter")
        assert "denied permission to use Write" in user.told
