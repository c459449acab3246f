"""A series of runs: what each recorded, what changed at each step, and whether the move is more than noise."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from casewright.runs.records import StoredRun
from tests.support import Workspace, picked

FIXTURES = Path(__file__).parents[1] / "fixtures"


def cases(numbers):
    return [{"id": f"c{n}", "input": str(n), "expected": "yes", "checks": [{"type": "equals"}]} for n in numbers]


@pytest.fixture
def series(here):
    """Twenty cases. The target passes those below the number that its prompt starts with."""
    here.apply(cases(range(20)))
    here.function("counter", 'return "yes" if int(input) < int(prompt.split()[0]) else "no"')
    return here


def run(here, name, passing, *flags, code=0):
    here.write("prompt.md", f"{passing} pass. {{{{input}}}}")
    here.run("run", "--name", name, "--prompt", here.root / "prompt.md", *flags, code=code)


def history(here, *words):
    return {one["run"]: one for one in here.json("runs", "history", *words)["runs"]}


def listed(here, *flags):
    return [one["run"] for one in here.json("runs", "ls", *flags)]


def test_each_step_says_what_changed_and_whether_it_is_more_than_noise(series):
    for name, passing in {"a": 5, "b": 18, "c": 17, "d": 17, "e": 4}.items():
        run(series, name, passing)
    runs = history(series)
    assert [one["pass_rate"] for one in runs.values()] == [0.25, 0.9, 0.85, 0.85, 0.2]
    assert runs["a"]["interval"] == pytest.approx([0.1119, 0.4687], abs=1e-4)
    assert [one["changed"] for one in runs.values()] == [[], ["prompt"], ["prompt"], [], ["prompt"]]
    assert [runs[name]["step"]["verdict"] for name in "bcde"] == ["better", "noise", "noise", "worse"]
    assert runs["c"]["step"]["broken"] == ["c17"]
    text = series.run("runs", "history").out
    assert "b: better, 25% → 90% on 20 shared cases" in text and text.count("▲") == text.count("▼") == 1
    assert list(history(series, "e", "a")) == ["a", "e"]


def test_harder_cases_do_not_look_like_a_worse_target(series):
    run(series, "easy", 20)
    series.apply(cases(range(60)))
    run(series, "hard", 20)
    hard = history(series)["hard"]
    assert (hard["pass_rate"], hard["changed"]) == (pytest.approx(1 / 3), ["cases"])
    assert picked(hard["step"], "verdict", "shared", "difference") == ["noise", 20, 0]


def test_charts_show_the_rates_that_their_conclusion_names(series):
    run(series, "easy", 10)
    series.apply(cases(range(60)))
    run(series, "hard", 18)
    series.run("runs", "history", "-o", series.root / "h.html")
    series.run("runs", "report", "hard", "--against", "easy", "-o", series.root / "c.html")
    for page in ("h.html", "c.html"):
        first = series.read(page).partition('<svg role="img" aria-label="')[2]
        assert first.startswith("Pass rate on the 20 shared cases, in percent. easy: 50%; hard: 90%")
    text = series.run("runs", "history").out
    assert "The cases changed at ┊" in text and "50% → 90% on 20 shared cases" in text.splitlines()[-1]


def test_a_new_crash_is_named_though_the_rate_moved_within_noise(here):
    here.apply(cases(range(20)))
    here.function("t", 'return 1 / (int(input) < int(prompt.split()[0])) and "yes"')
    for name, passing in {"a": 20, "b": 18, "c": 18}.items():
        run(here, name, passing)
    runs = history(here)
    assert picked(runs["b"]["step"], "verdict", "crashed") == ["noise", ["c18", "c19"]]
    assert runs["c"]["step"]["crashed"] == []
    text = here.run("runs", "history").out
    assert "2 new crashes" in text and text.count("It began to crash on 2 cases.") == 2
    here.run("runs", "report", "b", "--against", "a", "-o", here.root / "c.html")
    assert "within noise. It began to crash on 2 cases." in here.read("c.html")
    assert "✗ (crashed: ZeroDivisionError" in here.run("runs", "trials", "a", "b").out
    assert here.run("runs", "history", "--case", "c19").out.count("it crashed: ZeroDivisionError") == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
def test_tables_fit_a_screen_and_keep_a_line_to_a_row_in_a_pipe(series, monkeypatch):
    note = "a long note on what was tried"
    run(series, "a", 5, "--note", note)
    assert len(series.run("runs", "ls").out.splitlines()) == 2
    monkeypatch.setenv("COLUMNS", "80")
    own, screen = os.openpty()
    with os.fdopen(own, "rb", buffering=0) as shown, os.fdopen(screen, "wb"):
        series.spawn("runs", "ls", stdout=screen).communicate()
        lines = shown.read(1 << 16).decode().splitlines()
    assert max(map(len, lines)) <= 80 and f"notes: {note}" in lines[-1]


def test_a_model_its_settings_and_its_cost_are_followed(ten, server):
    ten.model("dear", server, prices={"input": 5000, "output": 10000})
    ten.run("run", "--name", "a", "--target", "m")
    ten.run("run", "--name", "b", "--target", "dear")
    ten.run("run", "--name", "c", "--target", "dear", "--param", "temperature=1")
    a, b, c = history(ten).values()
    assert (b["changed"], c["changed"]) == (["model"], ["settings"])
    assert b["step"]["moved"]["cost"] == pytest.approx([a["cost"], 5 * a["cost"]])
    assert "cost" not in c["step"]["moved"] and "Mean cost" in ten.run("runs", "history").out


def test_trials_that_were_never_made_decide_nothing(series):
    run(series, "a", 20)
    run(series, "b", 20, "--max-calls", "3", code=5)
    b = history(series)["b"]
    assert (b["least"], b["most"], b["step"]["verdict"]) == (0.15, 1, "unknown")
    assert "░" in series.run("runs", "history").out


def test_a_later_grade_changes_a_history_that_was_already_shown(series):
    run(series, "a", 20)
    run(series, "b", 20)
    assert history(series)["b"]["step"]["broken"] == []
    series.run("runs", "grade", "b", "c3", "--verdict", "wrong")
    assert history(series)["b"]["step"]["broken"] == ["c3"]


def test_numbers_of_ones_own_are_plotted_also_below_zero(here):
    here.apply(cases(range(20)))
    here.function("t", 'return {"output": "yes", "metrics": {"margin": int(input) % 2 - int(prompt.split()[0])}}')
    run(here, "a", 9)
    run(here, "b", 3)
    assert history(here)["b"]["step"]["moved_metrics"] == {"margin": [-8.5, -2.5]}
    rows = here.run("runs", "history").out.partition("Mean of margin")[2].partition("\n\n")[0].splitlines()
    later, earlier = (row.index("●") for row in rows if "●" in row)
    assert later > earlier
    here.run("runs", "history", "-o", here.root / "h.html")
    assert here.read("h.html").partition('aria-label="Mean of margin')[2].count("fill:var(--moved") == 1


def test_a_case_says_when_it_began_to_fail(series):
    for name, passing in {"a": 5, "b": 18, "c": 9, "d": 8}.items():
        run(series, name, passing)
    followed = series.json("runs", "history", "--case", "c10")
    assert [one["outcome"] for one in followed["runs"]] == ["failed", "passed", "failed", "failed"]
    assert followed["failing_since"] == "c" and "prompt.md edited" in followed["conclusion"]
    assert series.json("runs", "history", "--case", "c1")["failing_since"] is None
    assert "never passed" in series.run("runs", "history", "--case", "c19").out
    assert "c99" in series.run("runs", "history", "--case", "c99", code=2).err


def test_a_run_records_its_commit_and_its_own_files_leave_the_tree_clean(series):
    run(series, "outside", 5)
    series.git("init")
    series.git("add", "-A")
    series.git("commit", "-m", "First")
    run(series, "a", 5)
    series.run("runs", "grade", "a", "c3", "--verdict", "wrong")
    run(series, "b", 5)
    run(series, "edited", 6)
    series.git("commit", "-am", "Second")
    run(series, "committed", 6)
    runs = history(series)
    assert [one["dirty"] for one in runs.values()] == [None, False, False, True, False]
    assert runs["committed"]["commit"] == series.git("rev-parse", "HEAD").stdout.strip()
    assert [one["changed"] for one in runs.values()] == [[], [], [], ["prompt"], ["commit"]]


def test_runs_are_found_by_eval_target_sample_and_label(series):
    series.function("other", 'return "yes"')
    series.run("dataset", "sample", "-n", "4", "--save", "few")
    nightly = '\n[evals.nightly]\ntarget = "counter"\nlabel = { team = "x" }\n'
    series.write("casewright.toml", series.read("casewright.toml") + nightly)
    run(series, "a", 5, "nightly", "--label", "try=1", "--note", "The first")
    run(series, "b", 5, "--target", "other", "--sample", "few", "--label", "try=2")
    assert listed(series, "--eval", "nightly") == listed(series, "--label", "team=x", "--label", "try=1") == ["a"]
    assert listed(series, "--target", "other") == listed(series, "--sample", "few") == ["b"]
    assert listed(series, "--target", "other", "--label", "try=1") == []
    assert list(history(series, "--label", "try=2")) == ["b"]
    assert all(words in series.run("runs", "ls").out for words in ("prompt.md", "The first", "try=2"))


def test_a_note_and_labels_are_changed_later(series):
    run(series, "a", 5, "--note", "old", "--label", "a=1", "--label", "b=2")
    series.run("runs", "label", "a", "--label", "c=3", "--remove", "a")
    assert picked(history(series)["a"], "note", "labels") == ["old", {"b": "2", "c": "3"}]
    series.run("runs", "label", "a", "--note", "")
    assert history(series)["a"]["note"] is None
    assert "no label 'z'" in series.run("runs", "label", "a", "--remove", "z", code=2).err


def test_a_kind_of_note_still_chooses_cases(series):
    series.run("dataset", "note", "c1", "--kind", "difficult", "-m", "hard")
    for flag in ("--note", "--note-kind"):
        assert series.json("run", flag, "difficult", "--dry-run")["cases"] == 1
    assert series.json("run", "--note", "a difficult prompt", "--dry-run")["cases"] == 20


def test_unrelated_runs_are_left_out_and_said_to_be(series):
    for name in "ab":
        run(series, name, 5, "--id", "c1")
    run(series, "other", 5, "--id", "c2")
    ran = series.run("runs", "history", "--json")
    assert [one["run"] for one in ran.json["runs"]] == ["a", "b"] and "without 1 run" in ran.err
    assert list(history(series, "a")) == ["a", "b"]
    assert history(series, "b", "other")["other"]["step"]["verdict"] == "unknown"


@pytest.mark.parametrize("release", ["release-1", "release-1-runs", "release-2"])
def test_runs_that_a_release_stored_take_part(tmp_path, release):
    old = Workspace(shutil.copytree(FIXTURES / release / "project", tmp_path.resolve() / "project"))
    rates = {one["run"]: one["pass_rate"] for one in old.json("runs", "ls")}
    runs = history(old)
    assert runs and all(one["pass_rate"] == rates[name] and one["commit"] is None for name, one in runs.items())
    name = next(iter(runs))
    before = old.trials(name)
    old.run("runs", "label", name, "--label", "kept=yes")
    assert listed(old, "--label", "kept=yes") == [name] and old.trials(name) == before


def test_listing_after_showing_reads_no_trace(here, monkeypatch):
    here.write("log.jsonl", '{"messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]}\n')
    here.run("traces", "import", here.root / "log.jsonl", "--name", "log")
    here.run("runs", "show", "log")
    monkeypatch.setattr(StoredRun, "trials_at", lambda *_: pytest.fail("the batch was read again"))
    assert listed(here) == ["log"]


def test_the_demo_tells_a_story_and_hides_its_holdout(demo):
    runs = history(demo)
    verdicts = [one["step"]["verdict"] for one in runs.values() if one["step"]]
    assert verdicts == ["noise", "better", "worse", "better", "noise", "worse", "better", "better", "noise"]
    assert runs["router-06"]["pass_rate"] < runs["router-05"]["pass_rate"] - 0.2
    assert len(runs["router-10"]["step"]["broken"]) == 2
    holdout = next(name for name in listed(demo) if "-test-" in name)
    assert "is of test cases" in demo.run("runs", "history", holdout, code=2).err
