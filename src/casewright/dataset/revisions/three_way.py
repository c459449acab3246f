"""Merging what a file now says of a case with the edits made since it was last imported. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from casewright.dataset.case import Case
from casewright.dataset.content import content_of
from casewright.dataset.store.history import Change
from casewright.files.formats.documents import digest

Fields = dict[str, Any]
"""A case's content as JSON, with its rubric as a list of texts, and None for what is empty."""
GONE = {"status": "retired"}
"""What a file says of a case whose section it no longer has."""
MERGED_BY_ITEM = ("tags", "rubric", "checks")


@dataclass(frozen=True)
class Clash:
    """A field that both the dataset and the file have changed, each in its own way."""

    id: str
    field: str
    imported: Any
    dataset: Any
    file: Any

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))


def fields_of(case: Case) -> Fields:
    fields = content_of(case) | {"rubric": [line.text for line in case.rubric]}
    return {name: value or None for name, value in fields.items()}


def is_same(one: Any, other: Any) -> bool:
    return digest(one) == digest(other)  # Python holds that 1 == True; JSON does not.


def last_reading(changes: Sequence[Change]) -> Fields | None:
    """What the log records that the file last gave. An undo goes back to the reading of the text that it restores."""
    rows = with_present_text(changes)
    return next((row.read for row in reversed(rows) if row.read not in (None, GONE)), None)


def with_present_text(changes: Sequence[Change]) -> list[Change]:
    hashes = [row.case.source and row.case.source.sha256 for row in changes]
    return [row for row, sha256 in zip(changes, hashes, strict=True) if sha256 == hashes[-1]]


def handed_back(changes: Sequence[Change]) -> Fields:
    """The values whose override was dropped since the last reading. They no longer count as edits."""
    fields: Fields = {}
    for earlier, row in pairwise(changes):
        dropped = set(earlier.case.overrides) - set(row.case.overrides)
        fields = (
            {}
            if row.read not in (None, GONE)
            else fields | {name: fields_of(earlier.case).get(name) for name in dropped}
        )
    return fields


def merge(case_id: str, base: Fields, ours: Fields, theirs: Fields) -> tuple[Fields, list[Clash]]:
    """Each field that the file gives. Where the two sides clash, it stays as the dataset has it."""
    merged, clashes = {}, []
    for name, given in theirs.items():
        try:
            merged[name] = _merged(name, base.get(name), ours.get(name), given)
        except _ClashError:
            merged[name] = ours.get(name)
            clashes.append(Clash(case_id, name, base.get(name), ours.get(name), given))
    return merged, clashes


class _ClashError(Exception):
    pass


def _merged(name: str, base: Any, ours: Any, theirs: Any) -> Any:
    if is_same(ours, base):
        return theirs
    if is_same(theirs, base) or is_same(theirs, ours):
        return ours
    if name in MERGED_BY_ITEM:
        return _merged_items(base or [], ours or [], theirs or [], can_be_reworded=name != "tags") or None
    if name == "vars":
        sides = [side or {} for side in (base, ours, theirs)]
        values = {key: _merged("", *(side.get(key) for side in sides)) for key in sides[1] | sides[2]}
        return {key: value for key, value in values.items() if value is not None} or None
    raise _ClashError


def _merged_items(base: list[Any], ours: list[Any], theirs: list[Any], *, can_be_reworded: bool) -> list[Any]:
    added_here, added_there = ([one for one in side if one not in base] for side in (ours, theirs))
    is_gone_from_both = any(one not in ours and one not in theirs for one in base)
    if can_be_reworded and is_gone_from_both and added_here != added_there:
        raise _ClashError  # One line, replaced in two ways.
    kept = [one for one in theirs if one in ours or one not in base]
    return kept + [one for one in added_here if one not in kept]
