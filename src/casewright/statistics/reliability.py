"""How dependably a case is passed over several trials: pass^k, that all of k pass, and pass@k, that one does."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from math import comb, isclose
from typing import Any

from casewright.base.text import percent
from casewright.statistics.intervals import Interval, wilson
from casewright.statistics.weighting import rate_span

MAX_K = 100
RELIABILITY_HEADER = ("k", "cases", "pass^k", "95% interval", "pass@k", "95% interval")


@dataclass(frozen=True)
class Reliability:
    k: int
    cases: int
    """Those with at least k scored trials."""
    all_pass: float
    one_passes: float
    is_the_rate: bool = False
    """Both are the run's own pass rate, which has been shown with a closer interval."""

    def interval(self, rate: float) -> Interval:
        """Each case gives a value from 0 to 1, which varies no more than a pass or a fail, so this errs wide."""
        return wilson(rate, self.cases)

    @property
    def cells(self) -> list[object]:
        """For a table under `RELIABILITY_HEADER`."""
        spelt = (
            [percent(rate, 1), "as above" if self.is_the_rate else rate_span(self.interval(rate))]
            for rate in (self.all_pass, self.one_passes)
        )
        return [self.k, self.cases, *(cell for pair in spelt for cell in pair)]


def reliability_of(cases: Counter[tuple[int, int]]) -> list[Reliability]:
    """From how many cases have each count of passes and of scored trials."""

    def at(k: int) -> Reliability:
        enough = {counts: number for counts, number in cases.items() if counts[1] >= k}
        total = sum(enough.values())

        def chance_of_all(among: Callable[[int, int], int]) -> float:
            return (
                sum(number * comb(among(*counts), k) / comb(counts[1], k) for counts, number in enough.items()) / total
            )

        all_pass, all_fail = (
            chance_of_all(lambda passes, _: passes),
            chance_of_all(lambda passes, trials: trials - passes),
        )
        is_pooled = k == 1 and isclose(all_pass, _pooled(enough))
        return Reliability(k, total, round(all_pass, 12), round(1 - all_fail, 12), is_pooled)

    return [at(k) for k in range(1, min(MAX_K, max((trials for _, trials in cases), default=0)) + 1)]


def _pooled(cases: dict[tuple[int, int], int]) -> float:
    passes, trials = (sum(counts[at] * number for counts, number in cases.items()) for at in (0, 1))
    return passes / trials


def reliability_json(rows: list[Reliability]) -> dict[str, Any]:
    rates = {"pass_hat_k": [row.all_pass for row in rows], "pass_at_k": [row.one_passes for row in rows]}
    data: dict[str, Any] = {}
    for name, own in rates.items() if rows else ():
        data[name] = {str(row.k): rate for row, rate in zip(rows, own, strict=True)}
        data[f"{name}_intervals"] = {str(row.k): row.interval(rate) for row, rate in zip(rows, own, strict=True)}
    return data
