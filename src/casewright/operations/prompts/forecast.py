"""What a round of a tuning is likely to take, where the gate stops as soon as it can."""

from casewright.engine.plans.plan import estimate_calls
from casewright.gate.tuning import likely_trials
from casewright.grids.forecast import likely_cost
from casewright.prompts.suites.folder import SuiteFolder
from casewright.prompts.tuning.measurements import SuiteRuns


def likely_calls(workdir: SuiteFolder) -> int | None:
    """To two figures. None for a deterministic target, which has one trial of each case however the round goes."""
    if workdir.is_deterministic:
        return None
    train = workdir.cases_in("train")
    calls = round(2 * (len(train) + sum(bool(case.rubric) for case in train)) * likely_trials(len(train)))
    return round(calls, 2 - len(str(calls)))


def cost_of_a_call(workdir: SuiteFolder) -> float | None:
    """The mean over the target's calls and the judge's, with the best prompt so far."""
    if workdir.suite.judge.command:
        return None
    best, train = workdir.registry.best, workdir.cases_in("train")
    header = SuiteRuns(workdir).header(workdir.text_of(best) if best else "", "train", {})
    once = estimate_calls(workdir.project, header, [(case, 1) for case in train], reuse_replies=False)
    cost = likely_cost(workdir.project, header, train, once)
    # A forecast counts a trial's turns as one call.
    return None if cost is None else cost / (len(train) + sum(bool(case.rubric) for case in train))
