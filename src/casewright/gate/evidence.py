"""What one look at one split shows, and the verdict that looks add up to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Literal

from casewright.base.text import percent
from casewright.gate.moves import Moves
from casewright.statistics.intervals import Interval, gain_interval, points
from casewright.statistics.permutation import Shuffled, Trials, shuffle_test

Decision = Literal["KEEP", "REVERT", "OVERFIT", "INCONCLUSIVE"]
Split = Literal["train", "test"]

Scores = Mapping[str, Trials]
"""By the case's id."""


def settled_majority(ayes: int, noes: int, planned: int) -> bool | None:
    """Whether most trials say yes; None while those that are void, missing or ungraded could turn it."""
    return True if ayes * 2 > planned else False if noes and noes * 2 >= planned else None


def repeated(scores: Scores, times: int) -> Scores:
    """A deterministic target's one trial, as many times as it would come."""
    return {key: ([old[0]] * times, [new[0]] * times) for key, (old, new) in scores.items()}


@dataclass(frozen=True)
class Evidence:
    """Its error and its chances are about these very cases, tried again."""

    split: Split
    cases: int
    trials: int
    base: float
    candidate: float
    error: float
    p_better: float
    p_worse: float

    @classmethod
    def of(
        cls,
        split: Split,
        scores: Scores,
        weights: Mapping[str, float] | None = None,
        method: Callable[[Sequence[Trials]], Shuffled] = shuffle_test,
    ) -> "Evidence":
        cases = list(scores.values())
        if weights and len(own := {weights.get(key, 1) for key in scores}) > 1 and any(own):
            mean = fmean(weights.get(key, 1) for key in scores)
            scale = [weights.get(key, 1) / mean for key in scores]
            cases = [
                ([by * one for one in old], [by * one for one in new])
                for by, (old, new) in zip(scale, cases, strict=True)
            ]
        base, candidate = (fmean(fmean(case[side]) for case in cases) for side in (0, 1))
        test = method(cases)
        trials = min(map(len, cases[0]))
        return cls(split, len(cases), trials, base, candidate, test.error, test.p_better, test.p_worse)

    @property
    def gain(self) -> float:
        """Rounded, so that a difference of exactly two points is never a hair more or less."""
        return round(self.candidate - self.base, 9)

    def __str__(self) -> str:
        return f"{percent(self.base, 1)} → {percent(self.candidate, 1)} ({points(self.gain)} points)"

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"gain": self.gain}


def expected_on_test(train: Evidence, test: Evidence) -> float:
    """Were the gain general, test would lose the same share of its failures as train did."""
    return train.gain / (1 - train.base) * (1 - test.base)


@dataclass(frozen=True)
class SplitChange:
    """On one split: what these cases did, and what cases like them may do."""

    evidence: Evidence
    interval: Interval

    @classmethod
    def of(cls, split: Split, scores: Scores) -> "SplitChange":
        return cls(Evidence.of(split, scores), gain_interval(list(scores.values())))

    @property
    def is_harm(self) -> bool:
        return self.interval[1] < 0


@dataclass(frozen=True)
class GateVerdict:
    decision: Decision
    reason: str
    train: Evidence
    test: Evidence | None = None
    """None when test was not measured."""
    more_cases: int | None = None
    """When inconclusive: roughly how many more cases would decide it."""
    regressed: bool = False
    """The evidence shows harm, where REVERT may only mean that there is no gain."""
    interval: Interval | None = None
    """Of the gain on cases like train's. A tuning's rounds speak only of their own cases, and have none."""
    moves: Moves | None = None

    def with_moves(self, moves: Moves, *, has_test: bool = True) -> "GateVerdict":
        return replace(self, moves=moves, reason=f"{self.reason} {moves.told(has_test=has_test)}")

    def adding(self, sentence: str) -> "GateVerdict":
        return replace(self, reason=f"{self.reason} {sentence}")

    def to_json(self) -> dict[str, Any]:
        evidence = {"train": self.train.to_json(), "test": self.test and self.test.to_json()}
        facts = {"decision": self.decision, "reason": self.reason, "more_cases": self.more_cases, "evidence": evidence}
        facts |= {"moves": self.moves.to_json()} if self.moves else {}
        return facts | ({"interval": self.interval} if self.interval else {})
