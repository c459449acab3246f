"""One command for a CI server."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.calls.budget import Budget
from casewright.ci.baselines import baseline_file, read_baseline, write_baseline
from casewright.ci.builds import ArmBuild, ArmCheck
from casewright.ci.reports import GROUPS, HEADLINES, BuildReport
from casewright.dataset.drift.report import find_drift
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.outputs import require_replaceable, write_output
from casewright.doctor.dataset import examine_dataset
from casewright.files.storage.files import write_atomic
from casewright.grids.forecast import Forecast
from casewright.grids.plan import plan_arms
from casewright.operations.answers import Answer, Line, Passage, Status, Tone, some
from casewright.operations.arguments import DryRun
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.runs.evals import how_to_save
from casewright.operations.runs.grids import warn_of
from casewright.operations.runs.named import NamedEval, require_graders
from casewright.operations.spending import Limits
from casewright.statistics.regression import BASELINE_TRIALS, RERUNS

REPORTS = "ci-report"
STATUSES = {
    **dict.fromkeys(("damaged", "regressed", "drifted"), Status.NO),
    **dict.fromkeys(("no-baseline", "cases-changed"), Status.INCONCLUSIVE),
    "unfinished": Status.UNFINISHED,
}


@operation("ci")
def ci(
    here: Context,
    *evals: Annotated[str, Flag(metavar="EVAL", offers="evals")],
    accept: Annotated[bool, Flag("Measure the evals, and write their baselines.")] = False,
    markdown: Annotated[
        Path | None, Flag(f"The report for people. [default: {REPORTS}/report.md]", label="Markdown report")
    ] = None,
    junit: Annotated[
        Path | None, Flag(f"The report for the server. [default: {REPORTS}/junit.xml]", label="JUnit report")
    ] = None,
    cache: Annotated[
        bool, Flag("Reuse the judge's earlier grades. The target is always called.", label="reuse grades")
    ] = False,
    dry_run: DryRun = False,
    limits: Limits = Limits(),
) -> Answer[BuildReport | None]:
    """Check the dataset and its sources, run the named evals or all of them, and compare each with its baseline.

    Exits with 1 on a regression or drift, 4 when no baseline fits the cases, and 5 when it could not finish.
    """
    if not dry_run:
        _clear_reports(here, markdown, junit)
    if not (names := list(dict.fromkeys(evals or here.settings.evals))):
        raise UsageError("there is no eval to check", remedy=how_to_save("NAME"))
    problems = examine_dataset(Dataset(here.project, mending=True))
    damage = [f"{here.project.relative(Path(one.place))}: {one.cause}. {one.remedy}" for one in problems]
    if dry_run:
        return _forecast(_planned(here, names, limits, cache, accept), accept)
    builds = {} if damage else _planned(here, names, limits, cache, accept)
    drift = [] if damage else _drift(here)
    if accept:
        checks = [check for name, own in builds.items() for check in _accept(here, name, own)]
    else:
        accepted = {name: read_baseline(here.project, name) for name in builds}
        checks = [one.check(accepted[name].get(one.arm)) for name, own in builds.items() for one in own]
    report = BuildReport(damage, drift, checks)
    files = {
        "markdown": _write(here, markdown, "report.md", report.as_markdown()),
        "junit": _write(here, junit, "junit.xml", report.as_junit()),
    }
    budgets = {id(one.call_options.budget): one.call_options.budget for own in builds.values() for one in own}
    data = report.to_json() | files | {"calls": sum(budget.calls for budget in budgets.values())}
    text = [*_describe(report), f"Wrote {' and '.join(files.values())}."]
    return Answer(report, data, text, STATUSES.get(report.outcome, Status.DONE))


def _clear_reports(here: Context, *named: Path | None) -> None:
    """An error must not leave the last build's verdict. A file that the user named is emptied, and stays."""
    folder = here.project.root / REPORTS
    is_ours = (folder / ".gitignore").is_file() and (folder / ".gitignore").read_bytes().strip() == b"*"
    for name in () if is_ours else (".gitignore", "report.md", "junit.xml"):
        require_replaceable(here.dataset, folder / name)
    for name in ("report.md", "junit.xml"):
        (folder / name).unlink(missing_ok=True)
    for path in (path for path in named if path and path.is_file()):
        write_output(here.dataset, path, "")


def _planned(here: Context, names: list[str], limits: Limits, cache: bool, accept: bool) -> dict[str, list[ArmBuild]]:
    """All of them, so that a mistake in the last is found before the first is paid for."""
    shared, builds = Budget(limits.max_calls, limits.max_cost), {}
    for name in names:
        baseline_file(here.project, name)
        drawing = {} if accept else _drawing_of_baseline(here, name)
        named = NamedEval.of(here, name, **vars(limits) | {"no_cache": limits.no_cache or not cache} | drawing)
        call_options = named.limits.call_options(here, named.cluster)
        if (limits.max_calls, limits.max_cost) != (None, None):
            call_options = replace(call_options, budget=shared)
        plans = plan_arms(here.dataset, named.sample, named.arms, call_options, f"ci-{name}")
        plans = {label: replace(plan, header=plan.header.replace(eval=name)) for label, plan in plans.items()}
        for plan in plans.values():
            require_graders(name, plan)
        warn_of(here, list(plans.values()))
        proportional, added = named.sample.design.proportional, {entry.id for entry in named.sample.added}
        builds[name] = [
            ArmBuild(name, label, plan, call_options, named.required, named.min_pass, proportional, added)
            for label, plan in plans.items()
        ]
    return builds


def _drawing_of_baseline(here: Context, name: str) -> dict[str, str]:
    """A baseline of a balanced draw is checked on that draw, until it is accepted anew."""
    arms = read_baseline(here.project, name).values()
    is_balanced = arms and not any(arm.proportional for arm in arms)
    return {"by": "class"} if is_balanced and "by" not in here.settings.evals.get(name, {}) else {}


def _forecast(builds: dict[str, list[ArmBuild]], accept: bool) -> Answer[None]:
    made = {name: Forecast.of([one.plan for one in own]) for name, own in builds.items()}
    more = f"Each case may then get up to {(BASELINE_TRIALS if accept else RERUNS)[-1]} trials in all."
    data = {"dry_run": True, "evals": [{"eval": name} | one.to_json() for name, one in made.items()]}
    return Answer(None, data, [*(f"{name}: {one}" for name, one in made.items()), more])


def _drift(here: Context) -> list[str]:
    """A section that was left without a case on purpose, such as a retired one's, fails no build."""
    found = find_drift(here.dataset)
    if old := len(found.uncovered) - len(found.new_sections):
        here.warn(f"{counted(old, 'section')} without a case, and not known to be new: see `casewright dataset drift`.")
    lines = [f"{moved.state}: the case {moved.entry.id}" for moved in found.cases]
    return lines + [f"new, and without a case: {section}" for section in found.new_sections]


def _accept(here: Context, name: str, builds: list[ArmBuild]) -> list[ArmCheck]:
    """A baseline is written whole, or left as it was."""
    checks = []
    for build in builds:
        checks.append(build.accept())
        if checks[-1].accepted is None:
            return checks[-1:]
    write_baseline(here.project, name, {one.arm: one.accepted for one in checks if one.accepted})
    file = here.project.relative(baseline_file(here.project, name))
    return [replace(one, reason=f"{one.reason} Commit {file}.") for one in checks]


def _write(here: Context, given: Path | None, name: str, text: str) -> str:
    path = given or here.project.root / REPORTS / name
    if given:
        write_output(here.dataset, path, text, signed=True)
    else:
        write_atomic(path.with_name(".gitignore"), "*\n")
        write_atomic(path, text)
    return here.project.relative(path)


def _describe(report: BuildReport) -> Iterator[Passage]:
    for outcome, lines in report.findings.items():
        yield Line(f"{HEADLINES[outcome]}:", "bad")
        yield from (f"  {line}" for line in lines[:10])
        command = "doctor" if outcome == "damaged" else "dataset drift"
        yield f"  {counted(len(lines), 'finding')} in all. `casewright {command}` says what to do."
    for check in report.checks:
        tone: Tone = "good" if check.outcome not in STATUSES else "bad" if check.outcome == "regressed" else "caution"
        yield Line(f"{check.title}: {HEADLINES[check.outcome].lower()}. {check.reason}", tone)
        yield from (f"  {GROUPS[key]} ({len(ids):,}): {some(ids)}" for key, ids in check.groups.items() if ids)
        if check.blame:
            yield f"  To find which part of the prompt did it: `{check.blame}`"
