"""What differs between two versions of a case, and what that means for a revision. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from casewright.dataset.case import CONTENT_FIELDS, Case
from casewright.dataset.store.history import ChangeKind
from casewright.files.formats.documents import digest

FieldChange = dict[str, Any]
"""`path`, with `from` unless it was added and `to` unless it was removed."""
SECTION = "section"
"""The path of a change to the hash of a case's section, which is how an acceptance is recorded."""


@dataclass(frozen=True)
class PlannedChange:
    case: Case
    op: ChangeKind
    changes: list[FieldChange]
    restarts: bool


def plan_change(
    before: Case | None, after: Case, revision: int, also: Sequence[FieldChange] = ()
) -> PlannedChange | None:
    """None when nothing that deserves a revision differs, and there is nothing `also` to record."""
    if before is None:
        return PlannedChange(after if after.rev == revision else after.replace(rev=revision), "add", [], restarts=False)
    changes = [*differences(before, after), *also]
    if not changes:
        return None
    restarts = before.fingerprint != after.fingerprint
    question_rev = None if restarts else before.question_rev or before.rev
    op: ChangeKind = "update"
    if before.status != after.status:
        op = "retire" if after.status == "retired" else "restore"
    return PlannedChange(after.replace(rev=revision, question_rev=question_rev), op, changes, restarts)


def differences(before: Case, after: Case) -> list[FieldChange]:
    old, new = _comparable(before), _comparable(after)
    changes = []
    for path in ("status", *CONTENT_FIELDS, "media", "source", "overrides"):
        if path == "rubric":
            changes += _rubric_differences(before, after)
        elif _differ(old.get(path), new.get(path)):
            changes.append(_change(path, old.get(path), new.get(path)))
    return changes


def rehashing(before: Case | None, after: Case) -> list[FieldChange]:
    """Apart from `differences`, since zen moves a hash without a row in the log, and that is no hand edit."""
    if before and before.source and after.source and before.source.sha256 != after.source.sha256:
        return [_change(SECTION, before.source.sha256, after.source.sha256)]
    return []


def _differ(old: Any, new: Any) -> bool:
    # Python holds that 1 == True; JSON, and so the fingerprint, does not.
    return old != new or (isinstance(old, dict | list) and digest(old) != digest(new))


def _comparable(case: Case) -> dict[str, Any]:
    fields = case.to_json()
    if source := fields.get("source"):
        fields["source"] = {key: source[key] for key in ("file", "anchor") if key in source}
    return fields


def _rubric_differences(before: Case, after: Case) -> list[FieldChange]:
    old = {line.id: line.text for line in before.rubric}
    new = {line.id: line.text for line in after.rubric}
    edited = [line_id for line_id in new | old if old.get(line_id) != new.get(line_id)]
    if not edited and list(old) != list(new):
        return [_change("rubric", list(old), list(new))]
    return [_change(f"rubric/{line_id}", old.get(line_id), new.get(line_id)) for line_id in edited]


def _change(path: str, old: Any, new: Any) -> FieldChange:
    return {key: value for key, value in (("path", path), ("from", old), ("to", new)) if value is not None}


def ids_by_effect(changes: Sequence[PlannedChange]) -> dict[str, list[str]]:
    """As a revision lists them."""
    names = {"add": "added", "update": "updated", "retire": "retired", "restore": "restored"}
    by_op = {name: [one.case.id for one in changes if one.op == op] for op, name in names.items()}
    return by_op | {"restarted": [one.case.id for one in changes if one.restarts]}
