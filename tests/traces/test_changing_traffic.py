"""Trends and alarms stay right while logs are backfilled, things are renamed, and conversations outlast a release."""

import json
import random
from types import SimpleNamespace

import pytest

from casewright.files.project import ProjectFolder, cache_folder
from casewright.operations.traces.previews import preview_import
from casewright.settings import load_settings
from casewright.traces.intake.formats.logs import LogFields
from tests.benchmarks.trend import means
from tests.model_server import Raw
from tests.traces.recordings import lines
from tests.traces.test_watching import SORRY, append, arrive, chats, define, once

MORNING = "2025-12-21T07:30:00"


@pytest.fixture
def checked(here):
    define(here, apology={"check": SORRY})
    return here


@pytest.fixture
def judged(here, server):
    define(here, apology={"line": "It does not apologise."})
    server.answer = lambda call: f"r1: {'fail' if 'Sorry' in call.text else 'pass'} - so"
    return here


def dated(records, day, **more):
    return [one | {"timestamp": f"{day}T10:00:00Z"} | more for one in records]


def imported(here, name, records, *flags, code=0):
    here.write("log.jsonl", records)
    return here.run("traces", "import", "log.jsonl", "--name", name, *flags, code=code)


def turns(here, *answers):
    records = [
        {"s": n, "q": f"Ask {day} {n}", "a": answer, "timestamp": f"2025-12-0{day}T10:00:00Z", "release": release}
        for day, (release, answer) in enumerate(answers, 1)
        for n in range(4)
    ]
    imported(here, "live", records, "--input", "q", "--output", "a", "--session", "s")


def test_an_archive_is_no_rise(checked):
    arrive(checked, dated(chats(0, 120, failing=20), "2025-12-30"))
    once(checked)
    imported(checked, "archive", dated(chats(200, 40, failing=1), "2025-11-01"))
    assert "leaves out 40 traces" in checked.run("traces", "watch", "--once").err
    [mode] = once(checked)["modes"]
    assert (mode["state"], mode["rate"], mode["of"]) == ("steady", 0.05, 120)
    arrive(checked, dated(chats(300, 30, failing=1), "2025-12-31"))
    assert len(once(checked, code=1)["alarms"]) == 1


def test_a_copy_of_a_batch_that_was_asked_for_is_stored_and_the_alarm_counts_it_once(checked):
    records = dated(chats(0, 20, failing=4), "2025-12-30")
    imported(checked, "one", records)
    assert checked.json("traces", "import", checked.write("two.jsonl", lines(records)), "--keep-copies")["added"] == 20
    assert once(checked)["modes"][0]["of"] == 20
    assert "Added 20" in imported(checked, "three", dated(chats(0, 20, failing=4), "2025-12-31")).out


def test_renaming_a_batch_or_a_mode_repeats_nothing(checked):
    append(log := checked.root / "logs/app.jsonl", lines(chats(0, 60) + chats(60, 20, failing=1)))
    once(checked, "--folder", "logs", code=1)
    checked.run("runs", "rename", "logs", "prod")
    checked.run("traces", "rename", "apology", "regret")
    append(log, lines(chats(100, 2, failing=1)))
    [mode] = once(checked, "--folder", "logs")["modes"]
    assert (mode["mode"], mode["traces"], mode["state"]) == ("regret", 2, "raised")
    assert checked.json("traces", "modes")["traces"] == 82
    assert "batch prod" in checked.run("traces", "watch", "logs", "--once", "--folder", "logs", code=2).err


def test_a_folders_records_are_followed_under_any_name_and_other_files_are_named(checked):
    append(checked.root / "logs/app.log", lines(chats(0, 3)))
    append(checked.root / "logs/server.log", b"started\n")
    said = checked.run("traces", "watch", "--once", "--folder", "logs", "--json")
    assert json.loads(said.out)["modes"][0]["traces"] == 3
    assert "server.log" in said.err and "app.log" not in said.err


def test_a_baseline_takes_all_that_was_counted(judged, server):
    judged.model("m", server)
    arrive(judged, chats(0, 40, failing=10))
    judged.run("traces", "count", "apology", "--judge", "m")
    [mode] = once(judged, "--judge", "m", "--daily-calls", 10)["modes"]
    assert (mode["of"], mode["rate"], mode["calls"]) == (40, 0.1, 0)


def test_a_check_that_forbids_reads_every_answer(here):
    define(here, apology={"check": SORRY}, undone={"check": {"type": "contains", "value": "Done"}})
    turns(here, ("v1", "Sorry"), ("v1", "Done"))
    assert {one["mode"]: one["found"] for one in once(here)["modes"]} == {"apology": 4, "undone": 0}
    assert "step 2" in here.run("traces", "show", "live", "0").out


def test_a_conversation_across_a_release_is_put_on_neither(checked):
    turns(checked, ("v1", "Done"), ("v2", "Sorry"))
    imported(checked, "live", dated(chats(10, 5), "2025-11-30", release="v1"))
    checked.run("traces", "count", "apology")
    periods = checked.json("traces", "trend", "apology", "--by", "release")["periods"]
    assert {one["period"]: one["rate"] for one in periods} == {"v1": 0, "v1 → v2": 1}


def test_the_usual_forms_and_fields_of_a_time_are_read(here):
    forms = [20251221073000, "202512210730", "2025-12-21 07:30:00 UTC", "2025-12-21t07:30:00z", 1766302200000]
    forms += ["2025-12-21T08:30:00+01:00[Europe/Paris]", "Sun, 21 Dec 2025 08:30:00 +0100"]
    fields = [*({"timestamp": one} for one in forms), {"ts": MORNING}, {"@timestamp": MORNING}, {"time": 20251221}]
    imported(here, "live", [one | more | {"latency_ms": 1500} for one, more in zip(chats(0, 10), fields, strict=True)])
    traces = here.json("traces", "ls")
    assert [one["time"][:19] for one in traces] == [MORNING] * 9 + ["2025-12-21T00:00:00"]
    assert {one["latency"] for one in traces} == {1.5}


def test_a_times_field_can_be_named_and_one_that_is_not_read_is_quoted(here):
    records = [one | {"when": when} for one, when in zip(chats(0, 2), (MORNING, "21/12/25"), strict=True)]
    assert "'21/12/25'" in imported(here, "live", records, "--time", "when", code=5).err
    assert [one["time"] and one["time"][:19] for one in here.json("traces", "ls")] == [MORNING, None]
    assert "--time" in imported(here, "other", records, "--time", "wen", code=2).err


def test_a_release_of_four_parts_is_no_address(here):
    imported(here, "live", dated(chats(0, 1), "2025-12-30", release="10.2.0.1", peer="10.2.0.7"))
    [trace] = here.json("traces", "ls", "--meta", "release=10.2.0.1")
    assert trace["metadata"]["peer"].startswith("[ip-")


def test_metadata_that_no_trace_has_is_named(checked):
    assert "--git" in checked.run("traces", "trend", "apology", code=2).err
    arrive(checked, dated(chats(0, 2), "2025-12-30", release="v2"))
    assert "key 'relase'" in checked.run("traces", "count", "apology", "--meta", "relase=v2").err
    assert "No trace has release=v22" in checked.run("traces", "watch", "--once", "--meta", "release=v22").err
    assert "No trace has" not in checked.run("traces", "ls", "--meta", "release=v2").err


@pytest.mark.parametrize("size", [5, 20, 200])
def test_a_means_interval_covers_a_long_tail(size):
    points = means(random.Random(2), [1] * 600, [size]).points
    assert 0.93 <= sum(one.interval[0] <= 1.6487 <= one.interval[1] for one in points) / 600 <= 0.98


def test_the_daily_cost_holds_across_restarts(judged, server):
    usage = {"prompt_tokens": 1000, "completion_tokens": 0}
    choice = {"message": {"role": "assistant", "content": "r1: pass - so"}, "finish_reason": "stop"}
    server.answer = lambda call: Raw({"choices": [choice], "usage": usage})
    judged.model("m", server, prices={"input": 100, "output": 0})
    for first in (0, 100, 200):
        arrive(judged, chats(first, 100))
        today = once(judged, "--judge", "m", "--daily-cost", 2, "--daily-calls", 10**6, code=None)["today"]
    assert 5 <= len(server.calls) <= 20
    assert today["cost"] == pytest.approx(0.1 * len(server.calls))


def test_previews_leave_nothing_in_the_cache(here):
    here.write("log.jsonl", chats(0, 2))
    project, listings = ProjectFolder(here.root), []
    context = SimpleNamespace(project=project, settings=load_settings(project))
    for _ in range(2):
        assert preview_import(context, [here.root / "log.jsonl"], LogFields()).traces == 2
        listings.append(sorted(cache_folder().rglob("*")))
    assert listings[0] == listings[1]
