"""The gate for two finished runs: one look at each split, held to the interval that is shown beside the verdict.

The loop weighs the noise of trials, and so speaks of these very cases. People ship for cases like them, of which the
interval speaks. A gain or a loss is declared only where the two agree.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from casewright.gate import wording
from casewright.gate.evidence import Evidence, GateVerdict, Scores, Split, SplitChange, repeated
from casewright.gate.loop import (
    AMPLE_TRIALS,
    WORTHWHILE_GAIN,
    Z_POWER,
    Z_SIGNIFICANT,
    Conclusion,
    DecisionReason,
    Look,
    conclude,
    error_to_rule_out_gain,
    is_too_small,
    more_cases,
    shows_no_harm,
)
from casewright.statistics.intervals import SIGNIFICANCE


@dataclass(frozen=True)
class ComparisonPolicy:
    deterministic: bool = False
    p_to_win = SIGNIFICANCE

    def on_train(self, train: Evidence) -> DecisionReason | None:
        if train.p_worse <= SIGNIFICANCE or (self.deterministic and train.gain < 0):
            return DecisionReason.WORSE
        return DecisionReason.NO_WORTHWHILE_GAIN if is_too_small(train) else None

    def on_test(self, train: Evidence, look: Look) -> DecisionReason | None:
        return DecisionReason.BETTER if shows_no_harm(look) else None

    def error_needed(self, train: Evidence, test: Evidence | None) -> float:
        if test:
            return -test.gain / (Z_SIGNIFICANT + Z_POWER)
        return max(train.gain / (Z_SIGNIFICANT + Z_POWER), error_to_rule_out_gain(train))


def gain_verdict(
    scores: Mapping[Split, Scores], must_pass: Collection[str] = (), *, deterministic: bool = False
) -> GateVerdict:
    """Whether the candidate is better. A target whose trials differ is not deterministic, whatever it declares."""
    changes = {split: SplitChange.of(split, own) for split, own in scores.items()}
    deterministic &= all(len(set(arm)) == 1 for own in scores.values() for case in own.values() for arm in case)

    def looks(split: Split) -> Iterator[Look]:
        if split in scores and deterministic:
            yield Look(own := repeated(scores[split], AMPLE_TRIALS), Evidence.of(split, own), is_last=True)
        elif split in scores:
            yield Look(scores[split], changes[split].evidence, is_last=True)

    found = conclude(ComparisonPolicy(deterministic), looks, must_pass)
    train, test = changes["train"], changes["test"] if found.test else None
    found = _held_to_interval(found, train, test, deterministic=deterministic)
    verdict = found.verdict(wording.of_comparison(found, changes, deterministic=deterministic))
    # It reports the trials that were made, and not a deterministic target's repeats.
    return replace(verdict, train=train.evidence, test=test.evidence if test else None, interval=train.interval)


def _held_to_interval(
    found: Conclusion, train: SplitChange, test: SplitChange | None, *, deterministic: bool
) -> Conclusion:
    (low, high), is_undecided = train.interval, found.basis.decision == "INCONCLUSIVE"
    if test and test.is_harm:
        return replace(found, basis=DecisionReason.WORSE_ON_TEST, more_cases=None)
    if test and found.basis is DecisionReason.WORSE_ON_TEST:
        return replace(found, basis=DecisionReason.MAY_BE_OVERFIT, more_cases=_cases_to_decide(test))
    if found.basis is DecisionReason.BREAKS_MUST_PASS:  # That is about one case, and not about others like it.
        return found
    if low <= 0 < train.evidence.gain and high >= WORTHWHILE_GAIN:
        if is_undecided and train.evidence.p_better > SIGNIFICANCE and not deterministic:
            return found
        return replace(found, basis=DecisionReason.MAY_NOT_GENERALISE, more_cases=_cases_to_decide(train))
    if is_undecided or low > 0:
        return found
    if train.is_harm:
        return replace(found, basis=DecisionReason.WORSE)
    return replace(
        found, basis=DecisionReason.NO_WORTHWHILE_GAIN if high < WORTHWHILE_GAIN else DecisionReason.NO_GAIN_SEEN
    )


def harm_verdict(scores: Mapping[Split, Scores]) -> GateVerdict:
    """Whether the candidate is no worse, which is KEEP here. A fall on either split counts."""
    changes = {split: SplitChange.of(split, own) for split, own in scores.items()}
    train, test = changes["train"], changes.get("test")
    reason = wording.no_worse(changes.values())
    verdict = GateVerdict("KEEP", reason, train.evidence, test.evidence if test else None, interval=train.interval)
    for change in (one for one in changes.values() if one.is_harm):
        return replace(verdict, decision="REVERT", reason=wording.worse(change), regressed=True)
    for change in (one for one in changes.values() if one.evidence.gain < 0):
        more = _cases_to_decide(change)
        return replace(verdict, decision="INCONCLUSIVE", reason=wording.may_be_worse(change, more), more_cases=more)
    return verdict


def _cases_to_decide(change: SplitChange) -> int:
    """How many more would take the interval clear of zero."""
    (low, high), size = change.interval, abs(change.evidence.gain) or WORTHWHILE_GAIN
    return more_cases(change.evidence.cases, (high - low) / (2 * Z_SIGNIFICANT), size / (Z_SIGNIFICANT + Z_POWER))
