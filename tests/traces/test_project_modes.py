"""Failure modes belong to the project, and their rates stay unbiased as traffic grows."""

import csv
import io
import json
import shutil

import pytest

from casewright import Project
from tests.benchmarks import mode_rates as simulation
from tests.support import Workspace
from tests.test_releases import FIXTURES
from tests.tui.driving import aside, piloted, workbench

LINE = "Promises nothing"


def imported(here, batch, answers, start=0, **more):
    rows = [
        {
            "id": f"t{n}",
            "messages": [{"role": "user", "content": f"Refund {n}?"}, {"role": "assistant", "content": answer}],
            **more,
        }
        for n, answer in enumerate(answers, start)
    ]
    here.write(f"{batch}{start}.jsonl", rows)
    here.run("traces", "import", f"{batch}{start}.jsonl", "--name", batch, "--case", "id")


@pytest.fixture
def shop(here, server):
    here.model("m", server)
    server.answer = lambda call: "r1: fail - it gives its word" if "Promised" in call.text else "r1: pass - so"
    here.run("traces", "define", "promises", "--line", LINE, "--description", "It commits the shop.")
    return here


def count(here, *words, code=0):
    return here.json("traces", "count", *words, "--judge", "m", code=code)


def test_a_mode_needs_no_note_and_holds_for_every_batch(shop, server):
    imported(shop, "one", ["Promised.", "No."])
    imported(shop, "two", ["No.", "No.", "Promised."], 2)
    assert count(shop, "one", "promises")["traces"] == ["t0"]
    found = count(shop, "promises")
    assert (sorted(found["traces"]), found["rate"], len(server.calls)) == (["one/t0", "two/t4"], 0.4, 5)
    [mode] = shop.json("traces", "modes")["modes"]
    assert (mode["description"], mode["count"], mode["judge"]["count"]) == ("It commits the shop.", 0, 2)
    assert json.loads(shop.read("failure-modes.json"))["modes"]["promises"]["line"] == LINE


def test_traffic_that_came_after_a_count_has_its_true_weight(shop):
    imported(shop, "prod", ["Promised."] * 50)
    count(shop, "prod", "promises")
    imported(shop, "prod", ["No."] * 50, 50)
    before = shop.json("traces", "modes", "prod")["modes"][0]["judge"]
    assert before["uncovered"] == 50
    assert before["interval"][0] < 0.5
    found = count(shop, "prod", "promises", "--max-calls", 10, code=5)
    assert (found["count"], found["judged"], found["rate"]) == (50, 60, pytest.approx(0.5))


def test_counts_that_were_stored_without_their_chances_are_weighted_too(shop):
    imported(shop, "prod", ["Promised."] * 50)
    count(shop, "prod", "promises")
    imported(shop, "prod", ["No."] * 50, 50)
    count(shop, "prod", "promises", "--max-calls", 10, code=5)
    [path] = shop.root.glob("*/prod/findings.jsonl")
    said = [row for row in map(json.loads, path.read_text().splitlines()) if "attempt" in row]
    grades = [
        {key: row[key] for key in ("attempt", "fingerprint", "judge")}
        | {"grader": "judge", "lines": {"r1": {"passed": not row["found"]}}}
        for row in said
    ]
    path.with_name("counts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in grades))
    path.unlink()
    found = shop.json("traces", "modes", "prod")["modes"][0]["judge"]
    assert (found["judged"], found["rate"]) == (60, pytest.approx(0.5))


def test_a_grade_from_before_a_mode_existed_does_not_correct_it(here):
    imported(here, "prod", ["No."])
    here.run("traces", "note", "prod", "t0", "--verdict", "pass")
    [path] = here.root.glob("*/prod/notes.jsonl")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"at": "2020-01-01T00:00:00.000Z"}) + "\n")
    here.run("traces", "define", "curt", "--check", "min_words=3")
    assert here.json("traces", "count", "curt")["corrected"] is None
    here.run("traces", "note", "prod", "t0", "--mode", "curt")
    assert here.json("traces", "count", "curt")["corrected"]["graded"] == 1


def test_a_count_within_some_metadata_does_not_tilt_the_rate_of_all(shop):
    imported(shop, "prod", ["Promised."] * 10, plan="pro")
    imported(shop, "prod", ["No."] * 30, 10, plan="free")
    assert count(shop, "prod", "promises", "--meta", "plan=pro")["rate"] == 1
    assert count(shop, "prod", "promises", "--max-calls", 6, code=5)["rate"] == pytest.approx(0.25)


@pytest.mark.parametrize("scenario", simulation.SCENARIOS)
def test_simulated_rates_are_unbiased_and_their_intervals_cover(scenario):
    found = simulation.simulate(scenario, 150)
    assert abs(found["bias"]) < 3 * found["error"] < found["pooled"]
    assert found["coverage"] >= 0.92


def test_a_check_that_lacks_its_evidence_is_unknown(here):
    imported(here, "prod", ["Promised.", "No."])
    here.run("traces", "define", "refunds", "--check", '{"type": "max_tokens", "value": 5}')
    found = here.json("traces", "count", "refunds", code=5)
    assert (found["judged"], found["errors"], found["rate"]) == (0, 2, None)
    Project(here.root).commands.traces.define("refunds", check={"type": "not_contains", "value": "Promised"})
    found = here.json("traces", "count", "refunds")
    assert (found["by"], found["traces"], found["calls"]) == ("check", ["t0"], 0)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["define", "x", "--line", "a", "--check", "json_valid"], "exclude each other"),
        (["define", "x", "--check", "contans=a"], "contains"),
        (["define", " "], "needs a name"),
        (["rename", "promise", "x"], "promises"),
        (["count", "promise"], "promises"),
    ],
)
def test_a_slip_is_named_and_changes_nothing(shop, words, said):
    before = shop.read("failure-modes.json")
    assert said in shop.run("traces", *words, code=2).err
    assert shop.read("failure-modes.json") == before


def test_reports_mark_what_the_judge_found(shop):
    imported(shop, "prod", ["Promised.", "No."])
    count(shop, "prod", "promises")
    [found] = shop.json("runs", "show", "prod")["detected"]
    assert (found["mode"], found["by"], found["count"], found["judged"]) == ("promises", "judge", 1, 2)
    for name in ("r.csv", "r.md", "r.html"):
        shop.run("runs", "report", "prod", "-o", name)
    assert [row["modes"] for row in csv.DictReader(io.StringIO(shop.read("r.csv")))] == ["promises (judge)", ""]
    assert "promises (judge)" in shop.run("runs", "show", "prod", "t0").out
    assert "| promises | judge | 1 | 2 |" in shop.read("r.md")
    assert "promises (judge): it gives its word" in shop.read("r.html")


@piloted
async def test_the_grade_pane_shows_it_unless_blind(shop):
    aside(imported, shop, "prod", ["Promised."])
    aside(count, shop, "prod", "promises")
    async with workbench(shop, "grade") as bench:
        assert "promises (judge)" in bench.screen
        await bench.press("B")
        assert "promises" not in bench.screen


def test_one_name_follows_a_failure_into_runs_and_through_a_rename(shop, server):
    imported(shop, "one", ["Promised.", "No."])
    imported(shop, "two", ["Promised."], 2)
    shop.run("traces", "note", "one", "t0", "--mode", "promises")
    shop.run("traces", "note", "two", "t2", "--mode", "vows")
    count(shop, "promises")
    shop.run("traces", "promote", "one", "t0")
    judging = server.answer
    server.answer = lambda call: judging(call) if "Rubric:" in call.text else "Promised."
    shop.run("run", "--target", "m", "--judge", "m", "--name", "later")
    shop.run("traces", "rename", "promises", "vows")
    [mode] = shop.json("traces", "modes")["modes"]
    assert (mode["mode"], mode["line"], mode["count"], mode["judge"]["count"]) == ("vows", LINE, 2, 2)
    [found] = shop.json("runs", "show", "later")["detected"]
    assert (found["mode"], found["count"], found["cases"]) == ("vows", 1, {"failed": 1, "trials": 1})
    shop.run("traces", "define", "curt", "--check", "min_words=3")
    assert shop.json("traces", "count", "later", "curt")["traces"] == ["one-t0"]


def test_two_stored_batches_keep_their_own_lines_until_the_project_chooses(tmp_path):
    here = Workspace(shutil.copytree(FIXTURES / "release-2/project", tmp_path.resolve() / "project"))
    other = shutil.copytree(here.root / "runs/week", here.root / "runs/year")
    name, line = "misses cancellation", "Says so when a train is cancelled"
    (other / "modes.json").write_text(json.dumps({"version": 1, "lines": {name: "Is frank"}}))

    def mode(batch):
        return next(one for one in here.json("traces", "modes", batch)["modes"] if one["mode"] == name)

    assert (mode("week")["line"], mode("week")["judge"]["count"]) == (line, 1)
    assert (mode("year")["line"], mode("year")["judge"]) == ("Is frank", None)
    assert "different lines" in here.run("traces", "modes").err
    here.run("traces", "rubric", "week", name)
    assert (mode("year")["line"], mode("year")["judge"]["count"]) == (line, 1)


def test_doctor_names_a_damaged_file_of_modes(shop):
    shop.write("failure-modes.json", "{")
    assert "failure-modes.json" in shop.run("doctor", code=1).out
