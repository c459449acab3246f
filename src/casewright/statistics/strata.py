"""A rate from a sample whose members had unequal chances of being drawn. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from casewright.statistics.intervals import Interval, Rate, wilson

LEAST_EXPECTED = 5
"""A stratum that expects fewer draws is too often left without one to be weighted by its own size."""


class Stratum(NamedTuple):
    """The members that had one chance of being drawn, which is 0 for those that no draw covered."""

    chance: float
    members: int
    hits: int = 0
    misses: int = 0
    unknown: int = 0
    """Drawn, with no answer."""

    @property
    def drawn(self) -> int:
        return self.hits + self.misses + self.unknown


@dataclass(frozen=True)
class StratifiedRate(Rate):
    """`hits` and `total` are plain counts of the answers. `value` and `interval` are weighted."""

    estimate: float | None = None
    effective: float = 0
    """How many answers of equal weight would say as much."""
    members: int = 0
    unknown: int = 0
    uncovered: int = 0
    """Members that no answer stands for, since they had no chance of a draw."""
    known_share: float = 0
    """Of the members, those that the value speaks for: neither uncovered nor like the unknown."""

    @property
    def value(self) -> float | None:
        return self.estimate

    @property
    def known_interval(self) -> Interval | None:
        return None if self.estimate is None else wilson(self.estimate, self.effective)

    @property
    def interval(self) -> Interval | None:
        """For all the members."""
        return self.known_interval and self.widened(self.known_interval)

    def widened(self, interval: Interval) -> Interval:
        """Allowing for anything in the members that the value does not speak for."""
        share = self.known_share
        return interval if share == 1 else (share * interval[0], 1 - share * (1 - interval[1]))


def stratum_weights(strata: Iterable[Stratum]) -> dict[float, float]:
    """By chance, how many members one that was drawn stands for.

    That is the stratum's size over its draws. Thin strata are pooled, and share the pool's size by the inverse of
    their chances (Hájek's estimator).
    """
    weights, thin = dict[float, float](), list[Stratum]()
    for one in (one for one in strata if one.chance):
        if one.drawn and (one.chance == 1 or one.chance * one.members >= LEAST_EXPECTED):
            weights[one.chance] = one.members / one.drawn
        else:
            thin.append(one)
    if reach := sum(one.drawn / one.chance for one in thin):
        scale = sum(one.members for one in thin) / reach
        weights |= {one.chance: scale / one.chance for one in thin}
    return weights


def merged(strata: Iterable[Stratum]) -> list[Stratum]:
    """One for each chance."""
    sums: dict[float, list[int]] = {}
    for chance, *counts in strata:
        sums[chance] = [int(sum(pair)) for pair in zip(counts, sums.get(chance, [0] * 4), strict=True)]
    return [Stratum(chance, *counts) for chance, counts in sums.items()]


def stratified_rate(strata: Iterable[Stratum]) -> StratifiedRate:
    """The interval is Wilson's at Kish's effective size, or at less where the heavy members are those that vary."""
    strata = merged(strata)
    weights, members = stratum_weights(strata), sum(one.members for one in strata)
    drawn = [(weights[one.chance], one) for one in strata if one.chance in weights]
    hits, misses = sum(one.hits for _, one in drawn), sum(one.misses for _, one in drawn)
    unknown, uncovered = sum(one.unknown for _, one in drawn), members - sum(one.members for _, one in drawn)
    if not hits + misses:
        return StratifiedRate(0, 0, members=members, unknown=unknown, uncovered=uncovered)
    known = sum(weight * (one.hits + one.misses) for weight, one in drawn)
    rate = sum(weight * one.hits for weight, one in drawn) / known
    size = known**2 / sum(weight**2 * (one.hits + one.misses) for weight, one in drawn)
    if len(drawn) == 1:
        rate, size = hits / (hits + misses), hits + misses
    elif hits and misses:
        spread = sum(weight**2 * (one.hits * (1 - rate) ** 2 + one.misses * rate**2) for weight, one in drawn)
        size = min(size, rate * (1 - rate) * known**2 / spread)
    share = known / members if unknown or uncovered else 1
    return StratifiedRate(hits, hits + misses, rate, size, members, unknown, uncovered, share)
