"""What one look at one split shows, and the verdict that looks add up to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from casewright.base.statistics.permutation import Shuffled, Trials, shuffle_test

Decision = Literal["KEEP", "REVERT", "OVERFIT", "INCONCLUSIVE"]
Split = Literal["train", "test"]

Scores = Mapping[str, Trials]
"""By the case's id."""


@dataclass(frozen=True)
class Evidence:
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
        return cls(split, len(cases), len(cases[0][0]), base, candidate, test.error, test.p_better, test.p_worse)

    @property
    def gain(self) -> float:
        """Rounded, so that a difference of exactly two points is never a hair more or less."""
        return round(self.candidate - self.base, 9)

    def __str__(self) -> str:
        return f"{self.base:.1%} → {self.candidate:.1%} ({self.gain * 100:+.1f} points)"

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

    def to_json(self) -> dict[str, Any]:
        evidence = {"train": self.train.to_json(), "test": self.test and self.test.to_json()}
        return {"decision": self.decision, "reason": self.reason, "more_cases": self.more_cases, "evidence": evidence}
