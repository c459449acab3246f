import random
from collections import Counter

import pytest
from scipy.stats import binomtest

from casewright.statistics.balance import Balance
from casewright.statistics.intervals import clustered_interval, paired_interval
from casewright.statistics.ranking import arms_behind
from casewright.statistics.weighting import weighted_change, weighted_rate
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


def test_more_arms_ask_for_more_evidence():
    pair = {"a": dict.fromkeys(range(7), 1), "b": dict.fromkeys(range(7), 0)}
    assert arms_behind(pair) == {"b"}
    assert arms_behind(pair | dict.fromkeys("cdefgh", pair["a"])) == set()


def test_the_weighted_intervals_cover_the_truth():
    chance, kinds = random.Random(1), {"big": (700, 0.5, 0.7), "mid": (250, 0.95, 0.8), "small": (50, 0.2, 0.2)}
    balance = Balance(weights={f"{kind} {n}": size / 15 for kind, (size, *_) in kinds.items() for n in range(15)})
    before, after = (sum(one[0] * one[side] for one in kinds.values()) / 1000 for side in (1, 2))
    covered = Counter()
    for _ in range(400):
        seen = {case: [chance.random() < p for p in kinds[case.split()[0]][1:]] for case in balance.weights}
        low, high = weighted_rate(balance, {case: (old, old) for case, (old, _) in seen.items()}).interval
        covered["rate"] += low <= before <= high
        low, high = weighted_change(balance, seen).interval
        covered["change"] += low <= after - before <= high
    assert all(0.92 <= count / 400 <= 0.995 for count in covered.values()), covered
