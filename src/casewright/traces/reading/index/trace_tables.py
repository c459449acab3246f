"""What the index holds of each trace.

A trace's id is the offset of its row, and its place that of its case's first row. One that is replaced leaves its
labels, tools and words behind, under an id that no trace has any more.
"""

import json
from collections.abc import Iterator
from datetime import datetime
from sqlite3 import Connection
from typing import Any

from casewright.base.text import tokens
from casewright.conversations.conversation import Conversation
from casewright.conversations.values import parsed
from casewright.files.formats.documents import as_text
from casewright.runs.modes.findings import random_number
from casewright.runs.records import StoredRun, TrialRow
from casewright.traces.reading.rows import trace_name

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
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (text, content = '', columnsize = 0, tokenize = 'ascii');
"""


def clear(index: Connection) -> None:
    for table in ("traces", "metadata", "labels", "tools"):
        index.execute(f"DELETE FROM {table}")
    index.execute("INSERT INTO words (words) VALUES ('delete-all')")


def add(index: Connection, run: StoredRun, offset: int, row: TrialRow, case: Any) -> int | None:
    """Returns the id that its attempt had before, if it had one."""
    [place] = index.execute('SELECT place FROM traces WHERE "case" = ?', [row.case]).fetchone() or [offset]
    [earlier] = index.execute("SELECT id FROM traces WHERE attempt = ?", [row.attempt]).fetchone() or [None]
    messages = run.opened(case, row.reply or Conversation(output="")).messages
    recorded, metadata = (row.trace.error, row.trace.metadata) if row.trace else (None, {})
    calls = Conversation.of(messages).tool_calls
    error = recorded or next((f"{call.name} failed" for call in calls if call.failed), "")
    time = datetime.fromisoformat(row.at).timestamp() if row.at else None
    when = [None if time is None else time // DAY, time]
    figures = [bool(error), row.latency, row.cost, row.score, len(messages), random_number(run, (row.case, row.trial))]
    values = [offset, *when, *figures, place, row.trial, row.case, row.attempt]
    index.execute(f"REPLACE INTO traces VALUES ({', '.join('?' * len(values))})", values)
    index.execute("INSERT INTO metadata VALUES (?, ?)", [offset, json.dumps(metadata)])
    labels = [(key, storable(value), offset) for key, value in _labels(metadata, "")]
    index.executemany("INSERT OR IGNORE INTO labels VALUES (?, ?, ?)", labels)
    index.executemany("INSERT OR IGNORE INTO tools VALUES (?, ?)", [(call.name, offset) for call in calls])
    # Without the system prompt, whose words every trace shares.
    said = [one.text for one in messages if one.role not in ("system", "developer")]
    said += [trace_name(row.case, row.trial), error, *(f"{call.name} {as_text(call.input)}" for call in calls)]
    index.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", [offset, words_of("\n".join(said))])
    return earlier


def words_of(text: str) -> str:
    """As they are indexed and looked for. In a script without spaces, each character is one."""
    return " ".join(tokens(text.replace("_", " ")))


def storable(text: str) -> str:
    """SQLite takes no half of a character, which JSON in a text and a command's arguments can hold."""
    return text.encode(errors="replace").decode()


def _labels(holder: Any, path: str) -> Iterator[tuple[str, str]]:
    """Each value under its dotted path. A list, such as of tags, holds each of its items."""
    holder = parsed(holder)
    inside = holder.items() if isinstance(holder, dict) else enumerate(holder) if isinstance(holder, list) else ()
    for name, value in inside:
        key = storable(f"{path}{name}")
        if value is not None and not isinstance(value, dict):
            yield from ((key, as_text(one)) for one in (value if isinstance(value, list) else [value]))
        yield from _labels(value, f"{key}.")
