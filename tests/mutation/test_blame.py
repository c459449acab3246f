"""`runs blame`, and the ways to it from `runs compare` and `ci`."""

import json
import random
import re
import shlex
import shutil

import pytest

from casewright.mutation.blame.hunks import Edit
from tests.benchmarks import blame as simulation
from tests.judges.projects import verdicts
from tests.prompts.conftest import Loop
from tests.support import picked

OLD = "You sort mail. Be brief. Use English.\n\n- Refunds go to billing.\n- Outages go to support.\n- Greet nobody.\n"
NEW = """You sort mail. Be terse. Use French.

- Refunds go to sales.
- Outages go to ops.
- Greet nobody.
- Spam is junk.
"""
RULES = """
is_there = lambda name: os.path.exists(os.path.join(os.path.dirname(__file__), name))
broken = {
    "refund": "to sales" in prompt,
    "both": "terse" in prompt and "to ops" in prompt,
    "either": "French" in prompt or "to sales" in prompt,
    "spam": "junk" not in prompt,
    "three": all(word in prompt for word in ("terse", "French", "to ops")),
    "flaky": is_there("bad-day"),
    "drift": is_there("drifted"),
}
if input == "void" and is_there("down"):
    raise ConnectionError("no route")
return "no" if broken.get(input, input == "void" and "terse" in prompt) else "yes"
"""


def project(here, *cases):
    here.function("sorter", RULES)
    here.write("cases.csv", "id,input,expected\n" + "".join(f"{one},{one},yes\n" for one in ("steady", *cases)))
    here.run("dataset", "import", "cases.csv", "--check", "equals", "--why", "start")
    return here


def run(here, name, prompt, *more):
    here.write("prompt.md", prompt)
    here.run("run", "--prompt", "prompt.md", "--name", name, *more)


@pytest.fixture
def edited(here):
    project(here, "refund", "both", "either", "spam")
    run(here, "a", OLD)
    run(here, "b", NEW)
    return here


def causes(answer):
    return {one["case"]: (one["cause"], one["hunks"]) for one in answer["cases"]}


def follow(here, command, code=0):
    return here.json(*shlex.split(command)[1:], code=code)


def test_each_case_is_traced_to_its_hunks(edited):
    found = edited.json("runs", "blame", "a", "b")
    assert [picked(one, "old", "new", "broke", "fixed") for one in found["hunks"]] == [
        ["Be brief.", "Be terse.", ["both"], []],
        ["Use English.", "Use French.", ["either"], []],
        ["- Refunds go to billing.", "- Refunds go to sales.", ["either", "refund"], []],
        ["- Outages go to support.", "- Outages go to ops.", ["both"], []],
        ["", "- Spam is junk.", [], ["spam"]],
    ]
    assert causes(found)["both"] == ("together", [1, 4]) and causes(found)["either"] == ("either", [2, 3])
    assert found["unexplained"] == [] and len(edited.json("runs", "ls")) == 2
    assert "Broke 1 case, only together with hunk 4: both" in edited.run("runs", "blame", "a", "b").out


def test_the_offered_commands_send_the_repaired_prompt_to_the_gate(edited):
    found = edited.json("runs", "blame", "a", "b")
    assert edited.read(found["file"]) == OLD.replace("brief", "terse") + "- Spam is junk.\n"
    assert edited.read("prompt.md") == NEW
    [command] = found["commands"]
    assert command.startswith("casewright prompt submit prompt.md --edit ")
    gated = follow(edited, command, code=None)
    assert (gated["train"], gated["moves"]["broken"], gated["version"]) == (1, [], "v1")


def test_a_prompt_that_has_changed_since_is_not_gated_against_but_compared(edited):
    edited.write("prompt.md", NEW + "- Thank everyone.\n")
    assert "To run it, and compare it with b:" in edited.run("runs", "blame", "a", "b").out
    found = edited.json("runs", "blame", "a", "b")
    follow(edited, found["commands"][0])
    gated = follow(edited, found["commands"][1], code=None)
    assert picked(gated, "candidate_rate", "broken") == [1, []] and "decision" in gated


def test_no_file_of_the_users_is_replaced(edited):
    assert "already exists" in edited.run("runs", "blame", "a", "b", "-o", "prompt.md", code=2).err
    assert edited.read("prompt.md") == NEW
    first = edited.json("runs", "blame", "a", "b")
    edited.write(first["file"], "my own words")
    assert edited.json("runs", "blame", "a", "b")["file"] != first["file"]
    assert edited.read(first["file"]) == "my own words"
    edited.run("runs", "blame", "a", "b", "-o", "mended.md")
    assert edited.read("mended.md") == first["repaired"]


def test_a_budget_holds_and_the_rest_is_resumed(edited):
    before = edited.files()
    forecast = edited.json("runs", "blame", "a", "b", "--dry-run")
    assert edited.files() == before
    cut = edited.json("runs", "blame", "a", "b", "--max-calls", 5, code=5)
    assert cut["calls"] == 5 and {one["cause"] for one in cut["cases"]} == {"undecided"} and not cut["file"]
    rest = edited.json("runs", "blame", "a", "b")
    whole = edited.json("runs", "blame", "a", "b", "--no-cache")
    assert 5 + rest["calls"] == whole["calls"] <= forecast["most_calls"] and rest["hunks"] == whole["hunks"]
    assert edited.json("runs", "blame", "a", "b")["calls"] == 0


def test_a_stopped_search_says_why_and_how_to_go_on(edited):
    out = edited.run("runs", "blame", "a", "b", "--no-cache", "--max-calls", 5, code=5).out
    assert "Leave out --no-cache" in out and "stopped before it was settled" in out and "did not settle" not in out
    assert "--no-cache" not in edited.run("runs", "blame", "a", "b", "--max-calls", 5, code=5).out
    assert "delete" not in edited.run("runs", "blame", "a", "b", "-o", "prompt.md", code=2).err


def test_the_api_blames_a_conversation_for_its_last_turn(here):
    here.function("talker", 'return "no" if "to sales" in str(messages) and "refund" in str(messages[-1]) else "yes"')
    talk = {"id": "talk", "input": "Hello", "turns": [{"user": "Well"}, {"user": "A refund"}]}
    here.apply(
        [one | {"expected": "yes", "checks": [{"type": "equals"}]} for one in (talk, {"id": "hi", "input": "Hi"})]
    )
    run(here, "a", OLD)
    run(here, "b", NEW)
    forecast = here.api.commands.runs.blame("a", "b", dry_run=True).data
    found = here.api.commands.runs.blame("a", "b").data
    assert causes(found) == {"talk": ("alone", [3])}
    assert found["repaired"] == NEW.replace("to sales", "to billing")
    assert found["calls"] == 3 * found["cases"][0]["trials"] <= forecast["most_calls"] == 120


def test_two_hunks_that_break_one_case_each():
    harm = "two hunks, each with its own cases"
    assert all(simulation.simulated(harm, seed, error=0, broken=(1, 1)).is_exact for seed in range(10))
    assert sum(simulation.simulated(harm, seed, broken=(1, 1)).is_exact for seed in range(30)) >= 21


def test_a_fluke_and_a_change_behind_the_target_are_not_laid_on_a_hunk(here):
    run(project(here, "flaky", "drift", "refund"), "a", OLD)
    here.write("drifted", "")
    bad_day = here.write("bad-day", "")
    run(here, "b", NEW)
    bad_day.unlink()
    found = here.json("runs", "blame", "a", "b")
    assert causes(found) == {"flaky": ("flaky", []), "drift": ("elsewhere", []), "refund": ("alone", [3])}
    assert sorted(found["unexplained"]) == ["drift", "flaky"]
    assert "The old prompt now fails too" in here.run("runs", "blame", "a", "b").out


def test_three_hunks_that_break_a_case_only_together(here):
    run(project(here, "three"), "a", OLD)
    run(here, "b", NEW)
    assert causes(here.json("runs", "blame", "a", "b")) == {"three": ("together", [1, 2, 4])}


def test_changed_code_and_changed_cases_are_named(here):
    run(project(here, "refund", "other"), "a", OLD)
    here.edit("sorter.py", '"to sales" in prompt,', "True,")
    here.write("cases.csv", "id,input,expected\nsteady,steady,yes\nrefund,refund,yes\nother,other,maybe\n")
    here.run("dataset", "import", "cases.csv", "--check", "equals", "--why", "another answer")
    run(here, "same", OLD)
    run(here, "b", NEW)
    for later in ("same", "b"):
        found = here.json("runs", "blame", "a", later)
        reasons = {one["case"]: one["reason"] for one in found["cases"] if one["cause"] == "elsewhere"}
        assert "the file sorter.py" in reasons["refund"] and reasons["other"] == "The case itself was changed."
        assert bool(found["calls"]) == (later == "b") and not found["repaired"]


def test_a_parameter_is_named_and_kept_for_the_gate(here, server):
    server.answer = lambda call: "no" if "French" in json.dumps(call.body) else "yes"
    project(here).model("local", server)
    run(here, "a", OLD, "--target", "local")
    run(here, "b", NEW, "--target", "local", "--param", "temperature=0.5")
    found = here.json("runs", "blame", "a", "b")
    assert found["differences"] == ["the target's setting params"] and causes(found) == {"steady": ("alone", [2])}
    follow(here, found["commands"][0])
    assert server.calls[-1].body["temperature"] == 0.5


def test_a_trial_without_an_answer_is_no_evidence(here):
    run(project(here, "void"), "a", OLD)
    run(here, "b", NEW)
    here.write("down", "")
    found = here.json("runs", "blame", "a", "b", code=5)
    assert causes(found) == {"void": ("undecided", [])} and "no route" in found["stopped"]


def test_compare_points_to_it_when_the_prompts_differ(edited):
    assert "`casewright runs blame a b`" in edited.run("runs", "compare", "a", "b").out
    run(edited, "again", NEW)
    assert "blame" not in edited.run("runs", "compare", "b", "again").out


@pytest.mark.parametrize("holds_prompt", [True, False])
def test_a_regression_is_blamed_from_its_baseline(here, holds_prompt):
    project(here, "refund").write("prompt.md", OLD)
    here.write("casewright.toml", here.read("casewright.toml") + '\n[evals.mail]\nprompt = "prompt.md"\n')
    shutil.rmtree(here.root / "runs" / here.json("ci", "--accept")["evals"][0]["run"])
    if not holds_prompt:
        baseline = json.loads(here.read("baselines/mail.json"))
        del baseline["arms"][""]["prompt_lines"], baseline["arms"][""]["setup"]
        here.write("baselines/mail.json", baseline)
        here.git("init")
    for text in () if holds_prompt else (OLD, NEW):
        here.write("prompt.md", text)
        here.git("add", ".")
        here.git("commit", "-m", "Edit")
    here.write("prompt.md", NEW)
    [command] = re.findall("`(casewright runs blame .*)`", here.run("ci", code=1).out)
    assert command in here.read("ci-report/report.md")
    found = follow(here, command)
    assert causes(found) == {"refund": ("alone", [3])} and found["differences"] == []
    here.write("prompt.md", found["repaired"])
    assert here.json("ci")["evals"][0]["blame"] is None
    assert "there is no baseline" in here.run("runs", "blame", "baselines/post.json", found["candidate"], code=2).err


@pytest.mark.parametrize(
    ("old", "new", "alone"),
    [
        ("A. B.", "X. Y. A. B.", ["X.\nA. B.", "Y. A. B."]),
        ("Top\n- A. B.\n", "Top\n- B.\n- C.\n", ["Top\n- B.\n", "Top\n- A. B.\n- C.\n"]),
        ("One\nTwo\nThree\nFour", "Two\nThree\nFour\nOne", ["Two\nThree\nFour\nOne"]),
        ("1. A\n2. B\n3. C", "1. X\n2. A\n3. B\n4. C", ["1. X\n2. A\n2. B\n3. C", "1. A\n3. B\n4. C"]),
        ("Say hi now\nEnd", "New rule\nSay hi later\nEnd", ["New rule\nSay hi now\nEnd", "Say hi later\nEnd"]),
        ("简短。用中文。", "详细。用英文。", ["详细。用中文。", "简短。用英文。"]),
    ],
)
def test_each_hunk_applies_alone(old, new, alone):
    edit = Edit.between(old, new)
    assert [edit.with_only({hunk.number}) for hunk in edit.hunks] == alone


def test_no_hunks_give_the_old_text_and_all_give_the_new():
    chance, pieces = random.Random(1), ["A.", "B!", "c d", " ", "  ", "\n", "\n\n", "- ", "1. ", "。", "\t", "e.g."]
    for _ in range(3000):
        old, new = ("".join(chance.choices(pieces, k=chance.randrange(14))) for _ in range(2))
        edit = Edit.between(old, new)
        assert (edit.with_only(()), edit.with_only([one.number for one in edit.hunks])) == (old, new)


def test_a_rewrite_past_the_limit_is_refused(edited):
    run(edited, "long", "".join(f"Rule {number}.\n" for number in range(200)))
    assert "at most 150" in edited.run("runs", "blame", "a", "long", code=2).err


@pytest.mark.parametrize("harm", simulation.HARMS)
def test_simulated_edits_are_blamed_rightly_within_two_runs(harm):
    edits = [simulation.simulated(harm, seed) for seed in range(3)]
    assert all(one.is_exact and one.trials <= 2 * simulation.CASES for one in edits)


def test_a_judge_grades_the_mixes_and_its_calls_count(here, server):
    server.answer = lambda call: verdicts(call, "Bonjour" not in call.text)
    here.function("greeter", 'return "Bonjour" if "French" in prompt else "Hello"')
    here.model("grader", server)
    here.apply([{"id": "greeting", "input": "Hi", "rubric": ["It is in English."]}])
    for name, prompt in (("a", OLD), ("b", NEW)):
        run(here, name, prompt, "--target", "greeter", "--judge", "grader")
    assert here.json("runs", "blame", "a", "b", "--dry-run")["most_calls"] == 80
    found = here.json("runs", "blame", "a", "b")
    assert causes(found) == {"greeting": ("alone", [2])} and "--judge grader" in found["commands"][0]


def test_a_suites_train_runs_are_blamed_and_its_holdout_stays_hidden(here, server):
    loop = Loop(here, server)
    here.run("prompt", "baseline", "s")
    [old] = (path.name for path in here.root.glob("runs/*-train-*"))
    loop.attempt("You know no red.\nYou know green.\nYou know blue.\n", code=None)
    [new] = {path.name for path in here.root.glob("runs/*-train-*")} - {old}
    server.calls.clear()
    found = here.json("runs", "blame", old, new)
    assert found["unexplained"] == [] and not loop.test & {call.text for call in server.calls}
    assert all(f"know {label}" in found["repaired"] for label in ("red", "green", "blue"))
    assert follow(here, found["commands"][0])["decision"] == "KEEP"
    hidden = next(here.root.glob("runs/*-test-*")).name
    assert "is of test cases" in here.run("runs", "blame", old, hidden, code=2).err
