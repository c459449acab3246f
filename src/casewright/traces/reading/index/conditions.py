"""Filters as a condition on the index's table of traces."""

import json
from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import Any

from casewright.base.errors import UsageError
from casewright.review.grades import Grade
from casewright.runs.modes.definitions import read_modes
from casewright.runs.notes import own_notes
from casewright.runs.records import StoredRun
from casewright.traces.reading.filters import TraceFilters
from casewright.traces.reading.index.finding_tables import detector_of
from casewright.traces.reading.index.trace_tables import DAY, storable
from casewright.traces.reading.index.word_tables import words_of

Condition = tuple[str, list[Any]]
"""SQL, and the values of its question marks."""

_OF_ATTEMPTS = "SELECT id FROM traces WHERE attempt IN (SELECT value FROM json_each(?))"


def all_of(conditions: Iterable[Condition]) -> Condition:
    parts = [("1", []), *conditions]
    return " AND ".join(f"({sql})" for sql, _ in parts), [value for _, values in parts for value in values]


def between(start: float | None, end: float | None) -> Iterator[Condition]:
    if start is not None:
        yield "day >= ? AND time >= ?", [start // DAY, start]
    if end is not None:
        yield "day <= ? AND time < ?", [end // DAY, end]


def labelled(key: str, value: str) -> Condition:
    return _among("SELECT id FROM labels WHERE key = ? AND value = ?", storable(key), storable(value))


def of_attempts(attempts: Iterable[str]) -> Condition:
    return f"id IN ({_OF_ATTEMPTS})", [json.dumps(list(attempts))]


def matching(index: Connection, run: StoredRun, filters: TraceFilters) -> Iterator[Condition]:
    """All but the span of time."""
    bounds = {
        "score >=": filters.min_score,
        "score <=": filters.max_score,
        "steps >=": filters.min_steps,
        "steps <=": filters.max_steps,
        "cost >=": filters.min_cost,
        "cost <=": filters.max_cost,
        "error =": filters.error,
    }
    yield from ((f"{test} ?", [min(bound, 1e300) * 1.0]) for test, bound in bounds.items() if bound is not None)
    yield from (labelled(key, value) for key, value in filters.meta.items())
    yield from (_among("SELECT id FROM tools WHERE name = ?", storable(name)) for name in filters.tool)
    for other in filters.negated:
        if not other.batch or run.name in other.batch:
            sql, values = all_of([*matching(index, run, other), *between(*other.times())])
            yield f"NOT coalesce({sql}, 0)", values  # A trace with no score is not one with a low score.
    if filters.text or filters.verdict or filters.mode:
        grades = {str(note.attempt): Grade.in_note(note) for note in own_notes(run)}  # People write few.
        yield from (_having_word(word, grades) for word in filters.text.split())
        yield from (_having_mode(index, run, name, grades) for name in filters.mode)
        if filters.verdict:
            yield _having_verdict(filters.verdict, grades)


def _among(ids: str, *values: Any) -> Condition:
    """The plus has SQLite walk the traces in the wanted order and stop at a full page, rather than sort all matches."""
    return f"+id IN ({ids})", list(values)


def _having_word(word: str, grades: dict[str, Grade]) -> Condition:
    if not (start := words_of(word)):
        raise UsageError(f"--text cannot look for {word!r}", remedy="Give words that have a letter or a digit.")
    noted = [attempt for attempt, grade in grades.items() if f" {start}" in f" {words_of(grade.text)}"]
    ids = f"SELECT rowid FROM words WHERE words MATCH ? UNION ALL {_OF_ATTEMPTS}"
    return _among(ids, f'"{start}" *', json.dumps(noted))


def _having_mode(index: Connection, run: StoredRun, name: str, grades: dict[str, Grade]) -> Condition:
    """A person named it, or its detector found it in a trace that no person has passed."""
    mode = read_modes(run.project).get(name)
    named = [attempt for attempt, grade in grades.items() if name in grade.modes]
    passed = [attempt for attempt, grade in grades.items() if grade.verdict == "right"]
    ids = (
        f"SELECT id FROM findings WHERE detector = ? AND found AND id NOT IN ({_OF_ATTEMPTS}) UNION ALL {_OF_ATTEMPTS}"
    )
    return _among(ids, mode and detector_of(index, run, mode), json.dumps(passed), json.dumps(named))


def _having_verdict(verdict: str, grades: dict[str, Grade]) -> Condition:
    if verdict == "none":
        sql, values = of_attempts(attempt for attempt, grade in grades.items() if grade.verdict)
        return f"NOT {sql}", values
    wanted = "right" if verdict == "pass" else "wrong"
    return of_attempts(attempt for attempt, grade in grades.items() if grade.verdict == wanted)
