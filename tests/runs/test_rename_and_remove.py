import pytest

import casewright


@pytest.fixture
def graded(ten):
    ten.run("run", "--name", "a")
    ten.run("runs", "grade", "a", "c0", "--verdict", "wrong")
    ten.run("runs", "record", "a")
    return ten


def noted_in(here, run):
    return here.run("dataset", "sample", "--graded-in", run, "--format", "ids").out.split()


def test_a_renamed_run_keeps_its_grades_and_its_notes_follow(graded):
    before, log = graded.json("runs", "show", "a"), graded.read("dataset/log/c0.jsonl")
    assert graded.json("runs", "rename", "a", "b") == {"run": "b", "was": "a", "notes": 10}
    assert graded.json("runs", "show", "b") == before | {"run": "b"}
    assert (len(noted_in(graded, "b")), noted_in(graded, "a")) == (10, [])
    casewright.open_project(graded.root).rename_run("b", "a")
    assert graded.read("dataset/log/c0.jsonl") == log
    graded.run("doctor")


@pytest.mark.parametrize(("new", "said"), [("a", "already is a run"), ("../x", "cannot name a run")])
def test_a_name_that_is_taken_or_unsafe_is_refused(graded, new, said):
    assert said in graded.run("runs", "rename", "a", new, code=2).err
    assert len(noted_in(graded, "a")) == 10


def test_removing_a_graded_run_needs_force_and_keeps_the_notes(graded):
    graded.run("run", "--name", "plain")
    assert "People left 1 note on a" in graded.run("runs", "remove", "plain", "a", code=2).err
    assert "would remove a" in graded.run("runs", "remove", "a", "--dry-run").out
    project = casewright.open_project(graded.root)
    assert project.runs() == ["a", "plain"]
    project.remove_runs("plain")
    assert "keep 10 notes" in graded.run("runs", "remove", "a", "--force").out
    assert [path.name for path in (graded.root / "runs").iterdir()] == [".seen"]
    graded.run("run", "--name", "a")
    assert (len(noted_in(graded, "a~removed")), noted_in(graded, "a")) == (10, [])


def test_what_a_suite_rests_on_is_not_taken_in_silence(demo):
    names = casewright.open_project(demo.root).runs()
    measured, arm = (next(name for name in names if part in name) for part in ("-train-", "without"))
    assert "finds" in demo.run("runs", "rename", measured, "x", code=2).err
    assert "rests on" in demo.run("runs", "remove", measured, code=2).err
    demo.run("runs", "rename", arm, "x")
    assert "Without x" in demo.run("runs", "remove", "x", code=2).err
