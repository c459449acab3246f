"""Telling traces that were imported before from others that merely read the same.

A record's time or a span's id shows that it is the same trace. Without either, only the rest of its file can.
"""

import sqlite3
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice, pairwise, takewhile
from typing import Literal, NamedTuple

from casewright.base.text import counted
from casewright.batches.files import BatchFiles, Place
from casewright.conversations.spans.span import Span

SCHEMA = """
CREATE TABLE arrivals (file TEXT, name TEXT, size INT, trace TEXT, conversation TEXT, kind TEXT)
"""
_DROP = """
DELETE FROM wholes WHERE key IN dropped;
DELETE FROM ends WHERE key IN dropped;
DELETE FROM touched WHERE trace IN (SELECT trace FROM arrivals WHERE conversation IN dropped);
DELETE FROM spans WHERE hash IN (SELECT name FROM arrivals WHERE conversation IN dropped);
DELETE FROM arrivals WHERE conversation IN dropped;
DROP TABLE dropped
"""
_JOIN = """
UPDATE arrivals SET conversation = named.session
FROM (SELECT trace, min(conversation) AS session FROM arrivals WHERE trace != '' GROUP BY 1) AS named
WHERE arrivals.trace = named.trace
"""
"""Often only a trace's root names its session, whose key sorts before a trace's."""
SHORT_CHARACTERS = 200
"""Of all that the user said. Two people do not write more than this alike."""
RUN_OF_A_COPY = 5
"""So many different records do not come in the same order by chance."""
RUN_IN_DOUBT = 3
_HAS_GLOBAL_ID = "kind = 'sure' AND length(trace) >= 16"
"""Shorter ids are often counted from 1 in every file."""
_PAGE = 5000
_SECONDS_A_DAY = 86_400

Kind = Literal["sure", "trial", "long", "short", "other"]
"""`sure` to be the same trace as its equal; a `trial` of a case; `long`; `short` and without an id; or `other`."""
Held = Mapping[str, Place]
"""By the arrival's name."""


class Arrival(NamedTuple):
    """A record or a span that has been read, and is yet to be stored."""

    file: str
    name: str
    """Its hash, or the key of a transcript, which grows."""
    size: int
    trace: str
    """Empty for a conversation by itself."""
    conversation: str
    kind: Kind


@dataclass
class Overlap:
    """What an import shares with another batch."""

    batch: str
    conversations: dict[str, str] = field(default_factory=dict)
    """Those that the batch holds whole, each with its key there."""
    doubt: tuple[str, str] | None = None
    """A file that can neither be added nor left out, and why."""


def note(tables: sqlite3.Connection, span: Span, conversation: str) -> None:
    is_transcript = span.kind == "whole" and bool(span.session)
    name, size = (conversation, len(span.messages)) if is_transcript else (span.hash, 0)
    row = [span.file or "", name, size, "" if span.kind == "whole" else span.trace, conversation, _kind(span)]
    tables.execute("INSERT INTO arrivals VALUES (?, ?, ?, ?, ?, ?)", row)


def _kind(span: Span) -> Kind:
    has_time_of_day = span.start % _SECONDS_A_DAY  # Many people say the same on one date.
    if has_time_of_day or span.format != "messages":
        return "sure"
    if span.case or span.trial is not None:
        return "trial"
    typed = sum(len(one.text) for one in span.messages if one.role == "user")
    if typed > SHORT_CHARACTERS:
        return "long"
    return "short" if span.kind == "whole" and not span.trace else "other"


def overlap_with(tables: sqlite3.Connection, name: str, batch: BatchFiles, own: BatchFiles | None) -> Overlap:
    """What the importing batch already holds is no concern, since that is not added again."""
    found, held = Overlap(name), _held(tables, batch)
    traces = {one for some in _pages(tables, "trace", _HAS_GLOBAL_ID) for one in batch.with_ids(some)}
    if not (held or traces):
        return found
    tables.execute(_JOIN)
    mine = _held(tables, own) if own else {}
    held = {key: place for key, place in held.items() if key not in mine}
    count = batch.count_traces()
    is_repeated = _opens_with_all_of(tables, held, count)
    # Another version's results may agree with the batch's in a whole file, so trials are copies only all together.
    has_new_trials = any(one not in held for some in _pages(tables, "name", "kind = 'trial'") for one in some)
    for file, arrivals in _files(tables):
        shared = [one for one in arrivals if one.name in held]
        kinds = {one.kind for one in shared}
        is_whole_copy = _is_in_order(arrivals, held) and not (has_new_trials and "trial" in kinds)
        if is_repeated or "sure" in kinds or is_whole_copy:
            found.conversations |= {one.conversation: held[one.name].key for one in shared}
        elif _may_be_a_copy([one for one in arrivals if one.kind != "trial"], held, count):
            why = f"the batch {name} has the equal of {counted(len(shared), 'record')} here"
            found.doubt = file, f"{why}, and no time tells whether they are the same traces"
        again = [one for one in arrivals if one.trace in traces and one.name not in held and one.name not in mine]
        if len(again) * 2 > len(arrivals):
            found.doubt = file, f"the batch {name} has traces with the same ids, as they were exported or read before"
    for one in map(Arrival._make, tables.execute("SELECT * FROM arrivals") if found.conversations else ()):
        if one.conversation in found.conversations and (one.name not in held or one.size > held[one.name].size):
            del found.conversations[one.conversation]
            found.doubt = one.file, f"it has more of a conversation that the batch {name} holds in part"
    return found


def drop(tables: sqlite3.Connection, conversations: Iterable[str]) -> None:
    """From the importer's tables."""
    tables.execute("CREATE TABLE dropped (key TEXT PRIMARY KEY)")
    tables.executemany("INSERT INTO dropped VALUES (?)", ([one] for one in conversations))
    tables.executescript(_DROP)


def coincidences(tables: sqlite3.Connection, own: BatchFiles | None, *, always: bool) -> Iterator[tuple[str, str]]:
    """The file and the hash of each short record that only happens to equal one of another file of this batch."""
    if not tables.execute("SELECT 1 FROM arrivals WHERE kind = 'short'").fetchone():
        return
    stored, count = (set(_held(tables, own)), own.count_traces()) if own else (set(), 0)
    if not stored and tables.execute("SELECT min(file) = max(file) FROM arrivals").fetchone()[0]:
        return
    held = stored.copy()
    for file, arrivals in _files(tables):
        shared = [one for one in arrivals if one.name in held]
        is_new = always or not (any(one.kind == "sure" for one in shared) or _may_be_a_copy(arrivals, held, count))
        if is_new and not (own and file in own.files_of(stored & {one.name for one in shared})):
            yield from ((file, one.name) for one in shared if one.kind == "short")
        held.update(one.name for one in arrivals)
        count += len(arrivals) - len(shared)


def _held(tables: sqlite3.Connection, batch: BatchFiles) -> Held:
    return {name: place for some in _pages(tables, "name") for name, place in batch.places_of(some).items()}


def _pages(tables: sqlite3.Connection, column: str, where: str = "1") -> Iterator[list[str]]:
    values = (one for (one,) in tables.execute(f"SELECT {column} FROM arrivals WHERE {where}"))
    while some := list(islice(values, _PAGE)):
        yield some


def _files(tables: sqlite3.Connection) -> Iterator[tuple[str, list[Arrival]]]:
    arrivals = map(Arrival._make, tables.execute("SELECT * FROM arrivals ORDER BY rowid"))
    return ((file, list(some)) for file, some in groupby(arrivals, lambda one: one.file))


def _run(arrivals: Iterable[Arrival], held: Container[str]) -> list[Arrival]:
    return list(takewhile(lambda one: one.name in held, arrivals))


def _different(arrivals: Iterable[Arrival]) -> int:
    """Equal records differ only in the count after their hash."""
    return len({one.name.partition("-")[0] for one in arrivals})


def _opens_with_all_of(tables: sqlite3.Connection, held: Held, count: int) -> bool:
    """As do the files of a batch, or copies of them, even if they have grown."""
    runs = [one for _, arrivals in _files(tables) for one in _run(arrivals, held)]
    conversations = {(one.file, one.conversation) for one in runs}
    return {one.name for one in runs} == held.keys() and len(conversations) >= count and _different(runs) > 1


def _is_in_order(arrivals: Sequence[Arrival], held: Held) -> bool:
    """The whole file is in the batch, as it would be if it had been imported."""
    if len(_run(arrivals, held)) < len(arrivals) or _different(arrivals) < RUN_OF_A_COPY:
        return False
    return all(held[one.name].offset <= held[later.name].offset for one, later in pairwise(arrivals))


def _may_be_a_copy(arrivals: Sequence[Arrival], held: Container[str], count: int) -> bool:
    """Logs that overlap do so at one end."""
    shared = [one for one in arrivals if one.name in held]
    if not shared or len(shared) * 2 > len(arrivals) or any(one.kind == "long" for one in shared):
        return bool(shared)
    ends = _run(arrivals, held), _run(reversed(arrivals), held)
    return any(len(run) >= count or _different(run) >= RUN_IN_DOUBT for run in ends)
