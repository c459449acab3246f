"""The calls that planned work is likely to make, and what they cost, before any is made."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean
from typing import Any, TypeVar

from casewright.base.text import counted, money
from casewright.calls.cache import ReplyCache
from casewright.conversations.conversation import Conversation, Usage, transcript
from casewright.dataset.case import Case
from casewright.engine.dialogue.users import INSTRUCTIONS
from casewright.engine.plans.plan import Estimate, Plan, estimate_calls, is_open_ended
from casewright.files.project import ProjectFolder
from casewright.grading.guidance import Guidance
from casewright.grading.identity import Judge, load_judge
from casewright.grading.judge import judge_request
from casewright.grids.earlier_trials import RUNS_READ, TRIALS_READ, earlier_trials, runs_of
from casewright.results.figures.summary import Summary, summary_of
from casewright.runs.arms import Arm, arm_of
from casewright.runs.records import Header
from casewright.runs.requests import request_for
from casewright.runs.rows import CallCost
from casewright.settings import load_settings
from casewright.targets.command import CommandSettings
from casewright.targets.prices import pricing_of
from casewright.targets.prompts import instructed
from casewright.targets.protocol import Request

T = TypeVar("T")

CHARACTERS_A_TOKEN = 4
USUAL_REPLY_TOKENS = 200
CASES_WEIGHED = 200
FAILURES_SHOWN = 12


@dataclass(frozen=True)
class Calls:
    """Some calls, with the likely cost of those that have a price."""

    count: float = 0
    cost: float | None = None
    unpriced: frozenset[str] = frozenset()
    steps: float = 0
    """Further calls, for tools and simulated users. `count` has only those that can be counted beforehand."""
    seen_in: frozenset[str] = frozenset()
    """The runs that show how many those are."""
    is_unseen: bool = False
    """No run shows it for some of the trials, so there will be more."""

    @property
    def total(self) -> int:
        return round(self.count + self.steps)

    @property
    def is_open_ended(self) -> bool:
        return bool(self.steps or self.seen_in or self.is_unseen)

    def with_steps(self, count: int) -> int:
        """What that many come to, in the same mix."""
        return self.scaled_to(count).total

    @classmethod
    def to(cls, target: str, count: float, each: float | None) -> "Calls":
        if not count:
            return cls()
        return cls(count, None, frozenset([target])) if each is None else cls(count, each * count)

    def __add__(self, other: "Calls") -> "Calls":
        known = [one.cost for one in (self, other) if one.cost is not None]
        return Calls(
            self.count + other.count,
            sum(known) if known else None,
            self.unpriced | other.unpriced,
            self.steps + other.steps,
            self.seen_in | other.seen_in,
            self.is_unseen or other.is_unseen,
        )

    def __mul__(self, times: float) -> "Calls":
        cost = self.cost and self.cost * times
        return replace(self, count=self.count * times, cost=cost, steps=self.steps * times) if times else Calls()

    def scaled_to(self, count: float) -> "Calls":
        """That many, in the same mix."""
        return self * (count / self.count) if self.count else Calls(count)

    def beyond(self, estimate: Estimate) -> str:
        return f"{estimate}, and about {counted(self.total, 'call')} in all" if self.steps else str(estimate)

    def priced(self, most: int = 0) -> str:
        """What they cost, and what is known of their further steps. Nothing if there is no call."""
        if self.is_unseen:
            steps = "Tools and simulated users add more, and no earlier run shows how many; --max-calls limits them."
        else:
            runs = f"the run {min(self.seen_in)}" if len(self.seen_in) == 1 else "earlier runs"
            steps = f"That counts tools and simulated users as in {runs}." if self.seen_in else ""
        return f"{self._price(most)} {steps}".strip()

    def _price(self, most: int) -> str:
        names = ", ".join(sorted(self.unpriced))
        if self.cost is None:
            return names and f"No price is known for {names}."
        told = f"The likely cost is {money(self.cost)}"
        if names:
            return f"{told}, leaving out {names}, for which no price is known."
        if most > self.total:
            return f"{told}, or {money(self.cost * most / (self.count + self.steps))} for all {most:,}."
        return f"{told}."

    def to_json(self) -> dict[str, Any]:
        """A part of the cost must not pass for the whole."""
        if self.unpriced or self.cost is None:
            return {"unpriced": sorted(self.unpriced)}
        return {"likely_cost": round(self.cost, 8), "unpriced": []}


@dataclass(frozen=True)
class Forecast:
    """Of a grid."""

    arms: int
    cases: int
    estimate: Estimate
    calls: Calls

    @classmethod
    def of(cls, plans: list[Plan]) -> "Forecast":
        estimates = [plan.estimate() for plan in plans]
        pairs = zip(plans, estimates, strict=True)
        calls = sum((own for plan, one in pairs for own in _calls(plan.project, plan.header, plan.cases, one)), Calls())
        return cls(len(plans), len(plans[0].cases), sum(estimates, Estimate(0, 0, 0)), calls)

    def __str__(self) -> str:
        calls = f"{counted(self.arms, 'arm')} on {counted(self.cases, 'case')}: {self.calls.beyond(self.estimate)}."
        return f"{calls} {self.calls.priced()}"

    def to_json(self) -> dict[str, Any]:
        calls, cost = {"calls": self.estimate.calls, **vars(self.estimate)}, self.calls.cost
        likely = {"likely_calls": self.calls.total, "likely_cost": cost and round(cost, 8)}
        return {"cases": self.cases, **calls, **self.calls.to_json(), **likely}


def run_calls(project: ProjectFolder, header: Header, cases: Sequence[Case], estimate: Estimate | None = None) -> Calls:
    """Those of an estimate, or else of one trial of each case."""
    estimate = estimate or estimate_calls(project, header, [(case, 1) for case in cases], reuse_replies=False)
    return sum(_calls(project, header, cases, estimate), Calls())


def model_calls(
    project: ProjectFolder,
    model: str,
    requests: Sequence[Request],
    *,
    use_cache: bool = False,
    reply_length: float = USUAL_REPLY_TOKENS * CHARACTERS_A_TOKEN,
) -> Calls:
    """Of requests that are no trials, less those that the cache answers. `reply_length` is in characters."""
    settings = load_settings(project).targets[model]
    arm = arm_of(project, model, settings)
    if use_cache and settings.cache:
        with closing(ReplyCache(arm, settings, project.root)) as cache:
            requests = [one for one in requests if cache.get(cache.key(one)) is None]
    reply = _within_limit(arm, reply_length / CHARACTERS_A_TOKEN)
    return Calls.to(model, len(requests), _listed_cost(project, arm, requests, reply))


def judge_calls(
    project: ProjectFolder,
    judge: Judge,
    items: Sequence[T],
    request: Callable[[T, Guidance], Request],
    *,
    use_cache: bool = False,
) -> Calls:
    """Each voter is asked about each item."""
    asked = ((voter.arm.target, [request(one, voter.guidance) for one in items]) for voter in judge.voters)
    return sum((model_calls(project, *one, use_cache=use_cache) for one in asked), Calls())


def rewriter_call(project: ProjectFolder, model: str | None, prompt: str, questions: Sequence[str]) -> Calls:
    """It is shown the prompt and some failures, each with its reply, and writes the prompt again."""
    reply = "x" * USUAL_REPLY_TOKENS * CHARACTERS_A_TOKEN
    request = instructed(prompt, "".join(one + reply for one in questions[:FAILURES_SHOWN]), "rewrite")
    name = load_settings(project).target_name(model)
    return model_calls(project, name, [request], reply_length=len(prompt + reply))


def weighed(items: Sequence[T]) -> Sequence[T]:
    """Enough of them to price the rest by."""
    return items[:: len(items) // CASES_WEIGHED + 1]


def _calls(project: ProjectFolder, header: Header, cases: Sequence[Case], estimate: Estimate) -> Iterator[Calls]:
    arm, judge, last = header.arm, header.judge, _last_summary(project, header.arm)
    tokens = last.spending.output_tokens / last.tally.trials if last and last.tally.trials else 0
    reply = _within_limit(arm, tokens or USUAL_REPLY_TOKENS)
    if estimate.target_calls:
        requests = [request_for(case, arm, 1) for case in weighed(cases)]
        # An agent reads and writes far more than its request.
        is_agent = header.experiment and isinstance(load_settings(project).targets.get(arm.target), CommandSettings)
        each = None if is_agent else _listed_cost(project, arm, requests, reply)
        # Only earlier trials show what an application pays. A trial may have several turns.
        if each is None and (paid := _paid_for_a_trial(last)) is not None:
            each = paid / fmean(1 + len(case.dialogue.turns) for case in cases)
        if estimate.open_ended:
            yield sum(_trial_calls(project, header, weighed(cases), each), Calls()).scaled_to(estimate.target_calls)
        else:
            yield Calls.to(arm.target, estimate.target_calls, each)
    if judge and estimate.judge_calls:
        output = Conversation(output="x" * CHARACTERS_A_TOKEN * reply)
        judged, asked = weighed([case for case in cases if case.judge_calls]), load_judge(project, judge.target)
        once = judge_calls(project, asked, judged, lambda case, guidance: judge_request(case, output, 1, guidance))
        if estimate.open_ended and (paid := _paid_for_a_verdict(project, header)):  # It reads every step.
            once = Calls(judge.votes, paid)
        yield once.scaled_to(estimate.judge_calls)


def _trial_calls(project: ProjectFolder, header: Header, cases: Sequence[Case], each: float | None) -> Iterator[Calls]:
    """Of one trial of each case. `each` is the cost of a call where no earlier trial shows better."""
    arm, earlier = header.arm, earlier_trials(project, header, [one for one in cases if is_open_ended(header.arm, one)])
    targets = load_settings(project).targets

    def paid_to(payee: Arm, paid: Sequence[CallCost | None]) -> Calls:
        """At today's prices, where it has any."""
        pricing = pricing_of(settings) if (settings := targets.get(payee.target)) else None
        costs = [pricing(one.usage) if pricing and one.usage else one.cost for one in paid if one]
        known = [cost for cost in costs if cost is not None]
        return replace(Calls.to(payee.target, 1, fmean(known) if known else None), count=0)

    for case in cases:
        turns, part = 1 + len(case.dialogue.turns), case.dialogue.user
        user = header.user if part and part.max_turns > turns else None
        if trials := earlier.get(case.id):
            steps = max(0, fmean(one.calls for one in trials) - turns)
            yield Calls(turns, steps=steps, seen_in=frozenset(one.run for one in trials))
            yield paid_to(arm, [one.target for one in trials])
            yield paid_to(user, [one.user for one in trials]) if user else Calls()
        else:
            yield replace(Calls.to(arm.target, turns, each), is_unseen=is_open_ended(arm, case))
            if user and part:  # It speaks once at the least.
                request = instructed(INSTRUCTIONS + part.goal, case.asked, "user")
                once = _listed_cost(project, user, [request], _within_limit(user, USUAL_REPLY_TOKENS))
                yield replace(Calls.to(user.target, 1, once), count=0, steps=1)


def _paid_for_a_verdict(project: ProjectFolder, header: Header) -> float | None:
    judge = header.judge and header.judge.fingerprint
    for run in runs_of(project, header.arm)[:RUNS_READ]:
        graded = (one for one in islice(run.gradings(), TRIALS_READ) if one.grader == "judge" and one.judge == judge)
        if costs := [one.cost for one in graded if one.cost]:
            return fmean(costs)
    return None


def _listed_cost(project: ProjectFolder, arm: Arm, requests: Sequence[Request], reply: int) -> float | None:
    settings = load_settings(project).targets.get(arm.target)
    if not (requests and settings and (pricing := pricing_of(settings))):
        return None
    asked = round(fmean(len(transcript(request.messages)) for request in requests) / CHARACTERS_A_TOKEN)
    return pricing(Usage(input_tokens=asked, output_tokens=reply))


def _last_summary(project: ProjectFolder, arm: Arm) -> Summary | None:
    return next(map(summary_of, runs_of(project, arm)), None)


def _paid_for_a_trial(last: Summary | None) -> float | None:
    if not last or last.spending.cost is None or (made := last.tally.trials - last.spending.cached) <= 0:
        return None
    paid = round(last.spending.cost - (last.spending.judge_cost or 0) - (last.spending.user_cost or 0), 7)
    return paid / made if paid > 0 else None


def _within_limit(arm: Arm, tokens: float) -> int:
    limit = arm.settings.get("params", {}).get("max_tokens")
    return round(min(tokens, limit if isinstance(limit, int) else float("inf")))
