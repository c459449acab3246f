"""A file of drafts that wait for a person. `dataset apply` takes it whole, and a review takes it one by one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError, UsageError, choices
from casewright.dataset.case import CONTENT_FIELDS, MODEL_WRITTEN
from casewright.dataset.revisions.proposals import ProposedCase, apply_cases, is_partial, parse_proposal
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.store.dataset import Dataset
from casewright.files.formats.documents import parse_json, pretty
from casewright.files.storage.files import read_text, write_atomic

FOLDER = "proposals"
EDITED = "A person then edited it."
Fields = dict[str, Any]


class Proposal:
    """Each step reads the file afresh, since a person may be editing it."""

    def __init__(self, dataset: Dataset, path: Path) -> None:
        self.dataset, self.path = dataset, path

    def _read(self) -> Fields:
        if not self.path.exists():
            return {"partial": True, "cases": []}
        document: Fields = parse_json(read_text(self.path), self.path) if self.path.suffix == ".json" else {}
        if not (is_partial(document) and isinstance(document.get("rejected", []), list)):
            remedy = 'That is a JSON proposal with "partial": true. Name another file.'
            raise DataError("is not a file of drafts", place=self.path, remedy=remedy)
        return document

    @contextmanager
    def _changed(self) -> Iterator[Fields]:
        yield (document := self._read())
        write_atomic(self.path, pretty(document, indent=2))

    def waiting(self) -> list[ProposedCase]:
        return [one for one in parse_proposal(self._read(), self.path, self.dataset) if not self._is_applied(one)]

    def rejected(self) -> list[ProposedCase]:
        return parse_proposal(list({one["id"]: one for one in self._read().get("rejected", [])}.values()), self.path)

    def _is_applied(self, draft: ProposedCase) -> bool:
        case = self.dataset.find(draft.id) if self.dataset.exists else None
        if case is None or case.status != "active":
            return False
        said = [(one.input, one.expected, [line.text for line in one.rubric]) for one in (case, draft)]
        return MODEL_WRITTEN in case.tags or said[0] == said[1]

    def require(self, ids: Sequence[str]) -> list[ProposedCase]:
        waiting = {one.id: one for one in self.waiting()}
        for case_id in (one for one in ids if one not in waiting):
            raise UsageError(f"has no draft {case_id!r} to review", place=self.path, remedy=choices(case_id, waiting))
        return [waiting[case_id] for case_id in dict.fromkeys(ids)]

    def add(self, drafts: Sequence[Fields]) -> None:
        """Also takes back a decision about them."""
        ids = [one["id"] for one in drafts]
        with self._changed() as document:
            for key in document.keys() & {"cases", "rejected"}:
                _take(document[key], ids)
            document["cases"] += drafts

    def accept(self, ids: Sequence[str], edits: Mapping[str, Any], why: str) -> RevisionReport:
        for name in (name for name in edits if name not in CONTENT_FIELDS):
            raise UsageError(f"a case has no field {name!r}", remedy=choices(name, CONTENT_FIELDS))
        cases = parse_proposal([_edited(one, edits) for one in self.require(ids)], self.path)
        report = apply_cases(self.dataset, cases, self.path, why=why)
        with self._changed() as document:
            _take(document["cases"], ids)
        return report

    def reject(self, ids: Sequence[str]) -> None:
        """They stay in the file, so that nothing like them is drafted again."""
        self.require(ids)
        with self._changed() as document:
            document.setdefault("rejected", []).extend(_take(document["cases"], ids))


def _take(cases: list[Fields], ids: Sequence[str]) -> list[Fields]:
    taken = [one for one in cases if one["id"] in ids]
    cases[:] = [one for one in cases if one["id"] not in ids]
    return taken


def editable(draft: ProposedCase) -> Fields:
    """What a person is offered to edit."""
    fields = {"input": draft.input} | ({"vars": draft.vars} if draft.vars else {})
    return fields | {"rubric": [line.text for line in draft.rubric], "expected": draft.expected or ""}


def _edited(draft: ProposedCase, edits: Mapping[str, Any]) -> Fields:
    fields, offered = draft.to_json() | dict(edits), editable(draft)
    if MODEL_WRITTEN in draft.tags:
        fields["tags"] = [*(fields.get("tags") or ()), MODEL_WRITTEN]
        if any(edits.get(name, value) != value for name, value in offered.items()):
            fields["notes"] = f"{fields.get('notes') or ''} {EDITED}".strip()
    return fields


def find_proposals(dataset: Dataset) -> list[Proposal]:
    """The project's files of drafts."""
    paths = sorted((dataset.project.root / FOLDER).rglob("*.json"))
    return [Proposal(dataset, path) for path in paths if is_partial(parse_json(read_text(path), path))]
