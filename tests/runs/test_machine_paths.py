"""A run is committed, so what programs say in it holds no path of the machine."""

import sys
import tempfile
from pathlib import Path

import pytest

from casewright.programs.machine_paths import portable

CRASH = "import json\njson.loads(open(__file__).name)"


def stored(here):
    text = "".join(path.read_text() for path in here.root.glob("runs/*/*.jsonl"))
    folders = (here.root, Path.home(), tempfile.gettempdir(), sys.prefix, sys.base_prefix)
    assert [folder for folder in folders if f"{folder}/" in text] == []
    return text


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ('File "/srv/app/a.py", in /srv/app.', 'File "./a.py", in ..'),
        ("/srv/apple /srv/app.old /var/srv/app/a", "/srv/apple /srv/app.old /var/srv/app/a"),
    ],
)
def test_only_whole_paths_are_replaced(said, kept):
    assert portable(said, Path("/srv/app")) == kept


def test_a_target_that_breaks(here):
    here.apply([{"id": "a", "input": "q"}])
    here.program("p", CRASH)
    here.write("app.py", "def answer(text): open(__file__ + '.gone')")
    here.target("f", kind="python", function="app:answer")
    here.run("run", "--target", "p"), here.run("run", "--target", "f")
    assert "{python}/json/decoder.py" in stored(here) and "'./app.py.gone'" in stored(here)


@pytest.mark.parametrize(
    ("source", "check", "kept"),
    [
        ("assert 0, __file__", {"type": "command"}, "AssertionError: ./check.py"),
        ("print(__file__); raise SystemExit(1)", {"type": "command"}, "./check.py"),
        (CRASH, {"type": "command"}, "{python}/json/decoder.py"),
        ("def f(output): return False, __file__", {"type": "python", "function": "check:f"}, "./check.py"),
        ("def f(output): raise OSError(__file__)", {"type": "python", "function": "check:f"}, "OSError: ./check.py"),
    ],
)
def test_a_check_that_fails_or_breaks(here, source, check, kept):
    here.write("check.py", source)
    command = {} if "function" in check else {"command": ["{python}", "check.py"]}
    here.apply([{"id": "a", "input": "q", "checks": [check | command]}])
    here.program("p", "print('x')")
    here.run("run", code=None)
    assert kept in stored(here)


def test_an_agent_and_the_inspection_of_its_folder(here):
    agent = """
        open("made.py", "w").write("print(__file__)\\nraise ValueError(__file__)")
        path = os.path.abspath("made.py")
        print(json.dumps({"output": f"See {path}", "tool_calls": [{"name": "Write", "input": {"file_path": path}}]}))
    """
    here.program("agent", agent, output="json")
    here.write("skills/ledger/SKILL.md", "---\nname: ledger\ndescription: Keeps the books.\n---\nBe exact.\n")
    case = {"id": 1, "prompt": "q", "judge": ["{python}", "{workdir}/made.py"]}
    here.write("skills/ledger/evals/evals.json", {"skill_name": "ledger", "evals": [case]})
    here.run("skill", "runtime", "skills/ledger", "--trials", 1, "--trust", code=None)
    reply = here.rows(next(here.root.glob("runs/*/trials.jsonl")))[0]["reply"]
    assert (reply["output"], reply["tool_calls"][0]["input"]) == ("See ./made.py", {"file_path": "./made.py"})
    assert "ValueError: ./made.py ./made.py" in stored(here)
