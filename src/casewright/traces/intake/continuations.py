"""Finding the traces that go on where another stopped, where no session says so. Such a chain is one conversation."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from casewright.batches.records import Ends, TraceRow
from casewright.batches.writer import Writer
from casewright.conversations.conversation import Message
from casewright.conversations.spans.span import Span
from casewright.conversations.spans.threads import gist
from casewright.files.formats.documents import digest

SCHEMA = """
CREATE TABLE ends (key TEXT PRIMARY KEY, start REAL, sent TEXT, said TEXT, data TEXT, is_continued INT DEFAULT 0);
CREATE INDEX ends_by_said ON ends (said, is_continued, start)
"""
_USERS = ("user_id", "userId", "user.id", "user", "enduser.id")
_IDS = ("id", "trace_id", "traceId", "custom_id")
_MOST_TRIED = 50

KeyedHash = Callable[[bytes], str]


@dataclass(frozen=True)
class Link:
    key: str
    start: float
    ends: Ends
    stored: TraceRow | None = None

    def leads_to(self, later: "Link") -> bool:
        """Two people may open alike and be answered alike, so anything that tells them apart counts."""
        users = {self.ends.user, later.ends.user} - {None}
        is_in_order = not later.start or self.start <= later.start
        return self.key != later.key and is_in_order and len(users) < 2


def ends_of(spans: Sequence[Span], keyed: KeyedHash) -> Ends | None:
    """None for a trace that is known to be a conversation of its own."""
    if any(span.session or span.case or span.trial is not None for span in spans):
        return None
    if not (spoken := [span for span in spans if span.kind != "tool" and _request(span)]):
        return None
    first = longest = spoken[0]
    if len(spoken) > 1:
        longest = max(spoken, key=lambda span: len(span.messages))
        first = min((one for one in spoken if _request(one) == _request(longest)), key=lambda one: len(one.messages))
    history, is_record = first.asked, first.format == "messages" and not (first.answered or first.error)
    if is_record:  # It holds its own answers too, which follow the user's last message.
        history = history[: max(n for n, one in enumerate(history) if one.role == "user")]
    user = next((span.metadata[name] for span in spans for name in _USERS if name in span.metadata), None)
    # Nothing shows that such a record was sent its history, so one with another id is another conversation.
    source = [first.format, is_record, is_record and next(filter(None, map(first.metadata.get, _IDS)), None)]
    return Ends(
        sent=_hash_of(source, history, keyed),
        said=_hash_of(source, longest.messages, keyed) if longest.messages[-1].role == "assistant" else None,
        user=None if user is None else keyed(digest(user).encode())[:8],
    )


def _request(span: Span) -> str:
    return next((one.text for one in span.asked if one.role == "user"), "")


def _hash_of(source: object, messages: Sequence[Message], keyed: KeyedHash) -> str | None:
    """Up to the last answer. The instructions and the tools' work are left out, as they often are from a history."""
    last = max((n for n, one in enumerate(messages) if one.role == "assistant"), default=None)
    if last is None:
        return None
    said = (one for one in messages[:last] if one.role in ("user", "assistant") and not one.tool_calls)
    return keyed(digest([source, *map(gist, said), gist(messages[last])]).encode())[:16]


def note(tables: sqlite3.Connection, key: str, spans: Sequence[Span], keyed: KeyedHash) -> None:
    if ends := ends_of(spans, keyed):
        row = [key, min((one.start for one in spans if one.start), default=0), ends.sent, ends.said, ends.to_line()]
        tables.execute("REPLACE INTO ends VALUES (?, ?, ?, ?, ?, 0)", row)


def chains(tables: sqlite3.Connection, writer: Writer) -> Iterator[list[Link]]:
    """Of the traces that were noted, with those that are stored. Each is continued once at most."""
    following: dict[str, tuple[Link, Link]] = {}
    preceded: set[str] = set()

    def stored(column: str, value: str | None) -> Iterator[Link]:
        query = f"SELECT offset FROM current WHERE {column} = ? ORDER BY offset DESC LIMIT {_MOST_TRIED}"
        offsets = writer.places.all(query, value) if value else []
        for _, row in writer.batch.at_offsets(offsets) if offsets else ():
            if not tables.execute("SELECT 1 FROM ends WHERE key = ?", [row.key]).fetchone():
                yield Link(row.key, start_of(row), row.ends or Ends(), row)

    def noted(later: Link) -> Iterator[Link]:
        query = "SELECT key, start, data FROM ends WHERE said = ? AND is_continued = 0 AND start <= ? ORDER BY 2 DESC"
        rows = tables.execute(f"{query} LIMIT {_MOST_TRIED}", [later.ends.sent, later.start or float("inf")])
        return map(_link, rows.fetchall())

    def tie(earlier: Link, later: Link) -> bool:
        if is_tied := earlier.key not in following and later.key not in preceded and earlier.leads_to(later):
            following[earlier.key] = earlier, later
            preceded.add(later.key)
            tables.execute("UPDATE ends SET is_continued = 1 WHERE key = ?", [earlier.key])
        return is_tied

    for link in map(_link, tables.execute("SELECT key, start, data FROM ends WHERE sent NOT NULL ORDER BY rowid")):
        if not any(tie(one, link) for one in noted(link)):
            any(tie(one, link) for one in stored("said", link.ends.sent))
    for link in map(_link, tables.execute("SELECT key, start, data FROM ends ORDER BY rowid")):
        any(tie(link, one) for one in stored("sent", link.ends.said))
    for key in [key for key in following if key not in preceded]:
        chain = [following[key][0]]
        while chain[-1].key in following:
            chain.append(following[chain[-1].key][1])
        yield chain


def _link(row: tuple[str, float, bytes]) -> Link:
    return Link(row[0], row[1], Ends.model_validate_json(row[2]))


def start_of(row: TraceRow) -> float:
    return datetime.fromisoformat(row.at).timestamp() if row.at else 0


def span_of(writer: Writer, row: TraceRow) -> Span:
    """A record that was stored as a conversation by itself, and has turned out to be part of one."""
    pieces, start = writer.unpacker(), start_of(row)
    messages = pieces.messages(row.messages)
    answers = len(messages) - bool(messages[-1].reported or (messages[-1].role == "assistant" and not row.reported))
    return Span(
        kind="whole",
        format=row.format,
        file=row.file,
        hash=row.key.removeprefix("record "),
        start=start,
        end=start + row.latency if row.latency else 0,
        asked=tuple(messages[:answers]),
        answered=tuple(messages[answers:]),
        tools=pieces.fields(row.tools).get("tools", ()),
        usage=row.usage,
        cost=row.cost,
        error=row.error,
        metadata=row.metadata,
        score=row.score,
    )
