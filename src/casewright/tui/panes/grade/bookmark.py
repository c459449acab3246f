"""The line at which grading stopped. It is kept in the cache: without it, grading resumes at the first open line."""

import sqlite3
from contextlib import closing, suppress
from typing import NamedTuple

from casewright.base.cache import open_cache
from casewright.base.project import ProjectFolder

SCHEMA = "CREATE TABLE IF NOT EXISTS bookmarks (project TEXT PRIMARY KEY, run, attempt, line, queue)"


class Bookmark(NamedTuple):
    run: str
    attempt: str
    line: str
    queue: str


def load_bookmark(project: ProjectFolder) -> Bookmark | None:
    with suppress(sqlite3.Error), closing(open_cache("bookmarks", SCHEMA)) as cache:
        query = "SELECT run, attempt, line, queue FROM bookmarks WHERE project = ?"
        if row := cache.execute(query, [project.root.as_uri()]).fetchone():
            return Bookmark(*row)
    return None


def save_bookmark(project: ProjectFolder, bookmark: Bookmark) -> None:
    with suppress(sqlite3.Error), closing(open_cache("bookmarks", SCHEMA)) as cache, cache:
        cache.execute("INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?, ?, ?)", [project.root.as_uri(), *bookmark])
