"""Saying by hand which section a case comes from, or that none should."""

from collections.abc import Sequence

from casewright.base.errors import UsageError, choices
from casewright.dataset.case import Case, Provenance
from casewright.dataset.revisions.revision import Draft, RevisionReport, revise
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.entries import entry_of
from casewright.dataset.store.manifest import Ignored
from casewright.dataset.store.snapshots import old_texts
from casewright.sources.anchors import Anchor, label
from casewright.sources.source import Section, Sources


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
