"""A run has one set of figures, wherever it is read."""

import csv
import io
from xml.etree import ElementTree

import pytest

import casewright
from tests.support import picked
from tests.tui.driving import piloted, workbench

AGENT = """
    knows = os.path.exists(".claude/skills/ledger/SKILL.md")
    calls = [{"name": "Skill", "input": {"skill": "ledger"}}] if knows and request["input"] == "book" else []
    print(json.dumps({"output": "balance 7" if knows else "no idea", "tool_calls": calls}))
"""
TALLY = "50.0% (9%–91%) · 1 passed, 1 failed (1 only because the skill never loaded)"


@pytest.fixture
def skilled(here):
    """With the skill, both answers are right, but it loads for only the first."""
    here.write("skills/ledger/SKILL.md", "---\nname: ledger\ndescription: Keeps the books.\n---\nBe exact.\n")
    evals = [{"id": prompt, "prompt": prompt, "assertions": ["balance"]} for prompt in ("book", "guess")]
    here.write("skills/ledger/evals/evals.json", {"skill_name": "ledger", "evals": evals})
    here.program("agent", AGENT, output="json")
    here.measured = here.json("skill", "runtime", "skills/ledger", "--name", "a", "--trials", 1, code=4)
    return here


def test_a_pass_without_the_skill_is_a_failure_to_every_command_and_the_api(skilled):
    compared = skilled.json("runs", "compare", "a-without", "a-with", "--gate", code=4)
    listed = next(one for one in skilled.json("runs", "ls") if one["run"] == "a-with")
    for tally in (skilled.measured["with"], skilled.json("runs", "show", "a-with"), compared["runs"]["a-with"], listed):
        assert picked(tally, "passed", "failed", "pass_rate", "passed_without_skill") == [1, 1, 0.5, 1]
    assert (compared["candidate_rate"], len(compared["fixed"])) == (0.5, 1)
    assert compared["evidence"] == skilled.measured["evidence"]

    def report(format_):
        return skilled.run("runs", "report", "a-with", "--format", format_).out

    assert TALLY in report("markdown") and "the skill under test never loaded" in report("html")
    assert [row["outcome"] for row in csv.DictReader(io.StringIO(report("csv")))] == ["passed", "failed"]
    failures = ElementTree.fromstring(report("junit")).iter("failure")
    assert [one.get("message") for one in failures] == ["the skill under test never loaded"]
    project = casewright.open_project(skilled.root)
    assert project.load_run("a-with").pass_rate == project.compare("a-without", "a-with").candidate_rate == 0.5


@piloted
async def test_the_workbench_gives_the_same_figures(skilled):
    async with workbench(skilled, "runs", (200, 40)) as user:
        await user.press("enter", "j")  # The suite's runs are folded into one row.
        if user.pane.list.current.run.name != "a-with":
            await user.press("j")
        await user.sees(TALLY)
        await user.press("enter", "enter")
        await user.sees("The skill under test never loaded")


def test_a_comparison_says_when_its_rates_are_not_the_runs_own(ten):
    ten.run("run", "--name", "all")
    ten.run("run", "--name", "again")
    ten.run("run", "--name", "part", "--id", "c0", "--id", "c9")
    assert "own rates differ" not in ten.run("runs", "compare", "all", "again").out
    for words in (["compare", "all", "part"], ["report", "part", "--against", "all"]):
        printed = ten.run("runs", *words).out
        assert all(text in printed for text in ("all: 70.0%", "50.0% → 50.0%", "own rates differ"))
