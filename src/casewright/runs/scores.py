"""Every rule by which grades become a figure. No I/O.

A trial has an *outcome*, which is all or nothing, and a *score*, which gives partial credit. The *skill rule* can take
both away. Over many trials, a figure is either *pooled* or taken *by case*:

    pass rate of a run                    outcomes, pooled
    rates in a comparison, and its gate   outcomes, by case
    mean score, and a prompt's gate       scores, by case
    a skill's routing, and its behaviour  outcomes, by the majority of each case's trials
"""

from collections.abc import Collection, Iterable, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

Outcome = Literal["passed", "failed", "ungraded", "void"]

FULL_MARKS = 1
"""A score that was recorded elsewhere is a pass from here on."""


class Weights(NamedTuple):
    """A prompt suite may set its own."""

    checks: float = 0.5
    judged: float = 0.5
    case: float = 1


def outcome_of(marks: Collection[str], lines: int, recorded: float | None = None) -> Outcome:
    """One failed line fails a trial, and it passes only when every line is graded. A recorded score is one more."""
    if "fail" in marks or (recorded is not None and recorded < FULL_MARKS):
        return "failed"
    return "passed" if len(marks) == lines and ("pass" in marks or recorded is not None) else "ungraded"


def skill_rule(outcome: Outcome, *, skill_missed: bool) -> Outcome:
    """A pass counts for a skill only if the skill loaded."""
    return "failed" if skill_missed and outcome == "passed" else outcome


def partial_credit(checks: Sequence[float], judged: Sequence[float], weights: Weights) -> float:
    """The mean of the checks and the mean of what was judged, weighted. A trial's only part counts in full."""
    if not (checks and judged):
        return round(fmean(checks or judged or [0]), 4)
    shares = (weights.checks, weights.judged) if weights.checks or weights.judged else None
    return round(fmean([fmean(checks), fmean(judged)], shares), 4)


def by_majority(trials: Sequence[float]) -> bool:
    """A case holds when most of its trials do. A tie is not most."""
    return sum(trials) * 2 > len(trials)


def pooled(passed: int, failed: int) -> float | None:
    """Every graded trial counts alike, so a case with more of them counts for more."""
    return passed / (passed + failed) if passed + failed else None


def by_case(cases: Iterable[Sequence[float]], weights: Sequence[float] | None = None) -> float:
    """Each case counts once, or by its weight, however many of its trials were graded."""
    return fmean([fmean(trials) for trials in cases], weights if weights and any(weights) else None)
