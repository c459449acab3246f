"""Recognising each record's format, and reading it into spans."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from casewright.base.errors import UsageError, choices
from casewright.base.text import one_line
from casewright.conversations.dialects import is_message
from casewright.conversations.payloads import breaks_off
from casewright.conversations.spans import otlp, otlp_logs
from casewright.conversations.spans.span import Span
from casewright.conversations.values import first, present, seconds
from casewright.runs.score_parsing import read_score
from casewright.traces.batch import CHOSEN
from casewright.traces.intake.files import LISTS, records_in
from casewright.traces.intake.formats import langfuse, langsmith
from casewright.traces.intake.formats.logs import (
    LogFields,
    field_at,
    holds_messages,
    labels_of,
    messages_field,
    read_label,
    read_log,
    with_exchange,
    written_time,
)
from casewright.traces.intake.formats.transcripts import Transcript, transcript_format
from casewright.traces.intake.importer import TraceImporter

TraceRecord = dict[str, Any]
UNKNOWN = (
    "it is in no known format; if it is a log of your own, name its fields with --messages, or --input and --output"
)
OTHER_SPANS = (
    "it holds spans as Jaeger, Zipkin or the console exporter writes them; "
    "export OTLP JSON, or send them to `casewright traces listen`"
)
_OTHER_SPANS = ({"traceID", "spans"}, {"context", "parent_id", "attributes"}, {"traceId", "localEndpoint"})
CUT = "attributes that the application dropped from long spans; raise its OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"
UNREAD = "parts of messages that break off, or are in no dialect that we read"
_MAX_NAMES_KEPT = 200


class SpanFormat(NamedTuple):
    claims: Callable[[TraceRecord], bool]
    parts: Callable[[TraceRecord], Iterable[TraceRecord]]
    read: Callable[[TraceRecord], Span]


SPAN_FORMATS = (
    SpanFormat(otlp.is_otlp, otlp.written_spans, otlp.read_span),
    SpanFormat(otlp_logs.is_logs, otlp_logs.written_logs, otlp_logs.read_logs),
    SpanFormat(langsmith.is_langsmith, langsmith.written_runs, langsmith.read_run),
    SpanFormat(langfuse.is_langfuse, langfuse.written_rows, langfuse.read_row),
)


class TraceReader:
    """Gives an importer the spans of records. One that cannot be read is skipped, and the others still count."""

    def __init__(self, importer: TraceImporter, fields: LogFields) -> None:
        if fields.messages and fields.input:
            raise UsageError("--messages and --input both name what was asked", remedy="Give one of them.")
        self._importer, self._fields = importer, fields
        self._file: str | None = None
        self._transcript: Transcript | None = None
        self._found: set[str] = set()
        self._names: set[str] = set()
        self._read_beside: set[Path] = set()
        self._has_read_in_part = False
        self._unread_time = ""

    @property
    def has_lost_something(self) -> bool:
        """Whether a record or a trace was skipped, or read in part."""
        return self._has_read_in_part or bool(self._importer.skips.counts)

    def read_file(
        self, name: str, records: Iterable[tuple[str, Any]], tick: Callable[[], None], path: Path | None = None
    ) -> None:
        """With its path, a transcript is read together with those of its sub-agents."""
        if path in self._read_beside:
            return
        self._file, self._transcript = name, None
        self._importer.begin_file()
        for place, record in records:
            self.read(place, record)
            tick()
        if self._transcript and path:
            for file in self._transcript.files_beside(path):
                self._read_beside.add(file)
                beside = (Path(name).parent / file.relative_to(path.parent)).as_posix()
                for place, record in records_in(file, beside, self._importer.skips):
                    self.read(place, record)
        if self._transcript and not (self._transcript.is_idle_subagent and self._importer.has_messages):
            with self._importer.skips.if_unreadable(name):
                self._add(name, self._transcript.span(), {})

    def require_fields(self) -> None:
        """A field that no record has is a typing mistake. Without the messages no other is looked for."""
        for flag, path in sorted(vars(self._fields).items(), key=lambda one: one[0] not in ("messages", "input")):
            if path and flag not in self._found and self._names:
                raise UsageError(f"no trace has the field {path!r} of --{flag}", remedy=choices(path, self._names))

    def read(self, place: str, record: Any) -> None:
        with self._importer.skips.if_unreadable(place):
            for one in self._unpacked(record):
                with self._importer.skips.if_unreadable(place):
                    self._read(place, one)

    def _unpacked(self, record: Any) -> Iterator[Any]:
        """An export's records are often a list inside an object."""
        if isinstance(record, list):
            yield from [{self._fields.messages or "messages": record}] if holds_messages(record) else record
        elif isinstance(record, dict) and not self._messages_field(record) and not is_message(record):
            lists = [record[key] for key in LISTS if isinstance(record.get(key), list)]
            yield from lists[0] if lists else [record]
        else:
            yield record

    def _messages_field(self, record: TraceRecord) -> str | None:
        if path := self._fields.messages or self._fields.input:
            return path if field_at(record, path) is not None else None
        return messages_field(record)

    def _read(self, place: str, record: Any) -> None:
        if not isinstance(record, dict):
            raise ValueError("it is not an object")
        self._remember(name for name, value in record.items() if value is not None)
        path = self._messages_field(record)
        if named := self._fields.messages or self._fields.input:
            if not path:
                raise ValueError(f"it has no field {named}")
            self._found.update(("messages", "input"))
        elif known := next((one for one in SPAN_FORMATS if one.claims(record)), None):
            for part in known.parts(record):
                with self._importer.skips.if_unreadable(place):
                    self._add(place, known.read(part), part)
            return
        if path:
            if self._fields.output and field_at(record, self._fields.output) is not None:
                self._found.add("output")
            path = "messages" if self._fields.input else path
            log = read_log(with_exchange(record, self._fields), path, self._named_time(record))
            self._add(place, log, record)
        elif kind := transcript_format(record):
            self._transcript = self._transcript or Transcript(kind)
            self._transcript.parser.read(record)
        elif is_message(record):  # One of many sessions' messages, a record each.
            about = {key: value for key, value in record.items() if key not in ("role", "content", "tool_calls")}
            log = read_log(about | {"messages": [record]}, "messages", self._named_time(record))
            self._add(place, log.replace(kind="turn"), record)
        elif not (self._transcript and self._transcript.format == "claude-code"):  # It keeps adding bookkeeping.
            raise ValueError(OTHER_SPANS if any(record.keys() >= keys for keys in _OTHER_SPANS) else UNKNOWN)

    def _named_time(self, record: TraceRecord) -> Any:
        """None without --time, and empty where the record lacks that field."""
        if not self._fields.time:
            return None
        if (written := field_at(record, self._fields.time)) is None:
            return ""
        self._found.add("time")
        return written

    def _note_unread_time(self, place: str, span: Span, record: TraceRecord) -> None:
        if span.format == "messages":
            written = self._named_time(record) if self._fields.time else written_time(span.metadata)
        else:  # A platform's export may have been through a spreadsheet.
            written = first(record, "start_time", "startTime", "timestamp")
        if written and not seconds(written):
            self._unread_time = self._unread_time or one_line(str(self._importer.mask.value(written)), 40)
            what = f"a time that cannot be read, such as {self._unread_time!r}; write it as 2026-03-09T14:30:00Z"
            self._leave_out(place, what)

    def _add(self, place: str, span: Span, record: TraceRecord) -> None:
        self._remember([*span.metadata, *span.scores])
        if not span.start:
            self._note_unread_time(place, span, record)
        if span.format == "otlp" and otlp.is_cut(record):
            self._leave_out(place, CUT)
        is_cut = span.kind in ("model", "log") and len(span.asked) == 1 and breaks_off(span.asked[0])
        if is_cut or (span.kind != "other" and any(one.unread for one in span.messages)):
            self._leave_out(place, UNREAD)
        labels, found = {}, labels_of(span, record, self._fields)
        if not self._fields.score:
            self._note_ratings(place, span.scores | {CHOSEN: found.get("score")})
        for name, written in found.items():
            self._found.add(name)
            if (value := read_label(name, written)) is not None:
                labels[name] = value
            elif vars(self._fields)[name]:
                wanted = "a number from 0 to 1" if name == "score" else "a whole number"
                self._leave_out(place, f"a {name} that is not {wanted}")
        spelt = {name: read_label("score", one) for name, one in span.scores.items() if isinstance(one, str)}
        span = span.replace(file=self._file, scores=span.scores | present(spelt), **labels)
        if span.format == "messages" and span.kind == "whole" and span.session:
            span = span.replace(session=None) if span.case and "session" not in labels else span.replace(kind="model")
        self._importer.add(span)

    def _leave_out(self, place: str, what: str) -> None:
        self._importer.omissions.add(place, what)
        self._has_read_in_part = True

    def _note_ratings(self, place: str, scores: dict[str, Any]) -> None:
        """Nobody said that these run from 0 to 1. In a rating of one to five stars, a 1 is no pass."""
        for name in (name for name, value in scores.items() if (read_score(value) or 0) > 1):
            self._importer.ratings.add(name)
            why = f"{name or 'score'!r} as a pass or a fail, here and in the other traces, since it goes above 1"
            self._importer.omissions.add(place, why)

    def _remember(self, names: Iterable[str]) -> None:
        if len(self._names) < _MAX_NAMES_KEPT:
            self._names.update(names)
