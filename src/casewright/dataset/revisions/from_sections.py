"""Turning what a section says into its case, without undoing what people have done to that case since."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from casewright.base.errors import CasewrightError
from casewright.dataset.case import Case
from casewright.dataset.content import Content, adopt_paths, content_of, standalone_case
from casewright.dataset.exchange.reader import Reader, Reading
from casewright.dataset.revisions import three_way
from casewright.dataset.revisions.answers import copies_of_answer, following
from casewright.dataset.revisions.revision import Draft
from casewright.dataset.revisions.three_way import ContentFields, ImportConflict, content_fields
from casewright.dataset.store.history import Change
from casewright.dataset.store.manifest import ColumnMapping
from casewright.files.formats.documents import same_json
from casewright.files.formats.models import validated
from casewright.sources.source import Source


def case_from_reading(
    draft: Draft, case_id: str, before: Case | None, reading: Reading, *, imported: bool = True
) -> Case:
    """The active case as the section now gives it. ContentFields that the section does not give stay as they were."""
    section = reading.section
    draft.sources.require(section.file).require_legible(section)
    own = content_of(before) if before else {}
    given = _with_stored_paths(draft, section.file, own, reading)
    if before and imported and before.source and before.source.imported:
        given = _merged(draft, before, given, reading.mapping)
    origin = draft.origin(section, section.anchor, imported=imported)
    return draft.reread(case_id, before, own | given, source=origin, status="active")


def _with_stored_paths(draft: Draft, file: str, own: dict[str, Any], reading: Reading) -> dict[str, Any]:
    if not isinstance(asked := reading.fields.get("input"), list):
        return reading.fields
    validated(Content.model_validate, own | reading.fields, reading.place)
    project = draft.dataset.project
    return reading.fields | {"input": adopt_paths(asked, (project.root / file).parent, project)}


def _comparable(case: Case, given: dict[str, Any]) -> ContentFields:
    """The given fields, in the form that they would have in this case."""
    context = {"input": case.input, "expected": case.expected}
    fields = content_fields(standalone_case(case.id, context | given, case.id))
    return {name: fields.get(name) for name in given}


def _merged(draft: Draft, case: Case, given: dict[str, Any], mapping: ColumnMapping) -> dict[str, Any]:
    """Those of the given fields that are to change, each with the case's own edits merged in."""
    remembered = draft.manifest.imports.get(case.source.file if case.source else "")
    if remembered and remembered.check:
        given = {"checks": None} | given  # The check goes when the mapping no longer asks for it.
    ours, theirs = content_fields(case), _comparable(case, given)
    if all(same_json(ours.get(name), value) for name, value in theirs.items()):
        draft.read[case.id] = theirs
        return given
    changes = draft.dataset.history(case.id).changes
    base = last_imported(draft, case, changes, mapping)
    copies = copies_of_answer([*(row.case for row in changes), case], draft.manifest.imports)
    free = {name: value for name, value in theirs.items() if name not in case.overrides}
    base, modern = _modern(base, copies), _modern(ours, copies)
    merged, conflicts = three_way.merge(case.id, base, modern, free)
    draft.conflicts += conflicts
    # A conflict keeps its old base, so that each import names it until someone settles it.
    draft.read[case.id] = base | theirs | {conflict.field: conflict.imported for conflict in conflicts}
    if kept := [name for name in free if not same_json(merged[name], free[name]) and not _is_among(name, conflicts)]:
        draft.edits_kept[case.id] = kept
    if same_json(merged.get("checks"), modern.get("checks")):
        merged["checks"] = ours.get("checks")  # As it is stored, so that the case keeps its fingerprint.
    changed = {name: value for name, value in merged.items() if not same_json(value, ours.get(name))}
    held = {name: given[name] for name in given if name not in free}
    return held | {name: given[name] if same_json(value, theirs[name]) else value for name, value in changed.items()}


def _is_among(name: str, conflicts: Sequence[ImportConflict]) -> bool:
    return any(conflict.field == name for conflict in conflicts)


def _modern(fields: ContentFields, copies: list[dict[str, Any]]) -> ContentFields:
    """Earlier releases copied the answer into a `contains`, which is no edit of anyone's."""
    checks = [
        following(one, None) if one in copies and one["type"] in ("contains", "not_contains") else one
        for one in fields.get("checks") or ()
    ]
    return fields | {"checks": checks} if checks else fields


def last_imported(draft: Draft, case: Case, changes: Sequence[Change], mapping: ColumnMapping) -> ContentFields:
    """What the file gave when the case was last read from it."""
    if not changes:
        return {}
    fields = three_way.last_reading(changes)
    if fields is None:
        fields = _worked_out(draft, case, three_way.with_present_text(changes), mapping)
    return fields | three_way.handed_back(changes)


def _worked_out(draft: Draft, case: Case, rows: Sequence[Change], mapping: ColumnMapping) -> ContentFields:
    """zen and earlier releases log no reading. It follows from the section's text, and the first version with it."""
    first = content_fields(rows[0].case)
    if not case.source:
        return first
    remembered = draft.manifest.imports.get(case.source.file)
    kept = _from_kept_text(draft, case, remembered or mapping)
    if mapping.dialect or (remembered and rows[0].op == "add"):
        # Kept text lacks the rest of its file and the spelling of its numbers, so the log must bear it out.
        versions = [content_fields(row.case) for row in rows]
        return first | {name: one for name, one in kept.items() if any(one == had.get(name) for had in versions)}
    return {"class": first.get("class")} | kept if kept else first


def _from_kept_text(draft: Draft, case: Case, mapping: ColumnMapping) -> ContentFields:
    origin = case.source
    if not (origin and origin.anchor and (text := draft.kept_texts(origin.file).get(origin.sha256 or ""))):
        return {}
    with suppress(CasewrightError):
        is_prose = bool(origin.anchor.heading)
        source = Source("old.md", text.encode()) if is_prose else Source("old.json", f"[{text}]".encode())
        section = source.sections()[0] if is_prose else source.children("")[0]
        reading = Reader(source, mapping.replace(records=None)).read(section)
        fields = _comparable(case, _with_stored_paths(draft, origin.file, content_of(case), reading))
        return {name: value for name, value in fields.items() if not (is_prose and name == "class" and not value)}
    return {}


def is_set_by_hand(draft: Draft, case: Case) -> bool:
    """Whether a person, and no import, gave the case its present status."""
    changes = draft.dataset.history(case.id).changes
    last = next((row for row in reversed(changes) if row.op != "update"), None)
    if last is None or last.case.status != case.status:
        return True
    if last.read is not None or last.op == "add":
        return last.op == "add" and case.status == "retired"
    # zen and earlier releases record no reading, but only an import also reads the file's other cases.
    others = (draft.dataset.history(one) for one in draft.revised_in(last.rev) if one != case.id)
    rows = (row for history in others for row in history.changes if row.rev == last.rev)
    return not any(_is_read_from(row, case) for row in rows)


def _is_read_from(row: Change, case: Case) -> bool:
    origin = row.case.source
    is_moved = row.op == "add" or any(change["path"] in ("source", "section") for change in row.changes)
    return bool(is_moved and origin and origin.imported and case.source and origin.file == case.source.file)
