"""Rates and their intervals."""

import math
from collections.abc import Sequence
from statistics import NormalDist

Z95 = NormalDist().inv_cdf(0.975)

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
