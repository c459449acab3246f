"""Opening a batch's index, and bringing it up to date with the batch's files."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from typing import TypeVar

from casewright.base.progress import Progress
from casewright.batches.files import BatchFiles
from casewright.files.cache import drop_cache, with_cache
from casewright.files.formats.documents import digest
from casewright.files.formats.jsonl import read_appended
from casewright.files.project import ProjectFolder, cache_folder
from casewright.files.storage.files import stamp
from casewright.runs.modes.findings import COUNTS, FINDINGS, Finding, counted_findings
from casewright.runs.records import StoredRun, run_names
from casewright.traces.batch import files_of
from casewright.traces.reading.index import finding_tables, trace_tables, word_tables

T = TypeVar("T")

ROWS_AT_ONCE = 5000
"""In one transaction, so that a long first reading can be stopped, resumed and shared between processes."""
_QUIET_BYTES = 2**20
"""Less than this is read without a word of progress."""
_SCHEMA = f"""
PRAGMA secure_delete = ON;
PRAGMA cache_size = -32000;
CREATE TABLE IF NOT EXISTS seen (file TEXT PRIMARY KEY, length INT, mark TEXT);
{trace_tables.SCHEMA}
{word_tables.SCHEMA}
{finding_tables.SCHEMA}
"""


def with_index(
    run: StoredRun, progress: Progress, query: Callable[[sqlite3.Connection], T], *, words: bool = False
) -> T:
    """The query sees one state of the index, which has all that was stored before this call."""
    batch = files_of(run)
    # The draws behind a `counts.jsonl` are worked out from the traces that are there.
    counted = (counts := stamp(run.folder / COUNTS)) and f"{counts} {stamp(batch.path)}"

    def of_current(index: sqlite3.Connection) -> T:
        # Measured first, since a finding is written after its trace and must be read after it.
        findings = _GrowingFile.of(index, run.folder / FINDINGS, f"{run.header.id} {counted}")
        traces = _GrowingFile.of(index, batch.path, run.header.id)
        while True:
            with index:
                index.execute("BEGIN")
                unread = word_tables.waiting(index, 1) if words else []
                if traces.is_read() and findings.is_read() and all(one >= traces.size for one in unread):
                    return query(index)
                done = min([traces.length_read() or 0, *unread])
            if traces.size - done > _QUIET_BYTES:
                progress(done // 1024, traces.size // 1024)
            with index:
                if _begin(index):
                    _read_more(run, batch, traces, findings, words=words)

    return with_cache(f"{_folder(run.project)}/{run.name}", _SCHEMA, of_current)


def update_index(run: StoredRun, progress: Progress) -> None:
    """If it has one. That may hold words which have been masked since."""
    if (cache_folder() / _folder(run.project) / f"{run.name}.sqlite").exists():
        with_index(run, progress, lambda _: None)


def drop_stale_indexes(project: ProjectFolder) -> None:
    """An index holds its batch's words, and should not outlive it."""
    kept = run_names(project)
    with suppress(OSError):
        for path in (cache_folder() / _folder(project)).glob("*.sqlite"):
            if path.stem not in kept:
                drop_cache(f"{_folder(project)}/{path.stem}")
        if not project.root.exists():
            (cache_folder() / _folder(project)).rmdir()


def _folder(project: ProjectFolder) -> str:
    return f"traces-{digest([str(project.root), _SCHEMA])}"


@dataclass(frozen=True)
class _GrowingFile:
    index: sqlite3.Connection
    path: Path
    size: int
    """What is appended past this is left for the next query."""
    basis: str
    """What else the reading of its rows depends on."""

    @classmethod
    def of(cls, index: sqlite3.Connection, path: Path, basis: str) -> "_GrowingFile":
        return cls(index, path, path.stat().st_size if path.exists() else 0, basis)

    def length_read(self) -> int | None:
        """None if it is not the file that was indexed."""
        seen = self.index.execute("SELECT length, mark FROM seen WHERE file = ?", [self.path.name]).fetchone()
        return seen[0] if seen and seen[1] == self._mark(seen[0]) else None

    def is_read(self) -> bool:
        """A line that is still being written is no row yet."""
        if (length := self.length_read()) is None:
            return False
        return all(offset >= self.size for offset, _ in islice(read_appended(self.path, len, length), 1))

    def take(self, rows_from: Callable[[int], Iterable[tuple[int, T]]]) -> Iterator[tuple[int, T]]:
        """The next rows, which count as read once all have been taken."""
        length, last = self.length_read() or 0, None
        for last, row in islice(takewhile(lambda one: one[0] < self.size, rows_from(length)), ROWS_AT_ONCE):
            yield last, row
        if last is not None:
            with self.path.open("rb") as file:
                length = file.seek(last) + len(file.readline())
        self.index.execute("REPLACE INTO seen VALUES (?, ?, ?)", [self.path.name, length, self._mark(length)])

    def _mark(self, length: int) -> str:
        """Of the bytes that end there, and of the file's identity, which a checkout changes."""
        if not length or not self.path.exists():
            return self.basis
        with self.path.open("rb") as file:
            start = file.seek(max(0, length - 4096))
            return f"{self.basis} {self.path.stat().st_ino} {hashlib.sha256(file.read(length - start)).hexdigest()}"


def _begin(index: sqlite3.Connection) -> bool:
    """False while another process is doing the same work."""
    try:
        index.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise
    return index.in_transaction


def _read_more(run: StoredRun, batch: BatchFiles, traces: _GrowingFile, findings: _GrowingFile, *, words: bool) -> None:
    if not traces.is_read():
        _read_traces(run, batch, traces)
    elif not findings.is_read():
        _read_findings(run, findings)
    elif words:
        word_tables.add(traces.index, batch, word_tables.waiting(traces.index, ROWS_AT_ONCE))


def _read_traces(run: StoredRun, batch: BatchFiles, file: _GrowingFile) -> None:
    index = file.index
    if file.length_read() is None:
        trace_tables.clear(index)
        word_tables.clear(index)
        index.execute("DELETE FROM seen")
    for trace in batch.whole(file.take(batch.rows)):
        for attempt, old in trace_tables.add(index, run, trace).items():
            word_tables.remove(index, batch, old)
            if attempt == trace.row.attempt:
                finding_tables.move(index, old, trace.offset)


def _read_findings(run: StoredRun, file: _GrowingFile) -> None:
    if file.length_read() is None:
        finding_tables.clear(file.index)
        for row in counted_findings(run):
            finding_tables.add(file.index, row)
    for _, row in file.take(lambda start: read_appended(file.path, Finding.model_validate_json, start)):
        finding_tables.add(file.index, row)
