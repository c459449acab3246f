"""Importing from a folder that another program is still writing to.

A file is known by what it begins with, not by its name, so one that is renamed, copied or gzipped goes on where it was.
Forgetting a place only costs time, since importing a trace again adds nothing.
"""

import gzip
import hashlib
import json
import re
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import Field

from casewright.base.errors import DataError, UnfinishedError, UsageError, explain
from casewright.files.formats.models import Record, read_versioned
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import stamp, write_atomic
from casewright.traces.batch import batches
from casewright.traces.intake.files import MAX_RECORD, TOO_LARGE, records_in
from casewright.traces.intake.formats import TraceReader
from casewright.traces.intake.formats.transcripts import transcript_format
from casewright.traces.intake.importer import TraceImporter
from casewright.traces.intake.open_traces import OpenTraces

VERSION = 1
SECONDS_TO_FINISH = 60
"""A file that is cut short and has not changed for this long is damaged, not half written."""
PLACES = ".followed.json"
_NAME = re.compile(r"\.(json|jsonl|ndjson)([._-]\d[\d._T-]*)?(\.gz)?$", re.IGNORECASE)


class Place(Record):
    stamp: str
    lines: int = 0
    digest: str = ""
    """Of that many lines."""


class Places(Record):
    version: int
    folder: str = ""
    files: dict[str, Place] = Field(default_factory=dict)


def batches_following(project: ProjectFolder, folder: Path) -> list[str]:
    paths = {run.name: path for run in batches(project) if (path := run.folder / PLACES).exists()}
    source = project.relative(folder)
    return [name for name, path in paths.items() if read_versioned(path, Places, VERSION).folder == source]


class Follower:
    def __init__(self, folder: Path, importer: TraceImporter, reader: TraceReader) -> None:
        self._folder, self._importer, self._reader = folder, importer, reader
        self._open = OpenTraces()
        if (importer.project.root / "traces" / importer.name).resolve().is_relative_to(folder.resolve()):
            raise UsageError("holds the batch that it would be imported into", place=folder, remedy="Name another.")
        self._source = importer.project.relative(folder)
        self._path = importer.open(self._source).folder / PLACES
        self._places = read_versioned(self._path, Places, VERSION).files if self._path.exists() else {}
        importer.recover()
        importer.store()
        self._has_looked = bool(self._places)
        self.has_skipped = self.is_refused = False
        self.ignored: set[str] = set()
        self.elsewhere: set[str] = set()
        """The other batches that hold traces of the folder."""

    def catch_up(self, *, is_last: bool) -> list[str]:
        """Stores what is new, and says what could not be read."""
        importer, places, problems = self._importer, {}, []
        skipped = importer.skips.counts.copy()
        if not self._folder.is_dir():
            problems.append(f"{self._source} is gone.")
        for path in sorted(one for one in self._folder.rglob("*") if one.is_file()):
            name = importer.project.relative(path)
            try:
                if not (_NAME.search(path.name) or name in self._places or self._holds_records(path, name)):
                    continue
                if place := self._read(path, name):
                    places[name] = place
            except (DataError, OSError, EOFError, zlib.error) as error:
                with suppress(FileNotFoundError):  # It was rotated under us, and has another name by now.
                    if time.time() - path.stat().st_mtime > SECONDS_TO_FINISH or isinstance(error, PermissionError):
                        cause = explain(error) if isinstance(error, DataError | OSError) else f"{name} is cut short."
                        problems.append(cause)
        self._leave_out_copies()
        importer.end(self._open.ended(time.monotonic()))
        importer.save(self._source)
        try:
            importer.store(unfinished=is_last)
        except UnfinishedError as error:  # The batch is being graded, so they wait.
            problems.append(error.message)
            places = self._places
        if places != self._places:
            write_atomic(self._path, Places(version=VERSION, folder=self._source, files=places).to_line())
            self._places = places
        for why, count in (importer.skips.counts - skipped).items():
            self.has_skipped = True
            problems.append(f"Skipped {count:,}, such as {importer.skips.places[why][-1]}: {why}.")
        return problems

    def _leave_out_copies(self) -> None:
        """Only the first look can be refused. Later ones read the ends of files, and must go on."""
        for one in self._importer.leave_out_copies():
            self.elsewhere.update([one.batch] if one.conversations else [])
            if one.doubt and not self._has_looked:
                remedy = f"Name {one.batch} as the batch, which then stores each trace once, or remove it."
                self.is_refused = True
                raise UsageError(one.doubt[1], place=one.doubt[0], remedy=remedy)
        self._has_looked = True

    def _holds_records(self, path: Path, name: str) -> bool:
        """Of a file whose name does not say so, such as app.log."""
        if any(part.startswith(".") for part in path.relative_to(self._folder).parts):
            return False
        opening = next((line for line in _lines(path) if line.strip()), b"")
        if not (holds := isinstance(_record(opening), dict)) and opening:
            self.ignored.add(name)
        return holds

    def _read(self, path: Path, name: str) -> Place | None:
        now, known = stamp(path), self._places.get(name)
        if known and known.stamp == now:
            return known
        opening = next((line for line in _lines(path) if line.strip()), None)
        if opening is None:
            return None
        first = _record(opening)
        if isinstance(first, dict) and transcript_format(first):  # Its records mean nothing apart.
            self._reader.read_file(name, self._records(path, name, 0, None), lambda: None, path)
            return Place(stamp=now)
        is_document = opening.strip() in (b"{", b"[") or opening.startswith(b"[") or ".json" in path.suffixes
        if first is None and is_document:
            self._reader.read_file(name, self._noted(records_in(path, name, self._importer.skips)), lambda: None)
            return Place(stamp=now)
        done, place, is_whole = _measure(path, now, self._places.values())
        self._reader.read_file(name, self._noted(self._records(path, name, done, place.lines)), lambda: None)
        if stamp(path) != now and _measure(path, now, [place])[0] != place.lines:
            return None  # It was rotated between the measuring and the reading.
        if is_whole:
            return place
        if time.time() - path.stat().st_mtime > SECONDS_TO_FINISH:
            self._importer.skips.add(f"{name}:{place.lines + 1}", "the line was never finished")
            return place
        return place.replace(stamp="")

    def _records(self, path: Path, name: str, done: int, end: int | None) -> Iterator[tuple[str, Any]]:
        """Equal records without an id are told apart by counting them, so a new line's old equals come again."""
        new = {hash(line.strip()) for at, line in enumerate(_lines(path)) if at >= done} if done else set()
        for at, line in enumerate(_lines(path)):
            if at == end:
                return
            if line.strip() and (at >= done or hash(line.strip()) in new):
                if (record := _record(line)) is not None:
                    yield f"{name}:{at + 1}", record
                elif at >= done and line.endswith(b"\n"):
                    why = TOO_LARGE if len(line) > MAX_RECORD else "it is not valid JSON"
                    self._importer.skips.add(f"{name}:{at + 1}", why)

    def _noted(self, records: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
        for place, record in records:
            self._open.note(record, time.monotonic())
            yield place, record


def _measure(path: Path, now: str, places: Iterable[Place]) -> tuple[int, Place, bool]:
    """How many lines were read before, under any name; where the whole lines end; and whether that is all."""
    known = {(one.lines, one.digest) for one in places}
    lengths, running = {lines for lines, _ in known}, hashlib.sha256()
    done, lines, is_whole = 0, 0, True
    for line in _lines(path):
        if not (is_whole := line.endswith(b"\n") or _record(line) is not None):
            break
        running.update(line.rstrip(b"\r\n") + b"\n")
        if (lines := lines + 1) in lengths and (lines, running.hexdigest()) in known:
            done = lines
    return done, Place(stamp=now, lines=lines, digest=running.hexdigest()), is_whole


def _lines(path: Path) -> Iterator[bytes]:
    """One past the limit is cut there."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        while line := (rest := file.readline(MAX_RECORD + 1)):
            while len(rest) > MAX_RECORD and not rest.endswith(b"\n"):
                rest = file.readline(MAX_RECORD + 1)
            yield line + b"\n" if rest is not line and rest.endswith(b"\n") else line


def _record(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
