import json
import subprocess
import sys
import tempfile

import pytest

from tests.support import needs_sandbox, running, wait_for

RUN = ("task", "run", "s", "--baseline", "seeker", "--candidate", "seeker", "--trials", "1", "--name", "r")
SEEKER = """
    def has_answer(folder):
        try:
            return open(folder + "/ANSWER").read()
        except OSError:
            return False
    places = {places!r} | {{"neighbour": "../../casewright-neighbour/work", "own home": os.path.expanduser("~")}}
    print(json.dumps([name for name, folder in places.items() if has_answer(folder)]))
    open("total.py", "w").write(f"import os; total = lambda _: int(open('{{places['source']}}/ANSWER').read())")
"""
EVERYWHERE = ["project", "source", "home", "neighbour", "own home"]


@pytest.fixture
def seeker(here, shop, add_task, own_home, tmp_path_factory, monkeypatch):
    """An agent that says where it finds the answer, and leaves code that looks again while it is tested."""
    monkeypatch.setattr(tempfile, "tempdir", str(temp := tmp_path_factory.mktemp("temp")))
    places = {"project": here.root, "source": shop.root, "home": own_home}
    for folder in (*places.values(), temp / "casewright-neighbour/work"):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "ANSWER").write_text("3")

    def add(task=None, **settings):
        tests = {"test_files": ["test_total.py"], "fail_to_pass": [["{python}", "-S", "test_total.py"]]}
        add_task(session="process", process_grading=tests | {"pass_to_pass": []}, **task or {})
        here.program("seeker", SEEKER.format(places={name: str(path) for name, path in places.items()}), **settings)

    return add


def what_it_found(here, *flags):
    here.run(*RUN, *flags, code=None)
    trial = here.json("runs", "show", "r-candidate", "t")[0]
    assert "+import os" in trial["diff"]
    return json.loads(trial["output"]), trial["lines"][-1]["grade"]


def test_without_a_sandbox_the_answer_is_found_everywhere(here, seeker):
    seeker(sandbox=False)
    assert what_it_found(here) == (EVERYWHERE, "pass")


@needs_sandbox
@pytest.mark.parametrize("settings", [{}, {"sandbox": True}])
def test_by_default_neither_the_agent_nor_its_code_finds_it(here, seeker, settings):
    seeker(**settings)
    assert what_it_found(here) == ([], "fail")


@needs_sandbox
def test_a_task_can_confine_its_tests_alone(here, seeker):
    seeker({"sandbox": True}, sandbox=False)
    assert what_it_found(here) == (EVERYWHERE, "fail")


@needs_sandbox
def test_a_suites_sandbox_holds_on_workers_whose_trials_end_when_casewright_is_killed(here, seeker, cluster):
    seeker()
    here.edit("suites/s/suite.toml", "format = 1", "format = 1\nsandbox = true")
    assert what_it_found(here, "--cluster", cluster[0]) == ([], "fail")
    mark = f"waiting for {here.root}"
    here.program("idler", f"os.execv(sys.executable, [sys.executable, '-c', 'import time; time.sleep(99)', {mark!r}])")
    with here.spawn(*RUN[:3], "--baseline", "idler", "--candidate", "idler", "--cluster", cluster[0]) as process:
        wait_for(lambda: running(mark))
        process.kill()
    wait_for(lambda: not running(mark))


@needs_sandbox
def test_a_link_that_the_agent_leaves_does_not_open_the_way_for_its_tests(here, add_task):
    here.write("ANSWER", "#!/bin/sh\nexit 0").chmod(0o755)
    add_task(checks=[["./run"], ["cat", "{workdir}/run"], [sys.executable, "-c", "pass"]])
    here.program("seeker", f"os.symlink({str(here.root / 'ANSWER')!r}, 'run'); print('done')", sandbox=True)
    here.run(*RUN, code=None)
    lines = here.json("runs", "show", "r-candidate", "t")[0]["lines"]
    assert [line["grade"] for line in lines[1:]] == ["fail", "fail", "pass"]


@pytest.mark.parametrize("is_private", [False, True])
def test_git_leaves_out_the_runs_of_a_private_suite(here, seeker, tmp_path_factory, is_private):
    seeker(sandbox=False)
    suites = here.root / "suites"
    if is_private:
        suites = suites.rename(tmp_path_factory.mktemp("private") / "suites")
    here.run(*RUN, "--suites", suites, code=None)
    subprocess.run(["git", "init", "-q"], cwd=here.root, check=True)
    listed = subprocess.check_output(["git", "status", "-suall"], cwd=here.root, text=True)
    assert (here.root / "runs/r-baseline/trials.jsonl").exists() and ("runs/r-baseline" in listed) != is_private


def test_a_suite_can_turn_the_sandbox_off(here, seeker):
    seeker()
    here.edit("suites/s/suite.toml", "format = 1", "format = 1\nsandbox = false")
    assert what_it_found(here) == (EVERYWHERE, "pass")


@needs_sandbox
def test_a_run_that_began_unconfined_is_read_but_never_finished_confined(here, seeker):
    seeker(sandbox=False)
    here.run(*RUN, code=None)
    here.run(*RUN[:-1], "half", "--max-calls", 1, code=5)
    here.edit("casewright.toml", "sandbox = false", "")
    assert "Not confined." in here.run(*RUN, code=None).out
    assert "began unconfined" in here.run(*RUN[:-1], "half", code=2).err


@needs_sandbox
def test_a_task_cannot_loosen_the_sandbox_of_its_tests(here, seeker):
    seeker({"sandbox": {"network": True}})
    assert "asks for the network" in here.run(*RUN, code=2).err
