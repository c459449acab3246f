"""The records of a JSON, JSONL, CSV or Parquet file of any size, one at a time."""

import csv
import gzip
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any, TextIO

from casewright.base.errors import DataError
from casewright.batches.records import is_batch_folder
from casewright.conversations.spans.span import Skips
from casewright.files.formats.parquet import parquet_rows

MAX_RECORD = 32 * 2**20
TOO_LARGE = f"it is larger than the limit of {MAX_RECORD // 2**20} MB"
LISTS = ("data", "runs", "traces", "conversations", "results", "items", "records")
"""The keys under which an export keeps its records."""
_OTLP_LISTS = ("resourceSpans", "scopeSpans", "spans", "resourceLogs", "scopeLogs")
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet")
_NULLS = ("", "\\N")
_CHUNK = 2**20
_SPACE = re.compile(r"\s*")
_REMEDY = "Give it as JSON, JSONL or CSV in UTF-8, gzipped or not, or as Parquet."


def files_in(paths: Sequence[Path]) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise DataError("no such file", place=path, remedy="Check the path.")
        inside = (one for one in path.rglob("*") if _suffix(one) in _SUFFIXES and one.is_file())
        wanted = (one for one in inside if not (is_batch_folder(one.parent) or _is_of_a_transcript(one)))
        found += sorted(wanted) if path.is_dir() else [path]
    # A sub-agent's file comes after the transcript that it is read with.
    return sorted(dict.fromkeys(found), key=lambda one: one.name.startswith("agent-"))


def _is_of_a_transcript(path: Path) -> bool:
    """Claude Code keeps these beside its transcripts."""
    folders = (one.parent for one in path.parents if one.name in ("subagents", "tool-results"))
    return path.name == "sessions-index.json" or any(Path(f"{one}.jsonl").is_file() for one in folders)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def records_in(path: Path, name: str, skips: Skips) -> Iterator[tuple[str, Any]]:
    """Each with its place. A bad line is skipped, but a document cannot be read past a fault."""
    if _suffix(path) == ".parquet":
        yield from ((f"{name} row {number}", row) for number, row in enumerate(parquet_rows(path, name), 1))
        return
    is_table = _suffix(path) in (".csv", ".tsv")
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(
            path, "rt", encoding="utf-8-sig", errors="surrogateescape", newline="" if is_table else None
        ) as file:
            if is_table:
                yield from _rows(file, name, skips)
                return
            is_lines = _has_a_record_a_line(file, _suffix(path))
            file.seek(0)
            yield from _lines(file, name, skips) if is_lines else _Document(file, name).records()
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"cannot be read ({cause})", place=name, remedy=_REMEDY) from None


def _has_a_record_a_line(file: TextIO, suffix: str) -> bool:
    lines = (text for line in iter(lambda: file.readline(_CHUNK), "") if (text := line.strip()))
    first, second = next(lines, ""), next(lines, "")
    if suffix in (".jsonl", ".ndjson"):
        opens_list = first.startswith("[") and first.endswith(("[", "{", "}", ","))
        return first != "{" and not opens_list and bool(second)
    return first.endswith("}") and first.startswith("{") and second.startswith("{")


def _lines(file: TextIO, name: str, skips: Skips) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD + 1), ""), 1):
        place = f"{name}:{number}"
        if len(line) > MAX_RECORD:
            skips.add(place, TOO_LARGE)
            while line and not line.endswith("\n"):
                line = file.readline(_CHUNK)
        elif not _is_unicode(line):
            skips.add(place, "it is not UTF-8 text")
        elif not line.isspace():
            try:
                record = json.loads(line.removeprefix("\ufeff"))
            except (ValueError, RecursionError):
                skips.add(place, "it is not valid JSON")
            else:
                yield place, record


def _rows(file: TextIO, name: str, skips: Skips) -> Iterator[tuple[str, Any]]:
    """An empty cell is a null. A table cannot be read past a quote that is not closed."""
    csv.field_size_limit(2**31 - 1)
    header = file.read(_CHUNK).lstrip().partition("\n")[0]
    delimiter = max(",;\t|", key=header.count)
    file.seek(0)
    reader, line = csv.reader(file, delimiter=delimiter, strict=True, skipinitialspace=f"{delimiter} " in header), 1
    columns: list[str] = []
    try:
        for cells in reader:
            place, line = f"{name}:{line}", reader.line_num + 1
            if not any(map(str.strip, cells)) or (not columns and cells[0] == "sep="):  # Excel's hint.
                continue
            is_text = all(map(_is_unicode, cells))
            if not columns:
                columns = [cell.strip() for cell in cells]
                if not is_text:
                    raise DataError("is not UTF-8 text", place=name, remedy=_REMEDY)
                if twice := next((one for one in columns if one and columns.count(one) > 1), None):
                    raise DataError(f"has two columns named {twice!r}", place=place, remedy="Rename one of them.")
            elif not is_text:
                skips.add(place, "it is not UTF-8 text")
            elif len(cells) < len(columns) - columns.count("") or any(cells[len(columns) :]):
                skips.add(place, f"it does not have the {len(columns)} cells of the header")
            else:
                pairs = zip(columns, cells, strict=False)
                yield place, {column: None if cell in _NULLS else cell for column, cell in pairs if column}
    except csv.Error:
        cause = "a quoted cell is not closed, or has text after its closing quote"
        raise DataError(cause, place=f"{name}:{line}", remedy="Check that it is whole, or export it again.") from None


def _is_unicode(text: str) -> bool:
    return text.isascii() or not re.search("[\udc80-\udcff]", text)


class _Document:
    """Long lists come an item at a time, each inside what held it, so that the parts keep the shape of the whole."""

    def __init__(self, file: TextIO, name: str) -> None:
        self._file, self._name = file, name
        self._text, self._at, self._line = "", 0, 1
        self._decode = json.JSONDecoder().raw_decode

    def records(self) -> Iterator[tuple[str, Any]]:
        numbers = count(1)
        try:
            while first := self._next():
                for record in self._items() if first == "[" else self._parts():
                    yield f"{self._name} record {next(numbers)}", record
        except RecursionError:
            raise self._fault("is nested too deeply") from None

    def _items(self) -> Iterator[Any]:
        for _ in self._members("]"):
            yield from self._parts()

    def _parts(self) -> Iterator[Any]:
        if self._next() != "{":
            yield self._value()
            return
        try:
            whole, self._at = self._decode(self._text, self._at)
        except ValueError:
            yield from self._parts_of_object()
        else:
            yield whole

    def _parts_of_object(self) -> Iterator[Any]:
        known: dict[str, Any] = {}
        is_split = False
        for _ in self._members("}"):
            key = str(self._value())
            self._expect(":")
            if key in (*LISTS, *_OTLP_LISTS) and self._next() == "[" and not known.keys() & {"messages", "role"}:
                for item in self._items():
                    is_split = True
                    yield known | {key: [item]}
            else:
                known[key] = self._value()
        if not is_split:
            yield known

    def _members(self, closing: str) -> Iterator[None]:
        self._at += 1
        while self._next() != closing:
            yield
            if self._next() != closing:
                self._expect(",")
        self._at += 1

    def _value(self) -> Any:
        self._next()
        while True:
            try:
                value, self._at = self._decode(self._text, self._at)
            except ValueError as error:
                ahead = len(self._text) - self._at
                reached = getattr(error, "pos", self._at)
                is_cut = "Unterminated" in str(error) or len(self._text) - reached < 16
                if is_cut and ahead > MAX_RECORD:
                    cause = f"holds a record that is larger than the limit of {MAX_RECORD // 2**20} MB"
                    raise self._fault(cause, "Leave it out, or give one record a line.") from None
                if not (is_cut and self._read(min(ahead * 3, MAX_RECORD + 1 - ahead))):
                    self._at = reached
                    raise self._fault("is not valid JSON") from None
            else:
                return value

    def _expect(self, mark: str) -> None:
        if self._next() != mark:
            raise self._fault("is not valid JSON")
        self._at += 1

    def _next(self) -> str:
        """The next character that is not a space, with enough after it to hold a usual record."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if len(self._text) - self._at >= _CHUNK // 4 or not self._read(_CHUNK):
                return self._text[self._at : self._at + 1]

    def _read(self, size: int) -> bool:
        if not (more := self._file.read(max(size, _CHUNK))):
            return False
        if not _is_unicode(more):
            raise DataError("is not UTF-8 text", place=self._name, remedy=_REMEDY)
        self._line += self._text.count("\n", 0, self._at)
        self._text, self._at = self._text[self._at :] + more, 0
        return True

    def _fault(self, cause: str, remedy: str = _REMEDY) -> DataError:
        line = self._line + self._text.count("\n", 0, self._at)
        return DataError(cause, place=f"{self._name}:{line}", remedy=remedy)
