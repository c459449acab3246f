"""Bringing cases in: from a file, from a proposal, and by way of a proposal that a model drafts."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from casewright.base.errors import DataError
from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.dataset.exchange.dialects import DIALECTS
from casewright.dataset.revisions.edits import add_case
from casewright.dataset.revisions.importer import Findings, import_file
from casewright.dataset.revisions.proposals import apply_cases, apply_proposal, parse_proposal
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.store.manifest import ColumnMapping
from casewright.operations.answers import MAX_NAMES_LISTED, Answer, Line, Passage, Status, some
from casewright.operations.arguments import DryRun, Out, TargetName, Why
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.dataset.revisions import revised
from casewright.operations.spending import Limits, exactly
from casewright.sources.anchors import child_pointer
from casewright.sources.source import JSONL_SUFFIXES, MARKDOWN_SUFFIXES
from casewright.sources.tables import DELIMITED_SUFFIXES, WORKBOOK_SUFFIXES

Column = Annotated[str | None, Flag(metavar="COL")]
Whole = Annotated[bool, Flag("Go on, although more cases would be retired than kept.")]
FORMAT_HELP = f"{', '.join(DIALECTS)}; '' for columns. [default: recognised]"
CHECK_HELP = "Give every case this check: a type, against its expected answer, or a whole check as JSON."
ONLY_IMPORTED = (".parquet", *DELIMITED_SUFFIXES, *WORKBOOK_SUFFIXES, *JSONL_SUFFIXES, *MARKDOWN_SUFFIXES)


@dataclass(frozen=True)
class Layout:
    """Reading the file

    For example: --input text --expected category --check equals
    """

    input: Annotated[Column, Flag("What the target is given. For Markdown: body or heading.")] = None
    expected: Annotated[Column, Flag("The expected answer.")] = None
    id: Annotated[Column, Flag("[default: made from the class and the input]")] = None
    class_: Annotated[Column, Flag("What results are grouped by.")] = None
    complexity: Annotated[Column, Flag("simple, medium or complex.")] = None
    tags: Annotated[Column, Flag("Tags, separated by commas.")] = None
    rubric: Annotated[Column, Flag("Rubric lines, one to a line or as a JSON list.")] = None
    checks: Annotated[Column, Flag("Checks, as JSON.")] = None
    notes: Annotated[Column, Flag("Remarks, which no target sees.")] = None
    media: Annotated[Column, Flag("Paths of files to add to the input.")] = None
    vars: Annotated[str, Flag("Columns that fill a prompt's placeholders.", "COL,…")] = ""
    choices: Annotated[str | None, Flag("The column that lists the options, or one for each.", "COL,…")] = None
    key: Annotated[str | None, Flag("The answer is a letter, index0, index1, text or marks.", "KIND")] = None
    order: Annotated[str | None, Flag("The options' order: file or shuffled.", "KIND")] = None
    instruction: Annotated[str | None, Flag("What follows the options. [default: asks for a letter]", "TEXT")] = None
    final: Annotated[str | None, Flag("Take the answer out of a worked solution: hashes or boxed.", "KIND")] = None
    turns: Annotated[Column, Flag("A list of what the user says in turn.")] = None
    passage: Annotated[Column, Flag("The text that the question is about, which goes before it.")] = None
    check: Annotated[str | None, Flag(CHECK_HELP, "TYPE|JSON")] = None
    level: Annotated[int | None, Flag("Markdown: a case for each heading at this level.", least=1, most=6)] = None
    sheet: Annotated[str | None, Flag("The sheet, or the key of the list, that holds the rows.", "NAME")] = None
    format: Annotated[str | None, Flag(FORMAT_HELP, "NAME", offers="dialects")] = None
    encoding: Annotated[str | None, Flag("For a file that is not Unicode, such as cp1252 or gbk.", "NAME")] = None
    no_mask: Annotated[bool, Flag("Keep the personal details in an export of chats.")] = False

    def mapping(self) -> ColumnMapping:
        columns = {name: value for name, value in vars(self).items() if name in ColumnMapping.model_fields}
        columns["vars"] = [name for part in self.vars.split(",") if (name := part.strip())]
        if self.choices is not None:
            columns["choices"] = [name for part in self.choices.split(",") if (name := part.strip())]
        columns["masked"] = False if self.no_mask else None
        return ColumnMapping(**columns, dialect=self.format, records=self.sheet and child_pointer("", self.sheet))


@operation("dataset import")
def import_(
    here: Context,
    file: Path,
    *,
    layout: Layout = Layout(),
    whole: Whole = False,
    why: Why = None,
    dry_run: DryRun = False,
) -> Answer[RevisionReport]:
    """Read cases from CSV, TSV, xlsx, Parquet, JSON, JSONL, YAML or Markdown.

    Obvious column names are guessed, and the mapping is remembered for the file. Give an empty name, as in
    --id '', to use no column for a field. Importing again keeps your edits, and exits with 1 if the file has
    changed the same field.
    """
    steps = here.steps("Writing cases")
    report, findings = import_file(
        here.dataset, file, layout.mapping(), why=why, whole=whole, dry_run=dry_run, progress=steps
    )
    _warn_of(here, findings)
    if unchecked := report.unchecked:
        here.warn(f"Nothing grades {counted(unchecked, 'case')}: --check equals compares with the expected answer.")
    return revised(report, findings.to_json())


def cautions_about(findings: Findings) -> list[Line]:
    """In brief, for a preview."""
    found = {
        "Repeated rows, folded into one case": sum(len(places) - 1 for places in findings.duplicates.values()),
        "Inputs with conflicting answers": len(findings.conflicts),
        "Rows with no input, skipped": len(findings.skipped),
        "Not carried over": ", ".join(findings.left_behind),
    }
    return [Line(f"! {what}: {which}", "caution") for what, which in found.items() if which]


def _warn_of(here: Context, findings: Findings) -> None:
    mapping = [item for item in findings.to_json()["mapping"].items() if item[0] not in ("masked", "several")]
    used = ", ".join(f"{name}={','.join(value) if isinstance(value, list) else value}" for name, value in mapping)
    here.warn(f"Read {counted(findings.rows, 'row or section', 'rows or sections')}" + (f": {used}" if used else ""))
    for guess in findings.guesses:
        here.warn(guess)
    if findings.mapping.masked:
        here.warn("Keys and personal details in these conversations are masked. Names and street addresses are not.")
    if findings.skipped:
        here.warn(f"Skipped for having no input: {some(findings.skipped)}")
    repeats = [f"Duplicate rows became one case, {key}: {some(places)}" for key, places in findings.duplicates.items()]
    conflicts = [
        f"Conflict: the same input has different answers at {some(list(group.values()))}; each is kept as a case"
        for group in findings.conflicts
    ]
    for lines in (repeats, conflicts):
        for line in lines[:MAX_NAMES_LISTED]:
            here.warn(line)
        if rest := len(lines[MAX_NAMES_LISTED:]):
            here.warn(f"… and {rest:,} more like that; --json lists them all")


@operation("dataset apply")
def apply(
    here: Context,
    file: Path,
    *,
    partial: Annotated[bool, Flag("Touch only the cases that it names.")] = False,
    whole: Whole = False,
    why: Why = None,
    dry_run: DryRun = False,
) -> Answer[RevisionReport]:
    """Apply a proposal. Unless it is partial, every active case that it does not name is retired."""
    steps = here.steps("Writing cases")
    try:
        return revised(
            apply_proposal(here.dataset, file, why=why, partial=partial, whole=whole, dry_run=dry_run, progress=steps)
        )
    except DataError as error:
        # The ending is not checked beforehand, since a proposal may have any name.
        if not (file.suffix.lower() in ONLY_IMPORTED and file.is_file() and error.place.startswith(str(file))):
            raise
        name = shlex.quote(str(file.relative_to(here.directory) if file.is_relative_to(here.directory) else file))
        remedy = (
            "`dataset apply` takes a proposal, which is one JSON or YAML document. "
            f"To read cases from this file, run `casewright dataset import {name} --why TEXT`."
        )
        raise DataError(error.cause, place=error.place, remedy=remedy) from None


def apply_given(here: Context, cases: list[Any], *, why: str | None) -> Answer[RevisionReport]:
    """`dataset apply --partial`, for cases that are in no file."""
    proposed = parse_proposal(cases, "apply", here.dataset)
    return revised(apply_cases(here.dataset, proposed, here.project.root / "apply", why=why))


def apply_new(here: Context, fields: dict[str, Any], *, why: str | None) -> Answer[RevisionReport]:
    """As `apply_given`, for one case whose id must not be taken yet."""
    return revised(add_case(here.dataset, fields, why=why))


@operation("dataset extract")
def extract(
    here: Context,
    file: Path,
    *,
    with_: Annotated[TargetName | None, Flag("The model that reads it.", "TARGET")] = None,
    out: Annotated[Out, Flag("[default: proposals/NAME.json]")] = None,
    part_size: Annotated[int, Flag("The most to send at once.", "CHARS", least=200)] = 12_000,
    limits: Limits = Limits(),
    dry_run: DryRun = False,
) -> Answer[None]:
    """Have a model copy out the cases that a source of any shape already holds, for you to review."""
    from casewright.drafting.extraction import Extraction  # No other verb of the dataset needs the engine.

    extraction = Extraction(here.dataset, file, with_, out, part_size)
    parts = len(extraction.parts)
    if dry_run:
        return exactly(extraction.calls(use_cache=not limits.no_cache))
    found = extraction.run(limits.call_options(here))
    text: list[Passage] = [Line(str(one), "caution") for one in extraction.rejected]
    text += [Line(f"Part {one['part']} of {parts} was not read: {one['why']}", "bad") for one in found["unread"]]
    if found["proposal"]:
        text.append(f"Drafted {counted(found['cases'], 'case')} from {counted(parts, 'part')}. Next:")
        text.append(f"casewright dataset review {shlex.quote(here.project.relative(extraction.out))}")
    return Answer(None, found, text, Status.UNFINISHED if found["unread"] else Status.DONE)
