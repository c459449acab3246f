"""The guide from end to end. Where it stands is read from the project, so it can be left at any question."""

import shlex
from dataclasses import replace
from functools import partial
from typing import Any

from casewright.base.errors import CasewrightError, UnfinishedError, explain
from casewright.base.text import counted, fold_case, one_line
from casewright.checks.words import has_whole
from casewright.operations.answers import Line, Passage, Tone
from casewright.operations.catalog import operation_of
from casewright.operations.context import Context
from casewright.operations.guide.arms import ArmSteps, Setup
from casewright.operations.guide.cases import CaseSteps, stored_import
from casewright.operations.guide.progress import is_from_guide
from casewright.operations.guide.step import Ending, GuideStage, GuideStep, Move
from casewright.operations.runs import execution, records
from casewright.operations.runs.descriptions import SYMBOLS
from casewright.results.figures.summary import summary_of
from casewright.results.reports.documents import RunReport
from casewright.runs.records import open_run, run_names
from casewright.runs.results import Result, conversation_of
from casewright.targets.models.settings import ModelSettings

TRY = "init-one-case"
"""The run of the one case, which is removed at once. A model's reply stays in the cache."""
SAMPLE, MANY = 50, 200
MAX_SHOWN = 200
LOOSEN = "Pass a reply that contains the expected answer, as this one does"
VERDICTS: dict[str, tuple[str, Tone]] = {"passed": ("It passed.", "good"), "failed": ("It failed.", "bad")}


class Guide:
    def __init__(self, here: Context) -> None:
        self._here = here
        self._arms = ArmSteps(here, self._try)
        self._costs: dict[Setup, float] = {}
        """Of one case. A second try is answered from the cache at no cost, which the other cases will not be."""

    def begin(self) -> GuideStep | None:
        """None once the project has had its first run."""
        here = self._here
        if runs := [name for name in run_names(here.project) if name != TRY]:
            return self._ask_to_finish(runs[0]) if len(runs) == 1 and is_from_guide(here) else None
        if count := self._count():
            return self._arms.ask_for_target().after(f"The project has {counted(count, 'case')}.")
        return CaseSteps(here, self._arms.ask_for_target).ask_for_file()

    def _count(self) -> int:
        dataset = self._here.dataset
        return sum(entry.status == "active" for entry in dataset.entries()) if dataset.exists else 0

    def _try(self, setup: Setup) -> GuideStep:
        try:
            report, reply = self._one_case(setup)
        except (CasewrightError, OSError) as error:
            if self._here.stop.is_set():
                raise
            return self._ask_to_mend(setup, explain(error))
        trial = report.results.trials[0]
        if trial.error:
            return self._ask_to_mend(setup, trial.void or f"It replied, and could not be graded: {trial.error}")
        self._costs[setup] = max(self._costs.get(setup, 0), report.summary.spending.cost or 0)
        runs = self._runs(setup, self._costs[setup])
        options = self._loosening(setup, trial, reply or "") | runs | self._changes(setup)
        return GuideStep(GuideStage.TRY_ONE_CASE, "What next?", options, _describe(trial, reply))

    def _loosening(self, setup: Setup, trial: Result, reply: str) -> dict[str, Move]:
        """A model that answers in a sentence fails every case on `equals`, and that says nothing of the model."""
        here, expected = self._here, (trial.case.expected or "").strip()
        is_within = has_whole(fold_case(reply), fold_case(expected))
        if not (trial.outcome == "failed" and is_within and is_from_guide(here)):
            return {}
        case_import, cases = stored_import(here), CaseSteps(here, partial(self._try, setup))
        is_strict = case_import.reader.mapping.check == "equals" and expected.casefold() != reply.strip().casefold()
        return (
            {LOOSEN: partial(cases.store, case_import.graded("contains"))}
            if is_strict and not case_import.has_labels
            else {}
        )

    def _runs(self, setup: Setup, cost_of_one: float) -> dict[str, Move]:
        """With many cases the sample comes first, so that Enter never starts a costly run."""
        count = self._count()
        runs: dict[str, Move] = {
            f"Run all {counted(count, 'case')}{_costing(count, cost_of_one)}": partial(self._run, setup, None)
        }
        sample = {f"Run a sample of {SAMPLE}{_costing(SAMPLE, cost_of_one)}": partial(self._run, setup, SAMPLE)}
        return runs if count <= SAMPLE else runs | sample if count <= MANY else {**sample, **runs}

    def _one_case(self, setup: Setup) -> tuple[RunReport, str | None]:
        """Its report and its reply, which are read before the run is removed."""
        quiet = Context(self._here.project.root)  # The whole run gives the same warnings, and once is enough.
        quiet.stop = self._here.stop
        self._here.progress(f"Asking {setup.target}", 0, 1)
        self._forget_try()
        try:
            report = _perform(quiet, target=setup.target, prompt=setup.prompt, count=1, name=TRY).value
            if not report.results.trials:
                self._here.stop.set()
                raise UnfinishedError("The call was cancelled")
            reply = conversation_of(report.results.run, report.results.trials[0])
            return report, reply.output if reply else None
        finally:
            self._forget_try()

    def _forget_try(self) -> None:
        if TRY in run_names(self._here.project):
            records.remove(self._here, TRY, force=True)

    def _ask_to_mend(self, setup: Setup, why: str) -> GuideStep:
        options: dict[str, Move] = {
            "Choose another target": partial(self._arms.replace_target, setup),
            "Try again": partial(self._try, setup),
        }
        text = [Line(f"✗ {why}", "bad")]
        return GuideStep(GuideStage.TRY_ONE_CASE, "That did not work. What next?", options | self._changes(setup), text)

    def _changes(self, setup: Setup) -> dict[str, Move]:
        here, arms, changes = self._here, self._arms, dict[str, Move]()
        if isinstance(here.settings.targets.get(setup.target), ModelSettings):
            changes["Change what the model is told"] = partial(arms.ask_for_prompt, setup, self._try)
        if is_from_guide(here):
            cases = CaseSteps(here, partial(arms.ask_for_judge, setup))
            changes["Grade them another way"] = lambda: cases.ask_for_grading(stored_import(here), cases.store)
        if any(entry.rubric for entry in here.dataset.entries()):
            changes["Choose another judge"] = partial(arms.ask_for_judge, setup)
        return changes | {"Choose another target": partial(arms.replace_target, setup)}

    def _run(self, setup: Setup, count: int | None) -> Ending:
        return self._ending(_perform(self._here, target=setup.target, prompt=setup.prompt, count=count))

    def _ask_to_finish(self, run: str) -> GuideStep | None:
        if not (pending := summary_of(open_run(self._here.project, run, holdout=True)).pending):
            return None

        def finish() -> Ending:
            return self._ending(_perform(self._here, resume=run))

        question = f"The run {run} has {counted(pending, 'trial')} to go. What next?"
        return GuideStep(GuideStage.RUN, question, {"Finish it": finish, "Start another": self._arms.ask_for_target})

    def _ending(self, ran: Ending) -> Ending:
        prompt = ran.value.results.run.header.arm.prompt_file
        again = shlex.join(["casewright", "run", *(["--prompt", prompt] if prompt else [])])
        onward = ["`casewright` opens the run in the workbench.", f"After a change, run it again with `{again}`."]
        return replace(ran, text=[*ran.text, *onward])


def _perform(here: Context, **flags: Any) -> Ending:
    return operation_of(execution.run)(here, flags)


def _costing(count: int, cost_of_one: float) -> str:
    if not cost_of_one:
        return ""
    return f", at a cost of about {cost:,.2f}" if (cost := count * cost_of_one) >= 0.01 else ", at a cost under 0.01"


def _describe(trial: Result, reply: str | None) -> list[Passage]:
    texts = {
        "Input": trial.case.asked,
        "Reply": "(empty)" if reply == "" else reply,
        "Expected": trial.case.expected,
    }
    shown: list[Passage] = [f"{title + ':':<10}{one_line(text, MAX_SHOWN)}" for title, text in texts.items() if text]
    for line, text in trial.case.lines.items():
        reason = f" ({one_line(trial.reason(line), MAX_SHOWN)})" if trial.reason(line) else ""
        shown.append(f"{SYMBOLS[trial.marks.get(line)]} {one_line(text, MAX_SHOWN)}{reason}")
    verdict, tone = VERDICTS.get(trial.outcome, ("It is left for you to grade.", "plain"))
    return [*shown, Line(f"{verdict} {trial.cut_short or ''}".strip(), tone)]
