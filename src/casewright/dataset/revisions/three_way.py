"""Merging what a file now says of a case with the edits made since it was last imported. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from casewright.dataset.case import Case
from casewright.dataset.content import content_of
from casewright.dataset.store.history import Change
from casewright.files.formats.documents import same_json

ContentFields = dict[str, Any]
"""A case's content as JSON, with its rubric as a list of texts, and None for what is empty."""
GONE = {"status": "retired"}
"""What a file says of a case whose section it no longer has."""
MERGED_BY_ITEM = ("tags", "rubric", "checks")


@dataclass(frozen=True)
class ImportConflict:
    """A field that both the dataset and the file have changed, each in its own way."""

    id: str
    field: str
    imported: Any
    dataset: Any
    file: Any

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))


def content_fields(case: Case) -> ContentFields:
    fields = content_of(case) | {"rubric": [line.text for line in case.rubric]}
    return {name: value or None for name, value in fields.items()}


def last_reading(changes: Sequence[Change]) -> ContentFields | None:
    """What the log records that the file last gave. An undo goes back to the reading of the text that it restores."""
    rows = with_present_text(changes)
    return next((row.read for row in reversed(rows) if row.read not in (None, GONE)), None)


def with_present_text(changes: Sequence[Change]) -> list[Change]:
    hashes = [row.case.source and row.case.source.sha256 for row in changes]
    return [row for row, sha256 in zip(changes, hashes, strict=True) if sha256 == hashes[-1]]


def handed_back(changes: Sequence[Change]) -> ContentFields:
    """The values whose override was dropped since the last reading. They no longer count as edits."""
    fields: ContentFields = {}
    for earlier, row in pairwise(changes):
        dropped = set(earlier.case.overrides) - set(row.case.overrides)
        fields = (
            {}
            if row.read not in (None, GONE)
            else fields | {name: content_fields(earlier.case).get(name) for name in dropped}
        )
    return fields


def merge(
    case_id: str, base: ContentFields, ours: ContentFields, theirs: ContentFields
) -> tuple[ContentFields, list[ImportConflict]]:
    """Each field that the file gives. Where the two sides disagree, it stays as the dataset has it."""
    merged, conflicts = {}, []
    for name, given in theirs.items():
        try:
            merged[name] = _merged(name, base.get(name), ours.get(name), given)
        except _ConflictError:
            merged[name] = ours.get(name)
            conflicts.append(ImportConflict(case_id, name, base.get(name), ours.get(name), given))
    return merged, conflicts


class _ConflictError(Exception):
    pass


def _merged(name: str, base: Any, ours: Any, theirs: Any) -> Any:
    if same_json(ours, base):
        return theirs
    if same_json(theirs, base) or same_json(theirs, ours):
        return ours
    if name in MERGED_BY_ITEM:
        return _merged_items(base or [], ours or [], theirs or [], can_be_reworded=name != "tags") or None
    if name == "vars":
        sides = [side or {} for side in (base, ours, theirs)]
        values = {key: _merged("", *(side.get(key) for side in sides)) for key in sides[1] | sides[2]}
        return {key: value for key, value in values.items() if value is not None} or None
    raise _ConflictError


def _merged_items(base: list[Any], ours: list[Any], theirs: list[Any], *, can_be_reworded: bool) -> list[Any]:
    added_here, added_there = ([one for one in side if one not in base] for side in (ours, theirs))
    is_gone_from_both = any(one not in ours and one not in theirs for one in base)
    if can_be_reworded and is_gone_from_both and added_here != added_there:
        raise _ConflictError  # One line, replaced in two ways.
    kept = [one for one in theirs if one in ours or one not in base]
    return kept + [one for one in added_here if one not in kept]
