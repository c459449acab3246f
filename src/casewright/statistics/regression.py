"""Telling a regression from noise, by asking for more trials only where they could settle it. No I/O."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

Passes = Mapping[str, Sequence[bool]]
MeasurePasses = Callable[[Mapping[str, int]], Passes]
"""Brings each of these cases up to that many trials, and gives the outcomes of every case so far."""

BASELINE_TRIALS = (4, 8)
"""The first number is enough if no case varied."""
RERUNS = (2, 4, 10)
"""A flipped case is brought up to each of these numbers of trials in turn, until it passes once."""
REQUIRED_TRIALS = 4
LOOKS = ((1, 0.2, math.inf), (2, 0.6, 2.9), (4, 1.3, 2.6), (8, 2.3, 2.3))
"""The trials of every case; the fall, in standard errors, below which it is noise; and that from which it is real."""


class PassCount(NamedTuple):
    """How one case did."""

    passed: int
    trials: int

    @classmethod
    def of(cls, passes: Sequence[bool]) -> "PassCount":
        return cls(sum(passes), len(passes))

    @property
    def varies(self) -> bool:
        return 0 < self.passed < self.trials

    @property
    def is_perfect(self) -> bool:
        return self.passed == self.trials

    def __str__(self) -> str:
        return f"{self.passed}/{self.trials}"


UNSEEN = PassCount(0, 0)


@dataclass(frozen=True)
class BaselineComparison:
    """What became of the cases since the baseline."""

    before: Mapping[str, PassCount]
    after: Mapping[str, PassCount]
    """With the reruns."""
    trials: int
    """How many every case had."""
    case_rates: Mapping[str, tuple[float, float]]
    """Before and after. The reruns of single cases are left out, since they would weigh on it."""
    fell: bool
    """The pass rate is lower by more than noise explains."""
    broken: list[str]
    """Passed every trial of the baseline, and no trial now."""
    unmet: list[str]
    """Required, and did not pass."""

    @property
    def rates(self) -> tuple[float, float]:
        old, new = map(fmean, zip(*self.case_rates.values(), strict=True))
        return old, new

    @property
    def regressed(self) -> bool:
        return bool(self.fell or self.broken or self.unmet)

    @property
    def flaky(self) -> list[str]:
        """Both passed and failed, now or in the baseline."""
        varied = (case for case, now in self.after.items() if now.varies or self.before.get(case, UNSEEN).varies)
        return [case for case in varied if case not in self.unmet]

    @property
    def fixed(self) -> list[str]:
        return [case for case, was in self.before.items() if not was.passed and self.after[case].is_perfect]


def measure_baseline(
    cases: Collection[str], measure: MeasurePasses, trials: int, *, steady: bool
) -> dict[str, PassCount]:
    """Every later build is weighed against it, so it is measured more often than they are."""
    for count in (1,) if steady else BASELINE_TRIALS:
        shown = _pass_counts(measure(dict.fromkeys(cases, max(count, trials))))
        if not any(one.varies for one in shown.values()):
            break
    return shown


def compare_with_baseline(
    before: Mapping[str, PassCount],
    measure: MeasurePasses,
    trials: int = 1,
    *,
    required: Collection[str] = (),
    steady: bool = False,
) -> BaselineComparison:
    """A required case need not be in the baseline. A `steady` target always answers alike, so nothing is rerun."""
    cases = [*before, *(case for case in required if case not in before)]
    passes = measure(dict.fromkeys(cases, trials))
    unmet = [case for case in required if not all(passes[case])]
    if unmet and not steady:  # One failure may be noise, and a second is not taken for it.
        passes = measure(dict.fromkeys(unmet, max(trials, REQUIRED_TRIALS)))
        unmet = [case for case in unmet if passes[case].count(False) > 1]
    broken = [case for case, was in before.items() if was.is_perfect and not any(passes[case])]
    for count in () if steady else RERUNS:
        passes = measure(dict.fromkeys(broken, count)) if broken else passes
        broken = [case for case in broken if not any(passes[case])]
    fell = False
    for count, noise, real in () if steady or broken or unmet else LOOKS:
        if count > trials:
            passes, trials = measure(dict.fromkeys(cases, count)), count
        fall = _fall(before, _pass_counts(passes, trials))
        if (fell := fall >= real) or fall < noise:
            break
    return BaselineComparison(
        before, _pass_counts(passes), trials, _rates(before, _pass_counts(passes, trials)), fell, broken, unmet
    )


def _pass_counts(passes: Passes, trials: int | None = None) -> dict[str, PassCount]:
    return {case: PassCount.of(own[:trials]) for case, own in passes.items() if own}


def _rates(before: Mapping[str, PassCount], after: Mapping[str, PassCount]) -> dict[str, tuple[float, float]]:
    return {case: (was.passed / was.trials, after[case].passed / after[case].trials) for case, was in before.items()}


def _fall(before: Mapping[str, PassCount], after: Mapping[str, PassCount]) -> float:
    """How many standard errors the passes fall short by: the Cochran–Mantel–Haenszel test, with a case as a stratum."""
    missing = variance = 0.0
    for case, was in before.items():
        now = after[case]
        trials = was.trials + now.trials
        rate = (was.passed + now.passed) / trials
        missing += rate * now.trials - now.passed
        variance += rate * (1 - rate) * was.trials * now.trials / (trials - 1)
    return missing / math.sqrt(variance) if variance else 0
