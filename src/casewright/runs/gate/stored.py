"""Bringing stored runs to the gate, and refusing those from which no verdict can come."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Literal

from casewright.base.errors import UnfinishedError, UsageError, choices
from casewright.base.text import counted
from casewright.runs.figures.comparison import compare
from casewright.runs.gate.classic import ClassicRule
from casewright.runs.gate.evidence import Evidence, GateVerdict, Scores, Split
from casewright.runs.gate.sequential import Gate
from casewright.runs.store.results import Result, Results
from casewright.settings import load_settings

Rule = Literal["evidence", "classic"]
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
        cause = f"{counted(missing, 'trial')} of {name} are void, missing or have a judge error, so there is no verdict"
        # What a holdout trial said as it broke could quote its case.
        reasons = [] if results.run.header.holdout else [one.error for one in broken]
        detail = next((f" ({reason})" for reason in reasons if reason), "")
        remedy = "Run the same command again; finished trials are kept." if results.run.header.origin.suite else ""
        raise UnfinishedError(cause + detail, remedy=remedy or f"`casewright run --resume {name}` tries them again.")
    if ungraded := sum(result.outcome == "ungraded" for result in wanted):
        cause = f"{counted(ungraded, 'trial')} of {name} are ungraded, so there is no verdict"
        raise UnfinishedError(cause, remedy="Grade them, or have a judge do it with `casewright runs regrade`.")


def paired_scores(
    base: Results, candidate: Results, trials: int, score: Callable[[Result], float] = passed, *, of_base: int = 0
) -> Scores:
    """The first `trials` of each arm; of the base, the first `of_base` if that is more."""
    of_base = max(of_base, trials)
    require_whole(base, of_base)
    require_whole(candidate, trials)
    comparison = compare(base, candidate)
    faults = {
        f"the question changed in {', '.join(comparison.changed[:5])}": comparison.changed,
        f"only one has {', '.join(comparison.unmatched[:5])}": comparison.unmatched,
        "their judges differ": comparison.judges_differ,
    }
    if found := [fault for fault, holds in faults.items() if holds]:
        cause = f"{base.run.name} and {candidate.run.name} cannot be gated: {'; '.join(found)}"
        remedy = "Run both arms on one saved sample, with one judge."
        if not (comparison.changed or comparison.unmatched):
            remedy = "Have one judge grade both, with `casewright runs regrade RUN --judge NAME`."
        raise UsageError(cause, remedy=remedy)
    before, after = base.by_case(), candidate.by_case()
    return {key: (list(map(score, before[key][:of_base])), list(map(score, after[key][:trials]))) for key in base.cases}


def gate_runs(
    train: tuple[Results, Results],
    test: tuple[Results, Results] | None = None,
    *,
    rule: Rule = "evidence",
    must_pass: Collection[str] = (),
) -> GateVerdict:
    """One look at the trials that are stored. Each pair is the base, then the candidate."""
    targets = load_settings(train[0].run.project).targets
    deterministic = all((arm := targets.get(one.run.header.arm.target)) and arm.deterministic for one in train)
    splits: Splits = {"train": train, **({"test": test} if test else {})}
    _refuse_mixed(splits)
    trials = {
        split: 1 if deterministic else min(one.run.header.trials for one in pair) for split, pair in splits.items()
    }

    def decide(runs: Splits) -> GateVerdict:
        scores = {split: paired_scores(*pair, trials[split]) for split, pair in runs.items()}
        known = [key for one in scores.values() for key in one]
        for case_id in set(must_pass).difference(known):
            raise UsageError(f"the runs have no case {case_id!r}", remedy=choices(case_id, known, most=5))
        return gate_scores(scores, ClassicRule() if rule == "classic" else None, must_pass, deterministic=deterministic)

    return _even_handed(decide, splits)


def _even_handed(decide: Callable[[Splits], GateVerdict], splits: Splits) -> GateVerdict:
    """A person who corrects a lenient judge in the base alone would make any candidate look better."""
    if (verdict := decide(splits)).decision != "KEEP":
        return verdict
    compared = {split: compare(*pair) for split, pair in splits.items()}
    lopsided = sum(len(one.lopsided) for one in compared.values())
    if not lopsided or decide({split: one.evened() for split, one in compared.items()}).decision == "KEEP":
        return verdict
    reason = f"The gain rests on {counted(lopsided, 'case')} that people graded in one run only. Grade the other too."
    return replace(verdict, decision="INCONCLUSIVE", reason=reason)


def gate_scores(
    scores: dict[Split, Scores],
    classic: ClassicRule | None,
    must_pass: Collection[str] = (),
    *,
    deterministic: bool = False,
) -> GateVerdict:
    evidence = {split: Evidence.of(split, one) for split, one in scores.items()}
    if classic:
        return classic.decide(scores["train"], evidence["train"], evidence.get("test"))
    looks = {split: (1, 2, 4, 8) if deterministic else (one.trials,) for split, one in evidence.items()}
    return Gate(
        lambda split, _: scores[split], looks["train"], looks.get("test", ()), deterministic, must_pass
    ).decide()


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
            raise UsageError(f"{names} share cases, so neither is a holdout", remedy="Use separate samples.")


def gate_graded(base: Results, candidate: Results) -> GateVerdict | None:
    """The verdict on the cases that both runs have graded in full. None when there are none."""
    runs = base, candidate
    waiting = {one.case.id for run in runs for one in run.trials if one.outcome == "ungraded" and not one.grading_error}
    if waiting >= base.cases.keys():
        return None
    before, after = (
        replace(
            run,
            cases={key: case for key, case in run.cases.items() if key not in waiting},
            trials=[one for one in run.trials if one.case.id not in waiting],
        )
        for run in runs
    )
    trials = min(run.run.header.trials for run in runs)

    def decide(splits: Splits) -> GateVerdict:
        return gate_scores({"train": paired_scores(*splits["train"], trials)}, None)

    return _even_handed(decide, {"train": (before, after)})
