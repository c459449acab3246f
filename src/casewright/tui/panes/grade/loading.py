"""Opening a run for grading."""

from collections.abc import Collection

from casewright.base.project import ProjectFolder
from casewright.runs.review.queues import queue_named
from casewright.runs.store.records import list_runs, open_run
from casewright.runs.store.results import load_results
from casewright.tui.panes.grade.bookmark import load_bookmark
from casewright.tui.panes.grade.sitting import Sitting


def open_sitting(
    project: ProjectFolder, name: str | None, queue: str | None, keeping: Collection[object]
) -> Sitting | None:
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
