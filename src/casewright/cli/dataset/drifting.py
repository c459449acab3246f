"""The verbs that follow the sources: drift, sections, accept, reanchor, ignore and cover."""

from textwrap import indent
from typing import TYPE_CHECKING, Any

import click

from casewright.base.errors import UsageError
from casewright.base.formats.diffs import diff_text
from casewright.base.text import counted, one_line
from casewright.cli.console import Exit, say, say_diff, some, warn
from casewright.cli.dataset.reading import describe_case
from casewright.cli.dataset.reports import print_report
from casewright.cli.invocation import Command, Invocation, options, pass_invocation, write_options
from casewright.dataset.revisions import provenance as anchors
from casewright.sources.anchors import Anchor, anchor_from, label
from casewright.sources.source import Section, Source, Sources

if TYPE_CHECKING:
    from casewright.dataset.drift.shifts import Shift
    from casewright.dataset.drift.survey import Drift
    from casewright.dataset.store.dataset import Dataset

anchor_options = options(
    click.option("--heading", metavar="PATH", help='Its words or #id, with parents if needed: "Examples > One".'),
    click.option("--nth", type=click.IntRange(1), metavar="N", help="Which one, where the heading repeats."),
    click.option("--pointer", metavar="POINTER", help="A JSON pointer or a row: /cases/3."),
)


def _anchor(flags: dict[str, Any]) -> Anchor | None:
    if flags["heading"] is not None and flags["pointer"] is not None:
        raise UsageError("a section has one address", remedy="Give --heading or --pointer, not both.")
    return anchor_from(**flags)


def _source(here: Invocation, file: str) -> str:
    """As typed from this folder, or as `drift` prints it."""
    return str(here.path(file)) if here.path(file).exists() else file


@click.command(cls=Command)
@click.option("--all", "every_file", is_flag=True, help="Look inside files whose hash is unchanged, too.")
@click.option("--diff", is_flag=True, help="Show each case, and its section as it was and as it is.")
@click.option("--uncovered", "unfolded", is_flag=True, help="List every uncovered section, not just the new ones.")
@click.option("--check", is_flag=True, help="Exit with 1 if there is drift.")
@pass_invocation
def drift(here: Invocation, every_file: bool, diff: bool, unfolded: bool, check: bool) -> Exit:
    """Find the cases that their sources moved under."""
    from casewright.dataset.drift.survey import find_drift

    found = find_drift(here.dataset, every_file=every_file)
    here.answer(found.to_json(diff=diff), lambda: _describe(here.dataset, found, diff, unfolded))
    return Exit.NO if check and not found.clean else Exit.DONE


def _describe(dataset: "Dataset", found: "Drift", diff: bool, unfolded: bool) -> None:
    for file, state in found.files.items():
        say(f"{file} is {state}", bold=True)
    for error in found.unreadable.values():
        say(error, colour="red")
    for shift in (shifts := [shift for shift in found.cases if shift.why != "unreadable"]):
        _describe_case(dataset, shift, diff)
    for section in found.new_sections:
        say(f"new        {section}", colour="green")
    listed, folded = found.old_sections(unfolded=unfolded)
    for section in listed:
        say(f"uncovered  {section}", colour="cyan")
    for file, old in folded.items():
        say(
            f"uncovered  {file}: {counted(len(old), 'section')} not known to be new; --uncovered lists them",
            colour="cyan",
        )
    for ignored, moved in found.stale_ignores:
        say(f"ignored    {ignored.file}: {label(ignored.anchor)} ({moved} since; ignore it again, or --drop it)")
    if found.new_files:
        say(f"No case comes from {some(found.new_files)}; import or ignore each.")
    counts = found.counts()
    totals = ", ".join(f"{counts[state]:,} {state}" for state in ("changed", "gone", "uncovered"))
    totals += f" ({len(found.new_sections):,} new)" if found.new_sections else ""
    say(f"{'Clean' if found.clean else totals}; {counted(found.unchanged, 'case')} unchanged.", bold=True)
    if shifts:
        say("`casewright dataset accept --all --why TEXT` settles the cases that need no judgement.")
    if any(shift.state == "gone" for shift in shifts):
        say(
            "`casewright dataset reanchor ID --heading TEXT --why TEXT` moves a gone case to a section that you choose."
        )
    if found.uncovered:
        say("`casewright dataset cover` makes a case of an uncovered section; `ignore` sets it aside.")


def _describe_case(dataset: "Dataset", shift: "Shift", diff: bool) -> None:
    entry = shift.entry
    place = f"{entry.file}: {label(entry.anchor)}" if entry.file else ""
    why = f" ({shift.why})" if shift.why else ""
    say(f"{shift.state:<10} {entry.id}  {place}{why}", colour="yellow" if shift.state == "changed" else "red")
    if entry.overrides:
        say(f"    the source changed beneath an override of {', '.join(entry.overrides)}")
    if shift.media:
        say(f"    changed or missing media: {', '.join(shift.media)}")
    for number, one in enumerate(shift.suggestions if shift.state == "gone" else (), 1):
        say(f"    {'now' if one.sure else f'maybe ({number})'} {one.section} ({one.reason})")
    if diff:
        say(indent(describe_case(dataset.case(entry.id)), "    "))
    if diff and shift.why != "media":
        old, new = shift.texts()
        if old is None:
            say("    the earlier text is neither stored nor in git history")
        elif old != new:
            say_diff(diff_text(old, new), indent="    ")


@click.command(cls=Command)
@click.argument("file")
@pass_invocation
def sections(here: Invocation, file: str) -> None:
    """List a file's sections, each with its anchor and the cases that come from it."""
    source = Sources(here.project).require(here.project.relative(here.project.root / _source(here, file)))
    cases = anchors.cases_by_section(here.dataset, source)
    listed = [section.address() | {"cases": ids} for section, ids in cases.items()]
    here.answer(listed, lambda: say("\n".join(_outline_row(source, section, ids) for section, ids in cases.items())))


def _outline_row(source: Source, section: Section, ids: list[str]) -> str:
    if heading := section.heading:
        row = "  " * len(heading.ancestors) + label(source.shortest_anchor(section))
    else:
        row = f"{label(section.anchor)}  {one_line(section.text[:400], 60)}"
    return f"{row}  ← {some(ids)}" if ids else row


@click.command(cls=Command)
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every case that needs no judgement.")
@click.option(
    "--take", type=click.IntRange(1), metavar="N", help="Move a gone case to its Nth suggestion, and accept that."
)
@write_options
@pass_invocation
def accept(
    here: Invocation, ids: tuple[str, ...], everything: bool, take: int | None, why: str | None, dry_run: bool
) -> Exit:
    """Settle drift: read changed sections again, and follow moved ones.

    A named case that no mapping can read again is kept as it is. Exits with 1 if a named case is left.
    """
    from casewright.dataset.revisions.acceptance import accept_drift

    if bool(ids) == everything or (take and everything):
        raise UsageError("which cases?", remedy="Give their ids, or --all by itself.")
    report, outcome = accept_drift(here.dataset, ids or None, why=why, take=take, dry_run=dry_run)
    print_report(here, report, outcome.to_json())
    if outcome.kept:
        warn(f"Kept as they were, since no mapping reads them: {some(outcome.kept)}")
    for case_id, reason in outcome.left.items():
        warn(f"Left {case_id}: {reason}.")
    return Exit.NO if ids and outcome.left else Exit.DONE


@click.command(cls=Command)
@click.argument("case_id", metavar="ID")
@click.option("--file", metavar="FILE", help="[default: its present source]")
@anchor_options
@click.option("--accept", "accepting", is_flag=True, help="You have read that section, and the case holds as it is.")
@write_options
@pass_invocation
def reanchor(
    here: Invocation, /, case_id: str, file: str | None, accepting: bool, why: str | None, dry_run: bool, **flags: Any
) -> None:
    """Tie a case, as it is, to another section; with no address, to the whole file.

    A drifting case whose new section reads differently is then "changed", until you accept it.
    """
    source, anchor = file and _source(here, file), _anchor(flags)
    report = anchors.reanchor(here.dataset, case_id, anchor, file=source, accept=accepting, why=why, dry_run=dry_run)
    print_report(here, report)
    if anchors.left_changed(here.dataset, report):
        warn(f"That section reads differently. See `casewright dataset drift --diff`, then accept {case_id}.")


@click.command(cls=Command)
@click.argument("file")
@anchor_options
@click.option("--drop", is_flag=True, help="Stop ignoring it.")
@write_options
@pass_invocation
def ignore(here: Invocation, /, file: str, drop: bool, why: str | None, dry_run: bool, **flags: Any) -> None:
    """Record that no case should come from a section, or from a whole file."""
    anchor = _anchor(flags)
    ignored = anchors.ignore_sections(
        here.dataset, [(_source(here, file), anchor)], why=why, drop=drop, dry_run=dry_run
    )
    outcome = f"{'would be' if dry_run else 'is'} {'no longer ' if drop else ''}ignored"
    here.answer({"ignored": [one.to_json() for one in ignored]}, lambda: say(f"{file}: {label(anchor)} {outcome}."))


@click.command(cls=Command)
@click.argument("file")
@anchor_options
@write_options
@pass_invocation
def cover(here: Invocation, /, file: str, why: str | None, dry_run: bool, **flags: Any) -> None:
    """Make a case of an uncovered section; with no address, of each one in the file."""
    from casewright.dataset.drift.survey import find_drift
    from casewright.dataset.revisions.acceptance import cover_sections

    name = here.project.relative(here.project.root / _source(here, file))
    anchors = [anchor] if (anchor := _anchor(flags)) else None
    if anchors is None:
        found = find_drift(here.dataset)
        moved_to = {shift.destination for shift in found.cases}
        anchors = [one.anchor for one in found.uncovered if one.file == name and one.anchor and one not in moved_to]
    print_report(here, cover_sections(here.dataset, [(name, one) for one in anchors], why=why, dry_run=dry_run))
