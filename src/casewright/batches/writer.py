"""Adding to a batch, at a cost that does not depend on what it holds already."""

import hmac
import os
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TypeVar

from casewright.base.errors import UnfinishedError
from casewright.batches.files import BatchFiles, fetch, rows_at
from casewright.batches.pieces import Packer, Unpacker, line_of, parts_of
from casewright.batches.places import SCHEMA, Places
from casewright.batches.records import HEADER, MESSAGES, SPANS, TRACES, BatchHeader, SpanLine, TraceRow
from casewright.conversations.conversation import Message
from casewright.conversations.spans.span import Span
from casewright.files.cache import FAULTS, is_damage, open_cache
from casewright.files.formats.documents import json_line, pretty
from casewright.files.formats.jsonl import Appender
from casewright.files.project import cache_folder
from casewright.files.storage.files import write_file

T = TypeVar("T")
W = TypeVar("W", Message, Span)

FILES = (MESSAGES, SPANS, TRACES)
"""In the order in which they are written: nothing is on disk before what it refers to."""
_BYTES_HELD = 4 * 2**20


def start_files(folder: Path, header: BatchHeader, ignored: bytes) -> None:
    write_file(folder / ".gitignore", ignored)
    write_file(folder / HEADER, pretty(header.to_json()))
    for file in FILES:
        write_file(folder / file, b"")


class Writer:
    def __init__(self, batch: BatchFiles, places: Places, key: bytes) -> None:
        self.batch, self.places, self.key = batch, places, key
        self._held: dict[str, list[bytes]] = {file: [] for file in FILES}
        self._bytes_held = 0
        self._ends: dict[str, int] = {}
        self._begin()

    def _begin(self) -> None:
        self.places.begin()
        self.places.read_new(*FILES)
        self._ends = dict(self.places.tables.execute("SELECT file, size FROM seen"))

    def keyed(self, plain: str, stored: Collection[str | None] = ()) -> str:
        """For a digest of text that may yet be masked. One that an earlier release has stored stays as it is."""
        return plain if plain in stored else hmac.digest(self.key, plain.encode(), "sha256").hex()[: len(plain)]

    def _hold(self, file: str, line: bytes) -> int:
        self._held[file].append(line)
        self._ends[file] += len(line)
        self._bytes_held += len(line)
        return self._ends[file] - len(line)

    def add_pieces(self, packer: Packer) -> None:
        known = {one for (one,) in self.places.among("SELECT id FROM pieces WHERE id IN", packer.pieces)}
        new = ((one, data) for one, data in packer.pieces.items() if one not in known)
        self.places.note_pieces([(self._hold(MESSAGES, line_of(one, data)), one) for one, data in new])

    def add_spans(self, spans: Iterable[Span]) -> None:
        packer = Packer(self.key)
        rows = packer.spans(spans)
        self.add_pieces(packer)
        for row in rows:
            self.add_span_line(row)

    def add_span_line(self, row: SpanLine) -> None:
        self.places.note_span(self._hold(SPANS, row.to_line()), row)

    def add_trace(self, row: TraceRow, packer: Packer) -> None:
        self.add_pieces(packer)
        self.places.note_trace(self._hold(TRACES, row.to_line()), row)

    def flush_if_due(self) -> None:
        if self._bytes_held > _BYTES_HELD:
            self.flush()

    def flush(self, *, is_last: bool = False) -> None:
        """What was added is then on disk, and can be read."""
        for file, lines in self._held.items():
            if lines:
                data = b"".join(lines)
                with Appender(self.batch.folder / file) as appender:
                    is_as_foreseen = appender.add(data) + len(data) == self._ends[file]
                if is_as_foreseen:
                    self.places.note_end(file, self._ends[file] - len(lines[-1]))
                else:  # The file was edited by hand, and is read afresh.
                    self.places.tables.execute("DELETE FROM seen WHERE file = ?", [file])
                lines.clear()
        self._bytes_held = 0
        self.places.tables.commit()
        if not is_last:
            self._begin()

    def unpacker(self) -> Unpacker:
        return Unpacker(self._fetch)

    def _fetch(self, ids: Collection[str]) -> dict[str, bytes]:
        return fetch(self.batch.folder, self.places, ids)

    def span_lines(self, traces: Collection[str]) -> list[SpanLine]:
        """In the order in which they came."""
        offsets = sorted({one for (one,) in self.places.among("SELECT offset FROM spans WHERE trace IN", traces)})
        return [row for _, row in self._rows(SPANS, offsets, SpanLine.model_validate_json)]

    def spans(self, traces: Collection[str]) -> list[Span]:
        return [span for _, span in self.unpacker().spans(self.span_lines(traces))]

    def count_spans(self, key: str) -> int:
        return int(self.places.one("SELECT count(*) FROM traces JOIN spans USING (trace) WHERE key = ?", key))

    def trace_rows(self, keys: Collection[str]) -> list[tuple[int, TraceRow]]:
        """Obsolete ones too."""
        offsets = sorted(one for (one,) in self.places.among("SELECT offset FROM rows WHERE key IN", keys))
        return self._rows(TRACES, offsets, TraceRow.model_validate_json)

    def _rows(self, name: str, offsets: Sequence[int], parse: Callable[[bytes], T]) -> list[tuple[int, T]]:
        if not offsets:
            return []
        if offsets[-1] >= (path := self.batch.folder / name).stat().st_size:
            self.flush()
        return list(rows_at(path, offsets, parse))

    def replace_text(self, pieces: Unpacker, wholes: Iterable[tuple[str, W]], changed: Callable[[W], W]) -> bool:
        """Of stored messages or spans, each with its reference. A piece that changes is overwritten with a pointer."""
        packer, successors = Packer(self.key), {}
        for ref, old in wholes:
            if (new := changed(old)) != old:
                for piece_id, before, after in zip(ref.split(), parts_of(old), parts_of(new), strict=True):
                    if before != after:
                        successors[pieces.present_id(piece_id)] = packer.put(after)
        if successors:
            self.add_pieces(packer)
            self.flush()
            found = self.places.among("SELECT offset, id FROM pieces WHERE id IN", successors)
            self._overwrite(MESSAGES, [(at, line_of(one, json_line(successors[one]).strip())) for at, one in found])
        return bool(successors)

    def strip(self, rows: Sequence[tuple[int, TraceRow]]) -> None:
        """Takes the text out of rows that are obsolete."""
        self._overwrite(TRACES, [(offset, row.replace(metadata={}, error=None).to_line()) for offset, row in rows])

    def _overwrite(self, name: str, lines: Sequence[tuple[int, bytes]]) -> None:
        """Each keeps its length, so that no other line moves."""
        with (self.batch.folder / name).open("r+b") as file:
            for offset, line in lines:
                file.seek(offset)
                room = len(file.readline()) - 1
                if len(line) - 1 <= room:
                    file.seek(offset)
                    file.write(line[:-1].ljust(room))
                    file.flush()
            os.fsync(file.fileno())


@contextmanager
def writing(batch: BatchFiles, key: bytes = b"") -> Iterator[Writer]:
    """The caller holds the intake's lock. After a failure, the files hold whole rows, and the index follows them."""
    with ExitStack() as stack:

        def opened() -> Writer:
            tables = stack.enter_context(closing(open_cache(batch.cache_name, SCHEMA)))
            return Writer(batch, Places(batch.folder, tables), key)

        try:
            writer = opened()
        except FAULTS:
            stack.close()
            batch.drop_index()
            writer = opened()
        try:
            yield writer
            writer.flush(is_last=True)
        except sqlite3.Error as error:
            if is_damage(error):
                batch.drop_index()
            cause = f"the index of the batch cannot be kept in the cache ({error})"
            raise UnfinishedError(
                cause, place=cache_folder(), remedy="Make room there if need be, and try again."
            ) from None
