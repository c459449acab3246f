"""The gate's one loop: look at train until the evidence decides, and measure test only after a win."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from statistics import fmean
from typing import Protocol

from casewright.gate.evidence import Decision, Evidence, GateVerdict, Scores, Split
from casewright.statistics.intervals import SIGNIFICANCE

WORTHWHILE_GAIN = 0.05
TOLERATED_DROP = 0.02
HARMFUL_DROP = 0.05
Z_SIGNIFICANT, Z_NINETY, Z_POWER = 1.96, 1.28, 0.84
# A must-pass case is broken when it loses half its score over this many trials, or more.
BROKEN_DROP, TRIALS_TO_REPRODUCE = 0.5, 4
AMPLE_TRIALS = 8
"""With this many of each case, only more cases are worth advising."""


class DecisionReason(Enum):
    """Why the gate decided as it did."""

    BETTER = auto()  # On train, and test shows no harm if there is one.
    CONFIRMED = auto()  # Better on test too.
    WORSE = auto()
    NO_WORTHWHILE_GAIN = auto()
    BREAKS_MUST_PASS = auto()
    WORSE_ON_TEST = auto()
    MAY_BE_NOISE = auto()
    MAY_BREAK_MUST_PASS = auto()
    MAY_HARM_TEST = auto()
    UNCONFIRMED = auto()
    # These come from the interval, which only a comparison has.
    NO_GAIN_SEEN = auto()
    MAY_NOT_GENERALISE = auto()
    MAY_BE_OVERFIT = auto()

    @property
    def decision(self) -> Decision:
        match self:
            case DecisionReason.BETTER | DecisionReason.CONFIRMED:
                return "KEEP"
            case (
                DecisionReason.WORSE
                | DecisionReason.NO_WORTHWHILE_GAIN
                | DecisionReason.NO_GAIN_SEEN
                | DecisionReason.BREAKS_MUST_PASS
            ):
                return "REVERT"
            case DecisionReason.WORSE_ON_TEST:
                return "OVERFIT"
        return "INCONCLUSIVE"


@dataclass(frozen=True)
class Conclusion:
    """The facts of a verdict, before they are put into words."""

    basis: DecisionReason
    train: Evidence
    test: Evidence | None = None
    broken: int = 0
    """How many must-pass cases seem broken. They go unnamed, since they may be test cases."""
    more_cases: int | None = None

    def verdict(self, reason: str) -> GateVerdict:
        regressed = self.basis in (DecisionReason.WORSE, DecisionReason.WORSE_ON_TEST, DecisionReason.BREAKS_MUST_PASS)
        return GateVerdict(self.basis.decision, reason, self.train, self.test, self.more_cases, regressed)


@dataclass(frozen=True)
class Look:
    """One split, after some number of trials."""

    scores: Scores
    evidence: Evidence
    is_last: bool


Looks = Callable[[Split], Iterable[Look]]
"""The loop takes no more than it needs, so trials can be made on demand. There may be no test cases."""


class Policy(Protocol):
    """Where a comparison and a tuning differ. A basis ends the loop, and None asks for the next look."""

    @property
    def p_to_win(self) -> float: ...

    def on_train(self, train: Evidence) -> DecisionReason | None:
        """For a look that is no win."""

    def on_test(self, train: Evidence, look: Look) -> DecisionReason | None:
        """For a look that shows no certain harm, and no broken must-pass case."""

    def error_needed(self, train: Evidence, test: Evidence | None) -> float:
        """The standard error at which the last split that was looked at would decide."""


def conclude(policy: Policy, looks: Looks, must_pass: Collection[str] = ()) -> Conclusion:
    for look in looks("train"):
        train, broken = look.evidence, _seeming_broken(look.scores, must_pass)
        if train.p_better > policy.p_to_win:
            basis = policy.on_train(train)
        elif broken:
            basis = _on_broken(look, broken)
        else:
            return _consult_holdout(policy, train, looks("test"), must_pass)
        if basis:
            break
    return _with_advice(policy, Conclusion(basis or DecisionReason.MAY_BE_NOISE, train, None, len(broken)))


def _consult_holdout(policy: Policy, train: Evidence, looks: Iterable[Look], must_pass: Collection[str]) -> Conclusion:
    found = Conclusion(DecisionReason.BETTER, train)
    for look in looks:
        test, broken = look.evidence, _seeming_broken(look.scores, must_pass)
        has_dropped = test.gain < -TOLERATED_DROP
        if has_dropped and test.p_worse <= SIGNIFICANCE:
            basis: DecisionReason | None = DecisionReason.WORSE_ON_TEST
        else:
            basis = _on_broken(look, broken) if broken else policy.on_test(train, look)
        undecided = DecisionReason.MAY_HARM_TEST if has_dropped else DecisionReason.UNCONFIRMED
        found = Conclusion(basis or undecided, train, test, len(broken))
        if basis:
            break
    return _with_advice(policy, found)


def _seeming_broken(scores: Scores, must_pass: Collection[str]) -> Scores:
    guarded = {key: scores[key] for key in must_pass if key in scores}
    return {key: (old, new) for key, (old, new) in guarded.items() if fmean(old) - fmean(new) >= BROKEN_DROP}


def _on_broken(look: Look, broken: Scores) -> DecisionReason | None:
    """None while more trials could still clear the cases."""
    alone = (Evidence.of(look.evidence.split, {key: one}) for key, one in broken.items())
    if any(one.p_worse <= SIGNIFICANCE for one in alone):
        return DecisionReason.BREAKS_MUST_PASS
    if not look.is_last:
        return None
    return (
        DecisionReason.BREAKS_MUST_PASS
        if look.evidence.trials >= TRIALS_TO_REPRODUCE
        else DecisionReason.MAY_BREAK_MUST_PASS
    )


def _with_advice(policy: Policy, found: Conclusion) -> Conclusion:
    if found.basis not in (DecisionReason.MAY_BE_NOISE, DecisionReason.MAY_HARM_TEST, DecisionReason.UNCONFIRMED):
        return found
    last = found.test or found.train
    return replace(found, more_cases=more_cases(last.cases, last.error, policy.error_needed(found.train, found.test)))


def more_cases(cases: int, error: float, error_needed: float) -> int:
    """The error falls with the square root of the number of cases."""
    exact = max(cases * ((error / error_needed) ** 2 - 1), cases / 4, 5)
    step: int = 5 * 10 ** max(0, math.floor(math.log10(exact)) - 1)
    return math.ceil(exact / step) * step


def is_too_small(train: Evidence) -> bool:
    """Whether the gain is not worthwhile, even at best."""
    return train.trials >= 2 and train.gain + Z_NINETY * train.error < WORTHWHILE_GAIN


def error_to_rule_out_gain(train: Evidence) -> float:
    return (WORTHWHILE_GAIN - train.gain) / (Z_NINETY + Z_POWER)


def shows_no_harm(look: Look) -> bool:
    test = look.evidence
    return test.gain >= -TOLERATED_DROP and (look.is_last or test.gain - Z_NINETY * test.error > -HARMFUL_DROP)
