"""A batch that a release stored as a run takes today's format when it is added to, and loses nothing."""

import os
import shutil
from itertools import count
from pathlib import Path

import pytest

from casewright.files.storage.locks import locked
from casewright.runs.records import migrated, open_run
from tests.support import Workspace
from tests.test_releases import FIXTURES, assert_answers
from tests.traces.recordings import ANSWER, ASK, lines

FILES = {"week": "log.jsonl", "live": "spans.jsonl"}


def copy_at(folder):
    return Workspace(shutil.copytree(FIXTURES / "release-2/project", folder.resolve() / "project"))


@pytest.fixture
def old(tmp_path):
    return copy_at(tmp_path)


def add(here, name="week", code=0):
    return here.json("traces", "import", here.write("more.jsonl", lines([[ASK, ANSWER]])), "--name", name, code=code)


def migrate(here, name="week"):
    return migrated(open_run(here.project, name))


def shown(here, name="week"):
    return here.json("runs", "show", name, "--trials")


def test_every_answer_is_as_it_was(old):
    kept = {
        name: old.read(f"runs/week/{name}") for name in ("notes.jsonl", "counts.jsonl", "modes.json", "grades.jsonl")
    }
    stored = {name: old.rows(f"runs/{name}/trials.jsonl") for name in FILES}
    for name in FILES:
        run = migrate(old, name)
        now = [row.to_json() for _, row in run.trials()]
        for row in now:
            row["trace"].pop("is_timed", None)
        assert now == stored[name]
        assert not (old.root / "runs" / name).exists()
    assert_answers(old, "release-2")
    assert {name: old.read(f"traces/week/{name}") for name in kept} == kept
    assert "arm" not in old.read("traces/week/batch.json")
    old.run("doctor")


def test_it_is_graded_and_renamed_where_it_is_and_then_added_to(old):
    old.run("traces", "check", "week", "contains=e")
    old.run("runs", "rename", "week", "past")
    before = shown(old, "past")["results"]
    assert not (old.root / "traces").exists()
    assert add(old, "past")["traces"] == 7
    assert shown(old, "past")["results"][:6] == before


class Killed(BaseException):
    pass


def test_a_kill_at_any_step_loses_nothing(tmp_path, monkeypatch):
    """Every step that reaches the disk ends in one of these calls. After the kill, nothing is cleaned up."""
    wanted = shown(copy_at(tmp_path / "whole"))
    for step in count():
        here, calls = copy_at(tmp_path / str(step)), count()
        run = open_run(here.project, "week")
        with monkeypatch.context() as patch:
            for owner, name in ((os, "fsync"), (Path, "rename"), (shutil, "rmtree")):

                def dying(*given, real=getattr(owner, name), calls=calls, step=step, **named):
                    if next(calls) >= step:
                        raise Killed
                    return real(*given, **named)

                patch.setattr(owner, name, dying)
            try:
                migrated(run)
                break
            except Killed:
                pass
        assert shown(here) == wanted
        assert migrate(here).name == "week"
        assert shown(here) == wanted
        assert [path.name for path in here.root.glob("*/*week*")] == ["week"]
    assert step > 15


@pytest.mark.parametrize(
    ("own", "outer", "is_seen"),
    [("*.lock", "", True), ("*", "", False), ("*.lock", "runs/", False), ("*.lock", "traces/", True)],
)
def test_it_stays_in_or_out_of_git(old, own, outer, is_seen):
    old.write("runs/week/.gitignore", own + "\n")
    old.write(".gitignore", outer + "\n")
    old.git("init")
    add(old)
    listed = old.git("status", "--porcelain", "-uall").stdout
    assert ("/messages.jsonl" in listed, "lock" in listed) == (is_seen, False)
    assert shown(old)["trials"] == 7


def test_one_that_an_earlier_release_is_adding_to_is_read_and_left_alone(old):
    with locked(old.root / "runs/week/intake.lock", wait=0):
        assert "locked" in add(old, code=5)["error"]["message"]
        assert shown(old)["trials"] == 6
    assert not (old.root / "traces").exists()


def test_a_run_that_git_brings_back_changed_never_replaces_the_batch(old):
    add(old)
    shutil.copytree(FIXTURES / "release-2/project/runs/week", old.root / "runs/week")
    old.write("runs/week/notes.jsonl", "")
    assert "is hidden by the run" in old.run("doctor", code=None).out
    assert migrate(old).name == "week-2"
    assert [shown(old, name)["trials"] for name in ("week", "week-2")] == [7, 6]
