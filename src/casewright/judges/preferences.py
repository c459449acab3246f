"""What the choices between two runs add up to."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from casewright.grading.judge import work_of
from casewright.judges.pairs import OrderedPair, PairwiseComparison, PreferredRun
from casewright.statistics.intervals import ClusteredRate, Interval, Rate, paired_interval

POINTS: dict[PreferredRun, int] = {"a": -1, "tie": 0, "b": 1}


@dataclass(frozen=True)
class PairVerdict:
    """One judge's or one person's word on one pair."""

    pair: OrderedPair
    sides: tuple[PreferredRun, ...]
    """In each order that was shown."""
    firsts: tuple[bool, ...]
    """For each order that had a winner: whether it was the reply shown first."""
    longer: PreferredRun
    reasons: tuple[str, ...] = ()

    @property
    def is_flip(self) -> bool:
        return len(set(self.sides)) > 1

    @property
    def side(self) -> PreferredRun:
        return "tie" if self.is_flip else self.sides[0]

    def to_json(self) -> dict[str, Any]:
        place = {"case": self.pair.a.case.id, "trial": self.pair.a.trial}
        return place | {"winner": self.side, "flip": self.is_flip, "reasons": self.reasons}


def _rate(marks: Iterable[tuple[PairVerdict, bool]]) -> Rate:
    cases = defaultdict(list)
    for one, mark in marks:
        cases[one.pair.a.case.id].append(mark)
    return ClusteredRate.of(list(cases.values()))


def rate_json(rate: Rate) -> dict[str, Any]:
    return {"count": rate.hits, "of": rate.total, "rate": rate.value, "interval": rate.interval}


@dataclass(frozen=True)
class Preference:
    decided: list[PairVerdict]

    @classmethod
    def of_judge(cls, pairwise: PairwiseComparison, judge: str) -> "Preference":
        """A pair counts once it has a verdict in both orders."""
        decided = []
        for pair in pairwise.pairs:
            rows = [(one, row) for one in pair.orders if (row := pairwise.judged(one, judge))]
            if len(rows) == len(pair.orders):
                sides = tuple(one.side(row.winner) for one, row in rows)
                firsts = tuple(row.winner == "1" for _, row in rows if row.winner != "tie")
                reasons = tuple(row.reason for _, row in rows)
                decided.append(PairVerdict(pair, sides, firsts, _longer(pairwise, pair), reasons))
        return cls(decided)

    @classmethod
    def of_people(cls, pairwise: PairwiseComparison) -> "Preference":
        chosen = ((pair, side) for pair in pairwise.pairs for side in pairwise.chosen(pair).values())
        return cls(
            [
                PairVerdict(
                    pair, (side,), () if side == "tie" else (side == pair.blind.side("1"),), _longer(pairwise, pair)
                )
                for pair, side in chosen
            ]
        )

    def share(self, side: PreferredRun) -> Rate:
        return _rate((one, one.side == side) for one in self.decided)

    @property
    def flips(self) -> Rate:
        return _rate((one, one.is_flip) for one in self.decided)

    @property
    def first_won(self) -> Rate:
        return _rate((one, first) for one in self.decided for first in one.firsts)

    @property
    def longer_won(self) -> Rate:
        return _rate((one, one.side == one.longer) for one in self.decided if "tie" not in (one.side, one.longer))

    @property
    def lead(self) -> tuple[float, Interval] | None:
        """B's share of wins less A's. Each case counts once."""
        cases = defaultdict(list)
        for one in self.decided:
            cases[one.pair.a.case.id].append(POINTS[one.side])
        means = [fmean(points) for points in cases.values()]
        return (fmean(means), paired_interval(means)) if means else None

    def agreement_with(self, people: "Preference") -> Rate:
        """Of people's choices, those that this judge made in both orders."""
        own = {one.pair.attempts: one for one in self.decided}
        both = ((one, own[one.pair.attempts]) for one in people.decided if one.pair.attempts in own)
        return _rate((one, judged.side == one.side and not judged.is_flip) for one, judged in both)

    def to_json(self) -> dict[str, Any]:
        shares = {"a": self.share("a"), "b": self.share("b"), "ties": self.share("tie"), "flips": self.flips}
        lead, interval = self.lead or (None, None)
        return {
            **{name: rate.hits for name, rate in shares.items()},
            "intervals": {name: rate.interval for name, rate in shares.items()},
            "lead": lead,
            "interval": interval,
            "first_won": rate_json(self.first_won),
            "longer_won": rate_json(self.longer_won),
            "verdicts": [one.to_json() for one in self.decided],
        }


def _longer(pairwise: PairwiseComparison, pair: OrderedPair) -> PreferredRun:
    a, b = (len(work_of(reply)) for reply in pairwise.shown(pair)[1])
    return "tie" if a == b else "a" if a > b else "b"
