"""One case's trials, and the two questions that they answer: does a change make it worse, and where does that start?

Each question is a generator, which yields the trial that it needs next and is sent its outcome.
"""

import math
from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, TypeVar

T = TypeVar("T")

NOISE = 0.07
"""How often a trial is assumed to mislead. It steers the search, and no verdict rests on it."""
MAX_TRIALS = 12
"""Of one case under one text, in one comparison."""
FAILURES_AT_BASELINE = 3
VOIDS_IN_A_ROW = 2
STEADY_PASSES, PASSES_TO_A_FAILURE, UNSTEADY_FAILURES = 5, 3, 3
"""A case that passes half of the time looks steady about once in twenty."""


class Probe(NamedTuple):
    """A trial of a case with some instructions changed. With none, it is of the baseline."""

    case: str
    changed: frozenset[str]
    number: int


Asking = Generator[Probe, bool | None, T]


class Standard(NamedTuple):
    """What it takes to call a case worse."""

    failures: int
    p_value: float


LIKELY_LEAD, LEAD = Standard(1, 1 / 2), Standard(2, 1 / 3)
FURTHER_GUARD, FIRST_GUARD = Standard(2, 1 / 6), Standard(3, 1 / 20)


class FailsAnywayError(Exception):
    """The case fails under the whole prompt, so it cannot get worse."""


class NoOutcomeError(Exception):
    """Its trials are void, or cannot be graded."""


@dataclass
class Count:
    passed: int = 0
    failed: int = 0
    void: int = 0

    @property
    def trials(self) -> int:
        return self.passed + self.failed

    @property
    def rate(self) -> float:
        return self.passed / max(self.trials, 1)


def p_value(base: Count, changed: Count) -> float:
    """Fisher's exact test, one-sided."""
    passes = base.passed + changed.passed
    ways = (math.comb(base.trials, n) * math.comb(changed.trials, passes - n) for n in range(base.passed, passes + 1))
    return sum(ways) / math.comb(base.trials + changed.trials, passes)


class Evidence:
    def __init__(self, case: str) -> None:
        self._case = case
        self._counts = defaultdict[frozenset[str], Count](Count)
        self.base = self.of(())
        self.false_leads = 0

    def of(self, changed: Iterable[str]) -> Count:
        return self._counts[frozenset(changed)]

    @property
    def is_flaky(self) -> bool:
        return self.base.failed >= FAILURES_AT_BASELINE and self.base.passed > 0

    def without_any(self, keys: Iterable[str]) -> Count:
        """All its trials in which one of these was changed."""
        wanted = set(keys)
        counts = [count for changed, count in self._counts.items() if not wanted.isdisjoint(changed)]
        return Count(sum(one.passed for one in counts), sum(one.failed for one in counts))

    def is_steady(self, changed: Iterable[str]) -> Asking[bool]:
        """Whether it passes too often for that to be luck."""
        count = self.of(keys := frozenset(changed))
        while count.passed < STEADY_PASSES + PASSES_TO_A_FAILURE * count.failed:
            if count.failed >= UNSTEADY_FAILURES:
                return False
            yield from self.passes(keys)
        return True

    def _luck(self, harmful: Iterable[str]) -> float:
        """How often the case passes all the same."""
        count = self.of(harmful)
        return (count.passed + 2 * NOISE) / (count.trials + 2)

    def passes_to_clear(self, harmful: Iterable[str]) -> int:
        """For one member of a harmful group, so that luck seldom clears it."""
        return min(math.ceil(math.log(NOISE) / math.log(self._luck(harmful))), 4)

    def passes(self, changed: Iterable[str]) -> Asking[bool]:
        """One more trial."""
        count = self.of(keys := frozenset(changed))
        for _ in range(VOIDS_IN_A_ROW):
            outcome = yield Probe(self._case, keys, count.trials + count.void + 1)
            if outcome is not None:
                count.passed, count.failed = count.passed + outcome, count.failed + (not outcome)
                return outcome
            count.void += 1
        raise NoOutcomeError

    def is_worse(self, changed: Iterable[str], standard: Standard, passes: int = 1) -> Asking[bool | None]:
        """Than at the baseline, with as few trials as will tell. None if it looks so, but that cannot be shown."""
        own, base = self.of(keys := frozenset(changed)), self.base
        enough = own.passed + passes  # Earlier passes are why it is asked about, so they cannot be the answer.
        while own.passed < max(enough, 2 * own.failed + 1):
            if base.failed >= FAILURES_AT_BASELINE * (base.passed + 1):
                raise FailsAnywayError
            # A case that has wavered is tested more often, so each test must be stricter.
            wavers = sum(bool(one.passed and one.failed) for one in self._counts.values())
            level = standard.p_value / (1 + wavers + 3 * bool(base.failed))
            if own.failed >= standard.failures and p_value(base, own) <= level:
                return True
            if base.passed and min(own.trials, base.trials) >= 4 and own.rate >= base.rate - 0.1:
                return False
            if own.trials >= MAX_TRIALS and (base.trials >= MAX_TRIALS or own.failed < 2):
                return None if p_value(base, own) <= FIRST_GUARD.p_value else False
            yield from self.passes(() if own.failed >= min(standard.failures, 2) and base.trials < own.trials else keys)
        return False

    def first_to_matter(
        self, keys: Sequence[str], weights: Sequence[float], sure: float, besides: frozenset[str] = frozenset()
    ) -> Asking[int]:
        """A noisy binary search, for the key at which changing all the keys so far begins to fail the case."""
        counts = [self.of(besides.union(keys[: n + 1])) for n in range(len(keys) - 1)]
        unharmed = (self.base.passed + 4 * (1 - NOISE)) / (self.base.trials + 4)
        harmed = min(self._luck(besides.union(keys)), unharmed / 1.5)
        for_pass, for_failure = math.log(unharmed / harmed), math.log((1 - unharmed) / (1 - harmed))
        for _ in range(3 * len(keys).bit_length() + 4):
            # A pass speaks for every later key, and a failure against.
            odds = [0, *accumulate(one.passed * for_pass + one.failed * for_failure for one in counts)]
            top = max(odds)
            belief = [weight * math.exp(one - top) for weight, one in zip(weights, odds, strict=True)]
            if max(belief) >= sure * (whole := sum(belief)):
                break
            _, middle = min((abs(part - whole / 2), n) for n, part in enumerate(accumulate(belief[:-1])))
            yield from self.passes(besides.union(keys[: middle + 1]))
        return belief.index(max(belief))
