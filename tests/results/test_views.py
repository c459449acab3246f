"""Reading runs without loading them, and the figures that every view gives."""

import pytest

import casewright
from tests.support import picked
from tests.tui.driving import piloted, workbench


@pytest.fixture
def read_whole(monkeypatch):
    """The names of the runs whose trials are read from end to end."""
    from casewright.runs.records import StoredRun

    names, trials = [], StoredRun.trials
    monkeypatch.setattr(StoredRun, "trials", lambda run: names.append(run.name) or trials(run))
    return names


def listed(here, *flags):
    return [f"{one['case']}.{one['trial']}" for one in here.json("runs", "show", "a", *flags)["results"]]


def test_a_finished_run_is_listed_and_paged_without_being_read(ten, read_whole):
    ten.run("run", "--name", "a", "--trials", "2", "--order", "id")
    casewright.open_project(ten.root).run(str.lower, name="b")
    read_whole.clear()
    assert [one["passed"] for one in ten.json("runs", "ls")] == [7, 14]
    assert listed(ten, "--trials", "--offset", "3", "--limit", "2") == ["c3.1", "c3.2", "c4.1", "c4.2"]
    assert (listed(ten, "--offset", "9"), listed(ten, "--offset", "10")) == (["c9.1", "c9.2"], [])
    assert "2 of 20 trials" in ten.run("runs", "show", "a", "--limit", "1").out
    assert [one["output"] for one in ten.json("runs", "show", "a", "c5")] == ["q5", "q5"]
    assert read_whole == []
    assert listed(ten, "--outcome", "failed", "--offset", "1", "--limit", "1") == ["c8.1", "c8.2"]
    assert "Did you mean c5" in ten.run("runs", "show", "a", "c55", code=2).err
    ten.run("runs", "grade", "b", "c9", "--verdict", "right")
    assert [one["passed"] for one in ten.json("runs", "ls")] == [8, 14]


@pytest.fixture
def partly(here):
    """Each case passes one of its two checks, and each class has cases enough for a rate."""
    checks, names = [{"type": "contains", "value": text} for text in "qz"], "abcdefghij"
    here.apply([{"id": name, "class": "ab"[n % 2], "input": "q", "checks": checks} for n, name in enumerate(names)])
    assert casewright.open_project(here.root).run(str.lower, name="r").mean_score == 0.5
    return here


def test_the_mean_score_stands_beside_a_pass_rate_that_differs(partly):
    assert "0% (mean score 50%)" in partly.run("runs", "ls").out
    for words in (["show"], ["report"], ["report", "--format", "html"]):
        out = partly.run("runs", *words, "r").out
        assert (out.count("mean score 50.0%"), out.count("(mean score 50%)")) == (1, 2)
    assert "failed · score 50%" in partly.run("runs", "show", "r", "a").out


@piloted
async def test_the_runs_pane_gives_the_mean_score_and_lists_from_the_cache(partly, read_whole):
    casewright.open_project(partly.root).run(lambda text: "qz", name="newer")
    read_whole.clear()
    async with workbench(partly, "runs", (160, 30)) as user:
        await user.sees("50%")
        assert "r" not in read_whole and "rate interval" in user.screen
        await user.press("j")
        await user.sees("0/5 · mean score 50%")


def test_parameters_reach_the_model_and_are_kept_on_resume(ten, server):
    flags = ["--param", "temperature=0.5", "--param", 'stop=["x"]', "--param", "user=NaN", "--param", "tier=a=b"]
    ten.run("run", "--name", "a", "--max-calls", "2", *flags, code=5)
    assert "--param cannot change" in ten.run("run", "--resume", "a", "--param", "temperature=1", code=2).err
    ten.run("run", "--resume", "a")
    sent = [picked(call.body, "temperature", "stop", "user", "tier") for call in server.calls]
    assert sent == [[0.5, ["x"], "NaN", "a=b"]] * 10
    commands = casewright.open_project(ten.root).commands
    assert commands.run(param={"temperature": 1}, dry_run=True).data["cached"] == 0
    assert "NAME=VALUE" in ten.run("run", "--param", "hot", code=2).err
