"""A small, seeded form of `tests/benchmarks/prompt_coverage.py`."""

import pytest

from tests.benchmarks.prompt_coverage import simulated


@pytest.mark.parametrize("shape", [{}, {"guarded": 30, "needy": 30}, {"guarded": 30, "needy": 100}])
def test_guards_are_found_for_a_quarter_of_a_run_each(shape):
    figures = simulated(6, **shape)
    assert figures["found"] >= 0.95
    assert figures["wrongly guarded"] <= 0.02
    assert figures["calls"] <= 1000
    assert figures["after an edit"] < figures["calls"] / 3


def test_guards_that_fail_half_of_the_time_are_seldom_called_unguarded():
    figures = simulated(3, weak=True)
    assert figures["wrongly unguarded"] <= 0.15
    assert figures["found"] >= 0.5
    assert figures["wrongly guarded"] <= 0.02


@pytest.mark.parametrize("shape", [{"failing": 15}, {"flaky": 10}, {"each": 3}, {"twins": 4}, {"exceptions": 6}])
def test_harder_suites_do_not_mislead_it(shape):
    figures = simulated(8, **shape)
    assert figures["found"] >= 0.95
    assert figures["wrongly guarded"] <= 0.02
