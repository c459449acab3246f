"""Following the sources: finding drift, and settling it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import indent
from typing import Annotated, Any

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.dataset.drift.relocation import Relocation
from casewright.dataset.drift.report import Drift, find_drift
from casewright.dataset.exchange.sections import is_written_as_case
from casewright.dataset.revisions import resolve_drift
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.store.sources import sources_of
from casewright.files.formats.diffs import diff_text
from casewright.files.formats.models import validated
from casewright.operations.answers import Answer, Line, Passage, Status, diff_lines, some, strong
from casewright.operations.arguments import CaseId, DryRun, Why
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.dataset.cases import describe_case
from casewright.operations.dataset.revisions import revised
from casewright.operations.selection import SampleName, named
from casewright.sources.anchors import Anchor, label
from casewright.sources.markdown import words_and_id
from casewright.sources.source import Section

Places = Sequence[tuple[str, Anchor | None]]
"""Sections, each by its file and its anchor."""


@dataclass(frozen=True)
class Address:
    """The section

    For example: --heading "Refunds > Late orders" --nth 2
    """

    heading: Annotated[
        str | tuple[str, ...] | None, Flag('Its words or #id, with parents if needed: "Examples > One".', "PATH")
    ] = None
    nth: Annotated[int | None, Flag("Which one, where the heading repeats.", least=1)] = None
    pointer: Annotated[str | None, Flag("A JSON pointer or a row: /cases/3.", "POINTER")] = None
    instruction: Annotated[str | None, Flag("A whole sentence or list item of a prompt.", "TEXT")] = None

    def anchor(self) -> Anchor | None:
        given = [f"--{name}" for name in ("heading", "pointer", "instruction") if getattr(self, name) is not None]
        if not given:
            return None
        if given[1:]:
            raise UsageError("a section has one address", remedy=f"Give {given[0]} or {given[1]}, not both.")
        return validated(Anchor.model_validate, vars(self), "anchor")


def _source(here: Context, file: str) -> str:
    """The name of a file that is given from this folder, or as `drift` prints it."""
    return here.project.relative(here.path(file) if here.path(file).exists() else here.project.root / file)


@operation("dataset drift")
def drift(
    here: Context,
    *,
    all_: Annotated[bool, Flag("Look inside files whose hash is unchanged, too.")] = False,
    diff: Annotated[bool, Flag("Show each case, and its section as it was and as it is.")] = False,
    uncovered: Annotated[bool, Flag("List every uncovered section, not just the new ones.")] = False,
    check: Annotated[bool, Flag("Exit with 1 if there is drift.")] = False,
) -> Answer[Drift]:
    """Find the cases that their sources moved under."""
    found = find_drift(here.dataset, every_file=all_)
    if found.new_files:
        from casewright.mutation.prompt_files import without_prompts  # It reads the runs and the suites.

        found.new_files = without_prompts(here.project, found.new_files)
    status = Status.NO if check and not found.clean else Status.DONE
    return Answer(found, lambda: found.to_json(diff=diff), _describe(here, found, diff, uncovered), status)


def _describe(here: Context, found: Drift, diff: bool, unfolded: bool) -> Iterator[Passage]:
    yield from (strong(f"{file} is {state}") for file, state in found.files.items())
    yield from (Line(error, "bad") for error in found.unreadable.values())
    for relocation in (relocations := [relocation for relocation in found.cases if relocation.why != "unreadable"]):
        if diff or not relocation.is_typography:
            yield from _describe_relocation(here, relocation, diff)
    if not diff and (restyled := [one.entry.id for one in relocations if one.is_typography]):
        yield f"changed    only in typography: {some(restyled)}"
    for section in found.new_sections:
        gone = found.gone_cases_like(section)
        yield Line(f"new        {section}" + f" (or the section of {some(gone)}, rewritten)" * bool(gone), "good")
    listed, folded = found.old_sections(unfolded=unfolded)
    yield from (Line(f"uncovered  {section}", "new") for section in listed)
    for file, old in folded.items():
        sections = counted(len(old), "section")
        yield Line(f"uncovered  {file}: {sections} not known to be new; --uncovered lists them", "new")
    for ignored, moved in found.stale_ignores:
        yield f"ignored    {ignored.file}: {label(ignored.anchor)} ({moved} since; ignore it again, or --drop it)"
    if found.new_files:
        yield f"No case comes from {some(found.new_files)}; import or ignore each."
    totals = ", ".join(f"{count:,} {state}" for state, count in found.counts().items() if state != "clean")
    totals += f" ({len(found.new_sections):,} new)" if found.new_sections else ""
    yield strong(f"{'Clean' if found.clean else totals}; {counted(found.unchanged, 'case')} unchanged.")
    if relocations and not resolve_drift.needs_judgement(here.dataset, found):
        yield "`casewright dataset accept --all --why TEXT` settles the cases that need no judgement."
    elif any(relocation.destination for relocation in relocations):
        yield "Read each with --diff. `casewright dataset accept ID --why TEXT` then says that the case still holds."
    for flag in dict.fromkeys(_flag_for(one.entry.anchor) for one in relocations if one.state == "gone"):
        yield f"`casewright dataset reanchor ID {flag} --why TEXT` moves a gone case to a section that you choose."
    imports = here.dataset.manifest().imports
    as_cases = {
        is_written_as_case(found.sources.require(one.file), one, imports.get(one.file)) for one in found.uncovered
    }
    if True in as_cases:
        yield "`casewright dataset cover` makes a case of an uncovered row or query; `ignore` sets it aside."
    if False in as_cases:
        yield "`casewright dataset draft FILE --heading TEXT` drafts cases for uncovered prose; `ignore` sets it aside."


def _flag_for(anchor: Anchor | None) -> str:
    if anchor is None:
        return "--file FILE"
    return "--instruction TEXT" if anchor.instruction else "--heading TEXT" if anchor.heading else "--pointer POINTER"


def _describe_relocation(here: Context, relocation: Relocation, diff: bool) -> Iterator[Passage]:
    entry = relocation.entry
    place = f"{entry.file}: {label(entry.anchor)}" if entry.file else ""
    why = f" ({relocation.why})" if relocation.why else " (only typography)" * relocation.is_typography
    yield Line(
        f"{relocation.state:<10} {entry.id}  {place}{why}", "caution" if relocation.state == "changed" else "bad"
    )
    if entry.overrides:
        yield f"    the source changed beneath an override of {', '.join(entry.overrides)}"
    if relocation.media:
        yield f"    changed or missing media: {', '.join(relocation.media)}"
    for number, one in enumerate(relocation.candidates, 1):
        yield f"    {'now' if one.sure else f'maybe ({number})'} {one.section} ({one.reason})"
    if diff:
        yield indent(describe_case(here.dataset.case(entry.id)), "    ")
    if diff and relocation.why != "media":
        old, new = relocation.texts()
        if old is None:
            yield "    the earlier text is neither stored nor in git history"
        elif old != new:
            yield from diff_lines(diff_text(old, new), "    ")


@operation("dataset sections")
def sections(here: Context, file: str) -> Answer[None]:
    """List a file's sections, each with its anchor and the cases that come from it."""
    source, dataset = sources_of(here.dataset).require(_source(here, file)), here.dataset
    cases: dict[Section, list[str]] = {section: [] for section in source.sections()}
    for entry in dataset.read(dataset.entries) if dataset.exists else ():
        found = entry.file == source.file and entry.status == "active" and source.locate(entry.anchor)
        if isinstance(found, Section):
            cases.setdefault(found, []).append(entry.id)

    def row(section: Section) -> str:
        if heading := section.heading:
            name = "  " * len(heading.ancestors) + label(source.shortest_anchor(section))
        else:
            name = f"{label(section.anchor)}  {one_line(section.text[:400], 60)}"
        return f"{name}  ← {some(cases[section])}" if cases[section] else name

    return Answer(None, [section.address() | {"cases": ids} for section, ids in cases.items()], map(row, cases))


@operation("dataset accept")
def accept(
    here: Context,
    *ids: CaseId,
    sample: SampleName = None,
    all_: Annotated[bool, Flag("Every case that needs no judgement.")] = False,
    take: Annotated[int | None, Flag("Move a gone case to its Nth suggestion, and accept that.", least=1)] = None,
    why: Why = None,
    dry_run: DryRun = False,
) -> Answer[tuple[RevisionReport, resolve_drift.Acceptance]]:
    """Settle drift: read changed sections again, and follow moved ones.

    A named case that was not imported is kept as it is. Exits with 1 if a named case is left.
    """
    if bool(ids or sample) == all_ or (take and all_):
        raise UsageError("which cases?", remedy="Give their ids or --sample NAME, or --all by itself.")
    chosen = [] if all_ else named(here, ids, sample)
    report, outcome = resolve_drift.accept_drift(here.dataset, chosen, why=why, take=take, dry_run=dry_run)
    if outcome.kept:
        here.warn(f"Accepted with no change to the case: {some(outcome.kept)}. Edit any that the new text outdates.")
    for case_id, reason in outcome.left.items():
        here.warn(f"Left {case_id}: {reason}.")
    told = revised(report, outcome.to_json())
    return Answer((report, outcome), told.data, told.text, Status.NO if chosen and outcome.left else told.status)


@operation("dataset reanchor")
def reanchor(
    here: Context,
    case_id: CaseId,
    *,
    file: Annotated[str | None, Flag("[default: its present source]", "FILE")] = None,
    address: Address = Address(),
    accept: Annotated[bool, Flag("You have read that section, and the case holds as it is.")] = False,
    why: Why = None,
    dry_run: DryRun = False,
) -> Answer[RevisionReport]:
    """Tie a case, as it is, to another section; with no address, to the whole file.

    A drifting case whose new section reads differently is then "changed", until you accept it.
    """
    source, anchor = file and _source(here, file), address.anchor()
    report = resolve_drift.reanchor(here.dataset, case_id, anchor, file=source, accept=accept, why=why, dry_run=dry_run)
    if any(not resolve_drift.is_intact(sources_of(here.dataset), one.case) for one in report.changes):
        here.warn(f"That section reads differently. See `casewright dataset drift --diff`, then accept {case_id}.")
    return revised(report)


@operation("dataset ignore")
def ignore(
    here: Context,
    file: str,
    *,
    address: Address = Address(),
    drop: Annotated[bool, Flag("Stop ignoring it.")] = False,
    why: Why = None,
    dry_run: DryRun = False,
) -> Answer[None]:
    """Record that no case should come from a section, or from a whole file."""
    place = _source(here, file), address.anchor()
    ignored = ignore_places(here, [place], why=why, drop=drop, dry_run=dry_run)
    outcome = f"{'would be' if dry_run else 'is'} {'no longer ' if drop else ''}ignored"
    return Answer(None, {"ignored": ignored}, [f"{file}: {label(place[1])} {outcome}."])


def ignore_places(
    here: Context, places: Places, *, why: str | None, drop: bool = False, dry_run: bool = False
) -> list[Any]:
    """`dataset ignore`, for several sections at once. Gives all that is then ignored, as JSON."""
    ignored = resolve_drift.ignore_sections(here.dataset, places, why=why, drop=drop, dry_run=dry_run)
    return [one.to_json() for one in ignored]


@operation("dataset cover")
def cover(
    here: Context,
    file: str,
    *,
    address: Address = Address(),
    whole: Annotated[bool, Flag("Take prose too, with the whole section as the input.")] = False,
    why: Why = None,
    dry_run: DryRun = False,
) -> Answer[RevisionReport]:
    """Make a case of an uncovered row, query or question; with no address, of each one in the file.

    For a section that states a policy, `dataset draft` writes cases that test it.
    """
    name, anchors = _source(here, file), [address.anchor()]
    if anchors == [None]:
        found = find_drift(here.dataset)
        moved_to = {relocation.destination for relocation in found.cases}
        anchors = [one.anchor for one in found.uncovered if one.file == name and one.anchor and one not in moved_to]
    taken = anchors if whole else _without_prose(here, name, anchors)
    return cover_places(here, [(name, one) for one in taken], why=why, dry_run=dry_run)


def _without_prose(here: Context, file: str, anchors: Sequence[Anchor | None]) -> list[Anchor | None]:
    """An import by --level has already said that the sections at that level are inputs."""
    sources = sources_of(here.dataset)
    mapping = here.dataset.manifest().imports.get(file) if here.dataset.exists else None
    taken = []
    prose: list[str] = []
    like_imported: list[str] = []
    for anchor in anchors:
        section = sources.section(file, anchor) if anchor and anchor.heading else None
        if section and section.heading and not is_written_as_case(sources.require(file), section, mapping):
            is_input = mapping and mapping.level == section.heading.level
            (like_imported if is_input else prose).append(repr(words_and_id(section.heading.title)[0]))
            if not is_input:
                continue
        taken.append(anchor)
    remedy = f"`casewright dataset draft {file} --heading TEXT` drafts cases for it, and --whole makes it an input."
    if prose and not taken:
        raise UsageError(f"there is prose and no question under {some(prose)}", place=file, remedy=remedy)
    if prose:
        here.warn(f"Left uncovered, as prose with no question: {some(prose)}. {remedy}")
    if like_imported:
        here.warn(f"The whole section is the input, as in this file's import by --level: {some(like_imported)}.")
    return taken


def cover_places(here: Context, places: Places, *, why: str | None, dry_run: bool = False) -> Answer[RevisionReport]:
    """`dataset cover`, for several sections in one revision."""
    return revised(resolve_drift.cover_sections(here.dataset, places, why=why, dry_run=dry_run))
