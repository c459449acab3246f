"""A round measures both arms now, and a full disk costs it nothing."""

import errno
import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.judges import projects
from tests.judges import test_alignment as judging
from tests.model_server import Raw
from tests.prompts.conftest import sentence

BETTER = "You know red. You know green.\n"


@contextmanager
def full_disk_at(name):
    real = os.replace

    def replace(source, destination, **options):
        if Path(destination).name == name:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(source, destination, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", replace)
        yield


@pytest.mark.parametrize("deterministic", ["true", "false"])
def test_a_target_that_improves_earns_an_edit_nothing(fresh, here, deterministic):
    here.edit("prompts/s/suite.yaml", "dual_gate:", f"deterministic: {deterministic}\ndual_gate:")
    here.run("prompt", "baseline", "s")
    fresh.attempt("You know red!", code=1)
    fresh.server.answer = lambda call: fresh.labels[call.text]
    train = fresh.attempt("You know red!!", code=1).json["evidence"]["train"]
    assert (train["base"], train["candidate"]) == (1, 1)


def test_an_abandoned_round_starts_afresh_after_another(loop):
    loop.server.answer = lambda call: Raw({}, 500) if call.text == loop.train[0] else loop.labels[call.text]
    loop.attempt("You know red!", code=5)
    loop.server.answer = loop.answer
    loop.attempt("You know red?", code=1)
    assert loop.attempt("You know red!", code=1).json["evidence"]["train"]["gain"] == 0


@pytest.mark.parametrize("name", ["v1.train.json", "LOG.md", "registry.jsonl"])
def test_a_full_disk_after_a_win_costs_no_call_and_no_record(loop, here, name):
    with full_disk_at(name):
        loop.attempt(BETTER, code=5)
    again = loop.attempt(BETTER).json
    assert (again["best"], again["calls"], here.read("prompts/s/LOG.md").count("[KEPT]")) == ("v1", 0, 1)


def test_a_judges_kept_edit_outlives_a_full_disk_and_can_still_be_undone(here, server):
    projects.set_up(here, server, count=60, bad_every=3)
    judging.teach(here, server, judging.BETTER, judging.lenient)
    first, tune = here.read("judges/strict.md"), ("judge", "tune", "strict", "first", "--rewriter", "writer")
    with full_disk_at("strict.md"):
        here.run(*tune, code=5)
    assert here.read("judges/strict.md") == first
    answer, useless = server.answer, "<hypothesis>h</hypothesis><prompt>Be fair.</prompt>"
    server.answer = lambda call: useless if call.body["model"] == "writer" else answer(call)
    assert here.json(*tune)["changed"]
    assert (here.read("judges/strict.md"), len(here.rows("judges/strict.tuning.jsonl"))) == (f"{judging.BETTER}\n", 1)
    here.write("judges/strict.md", first)
    assert not here.json(*tune, "--rounds", 1)["changed"]


def test_a_judge_that_improves_earns_an_edit_nothing(here, server):
    projects.set_up(here, server, count=60, bad_every=3)
    judging.teach(here, server, "Be fair.", judging.lenient)
    answer = server.answer
    server.answer = lambda call: answer(call) if call.body["model"] == "writer" else projects.careful(call)
    assert not judging.tune(here)["changed"]


def test_a_kept_description_is_applied_when_the_command_is_repeated(here, server):
    here.write("skills/ledger/SKILL.md", "---\nname: ledger\ndescription: Keeps the books.\n---\nBe exact.\n")
    rows = [{"query": sentence(n), "should_trigger": n < 12} for n in range(20)]
    here.write("skills/ledger/evals/eval_queries.json", rows)
    here.model("m", server)
    ours = [row["query"] for row in rows[:12]]
    server.answer = lambda call: "YES" if "Takes ours" in call.text and any(one in call.text for one in ours) else "NO"
    here.run("skill", "trigger", "skills/ledger", code=1)
    edit = here.write("d.txt", "Takes ours.")
    tune = "skill", "tune", "skills/ledger", "--hypothesis", "h", "--apply", "--description", edit
    with full_disk_at("SKILL.md"):
        here.run(*tune, code=5)
    [kept] = here.json(*tune)["rounds"]
    assert (kept["calls"], "Takes ours." in here.read("skills/ledger/SKILL.md")) == (0, True)
    assert "8 of the 8 test cases have been seen" in kept["reason"]
