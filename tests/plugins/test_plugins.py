"""Entry points are read once by a process, so `package/` is installed only in processes of their own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import Ran, Workspace, picked

ROOT = Path(__file__).parents[2]
SESSION = """
import json, sys
from pathlib import Path
from tests.support import Workspace

here, said = Workspace(Path(sys.argv[1])), []
for line in sys.argv[2:]:
    said.append([vars(here.run(*line.split(), code=None)), "shouting" in sys.modules])
print(json.dumps(said))
"""


def with_plugin(here, *lines):
    """What each command gave, and whether the plug-in was loaded by the end."""
    paths = os.pathsep.join(map(str, [ROOT, Path(__file__).parent / "package"]))
    env = os.environ | {"PYTHONPATH": paths, "HOME": str(here.root.parent), "XDG_CACHE_HOME": str(here.root.parent)}
    done = subprocess.run([sys.executable, "-c", SESSION, here.root, *lines], env=env, capture_output=True, check=True)
    said = json.loads(done.stdout)
    return [Ran(**ran) for ran, _ in said], said[-1][1]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    here = Workspace(tmp_path_factory.mktemp("plugins").resolve() / "project")
    here.write("cheers.json", [{"cheer": "go", "marks": 2}, {"cheer": "win", "marks": 3}])
    here.write("casewright.toml", '[targets.fan]\nkind = "shout"\nending = "!!"\n')
    here.write("typo.json", {"cases": [{"id": "t", "input": "q", "checks": [{"type": "loud", "mark": 1}]}]})
    here.write("odd.json", {"cases": [{"id": "t", "input": "q", "checks": [{"type": "odd"}]}]})
    lines = {
        "import": "dataset import cheers.json --format cheers --why test",
        "run": "run --name r",
        "trial": "runs show r win --json",
        "export": "dataset sample --format cheers",
        "doctor": "doctor",
        "typo": "dataset apply typo.json --why test",
        "odd": "dataset apply odd.json --why test",
        "mute": "targets add m --kind mute",
        "ours": "targets add c --kind command",
        "case": "dataset show go --json",
    }
    return here, dict(zip(lines, with_plugin(here, *lines.values())[0], strict=True))


READING = ("targets ls", "dataset ls", "dataset show go", "dataset drift", "dataset status", "runs show r")


def test_a_package_adds_one_of_each(made):
    _, ran = made
    assert [ran[name].code for name in ("import", "run", "doctor")] == [0, 0, 0], ran
    [trial] = ran["trial"].json
    assert picked(trial, "output", "outcome") == ["WIN!!", "failed"]
    assert picked(trial["lines"][0], "text", "automatic") == [
        "loud marks=3",
        {"passed": False, "reason": "win is too quiet"},
    ]
    assert sorted(ran["export"].out.split()) == ["go!", "win!"]


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("typo", 'mark: is not a known key. Did you mean "marks"?'),
        ("odd", "is not a casewright.plugins.Check"),
        ("mute", "cannot be loaded: AttributeError"),
        ("ours", "command: is missing"),
    ],
)
def test_mistakes_are_named_and_a_built_in_keeps_its_name(made, name, said):
    assert made[1][name].code and said in made[1][name].err


def test_reading_a_project_loads_no_plugin(made):
    ran, loaded = with_plugin(made[0], *READING)
    assert ([one.code for one in ran], loaded) == ([0] * len(READING), False)


def test_without_the_plugin_all_can_be_read_and_it_is_named(made):
    here, ran = made
    for line in READING:
        here.run(*line.split())
    assert here.json("dataset", "show", "go") == ran["case"].json
    assert here.json("runs", "show", "r", "win") == ran["trial"].json
    assert "there is no kind of target 'shout'" in here.run("run", code=2).err
    assert "there is no check 'loud'" in here.run("runs", "regrade", "r", code=2).err
    problems = here.json("doctor", code=1)["problems"]
    assert sorted(picked(one, "kind", "cause") for one in problems) == [
        ["plugin", "there is no check 'loud'"],
        ["plugin", "there is no format 'cheers'"],
        ["plugin", "there is no kind of target 'shout'"],
    ]


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ({"type": "contians", "value": "x"}, "Did you mean contains?"),
        ({"type": "contains", "value": "x", "case_sensitiv": True}, 'Did you mean "case_sensitive"?'),
        ({"value": "x"}, "checks[0]: needs a 'type'"),
    ],
)
def test_a_typo_in_a_check_is_refused_when_it_is_written(here, check, said):
    here.write("p.json", {"cases": [{"id": "a", "input": "q", "checks": [check]}]})
    assert said in here.run("dataset", "apply", "p.json", "--why", "test", code=3).err
