"""What one look at one split shows, and the verdict that looks add up to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from casewright.base.text import percent
from casewright.statistics.intervals import Interval, points
from casewright.statistics.permutation import Shuffled, Trials, shuffle_test

Decision = Literal["KEEP", "REVERT", "OVERFIT", "INCONCLUSIVE"]
Split = Literal["train", "test"]

Scores = Mapping[str, Trials]
"""By the case's id."""


def settled_majority(ayes: int, noes: int, planned: int) -> bool | None:
    """Whether most trials say yes; None while those that are void, missing or ungraded could turn it."""
    return True if ayes * 2 > planned else False if noes and noes * 2 >= planned else None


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


@dataclass(frozen=True)
class GateVerdict:
    decision: Decision
    reason: str
    train: Evidence
    test: Evidence | None = None
    """None when the holdout was not consulted."""
    more_cases: int | None = None
    """When inconclusive: roughly how many more cases would decide it."""
    regressed: bool = False
    """The evidence shows harm, where REVERT may only mean that there is no gain."""
    interval: Interval | None = None
    """Of the gain on cases like train's. A tuning's rounds speak only of their own cases, and have none."""

    def to_json(self) -> dict[str, Any]:
        evidence = {"train": self.train.to_json(), "test": self.test and self.test.to_json()}
        facts = {"decision": self.decision, "reason": self.reason, "more_cases": self.more_cases, "evidence": evidence}
        return facts | ({"interval": self.interval} if self.interval else {})
