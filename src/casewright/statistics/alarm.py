"""Noticing that a rate has risen, while looking at it after every observation.

It is Page's CUSUM with the baseline estimated, not given: each recent hit is tried as the start of a change, and the
rate before it is fitted under both hypotheses. A short baseline therefore gives weak evidence, never false evidence.
The threshold is set by how many observations may pass between false alarms, so looking often costs nothing.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import log, log1p, sqrt

from casewright.statistics.intervals import Rate

DAYS_BETWEEN_FALSE_ALARMS = 100
BASELINE_DAYS = 30
"""Past this, older observations count for less and less."""
LEAST_PER_DAY = 200
"""Thinner traffic keeps the threshold of this much, where the approximation behind it holds."""
_LARGE, _SMALL = 3.3, 1.5
"""The odds ratios that are looked for. The first is about that of 5% to 15%."""
_MARGINS = {_LARGE: -0.4, _SMALL: 2.0}
"""Added to each one's threshold. They share out the false alarms, and were set by `tests/benchmarks/alarm.py`."""
_CAUTION = 3.0
"""More evidence, in nats, for what must be rarer than a false alarm: a fall, a second alarm, the end of a rise."""
_HITS_KEPT = 256
_STARTS = sorted({round(1.1**step) for step in range(59)} | {_HITS_KEPT})
"""How many hits ago a change may have begun."""
_FALLS_EVERY = 10


@dataclass(frozen=True)
class Change:
    before: Rate
    after: Rate
    since: float
    """The time of the hit at which it most likely began."""


@dataclass(frozen=True)
class Level:
    """What has been seen since the rate last changed."""

    hits: int = 0
    total: int = 0
    recent: tuple[tuple[int, float], ...] = ()
    """Of each of the last hits, how many observations came before it, and its time."""
    rise: Change | None = None
    """The one that raised the alarm, until the rate is back."""


def observe(level: Level, seen: Iterable[tuple[float, bool]], per_day: float) -> tuple[Level, list[Change]]:
    """The level after these (time, hit) pairs, and the rises among them. How they are split over calls is no matter."""
    per_day, rises = max(per_day, LEAST_PER_DAY), []
    between = per_day * DAYS_BETWEEN_FALSE_ALARMS
    hits, total, recent, rise = level.hits, level.total, level.recent, level.rise
    for time, is_hit in seen:
        total += 1
        if is_hit:
            hits, recent = hits + 1, (*recent[1 - _HITS_KEPT :], (total - 1, time))
        elif total % _FALLS_EVERY:
            continue
        level = Level(hits, total, recent, rise)
        if is_hit and (found := _change(level, between, is_up=True)):
            rises.append(found)
            # Those that raised the alarm were picked for being high, so the new level is measured without them.
            level = Level(rise=replace(found, before=rise.before) if rise else found)
        else:
            level = _settled(level, between, per_day * BASELINE_DAYS)
        hits, total, recent, rise = level.hits, level.total, level.recent, level.rise
    return Level(hits, total, recent, rise), rises


def _settled(level: Level, between: float, memory: float) -> Level:
    """After a fall the old level would hide the next rise. After a rise has ended, the old level holds again."""
    rise = level.rise
    if level.total % _FALLS_EVERY == 0 and (fall := _change(level, between, is_up=False)):
        if rise and _ended(rise, fall.after) > 0:
            return Level(rise.before.hits, rise.before.total)
        return Level(rise=rise)
    if rise and _ended(rise, Rate(level.hits, level.total)) > _CAUTION:
        # It may have been chance, and a baseline without its high stretches would be too low.
        parts = rise.before, rise.after, Rate(level.hits, level.total)
        return Level(sum(one.hits for one in parts), sum(one.total for one in parts))
    if level.total > memory:
        old, old_hits = (level.recent[0][0] if level.recent else level.total), level.hits - len(level.recent)
        if old > memory / 2:
            recent = tuple((position - old // 2, time) for position, time in level.recent)
            return Level(level.hits - old_hits // 2, level.total - old // 2, recent, rise)
    return level


def _ended(rise: Change, since: Rate) -> float:
    """The log likelihood ratio of the old rate against one a little above it."""
    old = (rise.before.hits + 0.5) / (rise.before.total + 1)
    higher = max(_times(old, _SMALL), old + (rise.after.hits / rise.after.total - old) / 8)
    return since.hits * log(old / higher) + (since.total - since.hits) * log((1 - old) / (1 - higher))


def _change(level: Level, between: float, *, is_up: bool) -> Change | None:
    if not 0 < level.hits < level.total:
        return None
    rate, found = level.hits / level.total, None
    best = 0 if is_up and not level.rise else _CAUTION
    near = 2.5**2 * rate * (1 - rate)
    for hits, total, time in _stretches(level, is_up=is_up):
        excess = hits - total * rate if is_up else total * rate - hits
        if excess <= 0 or excess * excess <= near * total * (1 - total / level.total):
            continue  # Within 2.5 standard errors, and so far from any threshold.
        before, after = Rate(level.hits - hits, level.total - total), Rate(hits, total)
        for size, margin in _MARGINS.items():
            ratio = size if is_up else 1 / size
            if (beyond := _evidence(before, after, ratio) - _threshold(rate, ratio, between) - margin) > best:
                best, found = beyond, Change(before, after, time)
    return found


def _stretches(level: Level, *, is_up: bool) -> Iterator[tuple[int, int, float]]:
    """The hits, length and first time of each. A rise is likeliest to begin with a hit, and a fall just after one."""
    for back in _STARTS:
        if back > len(level.recent):
            return
        position, time = level.recent[-back]
        if (length := level.total - position - (not is_up)) < level.total:
            yield back - (not is_up), length, time


def _evidence(before: Rate, after: Rate, ratio: float) -> float:
    """The log likelihood ratio of "the odds were multiplied by `ratio`" to "nothing changed", each at its best fit."""
    hits, total = before.hits + after.hits, before.total + after.total
    square, linear = ratio * (total - hits), before.total + after.total * ratio - hits * (1 + ratio)
    odds = 2 * hits / (linear + sqrt(linear**2 + 4 * square * hits))
    changed = hits * log(odds) + after.hits * log(ratio)
    changed -= before.total * log1p(odds) + after.total * log1p(odds * ratio)
    return changed - hits * log(hits / total) - (total - hits) * log1p(-hits / total)


def _threshold(rate: float, ratio: float, between: float) -> float:
    """A CUSUM passes h by chance about once in exp(h) / drift observations. That is too hopeful near 0 and 1."""
    rate = min(max(rate, 0.03), 0.9)
    drift = log1p(rate * (ratio - 1)) - rate * log(ratio)
    return log(between * drift)


def _times(rate: float, ratio: float) -> float:
    return rate * ratio / (1 + rate * (ratio - 1))
