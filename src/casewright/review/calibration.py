"""Checking a judge against people, and correcting its pass rate by their grades."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.text import percent
from casewright.review.queues import DECIDED, NARROWING, QUEUES, is_drawn, strata_of
from casewright.runs.results import Result, Results, distinct
from casewright.statistics.agreement import Agreement
from casewright.statistics.allocation import draws
from casewright.statistics.intervals import ClusteredRate, Interval, corrected_estimate

AGREEMENT_HEADER = ("class", "lines", "agreement", "kappa", "sensitivity", "specificity")


@dataclass(frozen=True)
class Corrected:
    """The pass rate that the person would have given, had they graded every trial."""

    pass_rate: float
    interval: Interval
    judge_rate: float
    graded: int
    stranded: int = 0

    def __str__(self) -> str:
        low, high = self.interval
        basis = f"from {self.graded:,} random grades; the judge alone says {percent(self.judge_rate, 1)}"
        if self.stranded:
            basis += f"; {self.stranded:,} more will count once you grade the trials that the queue has before them"
        return f"corrected {percent(self.pass_rate, 1)} ({percent(low)}–{percent(high)}) {basis}"


def corrected_rate(results: Results) -> Corrected | None:
    if not any(map(is_drawn, results.trials)):
        return None
    judged, (passed, failed) = _judged_rate(results), strata_of(results)
    if not (graded := len(passed.repeats) + len(failed.repeats)) or judged is None:
        return None
    estimate = corrected_estimate(*judged, passed.verdicts, failed.verdicts, (passed.worth, failed.worth))
    return Corrected(*estimate, judged[0], graded, passed.stranded + failed.stranded)


def grades_needed(results: Results, margin: float) -> tuple[int, float]:
    """How many more should bring the interval within the margin, or else all that are left; and its margin then."""
    if (judged := _judged_rate(results)) is None:
        remedy = f"`casewright runs regrade {results.run.name} --judge NAME` has one grade it."
        raise UsageError(f"no judge has graded the run {results.run.name}", remedy=remedy)
    order = draws(strata := strata_of(results))

    def margin_after(more: int) -> float:
        passed, failed = (one.projected(order[:more].count(at)) for at, one in enumerate(strata))
        _, (low, high) = corrected_estimate(*judged, passed, failed, (strata[0].worth, strata[1].worth))
        return (high - low) / 2

    more = bisect_left(range(len(order)), True, key=lambda more: margin_after(more) <= margin)
    needed = min(more - sum(one.stranded for one in strata), len(QUEUES[NARROWING].waiting(results)))
    return more and max(1, needed), margin_after(more)


def _judged_rate(results: Results) -> tuple[float, Interval] | None:
    cases = ([one.automatic_outcome for one in trials] for trials in results.by_case().values())
    rate = ClusteredRate.of([[said == "passed" for said in own if said in DECIDED] for own in cases])
    return None if rate.value is None or rate.interval is None else (rate.value, rate.interval)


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
