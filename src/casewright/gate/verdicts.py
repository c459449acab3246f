"""The verdict on trials that have been made, held to the interval that is shown beside it. No I/O.

The gate weighs the noise of trials, and so speaks of these very cases. People ship for cases like them, of which the
interval speaks. A gain or a loss is declared only where the two agree.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from casewright.base.text import counted
from casewright.gate.evidence import Evidence, GateVerdict, Scores, Split
from casewright.gate.sequential import (
    TRAIN_LOOKS,
    WORTHWHILE_GAIN,
    Z_POWER,
    Z_SIGNIFICANT,
    Gate,
    more_cases,
    repeated,
)
from casewright.statistics.intervals import SIGNIFICANCE, Interval, gain_interval, span


@dataclass(frozen=True)
class SplitChange:
    """On one split: what these cases did, and what cases like them may do."""

    look: Evidence
    interval: Interval

    @classmethod
    def of(cls, split: Split, scores: Scores) -> "SplitChange":
        return cls(Evidence.of(split, scores), gain_interval(list(scores.values())))

    def __str__(self) -> str:
        which = counted(self.look.cases, "test case" if self.look.split == "test" else "case")
        return f"{self.look} on the {which} measured; {self.beyond}"

    @property
    def beyond(self) -> str:
        return f"on cases like them, the 95% interval is {span(self.interval)}"

    @property
    def is_harm(self) -> bool:
        return self.interval[1] < 0

    @property
    def more_cases(self) -> int:
        error = (self.interval[1] - self.interval[0]) / (2 * Z_SIGNIFICANT)
        return more_cases(self.look.cases, error, (abs(self.look.gain) or WORTHWHILE_GAIN) / (Z_SIGNIFICANT + Z_POWER))


def gain_verdict(
    scores: Mapping[Split, Scores], must_pass: Collection[str] = (), *, deterministic: bool = False
) -> GateVerdict:
    """Whether the candidate is better. A target whose trials differ is not deterministic, whatever it declares."""
    changes = {split: SplitChange.of(split, own) for split, own in scores.items()}
    deterministic &= all(len(set(arm)) == 1 for own in scores.values() for case in own.values() for arm in case)
    if deterministic:
        scores = {split: repeated(own, TRAIN_LOOKS[-1]) for split, own in scores.items()}
    looks = {split: (TRAIN_LOOKS[-1] if deterministic else one.look.trials,) for split, one in changes.items()}
    gate = Gate(lambda split, _: scores[split], looks["train"], looks.get("test", ()), deterministic, must_pass)
    verdict, train = gate.decide(), changes["train"]
    test = changes["test"] if verdict.test else None
    verdict = replace(verdict, train=train.look, test=test.look if test else None, interval=train.interval)
    return _held_to_interval(verdict, train, test, is_steady=deterministic)


def _held_to_interval(
    verdict: GateVerdict, train: SplitChange, test: SplitChange | None, *, is_steady: bool
) -> GateVerdict:
    (low, high), gain = train.interval, train.look.gain
    if test and test.is_harm:
        reason = f"It gains {train}. But it is worse on the holdout: {test}."
        return replace(verdict, decision="OVERFIT", reason=reason, regressed=True, more_cases=None)
    if test and verdict.decision == "OVERFIT":
        return _too_few(verdict, f"It gains {train}. But the holdout fell: {test}", test)
    if verdict.regressed and gain > 0:  # It broke a must-pass case, which is about that case alone.
        return verdict
    if low <= 0 and gain > 0 and high >= WORTHWHILE_GAIN:
        is_noise = train.look.p_better > SIGNIFICANCE and not is_steady and verdict.decision == "INCONCLUSIVE"
        return verdict if is_noise else _too_few(verdict, f"The gain is not shown to carry over: {train}", train)
    if verdict.decision == "INCONCLUSIVE":
        return verdict
    if low > 0:
        held = f" The holdout shows no harm: {test}." if test else " No holdout was consulted."
        return replace(verdict, reason=f"It is better: {train}.{held}")
    finding = "It is worse" if train.is_harm else "No worthwhile gain" if high < WORTHWHILE_GAIN else "No gain was seen"
    return replace(verdict, decision="REVERT", reason=f"{finding}: {train}.", regressed=train.is_harm)


def _too_few(verdict: GateVerdict, finding: str, change: SplitChange) -> GateVerdict:
    reason = f"{finding}. About {change.more_cases:,} more cases would decide it."
    return replace(verdict, decision="INCONCLUSIVE", reason=reason, more_cases=change.more_cases, regressed=False)


def harm_verdict(scores: Mapping[Split, Scores]) -> GateVerdict:
    """Whether the candidate is no worse, which is KEEP here. A fall on either split counts."""
    changes = {split: SplitChange.of(split, own) for split, own in scores.items()}
    train, test = changes["train"], changes.get("test")
    reason = f"No worse: {'. And '.join(map(str, changes.values()))}."
    verdict = GateVerdict("KEEP", reason, train.look, test.look if test else None, interval=train.interval)
    for change in (one for one in changes.values() if one.is_harm):
        return replace(verdict, decision="REVERT", reason=f"It is worse: {change}.", regressed=True)
    for change in (one for one in changes.values() if one.look.gain < 0):
        return _too_few(verdict, f"It fell, but is not yet shown to be worse: {change}", change)
    return verdict
