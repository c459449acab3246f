"""Where each row and piece of a batch is. It is kept in the cache, and only what was appended is read into it."""

import os
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from casewright.batches.pieces import ID_LENGTH, id_in
from casewright.batches.records import MESSAGES, SPANS, TRACES, Ends, SpanLine, TraceRow
from casewright.files.formats.jsonl import read_appended

SCHEMA = """
CREATE TABLE IF NOT EXISTS seen (file TEXT PRIMARY KEY, inode TEXT, last INT, size INT, mark BLOB);
CREATE TABLE IF NOT EXISTS pieces (id TEXT PRIMARY KEY, offset INT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS rows (offset INTEGER PRIMARY KEY, key TEXT, "case" TEXT);
CREATE INDEX IF NOT EXISTS rows_by_key ON rows (key);
CREATE TABLE IF NOT EXISTS current (
    offset INTEGER PRIMARY KEY, key TEXT UNIQUE, size INT, "case" TEXT, trial INT, attempt TEXT, shift INT,
    sent TEXT, said TEXT
);
CREATE INDEX IF NOT EXISTS current_by_case ON current ("case", trial);
CREATE INDEX IF NOT EXISTS current_by_attempt ON current (attempt);
CREATE INDEX IF NOT EXISTS current_from_zero ON current (shift) WHERE shift = 1 AND trial = 1;
CREATE INDEX IF NOT EXISTS current_by_sent ON current (sent) WHERE sent NOT NULL;
CREATE INDEX IF NOT EXISTS current_by_said ON current (said) WHERE said NOT NULL;
CREATE TABLE IF NOT EXISTS cases (id TEXT UNIQUE, offset INT, input TEXT);
CREATE TABLE IF NOT EXISTS spans (offset INT, hash TEXT UNIQUE, trace TEXT, is_root INT);
CREATE INDEX IF NOT EXISTS spans_by_trace ON spans (trace);
CREATE TABLE IF NOT EXISTS traces (trace TEXT PRIMARY KEY, key TEXT);
CREATE INDEX IF NOT EXISTS traces_by_key ON traces (key);
CREATE TABLE IF NOT EXISTS moves (new TEXT, old TEXT, PRIMARY KEY (new, old)) WITHOUT ROWID
"""
_TABLES = {MESSAGES: ("pieces",), SPANS: ("spans", "traces", "moves"), TRACES: ("rows", "current", "cases")}
_MARK_BYTES = ID_LENGTH + 2
"""Of a line's start, which masking it later does not change."""
_VALUES_AT_ONCE = 500


def key_of(trace: str, session: str | None) -> str:
    return f"session {session}" if session else f"trace {trace}"


class Places:
    def __init__(self, folder: Path, tables: sqlite3.Connection) -> None:
        self._folder, self.tables = folder, tables

    def one(self, query: str, *values: object) -> Any:
        return (self.tables.execute(query, values).fetchone() or [None])[0]

    def all(self, query: str, *values: object) -> list[Any]:
        return [one for (one,) in self.tables.execute(query, values)]

    def among(self, query: str, values: Collection[str]) -> Iterator[Any]:
        """The rows of a query that ends with IN."""
        waiting = iter(values)
        while some := list(islice(waiting, _VALUES_AT_ONCE)):
            yield from self.tables.execute(f"{query} ({','.join('?' * len(some))})", some).fetchall()

    def catch_up(self, *files: str) -> None:
        """To the files as they are now. While another process holds the tables, it may well do that for us."""
        sizes = {file: _size_of(self._folder / file) for file in files}
        self.tables.execute("PRAGMA busy_timeout = 20")
        while any(self._read_to(file) not in range(size, 2**63) for file, size in sizes.items()):
            if self._begin():
                with self.tables:
                    self.read_new(*files)
                return

    def begin(self) -> None:
        while not self._begin():
            pass

    def _begin(self) -> bool:
        try:
            self.tables.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
        return self.tables.in_transaction

    def _read_to(self, file: str) -> int:
        """How much of the file the tables hold, or -1 if it is no longer the one that was read."""
        seen = self.tables.execute("SELECT inode, last, size, mark FROM seen WHERE file = ?", [file]).fetchone()
        return int(seen[2]) if seen and tuple(seen) == self._state(file, seen[1], is_empty=not seen[2]) else -1

    def _state(self, file: str, last: int, *, is_empty: bool) -> tuple[str, int, int, bytes]:
        try:
            with (self._folder / file).open("rb") as opened:
                opened.seek(last)
                line = b"" if is_empty else opened.readline()
                return str(os.fstat(opened.fileno()).st_ino), last, last + len(line), line[:_MARK_BYTES]
        except FileNotFoundError:
            return "", 0, 0, b""

    def read_new(self, *files: str) -> None:
        for file in files:
            if (start := self._read_to(file)) < 0:
                for table in _TABLES[file]:
                    self.tables.execute(f"DELETE FROM {table}")
            last = self._read_from(file, max(start, 0))
            if last is not None or start < 0:
                self.note_end(file, last)

    def _read_from(self, file: str, start: int) -> int | None:
        """Returns the offset of the last line."""
        path, last = self._folder / file, None
        if file == TRACES:
            for last, row in read_appended(path, TraceRow.model_validate_json, start):
                self.note_trace(last, row)
        elif file == SPANS:
            for last, span in read_appended(path, SpanLine.model_validate_json, start):
                self.note_span(last, span)
        else:
            ids = read_appended(path, id_in, start)
            while some := list(islice(ids, 50_000)):
                self.note_pieces(some)
                last = some[-1][0]
        return last

    def note_end(self, file: str, last: int | None) -> None:
        state = self._state(file, last or 0, is_empty=last is None)
        self.tables.execute("REPLACE INTO seen VALUES (?, ?, ?, ?, ?)", [file, *state])

    def note_pieces(self, pieces: list[tuple[int, str]]) -> None:
        self.tables.executemany("INSERT OR IGNORE INTO pieces (offset, id) VALUES (?, ?)", pieces)

    def note_trace(self, offset: int, row: TraceRow) -> None:
        run, ends = self.tables.execute, row.ends or Ends()
        left = [
            case
            for attempt in row.replaces
            for (case,) in run('DELETE FROM current WHERE attempt = ? RETURNING "case"', [attempt]).fetchall()
        ]
        shift = None if row.recorded_trial is None else row.trial - row.recorded_trial
        place = [offset, row.key, row.size, row.case, row.trial, row.attempt, shift, ends.sent, ends.said]
        run("REPLACE INTO current VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", place)
        run("INSERT INTO rows VALUES (?, ?, ?)", [offset, row.key, row.case])
        opened = "UPDATE SET offset = excluded.offset, input = excluded.input" if row.opens else "NOTHING"
        run(f"INSERT INTO cases VALUES (?, ?, ?) ON CONFLICT DO {opened}", [row.case, offset, row.opens])
        for case in left:
            run('DELETE FROM cases WHERE id = ? AND NOT EXISTS (SELECT 1 FROM current WHERE "case" = id)', [case])

    def note_span(self, offset: int, span: SpanLine) -> None:
        """A session that was recorded outranks one that was inferred, and of two the first by name holds."""
        run, old = self.tables.execute, self.one("SELECT key FROM traces WHERE trace = ?", span.trace)
        new = f"turns {span.joins}" if span.joins else key_of(span.trace, span.session)
        rows = ([offset, one.hash, span.trace, one.parent is None] for one in span.spans)
        self.tables.executemany("INSERT OR IGNORE INTO spans VALUES (?, ?, ?, ?)", rows)
        if old and old.startswith("session "):
            new = min(old, new)
        elif old and new.startswith("trace "):
            new = old
        if new != old:
            run("REPLACE INTO traces VALUES (?, ?)", [span.trace, new])
            if old:
                run("INSERT OR IGNORE INTO moves SELECT ?, old FROM moves WHERE new = ?", [new, old])
                run("INSERT OR IGNORE INTO moves VALUES (?, ?)", [new, old])

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Several queries see one state, whatever is added meanwhile."""
        with self.tables:
            self.tables.execute("BEGIN")
            yield


def _size_of(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
