"""The verbs that bring cases in: import and apply."""

from typing import TYPE_CHECKING, Any

import click

from casewright.base.text import counted
from casewright.cli.console import MAX_IDS_LISTED, progress_bar, some, warn
from casewright.cli.dataset.reports import print_report
from casewright.cli.invocation import Command, Invocation, pass_invocation, write_options
from casewright.dataset.revisions.proposals import apply_proposal
from casewright.dataset.store.manifest import Mapping
from casewright.sources.anchors import child_pointer

if TYPE_CHECKING:
    from casewright.dataset.revisions.importer import Findings


@click.command("import", cls=Command)
@click.argument("file")
@click.option("--input", metavar="COL", help="What the target is given. For Markdown: body or heading.")
@click.option("--expected", metavar="COL", help="The expected answer.")
@click.option("--id", metavar="COL", help="[default: made from the class and the input]")
@click.option("--class", "class_", metavar="COL")
@click.option("--complexity", metavar="COL")
@click.option("--tags", metavar="COL", help="Tags, separated by commas.")
@click.option("--rubric", metavar="COL", help="Rubric lines, one to a line or as a JSON list.")
@click.option("--checks", metavar="COL", help="Checks, as JSON.")
@click.option("--notes", metavar="COL")
@click.option("--media", metavar="COL", help="Paths of files to add to the input.")
@click.option("--vars", metavar="COL,…", help="Columns that fill a prompt's placeholders.")
@click.option("--check", metavar="TYPE", help="Give every case this check, against its expected answer.")
@click.option(
    "--level", type=click.IntRange(1, 6), metavar="N", help="Markdown: a case for each heading at this level."
)
@click.option("--sheet", metavar="NAME", help="The sheet, or the key of the list, that holds the rows.")
@click.option(
    "--format",
    "dialect",
    metavar="NAME",
    help="evals, triggers, promptfoo, inspect, pydantic-evals or chat; '' for columns. [default: recognised]",
)
@write_options
@pass_invocation
def import_(here: Invocation, /, file: str, why: str | None, dry_run: bool, sheet: str | None, **columns: Any) -> None:
    """Read cases from CSV, TSV, xlsx, JSON, JSONL, YAML or Markdown.

    Obvious column names are guessed, and the mapping is remembered for the file. Give an empty name, as in
    --id '', to use no column for a field.
    """
    from casewright.dataset.revisions.importer import import_file

    columns["vars"] = [name for part in (columns["vars"] or "").split(",") if (name := part.strip())]
    mapping = Mapping(**columns, records=sheet and child_pointer("", sheet))
    with progress_bar("Writing cases") as progress:
        report, findings = import_file(
            here.dataset, here.path(file), mapping, why=why, dry_run=dry_run, progress=progress
        )
    _describe_findings(findings)
    if report.unchecked:
        warn(f"Nothing grades {counted(report.unchecked, 'case')}: --check equals compares with the expected answer.")
    print_report(here, report, findings.to_json())


def _describe_findings(findings: "Findings") -> None:
    mapping = findings.to_json()["mapping"]
    read_as = ", ".join(
        f"{name}={','.join(used) if isinstance(used, list) else used}" for name, used in mapping.items()
    )
    warn(f"Read {counted(findings.rows, 'row or section', 'rows or sections')}" + (f": {read_as}" if read_as else ""))
    if findings.skipped:
        warn(f"Skipped for having no input: {some(findings.skipped)}")
    remarks = [f"Duplicate rows became one case, {key}: {some(places)}" for key, places in findings.duplicates.items()]
    conflicts = [
        f"Conflict: the same input has different answers at {some(list(group.values()))}; each is kept as a case"
        for group in findings.conflicts
    ]
    for lines in (remarks, conflicts):
        for line in lines[:MAX_IDS_LISTED]:
            warn(line)
        if lines[MAX_IDS_LISTED:]:
            warn(f"… and {len(lines) - MAX_IDS_LISTED:,} more like that; --json lists them all")


@click.command(cls=Command)
@click.argument("file")
@click.option("--partial", is_flag=True, help="Touch only the cases that it names.")
@write_options
@pass_invocation
def apply(here: Invocation, file: str, partial: bool, why: str | None, dry_run: bool) -> None:
    """Apply a proposal. Unless --partial, every active case that it does not name is retired."""
    with progress_bar("Writing cases") as progress:
        report = apply_proposal(
            here.dataset, here.path(file), why=why, partial=partial, dry_run=dry_run, progress=progress
        )
    print_report(here, report)
