"""Telling two branches apart in files that hold both, when git no longer says which they were. No I/O."""

from collections.abc import Collection

from casewright.dataset.merge.side import Identity, Side, identity
from casewright.dataset.store.changes import PlannedChange, ids_by_effect
from casewright.dataset.store.history import Change, LogRow
from casewright.dataset.store.manifest import RevisionRow


def untangle(mixed: Side) -> tuple[Side, Side]:
    """Ours is the first run of rising numbers. Theirs is the rest, with any change that no revision lists."""
    revisions = list({identity(revision): revision for revision in mixed.revisions}.values())
    end = next((n for n in range(1, len(revisions)) if revisions[n].rev <= revisions[n - 1].rev), len(revisions))
    ours, theirs = revisions[:end], revisions[end:] + unlisted(mixed, revisions)
    fork = min((revision.rev for revision in theirs), default=mixed.manifest.revision + 1)
    shared = [revision for revision in ours if revision.rev < fork]
    theirs = shared + sorted(theirs, key=lambda revision: revision.rev)
    their_own = {identity(revision) for revision in theirs[len(shared) :]}
    return _only(mixed, ours, their_own, is_theirs=False), _only(mixed, theirs, their_own, is_theirs=True)


def unlisted(mixed: Side, revisions: list[RevisionRow]) -> list[RevisionRow]:
    listed = {(one.rev, one.why, case_id) for one in revisions for case_id in one.ids}
    orphans: dict[Identity, list[Change]] = {}
    for case_id in mixed.logs:
        for change in mixed.history(case_id).changes:
            if (change.rev, change.why, case_id) not in listed:
                orphans.setdefault(identity(change), []).append(change)
    return [
        RevisionRow(
            rev=rows[0].rev,
            at=rows[0].at,
            why=rows[0].why,
            by=rows[0].by,
            **ids_by_effect([PlannedChange(row.case, row.op, row.changes, restarts=False) for row in rows]),
        )
        for rows in orphans.values()
    ]


def _only(mixed: Side, revisions: list[RevisionRow], their_own: Collection[Identity], *, is_theirs: bool) -> Side:
    numbers = {revision.rev for revision in revisions if identity(revision) not in their_own}
    side = Side(
        mixed.manifest.replace(revision=revisions[-1].rev if revisions else 0), revisions, sections=mixed.sections
    )
    for case_id, log in mixed.logs.items():
        rows, versions = list[LogRow](), dict[tuple[int, str | None], bool]()
        for row in log:
            if isinstance(row, Change):
                theirs = identity(row) in their_own
                versions[row.rev, row.case.fingerprint] = versions[row.rev, None] = theirs
                keeps = is_theirs if theirs else row.rev in numbers
            else:  # A note goes with the version that it saw.
                keeps = versions.get((row.case_rev, row.fingerprint), False) == is_theirs
            rows += [row] if keeps else []
        side.logs[case_id] = rows
        if case_id in mixed.cases:
            side.cases[case_id] = mixed.cases[case_id]
    return side
