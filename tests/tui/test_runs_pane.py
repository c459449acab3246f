import json
import threading

import pytest

from tests.tui.driving import aside, piloted, workbench


@pytest.fixture
def project(here, server):
    cases = [{"id": f"c{n}", "class": "ab"[n % 2], "input": f"q{n}", "expected": f"q{n}"} for n in range(8)]
    here.apply([case | {"checks": [{"type": "equals"}]} for case in cases])
    here.model("m", server, cache=False, prices={"input": 1000, "output": 2000})
    return here


@piloted
async def test_a_run_is_started_cancelled_and_resumed(project, server):
    released = threading.Event()
    server.answer = lambda call: call.text if len(server.calls) <= 3 or released.wait(30) else ""
    async with workbench(project, "runs", (140, 40)) as user:
        await user.sees("There are no runs yet")
        await user.press("n")
        await user.sees("would make 8 calls")
        user.hammer("enter")
        await user.sees("3 done, 5 to go")
        await user.press("ctrl+x")
        released.set()
        await user.press("r")
        await user.sees("would make 5 calls")
        await user.press("enter")
        await user.sees("120 tok · cost 0.16")
        await user.press("r")
        assert "This run is complete" in user.told
    assert project.json("runs", "ls")[0]["passed"] == 8


@piloted
async def test_calls_are_never_made_before_their_number_has_been_shown(project, server, monkeypatch):
    async with workbench(project, "runs") as user:
        await user.press("n")
        # With no pause, the preview could be drawn between the last two keys.
        monkeypatch.setattr("casewright.tui.dialogs.form.SECONDS_BEFORE_PREVIEW", 2)
        user.hammer("tab", "tab", "3", "enter")
        await user.sees("would make 24 calls")
        assert not server.calls


@piloted
async def test_two_runs_are_compared_with_their_outputs_then_regraded_and_reported(project, server):
    server.answer = lambda call: "a wrong word"
    aside(project.run, "run", "--name", "old")
    server.answer = lambda call: call.text
    aside(project.run, "run", "--name", "new")
    project.run("dataset", "update", "c0", "--set", "expected=other", "--why", "x")
    async with workbench(project, "runs", (140, 40)) as user:
        await user.type("jbk")
        for text in ("old → new", "+100.0 points", "KEEP", "8 × fixed"):
            await user.sees(text)
        await user.press("enter")
        assert "- a wrong word" in user.screen and "+ q" in user.screen
        await user.press("escape", "escape", "R", "enter", "w", "enter", "enter")
        await user.sees("new · failures")
    assert (project.json("runs", "show", "new")["failed"], "Run new" in project.read("new.html")) == (1, True)


@pytest.fixture
def judged(here, server):
    """Six trials. The judge fails the odd ones."""
    here.apply([{"id": f"c{n}", "input": f"question {n}", "rubric": ["is kind"]} for n in range(6)])

    def answer(call):
        if call.body["model"] == "m":
            return call.text
        verdict = "fail" if any(f"question {n}" in call.text for n in (1, 3, 5)) else "pass"
        return json.dumps({"r1": {"reason": "its [b]reason", "verdict": verdict}})

    server.answer = answer
    for name in "mj":
        here.model(name, server)
    here.run("run", "--target", "m", "--judge", "j", "--name", "r", "--order", "id")
    return here


async def choose_queue(user, name):
    await user.type(f"Q{name}")
    await user.press("enter")


@piloted
async def test_the_judges_failures_then_the_disputes_are_worked_through(judged):
    async with workbench(judged, "grade", (120, 30)) as user:
        await choose_queue(user, "judge-failed")
        assert all(text in user.screen for text in ("question 1", "judge\xa0✗", "its [b]reason", "0 of 3"))
        await user.press("B")
        assert "judge\xa0" not in user.screen and "reason" not in user.screen
        await user.type("Bpff")
        assert "agrees with judge 67%" in user.screen
        await choose_queue(user, "disputed")
        assert "question 1" in user.screen and "0 of 1" in user.screen
        await user.press("p")
        assert "all graded" in user.screen
    found = judged.json("runs", "agreement", "r")
    assert ([one["case"] for one in found["disputes"]], found["corrected"]) == (["c1"], None)


@piloted
async def test_the_random_queue_is_blind_survives_quitting_and_calibrates(judged):
    async with workbench(judged, "grade") as user:
        await choose_queue(user, "random")
        await user.type("Bpp")
        assert "judge\xa0" not in user.screen and "agrees" not in user.screen
    async with workbench(judged, "grade") as user:
        assert "2 of 6" in user.screen and "blind" in user.screen
        await user.press("p")
    assert judged.json("runs", "show", "r")["corrected"]["graded"] == 3


@piloted
async def test_a_run_is_renamed_and_removed(project):
    aside(project.run, "run", "--name", "old")
    project.run("runs", "grade", "old", "c0", "--verdict", "wrong")
    async with workbench(project, "runs") as user:
        await user.sees("old")
        await user.press("f2", *"new", "enter")
        await user.sees("88%")
        await user.press("x")
        await user.sees("People left 1 note")
        await user.press("enter")
        await user.sees("Type new to remove it")
        await user.press(*"new", "enter")
        await user.sees("There are no runs yet")
    assert project.json("runs", "ls") == []


@piloted
async def test_an_evals_arms_are_folded_and_lead_to_their_replies(project, server):
    server.answer = lambda call: "[b]oops" if (call.body["model"], call.text) == ("n", "q5") else call.text
    project.model("n", server)
    project.write("casewright.toml", project.read("casewright.toml") + '[evals.both]\ntargets = ["m", "n"]\n')
    async with workbench(project, "runs") as user:
        await user.press("n", "enter")
        await user.sees("2 arms on 8 cases: 16 calls")
        await user.press("enter")
        await user.sees("2 arms · passing 88% to 100%")
        user.app.clear_notifications()
        await user.sees("cannot be told from it: n")
        await user.sees("1,000 trials cost 20.00")
        await user.press("enter")
        assert len(user.pane.list.rows) == 1
        await user.press("s")
        await user.sees("1 × fails only in n")
        assert any("✓ q5" in row and "✗ [b]oops" in row for row in user.screen.splitlines())
        await user.press("escape", "enter", "j", "enter", "enter")
        assert type(user.pane).__name__ == "GradePane"


@piloted
async def test_a_small_cost_is_not_shown_as_none_and_an_empty_limit_says_so(project, server):
    project.model("cheap", server, prices={"input": 1, "output": 2})
    aside(project.run, "run", "--target", "cheap")
    async with workbench(project, "runs") as user:
        await user.sees("cost <0.01")
        await user.press("n")
        await user.sees("no limit")
