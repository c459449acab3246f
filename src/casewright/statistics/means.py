"""The mean of any numbers over cases, with its interval. Trials of one case are not independent."""

import math
from collections.abc import Sequence
from statistics import fmean

from casewright.statistics.intervals import Z95, Interval, clustered_interval, gain_interval

_EXACT_T = (12.706205, 4.302653, 3.182446, 2.776445)


def t95(freedom: int) -> float:
    """Student's 97.5th percentile. Past the table, Fisher's expansion is right to three places."""
    if freedom <= len(_EXACT_T):
        return _EXACT_T[freedom - 1]
    z = Z95
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + math.fsum(term / freedom**power for power, term in enumerate(terms, 1))


def t_interval(values: Sequence[float]) -> Interval | None:
    """One value says nothing of the spread."""
    if (size := len(values)) < 2:
        return None
    mean = fmean(values)
    half = t95(size - 1) * math.sqrt(math.fsum((one - mean) ** 2 for one in values) / (size - 1) / size)
    return mean - half, mean + half


def _are_marks(cases: Sequence[Sequence[float]]) -> bool:
    """Zeros and ones are a rate, whose interval has a width even when all agree."""
    return all(one in (0, 1) for trials in cases for one in trials)


def mean_interval(cases: Sequence[Sequence[float]]) -> Interval | None:
    """Of the mean in which each case counts once, from the values of each case's trials."""
    if _are_marks(cases) and len(set(map(len, cases))) == 1:
        return clustered_interval([(int(sum(trials)), len(trials)) for trials in cases])
    return t_interval([fmean(trials) for trials in cases])


def change_interval(pairs: Sequence[tuple[Sequence[float], Sequence[float]]]) -> Interval | None:
    """Of the mean change, from each case's values before and after."""
    if _are_marks([side for pair in pairs for side in pair]):
        return gain_interval([(list(map(bool, before)), list(map(bool, after))) for before, after in pairs])
    return t_interval([fmean(after) - fmean(before) for before, after in pairs])
