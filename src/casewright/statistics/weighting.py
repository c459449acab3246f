"""A balanced sample's rates, weighted back to the dataset that it was drawn from. No I/O."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from casewright.base.text import counted, percent
from casewright.statistics.balance import Balance
from casewright.statistics.intervals import Z95, Interval, points, span, wilson


def rate_span(ends: Interval) -> str:
    """An interval."""
    return f"{percent(ends[0])}–{percent(ends[1])}"


def bounds(ends: Interval, places: int = 0) -> str:
    """The least and the most, spelt unlike an interval, and with enough places to tell them apart."""
    while ends[0] != ends[1] and percent(ends[0], places) == percent(ends[1], places) and places < 6:
        places += 1
    return f"{percent(ends[0], places)} to {percent(ends[1], places)}"


@dataclass(frozen=True)
class WeightedRate:
    pass_rate: float | None
    """Over the kinds of case that were drawn. None until every trial has passed or failed."""
    least: float
    most: float
    interval: Interval
    """For all the cases. It allows for anything in those that are undrawn, and in the trials that are open."""
    cases: int
    undrawn: int

    def rate(self, places: int = 0) -> str:
        return bounds((self.least, self.most), places) if self.pass_rate is None else percent(self.pass_rate, places)

    def __str__(self) -> str:
        return f"{_basis(self.cases)}: {self.rate(1)} (95% interval {rate_span(self.interval)}){_undrawn(self.undrawn)}"


@dataclass(frozen=True)
class WeightedChange:
    base_rate: float
    candidate_rate: float
    interval: Interval
    """Of the difference, for all the cases. It allows for anything in those that are undrawn."""
    cases: int
    undrawn: int

    @property
    def difference(self) -> float:
        return self.candidate_rate - self.base_rate

    def __str__(self) -> str:
        rates = f"{percent(self.base_rate, 1)} → {percent(self.candidate_rate, 1)}"
        change = f"{points(self.difference)} points (95% interval {span(self.interval)})"
        return f"{_basis(self.cases)}: {rates}, {change}{_undrawn(self.undrawn)}"

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"difference": self.difference}


def _basis(cases: int) -> str:
    return f"Weighted back to the {counted(cases, 'case')} it was drawn from"


def _undrawn(cases: int) -> str:
    told = f". The rate leaves out {cases:,} of them, of kinds with no case here; the interval allows for those"
    return told if cases else ""


def weighted_rate(balance: Balance, cases: Mapping[str, Interval]) -> WeightedRate | None:
    """From the least and the most that each case's own rate can become."""
    if not (known := [case for case in cases if case in balance.weights]):
        return None
    weights = [balance.weights[case] for case in known]
    lows, highs = ([cases[case][side] for case in known] for side in (0, 1))
    least, most, covered = fmean(lows, weights), fmean(highs, weights), _covered(balance, weights)
    low, high = wilson(least, _size(lows, weights))[0], wilson(most, _size(highs, weights))[1]
    interval = covered * low, 1 - covered * (1 - high)
    return WeightedRate(least if lows == highs else None, least, most, interval, *_counts(balance, covered))


def weighted_change(balance: Balance, cases: Mapping[str, tuple[float, float]]) -> WeightedChange | None:
    """From each case's rate before and after. The interval is Agresti and Min's, for the effective number of cases."""
    if not (known := [case for case in cases if case in balance.weights]):
        return None
    weights = [balance.weights[case] for case in known]
    before, after = (fmean([cases[case][side] for case in known], weights) for side in (0, 1))
    gaps, mean = [cases[case][1] - cases[case][0] for case in known], after - before
    size, covered = _kish(weights), _covered(balance, weights)
    centre = mean * size / (size + 2)
    squares = size * fmean([gap * gap for gap in gaps], weights) + 1 - (size + 2) * centre**2
    half = Z95 * math.sqrt(max(squares / (size + 2) ** 2, _variance(gaps, weights)))
    low, high = max(-1.0, min(mean, centre - half)), min(1.0, max(mean, centre + half))
    interval = covered * low - (1 - covered), covered * high + (1 - covered)
    return WeightedChange(before, after, interval, *_counts(balance, covered))


def _covered(balance: Balance, weights: Iterable[float]) -> float:
    return min(1.0, round(sum(weights) / balance.population, 9))


def _counts(balance: Balance, covered: float) -> tuple[int, int]:
    return round(balance.population), round(balance.population * (1 - covered))


def _kish(weights: Sequence[float]) -> float:
    """How many cases of equal weight would say as much."""
    return sum(weights) ** 2 / sum(weight * weight for weight in weights)


def _variance(values: Sequence[float], weights: Sequence[float]) -> float:
    mean = fmean(values, weights)
    return sum((weight * (one - mean)) ** 2 for one, weight in zip(values, weights, strict=True)) / sum(weights) ** 2


def _size(rates: Sequence[float], weights: Sequence[float]) -> float:
    """Kish's number is too large where the heavy cases are the ones that vary."""
    mean, variance = fmean(rates, weights), _variance(rates, weights)
    return min(_kish(weights), mean * (1 - mean) / variance if variance and 0 < mean < 1 else math.inf)
