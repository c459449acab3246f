"""What the index holds of a batch's findings. They add up as `Findings` does, without being held in memory."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from sqlite3 import Connection

from casewright.runs.modes.definitions import FailureMode
from casewright.runs.modes.findings import Finding
from casewright.runs.records import StoredRun

SCHEMA = """
CREATE TABLE IF NOT EXISTS detectors (detector INTEGER PRIMARY KEY, fingerprint TEXT, judge TEXT, turn INT);
CREATE TABLE IF NOT EXISTS chances (detector INT, id INT, chance REAL, PRIMARY KEY (detector, id)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS findings (
    detector INT, id INT, found INT, is_sampled INT, hit TEXT, PRIMARY KEY (detector, id)
) WITHOUT ROWID;
"""
_SAID = """
INSERT INTO findings SELECT ?, id, ?, 0, ? FROM traces WHERE attempt = ?
ON CONFLICT DO UPDATE SET found = excluded.found, hit = excluded.hit
"""
_DRAWN = """
INSERT INTO chances SELECT ?, id, ? FROM traces WHERE attempt = ?
ON CONFLICT DO UPDATE SET chance = max(chance, excluded.chance)
"""
_HITS = """
SELECT attempt, hit FROM traces CROSS JOIN findings USING (id)
WHERE attempt IN (SELECT value FROM json_each(?)) AND detector = ? AND found
"""
_SAMPLED = "UPDATE findings SET is_sampled = 1 WHERE detector = ? AND id = (SELECT id FROM traces WHERE attempt = ?)"


def clear(index: Connection) -> None:
    for table in ("detectors", "chances", "findings"):
        index.execute(f"DELETE FROM {table}")


def add(index: Connection, row: Finding) -> None:
    whose = [row.fingerprint, row.judge]
    known = index.execute("SELECT detector FROM detectors WHERE fingerprint = ? AND judge IS ?", whose).fetchone()
    detector = known[0] if known else index.execute("INSERT INTO detectors VALUES (NULL, ?, ?, 0)", whose).lastrowid
    if row.found is not None:
        index.execute("UPDATE detectors SET turn = (SELECT max(turn) + 1 FROM detectors) WHERE rowid = ?", [detector])
    if row.attempt:
        index.execute(_SAID, [detector, row.found, row.to_line() if row.found else None, row.attempt])
    if row.chance is not None:
        attempts = [row.attempt] if row.attempt else row.attempts
        index.executemany(_DRAWN, ((detector, row.chance, attempt) for attempt in attempts))
        index.executemany(_SAMPLED, ((detector, attempt) for attempt in attempts))


def move(index: Connection, old: int, new: int) -> None:
    """A trace that is stored again with the same messages keeps what was found in it."""
    for table in ("chances", "findings"):
        query = f"UPDATE {table} SET id = ? WHERE id = ? AND detector IN (SELECT detector FROM detectors)"
        index.execute(query, [new, old])


def detector_of(index: Connection, run: StoredRun, mode: FailureMode) -> int | None:
    """The mode's detector with the last judge to decide anything by it here, or else with the first to try."""
    query = "SELECT detector FROM detectors WHERE fingerprint = ? ORDER BY turn DESC, detector"
    return next((int(one) for (one,) in index.execute(query, [mode.in_run(run.name).fingerprint])), None)


def hits_in(
    run: StoredRun, modes: Mapping[str, FailureMode], attempts: Sequence[str], index: Connection
) -> dict[str, dict[str, Finding]]:
    """By attempt, and then by mode."""
    hits = defaultdict[str, dict[str, Finding]](dict)
    for name, mode in modes.items():
        for attempt, hit in index.execute(_HITS, [json.dumps(attempts), detector_of(index, run, mode)]):
            hits[attempt][name] = Finding.model_validate_json(hit)
    return hits
