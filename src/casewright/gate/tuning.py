"""The gate for a series of edits, which share one chance of keeping something useless. No I/O.

docs/reference/statistics.md gives its error rates, and what it cannot show.
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from statistics import NormalDist

from casewright.base.text import counted
from casewright.gate.evidence import Evidence, GateVerdict, Scores, Split
from casewright.gate.sequential import (
    HARMFUL_DROP,
    TOLERATED_DROP,
    WORTHWHILE_GAIN,
    Z_NINETY,
    Z_POWER,
    chance,
    inconclusive,
    must_pass_verdict,
    repeated,
    seeming_broken,
)
from casewright.statistics.intervals import SIGNIFICANCE, points
from casewright.statistics.permutation import normal_test

ERROR_BUDGET = 0.05
ROUNDS_FOR_HALF = 10
"""These rounds spend half of the budget, and all later ones share the rest."""
LOOKS: dict[Split, tuple[int, ...]] = {"train": (1, 2, 3, 4, 6, 8, 12, 16), "test": (2, 4, 8, 16)}
MOST_TRIALS = 16
TRIALS_TO_GIVE_UP = 6
CONFIRMATION = 0.1
"""The p at which test confirms a gain."""
VISIBLE_GAIN = 1.5
"""In cases. Where test should gain less than this, a real gain would too often leave it unmoved."""

Measure = Callable[[Split, int], Scores]
"""Gives that many trials of the best and of the candidate, all made for this round, since a target may change."""


@dataclass(frozen=True)
class ErrorBudget:
    """What a tuning has spent."""

    rounds: int = 0

    @property
    def allowance(self) -> float:
        """The next round's share of the budget. The shares of any number of rounds add up to less than it."""
        return ERROR_BUDGET * ROUNDS_FOR_HALF / ((self.rounds + ROUNDS_FOR_HALF) * (self.rounds + ROUNDS_FOR_HALF + 1))

    @property
    def spent(self) -> float:
        return ERROR_BUDGET * self.rounds / (self.rounds + ROUNDS_FOR_HALF)


@dataclass(frozen=True)
class TuningGate:
    measure: Measure
    error_budget: ErrorBudget = ErrorBudget()
    deterministic: bool = False
    must_pass: Collection[str] = ()
    weights: Mapping[str, float] = field(default_factory=dict)
    watch: Callable[[Evidence], None] = lambda evidence: None

    def decide(self) -> GateVerdict:
        verdict = self._decide()
        cases = counted(sum(look.cases for look in (verdict.train, verdict.test) if look), "case")
        return replace(verdict, reason=f"{verdict.reason} This is about the {cases} measured, not others like them.")

    def _decide(self) -> GateVerdict:
        bound = self.error_budget.allowance / len(LOOKS["train"])
        for train, failing, last in self._looks("train"):
            if train.p_better <= bound:
                if not failing:
                    return self._consult_holdout(train)
                if blocked := must_pass_verdict(train, None, failing, last):
                    return blocked
            elif train.gain < 0 and (self.deterministic or (train.trials >= 2 and train.p_worse <= SIGNIFICANCE)):
                reason = f"It is worse on train: {train}{chance(train.p_worse, deterministic=self.deterministic)}."
                return GateVerdict("REVERT", reason, train, regressed=True)
            elif train.trials >= 2 and train.p_better > SIGNIFICANCE and _at_best(train) < WORTHWHILE_GAIN:
                return GateVerdict("REVERT", f"No worthwhile gain on train: {train}.", train)
            elif _is_out_of_reach(train, bound):
                break
        finding = f"On train, {train} cannot be told from noise in round {self.error_budget.rounds + 1} of a tuning"
        to_win = train.gain / (Z_POWER - NormalDist().inv_cdf(bound))
        return inconclusive(finding, train, None, max(to_win, (WORTHWHILE_GAIN - train.gain) / (Z_NINETY + Z_POWER)))

    def _consult_holdout(self, train: Evidence) -> GateVerdict:
        won = f"It is better on train: {train}{chance(train.p_better, deterministic=self.deterministic)}"
        for test, failing, last in self._looks("test"):
            # Were the gain general, test would lose the same share of its failures as train did.
            expected = train.gain / (1 - train.base) * (1 - test.base)
            if test.gain < -TOLERATED_DROP and test.p_worse <= SIGNIFICANCE:
                reason = f"{won}; but worse on test: {test}. It has learnt the train cases, not the task."
                return GateVerdict("OVERFIT", reason, train, test, regressed=True)
            if failing:
                if blocked := must_pass_verdict(train, test, failing, last):
                    return blocked
            elif test.p_better <= CONFIRMATION:
                return GateVerdict("KEEP", f"{won}; and test confirms it: {test}.", train, test)
            elif round(expected * test.cases, 9) < VISIBLE_GAIN:
                if _holds(test, last):
                    reason = f"{won}; and test holds: {test}. Too few test cases fail for it to confirm the gain."
                    return GateVerdict("KEEP", reason, train, test)
            elif test.gain >= -TOLERATED_DROP and _is_out_of_reach(test, CONFIRMATION):
                break
        if test.gain < -TOLERATED_DROP:
            finding = f"{won}; but on test, {test} may be harm or noise"
        else:
            finding = f"{won}; but test does not confirm it: {test}, where {points(expected)} was expected"
        return inconclusive(finding, train, test, max(expected, -test.gain) / (Z_NINETY + Z_POWER))

    def _looks(self, split: Split) -> Iterator[tuple[Evidence, Scores, bool]]:
        """At each look: the evidence, the must-pass cases that seem broken, and whether it is the last."""
        only = self.deterministic and self.measure(split, 1)
        for trials in LOOKS[split]:
            scores = repeated(only, trials) if only else self.measure(split, trials)
            self.watch(evidence := Evidence.of(split, scores, self.weights, normal_test))
            yield evidence, seeming_broken(scores, self.must_pass), trials == MOST_TRIALS


def _at_best(look: Evidence) -> float:
    return look.gain + Z_NINETY * look.error


def _is_out_of_reach(look: Evidence, bound: float) -> bool:
    """Whether the trials that remain have under one chance in ten of bringing p down to the bound."""
    done = look.trials / MOST_TRIALS
    needed = -NormalDist().inv_cdf(bound) * look.error * math.sqrt(done)
    return look.trials >= TRIALS_TO_GIVE_UP and look.gain + Z_NINETY * look.error * math.sqrt(1 - done) <= needed


def _holds(test: Evidence, last: bool) -> bool:
    return test.gain >= -TOLERATED_DROP and (last or test.gain - Z_NINETY * test.error > -HARMFUL_DROP)
