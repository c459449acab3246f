"""Reading a batch. Rows never move and come after what they refer to, so it may grow meanwhile."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import RootModel

from casewright.base.errors import DataError
from casewright.batches.pieces import ID_LENGTH, Unpacker, id_in
from casewright.batches.places import SCHEMA, Places
from casewright.batches.records import CASES, FORMAT_VERSION, HEADER, MESSAGES, SPANS, TRACES, BatchHeader, TraceRow
from casewright.conversations.conversation import Conversation, Message
from casewright.conversations.inputs import Input
from casewright.dataset.case import Case
from casewright.files.cache import drop_cache, with_cache
from casewright.files.formats.documents import digest, json_line
from casewright.files.formats.jsonl import Appender, read_appended
from casewright.files.formats.models import RESTORE_IT, Record, read_versioned, stored

T = TypeVar("T")

NO_OPENING = "(no opening)"
_PAGE = 100


class Piece(RootModel[Any], defer_build=True):
    """A line of the file of messages."""

    root: tuple[str, dict[str, Any] | list[Any] | str]


class PinnedCase(Record):
    """How a case is graded. Its input and its variables are those of the trace that opens it, unless it has its own."""

    id: str


class Place(NamedTuple):
    offset: int
    size: int
    key: str
    """Of the conversation."""


class StoredTrace(NamedTuple):
    offset: int
    row: TraceRow
    messages: list[Message]
    ids: list[str]
    tools: list[dict[str, Any]]

    @property
    def reply(self) -> Conversation:
        row = self.row
        reply = Conversation.of(self.messages[row.opening :])
        opening = tuple(self.messages[: row.opening]) if row.own_opening else None
        reply = reply.replace(reported=row.reported, usage=row.usage, own_opening=opening, latency=None, cost=None)
        return Conversation.model_validate(dict(reply) | row.reply) if row.reply else reply


@dataclass(frozen=True)
class BatchFiles:
    folder: Path
    header: BatchHeader

    @classmethod
    def at(cls, folder: Path) -> "BatchFiles":
        return cls(folder, read_versioned(folder / HEADER, BatchHeader, FORMAT_VERSION))

    @property
    def path(self) -> Path:
        """The file of its traces, which only grows."""
        return self.folder / TRACES

    @property
    def cache_name(self) -> str:
        return f"batches/{digest([str(self.folder), self.header.id, SCHEMA])}"

    def rows(self, start: int = 0) -> Iterator[tuple[int, TraceRow]]:
        """From that offset on, obsolete ones too."""
        return read_appended(self.path, TraceRow.model_validate_json, start)

    def messages(self, row: TraceRow) -> list[Message]:
        return self._unpack(lambda pieces: pieces.messages(row.messages))

    def whole(self, rows: Iterable[tuple[int, TraceRow]]) -> Iterator[StoredTrace]:
        """With their messages, which are read a page at a time."""
        waiting = iter(rows)

        def read(pieces: Unpacker) -> list[StoredTrace]:
            pieces.load(row.messages for _, row in page)
            return [
                StoredTrace(
                    offset,
                    row,
                    pieces.messages(row.messages),
                    pieces.unfolded(row.ids),
                    pieces.fields(row.tools).get("tools", []),
                )
                for offset, row in page
            ]

        while page := list(islice(waiting, _PAGE)):
            yield from self._unpack(read)

    def at_offsets(self, offsets: Iterable[int]) -> Iterator[tuple[int, TraceRow]]:
        return rows_at(self.path, offsets, TraceRow.model_validate_json)

    def contents(self, case_ids: Sequence[str] | None = None) -> tuple[dict[str, int], list[int]]:
        """At one moment: the offset of the row that opens each case, and those of the present traces."""

        def read(places: Places) -> tuple[dict[str, int], list[int]]:
            cases, traces = "SELECT id, offset FROM cases", "SELECT offset FROM current"
            with places.snapshot():
                if case_ids is None:
                    return dict(places.tables.execute(f"{cases} ORDER BY rowid")), places.all(f"{traces} ORDER BY 1")
                found = dict(places.among(f"{cases} WHERE id IN", case_ids))
                offsets = sorted(one for (one,) in places.among(f'{traces} WHERE "case" IN', found))
                return {key: found[key] for key in case_ids if key in found}, offsets

        return self._read(read, TRACES)

    def case_ids(self, start: int, count: int) -> list[str]:
        query = "SELECT id FROM cases ORDER BY rowid LIMIT ? OFFSET ?"
        return self._read(lambda places: places.all(query, count, start), TRACES)

    def count_cases(self) -> int:
        return int(self._read(lambda places: places.one("SELECT count(*) FROM cases"), TRACES))

    def count_traces(self) -> int:
        return int(self._read(lambda places: places.one("SELECT count(*) FROM current"), TRACES))

    def places_of(self, names: Sequence[str]) -> dict[str, Place]:
        """Of these hashes of spans or records, and keys of sessions, those that it holds."""

        def read(places: Places) -> dict[str, Place]:
            keys = {name if " " in name else f"record {name}": name for name in names}
            rows = places.among("SELECT offset, size, key FROM current WHERE key IN", keys)
            query = "SELECT hash, offset, 0, key FROM spans JOIN traces USING (trace) WHERE hash IN"
            spans = places.among(query, names)
            return {keys[row[2]]: Place(*row) for row in rows} | {row[0]: Place(*row[1:]) for row in spans}

        return self._read(read, TRACES, SPANS)

    def with_ids(self, traces: Sequence[str]) -> list[str]:
        """Those of which it holds spans."""
        query = "SELECT trace FROM traces WHERE trace IN"
        return self._read(lambda places: [one for (one,) in places.among(query, traces)], SPANS)

    def files_of(self, hashes: Collection[str]) -> set[str | None]:
        """From which these records came, also those that were joined to others later."""
        query, keys = "SELECT offset FROM rows WHERE key IN", [f"record {one}" for one in hashes]
        joined = "SELECT rows.offset FROM rows JOIN traces USING (key) WHERE trace IN"
        found = self._read(lambda places: [*places.among(query, keys), *places.among(joined, hashes)], TRACES, SPANS)
        return {row.file for _, row in self.at_offsets(one for (one,) in found)} if found else set()

    def cases(self, openers: dict[str, int], pinned: Iterable[PinnedCase]) -> Iterator[Case]:
        """Each as it came, and then the versions that grading has made of them."""
        plain, waiting = dict[str, Case](), self.at_offsets(openers.values())

        def read(pieces: Unpacker) -> list[Case]:
            return [case_of(row, pieces.messages(row.messages, row.opening)) for _, row in page]

        while page := list(islice(waiting, _PAGE)):
            plain |= {case.id: case for case in self._unpack(read)}
        yield from plain.values()
        for one in pinned:
            if case := plain.get(one.id):
                own = one.to_json()
                whole = own if "input" in own else own | {"input": case.input, "vars": case.vars}
                yield stored(Case.model_validate_json, json_line(whole), CASES)

    def pin(self, cases: Sequence[Case]) -> None:
        plain = {one.id: one for one in self.cases(self.contents([case.id for case in cases])[0], ())}
        with Appender(self.folder / CASES) as file:
            for case in cases:
                file.add(pinned_line(case, plain.get(case.id)))

    def _read(self, work: Callable[[Places], T], *files: str) -> T:
        def of_current(tables: Any) -> T:
            places = Places(self.folder, tables)
            places.catch_up(*files)
            return work(places)

        return with_cache(self.cache_name, SCHEMA, of_current)

    def _unpack(self, work: Callable[[Unpacker], T]) -> T:
        def attempt(places: Places) -> T:
            try:
                return work(Unpacker(lambda ids: fetch(self.folder, places, ids)))
            except (ValueError, RecursionError):
                raise DataError("is damaged", place=self.folder / MESSAGES, remedy=RESTORE_IT) from None

        try:
            return self._read(attempt, MESSAGES)
        except DataError:  # The file may have been edited where it was already indexed, or be being masked.
            self._read(_forget_pieces)
            return self._read(attempt, MESSAGES)

    def drop_index(self) -> None:
        drop_cache(self.cache_name)


def _forget_pieces(places: Places) -> None:
    with places.tables:
        places.tables.execute("DELETE FROM seen WHERE file = ?", [MESSAGES])


def pinned_in(folder: Path) -> Iterator[PinnedCase]:
    return (one for _, one in read_appended(folder / CASES, PinnedCase.model_validate_json))


def rows_at(path: Path, offsets: Iterable[int], parse: Callable[[bytes], T]) -> Iterator[tuple[int, T]]:
    with path.open("rb") as file:
        for offset in offsets:
            file.seek(offset)
            yield offset, stored(parse, file.readline(), path)


def fetch(folder: Path, places: Places, ids: Collection[str]) -> dict[str, bytes]:
    found = {}
    with (folder / MESSAGES).open("rb") as file:
        for offset, piece_id in sorted(places.among("SELECT offset, id FROM pieces WHERE id IN", ids)):
            file.seek(offset)
            if id_in(line := file.readline()) == piece_id:
                found[piece_id] = line.rstrip()[ID_LENGTH + 4 : -1]
    if missing := next((one for one in ids if one not in found), None):
        raise DataError(f"lacks the piece {missing} of a trace", place=folder / MESSAGES, remedy=RESTORE_IT)
    return found


def case_of(row: TraceRow, opening: Sequence[Message]) -> Case:
    return Case(id=row.case, rev=1, status="active", input=input_from(opening), vars=row.metadata, rubric=())


def pinned_line(case: Case, plain: Case | None) -> bytes:
    fields = case.to_json()
    if plain and digest([plain.input, plain.vars]) == digest([case.input, case.vars]):
        return json_line({name: value for name, value in fields.items() if name not in ("input", "vars")})
    return json_line(fields)


def input_from(opening: Sequence[Message]) -> Input:
    """As far as a case can hold it."""
    said = [one for one in opening if one.role != "tool" and (one.text.strip() or not isinstance(one.content, str))]
    if [(one.role, type(one.content)) for one in said] == [("user", str)]:
        return said[0].text
    return [{"role": one.role, "content": _content(one)} for one in said] or NO_OPENING


def _content(message: Message) -> Input:
    if isinstance(message.content, str):
        return message.content
    return [part if isinstance(part, str) else {part.kind: part.location} for part in message.content]
