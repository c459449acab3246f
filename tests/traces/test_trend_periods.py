"""Whether a rate changed does not depend on the periods that it is drawn in."""

import pytest

from tests.benchmarks.trend import found_by_width
from tests.traces.test_trend import add, chat


def traffic(here, failing):
    """120 traces over 24 days, each with its own number and one of two releases."""
    here.run("init")
    when = [{"timestamp": f"2026-03-{2 + n // 5:02}T12:00:00Z", "release": n // 60, "number": n} for n in range(120)]
    add(here, "log", [chat(f"t{n}", "Sorry." if n in failing else "Done.", **one) for n, one in enumerate(when)])
    here.run("traces", "define", "gives up", "--check", "not_contains=Sorry")
    here.run("traces", "count", "gives up")


@pytest.mark.parametrize("by", ["release", "week", "day", "number"])
def test_a_rise_is_found_in_periods_of_any_width(here, by):
    traffic(here, {0, 20, 40, *range(62, 120, 3)})
    [change] = here.json("traces", "trend", "gives up", "--by", by)["changes"]
    assert change["before"] < 0.09 and change["after"] > 0.3


def test_what_the_data_cannot_tell_is_not_called_no_change(here):
    traffic(here, {0, 20, 40, *range(62, 120, 8)})
    said = " ".join(here.run("traces", "trend", "gives up").out.split())
    assert "cannot tell whether it changed: 5.0% (1.7%–14%) before 2026-03-14, and 13% (6.9%–24%) from then on" in said


def test_narrow_periods_find_as_much_as_wide_ones_with_no_more_false_alarms():
    found = found_by_width([0.05] * 60 + [0.33] * 60, 40)
    assert min(found.values()) >= max(0.7, max(found.values()) - 0.15)
    assert max(found_by_width([0.3] * 120, 40).values()) <= 0.05
