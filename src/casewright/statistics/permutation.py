"""Whether two arms differ by more than their own trials do, by shuffling the arms' labels within each case."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from statistics import NormalDist

SHUFFLES = 4000
SEED = 2026
MAX_SPLITS_LISTED = 20_000
# With more cases that vary, the normal approximation is as good, and the exact sum is slow.
MAX_SHUFFLED = 300
# Sums of fractions that are equal on paper must count as equal.
ROUNDING = 1e-9

Trials = tuple[Sequence[float], Sequence[float]]
"""One case's scores under the base and under the candidate."""


@dataclass(frozen=True)
class Shuffled:
    p_better: float
    """The chance of a candidate at least this far ahead, if the arms were the same."""
    p_worse: float
    error: float
    """The standard error of the mean difference, if they were."""


def shuffle_test(cases: Sequence[Trials]) -> Shuffled:
    """Exact where every score is 0 or 1; otherwise from seeded shuffles."""
    varied = [(base, candidate) for base, candidate in cases if len({*base, *candidate}) > 1]
    if len(varied) > MAX_SHUFFLED:
        return normal_test(cases)
    is_binary = all({*base, *candidate} == {0, 1} for base, candidate in varied)
    better, worse = _exact(varied) if is_binary else _sampled(varied)
    return Shuffled(min(1.0, better), min(1.0, worse), math.sqrt(sum(map(_variance, varied))) / len(cases))


def normal_test(cases: Sequence[Trials]) -> Shuffled:
    """The shuffle's normal approximation, for chances too small for `SHUFFLES` shuffles to show."""
    spread = math.sqrt(sum(_variance(case) for case in cases if len({*case[0], *case[1]}) > 1))
    if spread < ROUNDING:
        return Shuffled(1, 1, 0)
    lead = sum(sum(candidate) / len(candidate) - sum(base) / len(base) for base, candidate in cases) / spread
    return Shuffled(NormalDist().cdf(-lead), NormalDist().cdf(lead), spread / len(cases))


def _variance(case: Trials) -> float:
    pooled = [*case[0], *case[1]]
    mean = sum(pooled) / len(pooled)
    return sum((score - mean) ** 2 for score in pooled) / (len(pooled) - 1) * (1 / len(case[0]) + 1 / len(case[1]))


@cache
def _hypergeometric(passes: int, of_base: int, trials: int) -> list[tuple[int, float]]:
    """How many of a case's passes fall to the candidate's trials, with the chance of each number."""
    whole = of_base + trials
    ways = ((got, math.comb(passes, got) * math.comb(whole - passes, trials - got)) for got in range(trials + 1))
    return [(got, count / math.comb(whole, trials)) for got, count in ways if count]


def _exact(cases: Sequence[Trials]) -> tuple[float, float]:
    chances, lowest = [1.0], 0
    for base, candidate in cases:
        options = _hypergeometric(round(sum(base) + sum(candidate)), len(base), len(candidate))
        combined = [0.0] * (len(chances) + len(options) - 1)
        for shift, (_, weight) in enumerate(options):
            for total, chance in enumerate(chances, shift):
                combined[total] += chance * weight
        chances, lowest = combined, lowest + options[0][0]
    observed = round(sum(sum(candidate) for _, candidate in cases)) - lowest
    return math.fsum(chances[observed:]), math.fsum(chances[: observed + 1])


def _sampled(cases: Sequence[Trials]) -> tuple[float, float]:
    chance, totals = random.Random(SEED), [0.0] * SHUFFLES
    for base, candidate in cases:
        pooled, size = sorted([*base, *candidate]), len(candidate)
        if math.comb(len(pooled), size) <= MAX_SPLITS_LISTED:
            sums = chance.choices(list(map(sum, combinations(pooled, size))), k=SHUFFLES)
        else:
            sums = [sum(chance.sample(pooled, size)) for _ in range(SHUFFLES)]
        totals = [total + one for total, one in zip(totals, sums, strict=True)]
    observed = sum(sum(candidate) for _, candidate in cases)
    ahead = sum(total >= observed - ROUNDING for total in totals)
    behind = sum(total <= observed + ROUNDING for total in totals)
    return (ahead + 1) / (SHUFFLES + 1), (behind + 1) / (SHUFFLES + 1)
