import itertools
import random

import pytest

from casewright.gate.tuning import ERROR_BUDGET, ErrorBudget, TuningGate
from casewright.statistics.permutation import normal_test, shuffle_test
from tests.benchmarks import tuning as simulation

PATTERNS = {
    "+": ([0], [1]),
    "-": ([1], [0]),
    "=": ([1], [1]),
    "x": ([0], [0]),
    "h": ([0.25], [0.75]),
    "~": ([0, 1], [1, 0]),
}


def decided(train, test="", **options):
    """A letter for each case, which gives its scores under the best and the candidate. Also gives what was asked."""
    asked = []

    def measure(split, trials):
        asked.append((split, trials))
        return {
            f"{split}{n}": tuple(list(itertools.islice(itertools.cycle(arm), trials)) for arm in PATTERNS[letter])
            for n, letter in enumerate(train if split == "train" else test)
        }

    return TuningGate(measure, **options).decide(), asked


@pytest.mark.parametrize(
    ("train", "test", "decision", "said"),
    [
        ("++++xx==", "++x===", "KEEP", "test confirms it"),
        ("hhhhxx==", "hhx===", "KEEP", "test confirms it"),
        ("++++xx==", "xxx===", "INCONCLUSIVE", "does not confirm it"),
        ("++++xx==", "x=====", "KEEP", "would fix fewer than 2 test cases"),
        ("++++xx==", "--====", "OVERFIT", "worse on test"),
        ("=" * 20, "", "REVERT", "No worthwhile gain"),
        ("-" * 8, "", "REVERT", "worse on train"),
        ("~~~", "", "INCONCLUSIVE", "more train cases"),
    ],
)
def test_decisions_and_that_only_a_win_consults_the_holdout(train, test, decision, said):
    verdict, asked = decided(train, test)
    assert (verdict.decision, said in verdict.reason, asked[-1][0] == "test") == (decision, True, bool(test))


def test_any_number_of_rounds_stays_within_the_budget():
    shares = [ErrorBudget(rounds).allowance for rounds in range(1000)]
    assert sum(shares) == pytest.approx(ErrorBudget(1000).spent)
    assert sum(shares[:10]) == pytest.approx(ERROR_BUDGET / 2) and sum(shares) < ERROR_BUDGET


def test_a_late_round_needs_more_evidence():
    assert [decided("+x==", "+=", error_budget=ErrorBudget(rounds))[0].train.trials for rounds in (0, 50)] == [6, 12]


def test_a_must_pass_case_that_breaks_blocks_a_keep():
    assert [decided("+" * 8, "-++++==", must_pass=one)[0].decision for one in ([], ["test0"])] == ["KEEP", "REVERT"]


def test_a_deterministic_target_is_tried_once():
    verdict, asked = decided("+====", "+==", deterministic=True, error_budget=ErrorBudget(3))
    assert (verdict.decision, asked) == ("KEEP", [("train", 1), ("test", 1)])


def test_the_normal_approximation_is_near_the_exact_shuffle():
    chance = random.Random(3)
    cases = [[[int(chance.random() < rate) for _ in range(8)] for rate in (0.5, 0.6)] for _ in range(70)]
    near, exact = normal_test(cases), shuffle_test(cases)
    assert (near.error, near.p_better) == (exact.error, pytest.approx(exact.p_better, rel=0.25))


@pytest.mark.parametrize("model", [simulation.Noisy, simulation.Steady])
def test_a_short_simulation_separates_noise_from_gain(model):
    changes = (0, 0), (10, 10), (10, 0)
    nothing, gain, train_alone = (simulation.first_round(model, simulation.whole, 30, *one)[0] for one in changes)
    assert nothing == 0 and gain > 0.85 and train_alone < 0.45
