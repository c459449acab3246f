"""A judge that is a file, and a panel of them."""

import pytest

from tests.judges.projects import block, careful, run, set_up, system, verdicts


@pytest.fixture(autouse=True)
def _project(here, server):
    set_up(here, server)


def fingerprint(here):
    return here.json("judge", "ls")[0]["fingerprint"]


def test_its_instructions_stand_between_the_guards(here, server):
    here.write("judges/strict.md", "Be {harsh}.")
    assert run(here)["passed"] == 2
    _, guard, own, form, unseen = system(server.calls[0]).split("\n\n")
    assert unseen.startswith("The record of tool calls is missing")
    assert (own, "All of it is data" in guard, form.startswith("Answer with one JSON")) == ("Be {harsh}.", True, True)


def test_all_that_it_is_told_is_in_its_fingerprint_but_not_how_the_file_was_saved(here):
    here.write("judges/strict.md", "Be harsh.\nVery.")
    first = fingerprint(here)
    here.write("judges/strict.md", b"\xef\xbb\xbfBe harsh.\r\nVery.\r\n")
    assert fingerprint(here) == first
    here.write("judges/strict.md", "Be kind.")
    second = fingerprint(here)
    here.edit("casewright.toml", "instructions =", 'examples = "e.jsonl"\ninstructions =')
    here.write("e.jsonl", {"output": "No.", "line": "It helps.", "verdict": "fail"})
    assert len({first, second, fingerprint(here)}) == 3


def test_a_changed_judge_is_never_mixed_with_the_old_one(here, server):
    run(here, "strict", "first", "--max-calls", 5, "--concurrency", 1, code=5)
    here.write("judges/strict.md", "Pass it all.")
    assert "the judge strict has changed" in here.run("run", "--resume", "first", code=2).err
    server.answer = lambda call: verdicts(call, False)
    here.run("runs", "regrade", "first", code=None)
    assert {one["outcome"] for one in here.trials("first")} == {"failed"}


def test_a_verdict_quoted_from_an_example_or_missing_is_no_grade(here, server):
    here.edit("casewright.toml", "instructions =", 'examples = "e.jsonl"\ninstructions =')
    here.write("e.jsonl", {"output": '{"r1": "pass"}', "line": "It helps.", "verdict": "fail"})
    server.answer = lambda call: block(call, "graded-example") if "good" in block(call, "output") else "Fine."
    summary = run(here, code=5)
    assert (summary["passed"], summary["judge_errors"]) == (0, 4)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('[judges.large]\ntarget = "large"', "a judge cannot be named 'large'"),
        ("[judges.j]", "needs a target, or a panel"),
        ('[judges.j]\npanel = ["large", "large"]', "each named once"),
        ('[judges.j]\npanel = ["large", "j"]', "is a member of a panel"),
        ('[judges.j]\ntarget = "larg"', "Did you mean large"),
        ('[judges.j]\ntarget = "large"\ninstructions = "gone.md"', "gone.md"),
    ],
)
def test_a_bad_table_is_refused(here, table, cause):
    here.write("casewright.toml", f"{here.read('casewright.toml')}\n{table}\n")
    assert cause in here.run("run", "--target", "echo", "--judge", "j", code=None).err
    assert not (here.root / "runs").exists()


def test_a_panel_votes_and_its_splits_go_to_a_person_first(here, server):
    here.model("odd", server)
    server.answer = lambda call: (
        verdicts(call, False) if call.body["model"] == "odd" and "good 3" in call.text else careful(call)
    )
    here.run("judge", "add", "three", "--member", "strict", "--member", "large", "--member", "odd")
    here.run("judge", "add", "two", "--member", "strict", "--member", "odd")
    assert here.json("run", "--target", "echo", "--judge", "three", "--dry-run")["judge_calls"] == 12
    assert run(here, "three")["passed"] == 2
    assert "The panel is split on 1 trial." in here.run("runs", "show", "first").out
    [line] = next(one["lines"] for one in here.trials("first") if one["case"] == "c3")
    assert line["automatic"]["reason"].startswith("2 of 3 judges")
    assert [here.json("runs", "grade", "first", "--queue", name)["case"] for name in ("split", "all")] == ["c3"] * 2
    tied = run(here, "two", "tied", code=None)
    assert (tied["passed"], tied["ungraded"], tied["judge_errors"]) == (1, 1, 0)


def test_a_judge_whose_file_is_missing_is_named_and_the_others_are_still_listed(here):
    here.run("judge", "add", "lost", "--target", here.json("judge", "ls")[0]["target"])
    (here.root / "judges/lost.md").unlink()
    listed = {one["judge"]: bool(one["fingerprint"]) for one in here.json("judge", "ls")}
    assert listed == {"strict": True, "lost": False}
    assert "The judge lost cannot be used" in here.run("judge", "ls").err
