"""The verbs that look at the dataset: status, ls, show, log and overrides."""

from textwrap import indent
from typing import Any

import click

from casewright.base.conversation import transcript
from casewright.base.errors import UsageError, choices
from casewright.base.formats.documents import as_text
from casewright.base.inputs import media_of, messages_of
from casewright.base.text import counted, one_line
from casewright.cli.console import progress_bar, say, table
from casewright.cli.invocation import Command, Invocation, pass_invocation
from casewright.cli.selecting import filter_options, filters_from
from casewright.dataset.case import Case, Provenance
from casewright.dataset.content import content_of
from casewright.dataset.samples.filters import Filters, select
from casewright.dataset.store.changes import SECTION, FieldChange
from casewright.dataset.store.history import Change, LogRow
from casewright.dataset.store.index import Entry
from casewright.dataset.store.notes import read_log
from casewright.sources.anchors import label

MAX_RESUME_HINTS = 5
MAX_CLASSES_LISTED = 12


@click.command(cls=Command)
@pass_invocation
def status(here: Invocation) -> None:
    """Count the cases, and say whether their sources have moved."""
    print_status(here)


def print_status(here: Invocation) -> None:
    found = _status(here)
    here.answer(found, lambda: _describe_status(found))


def _status(here: Invocation) -> dict[str, Any]:
    from casewright.dataset.health import dataset_status
    from casewright.runs.figures.health import examine

    with progress_bar("Reading cases") as progress:
        return dataset_status(here.dataset, progress, examine)


@click.command(cls=Command)
@click.argument("name", metavar="[FINDING]", required=False)
@pass_invocation
def health(here: Invocation, name: str | None) -> None:
    """List the cases that a curator should look at. The JSON of one finding can be given to --ids-from."""
    from casewright.dataset.health import HealthFinding
    from casewright.runs.figures.health import FINDINGS

    if name and name not in FINDINGS:
        raise UsageError(f"there is no finding {name!r}", remedy=choices(name, FINDINGS))
    here.dataset.read(here.dataset.manifest)
    findings = [one for one in _status(here)["health"] if name in (None, one["finding"])]

    def describe() -> None:
        for finding in findings:
            rows = list(finding["details"].items())
            say(f"{finding['finding']}: {finding['summary']}", bold=True)
            say(table(["where", "why"], rows if name else rows[:MAX_CLASSES_LISTED]) + "\n")
        if not findings:
            say("There is nothing to fix.")

    here.answer(next(iter(findings), HealthFinding(name, "0 cases", {}).to_json()) if name else findings, describe)


def _describe_status(found: dict[str, Any]) -> None:
    if not found["exists"]:
        say(f"There is no dataset in {found['dir']}.")
        say("Start one with `casewright dataset import FILE --why TEXT`, or try `casewright demo`.")
        return
    cases, drift = found["cases"], found["drift"]
    largest = sorted(found["classes"].items(), key=lambda pair: -pair[1])
    classes = ", ".join(f"{name} {count:,}" for name, count in largest[:MAX_CLASSES_LISTED])
    moved = ", ".join(f"{drift[state]:,} {state}" for state in ("changed", "gone", "uncovered") if drift[state])
    say(
        f"Revision {found['revision']}: {counted(cases['active'], 'active case')}, {cases['retired']:,} retired",
        bold=True,
    )
    say(f"classes     {classes}" + (f" … {len(largest)} in all" if largest[MAX_CLASSES_LISTED:] else ""))
    say(f"complexity  {', '.join(f'{name} {count:,}' for name, count in found['complexity'].items())}")
    say(f"rubrics     {counted(found['rubric'], 'case')}; {found['overridden']:,} with an override")
    say(f"sources     {counted(found['sources'], 'file')}; {counted(found['ignored'], 'section')} ignored")
    say(f"drift       {moved}: see `casewright dataset drift`" if moved else "drift       none")
    if found["modes"]:
        say(f"modes       {', '.join(f'{name} {count:,}' for name, count in found['modes'].items())}")
    if found["health"]:
        say("\nTo look at, with `casewright dataset health FINDING`:")
        say("\n".join(f"  {one['finding']:<18}{one['summary']}" for one in found["health"]))
    if found["unfinished"]:
        say("Some cases are ahead of the manifest: a write by another tool was interrupted.", colour="yellow")


def _selected(here: Invocation, filters: Filters) -> list[Entry]:
    return here.dataset.read(lambda: select(here.dataset, filters)).entries


@click.command(cls=Command)
@filter_options
@pass_invocation
def ls(here: Invocation, /, **flags: Any) -> None:
    """List cases, in id order."""
    entries = _selected(here, filters_from(here, flags))
    header = ["id", "rev", "class", "complexity", "verdict", "input"]
    rows = ([one.id, one.rev, one.class_, one.complexity, one.verdict, _marked_input(one)] for one in entries)
    cases = [here.dataset.case_of(entry).to_json() for entry in entries] if here.as_json else None
    here.answer(cases, lambda: say(table(header, rows) if entries else "No case matches."))


def _marked_input(entry: Entry) -> str:
    return ("(retired) " if entry.status == "retired" else "") + one_line(entry.input[:400], 60)


@click.command(cls=Command)
@click.argument("references", metavar="ID[@REV]...", nargs=-1, required=True)
@pass_invocation
def show(here: Invocation, references: tuple[str, ...]) -> None:
    """Show whole cases, as they are or as they were at a revision."""
    dataset = here.dataset
    dataset.read(dataset.manifest)
    cases = dataset.read(lambda: [dataset.version(reference) for reference in references])
    here.answer([case.to_json() for case in cases], lambda: say("\n\n".join(map(describe_case, cases))))


def describe_case(case: Case) -> str:
    tags = [f"#{tag}" for tag in case.tags]
    facts = [f"{case.id}@{case.rev}", case.status, case.class_, case.complexity, " ".join(tags)]
    fields = {
        "input": transcript(messages_of(case.input)),
        "media": "\n".join(f"{media.kind} {one_line(media.location, 200)}" for media in media_of(case.input)),
        "vars": "\n".join(f"{name} = {as_text(value)}" for name, value in case.vars.items()),
        **case.lines,
        "expected": case.expected,
        "notes": case.notes,
        "source": case.source and f"{case.source.file}: {label(case.source.anchor)}",
        "overrides": ", ".join(case.overrides),
    }
    lines = [f"  {name:<10}{indent(text, ' ' * 12).lstrip()}" for name, text in fields.items() if text]
    return "\n".join([" · ".join(filter(None, facts)), *lines])


@click.command(cls=Command)
@click.argument("ids", metavar="[ID]...", nargs=-1)
@pass_invocation
def log(here: Invocation, ids: tuple[str, ...]) -> None:
    """Every change and note, with who made it."""
    rows = read_log(here.dataset, ids)

    def describe() -> None:
        for case_id, row in rows:
            say(_describe_row(case_id, row))
        hints = dict.fromkeys(row.by.resume_hint(here.project.root) for _, row in reversed(rows) if row.by.session)
        for hint in [hint for hint in hints if hint][:MAX_RESUME_HINTS]:
            say(f"resume: {hint}")

    data = [
        {"id": case_id} | {key: value for key, value in row.to_json().items() if key != "case"} for case_id, row in rows
    ]
    here.answer(data, describe)


def _describe_row(case_id: str, row: LogRow) -> str:
    if isinstance(row, Change):
        what, details = f"@{row.rev} {row.op}: {one_line(row.why)}", list(map(describe_change, row.changes))
        if row.was and not details:
            details = ["A merge kept what was here. With --json, `was` has the case as its branch had it."]
    else:
        marks = [f"{line}={mark}" for line, mark in (row.rubric | row.checks).items()]
        words = [row.kind, row.verdict, *marks, *row.modes, row.run and f"in {row.run}"]
        what, details = f"@{row.case_rev} note: {' '.join(filter(None, words))}", row.text.splitlines()
    return "\n    ".join([f"{row.at[:16].replace('T', ' ')}  {case_id}{what}  ({row.by})", *details])


def describe_change(change: FieldChange) -> str:
    def shown(value: Any) -> str:
        if change["path"] == "source":
            origin = Provenance.model_validate(value)
            return f"{origin.file}: {label(origin.anchor)}"
        return f"text {str(value)[:8]}" if change["path"] == SECTION else one_line(as_text(value), 100)

    old, new = (shown(change[side]) if side in change else "(none)" for side in ("from", "to"))
    return f"{change['path']}: {old} → {new}"


@click.command(cls=Command)
@pass_invocation
def overrides(here: Invocation) -> None:
    """List the fields that are kept in place of what their source says."""
    cases = [here.dataset.case_of(entry) for entry in _selected(here, Filters(overridden=True))]
    held = [
        {"id": case.id, "field": name, "value": content_of(case).get(name)} for case in cases for name in case.overrides
    ]
    rows = [[one["id"], one["field"], one_line(as_text(one["value"]), 70)] for one in held]
    here.answer(held, lambda: say(table(["id", "field", "value"], rows) if held else "No case has an override."))
