"""One operation is checked in one way, whichever face it is reached from."""

import pytest

import casewright


@pytest.mark.parametrize(
    ("flags", "keywords", "cause"),
    [
        (["--trials", "0"], {"trials": 0}, "--trials cannot be 0\\.\nWrite a whole number, 1 or more"),
        (["--trials", "1.5"], {"trials": 1.5}, "--trials cannot be"),
        (["--max-cost", "nan"], {"max_cost": float("nan")}, "--max-cost cannot be"),
        ([], {}, "no suite"),
    ],
)
def test_the_command_and_the_api_refuse_alike(here, flags, keywords, cause):
    error = here.json("task", "run", "s", "--baseline", "a", "--candidate", "b", *flags, code=2)["error"]
    with pytest.raises(casewright.UsageError, match=cause) as raised:
        casewright.open_project(here.root).commands.task.run("s", baseline="a", candidate="b", **keywords)
    assert raised.value.remedy == error["remedy"]


def test_the_api_names_what_a_command_takes(here):
    commands = casewright.open_project(here.root).commands
    with pytest.raises(casewright.UsageError, match="It takes: repo, commit, suite"):
        commands.task.propose(".", "HEAD", suit="s")
    with pytest.raises(casewright.UsageError, match="Did you mean process"):
        commands.task.propose(".", "HEAD", session="proces")
    with pytest.raises(AttributeError, match="there is no command 'task list'"):
        commands.task.list()
    assert commands.task.ls().data == here.json("task", "ls") == []


@pytest.mark.parametrize(("flag", "value"), [("trials", 10**6), ("trials", 1.5), ("max_calls", -1), ("concurrency", 0)])
def test_a_run_of_a_function_is_refused_as_the_command_is(here, flag, value):
    project = casewright.open_project(here.root)
    project.apply([{"id": "a", "input": "hello"}], why="start")
    error = here.json("run", "--" + flag.replace("_", "-"), str(value), code=2)["error"]
    with pytest.raises(casewright.UsageError, match="cannot be") as raised:
        project.run(str.upper, **{flag: value})
    assert (raised.value.remedy, project.runs()) == (error["remedy"], [])
