"""Files of one JSON row per line."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self, TypeVar

from casewright.files.formats.documents import json_line
from casewright.files.formats.models import stored
from casewright.files.storage.files import read_bytes

T = TypeVar("T")


def read_rows(path: Path, parse: Callable[[bytes], T]) -> list[T]:
    return parse_rows(read_bytes(path, optional=True), parse, path)


def parse_rows(data: bytes, parse: Callable[[bytes], T], place: str | Path) -> list[T]:
    """The rows of a file that is only ever replaced whole, so that any bad line is damage."""
    lines = enumerate(data.split(b"\n"), 1)
    return [stored(parse, line, f"{place}:{number}") for number, line in lines if line and not line.isspace()]


def read_appended(path: Path, parse: Callable[[bytes], T], start: int = 0) -> Iterator[tuple[int, T]]:
    """The offset and row of each line of a file that an `Appender` writes.

    A last line without its newline is a write in progress, or one that was never acknowledged.
    """
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return
    with file:
        offset = file.seek(start)
        for number, line in enumerate(file, 1):
            if line.endswith(b"\n") and not line.isspace():
                yield offset, stored(parse, line, path if start else f"{path}:{number}")
            offset += len(line)


def read_row_at(path: Path, offset: int, parse: Callable[[bytes], T]) -> T:
    with path.open("rb") as file:
        file.seek(offset)
        return stored(parse, file.readline(), path)


def extended(path: str | Path, rows: list[Any]) -> bytes:
    """What the file would hold with these rows added."""
    content = read_bytes(path, optional=True)
    if content and not content.endswith(b"\n"):
        content += b"\n"
    return content + b"".join(map(json_line, rows))


class Appender:
    """Adds rows that outlive the process as soon as `add` returns. The caller holds the file's lock."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("a+b", buffering=0)
        self._end = self._last_whole_line()
        self._file.truncate(self._end)

    def _last_whole_line(self) -> int:
        end = self._file.seek(0, os.SEEK_END)
        while end:
            start = max(0, end - 65536)
            self._file.seek(start)
            if (newline := self._file.read(end - start).rfind(b"\n")) >= 0:
                return start + newline + 1
            end = start
        return 0

    def add(self, line: bytes) -> int:
        """Returns the row's offset."""
        offset, written = self._end, 0
        try:
            while written < len(line):
                written += self._file.write(line[written:])
        except OSError as error:
            self._file.truncate(offset)
            error.filename = str(self._path)
            raise
        self._end += written
        return offset

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._file:
            os.fsync(self._file.fileno())
