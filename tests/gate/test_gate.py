import itertools
import random

import numpy
import pytest
from scipy import stats

from casewright.gate.comparison import gain_verdict
from casewright.statistics.permutation import shuffle_test
from tests.benchmarks import gate as simulation
from tests.model_server import Raw


def test_one_trial_is_mcnemars_exact_test():
    cases = [([0], [1])] * 9 + [([1], [0])] * 2 + [([1], [1])] * 5
    assert shuffle_test(cases).p_better == pytest.approx(stats.binomtest(9, 11, alternative="greater").pvalue)


@pytest.mark.parametrize(("old", "new"), [(0, 4), (1, 3), (3, 2)])
def test_one_case_is_fishers_exact_test(old, new):
    found = shuffle_test([([1] * old + [0] * (4 - old), [1] * new + [0] * (4 - new))])
    table = [[new, 4 - new], [old, 4 - old]]
    expected = [stats.fisher_exact(table, alternative=side).pvalue for side in ("greater", "less")]
    assert [found.p_better, found.p_worse] == pytest.approx(expected)


def test_many_cases_are_a_sum_of_hypergeometrics():
    chance = random.Random(3)
    cases = [[[int(chance.random() < rate) for _ in range(4)] for rate in (0.5, 0.65)] for _ in range(30)]
    total = [1]
    for old, new in cases:
        total = numpy.convolve(total, stats.hypergeom(8, sum(old) + sum(new), 4).pmf(range(5)))
    assert shuffle_test(cases).p_better == pytest.approx(total[sum(sum(new) for _, new in cases) :].sum())


def test_fractional_scores_are_shuffled_with_a_seed():
    chance = random.Random(4)
    old, new = ([round(chance.random() * scale, 2) for _ in range(12)] for scale in (0.7, 1))
    cases = [([one], [other]) for one, other in zip(old, new, strict=True)]
    exact = stats.permutation_test(
        (new, old), lambda x, y: sum(x) - sum(y), permutation_type="samples", alternative="greater"
    )
    assert shuffle_test(cases) == shuffle_test(cases)
    assert shuffle_test(cases).p_better == pytest.approx(exact.pvalue, abs=0.015)


def decided(train, test="", trials=4, **options):
    """A letter for each case: `+` is fixed, `-` is broken, `=` always passes, and `~` passes every other time."""
    patterns = {"+": ([0], [1]), "-": ([1], [0]), "=": ([1], [1]), "~": ([0, 1], [1, 0])}
    scores = {
        split: {
            f"{split}{n}": tuple(list(itertools.islice(itertools.cycle(arm), trials)) for arm in patterns[letter])
            for n, letter in enumerate(letters)
        }
        for split, letters in (("train", train), ("test", test))
        if letters
    }
    return gain_verdict(scores, **options)


@pytest.mark.parametrize(
    ("train", "test", "decision", "is_consulted"),
    [
        ("+" * 9 + "-", "=" * 10, "KEEP", True),
        ("=" * 20, "==", "REVERT", False),
        ("-" * 8, "==", "REVERT", False),
        ("+" * 8, "-" * 8 + "==", "OVERFIT", True),
        ("~" * 3, "==", "INCONCLUSIVE", False),
    ],
)
def test_decisions_and_that_only_a_win_consults_the_holdout(train, test, decision, is_consulted):
    verdict = decided(train, test)
    assert (verdict.decision, verdict.test is not None) == (decision, is_consulted)
    assert (verdict.more_cases is not None) == ("more train cases" in verdict.reason) == (decision == "INCONCLUSIVE")


@pytest.mark.parametrize(("train", "trials"), [("~~~", 4), ("-" + "+" * 12, 1), ("-" + "+" * 12, 4)])
def test_without_a_holdout_nothing_is_called_train(train, trials):
    reason = decided(train, trials=trials, must_pass=["train0"]).reason
    assert "n these cases" in reason and "train" not in reason


def test_one_case_that_is_fixed_every_time_wins_on_train_but_earns_no_keep():
    verdict = decided("+====", "===")
    assert (verdict.train.p_better, verdict.test.cases, verdict.decision) == (pytest.approx(1 / 70), 3, "INCONCLUSIVE")


def test_a_must_pass_case_that_breaks_blocks_a_keep():
    suite = "+" * 8, "-+++" + "=" * 6
    assert [decided(*suite, must_pass=one).decision for one in ([], ["test0"])] == ["KEEP", "REVERT"]


def test_one_trial_of_a_deterministic_target_shows_that_a_must_pass_case_broke():
    found = [decided("-" + "+" * 12, trials=1, must_pass=["train0"], deterministic=one) for one in (False, True)]
    assert [(one.decision, one.train.trials) for one in found] == [("INCONCLUSIVE", 1), ("REVERT", 1)]


@pytest.mark.parametrize("model", [simulation.noisy, simulation.steady])
def test_a_short_simulation_separates_noise_from_gain(model):
    kept = [simulation.simulate(simulation.of_stored_runs(4), model, one, 150)["KEEP"] for one in simulation.CHANGES]
    assert kept[0] < 0.04 and kept[1] > 0.7 and kept[2] < 0.13  # The manual's table has about 1%, 80% and 6%.


def test_compare_gates_stored_runs_and_refuses_what_cannot_be_gated(ten, server):
    server.answer = lambda call: "wrong"
    ten.run("run", "--name", "old", "--no-cache")
    server.answer = lambda call: call.text
    ten.run("run", "--name", "new", "--no-cache")
    assert ten.json("runs", "compare", "old", "new", "--gate")["decision"] == "KEEP"
    assert ten.json("runs", "compare", "new", "old", "--gate", code=1)["decision"] == "REVERT"
    assert "itself" in ten.run("runs", "compare", "new", "new", "--gate", code=2).err
    assert "share cases" in ten.run("runs", "compare", "old", "new", "--gate", "--test", "old", "new", code=2).err

    server.answer = lambda call: Raw({}, 500) if call.text == "q0" else call.text
    ten.run("run", "--name", "void", "--no-cache", code=5)
    assert "no verdict" in ten.run("runs", "compare", "old", "void", "--gate", code=5).err

    server.answer = lambda call: call.text
    ten.run("dataset", "update", "c1", "--set", "expected=other", "--why", "x")
    ten.run("run", "--name", "later")
    assert "the question changed in c1" in ten.run("runs", "compare", "old", "later", "--gate", code=2).err
