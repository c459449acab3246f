"""The verbs that follow the sources: drift, accept, reanchor, ignore and cover."""

from typing import TYPE_CHECKING, Any

import click

from casewright.base.diffs import diff_text
from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.cli.console import Exit, say, say_diff, some, warn
from casewright.cli.dataset.reports import print_report
from casewright.cli.invocation import Command, Invocation, options, pass_invocation, write_options
from casewright.dataset import anchoring
from casewright.sources.anchors import Anchor, anchor_from, label

if TYPE_CHECKING:
    from casewright.dataset.drift import Drift
    from casewright.dataset.tracing import Trace

anchor_options = options(
    click.option("--heading", metavar="PATH", help='A heading, with parents if needed: "Examples > Query: one".'),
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
@click.option("--diff", is_flag=True, help="Show each section as it was and as it is.")
@click.option("--check", is_flag=True, help="Exit with 1 if there is drift.")
@pass_invocation
def drift(here: Invocation, every_file: bool, diff: bool, check: bool) -> Exit:
    """Find the cases that their sources moved under."""
    from casewright.dataset.drift import find_drift

    found = find_drift(here.dataset, every_file=every_file)
    here.answer(found.to_json(diff=diff), lambda: _describe(found, diff))
    return Exit.NO if check and not found.clean else Exit.DONE


def _describe(found: "Drift", diff: bool) -> None:
    for file, state in found.files.items():
        say(f"{file} is {state}", bold=True)
    for error in found.unreadable.values():
        say(error, colour="red")
    for trace in (traces := [trace for trace in found.cases if trace.why != "unreadable"]):
        _describe_case(trace, diff)
    for section in found.uncovered:
        say(f"uncovered  {section}", colour="cyan")
    for ignored, moved in found.stale_ignores:
        say(f"ignored    {ignored.file}: {label(ignored.anchor)} ({moved} since; ignore it again, or --drop it)")
    if found.new_files:
        say(f"No case comes from {some(found.new_files)}; import or ignore each.")
    counts = found.counts()
    totals = ", ".join(f"{counts[state]:,} {state}" for state in ("changed", "gone", "uncovered"))
    say(f"{'Clean' if found.clean else totals}; {counted(found.unchanged, 'case')} unchanged.", bold=True)
    if traces:
        say("`casewright dataset accept --all --why TEXT` settles the cases that need no judgement.")
    if found.uncovered:
        say("`casewright dataset cover` makes a case of an uncovered section; `ignore` sets it aside.")


def _describe_case(trace: "Trace", diff: bool) -> None:
    entry = trace.entry
    place = f"{entry.file}: {label(entry.anchor)}" if entry.file else ""
    why = f" ({trace.why})" if trace.why else ""
    say(f"{trace.state:<10} {entry.id}  {place}{why}", colour="yellow" if trace.state == "changed" else "red")
    if entry.overrides:
        say(f"    the source changed beneath an override of {', '.join(entry.overrides)}")
    if trace.media:
        say(f"    changed or missing media: {', '.join(trace.media)}")
    for number, one in enumerate(trace.suggestions if trace.state == "gone" else (), 1):
        say(f"    {'now' if one.sure else f'maybe ({number})'} {one.section} ({one.reason})")
    if diff and trace.why != "media":
        old, new = trace.texts()
        if old is None:
            say("    the earlier text is neither stored nor in git history")
        elif old != new:
            say_diff(diff_text(old, new), indent="    ")


@click.command(cls=Command)
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every case that needs no judgement.")
@click.option("--take", type=click.IntRange(1), metavar="N", help="Move a gone case to its Nth suggestion.")
@write_options
@pass_invocation
def accept(
    here: Invocation, ids: tuple[str, ...], everything: bool, take: int | None, why: str | None, dry_run: bool
) -> Exit:
    """Settle drift: read changed sections again, and follow moved ones.

    A named case that no mapping can read again is kept as it is. Exits with 1 if a named case is left.
    """
    from casewright.dataset.accepting import accept_drift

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
@write_options
@pass_invocation
def reanchor(here: Invocation, /, case_id: str, file: str | None, why: str | None, dry_run: bool, **flags: Any) -> None:
    """Tie a case, as it is, to another section; with no address, to the whole file."""
    source = file and _source(here, file)
    print_report(here, anchoring.reanchor(here.dataset, case_id, _anchor(flags), file=source, why=why, dry_run=dry_run))


@click.command(cls=Command)
@click.argument("file")
@anchor_options
@click.option("--drop", is_flag=True, help="Stop ignoring it.")
@write_options
@pass_invocation
def ignore(here: Invocation, /, file: str, drop: bool, why: str | None, dry_run: bool, **flags: Any) -> None:
    """Record that no case should come from a section, or from a whole file."""
    anchor = _anchor(flags)
    ignored = anchoring.ignore_sections(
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
    from casewright.dataset.accepting import cover_sections
    from casewright.dataset.drift import find_drift

    name = here.project.relative(here.project.root / _source(here, file))
    anchors = [anchor] if (anchor := _anchor(flags)) else None
    if anchors is None:
        found = find_drift(here.dataset)
        moved_to = {trace.destination for trace in found.cases}
        anchors = [one.anchor for one in found.uncovered if one.file == name and one.anchor and one not in moved_to]
    print_report(here, cover_sections(here.dataset, [(name, one) for one in anchors], why=why, dry_run=dry_run))
