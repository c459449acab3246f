"""Saying what a revision did."""

from collections.abc import Iterator, Mapping
from typing import Any

from casewright.base.formats.documents import as_text
from casewright.base.text import counted, one_line
from casewright.dataset.case import Provenance
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.store.changes import SECTION, FieldChange
from casewright.operations.answers import Answer, Line, Passage, some, strong
from casewright.sources.anchors import label

MAX_CHANGES_LISTED = 40


def revised(report: RevisionReport, more: Mapping[str, Any] | None = None) -> Answer[RevisionReport]:
    """The answer of any operation that revises cases. `more` is added to its JSON."""
    return Answer(report, {**report.to_json(), **(more or {})}, list(_describe_report(report)))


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
