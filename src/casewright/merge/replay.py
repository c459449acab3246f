"""The other side's revisions and notes, put after ours. No I/O."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TypeVar

from casewright.dataset.case import Case
from casewright.dataset.store.changes import PlannedChange, differences, ids_by_effect, plan_change, rehashing
from casewright.dataset.store.history import Change, Note
from casewright.dataset.store.manifest import Manifest
from casewright.dataset.store.side import Identity, Side, identity
from casewright.files.authors import Author
from casewright.merge.cases import CaseMerge, ChosenSide, MergeConflict

K = TypeVar("K")
V = TypeVar("V")
HAND_EDITS = "Adopt edits that were made by hand"


@dataclass(frozen=True)
class Merged:
    side: Side
    replayed: dict[int, int]
    """Each of their revisions that we lacked, with its number here."""
    notes: int
    conflicts: list[MergeConflict]
    """Those that nobody has settled. While there are any, `side` must not be written."""
    is_partial: bool = False
    """`side` has only the cases that the merge concerns."""


def replay(
    ours: Side,
    theirs: Side,
    base: Side,
    choose: Callable[[MergeConflict], ChosenSide | None],
    known: Collection[Identity] = (),
) -> Merged:
    """What `base` has, or is `known`, is left behind: a cherry-pick takes one commit's rows and no earlier ones."""
    wanted = theirs.identities() - ours.identities() - base.identities() - set(known)
    new = [revision for revision in theirs.revisions if identity(revision) in wanted]
    replayed = {revision.rev: number for number, revision in enumerate(new, ours.manifest.revision + 1)}
    held = {identity(revision): revision.rev for revision in ours.revisions}
    numbers = {one.rev: held[identity(one)] for one in theirs.revisions if identity(one) in held} | replayed
    side = Side(ours.manifest, list(ours.revisions), dict(ours.logs), dict(ours.cases))
    planned, conflicts, notes = defaultdict[int, list[PlannedChange]](list), [], 0
    for case_id, log in theirs.logs.items():
        own = {identity(row) for row in log if (case_id, *identity(row)) in wanted}
        own -= {identity(row) for row in log if isinstance(row, Change) and row.rev not in replayed}
        merge = CaseMerge(case_id, ours.history(case_id), theirs.history(case_id), own)
        if merge.case and (filed := ours.cases.get(case_id)) and not differences(merge.case, filed):
            merge.case = filed.replace(rev=merge.case.rev)  # The file may have keys that no log records.
        for conflict in merge.conflicts:
            if (choice := choose(conflict)) == "theirs":
                merge.followed.add(conflict.path)
            conflicts += [] if choice else [conflict]
        rows, changes = merge.rows(numbers)
        notes += sum(isinstance(row, Note) for row in rows)
        for change in changes:
            planned[change.case.rev].append(change)
        if merge.case:
            side.logs[case_id] = [*merge.our_rows(), *rows]
            side.cases[case_id] = _with_hash(merge.case, *(one.cases.get(case_id) for one in (ours, theirs, base)))
    side.revisions += [one.replace(rev=replayed[one.rev], **ids_by_effect(planned[replayed[one.rev]])) for one in new]
    for name in ours.sections | theirs.sections:
        texts = (*ours.sections.get(name, ()), *theirs.sections.get(name, ()))
        side.sections[name] = list({text.sha256: text for text in texts}.values())
    files = {change.case.source.file for changes in planned.values() for change in changes if change.case.source}
    side.manifest = _manifest(ours.manifest, theirs.manifest, base.manifest, files, numbers)
    side.manifest = side.manifest.replace(
        revision=ours.manifest.revision + len(new), version=max(ours.manifest.version, theirs.manifest.version)
    )
    return Merged(side, replayed, notes, conflicts)


def _with_hash(case: Case, *versions: Case | None) -> Case:
    """The section's hash from whichever side read it again; ours if both did, so that drift shows the rest."""
    if case.source is None:
        return case
    place = case.source.file, case.source.anchor
    ours, theirs, base = (
        one.source.sha256 if one and one.source and (one.source.file, one.source.anchor) == place else None
        for one in versions
    )
    return case.replace(
        source=case.source.replace(sha256=(theirs if ours in (None, base) else ours) or ours or case.source.sha256)
    )


def _three_way(ours: Mapping[K, V], theirs: Mapping[K, V], base: Mapping[K, V]) -> dict[K, V]:
    chosen = {key: (theirs if ours.get(key) == base.get(key) else ours).get(key) for key in {**ours, **theirs}}
    return {key: value for key, value in chosen.items() if value is not None}


def _manifest(
    ours: Manifest, theirs: Manifest, base: Manifest, files: set[str], numbers: Mapping[int, int]
) -> Manifest:
    sources = _three_way(ours.sources, theirs.sources, base.sources)
    doubtful = files | {file for file in sources if ours.sources.get(file) != theirs.sources.get(file)}
    places = [{(one.file, str(one.anchor)): one for one in side.ignored} for side in (ours, theirs, base)]
    ignored = _three_way(*places).values()
    return ours.replace(
        sources={file: one.replace(pending=True) if file in doubtful else one for file, one in sources.items()},
        ignored=tuple(
            one if one in ours.ignored else one.replace(rev=numbers.get(one.rev, one.rev)) for one in ignored
        ),
        imports=_three_way(ours.imports, theirs.imports, base.imports),
        updated_at=max(ours.updated_at or "", theirs.updated_at or "") or None,
    )


def adopt_hand_edits(side: Side, at: str, by: Author, why: str = HAND_EDITS, *, with_hashes: bool = False) -> None:
    """Give a revision to each case that differs from its log, since only what is in a log is replayed.

    `with_hashes`, a section's hash counts as a difference too, as it must when an acceptance is taken back.
    """
    number, changes = side.manifest.revision + 1, []
    for case_id, case in side.cases.items():
        logged = side.history(case_id).at(number)
        if change := plan_change(logged, case, number, rehashing(logged, case) if with_hashes else ()):
            changes.append(change)
    if changes:
        side.revise(changes, at, by, why)
