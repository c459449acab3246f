"""Saying what a revision did."""

from collections.abc import Iterator, Mapping
from typing import Any

from casewright.base.text import counted, one_line
from casewright.dataset.case import Provenance
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.revisions.three_way import ImportConflict
from casewright.dataset.store.changes import SECTION, FieldChange
from casewright.files.formats.documents import as_text
from casewright.operations.answers import MAX_NAMES_LISTED, Answer, Line, Passage, Status, some, strong
from casewright.sources.anchors import label

MAX_CHANGES_LISTED = 40


def revised(report: RevisionReport, more: Mapping[str, Any] | None = None) -> Answer[RevisionReport]:
    """The answer of any operation that revises cases. `more` is added to its JSON."""
    status = Status.NO if any(conflict.field != "status" for conflict in report.conflicts) else Status.DONE
    return Answer(report, {**report.to_json(), **(more or {})}, list(_describe_report(report)), status)


def cautions_of(report: RevisionReport) -> Iterator[Line]:
    """Where the file was not followed, or could not be."""
    kept = {key: [name for name in names if name != "status"] for key, names in report.edits_kept.items()}
    if edited := [f"{key} ({', '.join(names)})" for key, names in kept.items() if names]:
        yield Line(f"  kept your edits to {some(edited)}", "caution")
    if by_hand := [key for key, names in report.edits_kept.items() if "status" in names]:
        yield Line(f"  left as you retired or restored them: {some(by_hand)}", "caution")
    yield from (Line(f"  {_describe_conflict(conflict)}", "bad") for conflict in report.conflicts[:MAX_CHANGES_LISTED])
    if rest := len(report.conflicts[MAX_CHANGES_LISTED:]):
        yield Line(f"  and {counted(rest, 'more conflict')}; --json lists them all", "bad")
    if any(conflict.field != "status" for conflict in report.conflicts):
        yield Line("Your side stays. To settle a conflict, make the two agree, or override the field.", "caution")
    if held := report.held_back:
        yield Line(f"  held back from runs {len(held):,}; `casewright dataset health held-back` lists them", "caution")
        for case_id, reasons in list(held.items())[:MAX_NAMES_LISTED]:
            yield Line(f"    {case_id}: {'; '.join(reasons)}", "caution")
    if report.needs_whole:
        yield Line("This retires more cases than it keeps, so it needs --whole.", "bad")


def _describe_conflict(conflict: ImportConflict) -> str:
    if conflict.field == "status":
        return f"Conflict: {conflict.id} was edited here and removed from the file. It is retired until you restore it."
    sides = conflict.imported, conflict.dataset, conflict.file
    was, ours, theirs = (one_line(as_text(one or "(none)"), 80) for one in sides)
    return f"Conflict: {conflict.id} {conflict.field} was “{was}”, and is now “{ours}” here and “{theirs}” in the file."


def _describe_report(report: RevisionReport) -> Iterator[Passage]:
    if report.changes:
        heading = f"Would make revision {report.revision}" if report.dry_run else f"Revision {report.revision}"
    else:
        heading = f"No case changed; still revision {report.revision}"
    yield strong(heading + (f" ({counted(report.unchanged, 'case')} unchanged)" if report.unchanged else ""))
    for name, ids in (report.lists | {"refreshed": report.refreshed}).items():
        if ids:
            yield f"  {name} {len(ids):,}: {some(ids)}"
    for case_id, fields in report.overridden.items():
        yield Line(f"  {case_id} keeps its override of {', '.join(fields)}; the source says otherwise", "caution")
    yield from cautions_of(report)
    if report.dry_run:
        edits = [(one.case.id, change) for one in report.changes for change in one.changes]
        yield from (f"  {case_id} {describe_change(change)}" for case_id, change in edits[:MAX_CHANGES_LISTED])
        if edits[MAX_CHANGES_LISTED:]:
            yield f"  and {len(edits) - MAX_CHANGES_LISTED:,} more changes; --json lists them all"
        yield "Nothing was written."


def describe_change(change: FieldChange) -> str:
    def shown(value: Any) -> str:
        if change["path"] == "source":
            origin = Provenance.model_validate(value)
            return f"{origin.file}: {label(origin.anchor)}"
        return f"text {str(value)[:8]}" if change["path"] == SECTION else one_line(as_text(value), 100)

    old, new = (shown(change[side]) if side in change else "(none)" for side in ("from", "to"))
    return f"{change['path']}: {old} → {new}"
