"""The gate for a series of edits, which share one chance of keeping something useless. It adds trials in stages."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from statistics import NormalDist

from casewright.gate import wording
from casewright.gate.evidence import Evidence, GateVerdict, Scores, Split, expected_on_test, repeated
from casewright.gate.loop import (
    TOLERATED_DROP,
    Z_NINETY,
    Z_POWER,
    DecisionReason,
    Look,
    conclude,
    error_to_rule_out_gain,
    is_too_small,
    shows_no_harm,
)
from casewright.gate.moves import Moves
from casewright.statistics.intervals import SIGNIFICANCE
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
class TuningPolicy:
    p_to_win: float
    deterministic: bool

    def on_train(self, train: Evidence) -> DecisionReason | None:
        if train.gain < 0 and (self.deterministic or (train.trials >= 2 and train.p_worse <= SIGNIFICANCE)):
            return DecisionReason.WORSE
        if train.p_better > SIGNIFICANCE and is_too_small(train):
            return DecisionReason.NO_WORTHWHILE_GAIN
        return DecisionReason.MAY_BE_NOISE if _is_out_of_reach(train, self.p_to_win) else None

    def on_test(self, train: Evidence, look: Look) -> DecisionReason | None:
        test = look.evidence
        if test.p_better <= CONFIRMATION:
            return DecisionReason.CONFIRMED
        if round(expected_on_test(train, test) * test.cases, 9) < VISIBLE_GAIN:
            return DecisionReason.BETTER if shows_no_harm(look) else None
        return (
            DecisionReason.UNCONFIRMED
            if test.gain >= -TOLERATED_DROP and _is_out_of_reach(test, CONFIRMATION)
            else None
        )

    def error_needed(self, train: Evidence, test: Evidence | None) -> float:
        if test:
            return max(expected_on_test(train, test), -test.gain) / (Z_NINETY + Z_POWER)
        return max(train.gain / (Z_POWER - NormalDist().inv_cdf(self.p_to_win)), error_to_rule_out_gain(train))


@dataclass(frozen=True)
class TuningGate:
    """One round of a tuning."""

    measure: Measure
    error_budget: ErrorBudget = ErrorBudget()
    deterministic: bool = False
    must_pass: Collection[str] = ()
    weights: Mapping[str, float] = field(default_factory=dict)
    watch: Callable[[Evidence], None] = lambda evidence: None
    moves: Callable[[], Moves] | None = None
    """Of the last trials that were measured on each split."""

    def decide(self) -> GateVerdict:
        policy = TuningPolicy(self.error_budget.allowance / len(LOOKS["train"]), self.deterministic)
        found = conclude(policy, self._looks, self.must_pass)
        reason = wording.of_tuning(found, self.error_budget.rounds + 1, deterministic=self.deterministic)
        verdict = found.verdict(reason).with_moves(self.moves()) if self.moves else found.verdict(reason)
        return verdict.adding(wording.scope_of_tuning(found))

    def _looks(self, split: Split) -> Iterator[Look]:
        only = self.deterministic and self.measure(split, 1)
        for trials in LOOKS[split]:
            scores = repeated(only, trials) if only else self.measure(split, trials)
            self.watch(evidence := Evidence.of(split, scores, self.weights, normal_test))
            yield Look(scores, evidence, is_last=trials == MOST_TRIALS)


def likely_trials(train_cases: int) -> float:
    """Of each train case and arm in the mean round, with test's counted in. More cases decide sooner.

    Fitted to the simulation of tunings, over edits from a loss of 10 points to a gain of 10.
    """
    return min(TRIALS_TO_GIVE_UP, max(2, 45 / math.sqrt(max(train_cases, 1))))


def _is_out_of_reach(look: Evidence, bound: float) -> bool:
    """Whether the trials that remain have under one chance in ten of bringing p down to the bound."""
    done = look.trials / MOST_TRIALS
    needed = -NormalDist().inv_cdf(bound) * look.error * math.sqrt(done)
    return look.trials >= TRIALS_TO_GIVE_UP and look.gain + Z_NINETY * look.error * math.sqrt(1 - done) <= needed
