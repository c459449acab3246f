"""What a round of a tuning is likely to take, where the gate stops as soon as it can."""

from dataclasses import replace

from casewright.files.storage.files import read_text
from casewright.gate.tuning import likely_trials
from casewright.grids.forecast import Calls, rewriter_call, run_calls
from casewright.prompts.suites.folder import SuiteFolder
from casewright.prompts.tuning.measurements import SuiteRuns


def likely_calls(workdir: SuiteFolder) -> int | None:
    """To two figures. None for a deterministic target, which has one trial of each case however the round goes."""
    if workdir.is_deterministic:
        return None
    train = workdir.cases_in("train")
    calls = round(2 * (len(train) + sum(bool(case.rubric) for case in train)) * likely_trials(len(train)))
    return round(calls, 2 - len(str(calls)))


def suite_calls(workdir: SuiteFolder, count: int) -> Calls:
    """That many of the target's calls and the judge's, with the best prompt so far."""
    cases = workdir.cases_in("train", "test") if workdir.is_open_ended else workdir.cases_in("train")
    once = run_calls(workdir.project, SuiteRuns(workdir).header(_best_text(workdir), "train", {}), cases)
    judged = sum(bool(case.rubric) for case in cases)
    if workdir.suite.judge.command:
        once += Calls.to("the judge's command", judged, None)
    # A suite's forecast counts a trial's turns as one call.
    turns = sum(len(case.dialogue.turns) for case in cases)
    return replace(once, count=len(cases) + judged, steps=once.steps + turns).scaled_to(count)


def rewrites(workdir: SuiteFolder, model: str, count: int) -> Calls:
    asked = [case.asked for case in workdir.cases_in("train")]
    return rewriter_call(workdir.project, model, _best_text(workdir), asked) * count


def _best_text(workdir: SuiteFolder) -> str:
    if best := workdir.registry.best:
        return workdir.text_of(best)
    first = workdir.folder / (workdir.suite.prompt_file or "prompts/v0.md")
    return read_text(first) if first.is_file() else ""
