"""Where grading stopped, and going on from there. Without the cache, it resumes at the first open line."""

from collections.abc import Collection
from typing import NamedTuple

from casewright.files.authors import current_author
from casewright.files.cache import store, with_cache
from casewright.files.project import ProjectFolder
from casewright.review.queues import QUEUES
from casewright.runs.loading import load_results
from casewright.runs.records import list_runs, open_run
from casewright.tui.panes.grade.cursor import GradingCursor

SCHEMA = "CREATE TABLE IF NOT EXISTS bookmarks (project TEXT PRIMARY KEY, run, attempt, line, queue)"


class Bookmark(NamedTuple):
    run: str
    attempt: str
    line: str
    queue: str


def load_bookmark(project: ProjectFolder) -> Bookmark | None:
    query, place = "SELECT run, attempt, line, queue FROM bookmarks WHERE project = ?", project.root.as_uri()
    row = with_cache("bookmarks", SCHEMA, lambda cache: cache.execute(query, [place]).fetchone())
    return Bookmark(*row) if row else None


def save_bookmark(project: ProjectFolder, bookmark: Bookmark) -> None:
    statement = "INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?, ?, ?)"
    store("bookmarks", SCHEMA, statement, [(project.root.as_uri(), *bookmark)])


def open_cursor(
    project: ProjectFolder, name: str | None, queue: str | None, keeping: Collection[object]
) -> GradingCursor | None:
    """The named run; else the one left unfinished; else the newest. Likewise its queue."""
    bookmark, user = load_bookmark(project), current_author(project.root).user
    runs = [open_run(project, name)] if name else list_runs(project)
    if bookmark and (run := next((run for run in runs if run.name == bookmark.run), None)):
        grading = GradingCursor(load_results(run), QUEUES.get(queue or bookmark.queue, QUEUES["all"]), user, keeping)
        if grading.source.name == bookmark.queue:
            grading.return_to(bookmark.attempt, bookmark.line)
        if grading.counts["waiting"] or run is runs[0]:
            return grading
    return GradingCursor(load_results(runs[0]), QUEUES[queue or "all"], user, keeping) if runs else None
