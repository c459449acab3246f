"""The records of a JSON or JSONL file of any size, one at a time."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any, TextIO

from casewright.base.errors import DataError
from casewright.conversations.spans.span import Skips

MAX_RECORD = 32 * 2**20
TOO_LARGE = f"it is larger than the limit of {MAX_RECORD // 2**20} MB"
LISTS = ("data", "runs", "traces", "conversations", "results", "items", "records")
"""The keys under which an export keeps its records."""
_OTLP_LISTS = ("resourceSpans", "scopeSpans", "spans")
_SUFFIXES = (".json", ".jsonl", ".ndjson")
_CHUNK = 2**20
_SPACE = re.compile(r"\s*")
_REMEDY = "Give it as JSON or JSONL in UTF-8, gzipped or not."


def files_in(paths: Sequence[Path]) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise DataError("no such file", place=path, remedy="Check the path.")
        inside = (one for one in path.rglob("*") if _suffix(one) in _SUFFIXES and one.is_file())
        found += sorted(inside) if path.is_dir() else [path]
    return list(dict.fromkeys(found))


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def records_in(path: Path, name: str, skips: Skips) -> Iterator[tuple[str, Any]]:
    """Each with its place. A bad line is skipped, but a document cannot be read past a fault."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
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
