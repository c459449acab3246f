"""Checking a judge against people, and correcting its pass rate by their grades."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from casewright.base.statistics.intervals import Interval, clustered_interval, corrected_estimate
from casewright.grading.agreement import Agreement
from casewright.runs.review.queues import QUEUES, RANDOM
from casewright.runs.store.results import Result, Results

DECIDED = ("passed", "failed")
AGREEMENT_HEADER = ("class", "lines", "agreement", "kappa", "sensitivity", "specificity")


@dataclass(frozen=True)
class Corrected:
    """The pass rate that the person would have given, had they graded every trial."""

    pass_rate: float
    interval: Interval
    judge_rate: float
    graded: int

    def __str__(self) -> str:
        low, high = self.interval
        basis = f"from {self.graded:,} random grades; the judge alone says {self.judge_rate:.1%}"
        return f"corrected {self.pass_rate:.1%} ({low:.0%}–{high:.0%}) {basis}"


def corrected_rate(results: Results) -> Corrected | None:
    """Only the unbroken start of the random queue counts: to skip a hard trial would be to choose."""
    if not any(result.note and result.note.queue == RANDOM for result in results.trials):
        return None
    queue = QUEUES[RANDOM]
    judged = [result for result in queue.trials(results) if result.automatic_outcome in DECIDED]
    sample = [result for result in takewhile(queue.is_done, judged) if result.is_decided]
    passes = Counter(result.case.id for result in judged if result.automatic_outcome == "passed")
    interval = clustered_interval(
        [(passes[key], count) for key, count in Counter(one.case.id for one in judged).items()]
    )
    if not sample or interval is None:
        return None
    among_passed, among_failed = (
        [result.outcome == "passed" for result in sample if result.automatic_outcome == said] for said in DECIDED
    )
    judge_rate = passes.total() / len(judged)
    return Corrected(*corrected_estimate(judge_rate, interval, among_passed, among_failed), judge_rate, len(sample))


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
    for result in results.trials:
        for line, disputed in result.disputes.items():
            pair = result.personal[line] == "pass", result.automatic[line].passed
            pairs[result.case.class_ or "unclassified"].append(pair)
            if disputed:
                disputes.append((result, line))
    overall = Agreement.of(pair for group in pairs.values() for pair in group)
    return JudgeCheck(overall, {name: Agreement.of(pairs[name]) for name in sorted(pairs)}, disputes)
