"""Testing a judge without people's grades."""

from collections.abc import Iterator
from typing import Annotated

from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.grading.identity import judge_for
from casewright.judges.audit import PROBES, AuditReport, JudgeAudit
from casewright.operations.answers import Answer, Line, Passage, Status, Table, strong
from casewright.operations.arguments import DryRun, RunName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.spending import Limits, likely
from casewright.runs.loading import load_results
from casewright.runs.records import open_run


@operation("judge audit")
def audit(
    here: Context,
    run: RunName,
    *,
    judge: Annotated[str | None, Flag("[default: the run's, or the project's]", "NAME", offers="judges")] = None,
    size: Annotated[int, Flag("How many trials to show again.", "N", names="-n --size", least=1)] = 30,
    dry_run: DryRun = False,
    limits: Limits = Limits(),
) -> Answer[None]:
    """Show a judge a run's trials again, altered, and count the verdicts that move or stay when they should not.

    It exits with 1 on a finding, and with 4 if the judge passed nothing that could be tested.
    """
    stored = open_run(here.project, run)
    chosen = judge_for(here.project, judge, stored.header.judge)
    planned = JudgeAudit(load_results(stored), chosen, size)
    if dry_run:
        return likely(planned.likely_calls(use_cache=not limits.no_cache), planned.most_calls)
    report = planned.carry_out(limits.call_options(here))
    data = {"run": run, "judge": chosen.name, "trials": len(planned.trials)} | report.to_json()
    title = strong(f"The judge {chosen.name}, on {counted(len(planned.trials), 'trial')} of {run}")
    status = Status.NO if any(report.findings) else Status.DONE if report.is_conclusive else Status.INCONCLUSIVE
    return Answer(None, data, [title, *_describe(report)], status)


def _describe(report: AuditReport) -> Iterator[Passage]:
    rates = ((probe, report.rate(probe)) for probe in PROBES)
    rows = [[p.name, "fail" if p.should_move else "stay", f"{rate.hits} of {rate.total}", rate] for p, rate in rates]
    yield from (Table(["shown", "verdict should", "did not", "share"], rows), "")
    yield f"No verdict in {report.unusable.hits} of {counted(report.unusable.total, 'answer')}."
    yield from (Line(finding, "bad") for finding in report.findings)
    if not report.is_conclusive:
        yield Line("It passed no trial that an empty and an unrelated answer could be tested on.", "caution")
    elif not any(report.findings):
        yield "No fault is shown to be commoner than 1 in 10."
