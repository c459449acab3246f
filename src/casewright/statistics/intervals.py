"""Rates and their intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

from casewright.base.text import percent
from casewright.statistics.permutation import Trials, shuffle_test

SIGNIFICANCE = 0.025
"""What a 95% interval leaves out on each side."""
Z95 = NormalDist().inv_cdf(1 - SIGNIFICANCE)

FEWEST_GRADES = 5
"""With fewer, a corrected rate is given only as its interval."""

Interval = tuple[float, float]


def wilson(rate: float, size: float) -> Interval:
    """Wilson's 95% interval, which stays honest for small sizes and for rates near 0 or 1."""
    spread = Z95**2 / size
    centre = (rate + spread / 2) / (1 + spread)
    half = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4) / (1 + spread)
    return max(0.0, min(rate, centre - half)), min(1.0, max(rate, centre + half))


def clustered_interval(cases: Sequence[tuple[int, int]]) -> Interval | None:
    """The interval of a rate, from the (passes, trials) of each case.

    Trials of one case are not independent, so they count as the number of independent trials that would
    give the same variance: between one for each case and one for each trial.
    """
    cases = [(passes, trials) for passes, trials in cases if trials]
    total = sum(trials for _, trials in cases)
    if not total:
        return None
    rate = sum(passes for passes, _ in cases) / total
    size = float(len(cases))
    if len(cases) > 1 and 0 < rate < 1:
        variance = sum((passes - rate * trials) ** 2 for passes, trials in cases) / total**2 * size / (size - 1)
        size = min(total, max(size, rate * (1 - rate) / variance)) if variance else total
    return wilson(rate, size)


def paired_interval(differences: Sequence[float]) -> Interval:
    """The 95% interval of a mean of per-case differences between -1 and 1.

    Agresti and Min's adjustment adds half a case at each extreme and one at zero, so that a few cases which
    all agree do not give an interval of no width.
    """
    size = len(differences) + 2
    centre = sum(differences) / size
    half = Z95 * math.sqrt((sum(one * one for one in differences) + 1 - size * centre**2) / size**2)
    mean = sum(differences) / len(differences)
    return max(-1.0, min(mean, centre - half)), min(1.0, max(mean, centre + half))


def gain_interval(cases: Sequence[Trials]) -> Interval:
    """The 95% interval of the candidate's gain on cases like these.

    On a few trials the paired interval is too sure of itself, so it leaves out zero only if the exact test does too.
    """
    low, high = paired_interval([fmean(candidate) - fmean(base) for base, candidate in cases])
    if low > 0 and shuffle_test(cases).p_better > SIGNIFICANCE:
        return 0.0, high
    if high < 0 and shuffle_test(cases).p_worse > SIGNIFICANCE:
        return low, 0.0
    return low, high


def points(change: float) -> str:
    """A difference of two rates, with as many places as it takes not to look like none, or like all."""
    places, value = 1, round(change * 100, 7) + 0.0
    while abs(value) not in (0, 100) and abs(round(value, places)) in (0, 100) and places < 7:
        places += 1
    return f"{value:+.{places}f}"


def span(interval: Interval) -> str:
    return f"{points(interval[0])} to {points(interval[1])}"


def corrected_estimate(
    judged_rate: float,
    judged_interval: Interval,
    among_passed: Sequence[bool],
    among_failed: Sequence[bool],
    worth: tuple[float, float] = (1.0, 1.0),
) -> tuple[float, Interval]:
    """The rate that a person would give, from their verdicts on random trials that a judge passed and failed.

    This is prediction-powered inference in its post-stratified form: the person's rate within each of the
    judge's two groups, weighted by the group's share of all trials. The three Wilson intervals are combined
    by recovering their variances (MOVER), which holds its coverage at a few dozen grades. `worth` is what one
    verdict of each group counts for, where some are repeats.
    """

    def group(verdicts: Sequence[bool], otherwise: float, each: float) -> tuple[float, Interval]:
        rate = sum(verdicts) / len(verdicts) if verdicts else otherwise
        return rate, wilson(rate, len(verdicts) * each) if verdicts else (0.0, 1.0)

    kept, kept_interval = group(among_passed, 1, worth[0])
    rescued, rescued_interval = group(among_failed, 0, worth[1])
    estimate = judged_rate * kept + (1 - judged_rate) * rescued
    by_share = sorted((bound - judged_rate) * (kept - rescued) for bound in judged_interval)
    below, above = (
        math.hypot(
            judged_rate * (kept_interval[side] - kept),
            (1 - judged_rate) * (rescued_interval[side] - rescued),
            by_share[side],
        )
        for side in (0, 1)
    )
    return estimate, (max(0.0, estimate - below), min(1.0, estimate + above))


@dataclass(frozen=True)
class Rate:
    hits: int
    total: int

    @property
    def value(self) -> float | None:
        return self.hits / self.total if self.total else None

    @property
    def interval(self) -> Interval | None:
        return wilson(self.hits / self.total, self.total) if self.total else None

    def __str__(self) -> str:
        value, interval = self.value, self.interval
        return "n/a" if value is None or not interval else f"{percent(value)} ({'–'.join(map(percent, interval))})"


@dataclass(frozen=True)
class ClusteredRate(Rate):
    """Trials of one case are not independent."""

    cases: Sequence[tuple[int, int]]

    @classmethod
    def of(cls, cases: Sequence[Sequence[bool]]) -> Rate:
        return cls(sum(map(sum, cases)), sum(map(len, cases)), [(sum(marks), len(marks)) for marks in cases])

    @property
    def interval(self) -> Interval | None:
        return clustered_interval(self.cases)


class F1(Rate):
    """F1 is 2J / (1 + J), where J is a plain proportion: hits among hits and errors. So is its interval."""

    @property
    def value(self) -> float | None:
        return 2 * self.hits / (self.hits + self.total) if self.total else None

    @property
    def interval(self) -> Interval | None:
        plain = super().interval
        return plain and (2 * plain[0] / (1 + plain[0]), 2 * plain[1] / (1 + plain[1]))
