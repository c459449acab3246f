"""One branch's dataset in memory: its own records, and those of the cases that a merge concerns."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from casewright.base.errors import DataError
from casewright.dataset.case import Case
from casewright.dataset.store.changes import PlannedChange, ids_by_effect
from casewright.dataset.store.history import Change, History, LogRow, Note, case_file, log_file, parse_log_row
from casewright.dataset.store.manifest import (
    FORMAT_VERSION,
    MANIFEST,
    REVISIONS,
    Manifest,
    RevisionRow,
    SectionSnapshot,
)
from casewright.files.authors import Author
from casewright.files.formats.documents import pretty
from casewright.files.formats.models import CONFLICT_MARKER, Record, require_version, stored

T = TypeVar("T")
Identity = tuple[object, ...]
_CASE_OR_LOG = re.compile(r"cases/([\w.-]+)\.json|log/([\w.-]+)\.jsonl")
_SECTIONS = re.compile(r"sections/[\w.-]+\.jsonl")
_THEIR_HALF = re.compile(rb"^(?:\|{7}|={7}).*?^>{7}[^\n]*$|^<{7}[^\n]*$", re.MULTILINE | re.DOTALL)


def identity(row: RevisionRow | LogRow) -> Identity:
    """What stays the same however often merges renumber a row, or its run is renamed."""
    if isinstance(row, Note):
        return row.at, str(row.by), row.kind, row.text, row.attempt, row.verdict, *row.rubric.values()
    return row.at, str(row.by), row.why


@dataclass
class Side:
    manifest: Manifest = field(default_factory=Manifest.empty)
    revisions: list[RevisionRow] = field(default_factory=list)
    logs: dict[str, list[LogRow]] = field(default_factory=dict)
    cases: dict[str, Case] = field(default_factory=dict)
    sections: dict[str, list[SectionSnapshot]] = field(default_factory=dict)
    has_markers: bool = False

    @classmethod
    def read(cls, content: Callable[[str], bytes], names: Iterable[str], place: str) -> "Side":
        """`names` are files of the dataset. Where git left both sides in a file, the rows of both are read."""
        side = cls()

        def whole(name: str) -> bytes:
            side.has_markers |= bool(CONFLICT_MARKER.search(data := content(name)))
            return _THEIR_HALF.sub(b"", data)

        def rows(name: str, parse: Callable[[bytes], T]) -> Iterator[T]:
            seen = set()
            side.has_markers |= (is_marked := bool(CONFLICT_MARKER.search(data := content(name))))
            for number, line in enumerate(data.splitlines(), 1):
                if line.strip() and not CONFLICT_MARKER.match(line) and not (is_marked and line in seen):
                    seen.add(line)
                    yield stored(parse, line, f"{place}{name}:{number}")

        if data := whole(MANIFEST):
            side.manifest = stored(Manifest.model_validate_json, data, place + MANIFEST)
            require_version(side.manifest.version, FORMAT_VERSION, place + MANIFEST)
        side.revisions = list(rows(REVISIONS, RevisionRow.model_validate_json))
        names = set(names)
        side.sections = {
            one: list(rows(one, SectionSnapshot.model_validate_json)) for one in names if _SECTIONS.fullmatch(one)
        }
        for case_id in sorted(ids_in(names)):
            side.logs[case_id] = list(rows(log_file(case_id), parse_log_row))
            try:
                if data := whole(case_file(case_id)):
                    side.cases[case_id] = stored(Case.model_validate_json, data, place + case_file(case_id))
            except DataError:  # Git can splice two cases into nonsense. The log holds each whole.
                if not side.history(case_id).changes:
                    raise
        return side

    def history(self, case_id: str) -> History:
        return History(self.logs.get(case_id, []))

    def identities(self) -> set[Identity]:
        rows = ((case_id, *identity(row)) for case_id, log in self.logs.items() for row in log)
        return {*map(identity, self.revisions), *rows}

    def revise(self, changes: Sequence[PlannedChange], at: str, by: Author, why: str) -> None:
        """Add the next revision, whose number the changes already have."""
        rev = self.manifest.revision + 1
        for one in changes:
            row = Change(type="change", rev=rev, at=at, op=one.op, changes=one.changes, why=why, by=by, case=one.case)
            self.logs[one.case.id].append(row)
            self.cases[one.case.id] = one.case
        self.revisions.append(RevisionRow(rev=rev, at=at, why=why, by=by, **ids_by_effect(changes)))
        self.manifest = self.manifest.replace(revision=rev)

    def files(self) -> Iterator[tuple[str, bytes]]:
        for case_id, case in self.cases.items():
            yield case_file(case_id), pretty(case.to_json())
        logs = {log_file(case_id): rows for case_id, rows in self.logs.items()}
        files: dict[str, Sequence[Record]] = {**logs, **self.sections, REVISIONS: self.revisions}
        for name, rows in files.items():
            if rows:
                yield name, b"".join(row.to_line() for row in rows)
        yield MANIFEST, pretty(self.manifest.to_json())


def ids_in(names: Iterable[str]) -> set[str]:
    return {found[1] or found[2] for name in names if (found := _CASE_OR_LOG.fullmatch(name))}
