"""Taking spans in: masked first, then held on disk until they can be stored as conversations."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from typing import Any, Self

from casewright.base.errors import DataError
from casewright.base.progress import Progress, unwatched
from casewright.conversations.conversation import Message
from casewright.conversations.masks import Mask, masked_by
from casewright.conversations.spans.assemble import conversation_in
from casewright.conversations.spans.span import Skips, Span
from casewright.files.formats.documents import MAX_NESTING, json_line, shallow
from casewright.files.formats.jsonl import Appender, read_appended
from casewright.files.project import ProjectFolder, checked_name
from casewright.files.storage.files import write_atomic
from casewright.files.storage.locks import locked
from casewright.traces.batch import Batch, create_batch, find_batch
from casewright.traces.intake.failed_calls import MARKING_FORMATS, with_failures
from casewright.traces.intake.files import MAX_RECORD, TOO_LARGE

SPANS = "spans.jsonl"
MAX_SPANS = 10_000
MAX_SPAN_BYTES = 2 * MAX_RECORD
"""Of all the spans of one conversation."""
NO_MESSAGES = "it holds no messages; perhaps the application does not record their content"
_MASKED = ("trace", "id", "parent", "session", "case", "error", "metadata", "scores", "tools", "passages")
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE spans (hash TEXT UNIQUE, trace TEXT, session TEXT, is_root INT, is_new INT, bytes INT, data BLOB);
CREATE INDEX spans_by_trace ON spans (trace);
CREATE INDEX spans_by_session ON spans (session) WHERE session NOT NULL;
CREATE INDEX new_spans ON spans (is_new) WHERE is_new;
CREATE TABLE wholes (key TEXT, size INT, trial INT, data BLOB);
CREATE TABLE touched (trace TEXT UNIQUE);
CREATE TABLE repeats (hash TEXT PRIMARY KEY, count INT)
"""
_TOUCHED = """
SELECT trace, (SELECT min(session) FROM spans INDEXED BY spans_by_trace WHERE trace = touched.trace) FROM touched
WHERE ? OR EXISTS (SELECT 1 FROM spans WHERE trace = touched.trace AND is_root) ORDER BY rowid
"""


class TraceImporter:
    """Nothing reaches the project before `save`. One process at a time adds to a batch."""

    def __init__(self, project: ProjectFolder, name: str, mask: Mask) -> None:
        self.project, self.name, self.mask = project, checked_name(name, "run"), mask
        self.skips, self.omissions = Skips(), Skips()
        """Whole records and traces; and parts of those that were stored."""
        self.counts = Counter(added=0, updated=0, unchanged=0)
        self.formats: dict[str, None] = {}
        self.has_messages = False
        self.ratings: set[str] = set()
        """The names of scores that were seen to go above 1."""
        self.batch: Batch | None = None
        self._counts_from_zero = self._has_stale_spans = False
        self._held = ExitStack()
        self._tables = sqlite3.connect("", check_same_thread=False)  # A private file, which ends with the process.
        self._tables.executescript(_SCHEMA)

    def __enter__(self) -> Self:
        with ExitStack() as held:
            held.callback(self._tables.close)
            held.push(self._held)
            if find_batch(self.project, self.name):
                self.open("")
            self._closing = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def open(self, source: str) -> Batch:
        """The batch, which is created if need be."""
        if self.batch is None:
            run = find_batch(self.project, self.name) or create_batch(self.project, self.name, source)
            self._held.enter_context(locked(run.folder / "intake.lock", wait=0.5))
            self.mask.keep_key()
            self.batch = Batch(run, self._tables)
            for _, span in read_appended(run.folder / SPANS, Span.model_validate_json):
                self._hold(span, span.to_line(), is_new=False)
        return self.batch

    def begin_file(self) -> None:
        self._tables.execute("DELETE FROM repeats")

    def add(self, span: Span) -> None:
        """Raises ValueError for one that cannot be stored."""
        fields = span.model_dump(exclude_defaults=True)
        fields["hash"] = self._hash(span, fields)
        try:
            shallow(fields, "")
        except DataError:
            raise ValueError(f"it is nested more than {MAX_NESTING} levels deep") from None
        fields |= {name: self.mask.value(fields[name]) for name in _MASKED if name in fields}
        fields |= {name: [self._masked(one) for one in getattr(span, name)] for name in ("asked", "answered")}
        if span.kind != "whole" and not span.trace:
            fields["trace"] = fields["hash"]
        if len(data := json_line(fields)) > MAX_RECORD:
            raise ValueError(TOO_LARGE)
        stored = Span.model_validate_json(data)
        self.formats[span.format] = None
        self.has_messages |= bool(span.messages)
        self._counts_from_zero |= span.trial == 0
        if span.kind == "whole":
            key = f"session {stored.session}" if span.session else f"record {stored.hash}"
            self._tables.execute("INSERT INTO wholes VALUES (?, ?, ?, ?)", [key, len(span.messages), span.trial, data])
        else:
            self._hold(stored, data, is_new=True)
            self._tables.execute("INSERT OR IGNORE INTO touched VALUES (?)", [stored.trace])

    def _hash(self, span: Span, fields: dict[str, Any]) -> str:
        """Equal records without an id are as many traces as one file has of them."""
        content = {name: value for name, value in fields.items() if name != "file"}
        found = self.mask.hash((span.hash or json.dumps(content, sort_keys=True)).encode())
        if span.trace or span.trial is not None:
            return found
        query = "INSERT INTO repeats VALUES (?, 1) ON CONFLICT (hash) DO UPDATE SET count = count + 1 RETURNING count"
        return f"{found}-{self._tables.execute(query, [found]).fetchall()[0][0]}"

    def _masked(self, message: Message) -> Any:
        fields = message.model_dump(exclude_defaults=True)
        return {name: value if name in ("role", "usage") else self.mask.value(value) for name, value in fields.items()}

    def _hold(self, span: Span, data: bytes, *, is_new: bool) -> None:
        row = [span.hash, span.trace, span.session, span.parent is None, is_new, len(data), data]
        self._tables.execute("INSERT OR IGNORE INTO spans VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def recover(self) -> None:
        """Takes up the spans that a listener had saved, but not yet stored, when it was killed."""
        traces = self._tables.execute("SELECT trace, min(session), count(*) FROM spans GROUP BY trace")
        sizes: Counter[str] = Counter()
        members: dict[str, str] = {}
        for trace, session, count in traces:
            sizes[key := _key(trace, session)] += count
            members[key] = trace
        behind = [[members[key]] for key, size in sizes.items() if self.open("").size_of(key) < size]
        self._tables.executemany("INSERT OR IGNORE INTO touched VALUES (?)", behind)

    def save(self, source: str) -> None:
        """Spans are kept, since the rest of their conversation may come later."""
        folder = self.open(source).run.folder
        if self._tables.execute("SELECT 1 FROM spans WHERE is_new").fetchone():
            with Appender(folder / SPANS) as file:
                for (data,) in self._tables.execute("SELECT data FROM spans INDEXED BY new_spans WHERE is_new"):
                    file.add(data)
            self._tables.execute("UPDATE spans SET is_new = 0 WHERE is_new")

    def store(self, progress: Progress = unwatched, *, unfinished: bool = True, wait: float = 0.5) -> None:
        """A trace is unfinished until its root span has come."""
        batch = self.open("")
        batch.counts_from_zero |= self._counts_from_zero
        batch.ratings = self.ratings
        total = self._tables.execute("SELECT (SELECT count(*) FROM wholes) + count(*) FROM touched").fetchone()[0]
        with batch.writing(wait=wait):
            for done, _ in enumerate(self._stored(batch, unfinished), 1):
                if done % 100 == 0:
                    progress(done, total)
        if self._has_stale_spans:
            saved = self._tables.execute("SELECT data FROM spans WHERE NOT is_new ORDER BY rowid")
            write_atomic(batch.run.folder / SPANS, (data for (data,) in saved))
            self._has_stale_spans = False

    def _stored(self, batch: Batch, unfinished: bool) -> Iterator[None]:
        for key, size, data in self._tables.execute("SELECT key, size, data FROM wholes ORDER BY rowid"):
            if self._is_news(batch, key, size):
                span = Span.model_validate_json(data)
                self._store(batch, key, size, [span], span.messages)
            yield
        self._tables.execute("DELETE FROM wholes")
        done, sessions = [], set()
        for trace, session in self._tables.execute(_TOUCHED, [unfinished]):
            if session is None or session not in sessions:
                self._join(batch, trace, session)
            done.append(trace)
            sessions.add(session)
            yield
        self._tables.executemany("DELETE FROM touched WHERE trace = ?", ([trace] for trace in done))

    def _join(self, batch: Batch, trace: str, session: str | None) -> None:
        key = _key(trace, session)
        rows = "FROM spans WHERE trace " + ("IN (SELECT trace FROM spans WHERE session = ?)" if session else "= ?")
        size, length = self._tables.execute(f"SELECT count(*), sum(bytes) {rows}", [session or trace]).fetchone()
        if size > MAX_SPANS or length > MAX_SPAN_BYTES:
            self.skips.add(key, f"its spans are past the limit of {MAX_SPANS:,}, or of {MAX_SPAN_BYTES // 2**20} MB")
        elif self._is_news(batch, key, size):
            found = self._tables.execute(f"SELECT data {rows} ORDER BY rowid", [session or trace])
            spans = _latest(self._without_bare_values(key, [data for (data,) in found]))
            messages, aside = conversation_in(spans)
            if not messages:
                self.skips.add(key, NO_MESSAGES)
                return
            if aside:
                self.omissions.add(key, f"model calls beside the conversation, which only {SPANS} keeps")
            for member, _ in groupby(span.trace for span in spans if session):
                batch.remove(_key(member, None))
            self._store(batch, key, size, spans, messages)

    def _without_bare_values(self, key: str, rows: list[bytes]) -> list[Span]:
        """One span may give away what a value in another is, even in one that is already saved."""
        spans = [Span.model_validate_json(data) for data in rows]
        if not (rule := self.mask.bare_values(b"".join(rows).decode())):
            return spans
        for position, span in enumerate(spans):
            spans[position] = masked = span.replace(
                asked=tuple(masked_by(rule, one) for one in span.asked),
                answered=tuple(masked_by(rule, one) for one in span.answered),
                passages=tuple(one.replace(text=rule(one.text)) for one in span.passages),
                error=rule(span.error),
                metadata=rule(span.metadata),
            )
            if masked != span:
                self._tables.execute("UPDATE spans SET data = ? WHERE hash = ?", [masked.to_line(), span.hash])
                self._has_stale_spans = True
                self.open("").mask_earlier(key, rule)
        return spans

    def _is_news(self, batch: Batch, key: str, size: int) -> bool:
        self.counts["unchanged"] += (is_known := size <= batch.size_of(key))
        return not is_known

    def _store(self, batch: Batch, key: str, size: int, spans: list[Span], messages: Sequence[Message]) -> None:
        self.counts["updated" if batch.size_of(key) else "added"] += 1
        if spans[0].format not in MARKING_FORMATS:
            messages = with_failures(messages)
        batch.store(key, size, spans, self.mask.throughout(messages))


def _key(trace: str, session: str | None) -> str:
    return f"session {session}" if session else f"trace {trace}"


def _latest(spans: list[Span]) -> list[Span]:
    """In the order of time. Of a span that was exported twice, such as before and after it ended, the later holds."""
    by_id = {(span.trace, span.id or span.hash): span for span in sorted(spans, key=lambda span: bool(span.end))}
    kept = {id(span) for span in by_id.values()}
    return sorted((span for span in spans if id(span) in kept), key=lambda span: span.start)
