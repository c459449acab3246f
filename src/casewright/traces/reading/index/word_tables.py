"""The words of a batch's traces, in FTS5. They are indexed only once a text is looked for, and no text is kept."""

from sqlite3 import Connection

from casewright.base.text import tokens
from casewright.batches.files import BatchFiles, StoredTrace
from casewright.files.formats.documents import as_text, digest
from casewright.traces.reading.index.trace_tables import calls_in, error_in
from casewright.traces.reading.rows import trace_name

SCHEMA = """
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (text, content = '', columnsize = 0, tokenize = 'ascii');
CREATE TABLE IF NOT EXISTS texts (id INTEGER PRIMARY KEY, hash TEXT);
"""
_WAITING = "SELECT id FROM traces WHERE id > (SELECT coalesce(max(id), -1) FROM texts) ORDER BY id LIMIT ?"


def words_of(text: str) -> str:
    """As they are indexed and looked for. In a script without spaces, each character is one."""
    return " ".join(tokens(text.replace("_", " ")))


def clear(index: Connection) -> None:
    index.execute("INSERT INTO words (words) VALUES ('delete-all')")
    index.execute("DELETE FROM texts")


def waiting(index: Connection, most: int) -> list[int]:
    """The first traces whose words are not indexed yet."""
    return [one for (one,) in index.execute(_WAITING, [most])]


def add(index: Connection, batch: BatchFiles, ids: list[int]) -> None:
    for trace in batch.whole(batch.at_offsets(ids)):
        index.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", [trace.offset, text := _text(trace)])
        index.execute("INSERT INTO texts VALUES (?, ?)", [trace.offset, digest(text)])


def remove(index: Connection, batch: BatchFiles, offset: int) -> None:
    """FTS5 forgets only the text that it was given. If that has been masked since, all words must go."""
    if known := index.execute("SELECT hash FROM texts WHERE id = ?", [offset]).fetchone():
        [text] = map(_text, batch.whole(batch.at_offsets([offset])))
        if digest(text) == known[0]:
            index.execute("INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", [offset, text])
        else:
            clear(index)


def _text(trace: StoredTrace) -> str:
    """Without the system prompt, whose words every trace shares."""
    calls, name = calls_in(trace), trace_name(trace.row.case, trace.row.trial)
    said = (one.text for one in trace.messages if one.role not in ("system", "developer"))
    called = (f"{call.name} {as_text(call.input)}" for call in calls)
    return words_of("\n".join([name, error_in(trace, calls), *said, *called]))
