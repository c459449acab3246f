"""Settling drift: reading changed sections again, following moved ones, and covering or ignoring new ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from casewright.base.errors import CasewrightError, DataError, UsageError, choices
from casewright.dataset.case import Case, Provenance
from casewright.dataset.content import Content, content_of
from casewright.dataset.drift.relocation import Relocation
from casewright.dataset.drift.report import Drift, DriftReport
from casewright.dataset.exchange.reader import Reader, Reading
from casewright.dataset.exchange.rows import guess_mapping
from casewright.dataset.revisions.from_sections import case_from_reading
from casewright.dataset.revisions.importer import new_id
from casewright.dataset.revisions.revision import Draft, RevisionReport, revise
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.index import entry_of
from casewright.dataset.store.manifest import ColumnMapping, Ignored
from casewright.dataset.store.snapshots import old_texts
from casewright.files.formats.models import validated
from casewright.files.storage.files import checksum
from casewright.sources.anchors import Anchor, label, parent_pointer
from casewright.sources.source import Section, Source, Sources


@dataclass
class Acceptance:
    left: dict[str, str] = field(default_factory=dict)
    """Why each case that still drifts was left for a person."""
    kept: list[str] = field(default_factory=list)
    """Cases that no mapping can read again, confirmed as they were."""

    def to_json(self) -> dict[str, Any]:
        return {"left": [{"id": key, "why": why} for key, why in self.left.items()], "kept": self.kept}


def accept_drift(
    dataset: Dataset, ids: Sequence[str], *, why: str | None, take: int | None = None, dry_run: bool = False
) -> tuple[RevisionReport, Acceptance]:
    """Settle these cases, or with none all that need no judgement. `take` picks a suggestion, from 1.

    Naming a case says that you have looked at it: one that cannot be read again is then kept as it is.
    """
    outcome = Acceptance()

    def build(draft: Draft) -> None:
        named = {dataset.case(case_id).id for case_id in ids}
        settler = _Settler(draft, outcome)
        for relocation in DriftReport(dataset, draft.manifest, draft.entries, draft.sources).drift().cases:
            if not ids or relocation.entry.id in named:
                settler.settle(relocation, _chosen(relocation, take), confirmed=bool(ids))

    return revise(dataset, build, why=why, dry_run=dry_run), outcome


def foresee(dataset: Dataset, drift: Drift, relocation: Relocation) -> str:
    """What accepting this case would do, in words."""
    draft, outcome = Draft(dataset, dataset.manifest()), Acceptance()
    draft.sources = drift.sources
    _Settler(draft, outcome).settle(relocation, relocation.destination, confirmed=True)
    if outcome.left:
        return f"Cannot be accepted: {outcome.left[relocation.entry.id]}."
    before, after = draft.edits[relocation.entry.id]
    if outcome.kept:
        return "Accepting keeps the case as it is; edit it first if it is outdated."
    held = ", ".join(draft.overridden.get(after.id, []))
    overrides = f" Your override of {held} stays in place of the source's." if held else ""
    if edited := ", ".join([*draft.edits_kept.get(after.id, []), *(one.field for one in draft.conflicts)]):
        overrides += f" Your edit of {edited} stays in place of the source's."
    if before and before.fingerprint != after.fingerprint:
        return f"Accepting restarts the case: its question changes.{overrides}"
    return f"Accepting does not restart the case: its question stays the same.{overrides}"


def needs_judgement(dataset: Dataset, drift: Drift) -> bool:
    """Whether accepting all would settle no case."""
    draft, outcome = Draft(dataset, dataset.manifest()), Acceptance()
    draft.sources, settler = drift.sources, _Settler(draft, outcome)
    for relocation in drift.cases:
        settler.settle(relocation, relocation.destination, confirmed=False)
        if relocation.entry.id not in outcome.left:
            return False
    return True


def _chosen(relocation: Relocation, take: int | None) -> Section | None:
    if take is None or relocation.state != "gone":
        return relocation.destination
    if not 1 <= take <= len(relocation.suggestions):
        raise UsageError(f"has no suggestion {take}", place=relocation.entry.id, remedy="`dataset drift` lists them.")
    return relocation.suggestions[take - 1].section


class _Settler:
    def __init__(self, draft: Draft, outcome: Acceptance) -> None:
        self._draft = draft
        self._outcome = outcome
        self._readers: dict[tuple[str, str], Reader] = {}

    def settle(self, relocation: Relocation, section: Section | None, *, confirmed: bool) -> None:
        before = self._draft.dataset.case(relocation.entry.id)
        try:
            self._draft.put(before, self._settled(before, relocation, section, confirmed))
        except CasewrightError as error:
            self._outcome.left[before.id] = f"{error.place}: {error.cause}" if error.place else error.cause

    def _settled(self, case: Case, relocation: Relocation, section: Section | None, confirmed: bool) -> Case:
        draft = self._draft
        for path in relocation.media:
            if not checksum(draft.dataset.project.root / path) and not section:
                raise DataError(f"its media file {path} is missing")
        if relocation.why == "media":
            return draft.reread(case.id, case, content_of(case))
        if section is None or case.source is None:
            raise DataError(_why_gone(relocation, draft.sources))
        _require_inside(draft, section.file)
        anchor = case.source.anchor if relocation.section is section else section.anchor
        anchor = draft.sources.require(section.file).spelt_out(anchor, section)
        if reading := self._read_again(case, relocation, section):
            after = case_from_reading(draft, case.id, case, reading, imported=case.source.imported)
            if not confirmed and (fields := [one.field for one in draft.conflicts if one.id == case.id]):
                draft.conflicts = [one for one in draft.conflicts if one.id != case.id]
                raise DataError(f"both its file and an edit changed its {', '.join(fields)}; accept it by its id")
            return after.replace(source=after.source and after.source.replace(anchor=anchor))
        if not _says_the_same(relocation, section):
            if not confirmed:
                if relocation.section is section:
                    raise DataError(
                        "it was not imported, so it cannot be read again; check it, then accept it by its id"
                    )
                self._outcome.left[case.id] = (
                    "it now points to its section, which reads differently; read that, then accept it by its id"
                )
                draft.carry(relocation.old_text, section.file)
                return case.replace(source=case.source.replace(file=section.file, anchor=anchor))
            self._outcome.kept.append(case.id)
        return draft.reread(case.id, case, content_of(case)).replace(source=draft.origin(section, anchor))

    def _read_again(self, case: Case, relocation: Relocation, section: Section) -> Reading | None:
        manifest, old_file = self._draft.manifest, relocation.entry.file or ""
        if not (relocation.entry.imported and old_file in manifest.imports):
            return _read_by_convention(case, relocation, section, self._draft.sources.require(section.file))
        if (key := (old_file, section.file)) not in self._readers:
            mapping = manifest.imports[old_file]
            self._readers[key] = Reader(self._draft.sources.require(section.file), mapping).checked()
            self._draft.manifest = manifest.replace(imports={section.file: mapping} | manifest.imports)
        return self._readers[key].read(section)


def _require_inside(draft: Draft, file: str) -> None:
    """Someone else's anchor must not turn a file of yours into a case, which a run would send to a model."""
    if not draft.dataset.project.contains(file):
        raise DataError(f"{file} is outside the project, so it is read only when you import or apply it by name")


def _why_gone(relocation: Relocation, sources: Sources) -> str:
    if relocation.suggestions:
        return "no suggestion is certain; reanchor it, or retire it"
    if relocation.why == "unreadable" and (fault := sources.require(relocation.entry.file or "").fault):
        return f"{fault.place}: {fault.cause}; mend that first"
    return "its section is gone and nothing resembles it; retire it, or reanchor it"


def _says_the_same(relocation: Relocation, section: Section) -> bool:
    if section.heading and relocation.old_text is not None and relocation.section is None:
        return relocation.old_text.partition("\n")[2] == section.text.partition("\n")[2]
    return section.sha256 == relocation.entry.sha256 or (section is relocation.section and relocation.is_typography)


def _read_by_convention(case: Case, relocation: Relocation, section: Section, source: Source) -> Reading | None:
    """Read again a case that came from a proposal, in just the fields that the old text provably gave."""
    if relocation.old_text is None or section.anchor is None or section.anchor.instruction:
        return None
    try:
        if section.heading:
            old = Reader(Source("old.md", relocation.old_text.encode()), ColumnMapping())
            reader = Reader(source, ColumnMapping())
        else:
            old = Reader(Source("old.json", f"[{relocation.old_text}]".encode()), ColumnMapping())
            old = Reader(old.source, guess_mapping(old.columns(), ColumnMapping(id="")))
            reader = Reader(source, old.mapping.replace(records=parent_pointer(str(section.anchor))))
        was, now = old.read(old.sections()[0]).fields, reader.read(section)
    except CasewrightError:
        return None
    own = content_of(case) | {"rubric": [line.text for line in case.rubric]}
    given = {name for name in was if (was[name] or None) == (own.get(name) or None) or name in case.overrides}
    differing = {name for name in was.keys() | now.fields.keys() if was.get(name) != now.fields.get(name)}
    if "input" not in given or differing - given - {"class", "notes"}:
        return None
    fields = {name: now.fields.get(name) for name in given & differing - ({"class"} if section.heading else set())}
    return Reading(section, now.place, None, fields)


def cover_sections(
    dataset: Dataset, sections: Sequence[tuple[str, Anchor | None]], *, why: str | None, dry_run: bool = False
) -> RevisionReport:
    """Make a case of each uncovered section, through its file's mapping or as the section stands."""

    def build(draft: Draft) -> None:
        taken: set[str | None] = set(dataset.ids())
        for file, anchor in sections:
            _require_inside(draft, file)
            if anchor and anchor.instruction:
                raise UsageError("an instruction is no case", place=file, remedy="`dataset draft` writes cases for it.")
            section, source = draft.sources.section(file, anchor), draft.sources.require(file)
            remembered = draft.manifest.imports.get(file)
            reader = Reader(source, remembered or ColumnMapping())
            if not (remembered or section.heading):
                reader = Reader(source, ColumnMapping(records=parent_pointer(str(anchor)))).guessed()
            reading = reader.checked().read(section)
            if not reading.id:
                validated(Content.model_validate, reading.fields, reading.place)
            case_id = reading.id or new_id(reading, taken)
            if case_id in taken and dataset.case(case_id).status == "active":
                raise DataError(f"there already is a case {case_id!r}", place=reading.place, remedy="Change its id.")
            taken.add(case_id)
            before = draft.existing(case_id)
            imported = remembered is not None and section in reader.sections()
            draft.put(before, case_from_reading(draft, case_id, before, reading, imported=imported))

    return revise(dataset, build, why=why, dry_run=dry_run)


def reanchor(
    dataset: Dataset,
    case_id: str,
    anchor: Anchor | None,
    *,
    file: str | None = None,
    accept: bool = False,
    why: str | None,
    dry_run: bool = False,
) -> RevisionReport:
    """Tie a case, as it is, to a section. Unless `accept`, a drifting case goes on drifting if the text differs."""

    def build(draft: Draft) -> None:
        case = dataset.case(case_id)
        if not (name := file or (case.source and case.source.file)):
            raise UsageError("has no source yet", place=case_id, remedy="Name one with --file.")
        section = draft.sources.section(name, anchor)
        old = case.source
        origin = draft.origin(section, anchor, imported=bool(old and _stays_imported(draft, old, section)))
        if old and old.sha256 and not accept and not is_intact(draft.sources, case):
            origin = origin.replace(sha256=old.sha256)
            draft.carry(old_texts(dataset, old.file, [entry_of(case)]).get(old.sha256), section.file)
        draft.put(case, case.replace(source=origin))

    return revise(dataset, build, why=why, dry_run=dry_run)


def is_intact(sources: Sources, case: Case) -> bool:
    """Whether its anchor finds the text that the case was read from."""
    if not (case.source and (source := sources.get(case.source.file))):
        return False
    found = source.locate(case.source.anchor)
    return isinstance(found, Section) and source.has_hash(found, case.source.sha256)


def _stays_imported(draft: Draft, old: Provenance, section: Section) -> bool:
    """A mapping follows its case to another file only where it is sure to fit: the text is the same."""
    imports = draft.manifest.imports
    if old.imported and old.file in imports and old.sha256 == section.sha256:
        draft.manifest = draft.manifest.replace(imports={section.file: imports[old.file]} | imports)
        return True
    return old.imported and old.file == section.file


def ignore_sections(
    dataset: Dataset,
    sections: Sequence[tuple[str, Anchor | None]],
    *,
    why: str | None,
    drop: bool = False,
    dry_run: bool = False,
) -> list[Ignored]:
    """Record that no case should come from these sections, or take that back. Returns all that are ignored."""
    ignored: list[Ignored] = []

    def build(draft: Draft) -> None:
        ignored[:] = draft.manifest.ignored
        for file, anchor in sections:
            same = [one for one in ignored if one.file == file and _same_place(draft, file, one.anchor, anchor)]
            if drop and not same:
                remedy = choices(label(anchor), (label(one.anchor) for one in ignored if one.file == file))
                raise UsageError(f"{label(anchor)!r} is not ignored", place=file, remedy=remedy)
            ignored[:] = [one for one in ignored if one not in same]
            if not drop:
                section, rev = draft.sources.section(file, anchor), draft.manifest.revision
                spelt = draft.sources.require(file).spelt_out(anchor, section)
                ignored.append(Ignored(file=file, anchor=spelt, why=why or "", rev=rev, sha256=section.sha256))
            draft.files_to_settle.add(file)
        draft.manifest = draft.manifest.replace(ignored=tuple(ignored))

    revise(dataset, build, why="no longer ignored" if drop else why, dry_run=dry_run)
    return ignored


def _same_place(draft: Draft, file: str, one: Anchor | None, other: Anchor | None) -> bool:
    source = draft.sources.get(file)
    found = source.locate(one) if source else "no file"
    return one == other or (source is not None and not isinstance(found, str) and found is source.locate(other))
