"""What the index holds of each trace. Its id is the offset of its row, and its place that of its case's first row."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from sqlite3 import Connection
from typing import Any

from casewright.batches.files import StoredTrace
from casewright.conversations.conversation import Conversation, ToolCall
from casewright.conversations.values import parsed
from casewright.files.formats.documents import as_text
from casewright.runs.modes.findings import random_number
from casewright.runs.records import StoredRun

DAY = 86400
SCHEMA = """
CREATE TABLE IF NOT EXISTS traces (
    id INTEGER PRIMARY KEY, day INT, time REAL, error INT, latency REAL, cost REAL, score REAL, steps INT, chance REAL,
    place INT, trial INT, "case" TEXT, attempt TEXT UNIQUE, UNIQUE ("case", trial)
);
CREATE INDEX IF NOT EXISTS traces_by_place ON traces (place, trial);
CREATE INDEX IF NOT EXISTS traces_by_time ON traces (day, time);
CREATE INDEX IF NOT EXISTS traces_by_chance ON traces (chance);
CREATE TABLE IF NOT EXISTS metadata (id INTEGER PRIMARY KEY, data TEXT);
CREATE TABLE IF NOT EXISTS labels (key TEXT, value TEXT, id INT, PRIMARY KEY (key, value, id)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS tools (name TEXT, id INT, PRIMARY KEY (name, id)) WITHOUT ROWID;
"""
_REPLACED = """
DELETE FROM traces WHERE attempt IN (SELECT value FROM json_each(?)) OR ("case" = ? AND trial = ?) RETURNING attempt, id
"""


def clear(index: Connection) -> None:
    for table in ("traces", "metadata", "labels", "tools"):
        index.execute(f"DELETE FROM {table}")


def add(index: Connection, run: StoredRun, trace: StoredTrace) -> dict[str, int]:
    """Returns the ids of the traces that it replaces, by attempt."""
    offset, row, calls = trace.offset, trace.row, calls_in(trace)
    known = index.execute('SELECT place FROM traces WHERE "case" = ?', [row.case]).fetchone()
    replaced = _remove(index, trace) if known or row.replaces else {}
    time = datetime.fromisoformat(row.at).timestamp() if row.at else None
    values = [
        *(offset, None if time is None else time // DAY, time, bool(error_in(trace, calls))),
        *(row.latency, row.cost, row.score, len(trace.messages), random_number(run, (row.case, row.trial))),
        *(known[0] if known else offset, row.trial, row.case, row.attempt),
    ]
    index.execute(f"REPLACE INTO traces VALUES ({', '.join('?' * len(values))})", values)
    index.execute("INSERT INTO metadata VALUES (?, ?)", [offset, json.dumps(row.metadata)])
    labels = [(*label, offset) for label in _labels(row.metadata)]
    index.executemany("INSERT OR IGNORE INTO labels VALUES (?, ?, ?)", labels)
    index.executemany("INSERT OR IGNORE INTO tools VALUES (?, ?)", [(call.name, offset) for call in calls])
    return replaced


def _remove(index: Connection, by: StoredTrace) -> dict[str, int]:
    """Their tools stay, under ids that no trace has any more. Their metadata goes, as it may have been masked since."""
    replaced = dict(index.execute(_REPLACED, [json.dumps(by.row.replaces), by.row.case, by.row.trial]))
    for old in replaced.values():
        [(data,)] = index.execute("DELETE FROM metadata WHERE id = ? RETURNING data", [old])
        labels = [(*label, old) for label in _labels(json.loads(data))]
        index.executemany("DELETE FROM labels WHERE key = ? AND value = ? AND id = ?", labels)
    return replaced


def calls_in(trace: StoredTrace) -> Sequence[ToolCall]:
    return Conversation.of(trace.messages).tool_calls if any(one.tool_calls for one in trace.messages) else ()


def error_in(trace: StoredTrace, calls: Sequence[ToolCall]) -> str:
    return trace.row.error or next((f"{call.name} failed" for call in calls if call.failed), "")


def storable(text: str) -> str:
    """SQLite takes no half of a character, which JSON in a text and a command's arguments can hold."""
    return text.encode(errors="replace").decode()


def _labels(holder: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Each value under its dotted path. A list, such as of tags, holds each of its items."""
    holder = parsed(holder)
    inside = holder.items() if isinstance(holder, dict) else enumerate(holder) if isinstance(holder, list) else ()
    for name, value in inside:
        key = storable(f"{path}{name}")
        if value is not None and not isinstance(value, dict):
            yield from ((key, storable(as_text(one))) for one in (value if isinstance(value, list) else [value]))
        yield from _labels(value, f"{key}.")
