import json
import runpy
import subprocess
import sys
from collections import Counter
from textwrap import dedent

import pytest

import casewright
from casewright.demo.build import create_demo
from tests.support import picked

DEMO_RUN = "first-look"


def ask(demo, message, prompt=""):
    return runpy.run_path(demo.root / "assistant.py")["reply"](f"{prompt}\n\n{message}", message, {})


def test_cases(demo):
    files = [(case.source and case.source.file, case) for case in demo.api.cases()]
    assert Counter(file for file, _ in files) == {"SPECIFICATION.md": 65, "routing.csv": 102, None: 28}
    cases = [case for file, case in files if file == "SPECIFICATION.md"]
    assert len({case.class_ for case in cases}) == 8
    assert all(2 <= len(case.rubric) <= 4 and case.complexity for case in cases)
    assert sum(bool(case.checks) for case in cases) >= 25
    assert len(json.loads(demo.read("samples/smoke.json"))["ids"]) == 16


def test_history(demo):
    status = demo.json("dataset", "status")
    assert status["revision"] >= 10
    assert (status["cases"]["retired"], status["ignored"]) == (1, 1)
    assert sum("rubric" in entry.overrides for entry in demo.dataset.entries()) == 1
    kinds = {row["kind"] for row in demo.json("dataset", "log") if row["type"] == "note"}
    assert kinds == {"graded", "difficult", "rubric-suspect", "observation"}


def test_every_kind_of_drift(demo):
    def place(case):
        """Where its section is now, or is thought to be."""
        section = case if case["state"] == "changed" else case.get("suggestion")
        return section and tuple(section["anchor"]["heading"][-2:])

    drift = demo.json("dataset", "drift")
    found = {case["anchor"]["heading"][-1]: (case["state"], place(case)) for case in drift["cases"]}
    assert found == {
        "Return window": ("changed", ("Returning items", "Return window")),
        "Gift wrapping": ("changed", ("Orders", "Gift wrapping")),
        "Late parcel": ("changed", ("Delivery", "Late parcel")),
        "Too many emails": ("gone", ("Your account", "Unsubscribing from the newsletter")),
        "Broken on arrival": ("gone", ("Returning items", "Broken on arrival")),
        "Student discount": ("gone", None),
    }
    assert {"Click and collect", "Spare parts"} <= {one["anchor"]["heading"][-1] for one in drift["uncovered"]}


def test_only_the_rubric_and_the_expected_answer_restart_cases(demo):
    report = demo.json("dataset", "import", "SPECIFICATION.md", "--why", "Read again", "--dry-run")
    restarted = {demo.api.case(key).source.anchor.heading[-1] for key in report["restarted"]}
    assert restarted == {"Return window", "Gift wrapping"}
    assert (len(report["added"]), len(report["retired"])) == (2, 1)


def test_the_run_is_complete_and_waits_for_a_person(demo):
    summary = demo.json("runs", "show", DEMO_RUN)
    assert picked(summary, "complete", "cases", "graded_by_person") == [True, 72, 0]
    assert all(picked(summary, "passed", "failed", "ungraded"))
    verdicts = Counter(entry.verdict for entry in demo.dataset.entries())
    assert picked(verdicts, "right", "wrong") == picked(summary, "passed", "failed")


def test_editing_the_prompt_changes_a_result(demo):
    edited = demo.write("system/edited.md", demo.read("system/support.md").replace("guaranteed", "due"))
    [after] = demo.api.run("assistant", demo.api.cases("express-cut-off"), prompt=edited).trials
    [before] = [one for one in demo.api.load_run(DEMO_RUN).trials if one.case.id == after.case.id]
    assert (before.grades["c1"], after.grades["c1"]) == ("fail", "pass")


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
    ran = demo.json("run", code=5)  # The default target answers in text, and the agent's cases check its calls.
    assert (ran["cases"], ran["check_errors"]) == (195, 4)


def test_the_log_is_imported_and_masked(demo):
    assert demo.json("runs", "show", "production")["cases"] == 24 + 270
    assert "invoice for order 9 to [email-" in demo.run("traces", "show", "production", "chat-11").out
