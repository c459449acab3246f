"""What needs attention in a project. It reads only the start of a few recent runs, so it suits every opening."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Literal

from casewright.base.errors import UsageError
from casewright.base.text import counted, percent
from casewright.dataset.drift.report import Drift, find_drift
from casewright.files.project import ProjectFolder
from casewright.operations.answers import Answer, Line, Passage
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.results.figures.comparison import RunComparison, compare
from casewright.results.figures.tally import is_half_graded
from casewright.runs.loading import count_cases, load_cases, load_page, load_results
from casewright.runs.records import StoredRun, list_runs
from casewright.runs.results import Results

SERIES_READ, CASES_READ = 5, 500
ALL_IS_WELL = "Nothing needs attention."
NO_PROJECT = "There is no project in this folder. `casewright init` starts one, and `casewright demo` makes an example."


@dataclass(frozen=True)
class Concern:
    kind: Literal["drift", "regression", "ungraded", "unread"]
    count: int
    """Of changes in the sources, broken cases, trials or traces."""
    text: str
    command: str
    """The one that shows more."""
    run: str | None = None
    baseline: str | None = None


@operation("status")
def status(here: Context) -> Answer[list[Concern]]:
    """Say what needs attention: drift, a regression, ungraded trials and unread traces.

    It reads up to 500 cases of the newest batch of traces, and of five runs: the newest of each target and suite.
    A regression is a fall from the target's previous run whose 95% interval lies below zero. It exits with 0
    whatever it finds; `ci` is the command that fails a build.
    """
    found = concerns(here.project, find_drift(here.dataset) if here.dataset.exists else None)
    text: list[Passage] = [part for one in found for part in (Line(one.text, "caution"), f"    {one.command}")]
    is_project = here.dataset.exists or here.project.settings_file.exists() or list_runs(here.project)
    otherwise = Line(ALL_IS_WELL, "good") if is_project else Line(NO_PROJECT)
    return Answer(found, {"attention": list(map(asdict, found))}, text or [otherwise])


def concerns(project: ProjectFolder, drift: Drift | None) -> list[Concern]:
    """At most one of each kind: the newest."""
    runs = list_runs(project)
    batches = [run for run in runs if run.header.arm.is_traces]
    newest: dict[object, StoredRun] = {}
    for run in runs:
        if not run.header.arm.is_traces:
            newest.setdefault(_series(run), run)
    recent = [load_page(run, 0, CASES_READ) for run in list(newest.values())[:SERIES_READ]]
    kinds = _drift(drift), _regressions(recent, runs), _ungraded(recent), _unread(batches[:1])
    return [first for kind in kinds if (first := next(kind, None))]


def _series(run: StoredRun) -> tuple[str, str | None, bool]:
    """A run takes the place of an earlier one of the same series."""
    return run.header.arm.target, run.header.origin.suite, run.header.experiment is not None


def _drift(drift: Drift | None) -> Iterator[Concern]:
    if drift and (count := drift.needing_attention):
        text = f"The sources have {counted(count, 'change')} to review."
        yield Concern("drift", count, text, "casewright dataset drift")


def _regressions(recent: Sequence[Results], runs: Sequence[StoredRun]) -> Iterator[Concern]:
    """An experiment's arms are meant to differ, and a suite has a gate of its own, so both are left out."""
    for results in recent:
        header = results.run.header
        own = [run for run in runs if _series(run) == _series(results.run)]
        if own[1:] and not (header.experiment or header.origin.suite):
            run, baseline = own[0].name, own[1].name
            with suppress(UsageError):  # They share no graded case.
                found = compare(load_cases(own[1], list(results.cases)), results)
                if _fell(found) and count_cases(own[0]) > CASES_READ:  # A run's first cases are no fair part of it.
                    found = compare(load_results(own[1]), load_results(own[0]))
                if _fell(found):
                    (before, after), cases = found.rates, counted(len(found.pairs), "case")
                    text = (
                        f"The run {run} fell from {percent(before)} to {percent(after)} since {baseline}, on {cases}."
                    )
                    command = f"casewright runs compare {baseline} {run}"
                    yield Concern("regression", len(found.broken), text, command, run, baseline)


def _fell(found: RunComparison) -> bool:
    """Half-graded trials hide a run's passes, and a balanced sample can fall while the dataset rises."""
    if found.interval[1] >= 0 or found.judges_differ or any(map(is_half_graded, found.candidate.trials)):
        return False
    return found.weighted is None or found.weighted.interval[1] < 0


def _ungraded(recent: Sequence[Results]) -> Iterator[Concern]:
    for results in recent:
        if count := sum(one.outcome == "ungraded" for one in results.trials):
            run = results.run
            text = f"The run {run.name} has {_at_least(run)}{counted(count, 'ungraded trial')}."
            yield Concern("ungraded", count, text, f"casewright runs show {run.name}", run.name)


def _unread(batches: Sequence[StoredRun]) -> Iterator[Concern]:
    for run in batches:
        if count := sum(one.note is None for one in load_page(run, 0, CASES_READ).trials):
            text = f"The batch {run.name} has {_at_least(run)}{counted(count, 'unread trace')}."
            yield Concern("unread", count, text, f"casewright traces ls {run.name}", run.name)


def _at_least(run: StoredRun) -> str:
    return "at least " if count_cases(run) > CASES_READ else ""
