"""SQLite files in the user's cache folder. Losing one costs time, never data."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from casewright.base.project import cache_folder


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
