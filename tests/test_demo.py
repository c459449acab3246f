import runpy
import subprocess
import sys
from collections import Counter
from textwrap import dedent

import pytest

import casewright
from casewright.calls.options import CallOptions
from casewright.dataset.drift.report import find_drift
from casewright.dataset.revisions.importer import import_file
from casewright.dataset.samples.draw import Design
from casewright.dataset.samples.filters import Filters
from casewright.dataset.samples.sample import draw_sample, saved_ids
from casewright.dataset.store.manifest import Mapping
from casewright.demo.build import DEMO_RUN, DEMO_SAMPLE, create_demo
from casewright.engine.plans.plan import RunOptions, plan_sample
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.results.figures.summary import summarise
from casewright.runs.records import open_run
from casewright.runs.results import load_results


def ask(demo, message, prompt=""):
    return runpy.run_path(demo.root / "assistant.py")["reply"](f"{prompt}\n\n{message}", message, {})


def test_cases(demo):
    active = [entry for entry in demo.dataset.entries() if entry.status == "active"]
    assert Counter(entry.file for entry in active) == {"SPECIFICATION.md": 65, "routing.csv": 102, None: 11}
    cases = [demo.dataset.case(entry.id) for entry in active if entry.file == "SPECIFICATION.md"]
    assert len({case.class_ for case in cases}) == 8
    assert all(2 <= len(case.rubric) <= 4 and case.complexity for case in cases)
    assert sum(bool(case.checks) for case in cases) >= 25
    assert len(saved_ids(demo.project, DEMO_SAMPLE)) == 16


def test_history(demo):
    status = demo.json("dataset", "status")
    assert status["revision"] >= 10
    assert (status["cases"]["retired"], status["ignored"]) == (1, 1)
    assert sum("rubric" in entry.overrides for entry in demo.dataset.entries()) == 1
    kinds = {row["kind"] for row in demo.json("dataset", "log") if row["type"] == "note"}
    assert kinds == {"graded", "difficult", "rubric-suspect", "observation"}


def test_every_kind_of_drift(demo):
    drift = find_drift(demo.dataset)
    found = {
        shift.entry.heading[-1]: (shift.state, shift.destination and shift.destination.anchor.heading[-2:])
        for shift in drift.cases
    }
    assert found == {
        "Return window": ("changed", ("Returning items", "Return window")),
        "Gift wrapping": ("changed", ("Orders", "Gift wrapping")),
        "Late parcel": ("changed", ("Delivery", "Late parcel")),
        "Too many emails": ("gone", ("Your account", "Unsubscribing from the newsletter")),
        "Broken on arrival": ("gone", ("Returning items", "Broken on arrival")),
        "Student discount": ("gone", None),
    }
    assert {"Click and collect", "Spare parts"} <= {section.heading.title for section in drift.uncovered}


def test_only_the_rubric_and_the_expected_answer_restart_cases(demo):
    report, _ = import_file(demo.dataset, demo.root / "SPECIFICATION.md", Mapping(), why="Read again", dry_run=True)
    restarted = {demo.dataset.case(key).source.anchor.heading[-1] for key in report.lists["restarted"]}
    assert restarted == {"Return window", "Gift wrapping"}
    assert (len(report.lists["added"]), len(report.lists["retired"])) == (2, 1)


def test_the_run_is_complete_and_waits_for_a_person(demo):
    summary = summarise(load_results(open_run(demo.project, DEMO_RUN)))
    tally = summary.tally
    assert (summary.complete, summary.cases, summary.graded_by_person) == (True, 72, 0)
    assert tally.passed and tally.failed and tally.ungraded
    verdicts = Counter(entry.verdict for entry in demo.dataset.entries())
    assert (verdicts["right"], verdicts["wrong"]) == (tally.passed, tally.failed)


def test_editing_the_prompt_changes_a_result(demo):
    sample = draw_sample(demo.dataset, Filters(word=["express-cut-off"]), Design())
    edited = demo.write("system/edited.md", demo.read("system/support.md").replace("guaranteed", "due"))
    [after] = execute([RunJob(plan_sample(demo.dataset, sample, RunOptions(prompt=edited)).start())], CallOptions())[
        0
    ].trials
    [before] = load_results(open_run(demo.project, DEMO_RUN)).by_case()[after.case.id]
    assert (before.marks["c1"], after.marks["c1"]) == ("fail", "pass")


def test_the_assistant_reads_its_own_prompt_only_when_given_none(demo):
    assert ask(demo, "Is there a student discount?").startswith("Students get 10% off")
    assert ask(demo, "Is there a student discount?", "- Student: Not any more.") == "Not any more."


def test_routing_obeys_rules_then_examples(demo):
    prompt, message = demo.read("system/routing.md"), "The refund is short"
    assert ask(demo, message, prompt) == "product"
    assert ask(demo, message, prompt.replace("invoice", "invoice, refund")) == "billing"
    assert ask(demo, message, prompt.replace("invoice", "refund") + '"refund short" -> returns') == "returns"


def test_the_gate_kept_reverted_and_caught_an_overfit(demo):
    rows = demo.rows("prompts/routing/registry.jsonl")
    assert [row["decision"] for row in rows] == ["BASELINE", "KEPT", "REVERTED", "OVERFIT"]
    assert rows[3]["train_score"] > rows[1]["train_score"] > rows[0]["train_score"]
    assert rows[3]["test_score"] < rows[1]["test_score"]


def test_a_finished_demo_is_returned_as_it_is(demo):
    before = demo.files()
    assert casewright.open_project(demo.root).commands.demo(".").data == {"dir": str(demo.root), "run": DEMO_RUN}
    assert demo.files() == before


@pytest.mark.parametrize(("name", "cause"), [(".", "is not empty"), ("notes.txt", "is not a folder")])
def test_a_place_in_use_is_refused(here, name, cause):
    path = here.write("notes.txt", "mine")
    assert cause in here.run("demo", name, code=2).err
    assert here.files() == {path: b"mine"}


@pytest.mark.parametrize("name", [".", "new"])
def test_a_failure_leaves_nothing_behind(here, name):
    def fail(done, total):
        raise OSError("the disk is full")

    with pytest.raises(OSError, match="full"):
        create_demo(here.root / name, fail)
    assert list(here.root.iterdir()) == []


def test_no_two_classes_differ_only_by_case(demo):
    classes = {entry.class_ for entry in demo.dataset.entries()}
    assert len({name.casefold() for name in classes}) == len(classes)


def test_the_tour_prints_nothing_on_stderr(demo):
    tour = demo.run("demo", ".", "--headless")
    assert (tour.err, "discounts-student-discount" in tour.out) == ("", True)


def test_a_kill_leaves_nothing_behind(here, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("scratch")))
    program = """
        import os, pathlib
        from casewright.demo.build import create_demo
        create_demo(pathlib.Path("."), lambda done, total: os._exit(9))
    """
    assert subprocess.run([sys.executable, "-c", dedent(program)], cwd=here.root, check=False).returncode == 9
    assert list(here.root.iterdir()) == []


def test_a_run_with_no_flags_takes_every_case(demo):
    assert demo.json("run")["cases"] == 178


def test_the_log_is_imported_and_masked(demo):
    assert demo.json("runs", "show", "production")["cases"] == 24
    assert "invoice for order 9 to [email-" in demo.run("traces", "show", "production", "chat-11").out
