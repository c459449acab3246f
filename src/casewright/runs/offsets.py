"""Where each row is in a run's files, kept in the cache, so that a page of a long run is read without the rest."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import TypeVar

from pydantic import BaseModel

from casewright.files.cache import drop_cache, with_cache
from casewright.files.formats.documents import digest
from casewright.files.formats.jsonl import read_appended, read_row_at
from casewright.files.storage.files import stamp

T = TypeVar("T")

SCHEMA = """
CREATE TABLE IF NOT EXISTS rows (offset INTEGER PRIMARY KEY, key TEXT);
CREATE INDEX IF NOT EXISTS rows_by_key ON rows (key);
CREATE TABLE IF NOT EXISTS keys (key TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS seen (stamp TEXT, last INTEGER, hash TEXT)
"""


class _Keys(BaseModel, defer_build=True):
    id: str = ""
    case: str = ""
    attempt: str = ""


def _cache_name(path: Path) -> str:
    return f"offsets/{digest(str(path))}"


def drop_offsets(path: Path) -> None:
    drop_cache(_cache_name(path))


@dataclass(frozen=True)
class Offsets:
    path: Path
    """A file that only grows."""
    field: str
    """Whose value is a row's key."""

    def count(self) -> int:
        return self._read(lambda index: int(index.execute("SELECT coalesce(max(rowid), 0) FROM keys").fetchone()[0]))

    def keys(self, start: int, count: int) -> list[str]:
        """In the order in which they first appear."""
        query = "SELECT key FROM keys WHERE rowid > ? LIMIT ?"
        return self._read(lambda index: [key for (key,) in index.execute(query, [start, count])])

    def rows(self, keys: Iterable[str], parse: Callable[[bytes], T]) -> list[tuple[int, T]]:
        """Each key's rows, with their offsets, oldest first."""
        query, wanted = "SELECT offset FROM rows WHERE key = ? ORDER BY offset", list(keys)
        offsets = self._read(lambda index: [int(one) for key in wanted for (one,) in index.execute(query, [key])])
        return [(offset, read_row_at(self.path, offset, parse)) for offset in offsets]

    def _read(self, query: Callable[[Connection], T]) -> T:
        def of_current(index: Connection) -> T:
            if index.execute("SELECT stamp FROM seen").fetchone() != (now := stamp(self.path),):
                with index:
                    index.execute("BEGIN IMMEDIATE")
                    self._catch_up(index, now)
            return query(index)

        return with_cache(_cache_name(self.path), SCHEMA, of_current)

    def _catch_up(self, index: Connection, now: str) -> None:
        """Only new rows are read, unless the file is no longer the one that was indexed."""
        seen = index.execute("SELECT last, hash FROM seen").fetchone()
        last = seen[0] if seen and seen[1] == self._hash_to(seen[0]) else 0
        for table in ("seen",) if last else ("seen", "rows", "keys"):
            index.execute(f"DELETE FROM {table}")
        for offset, row in read_appended(self.path, _Keys.model_validate_json, last):
            index.execute(
                "INSERT OR REPLACE INTO rows VALUES (?, ?)", [last := offset, key := getattr(row, self.field)]
            )
            index.execute("INSERT OR IGNORE INTO keys VALUES (?)", [key])
        index.execute("INSERT INTO seen VALUES (?, ?, ?)", [now, last, self._hash_to(last)])

    def _hash_to(self, offset: int) -> str:
        """Of the row that starts there, and of the file's identity, which a checkout changes."""
        if not self.path.exists():
            return ""
        with self.path.open("rb") as file:
            file.seek(offset)
            return f"{self.path.stat().st_ino} {hashlib.sha256(file.readline()).hexdigest()}"
