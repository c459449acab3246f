"""Spreading a day's budget over the day's traffic, which is not known beforehand. Days are UTC's."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

HOUR, DAY = 3600, 86400


def with_arrivals(hours: Mapping[int, int], times: Iterable[float]) -> dict[int, int]:
    """The traces in each of the last hours of traffic, which together are a day's."""
    counts = Counter(hours) + Counter(int(time // HOUR) for time in times)
    last = max(counts, default=0)
    return {hour: count for hour, count in counts.items() if hour > last - DAY // HOUR}


@dataclass(frozen=True)
class Pace:
    now: float
    last_look: float | None

    @property
    def ahead(self) -> float:
        """The part of a day's traffic that later looks will meet today. It is none for a look once a day."""
        is_daily = self.last_look is not None and abs(self.now - self.last_look - DAY) < HOUR
        return 0 if is_daily else 1 - self.now % DAY / DAY

    def allowance(self, daily: float, left: float) -> float:
        """However traffic surges, the rest of the day keeps half of its even part."""
        return max(0, left - daily * self.ahead / 2)

    def share(self, chances: Sequence[float], per_day: int, daily: int, left: int) -> float:
        """The new traces whose random numbers are below this are judged."""
        share = min(1, left / (len(chances) + per_day * self.ahead)) if chances else 1
        allowed = min(left, round(self.allowance(daily, left)))
        return min([share, *sorted(chances)[allowed:][:1]]) if left > 0 else 0
