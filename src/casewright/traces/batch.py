"""A batch of traces as a run: each conversation is a trial, of a case that holds its opening."""

import json
import os
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from casewright.base.errors import CasewrightError, UsageError
from casewright.conversations.conversation import Conversation, Message, Usage
from casewright.conversations.inputs import Input, messages_of
from casewright.conversations.spans.assemble import model_calls
from casewright.conversations.spans.span import Span
from casewright.dataset.case import Case
from casewright.dataset.exchange.rows import id_from_cell
from casewright.engine.plans.plan import new_header
from casewright.files.authors import now
from casewright.files.formats.documents import digest, json_line
from casewright.files.formats.jsonl import Appender, read_appended
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import write_atomic
from casewright.runs.arms import Arm
from casewright.runs.origins import FromFile
from casewright.runs.records import (
    CASES,
    TRIALS,
    Recording,
    StoredRun,
    TrialRow,
    create_run,
    new_token,
    open_run,
    run_names,
)
from casewright.traces.evidence import reported_by

NO_OPENING = "(no opening)"
CHOSEN = ""
"""Stands for the name of a span's own `score`."""
_SCHEMA = """
CREATE TABLE placed (key TEXT UNIQUE, size INT, "case" TEXT, trial INT, shift INT, UNIQUE ("case", trial));
CREATE TABLE cases (id TEXT PRIMARY KEY, data BLOB)
"""


class _Placed(BaseModel):
    case: str
    trial: int
    trace: Recording


def is_batch(run: StoredRun) -> bool:
    return run.header.arm.is_traces


def batches(project: ProjectFolder) -> list[StoredRun]:
    """Newest first. A run that cannot be opened is named where runs are listed."""
    found = []
    for name in run_names(project):
        with suppress(CasewrightError, OSError):
            found.append(open_run(project, name))
    return sorted(filter(is_batch, found), key=lambda run: run.header.at, reverse=True)


def find_batch(project: ProjectFolder, name: str) -> StoredRun | None:
    if name not in run_names(project):
        return None
    if not is_batch(run := open_run(project, name)):
        raise UsageError(f"the run {name} is not a batch of traces", remedy="Choose another name.")
    return run


def create_batch(project: ProjectFolder, name: str, source: str) -> StoredRun:
    arm = Arm(target="traces", settings={"kind": "imported", "traces": new_token()})
    run = create_run(project, name, new_header(project, arm, None, FromFile(file=source)), [])
    write_atomic(run.folder / ".gitignore", "*\n")
    return run


def let_into_git(run: StoredRun) -> None:
    write_atomic(run.folder / ".gitignore", "*.lock\n")


class Batch:
    """Knows where each trace is, in tables on disk, so that a batch of any size fits in memory."""

    def __init__(self, run: StoredRun, tables: sqlite3.Connection) -> None:
        self.run = run
        self._tables = tables
        self.ratings: Collection[str] = ()
        """The scores that are on another scale, and so are only metadata."""
        self._left: set[tuple[str, str]] = set()
        self._to_mask: dict[str, Callable[[Any], Any]] = {}
        tables.executescript(_SCHEMA)
        for case in run.pinned():
            self._note_case(case)
        for _, row in read_appended(run.folder / TRIALS, _Placed.model_validate_json):
            self._note_trial(row.trace, row.case, row.trial)
        self.counts_from_zero = bool(self._one("SELECT 1 FROM placed WHERE shift = 1 AND trial = 1"))

    def __len__(self) -> int:
        return int(self._one("SELECT count(*) FROM placed"))

    def size_of(self, key: str) -> int:
        return self._one("SELECT size FROM placed WHERE key = ?", key) or 0

    @contextmanager
    def writing(self, *, wait: float) -> Iterator[None]:
        folder = self.run.folder
        with self.run.writing(wait):
            with Appender(folder / CASES) as self._cases, Appender(folder / TRIALS) as self._trials:
                self.run = open_run(self.run.project, self.run.name)  # A regrade may have named a judge.
                yield
            self._drop_what_left()
            self._mask_earlier_rows()

    def store(self, key: str, size: int, spans: Sequence[Span], messages: Sequence[Message]) -> None:
        """A conversation that is there keeps its place, unless it has learnt of another case."""
        trace, recorded = _recording(key, size, spans), _first(spans, "case")
        case_id = id_from_cell(recorded or trace.session or spans[0].trace or f"t-{digest(key)[:12]}")
        opening = tuple(takewhile(lambda one: one.role != "assistant" and not one.agent, messages))
        if not recorded and trace.trial is None and self._is_anothers(case_id, key, opening):
            case_id = f"{case_id[:60]}-{digest(key)[:6]}"
        number = self._one('SELECT trial FROM placed WHERE key = ? AND "case" = ?', key, case_id)
        if not number:
            self.remove(key)
        case = self._pin(case_id, opening, trace.metadata, again=number == 1 and not recorded)
        number = number or self._free_number(case_id, trace.trial)
        if number > self.run.header.trials:
            self.run = self.run.amended(trials=number)
        reply = Conversation.of(messages[len(opening) :]).replace(reported=reported_by(spans))
        if not reply.steps or list(map(_gist, messages_of(case.input))) != list(map(_gist, opening)):
            reply = reply.replace(own_opening=opening)
        attempt = digest([case_id, number, [one.as_chat() for one in messages]])
        self._trials.add(_row(case_id, number, attempt, reply, trace, spans, _score(spans, self.ratings)).to_line())
        self._note_trial(trace, case_id, number)

    def remove(self, key: str) -> bool:
        """A trace that turns out to be part of a session is no conversation of its own."""
        if case_id := self._one('SELECT "case" FROM placed WHERE key = ?', key):
            self._left.add((key, case_id))
            self._tables.execute("DELETE FROM placed WHERE key = ?", [key])
        return bool(case_id)

    def mask_earlier(self, key: str, rule: Callable[[Any], Any]) -> None:
        """The rows of a conversation's shorter forms stay in the files, and may hold what is only now recognised."""
        if case_id := self._one('SELECT "case" FROM placed WHERE key = ?', key):
            self._to_mask[case_id] = rule

    def _mask_earlier_rows(self) -> None:
        rules, self._to_mask = self._to_mask, {}

        def masked(line: bytes, key: str, *fields: str) -> bytes:
            row = json.loads(line)
            rule = rules.get(row[key])
            return json_line(row | {name: rule(row[name]) for name in fields if name in row}) if rule else line

        if rules:
            _rewrite(self.run.folder / TRIALS, lambda line: masked(line, "case", "reply", "trace"))
            _rewrite(self.run.folder / CASES, lambda line: masked(line, "id", "input", "vars"))

    def _is_anothers(self, case_id: str, key: str, opening: Sequence[Message]) -> bool:
        """Logs often number their records from 1 in every file."""
        holder = self._one('SELECT key FROM placed WHERE "case" = ? ORDER BY key = ? DESC', case_id, key)
        if holder in (None, key):
            return False
        data = self._one("SELECT data FROM cases WHERE id = ?", case_id)
        return Case.model_validate_json(data).input != input_from(opening)

    def _pin(self, case_id: str, opening: Sequence[Message], metadata: dict[str, Any], *, again: bool) -> Case:
        asked, data = input_from(opening), self._one("SELECT data FROM cases WHERE id = ?", case_id)
        if data:
            case = Case.model_validate_json(data)
            if not again or case.input == asked:
                return case
            case = case.replace(input=asked, vars=metadata)
        else:
            case = Case(id=case_id, rev=1, status="active", input=asked, vars=metadata, rubric=())
        self._cases.add(case.to_line())
        self._note_case(case)
        return case

    def _free_number(self, case_id: str, recorded: int | None) -> int:
        wanted = None if recorded is None else recorded + self.counts_from_zero
        if wanted and not self._one('SELECT 1 FROM placed WHERE "case" = ? AND trial = ?', case_id, wanted):
            return wanted
        return (self._one('SELECT max(trial) FROM placed WHERE "case" = ?', case_id) or 0) + 1

    def _drop_what_left(self) -> None:
        if left := self._left:
            empty = {key for _, key in left if not self._one('SELECT 1 FROM placed WHERE "case" = ?', key)}
            folder, self._left = self.run.folder, set()
            _rewrite(folder / TRIALS, lambda line: line * (_place_of(_Placed.model_validate_json(line)) not in left))
            _rewrite(folder / CASES, lambda line: line * (Case.model_validate_json(line).id not in empty))
            self._tables.executemany("DELETE FROM cases WHERE id = ?", [[key] for key in empty])

    def _note_case(self, case: Case) -> None:
        self._tables.execute("REPLACE INTO cases VALUES (?, ?)", [case.id, case.to_line()])

    def _note_trial(self, trace: Recording, case_id: str, number: int) -> None:
        shift = None if trace.trial is None else number - trace.trial
        row = [trace.key, trace.size, case_id, number, shift]
        self._tables.execute("REPLACE INTO placed VALUES (?, ?, ?, ?, ?)", row)

    def _one(self, query: str, *values: object) -> Any:
        return (self._tables.execute(query, values).fetchone() or [None])[0]


def _place_of(row: _Placed) -> tuple[str, str]:
    return row.trace.key, row.case


def _rewrite(path: Path, changed: Callable[[bytes], bytes]) -> None:
    scratch = path.with_suffix(".tmp")
    with path.open("rb") as old, scratch.open("wb") as new:
        new.writelines(map(changed, old))
        new.flush()
        os.fsync(new.fileno())
    scratch.replace(path)


def _gist(message: Message) -> tuple[object, ...]:
    return message.role, message.parts


def input_from(opening: Sequence[Message]) -> Input:
    """As far as a case can hold it."""
    said = [one for one in opening if one.role != "tool" and (one.text.strip() or not isinstance(one.content, str))]
    if [(one.role, type(one.content)) for one in said] == [("user", str)]:
        return said[0].text
    return [{"role": one.role, "content": _content(one)} for one in said] or NO_OPENING


def _content(message: Message) -> Input:
    if isinstance(message.content, str):
        return message.content
    return [part if isinstance(part, str) else {part.kind: part.location} for part in message.content]


def _first(spans: Sequence[Span], field: str) -> Any:
    return next((value for span in spans if (value := getattr(span, field)) is not None), None)


def _recording(key: str, size: int, spans: Sequence[Span]) -> Recording:
    outer_last = sorted(spans, key=lambda span: (span.parent is None, -span.start))
    metadata = {name: value for span in outer_last for name, value in span.metadata.items()}
    metadata |= {f"score.{name}": value for span in spans for name, value in span.scores.items()}
    return Recording(
        key=key,
        size=size,
        format=spans[0].format,
        file=spans[0].file,
        ids=tuple(dict.fromkeys(span.trace for span in spans if span.trace and span.trace != span.hash)),
        session=_first(spans, "session"),
        trial=_first(spans, "trial"),
        metadata=metadata,
        tools=tuple({tool["name"]: tool for span in spans for tool in span.tools}.values()),
        error=_first(spans, "error"),
    )


def _row(
    case: str,
    number: int,
    attempt: str,
    reply: Conversation,
    trace: Recording,
    spans: Sequence[Span],
    score: float | None,
) -> TrialRow:
    paid = model_calls(spans) or [span for span in spans if span.parent is None]
    usages, costs = [one.usage for one in paid if one.usage], [one.cost for one in paid if one.cost is not None]
    began = min((span.start for span in spans if span.start), default=0)
    at = datetime.fromtimestamp(began, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return TrialRow(
        case=case,
        trial=number,
        attempt=attempt,
        at=at if began else now(),
        reply=reply.replace(usage=Usage.total(usages)) if usages else reply,
        latency=_latency(spans),
        cost=sum(costs) if costs else None,
        score=score,
        trace=trace,
    )


def _latency(spans: Sequence[Span]) -> float | None:
    """Of the traces together, without the time between them, when the user was thinking."""
    ends: dict[str, list[float]] = {}
    for span in (span for span in spans if span.latency is not None):
        ends.setdefault(span.trace, []).extend((span.start, span.end))
    return round(sum(max(times) - min(times) for times in ends.values()), 6) if ends else None


def _score(spans: Sequence[Span], ratings: Collection[str]) -> float | None:
    """A session is as good as its worst trace. Of scores under several names, none counts unless it was chosen."""
    scores = [span.score for span in spans if span.score is not None and CHOSEN not in ratings]
    names = {name for span in spans for name in span.scores}
    if not scores and len(names) == 1 and names.isdisjoint(ratings):
        scores = [value for span in spans for value in span.scores.values()]
    is_valid = all(isinstance(one, int | float) and 0 <= one <= 1 for one in scores)
    return float(min(scores)) if scores and is_valid else None
