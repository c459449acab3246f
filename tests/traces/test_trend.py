"""A failure mode's rate, errors, latency and cost, period by period."""

import json

import pytest
from scipy.stats import fisher_exact

from casewright.statistics.trend import Moments, fisher
from tests.benchmarks.trend import CHANGED, STEADY, simulated


def chat(name, said="Done.", **more):
    return {"id": name, "messages": [{"role": "user", "content": name}, {"role": "assistant", "content": said}], **more}


def day(number, failures, size=20, **more):
    when = f"2026-03-{number:02}T12:00:00Z"
    return [chat(f"t{number}-{n}", "Sorry." if n < failures else "Done.", timestamp=when, **more) for n in range(size)]


def add(here, name, records):
    here.write(f"{name}.jsonl", "".join(json.dumps(one) + "\n" for one in records).encode())
    here.run("traces", "import", f"{name}.jsonl")


@pytest.fixture
def counted(here):
    """The later batch is imported first, and its release comes first in the alphabet."""
    here.run("init")
    add(here, "late", [one for n in (9, 10) for one in day(n, 12, release="1.10", latency=3)])
    add(here, "early", [one for n in (6, 7, 8) for one in day(n, 1, release="1.9", latency=1)])
    here.run("traces", "define", "gives up", "--check", "not_contains=Sorry")
    here.run("traces", "count", "gives up")
    return here


def test_a_rise_is_placed_by_day_week_and_release(counted):
    for by, periods, first in (
        ("day", [f"2026-03-{n:02}" for n in range(6, 11)], "2026-03-09"),
        ("week", ["2026-03-02", "2026-03-09"], "2026-03-09"),
        ("release", ["1.9", "1.10"], "1.10"),
    ):
        found = counted.json("traces", "trend", "gives up", "--by", by)
        assert [one["period"] for one in found["periods"]] == periods
        assert [(one["period"], one["before"], one["after"]) for one in found["changes"]] == [(first, 0.05, 0.6)]
    assert [(one["traces"], one["rate"]) for one in found["periods"]] == [(60, 0.05), (40, 0.6)]
    assert found["periods"][1]["interval"] == pytest.approx([0.446, 0.737], abs=0.001)
    said = counted.run("traces", "trend", "gives up").out
    assert "It rose from 5.0% to 60%, starting with 2026-03-09." in said
    assert (said.count("●"), said.count("▲")) == (5, 1)
    assert counted.json("traces", "trend", "early", "gives up")["changes"] == []
    assert len(counted.json("traces", "trend", "gives up", "--since", "2026-03-08")["periods"]) == 3


def test_what_nobody_judged_is_unknown_and_what_has_no_time_is_left_out(counted):
    add(counted, "new", [*day(11, 0), chat("undated")])
    found = counted.json("traces", "trend", "gives up")
    assert found["periods"][-1] == {"period": "2026-03-11", "traces": 20, "measured": 0, "rate": None, "interval": None}
    assert ([one["period"] for one in found["changes"]], found["left_out"]) == (["2026-03-09"], 1)
    result = counted.run("traces", "trend", "gives up")
    assert "Unknown in 1 period" in result.out
    assert "1 trace without a recorded time" in result.err


def test_latency_cost_and_errors(counted):
    add(counted, "down", day(11, 0, error="timeout"))
    latency = counted.json("traces", "trend", "latency")
    assert [one["mean"] for one in latency["periods"]] == [1, 1, 1, 3, 3, None]
    assert [one["period"] for one in latency["changes"]] == ["2026-03-09"]
    assert [one["period"] for one in counted.json("traces", "trend", "errors")["changes"]] == ["2026-03-11"]
    assert {one["mean"] for one in counted.json("traces", "trend", "cost")["periods"]} == {None}


def test_releases_without_times_are_in_natural_order(here):
    here.run("init")
    add(here, "log", [chat(name, release=name) for name in ("v1.10", "v2", "v1.9")])
    found = here.json("traces", "trend", "errors", "--by", "release")
    assert [one["period"] for one in found["periods"]] == ["v1.9", "v1.10", "v2"]
    assert "no trace has a recorded time" in here.run("traces", "trend", "errors", code=2).err


def test_a_mistyped_mode_or_key_is_refused(counted):
    assert "gives up" in counted.run("traces", "trend", "give up", code=2).err
    assert "release" in counted.run("traces", "trend", "gives up", "--by", "relase", code=2).err


@pytest.mark.parametrize(
    ("name", "series"),
    [("30%, 2 releases of 500", 2000), ("1%, 28 days of 5 to 300", 100), ("latency, 28 days of 3 to 200", 100)],
)
def test_false_alarms_are_held_over_all_the_places_tried(name, series):
    assert sum(map(bool, simulated(STEADY[name], series))) <= 0.05 * series


@pytest.mark.parametrize("name", CHANGED)
def test_a_real_change_is_found_where_it_is(name):
    assert sum(any(abs(one - 14) <= 1 for one in days) for days in simulated(CHANGED[name], 30)) >= 23


@pytest.mark.parametrize(("a", "b", "c", "d"), [(9, 1, 2, 8), (5, 0, 0, 300), (700, 9300, 600, 9400), (0, 5, 0, 5)])
def test_the_exact_test_agrees_with_scipy(a, b, c, d):
    wanted = min(1, 2 * fisher_exact([[a, b], [c, d]], alternative="greater").pvalue)
    assert fisher(Moments(c + d, c, c), Moments(a + b, a, a)) == pytest.approx(wanted)


def test_a_change_of_judge_is_pointed_out(counted, server):
    server.answer = lambda call: "r1: pass - fine"
    counted.run("traces", "define", "rude", "--line", "Is polite.")
    for judge, batch in (("one", "early"), ("other", "late")):
        assert "different judges" not in counted.run("traces", "trend", "rude").err
        counted.model(judge, server, model=judge)
        counted.run("traces", "count", batch, "rude", "--judge", judge, "--max-calls", 3, code=5)
    assert "different judges" in counted.run("traces", "trend", "rude").err
