"""What planned runs are likely to cost, before any call."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from casewright.base.text import counted, money
from casewright.conversations.conversation import Conversation, Usage, transcript
from casewright.engine.plans.plan import Estimate, Plan
from casewright.grading.identity import load_judge
from casewright.grading.judge import judge_request
from casewright.results.figures.summary import summary_of
from casewright.runs.arms import Arm
from casewright.runs.records import list_runs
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
        costs = [cost for plan, one in zip(plans, estimates, strict=True) for cost in _costs(plan, one)]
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


def _costs(plan: Plan, estimate: Estimate) -> Iterable[tuple[str, float | None]]:
    arm, judge, cases = plan.header.arm, plan.header.judge, plan.cases[:: len(plan.cases) // CASES_WEIGHED + 1]
    reply = _reply_tokens(plan, arm)
    yield _cost(plan, arm, estimate.target_calls, [request_for(case, arm, 1) for case in cases], reply)
    if judge and estimate.judge_calls:
        output = Conversation(output="x" * CHARACTERS_A_TOKEN * reply)
        judged = [case for case in plan.cases if case.rubric][:CASES_WEIGHED]
        for voter in load_judge(plan.project, judge.target).voters:
            requests = [judge_request(case, output, 1, voter.guidance) for case in judged]
            yield _cost(plan, voter.arm, estimate.judge_calls // judge.votes, requests, USUAL_REPLY_TOKENS)


def _cost(plan: Plan, arm: Arm, calls: int, requests: list[Request], reply: int) -> tuple[str, float | None]:
    pricing = pricing_of(load_settings(plan.project).targets[arm.target])
    asked = round(fmean(len(transcript(request.messages)) for request in requests) / CHARACTERS_A_TOKEN)
    return arm.target, calls * pricing(Usage(input_tokens=asked, output_tokens=reply)) if pricing else None


def _reply_tokens(plan: Plan, arm: Arm) -> int:
    """As in the target's last run. Before its first, a usual length."""
    last = next((run for run in list_runs(plan.project) if run.header.arm.target == arm.target), None)
    summary = last and summary_of(last)
    tokens = summary.spending.output_tokens / summary.tally.trials if summary and summary.tally.trials else 0
    limit = arm.settings.get("params", {}).get("max_tokens")
    return round(min(tokens or USUAL_REPLY_TOKENS, limit if isinstance(limit, int) else float("inf")))
