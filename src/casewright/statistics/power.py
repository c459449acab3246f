"""How small a change the gate can tell from noise, with one trial of each case in each arm.

Its test is then the sign test on the cases that differ. `noise` is the share of cases that differ between two runs
of the same arm, half of them each way.
"""

import math
from bisect import bisect_left
from functools import cache
from statistics import NormalDist

from casewright.statistics.intervals import SIGNIFICANCE, Z95

POWER = 0.8
MOST_CASES = 10_000_000
# With more cases that differ, the normal approximation is as good.
MOST_SUMMED = 150


def power(cases: int, change: float, noise: float) -> float:
    """The chance that a true change of this size is declared."""
    differ = min(1.0, noise + change)
    if cases * differ > MOST_SUMMED:
        spread = math.sqrt(cases * (differ - change**2)) or 1e-9
        return NormalDist().cdf((cases * change - 1 - Z95 * math.sqrt(cases * differ)) / spread)
    toward = (differ + change) / 2 / differ
    return math.fsum(
        chance * math.fsum(_binomial(moved, wins, toward) for wins in range(_wins_needed(moved), moved + 1))
        for moved in range(min(cases, 2 * MOST_SUMMED) + 1)
        if (chance := _binomial(cases, moved, differ)) > 1e-6
    )


def smallest_change(cases: int, noise: float) -> float | None:
    """Rounded up to a tenth of a point. None if there are too few cases to show any."""
    tenths = 1 + bisect_left(range(1, 1001), True, key=lambda one: power(cases, one / 1000, noise) >= POWER)
    return tenths / 1000 if tenths <= 1000 else None


def cases_needed(change: float, noise: float) -> int:
    return bisect_left(range(MOST_CASES), True, key=lambda cases: power(cases, change, noise) >= POWER)


@cache
def _wins_needed(moved: int) -> int:
    tail = 0.0
    for wins in range(moved, -1, -1):
        if (tail := tail + _binomial(moved, wins, 0.5)) > SIGNIFICANCE:
            break
    return wins + 1


def _binomial(tries: int, hits: int, chance: float) -> float:
    if chance >= 1:
        return float(hits == tries)
    ways = math.lgamma(tries + 1) - math.lgamma(hits + 1) - math.lgamma(tries - hits + 1)
    return math.exp(ways + hits * math.log(chance) + (tries - hits) * math.log1p(-chance))
