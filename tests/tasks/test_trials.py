import json
import sys

import pytest

from tests.support import picked, wait_for

GRADING = {
    "test_files": ["test_total.py"],
    "fail_to_pass": [[sys.executable, "-S", "test_total.py"]],
    "pass_to_pass": [[sys.executable, "-S", "-c", "import total; assert total.total([]) == 0"]],
}
FIXER = """
    assert "SECRET" not in json.dumps(request) and not os.path.exists("test_total.py")
    text = open("total.py").read()
    assert "[1:]" in text, "an earlier trial's work is here"
    open("total.py", "w").write(text.replace("[1:]", ""))
    print("fixed", *sys.argv[1:])
"""
CHEAT = "open('test_total.py', 'w').write('pass'); print('done')"
RUN = ("task", "run", "s", "--baseline", "cheat", "--candidate", "fixer", "--name", "r")


@pytest.fixture
def agents(here, add_task, server):
    for name in "ab":
        add_task(name, session="process", process_grading=GRADING, criteria="SECRET {{criteria}}")
    add_task("waiting", state="proposed")
    here.program("fixer", FIXER)
    here.program("cheat", CHEAT)
    here.model("judge", server)
    server.answer = lambda call: '{"r1": {"reason": "fine", "verdict": "pass"}}'


def test_checks_hidden_tests_the_judge_and_the_gate(here, agents, server):
    here.edit("casewright.toml", '"fixer.py"]', '"fixer.py", "{model}", "{effort}"]\nmodel = "big"\neffort = "high"')
    assert here.json(*RUN, "--judge", "judge", "--dry-run")["calls"] == 24
    found = here.json(*RUN, "--judge", "judge", code=4)
    assert (found["decision"], found["discriminating"]) == ("INCONCLUSIVE", ["a", "b"])
    assert here.json(*RUN, "--judge", "judge", "--dry-run")["calls"] == 0
    assert found["evidence"]["train"]["p_better"] < 0.01 and found["interval"][0] < 0
    assert [picked(found[arm], "passed", "failed") for arm in ("baseline", "candidate")] == [[0, 6], [6, 0]]
    trial = here.json("runs", "show", "r-candidate", "a")[0]
    assert trial["output"] == "fixed big high\n"
    assert "+    return sum(prices)" in trial["diff"] and "SPEC.md" not in trial["diff"]
    assert all("SECRET {{criteria}}" in call.text for call in server.calls)
    assert any("+    return sum(prices)" in call.text for call in server.calls)


def test_without_a_judge_a_person_grades_the_criteria(here, agents):
    assert "No verdict yet" in here.run(*RUN, "--task", "a", "--trials", "1", code=5).out
    here.run("runs", "grade", "r-candidate", "a", "--rubric", "r1=pass")
    assert here.json("runs", "compare", "r-baseline", "r-candidate", "--gate", code=4)["fixed"] == ["a"]


@pytest.mark.parametrize("command", [RUN, RUN[:-2]], ids=["named", "unnamed"])
def test_repeating_it_after_grading_gives_the_verdict_and_pays_for_nothing(here, agents, command):
    command = *command, "--task", "a", "--trials", "1"
    name = here.json(*command, code=5)["candidate"]["run"]
    assert here.json(*command, code=5)["candidate"]["run"] == name
    here.run("runs", "grade", name, "a", "--rubric", "r1=pass")
    assert here.json(*command, code=4)["candidate"]["run"] == name
    assert len(here.rows(f"runs/{name}/trials.jsonl")) == 1


def test_a_name_cannot_go_on_with_another_agent(here, agents):
    here.run(*RUN, "--task", "a", "--trials", "1", code=5)
    here.edit("cheat.py", "done", "finished")
    assert "with another target" in here.run(*RUN, "--task", "a", "--trials", "1", code=2).err


def test_a_mistyped_check_is_refused_before_any_trial(here, agents, add_task):
    add_task("typo", checks=[["pythn3", "test.py"]])
    assert "'pythn3' was not found" in here.run(*RUN, "--task", "typo", code=2).err
    assert not (here.root / "runs").exists()


def test_a_void_trial_is_run_again_and_not_counted(here, agents):
    mark = str(here.root / "crashed")
    here.edit("suites/s/suite.toml", "format = 1", "format = 1\nsandbox = false")
    here.write(
        "cheat.py", f"import os\nif not os.path.exists({mark!r}): os.mkdir({mark!r}); os._exit(75)\nprint('done')"
    )
    found = here.json(*RUN, "--judge", "judge", "--task", "a", "--trials", "1", code=4)
    assert picked(found["baseline"], "trials", "void", "failed") == [1, 0, 1]
    assert ["void" in row for row in here.rows("runs/r-baseline/trials.jsonl")] == [True, False]


def test_an_agent_that_crashes_fails_its_tests_and_the_run_ends(here, agents):
    here.write("cheat.py", "raise KeyError")
    found = here.json(*RUN, "--judge", "judge", "--task", "a", "--trials", "1", code=4)
    assert picked(found["baseline"], "failed", "crashed", "complete") == [1, 1, True]


def test_no_trial_is_lost_or_counted_twice_when_a_worker_is_killed(here, agents, cluster):
    address, workers = cluster
    begun, go = here.root / "begun", here.root / "go"
    begun.mkdir()
    here.edit("suites/s/suite.toml", "format = 1", "format = 1\nsandbox = false")
    waiting = f"""
        import os, time
        assert not __file__.startswith({str(here.root)!r})
        open(f"{begun}/{{os.getppid()}}", "w").close()
        while not os.path.exists({str(go)!r}): time.sleep(0.02)
        print(os.environ["WORKERS_KEY"], open("SPEC.md").read())
    """
    here.write("cheat.py", waiting)
    with here.spawn(*RUN, "--judge", "judge", "--cluster", address, "--json") as running:
        try:
            wait_for(lambda: any(begun.iterdir()) or running.poll() is not None)
            next(one for one in workers if (begun / str(one.pid)).exists()).kill()
        finally:
            go.touch()
        out, error = running.communicate(timeout=120)
    assert (running.returncode, json.loads(out)["decision"]) == (4, "INCONCLUSIVE"), error
    for arm in ("baseline", "candidate"):
        rows = [row for row in here.rows(f"runs/r-{arm}/trials.jsonl") if "reply" in row]
        assert sorted((row["case"], row["trial"]) for row in rows) == [(c, n) for c in "ab" for n in (1, 2, 3)]
    assert here.json("runs", "show", "r-baseline", "a")[0]["output"].startswith("theirs The total must")

    here.apply([{"id": key, "input": key} for key in "xyz"])
    here.program("plain", "print(os.environ['WORKERS_KEY'], request['input'])")
    here.run("run", "--target", "plain", "--name", "p", "--cluster", address, "--max-calls", "1", code=5)
    here.run("run", "--resume", "p", "--cluster", address)
    assert sorted(row["reply"]["output"] for row in here.rows("runs/p/trials.jsonl")) == [
        f"theirs {k}\n" for k in "xyz"
    ]
