"""Whether quality is rising over a series of runs, and the notes and labels that tell them apart."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated

from casewright.base.errors import UsageError, choices
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.files.project import ProjectFolder
from casewright.grids.grid import grid_runs
from casewright.operations.answers import Answer, Line, Passage, Table, Tone, strong
from casewright.operations.arguments import RunName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.pages import Page, write_page
from casewright.results.figures.trend import numbered, plot
from casewright.results.history.amounts import TITLES
from casewright.results.history.cases import CASE_HEADER, CaseHistory
from casewright.results.history.series import HISTORY_HEADER, Chart, History
from casewright.runs.filters import RunFilters, series_among
from casewright.runs.records import StoredRun, annotations, list_runs, open_run

TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "unknown": "caution"}


@operation("runs history")
def history(
    here: Context,
    *runs: RunName,
    case: Annotated[str | None, Flag("Follow this case, and say when it began to fail.", "ID", offers="cases")] = None,
    out: Page = None,
    filters: RunFilters = RunFilters(),
) -> Answer[History | CaseHistory]:
    """Plot the pass rate, cost and latency of a series of runs, and say at each step what changed and what moved.

    For example: casewright runs history --eval nightly

    One RUN stands for its series: the runs of its eval, or else those that share cases with it. With no RUN and no
    filter, this is the latest series.
    """
    from casewright.results.reports.pages.history import case_history_page, history_page

    chosen = _chosen(here, runs, filters, is_for_case=bool(case))
    if case:
        followed = CaseHistory.of(case, chosen)
        if not followed.entries:
            here.dataset.case(case)  # A slip in the id is an error, and not an empty history.
        wrote = [write_page(here, out, lambda: case_history_page(followed))] if out else []
        return Answer(followed, followed.to_json, wrote or describe_case_history(followed))
    found = History.of(chosen)
    wrote = [write_page(here, out, lambda: history_page(found, here.project))] if out else []
    return Answer(found, found.to_json, wrote or _describe(found))


def comparable_runs(project: ProjectFolder, suite: str | None = None) -> list[StoredRun]:
    """Newest first. Traces have a trend of their own, and a suite's runs are not mixed with the dataset's."""
    return [run for run in list_runs(project) if run.header.origin.suite == suite and not run.header.arm.is_traces]


def _chosen(here: Context, names: Sequence[str], filters: RunFilters, *, is_for_case: bool) -> list[StoredRun]:
    project = here.project
    named = {run.name: run for name in names for run in grid_runs(project, name) or [open_run(project, name)]}
    for run in (run for run in named.values() if run.header.arm.is_traces):
        raise UsageError(f"{run.name} is a batch of traces", remedy="`casewright traces trend` follows those.")
    runs = list(named.values()) or comparable_runs(project)
    if len(named) == 1:
        series = series_among(comparable_runs(project, runs[0].header.origin.suite))
        runs = next(one for one in series if any(run.name in named for run in one))
    elif runs and not (named or filters or is_for_case):
        series = series_among(runs)
        latest = next((one for one in series if one[1:]), runs)
        if others := len(runs) - len(latest):
            how = "Name one to see its series, or choose with --eval, --target, --sample or --label."
            here.warn(f"This is the latest series, without {counted(others, 'run')} of other evals or cases. {how}")
        runs = latest
    return [run for run in runs if filters.matches(run.header)]


def remarks_on(found: History) -> Iterator[Line]:
    yield from (Line(one_line(text), TONES.get(step.verdict, "plain")) for step, text in found.findings())
    yield from (Line(text, "caution") for text in found.caveats)
    if unknown := [name for name in TITLES if name not in {chart.name for chart in found.charts}]:
        yield Line(f"No run recorded a {' or a '.join(unknown)} of its target's calls.")


def history_table(found: History) -> Table:
    """Without the columns that no run fills."""
    rows = [[one_line(cell, 60) if isinstance(cell, str) else cell for cell in row] for row in found.cells]
    kept = [at for at in range(len(HISTORY_HEADER)) if any(row[at] != "" for row in rows)]
    return Table([HISTORY_HEADER[at] for at in kept], [[row[at] for at in kept] for row in rows])


def _describe(found: History) -> Iterator[Passage]:
    """What matters most comes last, where it stays on the screen."""

    def drawn(chart: Chart) -> list[str]:
        height = 9 if chart.trend.is_rate else 5
        rows = plot(numbered(chart.trend), chart.shown, height=height, unit="runs", breaks=found.breaks)
        return [f"{chart.title}, with 95% intervals", *rows, ""]

    if found.entries:
        rate, *others = found.charts
        yield from (row for chart in others for row in drawn(chart))
        yield from (history_table(found), "")
        yield from remarks_on(found)
        yield from ("", *drawn(rate))
    yield strong(found.conclusion)


def describe_case_history(found: CaseHistory) -> Iterator[Passage]:
    yield strong(one_line(f"{found.case}: {found.conclusion}"))
    if found.entries:
        yield from ("", Table(CASE_HEADER, [one.cells for one in found.entries]))


@operation("runs label")
def label(
    here: Context,
    run: RunName,
    *,
    note: Annotated[str | None, Flag("Replace its note. An empty one removes it.", "TEXT")] = None,
    label: Annotated[Mapping[str, str] | None, Flag("Add this label, or change it.", "KEY=VALUE")] = None,
    remove: Annotated[Sequence[str], Flag("Take this label away.", "KEY")] = (),
) -> Answer[None]:
    """Change the note and the labels of a run, or of every arm of a grid."""
    runs = grid_runs(here.project, run) or [open_run(here.project, run, holdout=True)]
    if runs[0].header.arm.is_traces:
        raise UsageError(f"{run} is a batch of traces", remedy="`casewright traces note` puts a note on a trace.")
    known = sorted({key for one in runs for key in one.header.labels})
    for key in (key for key in remove if key not in known):
        raise UsageError(f"{run} has no label {key!r}", remedy=choices(key, known) if known else "Leave out --remove.")
    given, header = annotations(note, label), runs[0].header
    for one in runs if note is not None or label or remove else ():
        with one.writing():
            fresh = replace(one, header=open_run(here.project, one.name, holdout=True).header)
            labels = {key: value for key, value in fresh.header.labels.items() if key not in remove} | given["labels"]
            header = fresh.amended(note=fresh.header.note if note is None else given["note"], labels=labels).header
    said = f"{run}: {header.note or 'no note'} · {header.labels_in_words or 'no labels'}"
    return Answer(None, {"run": run, "note": header.note, "labels": header.labels}, [one_line(said)])
