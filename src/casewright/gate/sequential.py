"""The gate for one comparison: look until the evidence decides, and consult the holdout only after a win on train.

docs/reference/statistics.md gives its error rates, and what it cannot show.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from casewright.base.text import counted
from casewright.gate.evidence import Evidence, GateVerdict, Scores, Split
from casewright.statistics.intervals import SIGNIFICANCE

TRAIN_LOOKS, TEST_LOOKS = (1, 2, 4, 8), (2, 4, 8)
WORTHWHILE_GAIN = 0.05
TOLERATED_DROP = 0.02
HARMFUL_DROP = 0.05
Z_SIGNIFICANT, Z_NINETY, Z_POWER = 1.96, 1.28, 0.84
# A must-pass case is broken when it loses half its score over this many trials, or more.
BROKEN_DROP, TRIALS_TO_REPRODUCE = 0.5, 4


@dataclass(frozen=True)
class Gate:
    measure: Callable[[Split, int], Scores]
    """Gives that many trials of each arm on a split, making whichever are missing."""
    train_looks: Sequence[int] = TRAIN_LOOKS
    test_looks: Sequence[int] = TEST_LOOKS
    """Empty when there is no holdout."""
    deterministic: bool = False
    """One trial then stands for any number, since more would repeat it."""
    must_pass: Collection[str] = ()
    weights: Mapping[str, float] = field(default_factory=dict)
    watch: Callable[[Evidence], None] = lambda evidence: None

    def decide(self) -> GateVerdict:
        verdict = self._decide()
        if self.test_looks:
            return verdict
        plain = re.sub("([Oo]n) train", r"\1 these cases", verdict.reason).replace("more train cases", "more cases")
        return replace(verdict, reason=plain)  # Without a holdout, nothing is called train.

    def _decide(self) -> GateVerdict:
        for train, failing, last in self._looks("train", self.train_looks):
            if train.p_better <= SIGNIFICANCE:
                if not failing:
                    return self._consult_holdout(train)
                if blocked := must_pass_verdict(train, None, failing, last):
                    return blocked
            elif train.p_worse <= SIGNIFICANCE or (self.deterministic and train.gain < 0):
                reason = f"It is worse on train: {train}{chance(train.p_worse, deterministic=self.deterministic)}."
                return GateVerdict("REVERT", reason, train, regressed=True)
            elif train.trials >= 2 and train.gain + Z_NINETY * train.error < WORTHWHILE_GAIN:
                return GateVerdict("REVERT", f"No worthwhile gain on train: {train}.", train)
        needed = max(train.gain / (Z_SIGNIFICANT + Z_POWER), (WORTHWHILE_GAIN - train.gain) / (Z_NINETY + Z_POWER))
        return inconclusive(f"On train, {train} cannot be told from noise", train, None, needed)

    def _consult_holdout(self, train: Evidence) -> GateVerdict:
        won = f"better on train: {train}{chance(train.p_better, deterministic=self.deterministic)}"
        if not self.test_looks:
            return GateVerdict("KEEP", f"It is {won}. No holdout was consulted.", train)
        for test, failing, last in self._looks("test", self.test_looks):
            if test.gain < -TOLERATED_DROP and test.p_worse <= SIGNIFICANCE:
                reason = f"It is {won}; but worse on test: {test}."
                return GateVerdict("OVERFIT", reason, train, test, regressed=True)
            if failing:
                if blocked := must_pass_verdict(train, test, failing, last):
                    return blocked
            elif test.gain >= -TOLERATED_DROP and (last or test.gain - Z_NINETY * test.error > -HARMFUL_DROP):
                return GateVerdict("KEEP", f"It is {won}; and test shows no harm: {test}.", train, test)
        needed = -test.gain / (Z_SIGNIFICANT + Z_POWER)
        return inconclusive(f"It is {won}; but on test, {test} may be harm or noise", train, test, needed)

    def _looks(self, split: Split, looks: Sequence[int]) -> Iterator[tuple[Evidence, Scores, bool]]:
        """At each look: the evidence, the must-pass cases that seem broken, and whether it is the last."""
        for trials in looks:
            scores = self.measure(split, 1 if self.deterministic else trials)
            scores = repeated(scores, trials) if self.deterministic else scores
            evidence = Evidence.of(split, scores, self.weights)
            self.watch(evidence)
            yield evidence, seeming_broken(scores, self.must_pass), trials == looks[-1]


def chance(p: float, *, deterministic: bool) -> str:
    return "" if deterministic else f", p {'< 0.001' if p < 0.001 else f'= {p:.3f}'}"


def repeated(scores: Scores, times: int) -> Scores:
    """A deterministic target's one trial, as many times as it would come."""
    return {key: ([old[0]] * times, [new[0]] * times) for key, (old, new) in scores.items()}


def seeming_broken(scores: Scores, must_pass: Collection[str]) -> Scores:
    guarded = {key: scores[key] for key in must_pass if key in scores}
    return {key: (old, new) for key, (old, new) in guarded.items() if fmean(old) - fmean(new) >= BROKEN_DROP}


def must_pass_verdict(train: Evidence, test: Evidence | None, failing: Scores, last: bool) -> GateVerdict | None:
    """None while more trials could still clear the cases. They go unnamed, since they may be in the holdout."""
    look, which = test or train, counted(len(failing), "must-pass case")
    certain = any(Evidence.of(look.split, {key: one}).p_worse <= SIGNIFICANCE for key, one in failing.items())
    if certain or (last and look.trials >= TRIALS_TO_REPRODUCE):
        reason = f"It is better on train, {train}, but it reproducibly breaks {which}."
        return GateVerdict("REVERT", reason, train, test, regressed=True)
    if last:
        reason = f"It is better on train, but may break {which}. {TRIALS_TO_REPRODUCE} trials of each would tell."
        return GateVerdict("INCONCLUSIVE", reason, train, test)
    return None


def more_cases(cases: int, error: float, error_needed: float) -> int:
    """The error falls with the square root of the number of cases."""
    exact = max(cases * ((error / error_needed) ** 2 - 1), cases / 4, 5)
    step: int = 5 * 10 ** max(0, math.floor(math.log10(exact)) - 1)
    return math.ceil(exact / step) * step


def inconclusive(finding: str, train: Evidence, test: Evidence | None, error_needed: float) -> GateVerdict:
    look = test or train
    more = more_cases(look.cases, look.error, error_needed)
    trials = f", or more trials than {look.trials}" if look.trials < TRAIN_LOOKS[-1] else ""
    reason = f"{finding}. About {more:,} more {look.split} cases would decide it{trials}."
    return GateVerdict("INCONCLUSIVE", reason, train, test, more)
