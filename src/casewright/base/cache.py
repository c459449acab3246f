"""SQLite files in the user's cache folder. Losing one costs time, never data."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from casewright.base.formats.documents import digest
from casewright.base.project import cache_folder

_REMEMBERED = "CREATE TABLE IF NOT EXISTS facts (subject TEXT PRIMARY KEY, basis TEXT, data TEXT)"


def open_cache(name: str, schema: str) -> sqlite3.Connection:
    """A damaged file is started afresh; where nothing can be written, the cache lasts for this process."""
    path = cache_folder() / f"{name}.sqlite"
    with suppress(OSError, sqlite3.Error):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        try:
            return _connect(path, schema)
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:
            drop_cache(name)
            return _connect(path, schema)
    return _connect(":memory:", schema)


def drop_cache(name: str) -> None:
    for suffix in ("", "-wal", "-shm"):
        with suppress(OSError):
            (cache_folder() / f"{name}.sqlite{suffix}").unlink()


def _connect(path: Path | str, schema: str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=5)
    try:
        connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {schema}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def remembered(subject: object, basis: object, compute: Callable[[], Any]) -> Any:
    """JSON data about a subject, worked out again only when its basis is not what it was."""
    key, current = digest(subject), digest(basis)
    with closing(open_cache("remembered", _REMEMBERED)) as cache:
        with suppress(sqlite3.Error, ValueError):
            for (text,) in cache.execute("SELECT data FROM facts WHERE subject = ? AND basis = ?", [key, current]):
                return json.loads(text)
        text = json.dumps(compute())
        with suppress(sqlite3.Error), cache:
            cache.execute("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", [key, current, text])
    return json.loads(text)
