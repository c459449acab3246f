"""The sentences of the gate's verdicts. Nothing here decides, and nothing reads them back."""

from collections.abc import Iterable, Mapping

from casewright.base.text import counted
from casewright.gate.evidence import Evidence, Split, SplitChange, expected_on_test
from casewright.gate.loop import AMPLE_TRIALS, TRIALS_TO_REPRODUCE, Conclusion, DecisionReason
from casewright.statistics.intervals import points, span
from casewright.statistics.weighting import WeightedChange


def of_tuning(found: Conclusion, round_number: int, *, deterministic: bool) -> str:
    train, test = found.train, found.test
    won = _won(found, deterministic=deterministic)
    match found.basis:
        case DecisionReason.CONFIRMED:
            reason = f"{won}; and test confirms it: {test}."
        case DecisionReason.BETTER:
            reason = (
                f"{won}. Test shows no harm, but does not confirm the gain: {test}. A gain of this size would fix "
                "fewer than 2 test cases, which is too few to tell."
            )
        case DecisionReason.WORSE:
            reason = f"It is worse on train: {train}{_chance(train.p_worse, deterministic=deterministic)}."
        case DecisionReason.NO_WORTHWHILE_GAIN:
            reason = f"No worthwhile gain on train{_fell(train)}: {train}."
        case DecisionReason.WORSE_ON_TEST:
            reason = f"{won}; but worse on test: {test}. It has learnt the train cases, not the task."
        case DecisionReason.BREAKS_MUST_PASS | DecisionReason.MAY_BREAK_MUST_PASS:
            reason = _must_pass(found, "train")
        case DecisionReason.UNCONFIRMED if test:
            expected = points(expected_on_test(train, test))
            reason = f"{won}; but test does not confirm it: {test}, where {expected} was expected. {_advice(found)}"
        case DecisionReason.MAY_HARM_TEST:
            reason = _may_harm_test(found, deterministic=deterministic)
        case _:
            reason = (
                f"On train, {train} cannot be told from noise in round {round_number} of a tuning. {_advice(found)}"
            )
    return reason


def scope_of_tuning(found: Conclusion) -> str:
    cases = counted(found.train.cases + (found.test.cases if found.test else 0), "case")
    return f"This is about the {cases} measured, not others like them."


def of_comparison(found: Conclusion, changes: Mapping[Split, SplitChange], *, deterministic: bool) -> str:
    train, test = _change(changes["train"]), _change(changes["test"]) if found.test else None
    has_test = "test" in changes
    where = "train" if has_test else "these cases"  # Without test cases, nothing is called train.
    match found.basis:
        case DecisionReason.BETTER:
            held = f"Test shows no harm: {test}." if test else "It was not checked on separate test cases."
            return f"It is better: {train}. {held}"
        case DecisionReason.WORSE:
            return worse(changes["train"])
        case DecisionReason.NO_WORTHWHILE_GAIN:
            return f"No worthwhile gain{_fell(found.train)}: {train}."
        case DecisionReason.NO_GAIN_SEEN:
            return f"No gain was seen{_fell(found.train)}: {train}."
        case DecisionReason.WORSE_ON_TEST:
            return f"It gains {train}. But it is worse on test: {test}."
        case DecisionReason.BREAKS_MUST_PASS | DecisionReason.MAY_BREAK_MUST_PASS:
            return _must_pass(found, where)
        case DecisionReason.MAY_BE_OVERFIT:
            return f"It gains {train}. But test fell: {test}. {_more_cases(found.more_cases)}."
        case DecisionReason.MAY_NOT_GENERALISE:
            return f"The gain is not shown to carry over: {train}. {_more_cases(found.more_cases)}."
        case DecisionReason.MAY_HARM_TEST:
            return _may_harm_test(found, deterministic=deterministic)
    return f"On {where}, {found.train} cannot be told from noise. {_advice(found, has_test=has_test)}"


def no_worse(changes: Iterable[SplitChange]) -> str:
    return f"No worse: {'. And '.join(map(_change, changes))}."


def worse(change: SplitChange) -> str:
    return f"It is worse: {_change(change)}."


def may_be_worse(change: SplitChange, more_cases: int) -> str:
    return f"It fell, but is not yet shown to be worse: {_change(change)}. {_more_cases(more_cases)}."


def graded_in_one_run(cases: int) -> str:
    return f"The gain rests on {counted(cases, 'case')} that people graded in one run only. Grade the other too."


def unlike_the_dataset(weighted: WeightedChange) -> str:
    return f"The sample is balanced, and the dataset may go otherwise. {weighted}. Use a fair draw."


def _change(change: SplitChange) -> str:
    own, interval = change.evidence, span(change.interval)
    which = counted(own.cases, "test case" if own.split == "test" else "case")
    return f"{own} on the {which} measured; on cases like them, the 95% interval is {interval}"


def _won(found: Conclusion, *, deterministic: bool) -> str:
    return f"It is better on train: {found.train}{_chance(found.train.p_better, deterministic=deterministic)}"


def _fell(evidence: Evidence) -> str:
    """A loss that is not proven must still not read as harmless."""
    return ", and it may do harm" if round(evidence.base - evidence.candidate, 3) > 0 else ""


def _chance(p: float, *, deterministic: bool) -> str:
    return "" if deterministic else f", p {'< 0.001' if p < 0.001 else f'= {p:.3f}'}"


def _may_harm_test(found: Conclusion, *, deterministic: bool) -> str:
    won = _won(found, deterministic=deterministic)
    return f"{won}; but on test, {found.test} may be harm or noise. {_advice(found)}"


def _must_pass(found: Conclusion, where: str) -> str:
    which = counted(found.broken, "must-pass case")
    if found.basis is DecisionReason.BREAKS_MUST_PASS:
        return f"It is better on {where}, {found.train}, but it reproducibly breaks {which}."
    return f"It is better on {where}, but may break {which}. {TRIALS_TO_REPRODUCE} trials of each would tell."


def _advice(found: Conclusion, *, has_test: bool = True) -> str:
    last = found.test or found.train
    trials = f", or more trials than {last.trials}" if last.trials < AMPLE_TRIALS else ""
    return f"{_more_cases(found.more_cases, f'{last.split} cases' if has_test else 'cases')}{trials}."


def _more_cases(count: int | None, cases: str = "cases") -> str:
    return f"About {count:,} more {cases} would decide it"
