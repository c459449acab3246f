"""Preparing to grade stored outputs again: by today's checks and rubrics, or by another judge."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from casewright.base.errors import UsageError
from casewright.base.text import counted, one_line
from casewright.dataset.case import Case
from casewright.dataset.store.dataset import Dataset
from casewright.engine.plans.plan import Estimate, estimate_remaining
from casewright.engine.plans.preflight import choose_judge, require_media
from casewright.files.formats.jsonl import Appender
from casewright.grading.checks import run_checks
from casewright.runs.arms import Arm
from casewright.runs.loading import carried_over, load_results
from casewright.runs.origins import FromProgram
from casewright.runs.records import GRADES, StoredRun
from casewright.runs.redaction.grading import as_far_as_seen
from casewright.runs.rows import Grading
from casewright.settings import load_settings


@dataclass(frozen=True)
class Regrade:
    run: StoredRun
    judge: Arm | None
    cases: dict[str, Case]
    revised: list[str]
    """Cases that will be graded as they are now."""
    outdated: list[str]
    """Cases whose input has changed. The stored output answers the old one, so that version stays."""

    @property
    def warnings(self) -> list[str]:
        said = []
        if self.revised:
            said.append(f"{counted(len(self.revised), 'case')} revised since the run will be graded as revised.")
        if lapsing := self.lapsing():
            said.append(f"{counted(lapsing, 'grade')} by people will lapse, since their lines have changed.")
        if self.outdated:
            ids = one_line(", ".join(self.outdated), 300)
            said.append(f"{counted(len(self.outdated), 'case')} kept as run, for a new input: {ids}")
        return said

    def lapsing(self) -> int:
        """How many of people's grades are of lines that have since changed, and will no longer count."""
        lost = 0
        for one in load_results(self.run).trials if self.revised else ():
            if one.note and one.case.id in self.revised:
                kept = replace(one, note=carried_over(one.note, one.case, self.cases[one.case.id]))
                lost += len(one.personal) - len(kept.personal) or one.is_graded_by_person > kept.is_graded_by_person
        return lost

    def estimate(self) -> Estimate:
        planned = self.run.with_header(judge=self.judge)
        return estimate_remaining(load_results(planned, self.cases), regrade=True)

    def start(self) -> StoredRun:
        """Pin the revised cases and the judge. `execute` then does the grading."""
        with self.run.writing():
            self.run.pin([self.cases[case_id] for case_id in self.revised])
            return self.run.amended(judge=self.judge)


def plan_regrade(run: StoredRun, judge: str | None = None, *, only: Sequence[str] | None = None) -> Regrade:
    """The judge is the named one, else the run's own, else the project's default.

    With `only`, just those cases are brought up to date, and the judge stays exactly as it was.
    """
    if run.header.origin.suite:
        cause = f"the run {run.name} belongs to the suite {run.header.origin.suite}, whose cases and judge are frozen"
        raise UsageError(cause, remedy="Change the suite, and baseline it again.")
    dataset, cases, revised, outdated = Dataset(run.project), run.cases(), [], []
    for case_id in () if run.header.origin.has_own_cases else list(cases) if only is None else only:
        pinned, current = cases[case_id], dataset.find(case_id)
        if current is None or current.fingerprint == pinned.fingerprint:
            continue
        if _asked(current) == _asked(pinned):
            cases[case_id] = current
            revised.append(case_id)
        else:
            outdated.append(case_id)
    if isinstance(run.header.origin, FromProgram):
        for check in (check for case in cases.values() for check in case.checks if check.type == "python"):
            check.admit(run.project.root)
    if only is not None:
        return Regrade(run, run.header.judge, cases, revised, outdated)
    name = judge or (run.header.judge.target if run.header.judge else None)
    arm = choose_judge(run.project, load_settings(run.project), name, list(cases.values()))
    for case in cases.values() if arm else ():
        require_media(run.project, case, outside_media=run.header.outside_media)
    return Regrade(run, arm, cases, revised, outdated)


def adopt_revision(run: StoredRun, case_id: str) -> bool:
    """Grade one case of a run as it now is, without starting or paying for anything. False if its input changed."""
    plan = plan_regrade(run, only=[case_id])
    if not plan.revised:
        return not plan.outdated
    case = plan.cases[case_id]
    plan.start()
    if case.numbered_checks and not any(check.RUNS_CODE for check in case.numbered_checks.values()):
        with run.writing(), Appender(run.folder / GRADES) as grades:
            for _, trial in run.trials():
                if trial.case == case_id and trial.reply:
                    reply = run.opened(case, trial.reply, trial)
                    grading = Grading.of_checks(case, trial, *asyncio.run(run_checks(case, reply, run.project.root)))
                    grades.add(as_far_as_seen(grading, run, case, reply).to_line())
    return True


def _asked(case: Case) -> object:
    return case.input, case.vars, case.media, case.dialogue.asked
