"""Checking a judge against people, and correcting its pass rate by their grades."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.text import counted, percent
from casewright.review.queues import (
    NARROWING,
    QUEUES,
    gaps_in,
    grades_counted,
    is_decided_by_person,
    is_drawn,
    strata_of,
)
from casewright.runs.results import Result, Results, distinct
from casewright.statistics.agreement import Agreement
from casewright.statistics.allocation import draws
from casewright.statistics.intervals import FEWEST_GRADES, ClusteredRate, Interval, Rate, corrected_estimate

DECIDED = ("passed", "failed")
MAX_GAPS_NAMED = 3
AGREEMENT_HEADER = ("class", "lines", "agreement", "kappa", "sensitivity", "specificity")


@dataclass(frozen=True)
class Corrected:
    """The pass rate that the person would have given, had they graded every trial."""

    pass_rate: float | None
    """None while there are too few grades for more than the interval."""
    interval: Interval
    judge_rate: float
    graded: int
    stranded: int = 0
    waiting_for: tuple[str, ...] = ()
    """The first of the skipped trials that keep the stranded grades from counting."""
    all_graded: bool = False
    """People have graded every trial, so the rate is theirs and no estimate."""

    def __str__(self) -> str:
        span, grades = "–".join(map(percent, self.interval)), counted(self.graded, "random grade")
        if self.pass_rate is None:
            said = f"not yet corrected: with only {grades}, it may be {span}" if self.graded else "not yet corrected"
        elif self.all_graded:
            said = f"{percent(self.pass_rate, 1)} ({span}) by people, who graded every trial"
        else:
            said = f"corrected {percent(self.pass_rate, 1)} ({span}) from {grades}"
        said += f"; the judge alone says {percent(self.judge_rate, 1)}"
        if self.stranded:
            skipped = ", ".join(self.waiting_for)
            said += f"; {counted(self.stranded, 'later grade')} cannot count until the draw has no gap: grade {skipped}"
        return said


def is_judged(results: Results) -> bool:
    return any("judge" in one.gradings and one.gradings["judge"].lines for one in results.trials)


def corrected_rate(results: Results) -> Corrected | None:
    """None unless a judge has graded the run, and people some of its random draw."""
    if not (any(map(is_drawn, results.trials)) and is_judged(results)):
        return None
    passed, rest = strata_of(results)
    graded, stranded = grades_counted(results), passed.stranded + rest.stranded
    judge_rate = _rate(results, attrgetter("automatic_outcome"), DECIDED).value
    if not (graded or stranded) or judge_rate is None:
        return None
    if all(one.void or is_decided_by_person(one) for one in results.trials):
        theirs = _rate(results, attrgetter("outcome"), DECIDED)
        return Corrected(theirs.value, theirs.interval or (0, 1), judge_rate, graded, all_graded=True)
    rate, interval = corrected_estimate(*_share(results), passed.verdicts, rest.verdicts, (passed.worth, rest.worth))
    gaps = tuple(f"{one.case.id} trial {one.trial}" for one in gaps_in(results)[:MAX_GAPS_NAMED])
    return Corrected(rate if graded >= FEWEST_GRADES else None, interval, judge_rate, graded, stranded, gaps)


def grades_needed(results: Results, margin: float) -> tuple[int, float]:
    """How many more should bring the interval within the margin, or else all that are left; and its margin then."""
    if not is_judged(results):
        remedy = f"`casewright runs regrade {results.run.name} --judge NAME` has one grade it."
        raise UsageError(f"no judge has graded the run {results.run.name}", remedy=remedy)
    share, order = _share(results), draws(strata := strata_of(results))

    def margin_after(more: int) -> float:
        passed, rest = (one.projected(order[:more].count(at)) for at, one in enumerate(strata))
        _, (low, high) = corrected_estimate(*share, passed, rest, (strata[0].worth, strata[1].worth))
        return (high - low) / 2

    more = bisect_left(range(len(order)), True, key=lambda more: margin_after(more) <= margin)
    needed = min(more - sum(one.stranded for one in strata), len(QUEUES[NARROWING].waiting(results)))
    return more and max(1, needed), margin_after(more)


def _share(results: Results) -> tuple[float, Interval]:
    """Of the trials that the judge passed, among all that are not void."""
    share = _rate(results, attrgetter("automatic_outcome"), (*DECIDED, "ungraded"))
    return share.value or 0, share.interval or (0, 1)


def _rate(results: Results, outcome_of: Callable[[Result], str], among: Collection[str]) -> Rate:
    cases = (map(outcome_of, trials) for trials in results.by_case().values())
    return ClusteredRate.of([[said == "passed" for said in own if said in among] for own in cases])


@dataclass(frozen=True)
class JudgeCheck:
    overall: Agreement
    classes: dict[str, Agreement]
    disputes: list[tuple[Result, str]]
    """Each trial and line on which the two differ."""

    @property
    def rows(self) -> list[list[object]]:
        """For a table under `AGREEMENT_HEADER`."""
        named = [("all", self.overall), *self.classes.items()]
        return [
            [
                name,
                one.lines,
                one.agreement,
                "n/a" if one.kappa is None else f"{one.kappa:.2f}",
                one.sensitivity,
                one.specificity,
            ]
            for name, one in named
        ]

    def to_json(self) -> dict[str, Any]:
        disputes = [
            {
                "case": result.case.id,
                "trial": result.trial,
                "line": line,
                "text": result.case.lines[line],
                "person": result.personal[line],
                "judge": "pass" if result.automatic[line].passed else "fail",
                "reason": result.automatic[line].reason,
            }
            for result, line in self.disputes
        ]
        classes = {name: one.to_json() for name, one in self.classes.items()}
        return self.overall.to_json() | {"classes": classes, "disputes": disputes}


def check_judge(results: Results) -> JudgeCheck:
    pairs, disputes = defaultdict(list), []
    for result in distinct(one for one in results.trials if one.disputes):
        for line, disputed in result.disputes.items():
            pair = result.personal[line] == "pass", result.automatic[line].passed
            pairs[result.case.class_ or "unclassified"].append(pair)
            if disputed:
                disputes.append((result, line))
    overall = Agreement.of(pair for group in pairs.values() for pair in group)
    return JudgeCheck(overall, {name: Agreement.of(pairs[name]) for name in sorted(pairs)}, disputes)
