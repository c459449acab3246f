"""Taking spans in: masked first, then held in a private file until they can be stored as conversations."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, Self

from casewright.base.errors import DataError
from casewright.base.progress import Progress, unwatched
from casewright.batches.pieces import Packer, Unpacker
from casewright.batches.places import key_of
from casewright.batches.records import INTAKE_LOCK, SpanLine
from casewright.batches.writer import Writer, writing
from casewright.conversations.conversation import Message
from casewright.conversations.masks import Mask
from casewright.conversations.spans.assemble import conversation_in
from casewright.conversations.spans.otlp_logs import with_logs
from casewright.conversations.spans.span import Skips, Span
from casewright.conversations.spans.tree import with_repeats_nested
from casewright.files.formats.documents import MAX_NESTING, digest, json_line, shallow
from casewright.files.project import ProjectFolder, checked_name
from casewright.files.storage.locks import locked
from casewright.runs.records import StoredRun, migrated, open_run
from casewright.traces.batch import batches, create_batch, files_of, find_batch
from casewright.traces.intake import continuations, copies
from casewright.traces.intake.bare_values import Rule, mask_stored_rows, mask_stored_spans, masked_spans, text_of
from casewright.traces.intake.failed_calls import MARKING_FORMATS, with_failures
from casewright.traces.intake.files import MAX_RECORD, TOO_LARGE
from casewright.traces.intake.placing import Placer, name_for

MAX_SPANS = 100_000
MAX_TEXT_BYTES = 2 * MAX_RECORD
"""Of one conversation, where what is repeated counts once."""
NO_MESSAGES = "it holds no messages; perhaps the application does not record their content"
_MASKED = ("trace", "id", "parent", "session", "case", "error", "metadata", "scores", "tools", "passages")
_SCHEMA = f"""
PRAGMA journal_mode = OFF;
CREATE TABLE pieces (id TEXT PRIMARY KEY, data BLOB);
CREATE TABLE spans (hash TEXT UNIQUE, trace TEXT, session TEXT, data BLOB);
CREATE INDEX spans_by_trace ON spans (trace);
CREATE TABLE wholes (key TEXT, size INT, data BLOB);
CREATE INDEX wholes_by_key ON wholes (key);
CREATE TABLE touched (trace TEXT UNIQUE);
CREATE TABLE ended (trace TEXT PRIMARY KEY);
CREATE TABLE repeats (hash TEXT PRIMARY KEY, count INT);
{continuations.SCHEMA};
{copies.SCHEMA}
"""
_UNSAVED = """
SELECT session, json_group_array(trace)
FROM (SELECT trace, min(session) AS session, min(rowid) AS n FROM spans GROUP BY 1)
GROUP BY session, iif(session IS NULL, trace, '') ORDER BY min(n)
"""
_BEHIND = """
SELECT min(trace) FROM traces JOIN spans USING (trace) GROUP BY key
HAVING count(*) > coalesce((SELECT size FROM current WHERE current.key = traces.key), 0) ORDER BY min(offset)
"""


class TraceImporter:
    """Nothing reaches the project before `save`. One process at a time adds to a batch.

    `save` and `store` may be called again after they have failed, as on a full disk.
    """

    def __init__(self, project: ProjectFolder, name: str, mask: Mask) -> None:
        self.project, self.name, self.mask = project, checked_name(name, "run"), mask
        self.skips, self.omissions = Skips(), Skips()
        """Whole records and traces; and parts of those that were stored."""
        self.counts = Counter(added=0, updated=0, unchanged=0)
        self.formats: dict[str, None] = {}
        self.has_messages = self.has_remasked = False
        self.ratings: set[str] = set()
        """The names of scores that were seen to go above 1."""
        self.batch: StoredRun | None = None
        self._counts_from_zero = False
        self._held = ExitStack()
        self._tables = sqlite3.connect("", check_same_thread=False)  # A private file, which ends with the process.
        self._tables.executescript(_SCHEMA)

    def __enter__(self) -> Self:
        with ExitStack() as held:
            held.callback(self._tables.close)
            held.push(self._held)
            if (found := find_batch(self.project, self.name)) and found.is_in_batch_format:
                self.open("")
            self._closing = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def open(self, source: str) -> StoredRun:
        """The batch, which is created if need be."""
        if self.batch is None:
            run = find_batch(self.project, self.name) or create_batch(self.project, self.name, source)
            run = migrated(run)
            self.name = run.name
            self._held.enter_context(locked(run.folder / INTAKE_LOCK, wait=0.5))
            self.mask.keep_key()
            self.batch = run
        return self.batch

    @property
    def _key(self) -> bytes:
        return self.mask.hash(b"pieces").encode()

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
        fields |= {name: list(map(self._masked, fields.get(name, ()))) for name in ("asked", "answered")}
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
            self._tables.execute("INSERT INTO wholes VALUES (?, ?, ?)", [key, len(span.messages), data])
            continuations.note(self._tables, key, [stored], self.mask.hash)
        else:
            key = key_of(stored.trace, stored.session)
            self._hold(stored)
            self._tables.execute("INSERT OR IGNORE INTO touched VALUES (?)", [stored.trace])
        copies.note(self._tables, stored, key)

    def _hash(self, span: Span, fields: dict[str, Any]) -> str:
        """Equal records without an id are as many traces as one file has of them."""
        content = {name: value for name, value in fields.items() if name != "file"}
        found = self.mask.hash((span.hash or json.dumps(content, sort_keys=True)).encode())
        if span.trace or span.trial is not None:
            return found
        query = "INSERT INTO repeats VALUES (?, 1) ON CONFLICT (hash) DO UPDATE SET count = count + 1 RETURNING count"
        return f"{found}-{self._tables.execute(query, [found]).fetchall()[0][0]}"

    def _masked(self, message: dict[str, Any]) -> Any:
        return {name: value if name in ("role", "usage") else self.mask.value(value) for name, value in message.items()}

    def _hold(self, span: Span) -> None:
        [row] = (packer := Packer(b"")).spans([span])
        self._tables.executemany("INSERT OR IGNORE INTO pieces VALUES (?, ?)", packer.pieces.items())
        held = [span.hash, span.trace, span.session, row.to_line()]
        self._tables.execute("INSERT OR IGNORE INTO spans VALUES (?, ?, ?, ?)", held)

    @property
    def has_arrivals(self) -> bool:
        """Whether anything that was added since the last `save` is left."""
        return bool(self._tables.execute("SELECT 1 FROM arrivals").fetchone())

    def _held_pieces(self, ids: Collection[str]) -> dict[str, bytes]:
        query = "SELECT id, data FROM pieces WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self._tables.execute(query, [json.dumps(list(ids))]))

    def end(self, traces: Iterable[str]) -> None:
        """These, by their ids as they came, count as finished though their root span has not come."""
        self._tables.executemany("INSERT OR IGNORE INTO ended VALUES (?)", ([self.mask.value(one)] for one in traces))

    def leave_out_copies(self) -> list[copies.Overlap]:
        """Of what has been added since the last `save`, drops the conversations that other batches hold."""
        if not self.has_arrivals:
            return []
        own, found = files_of(self.batch) if self.batch else None, []
        for other in (one for one in reversed(batches(self.project)) if one.name != self.name):
            overlap = copies.overlap_with(self._tables, other.name, files_of(other), own)
            if overlap.conversations or overlap.doubt:
                copies.drop(self._tables, overlap.conversations)
                found.append(overlap)
        return found

    def count_coincidences(self, *, always: bool) -> None:
        """A short record that happens to equal another file's becomes a trace of its own. Files must be read whole."""
        own = files_of(self.batch) if self.batch else None
        found = set(copies.coincidences(self._tables, own, always=always))
        query = "SELECT rowid, data FROM wholes WHERE key = ?"
        for key in {f"record {name}" for _, name in found}:
            for rowid, data in self._tables.execute(query, [key]).fetchall():
                if ((span := Span.model_validate_json(data)).file, span.hash) in found:
                    span = span.replace(hash=f"{span.hash}-{digest(span.file)[:8]}")
                    row = [f"record {span.hash}", span.to_line(), rowid]
                    self._tables.execute("UPDATE wholes SET key = ?, data = ? WHERE rowid = ?", row)
                    continuations.note(self._tables, f"record {span.hash}", [span], self.mask.hash)

    def recover(self) -> None:
        """Takes up the spans that a listener had saved, but not yet stored, when it was killed."""
        with writing(files_of(self.open("")), self._key) as writer:
            self._touch(writer.places.all(_BEHIND))

    def _touch(self, traces: Iterable[str]) -> None:
        self._tables.executemany("INSERT OR IGNORE INTO touched VALUES (?)", ([one] for one in traces))

    def save(self, source: str) -> None:
        """Spans are kept, since the rest of their conversation may come later."""
        batch = files_of(self.open(source))
        self._tables.execute("DELETE FROM arrivals")
        if self._tables.execute("SELECT 1 FROM spans").fetchone():
            with writing(batch, self._key) as writer:
                for session, traces in self._tables.execute(_UNSAVED):
                    self._save(writer, session, json.loads(traces))
                    writer.flush_if_due()
            self._tables.executescript("DELETE FROM spans; DELETE FROM pieces")

    def _save(self, writer: Writer, session: str | None, traces: list[str]) -> None:
        """The new spans of one conversation: all of them, or none."""
        query = "SELECT data FROM spans WHERE trace IN (SELECT value FROM json_each(?)) ORDER BY rowid"
        rows = [SpanLine.model_validate_json(data) for (data,) in self._tables.execute(query, [json.dumps(traces)])]
        places, key = writer.places, key_of(traces[0], session)
        hashes = [row.spans[0].hash for row in rows]
        known = {one for (one,) in places.among("SELECT hash FROM spans WHERE hash IN", hashes)}
        unknown = (row for row in rows if row.spans[0].hash not in known)
        if not (new := [span for _, span in Unpacker(self._held_pieces).spans(unknown)]):
            return
        keys = {key, *(one for (one,) in places.among("SELECT key FROM traces WHERE trace IN", traces))}
        members = [one for (one,) in places.among("SELECT trace FROM traces WHERE key IN", keys)]
        saved = writer.spans(members)
        if len(saved) + len(new) > MAX_SPANS or len((text := text_of([*saved, *new])).encode()) > MAX_TEXT_BYTES:
            self.skips.add(key, f"it is past the limit of {MAX_SPANS:,} spans, or of {MAX_TEXT_BYTES // 2**20} MB")
            self._tables.executemany("DELETE FROM touched WHERE trace = ?", ([one] for one in {*traces} - {*members}))
            return
        writer.add_spans(masked_spans(self.mask.bare_values(text), new))

    def store(self, progress: Progress = unwatched, *, unfinished: bool = True, wait: float = 0.5) -> None:
        """A trace is unfinished until its root span has come."""
        self.save("")
        total = self._tables.execute("SELECT (SELECT count(*) FROM wholes) + count(*) FROM touched").fetchone()[0]
        if not total:
            return
        counts = Counter[str]()
        with self.open("").writing(wait), writing(files_of(self.open("")), self._key) as writer:
            run = open_run(self.project, self.name)  # A regrade may have named a judge.
            placer = Placer(run, writer, self.ratings, self.mask.hash, counts_from_zero=self._counts_from_zero)
            self._join_continuations(writer, placer, unfinished)
            due = self._due(writer, unfinished)
            for done, outcome in enumerate(self._stored(writer, placer, due), 1):
                counts[outcome] += 1
                writer.flush_if_due()
                if done % 100 == 0:
                    progress(done, total)
        self.batch = placer.run
        self.counts.update({name: counts[name] for name in self.counts})
        self._tables.executescript("DELETE FROM wholes; DELETE FROM ends")
        self._tables.executemany("DELETE FROM touched WHERE trace = ?", ([trace] for trace in due))

    def _due(self, writer: Writer, unfinished: bool) -> dict[str, str]:
        """The traces that have new spans and can be stored, each with its conversation's key."""
        query = "SELECT key FROM traces JOIN spans USING (trace) WHERE trace = ? AND (? OR is_root) LIMIT 1"
        touched = self._tables.execute("SELECT trace, trace IN ended FROM touched ORDER BY rowid")
        keys = ((trace, writer.places.one(query, trace, unfinished or has_ended)) for trace, has_ended in touched)
        return {trace: key for trace, key in keys if key}

    def _join_continuations(self, writer: Writer, placer: Placer, unfinished: bool) -> None:
        """Each chain of traces is given a name that joins them, as a session does."""
        for trace, key in self._due(writer, unfinished).items():
            if key.startswith("trace ") and writer.count_spans(key) > placer.size_of(key):
                continuations.note(self._tables, key, with_logs(_latest(writer.spans([trace]))), self.mask.hash)
        for (key,) in self._tables.execute("SELECT key FROM ends WHERE key LIKE 'record %'").fetchall():
            if placer.size_of(key) or self._joined_as(writer, key):
                self._tables.execute("DELETE FROM ends WHERE key = ?", [key])
        for chain in list(continuations.chains(self._tables, writer)):
            parts = [self._part(writer, link) for link in chain]
            name = next((link.key.removeprefix("turns ") for link in chain if link.key.startswith("turns ")), None)
            name = name or f"{parts[0][0]} {digest(chain[0].key)[:8]}"
            for link, (_, traces) in zip(chain, parts, strict=True):
                for trace in traces if link.key != f"turns {name}" else ():
                    writer.add_span_line(SpanLine(trace=trace, joins=name))
                    self._touch([trace])
            writer.flush_if_due()
        writer.flush()

    def _part(self, writer: Writer, link: continuations.Link) -> tuple[str, list[str]]:
        """Its name and its traces. A record becomes a span, like those of a log that names its sessions."""
        name = link.stored.case if link.stored else ""
        if not link.key.startswith("record "):
            traces = writer.places.all("SELECT trace FROM traces WHERE key = ?", link.key)
            return name or name_for(link.key, [Span(kind="other", format="", trace=traces[0])]), traces
        if link.stored:
            span = continuations.span_of(writer, link.stored)
        else:
            [data] = self._tables.execute("SELECT data FROM wholes WHERE key = ?", [link.key]).fetchone()
            [span], _ = self._whole(data)
        writer.add_spans([span.replace(kind="model", trace=span.hash)])
        return name or name_for(link.key, [span]), [span.hash]

    def _joined_as(self, writer: Writer, key: str) -> str | None:
        """The trace that a record has become, if it is part of a chain."""
        trace: str | None = writer.places.one("SELECT trace FROM spans WHERE hash = ?", key.removeprefix("record "))
        return trace

    def _whole(self, data: bytes) -> tuple[list[Span], Rule | None]:
        rule = self.mask.bare_values(data.decode())
        return masked_spans(rule, [Span.model_validate_json(data)]), rule

    def _stored(self, writer: Writer, placer: Placer, due: dict[str, str]) -> Iterator[str]:
        """Says of each conversation what became of it."""
        keys = dict.fromkeys(due.values())
        for key, size, data in self._tables.execute("SELECT key, size, data FROM wholes ORDER BY rowid"):
            if trace := self._joined_as(writer, key):
                keys[writer.places.one("SELECT key FROM traces WHERE trace = ?", trace)] = None
            elif size <= placer.size_of(key):
                yield "unchanged"
            else:
                spans, rule = self._whole(data)
                yield self._store(writer, placer, [key], size, spans, spans[0].messages, rule)
        for key in keys:
            yield self._join(writer, placer, key)

    def _join(self, writer: Writer, placer: Placer, key: str) -> str:
        traces = writer.places.all("SELECT trace FROM traces WHERE key = ?", key)
        if (size := writer.count_spans(key)) <= placer.size_of(key):
            return "unchanged"
        spans, rule = mask_stored_spans(writer, traces, self.mask)
        keys = [key, *_former_keys(writer, key, traces)]
        if key.startswith("turns "):  # Records that have no time are in the order of their histories.
            spans.sort(key=lambda span: len(span.messages))
        messages, aside = conversation_in(spans := with_repeats_nested(with_logs(_latest(spans))))
        if not messages:
            self.skips.add(key, NO_MESSAGES)
            return "skipped"
        if aside:
            self.omissions.add(key, "model calls beside the conversation, which only the batch's spans keep")
        if key.startswith("turns "):
            spans = [span.replace(kind="whole") if span.format == "messages" else span for span in spans]
        return self._store(writer, placer, keys, size, spans, messages, rule)

    def _store(
        self,
        writer: Writer,
        placer: Placer,
        keys: list[str],
        size: int,
        spans: list[Span],
        messages: Sequence[Message],
        rule: Rule | None,
    ) -> str:
        """With a rule, the conversation's earlier rows may hold what is only now recognised."""
        is_stored = any(map(placer.size_of, keys))
        is_known = is_stored and (keys[0].startswith("turns ") or placer.size_of(keys[0]))
        self.has_remasked |= is_stored and rule is not None
        earlier = mask_stored_rows(writer, keys, rule) if rule and is_stored else []
        if spans[0].format not in MARKING_FORMATS:
            messages = with_failures(messages)
        placer.store(keys, size, spans, messages, remasked=is_stored and rule is not None)
        if earlier:
            writer.flush()
            writer.strip(earlier)
        return "updated" if is_known else "added"


def _former_keys(writer: Writer, key: str, traces: Sequence[str]) -> list[str]:
    """Under which parts of it were stored before they turned out to be no conversations of their own."""
    query = "SELECT old FROM moves WHERE new = ? AND old NOT IN (SELECT key FROM traces WHERE key = old)"
    return [*writer.places.all(query, key), *(f"record {one}" for one in traces if key.startswith("turns "))]


def _latest(spans: list[Span]) -> list[Span]:
    """In the order of time. Of a span that was exported twice, such as before and after it ended, the later holds."""
    by_id = {(span.trace, span.id or span.hash): span for span in sorted(spans, key=lambda span: bool(span.end))}
    kept = {id(span) for span in by_id.values()}
    return sorted((span for span in spans if id(span) in kept), key=lambda span: span.start)
