"""Saying by hand which section a case comes from, or that none should."""

from collections.abc import Sequence
from pathlib import Path

from casewright.base.errors import UsageError, choices
from casewright.dataset.manifest import Ignored
from casewright.dataset.revising import Draft, Report, revise
from casewright.dataset.store import Dataset
from casewright.sources.anchors import Anchor, label


def reanchor(
    dataset: Dataset,
    case_id: str,
    anchor: Anchor | None,
    *,
    file: str | None = None,
    why: str | None,
    dry_run: bool = False,
) -> Report:
    def build(draft: Draft) -> None:
        case = dataset.case(case_id)
        if not (name := file or (case.source and case.source.file)):
            raise UsageError("has no source yet", place=case_id, remedy="Name one with --file.")
        section = draft.sources.section(dataset.project.relative(Path(name)), anchor)
        imported = bool(case.source and case.source.imported and case.source.file == section.file)
        draft.put(case, case.replace(source=draft.origin(section, anchor, imported=imported)))

    return revise(dataset, build, why=why, dry_run=dry_run)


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
        for name, anchor in sections:
            file = dataset.project.relative(Path(name))
            same = [one for one in ignored if one.file == file and _same_place(draft, file, one.anchor, anchor)]
            if drop and not same:
                remedy = choices(label(anchor), (label(one.anchor) for one in ignored if one.file == file))
                raise UsageError(f"{label(anchor)!r} is not ignored", place=file, remedy=remedy)
            ignored[:] = [one for one in ignored if one not in same]
            if not drop:
                sha256 = draft.sources.section(file, anchor).sha256
                ignored.append(
                    Ignored(file=file, anchor=anchor, why=why or "", rev=draft.manifest.revision, sha256=sha256)
                )
            draft.files_to_settle.add(file)
        draft.manifest = draft.manifest.replace(ignored=tuple(ignored))

    revise(dataset, build, why="no longer ignored" if drop else why, dry_run=dry_run)
    return ignored


def _same_place(draft: Draft, file: str, one: Anchor | None, other: Anchor | None) -> bool:
    source = draft.sources.get(file)
    found = source.locate(one) if source else "no file"
    return one == other or (source is not None and not isinstance(found, str) and found is source.locate(other))
