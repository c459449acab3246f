"""SQLite files in the user's cache folder. Losing one costs time, never data."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from casewright.files.formats.documents import digest
from casewright.files.project import cache_folder

T = TypeVar("T")

FAULTS = (sqlite3.Error, ValueError, TypeError)
"""What SQLite raises, and what reading a garbled value does."""
_NO_DAMAGE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_FULL")
_REMEMBERED = "CREATE TABLE IF NOT EXISTS facts (subject TEXT PRIMARY KEY, basis TEXT, data TEXT)"


def open_cache(name: str, schema: str) -> sqlite3.Connection:
    """A file that cannot be opened is started afresh; where nothing can be written, the cache is in memory."""
    path = cache_folder() / f"{name}.sqlite"
    for _ in range(2):
        try:
            cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
            path.parent.mkdir(exist_ok=True, mode=0o700)
            return _connect(path, schema)
        except (OSError, *FAULTS) as error:
            if not is_damage(error):
                break
            drop_cache(name)
    return _connect(":memory:", schema)


def with_cache(name: str, schema: str, work: Callable[[sqlite3.Connection], T]) -> T:
    """Damage shows only when its page is read. The work is then done again on a fresh file, or else in memory."""
    for _ in range(2):
        try:
            with closing(open_cache(name, schema)) as cache:
                return work(cache)
        except FAULTS as error:
            if not is_damage(error):
                break
            drop_cache(name)
    with closing(_connect(":memory:", schema)) as cache:
        return work(cache)


def is_damage(error: Exception) -> bool:
    """Anything but a file that is busy, or that cannot be written."""
    code = getattr(error, "sqlite_errorname", "")
    return not (isinstance(error, OSError) or code.startswith(_NO_DAMAGE))


def drop_cache(name: str) -> None:
    for suffix in ("", "-wal", "-shm"):
        with suppress(OSError):
            (cache_folder() / f"{name}.sqlite{suffix}").unlink()


def _connect(path: Path | str, schema: str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=5)
    try:
        connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {schema}")
    except FAULTS:
        connection.close()
        raise
    return connection


def remembered(subject: object, basis: object, compute: Callable[[], Any]) -> Any:
    """JSON data about a subject, worked out again only when its basis is not what it was."""
    key, current = digest(subject), digest(basis)

    def read(cache: sqlite3.Connection) -> list[Any]:
        rows = cache.execute("SELECT data FROM facts WHERE subject = ? AND basis = ?", [key, current])
        return [json.loads(text) for (text,) in rows]

    if known := with_cache("remembered", _REMEMBERED, read):
        return known[0]
    text = json.dumps(compute())
    store("remembered", _REMEMBERED, "INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", [(key, current, text)])
    return json.loads(text)


def store(name: str, schema: str, statement: str, rows: Sequence[Sequence[object]]) -> None:
    def write(cache: sqlite3.Connection) -> None:
        with cache:
            cache.executemany(statement, rows)

    with_cache(name, schema, write)
