import random

import pytest
from scipy.stats import binomtest

from casewright.statistics.intervals import clustered_interval, paired_interval
from tests.benchmarks.calibration import coverage


@pytest.mark.parametrize(("passes", "cases"), [(0, 5), (3, 10), (40, 40), (77, 154)])
def test_one_trial_of_each_case_gives_wilsons_interval(passes, cases):
    expected = binomtest(passes, cases).proportion_ci(method="wilson")
    assert clustered_interval([(n < passes, 1) for n in range(cases)]) == pytest.approx(expected)


def test_repeating_the_same_answers_does_not_narrow_the_interval():
    assert clustered_interval([(8 * (n % 2), 8) for n in range(20)]) == clustered_interval(
        [(n % 2, 1) for n in range(20)]
    )


def test_the_interval_covers_the_rate_when_trials_of_a_case_are_alike():
    chance, covered = random.Random(1), 0
    for _ in range(500):
        skills = [chance.betavariate(0.6, 0.3) for _ in range(40)]
        low, high = clustered_interval([(sum(chance.random() < skill for _ in range(5)), 5) for skill in skills])
        covered += low <= 2 / 3 <= high
    assert covered / 500 >= 0.93


def test_a_few_cases_that_agree_do_not_prove_equality():
    low, high = paired_interval([0] * 10)
    assert -0.25 < low < -0.1 and high == -low


def test_the_corrected_rate_covers_where_the_judges_does_not():
    corrected, raw, _ = coverage(true_rate=0.6, sensitivity=0.95, specificity=0.7, repeats=600)
    assert corrected >= 0.93
    assert raw < 0.05
