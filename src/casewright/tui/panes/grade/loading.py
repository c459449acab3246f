"""Opening a run for grading."""

from collections.abc import Collection
from dataclasses import replace

from casewright.base.project import Project
from casewright.dataset.entries import entry_of
from casewright.dataset.filters import narrow
from casewright.dataset.query import parse_query
from casewright.runs.queues import queue_named
from casewright.runs.records import list_runs, open_run
from casewright.runs.results import VERDICTS, Result, load_results
from casewright.tui.panes.grade.bookmark import load_bookmark
from casewright.tui.panes.grade.sitting import Sitting


def open_sitting(project: Project, name: str | None, queue: str | None, keeping: Collection[object]) -> Sitting | None:
    """The named run; else the one left unfinished; else the newest. Likewise its queue."""
    bookmark = load_bookmark(project)
    runs = [open_run(project, name)] if name else list_runs(project)
    if bookmark and (run := next((run for run in runs if run.name == bookmark.run), None)):
        sitting = Sitting(load_results(run), queue_named(queue or bookmark.queue), keeping)
        if sitting.source.name == bookmark.queue:
            sitting.return_to(bookmark.attempt, bookmark.line)
        if sitting.counts["waiting"] or run is runs[0]:
            return sitting
    return Sitting(load_results(runs[0]), queue_named(queue or "all"), keeping) if runs else None


def matching(trials: list[Result], query: str) -> list[int]:
    """The positions of the trials that a filter finds. Verdicts, notes and modes are those of the trial itself."""
    filters = parse_query(query)
    if not filters.given():
        return list(range(len(trials)))
    entries = [
        entry_of(result.case)._replace(
            verdict=VERDICTS.get(result.outcome),
            note_kinds=[result.note.kind] if result.note else [],
            modes=result.note.modes if result.note else (),
        )
        for result in trials
    ]
    found = set(map(id, narrow(entries, replace(filters, status="all"))))
    return [position for position, entry in enumerate(entries) if id(entry) in found]
