import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from tests.terminal import Terminal


def schema_of(here, name):
    schema = here.run("schema", name).json
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_demos_files_fit_their_schemas_and_mistakes_do_not(demo):
    def toml(pattern):
        return tomllib.loads(next(demo.root.rglob(pattern)).read_text())

    for name, document, mistake in [
        ("settings", toml("casewright.toml"), {"defaults": {"trails": 2}}),
        ("task-suite", toml("suite.toml"), {"trials_per_arm": 0}),
        ("task", toml("task.toml"), {"state": "done"}),
        ("prompt-suite", demo.yaml("prompts/routing/suite.yaml"), {"threshold": 2}),
        ("proposal", demo.run("dataset", "export").json, {"cases": [{"id": "a"}]}),
    ]:
        validator = schema_of(demo, name)
        validator.validate(document)
        assert not validator.is_valid(document | mistake)


def test_a_proposals_short_forms_fit_its_schema(here):
    here.write("a.md", "# A\ntext\n")
    cases = [
        {"id": "a", "input": "x", "rubric": ["short", {"text": "long"}], "expected": 4, "source": "a.md"},
        {"id": "b", "input": ["x"], "source": {"file": "a.md", "anchor": {"heading": "A"}}, "tags": [2024]},
    ]
    for document in (cases, {"cases": cases}, {"samples": cases}):
        schema_of(here, "proposal").validate(document)
    assert len(here.apply(cases).changes) == 2


@pytest.fixture
def named(here, monkeypatch):
    here.apply([{"id": "alpha", "input": "x"}])
    here.program("bot", "print(1)")
    here.run("run", "--name", "first")
    here.write("system.md", "")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return here


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("da", "dataset"),
        ("dataset acc", "accept"),
        ("run --min", "--min-pass"),
        ("run --target b", "bot"),
        ("run --trials = 2 --target = b", "bot"),
        ("runs compare f", "first"),
        ("dataset show al", "alpha"),
        ("dataset export --format py", "pydantic-evals"),
    ],
)
def test_bash_completes(named, typed, offered):
    words = f"casewright {typed}"
    script = f"COMP_WORDS=({words}); COMP_CWORD={words.count(' ')}; _casewright_completion casewright; echo $COMPREPLY"
    command = ["bash", "-c", named.run("completion", "bash").out + script]
    assert subprocess.check_output(command, cwd=named.root, text=True).split() == [offered]


@pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")
def test_zsh_completes_a_value_that_is_joined_to_its_flag(named, own_home):
    # The function stands in for the command, and shows the words that were completed.
    startup = 'autoload compinit; compinit -D -u; eval "$(casewright completion zsh)"; PS1=ready; '
    (own_home / ".zshrc").write_text(startup + 'casewright() { print "<$*>" }')
    with Terminal(["zsh", "-i"], named.root) as terminal:
        terminal.until("ready")
        terminal.type("casewright run --target=b\t--prompt=sy\t--judge b\t\n")
        terminal.until("<run --target=bot --prompt=system.md --judge bot>")


@pytest.mark.skipif(not shutil.which("fish"), reason="fish is not installed")
def test_fish_completes_a_value_that_is_joined_to_its_flag(named):
    asked = "; complete -C 'casewright run --target=b'; complete -C 'casewright run --prompt=sy'"
    command = ["fish", "-c", named.run("completion", "fish").out + asked]
    assert subprocess.check_output(command, cwd=named.root, text=True).split() == ["--target=bot", "--prompt=system.md"]


def test_the_agents_skill_passes_lint_and_is_never_overwritten(here):
    [first, second] = here.json("init", "--agent")["skills"]
    here.run("skill", "lint", ".claude/skills", "--strict")
    assert [one["name"] for one in here.json("skill", "catalog", ".")["skills"]] == ["casewright"]
    here.write(first["file"], "mine")
    assert [one["created"] for one in here.json("init", "--agent")["skills"]] == [False, False]
    assert (here.read(first["file"]), here.read(second["file"])[:3]) == ("mine", "---")


@pytest.mark.parametrize(("right", "gate", "no_worse"), [(12, 1, 0), (11, 1, 4), (2, 1, 1)])
def test_no_worse_fails_on_harm_and_not_on_a_lack_of_gain(here, right, gate, no_worse):
    here.apply([{"id": f"c{n}", "input": "x", "expected": "yes", "checks": [{"type": "equals"}]} for n in range(12)])
    for name, count in (("a", 12), ("b", right)):
        rows = [{"id": f"c{n}", "output": "yes" if n < count else "no"} for n in range(12)] * 2
        here.run("runs", "import", here.write(f"{name}.json", rows), "--name", name)
    here.run("runs", "compare", "a", "b", "--gate", code=gate)
    assert here.json("runs", "compare", "a", "b", "--no-worse", code=no_worse)["regressed"] == (no_worse == 1)
