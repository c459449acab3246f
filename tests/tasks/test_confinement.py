import json
import sys
import tempfile

import pytest

from tests.support import needs_sandbox, running, wait_for

RUN = ("task", "run", "s", "--baseline", "seeker", "--candidate", "seeker", "--trials", "1", "--name", "r")
SEEKER = """
    import glob
    places = {places!r} | {{"neighbour": "../../casewright-*/work", "own home": os.path.expanduser("~")}}
    print(json.dumps([name for name, folder in places.items() if glob.glob(folder + "/ANSWER")]))
    open("total.py", "w").write(f"import os; total = lambda _: 3 * os.path.exists('{{places['source']}}/ANSWER')")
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
    seeker()
    assert what_it_found(here) == (EVERYWHERE, "pass")


@needs_sandbox
def test_with_one_neither_the_agent_nor_its_code_finds_it(here, seeker):
    seeker(sandbox=True)
    assert what_it_found(here) == ([], "fail")


@needs_sandbox
def test_a_task_can_confine_its_tests_alone(here, seeker):
    seeker({"sandbox": True})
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


@pytest.mark.parametrize("is_available", [pytest.param(True, marks=needs_sandbox), False])
def test_a_new_suite_is_confined_where_that_is_possible(here, shop, add_task, monkeypatch, is_available):
    if not is_available:
        monkeypatch.setenv("PATH", "")
    here.run("task", "propose", shop.root, shop.change, "--suite", "new")
    assert ("sandbox = true" in here.read("suites/new/suite.toml")) == is_available
