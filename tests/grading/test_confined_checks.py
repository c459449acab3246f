import csv
import json

import pytest

from tests.support import needs_sandbox, picked

pytestmark = needs_sandbox
LOOK = """
import os

def look(output=None):
    found = [name for name in ("MY_TOKEN",) if name in os.environ]
    for name in {files}:
        try:
            found.append(open(name).read())
        except OSError:
            pass
    return False, " ".join(found) or "nothing"
"""
COMMAND = {"type": "command", "command": ["{python}", "-S", "check.py"]}
KINDS = [
    COMMAND,
    COMMAND | {"sandbox": False},
    {"type": "score", "command": ["{python}", "-S", "score.py"], "rubric": "Good"},
    {"type": "python", "function": "mine.looking:look"},
]


@pytest.fixture(autouse=True)
def _a_project(here, own_home, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "1")
    (own_home / "private").write_text("home")
    here.write("mine/looking.py", LOOK.format(files=[str(own_home / "private"), str(here.write("notes.txt", "notes"))]))
    here.write("check.py", "from mine.looking import look\nprint(look()[1])\nraise SystemExit(1)")
    here.write("score.py", "import json, mine.looking as m\nprint(json.dumps({'score': 0, 'reasons': m.look()[1]}))")
    here.function("bot", "return 'ok'")


def allow(here, sandbox):
    here.write("casewright.toml", f"{here.read('casewright.toml')}\n[checks]\nsandbox = {sandbox}\n")


def download(here, *checks):
    with (here.root / "cases.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", "input", "checks"], ["a", "hello", json.dumps(checks)]])
    here.run("dataset", "import", here.root / "cases.csv", "--why", "Downloaded")


def reasons(here):
    here.run("run", "--name", "r")
    return [line["automatic"]["reason"] for line in here.json("runs", "show", "r", "a")[0]["lines"]]


@pytest.mark.parametrize(
    ("sandbox", "found"),
    [
        (None, "nothing"),
        ('{ env = ["MY_TOKEN"], read = ["notes.txt"] }', "MY_TOKEN notes"),
        ("false", "MY_TOKEN home notes"),
    ],
)
def test_a_program_in_a_case_gets_only_what_the_project_allows(here, sandbox, found):
    download(here, KINDS[1], *KINDS[2:])
    if sandbox:
        allow(here, sandbox)
    assert reasons(here) == [found] * 3


def test_a_case_can_have_less_than_the_project_allows(here):
    download(here, COMMAND | {"sandbox": True}, COMMAND | {"sandbox": {"env": ["MY_TOKEN"]}})
    allow(here, '{ env = ["MY_TOKEN"] }')
    assert reasons(here) == ["nothing", "MY_TOKEN"]


def test_code_is_confined_although_its_case_says_otherwise(here):
    download(here, {"type": "code", "tests": "import os; assert 'MY_TOKEN' not in os.environ", "sandbox": False})
    here.function("coder", "return 'x = 1'")
    assert here.json("run", "--target", "coder")["passed"] == 1


@pytest.mark.parametrize(
    ("asked", "named"),
    [
        ({"network": True}, "the network"),
        ({"env": ["MY_TOKEN"]}, "the variable MY_TOKEN"),
        ({"read": ["notes.txt"]}, "the path notes.txt"),
        ({"agent": "codex"}, "an agent's keys"),
        ({"memory": 0}, "more memory"),
        ({"wrapper": ["env", "AT={workspace}"]}, "a wrapper"),
    ],
)
def test_a_case_that_asks_for_more_is_refused_before_any_call(here, asked, named):
    download(here, COMMAND | {"sandbox": asked})
    said = here.run("run", code=2).err
    assert named in said and "[checks]" in said and not (here.root / "runs").exists()
    assert named in here.run("doctor", code=1).out


def test_a_check_that_could_not_read_its_file_gives_no_verdict(here):
    here.write("check.sh", "! grep -qf notes.txt")
    download(here, {"type": "command", "command": ["sh", "-c", "sh check.sh"]})
    assert picked(here.json("run", code=5), "passed", "failed") == [0, 0]
    allow(here, '{ read = ["notes.txt"] }')
    assert here.json("run")["passed"] == 1


def test_naming_a_file_does_not_make_it_readable(here, own_home):
    download(here, {"type": "command", "command": ["cat", str(own_home / "private")]})
    assert "Permission denied" in here.run("run", code=5).out
    here.apply([{"id": "a", "input": "x", "checks": [{"type": "command", "command": ["cat", "notes.txt"]}]}])
    assert "names notes.txt" in here.run("run", code=2).err
