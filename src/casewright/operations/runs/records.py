"""Stored runs: listing, reading, reporting, renaming and removing them."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.dataset.store.outputs import write_output
from casewright.grids.grid import Grid, grid_runs
from casewright.grids.reports import GRID_FORMATS
from casewright.operations.answers import Answer, Passage, Table
from casewright.operations.arguments import DryRun, Out, RunName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.runs.descriptions import describe_run, describe_totals, describe_trials
from casewright.operations.runs.grids import arms
from casewright.results.figures.confusion import expected_of
from casewright.results.figures.summary import Summary, summary_of
from casewright.results.figures.tally import TALLY_HEADER, is_crash, is_unreadable
from casewright.results.reports.documents import FORMATS, RunReport, format_of
from casewright.results.reports.trials import result_json
from casewright.review.grades import find_result
from casewright.review.search import matching
from casewright.runs.filters import RunFilters
from casewright.runs.loading import is_long, load_cases, load_page
from casewright.runs.names import REMOVED, plan_removal, remove_runs, rename_grid, rename_run
from casewright.runs.records import Header, list_runs, open_run
from casewright.runs.results import Result, Results
from casewright.runs.scores import Outcome

TRIAL_HEADER = ("case", "trial", "outcome", "input", "expected", "output", "why")


@operation("runs ls")
def ls(here: Context, *, filters: RunFilters = RunFilters()) -> Answer[None]:
    """List the runs, newest first."""
    stored = list_runs(here.project, holdout=True)
    runs = [(run.header, summary_of(run)) for run in stored if filters.matches(run.header)]
    rows = [
        [one.run, own.arm.target, own.arm.prompt_name, own.at[:10], one.cases, *one.tally.cells, _remarks(own, one)]
        for own, one in runs
    ]
    table = Table(["run", "target", "prompt", "date", "cases", *TALLY_HEADER, "notes"], rows)
    none = "No run matches." if stored else "No run yet. Start one with `casewright run`."
    return Answer(None, [summary.to_json() | header.facts() for header, summary in runs], [table if rows else none])


def _remarks(header: Header, summary: Summary) -> str:
    own = (one_line(text, 50) for text in (header.labels_in_words, header.note or ""))
    return "; ".join(filter(None, ["" if summary.complete else "incomplete", summary.dataset_rate, *own]))


@operation("runs show")
def show(
    here: Context,
    run: RunName,
    case: Annotated[str | None, Flag(offers="cases")] = None,
    *,
    trials: Annotated[bool, Flag("List every trial; under --json with its output, as `results`.")] = False,
    outcome: Annotated[Sequence[Outcome], Flag("List the trials that ended so.")] = (),
    where: Annotated[str, Flag("List the trials that this finds: 'late class:billing'.", "FILTER")] = "",
    offset: Annotated[int | None, Flag("Skip this many of the listed cases.", least=0, most=10**15)] = None,
    limit: Annotated[
        int | None, Flag("List the trials of this many cases.", names="-n --limit", least=0, most=10**15)
    ] = None,
) -> Answer[None]:
    """Show a run's totals, its trials, or one case's outputs and grades."""
    is_paged, is_filtered = (offset, limit) != (None, None), bool(outcome or where)
    if grid_runs(here.project, run):
        if trials or is_paged or is_filtered:
            raise UsageError(f"{run} is a grid of runs", remedy="Name one arm's run, or use `runs arms --cases`.")
        shown = arms(here, run, case)
        return Answer(None, shown.data, shown.text)
    stored = open_run(here.project, run, holdout=not (case or trials or is_paged or is_filtered))
    start, count = offset or 0, sys.maxsize if limit is None else limit

    def found(among: list[Result]) -> list[Result]:
        found = matching(among, where, here.project)
        return [among[at] for at in found if not outcome or among[at].outcome in outcome]

    if case:
        find_result(results := load_cases(stored, [case]), case, 1)
        chosen = found(results.trials)
        text = describe_trials(stored, chosen) or "No trial matches."
        return Answer(None, [result_json(stored, one) for one in chosen], [text])
    if is_paged and not is_filtered:  # The rest of the run stays unread, so there is no confusion matrix.
        chosen, summary = load_page(stored, start, count).trials, summary_of(stored)
        data, totals = summary.to_json(), describe_totals(stored, summary)
    else:
        is_brief = is_long(stored) and not (trials or is_filtered)
        report = RunReport(Results(stored, {}, []), summary_of(stored)) if is_brief else RunReport.of(stored)
        summary, data, totals = report.summary, report.to_json(), describe_run(report)
        if not (trials or is_filtered):
            return Answer(None, data, totals)
        matches = found(report.results.trials)
        page = set(list(dict.fromkeys(one.case.id for one in matches))[start:][:count])
        chosen = [one for one in matches if one.case.id in page]
    share = f"{len(chosen):,} of {counted(summary.tally.trials, 'trial')}. The totals below are of the whole run.\n"
    listing: list[Passage] = [Table(TRIAL_HEADER, map(_trial_cells, chosen)), share, *totals]
    return Answer(None, lambda: data | {"results": [result_json(stored, one) for one in chosen]}, listing)


def _trial_cells(result: Result) -> list[object]:
    texts = result.case.asked, expected_of(result.case), result.preview, "; ".join(result.faults)
    return [
        result.case.id,
        result.trial,
        "crashed" if is_crash(result) else "unreadable" if is_unreadable(result) else result.outcome,
        *(one_line(text, 60) for text in texts),
    ]


@operation("runs report")
def report(
    here: Context,
    run: RunName,
    *,
    format: Annotated[str | None, Flag("[default: by -o, else markdown]", choices=(*FORMATS, "md"))] = None,
    out: Out = None,
    against: Annotated[RunName | None, Flag("Add a comparison with this earlier run.")] = None,
) -> Answer[str]:
    """Write a run or a grid as Markdown, JUnit XML, CSV, or one HTML page with charts and a filter."""
    chosen = format_of(out) if out and not format else format if format in FORMATS else "markdown"
    data = {"run": run, "format": chosen}
    if not (grid := grid_runs(here.project, run)):
        text = FORMATS[chosen](RunReport.of(open_run(here.project, run), against))
    elif against:
        raise UsageError(f"{run} is a grid of runs", remedy="Leave out --against, or name one arm's run.")
    else:
        text = GRID_FORMATS[chosen](Grid.of(grid))
    if not out:
        return Answer(text, data | {"report": text}, [text.encode()])
    write_output(here.dataset, out, text, signed=chosen != "csv")
    return Answer(text, data | {"file": str(out)}, [f"Wrote {out}."])


@operation("runs rename")
def rename(here: Context, run: RunName, new: str) -> Answer[str]:
    """Rename a run, here and in the notes that name it, or a grid."""
    if grid_runs(here.project, new):
        raise UsageError(f"there already is a grid {new!r}", remedy="Choose another name.")
    if arms := grid_runs(here.project, run):
        rename_grid(arms, new)
    notes = 0 if arms else rename_run(here.dataset, run, new)
    done = f"Renamed {run} to {new}" + (f", also in {counted(notes, 'note')}." if notes else ".")
    return Answer(new, {"run": new, "was": run, "notes": notes}, [done])


@operation("runs remove")
def remove(
    here: Context,
    *runs: Annotated[RunName, Flag(least=1)],
    force: Annotated[bool, Flag("Even if people have graded it, or a suite rests on it.")] = False,
    dry_run: DryRun = False,
) -> Answer[None]:
    """Delete runs, or whole grids, with their outputs. Notes on the dataset's cases stay."""
    from casewright.traces.reading.index.upkeep import drop_stale_indexes

    names = [name for given in runs for name in [one.name for one in grid_runs(here.project, given)] or [given]]
    removals = plan_removal(here.dataset, names) if dry_run else remove_runs(here.dataset, names, force=force)
    drop_stale_indexes(here.project)
    text = []
    for one in removals:
        kept = f" The cases keep {counted(one.notes, 'note')}, under {one.run}{REMOVED}." if one.notes else ""
        text += [f"{'This would remove' if dry_run else 'Removed'} {one.run}.{kept}", *one.losses]
    return Answer(None, {"removed": list(map(asdict, removals)), "dry_run": dry_run}, text)
