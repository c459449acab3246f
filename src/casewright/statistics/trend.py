"""A rate or a mean over a series of periods, and the places where it changed. No I/O."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

from casewright.statistics.intervals import Z95, Interval, wilson

FALSE_ALARMS = 0.05
"""The chance of finding any change in a series that has none."""
WIDENING = 3
"""Each window that is tried is this many times as long as the last."""
POOLINGS = {2: 0.1, 4: 0.4, 8: 0.2, 16: 0.1}
"""Into how many parts of equal traffic the periods are also pooled, and each pooling's share of `FALSE_ALARMS`."""

Window = tuple[int, int, int]
"""The periods from its start to its cut are compared with those from there to its end."""


class Moments(NamedTuple):
    """Of some observations. Those of a rate are 0 or 1, and its size may be an effective one."""

    size: float = 0
    total: float = 0
    squares: float = 0

    @classmethod
    def of(cls, values: Sequence[float]) -> "Moments":
        return cls(len(values), math.fsum(values), math.fsum(one * one for one in values))

    @property
    def mean(self) -> float:
        return self.total / self.size

    @property
    def variance(self) -> float:
        return max(0.0, self.squares - self.total * self.mean) / (self.size - 1)

    def plus(self, other: "Moments", sign: int = 1) -> "Moments":
        return Moments(self[0] + sign * other[0], self[1] + sign * other[1], self[2] + sign * other[2])


@dataclass(frozen=True)
class Point:
    period: str
    value: float | None = None
    """None where nothing was measured, which is not 0. An interval is then the least and the most that it can be."""
    interval: Interval | None = None
    moments: Moments = Moments()

    @classmethod
    def of_rate(cls, period: str, rate: float | None, interval: Interval | None, size: float) -> Self:
        """`size` is how many independent observations the rate is worth."""
        return cls(period) if rate is None else cls(period, rate, interval, Moments(size, rate * size, rate * size))

    @classmethod
    def of_mean(cls, period: str, moments: Moments) -> Self:
        """Of amounts such as seconds. They have a long upper tail, so Student's interval is on the log scale.

        A sample that missed the tail has a low mean and a low variance. So the upper end adds the Cornish-Fisher term
        for the skewness of a log-normal with this spread, bounded so that one outlier does not make it useless.
        """
        if moments.size < 2 or moments.mean <= 0:
            return cls(period, moments.mean, None, moments) if moments.size else cls(period)
        freedom, mean = moments.size - 1, moments.mean
        student = math.sqrt(freedom * math.expm1((Z95 / _wallace(freedom)) ** 2 / freedom))
        spread, root = math.sqrt(moments.variance) / mean, math.sqrt(moments.size)
        skew = min(2, (spread**3 + 3 * spread) / root) * (2 * Z95**2 + 1) / 6
        down, up = (math.exp(min(20, errors * spread / root)) for errors in (student, student + skew))
        return cls(period, mean, (mean / down, mean * up), moments)


@dataclass(frozen=True)
class Change:
    period: str
    """The first after it."""
    before: float
    after: float
    """Each over all the periods up to the next change."""
    p: float | None = None
    """Corrected for the comparisons that were tried. None where it was not found by searching."""


@dataclass(frozen=True)
class Trend:
    points: Sequence[Point]
    changes: Sequence[Change]
    is_rate: bool

    @classmethod
    def of(cls, points: Sequence[Point], *, is_rate: bool) -> Self:
        return cls(points, _Search([one for one in points if one.moments.size], is_rate).changes(), is_rate)

    def halves(self) -> tuple[Point, Point] | None:
        """The earlier and the later half of what was measured, each named by its first period."""
        if len(points := [one for one in self.points if one.moments.size]) < 2:
            return None
        sums = _sums(points)
        cut = min(range(1, len(points)), key=lambda place: abs(2 * sums[place].size - sums[-1].size))

        def pooled(period: str, own: Moments) -> Point:
            if not self.is_rate:
                return Point.of_mean(period, own)
            rate = min(1.0, max(0.0, own.mean))
            return Point.of_rate(period, rate, wilson(rate, own.size), own.size)

        return pooled(points[0].period, sums[cut]), pooled(points[cut].period, sums[-1].plus(sums[cut], -1))


def _sums(points: Sequence[Point]) -> list[Moments]:
    return list(accumulate((one.moments for one in points), Moments.plus, initial=Moments()))


class _Search:
    """Binary segmentation. At each place, windows of several lengths before it are compared with several after it.

    Short windows find a fault that was soon mended, and long ones a small lasting step. Bonferroni's correction is for
    all of them, so looking everywhere raises no more false alarms than looking in one place. Narrow periods make many
    comparisons, which would hide a change that wide ones show. So pooled periods are searched too, with their own
    shares of the false alarms, and what those find does not depend on how finely the series was cut.
    """

    def __init__(self, points: Sequence[Point], is_rate: bool) -> None:
        self._points, self._is_rate = points, is_rate
        self._sums = _sums(points)
        shares = [(self._edges(parts), share) for parts, share in POOLINGS.items() if parts < len(points)]
        shares.append(([*range(len(points) + 1)], 1 - sum(share for _, share in shares)))
        self._grids = [(edges, sum(1 for _ in _windows(edges)) / share) for edges, share in shares]
        """The places at which windows may start and end, and the factor that corrects their p-values."""

    def _edges(self, parts: int) -> list[int]:
        """The boundaries that come nearest to equal parts of the traffic."""
        middles = [(one.size + later.size) / 2 for one, later in pairwise(self._sums)]
        return sorted({bisect_left(middles, self._sums[-1].size * part / parts) for part in range(parts + 1)})

    def _strongest(self, start: int, end: int) -> Iterator[tuple[float, Window]]:
        """In each grid, with its corrected p-value."""
        for edges, factor in self._grids:
            within = [start, *(edge for edge in edges if start < edge < end), end]
            if best := max(_windows(within), key=self._strength, default=None):
                yield self._p(best) * factor, best

    def _placed(self, window: Window) -> int:
        """A pooled window shows that there is a change, but only roughly where."""
        start, _, end = window
        return max(range(start + 1, end), key=lambda cut: self._strength((start, cut, end)))

    def changes(self) -> list[Change]:
        cuts, stretches = dict[int, float](), [(0, len(self._points))]
        while stretches:
            start, end = stretches.pop()
            if found := [(p, window) for p, window in self._strongest(start, end) if p <= FALSE_ALARMS]:
                p, window = max(found, key=lambda one: (self._strength(one[1]), -one[0]))
                cuts[cut := self._placed(window)] = p
                stretches += [(start, cut), (cut, end)]
        # A window can stand out although the whole stretches on its two sides are alike.
        while cuts and self._p(weakest := max(self._stretches(cuts), key=self._p)) > FALSE_ALARMS:
            del cuts[weakest[1]]
        return [
            Change(self._points[one[1]].period, self._sides(one)[0].mean, self._sides(one)[1].mean, cuts[one[1]])
            for one in self._stretches(cuts)
        ]

    def _stretches(self, cuts: dict[int, float]) -> list[Window]:
        spans = pairwise([0, *sorted(cuts), len(self._points)])
        return [(start, cut, end) for (start, cut), (_, end) in pairwise(spans)]

    def _sides(self, window: Window) -> tuple[Moments, Moments]:
        start, cut, end = (self._sums[place] for place in window)
        return cut.plus(start, -1), end.plus(cut, -1)

    def _strength(self, window: Window) -> float:
        before, after = self._sides(window)
        if self._is_rate:
            return _likelihood(before) + _likelihood(after) - _likelihood(before.plus(after))
        return _deviate(before, after)

    def _p(self, window: Window) -> float:
        sides = self._sides(window)
        return fisher(*sides) if self._is_rate else math.erfc(_deviate(*sides) / math.sqrt(2))


def _windows(edges: Sequence[int]) -> Iterator[Window]:
    for cut in range(1, last := len(edges) - 1):
        for back in _lengths(cut):
            yield from ((edges[cut - back], edges[cut], edges[cut + on]) for on in _lengths(last - cut))


def _lengths(most: int) -> Iterator[int]:
    length = 1
    while length < most:
        yield length
        length *= WIDENING
    yield most


def _likelihood(rate: Moments) -> float:
    return sum(count * math.log(count / rate.size) for count in (rate.total, rate.size - rate.total) if count > 0)


def fisher(one: Moments, other: Moments) -> float:
    """Fisher's exact test of two rates, as twice the nearer tail. Effective counts are rounded."""
    low, high = sorted((one, other), key=lambda side: side.mean)
    a, b, c, d = (round(count) for side in (high, low) for count in (side.total, side.size - side.total))
    margins = sum(math.lgamma(count + 1) for count in (a + b, c + d, a + c, b + d))
    term = math.exp(margins - sum(math.lgamma(count + 1) for count in (a, b, c, d, a + b + c + d)))
    tail = 0.0
    while term > tail * 1e-12:
        tail += term
        term *= b * c / ((a + 1) * (d + 1))
        a, b, c, d = a + 1, b - 1, c - 1, d + 1
    return min(1.0, 2 * tail)


def means_differ(one: Moments, other: Moments) -> bool:
    return _deviate(one, other) >= Z95


def _deviate(one: Moments, other: Moments) -> float:
    """The difference of two means, as a normal deviate.

    With a long tail, Welch's test is too sure of a small group that has no outlier, and the pooled test of one that
    has. So the larger of their two errors is used.
    """
    if (freedom := min(one.size, other.size) - 1) < 1:
        return 0
    pooled = (one.variance * (one.size - 1) + other.variance * (other.size - 1)) / (one.size + other.size - 2)
    spread = max(one.variance / one.size + other.variance / other.size, pooled * (1 / one.size + 1 / other.size))
    rounding = 1e-6 * max(abs(one.mean), abs(other.mean))  # Equal amounts have sums that differ in the last digits.
    if not (error := max(math.sqrt(spread), rounding)):
        return 0
    return _wallace(freedom) * math.sqrt(freedom * math.log1p(((one.mean - other.mean) / error) ** 2 / freedom))


def _wallace(freedom: float) -> float:
    """The factor in Wallace's normal approximation to Student's t."""
    return (8 * freedom + 1) / (8 * freedom + 3)
