"""Runs and saved samples to which two branches gave one name."""

import pytest

from tests.branches import team_after


@team_after
def team(team):
    for branch, count in (("other", 1), ("main", 2)):
        with team.on(branch):
            team.write("out.json", {"a": f"said on {branch}", "b": "the same"})
            team.run("runs", "import", "out.json", "--name", "r")
            (team.root / "out.json").unlink()
            grade(team, "r", "a", branch)
            team.run("dataset", "sample", "--count", count, "--save", "s")


def grade(team, run, case, text):
    team.run("dataset", "note", case, "--run", run, "--trial", "1", "--rubric", "r1=fail", "-m", text)


def graded(team, run):
    return {one["output"]: one["comment"] for one in team.json("runs", "show", run, "--trials")["results"]}


def labels(team, case):
    return sorted((row.text, row.run) for row in team.dataset.history(case).rows if row.type == "note")


@pytest.mark.parametrize(
    ("command", "ours", "theirs"),
    [("merge", "main", "other"), ("cherry-pick", "main", "other"), ("rebase", "other", "main")],
)
def test_theirs_takes_the_next_name_and_its_grades_follow(team, command, ours, theirs):
    assert team.stop_in(command, "other")
    before = team.files()
    renamed = team.json("dataset", "merge", "--dry-run")["renamed"]
    assert renamed == [{"from": "runs/r", "to": "runs/r-2"}, {"from": "samples/s", "to": "samples/s-2"}]
    assert team.files() == before
    assert "Both sides have runs/r, so theirs is runs/r-2." in team.run("dataset", "merge").out
    team.finish(command)
    assert team.git("status", "--porcelain").stdout == ""
    assert (graded(team, "r")[f"said on {ours}"], graded(team, "r-2")[f"said on {theirs}"]) == (ours, theirs)
    assert labels(team, "a") == sorted([(ours, "r"), (theirs, "r-2")])
    assert team.read("samples/s-2.json") != team.read("samples/s.json")


@pytest.mark.parametrize(("onto", "merged"), [("main", "other"), ("other", "main")])
def test_a_grade_that_the_other_branch_gives_later_finds_its_run(team, onto, merged):
    team.stop_in("merge", "other")
    team.finish()
    with team.on("other"):
        grade(team, "r", "a", "again")
    team.git("checkout", "-q", onto)
    assert team.stop_in("merge", merged)
    team.finish()
    assert labels(team, "a") == [("again", "r-2"), ("main", "r"), ("other", "r-2")]
    assert (graded(team, "r")["said on main"], graded(team, "r-2")["said on other"]) == ("main", "again")


def test_doctor_does_it_too_and_spares_a_run_that_was_never_committed(team):
    team.write("out.json", {"c": "not committed"})
    team.run("runs", "import", "out.json", "--name", "r-2")
    team.stop_in("merge", "other")
    team.git("add", "-A")
    team.run("doctor", "--repair")
    assert (list(graded(team, "r-2")), graded(team, "r-3")["said on other"]) == (["not committed"], "other")


@pytest.mark.parametrize(("renaming", "grading"), [("main", "third"), ("third", "main")])
def test_a_run_that_one_side_renamed_has_each_grade_once_under_its_new_name(team, renaming, grading):
    team.git("branch", "third")
    with team.on(renaming):
        team.run("runs", "rename", "r", "best")
    with team.on(grading):
        grade(team, "r", "a", "again")
    team.git("checkout", "-q", "main")
    assert team.stop_in("merge", "third")
    team.finish()
    assert labels(team, "a") == [("again", "best"), ("main", "best")]


def test_choices_that_both_sides_made_in_one_run_are_all_kept(team):
    team.write("out.json", {"a": "another", "b": "reply"})
    team.run("runs", "import", "out.json", "--name", "rival")
    team.git("add", "-A")
    team.git("commit", "-qm", "A rival")
    team.git("branch", "third")
    for branch, winner in (("third", "1"), ("main", "2")):
        with team.on(branch):
            team.run("runs", "choose", "r", "rival", "--winner", winner)
    assert team.stop_in("merge", "third")
    team.finish()
    assert [row["winner"] for row in team.rows("runs/r/choices.jsonl")] == ["2", "1"]
    assert team.git("status", "--porcelain").stdout == ""


def test_their_grid_takes_the_next_name(team):
    team.function("one", "return input")
    team.function("two", "return input * 2")
    team.git("add", "-A")
    team.git("commit", "-qm", "Targets")
    team.git("branch", "third")
    for branch in ("third", "main"):
        with team.on(branch):
            team.run("run", "--targets", "one,two", "--name", "g")
    assert team.stop_in("merge", "third")
    team.finish()
    arms = {grid: [one["run"] for one in team.json("runs", "arms", grid)["arms"]] for grid in ("g", "g-2")}
    assert arms == {"g": ["g-one", "g-two"], "g-2": ["g-one-2", "g-two-2"]}
