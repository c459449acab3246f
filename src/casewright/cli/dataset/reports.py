"""Saying what a write did."""

from typing import Any

from casewright.base.text import counted
from casewright.cli.console import say, some
from casewright.cli.dataset.reading import describe_change
from casewright.cli.invocation import Invocation
from casewright.dataset.revisions.revision import RevisionReport

MAX_CHANGES_LISTED = 40


def print_report(here: Invocation, report: RevisionReport, more: dict[str, Any] | None = None) -> None:
    here.answer(report.to_json() | (more or {}), lambda: _describe(report))


def _describe(report: RevisionReport) -> None:
    if report.changes:
        heading = f"Would make revision {report.revision}" if report.dry_run else f"Revision {report.revision}"
    else:
        heading = f"No case changed; still revision {report.revision}"
    say(heading + (f" ({counted(report.unchanged, 'case')} unchanged)" if report.unchanged else ""), bold=True)
    for name, ids in (report.lists | {"refreshed": report.refreshed}).items():
        if ids:
            say(f"  {name} {len(ids):,}: {some(ids)}")
    for case_id, fields in report.overridden.items():
        say(f"  {case_id} keeps its override of {', '.join(fields)}; the source says otherwise", colour="yellow")
    if report.dry_run:
        edits = [f"  {one.case.id} {describe_change(change)}" for one in report.changes for change in one.changes]
        for edit in edits[:MAX_CHANGES_LISTED]:
            say(edit)
        if edits[MAX_CHANGES_LISTED:]:
            say(f"  and {len(edits) - MAX_CHANGES_LISTED:,} more changes; --json lists them all")
        say("Nothing was written.")
