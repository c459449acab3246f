"""Bringing stored runs to the gate, and refusing those from which no verdict can come."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Literal

from casewright.base.errors import UnfinishedError, UsageError, choices
from casewright.base.text import counted, first_of
from casewright.gate import wording
from casewright.gate.classic import ClassicRule
from casewright.gate.comparison import gain_verdict, harm_verdict
from casewright.gate.evidence import Evidence, GateVerdict, Scores, Split
from casewright.gate.moves import Moves
from casewright.results.figures.comparison import compare
from casewright.runs.results import Result, Results
from casewright.settings import load_settings
from casewright.statistics.weighting import WeightedChange

GateRule = Literal["evidence", "classic"]
Splits = dict[Split, tuple[Results, Results]]


def passed(result: Result) -> float:
    return float(result.outcome == "passed")


def require_whole(results: Results, trials: int) -> None:
    """The first `trials` of every case must each have passed or failed."""
    name, wanted = results.run.name, [result for result in results.trials if result.trial <= trials]
    broken = [
        result for result in wanted if result.outcome == "void" or result.grading_error or results.awaited(result)
    ]
    if missing := len(results.cases) * trials - len(wanted) + len(broken):
        cause = (
            f"{counted(missing, 'trial')} of {name} are void, missing or could not be graded, so there is no verdict"
        )
        # What a holdout trial said as it broke could quote its case.
        reasons = [] if results.run.header.holdout else [one.error for one in broken]
        detail = next((f" ({reason})" for reason in reasons if reason), "")
        remedy = "Run the same command again; finished trials are kept." if results.run.header.origin.suite else ""
        raise UnfinishedError(cause + detail, remedy=remedy or f"`casewright run --resume {name}` tries them again.")
    if ungraded := sum(result.outcome == "ungraded" for result in wanted):
        cause = f"{counted(ungraded, 'trial')} of {name} are ungraded, so there is no verdict"
        raise UnfinishedError(cause, remedy="Grade them, or have a judge do it with `casewright runs regrade`.")


def _require_fresh(results: Results, trials: range) -> None:
    """A cached reply shows the target as it once was, so the difference may be the target's and not the arms'."""
    if cached := sum(result.cached for result in results.trials if result.trial in trials):
        cause = f"{results.run.name} took {counted(cached, 'reply', 'replies')} from the cache, so there is no verdict"
        raise UsageError(cause, remedy="Run both arms again, without --cache.")


def paired_scores(
    base: Results,
    candidate: Results,
    score: Callable[[Result], float] = passed,
    trials: tuple[range, range] | None = None,
) -> Scores:
    """Of every trial, or of those with these numbers in the base and in the candidate."""
    old, new = trials or (range(1, one.run.header.trials + 1) for one in (base, candidate))
    for results, numbers in ((base, old), (candidate, new)):
        require_whole(results, numbers[-1])
        _require_fresh(results, numbers)
    comparison = compare(base, candidate)
    faults = {
        f"the question changed in {_named(comparison.changed)}": comparison.changed,
        f"only one has {_named(comparison.unmatched)}": comparison.unmatched,
        "their judges differ": comparison.judges_differ,
    }
    if found := [fault for fault, holds in faults.items() if holds]:
        cause = f"{base.run.name} and {candidate.run.name} cannot be gated: {'; '.join(found)}"
        remedy = "Run both arms on one saved sample, with one judge."
        if not (comparison.changed or comparison.unmatched):
            remedy = "Have one judge grade both, with `casewright runs regrade RUN --judge NAME`."
        raise UsageError(cause, remedy=remedy)
    before, after = base.by_case(), candidate.by_case()
    return {
        key: ([score(before[key][n - 1]) for n in old], [score(after[key][n - 1]) for n in new]) for key in base.cases
    }


def _named(ids: list[str]) -> str:
    return first_of(ids, "case") if ids else ""


def gate_runs(
    train: tuple[Results, Results],
    test: tuple[Results, Results] | None = None,
    *,
    rule: GateRule = "evidence",
    must_pass: Collection[str] = (),
) -> GateVerdict:
    """One look at the trials that are stored. Each pair is the base, then the candidate."""
    targets = load_settings(train[0].run.project).targets
    deterministic = all((arm := targets.get(one.run.header.arm.target)) and arm.deterministic for one in train)

    def decide(scores: dict[Split, Scores]) -> GateVerdict:
        known = [key for one in scores.values() for key in one]
        for case_id in set(must_pass).difference(known):
            raise UsageError(f"the runs have no case {case_id!r}", remedy=choices(case_id, known, most=5))
        if rule == "evidence":
            return gain_verdict(scores, must_pass, deterministic=deterministic)
        evidence = {split: Evidence.of(split, one) for split, one in scores.items()}
        return ClassicRule().decide(scores["train"], evidence["train"], evidence.get("test"))

    return _verdict(decide, train, test)


def gate_harm(train: tuple[Results, Results], test: tuple[Results, Results] | None = None) -> GateVerdict:
    """KEEP if the candidate is no worse, REVERT if it is shown to be worse, and INCONCLUSIVE for any other fall."""
    return _verdict(harm_verdict, train, test)


def _verdict(
    decide: Callable[[dict[Split, Scores]], GateVerdict],
    train: tuple[Results, Results],
    test: tuple[Results, Results] | None,
) -> GateVerdict:
    splits: Splits = {"train": train, **({"test": test} if test else {})}
    _refuse_mixed(splits)
    scores = {split: paired_scores(*pair) for split, pair in splits.items()}
    verdict = _qualified(decide(scores), decide, splits)
    classes = {key: case.class_ for key, case in train[1].cases.items()}
    moves = Moves.of(scores["train"], scores["test"] if verdict.test else None, classes)
    return verdict.with_moves(moves, has_test=bool(test))


def _qualified(
    verdict: GateVerdict, decide: Callable[[dict[Split, Scores]], GateVerdict], splits: Splits
) -> GateVerdict:
    """It is inconclusive if it rests on one-sided grading, or on a sample that is unlike the dataset."""
    compared = {split: compare(*pair) for split, pair in splits.items()}
    # A person who corrects a lenient judge in the base alone would make any candidate look better.
    if verdict.decision == "KEEP" and (lopsided := sum(len(one.lopsided) for one in compared.values())):
        evened = {split: paired_scores(*one.evened()) for split, one in compared.items()}
        if decide(evened).decision != "KEEP":
            return replace(verdict, decision="INCONCLUSIVE", reason=wording.graded_in_one_run(lopsided))
    for split, one in compared.items():
        if one.weighted and _is_at_odds(verdict, split, one.weighted, of_gain=decide is not harm_verdict):
            reason = wording.unlike_the_dataset(one.weighted)
            return replace(verdict, decision="INCONCLUSIVE", reason=reason, regressed=False)
    return verdict


def _is_at_odds(verdict: GateVerdict, split: Split, weighted: WeightedChange, *, of_gain: bool) -> bool:
    """Whether a balanced sample's verdict would claim what is not shown of the dataset."""
    low, high = weighted.interval
    if verdict.decision == "KEEP":
        return low <= 0 if of_gain and split == "train" else round(weighted.difference, 9) < 0
    look = verdict.train if split == "train" else verdict.test
    if verdict.regressed:
        return look is not None and look.gain < 0 <= high
    return verdict.decision == "REVERT" and split == "train" and round(weighted.difference, 9) > 0


def _refuse_mixed(splits: Splits) -> None:
    for split, pair in splits.items():
        for results in pair:
            if (origin := results.run.header.origin).kind == "prompt" and origin.split != split:
                raise UsageError(f"{results.run.name} is not a run of the {split} split", remedy="Swap the runs.")
    if "test" not in splits:
        return
    for on_train, on_test in zip(splits["train"], splits["test"], strict=True):
        names = f"{on_train.run.name} and {on_test.run.name}"
        if on_train.run.header.arm.fingerprint != on_test.run.header.arm.fingerprint:
            raise UsageError(f"{names} are runs of different arms", remedy="Give the base first in both pairs.")
        if not on_train.cases.keys().isdisjoint(on_test.cases):
            raise UsageError(f"{names} share cases, so they are not train and test", remedy="Use separate samples.")


def gate_graded(base: Results, candidate: Results, *, no_worse: bool = False) -> GateVerdict | None:
    """None while a trial waits for a grade: leaving it out would leave only those that failed a check.

    A case with nothing to grade it by, or whose every line people have called suspect, takes no part.
    """
    runs = base, candidate
    ungraded = [one for run in runs for one in run.trials if one.outcome == "ungraded" and not one.grading_error]
    left_out = {one.case.id for one in ungraded}
    if left_out >= base.cases.keys() or any(one.case.lines.keys() - one.marks.keys() for one in ungraded):
        return None
    before, after = (
        replace(
            run,
            cases={key: case for key, case in run.cases.items() if key not in left_out},
            trials=[one for one in run.trials if one.case.id not in left_out],
        )
        for run in runs
    )
    return _verdict(harm_verdict if no_worse else gain_verdict, (before, after), None)
