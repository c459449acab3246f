"""What planned runs are likely to cost, before any call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from casewright.base.text import counted, money
from casewright.conversations.conversation import Conversation, Usage, transcript
from casewright.dataset.case import Case
from casewright.engine.plans.plan import Estimate, Plan
from casewright.files.project import ProjectFolder
from casewright.grading.identity import load_judge
from casewright.grading.judge import judge_request
from casewright.results.figures.summary import Summary, summary_of
from casewright.runs.arms import Arm
from casewright.runs.records import Header, list_runs
from casewright.runs.requests import request_for
from casewright.settings import load_settings
from casewright.targets.prices import pricing_of
from casewright.targets.protocol import Request

CHARACTERS_A_TOKEN = 4
USUAL_REPLY_TOKENS = 200
CASES_WEIGHED = 200


@dataclass(frozen=True)
class Forecast:
    arms: int
    cases: int
    estimate: Estimate
    cost: float | None
    unpriced: list[str]

    @classmethod
    def of(cls, plans: list[Plan]) -> "Forecast":
        estimates = [plan.estimate() for plan in plans]
        costs = [
            cost
            for plan, one in zip(plans, estimates, strict=True)
            for cost in _costs(plan.project, plan.header, plan.cases, one)
        ]
        known = [cost for _, cost in costs if cost is not None]
        unpriced = sorted({target for target, cost in costs if cost is None})
        total = round(sum(known), 8) if known else None
        return cls(len(plans), len(plans[0].cases), sum(estimates, Estimate(0, 0, 0)), total, unpriced)

    def __str__(self) -> str:
        calls = f"{counted(self.arms, 'arm')} on {counted(self.cases, 'case')}: {self.estimate}."
        if self.cost is None:
            return f"{calls} No target has prices, so the cost is unknown."
        rest = f", leaving out what has no prices: {', '.join(self.unpriced)}" if self.unpriced else ""
        more = " Tool steps and simulated users add to it; --max-cost limits them." * bool(self.estimate.open_ended)
        return f"{calls} The likely cost is {money(self.cost)}{rest}.{more}"

    def to_json(self) -> dict[str, Any]:
        calls = {"calls": self.estimate.calls, **vars(self.estimate)}
        return {"cases": self.cases, **calls, "likely_cost": self.cost, "unpriced": self.unpriced}


def likely_cost(project: ProjectFolder, header: Header, cases: Sequence[Case], estimate: Estimate) -> float | None:
    """None unless the price of every call is known."""
    costs = [cost for _, cost in _costs(project, header, cases, estimate)] if cases and not header.user else []
    return round(sum(filter(None, costs)), 8) if costs and None not in costs else None


def _costs(
    project: ProjectFolder, header: Header, cases: Sequence[Case], estimate: Estimate
) -> Iterator[tuple[str, float | None]]:
    arm, judge, last = header.arm, header.judge, _last_summary(project, header.arm)
    reply = _reply_tokens(arm, last)
    if estimate.target_calls:
        requests = [request_for(case, arm, 1) for case in cases[:: len(cases) // CASES_WEIGHED + 1]]
        each = _listed_cost(project, arm, requests, reply)
        # Only earlier trials show what tools add, or what an application pays. A trial may have several turns.
        if (each is None or estimate.open_ended) and (paid := _paid_for_a_trial(last)) is not None:
            each = paid / fmean(1 + len(case.dialogue.turns) for case in cases)
        yield arm.target, None if each is None else each * estimate.target_calls
    if judge and estimate.judge_calls:
        output = Conversation(output="x" * CHARACTERS_A_TOKEN * reply)
        judged = [case for case in cases if case.rubric][:CASES_WEIGHED]
        for voter in load_judge(project, judge.target).voters:
            requests = [judge_request(case, output, 1, voter.guidance) for case in judged]
            each = _listed_cost(project, voter.arm, requests, USUAL_REPLY_TOKENS)
            yield voter.arm.target, None if each is None else each * (estimate.judge_calls // judge.votes)


def _listed_cost(project: ProjectFolder, arm: Arm, requests: list[Request], reply: int) -> float | None:
    settings = load_settings(project).targets.get(arm.target)
    if not (requests and settings and (pricing := pricing_of(settings))):
        return None
    asked = round(fmean(len(transcript(request.messages)) for request in requests) / CHARACTERS_A_TOKEN)
    return pricing(Usage(input_tokens=asked, output_tokens=reply))


def _last_summary(project: ProjectFolder, arm: Arm) -> Summary | None:
    """A name that has since been given to another model says nothing of this one."""
    own = (run for run in list_runs(project) if run.header.arm.target == arm.target)
    last = next((run for run in own if run.header.arm.settings.get("model") == arm.settings.get("model")), None)
    return summary_of(last) if last else None


def _paid_for_a_trial(last: Summary | None) -> float | None:
    if not last or last.spending.cost is None or (made := last.tally.trials - last.spending.cached) <= 0:
        return None
    paid = round(last.spending.cost - (last.spending.judge_cost or 0) - (last.spending.user_cost or 0), 7)
    return paid / made if paid > 0 else None


def _reply_tokens(arm: Arm, last: Summary | None) -> int:
    """As in the target's last run. Before its first, a usual length."""
    tokens = last.spending.output_tokens / last.tally.trials if last and last.tally.trials else 0
    limit = arm.settings.get("params", {}).get("max_tokens")
    return round(min(tokens or USUAL_REPLY_TOKENS, limit if isinstance(limit, int) else float("inf")))
