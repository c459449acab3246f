"""Histories that git has spoilt: two branches in one file, rows cut out, or half of a revision brought in. No I/O."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from casewright.dataset.case import Case
from casewright.dataset.store.changes import PlannedChange, differences, ids_by_effect
from casewright.dataset.store.history import Change, LogRow
from casewright.dataset.store.manifest import RevisionRow
from casewright.dataset.store.side import Identity, Side, identity
from casewright.files.authors import Author
from casewright.merge.replay import adopt_hand_edits, replay

IN_PART = " (in part)"


def repair_history(mixed: Side) -> tuple[Side, Side]:
    """Two branches from files that hold both, when git no longer says which they were.

    Ours is the first run of rising numbers. Theirs is the rest, with any change that no revision lists.
    """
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


def unlogged(side: Side) -> list[tuple[RevisionRow, str]]:
    """Each case that a revision lists, and whose log knows nothing of it."""
    logged = {(row.rev, row.why, case_id) for case_id in side.logs for row in side.history(case_id).changes}
    return [
        (one, case_id) for one in side.revisions for case_id in one.ids if (one.rev, one.why, case_id) not in logged
    ]


def oddity(side: Side) -> str | None:
    """The first way in which the revisions, the logs, the cases and the manifest disagree."""
    for revision, case_id in unlogged(side):
        return f"revision {revision.rev} lists {case_id}, whose log does not have it"
    for revision in unlisted(side, side.revisions):
        return f"the log of {revision.ids[0]} has a revision {revision.rev} that the history does not list"
    for number, revision in enumerate(side.revisions, 1):
        if revision.rev != number:
            return f"revision {number} is missing"
    if side.manifest.revision != len(side.revisions):
        return f"the manifest is at revision {side.manifest.revision}, and the history at {len(side.revisions)}"
    for case_id, case in side.cases.items():
        if (last := _latest(side, case_id)) and last.rev != case.rev and not differences(last, case):
            return f"{case_id} says that it is at revision {case.rev}, and its log at {last.rev}"
    return None


def _latest(side: Side, case_id: str) -> Case | None:
    return next((row.case for row in reversed(side.history(case_id).changes)), None)


def lost_changes(earlier: Side, now: Side) -> dict[str, list[Change]]:
    """By case. A row is known here by its time and author, since `straightened` may add to its reason."""
    held = {(case_id, row.at, str(row.by)) for case_id in now.logs for row in now.history(case_id).changes}
    changes = {case_id: earlier.history(case_id).changes for case_id in earlier.logs}
    lost = {key: [row for row in rows if (key, row.at, str(row.by)) not in held] for key, rows in changes.items()}
    return {case_id: rows for case_id, rows in lost.items() if rows}


def taken_back(side: Side, cases: dict[str, Case | None], why: str, at: str, by: Author) -> Side:
    """The side with one more revision, which gives these cases. One that is to be gone is retired."""
    wanted = {
        key: case or last.replace(status="retired") for key, case in cases.items() if (last := _latest(side, key))
    }
    logs = {case_id: list(rows) for case_id, rows in side.logs.items()}
    after = replace(side, revisions=list(side.revisions), logs=logs, cases=wanted)
    adopt_hand_edits(after, at, by, why, with_hashes=True)
    return replace(after, cases=side.cases | after.cases)


def restored(earlier: Side, now: Side, at: str, by: Author) -> Side:
    """The earlier history whole, then a revision that does what cutting it did, then whatever was done since."""
    earlier, lost = straightened(earlier), lost_changes(earlier, now)
    known, then = earlier.identities(), dict[str, Case | None]()
    for case_id in lost:
        changes = now.history(case_id).changes
        shared = [row.case for row in changes if (case_id, *identity(row)) in known]
        then[case_id] = (
            now.cases.get(case_id) if shared and len(shared) == len(changes) else next(reversed(shared), None)
        )
    numbers = ", ".join(map(str, sorted({row.rev for rows in lost.values() for row in rows})))
    ours = taken_back(earlier, then, f"Take back what git cut out of revision {numbers}", at, by)
    # The settings are today's: an import or an ignored section that was taken back stays so.
    ours.manifest = now.manifest.replace(revision=ours.manifest.revision)
    theirs = _listed(now)
    return _with_files(replay(ours, theirs, Side(now.manifest), lambda _: "theirs").side, now, but=lost)


def straightened(side: Side) -> Side:
    """With revisions that list just what the logs hold, numbered without a gap."""
    if not oddity(side):
        return side
    theirs = _listed(side, in_part=IN_PART)
    sound = next((n for n, one in enumerate(theirs.revisions) if one.rev != n + 1), len(theirs.revisions))
    logs = {
        case_id: [row for row in rows if (row.rev if isinstance(row, Change) else row.case_rev) <= sound]
        for case_id, rows in theirs.logs.items()
    }
    ours = Side(side.manifest.replace(revision=sound), theirs.revisions[:sound], logs, side.cases)
    return _with_files(replay(ours, theirs, Side(side.manifest), lambda _: "theirs").side, side)


def _listed(side: Side, in_part: str = "") -> Side:
    """Revisions cut down to the changes that the logs hold, with one for each change that had none.

    What is left of another branch's revision gets another reason, so that a later merge still brings all of it.
    """
    absent = defaultdict(set)
    for revision, case_id in unlogged(side):
        absent[revision.rev].add(case_id)
    revisions, edits = dict[int, RevisionRow](), dict[tuple[int, str], dict[str, object]]()
    for one in side.revisions:
        if one.rev not in absent:
            revisions[one.rev] = one
        elif set(one.ids) - absent[one.rev]:
            edits[one.rev, one.why] = {"why": one.why + in_part}
            revisions[one.rev] = relisted(one, dict.fromkeys(absent[one.rev])).replace(why=one.why + in_part)
    for one in unlisted(side, side.revisions):
        number = max(revisions) + 1 if one.rev in revisions else one.rev
        edits[one.rev, one.why] = {"rev": number}
        revisions[number] = one.replace(rev=number)

    def edited(row: LogRow) -> LogRow:
        return row.replace(**edits.get((row.rev, row.why), {})) if isinstance(row, Change) else row

    logs = {case_id: list(map(edited, rows)) for case_id, rows in side.logs.items()}
    return replace(side, revisions=[revisions[number] for number in sorted(revisions)], logs=logs)


def relisted(revision: RevisionRow, ids: Mapping[str, str | None]) -> RevisionRow:
    """With these cases under other ids, or for None not at all."""
    lists = {name: getattr(revision, name) for name in ("added", "updated", "retired", "restored", "restarted")}
    return revision.replace(**{name: [new for one in old if (new := ids.get(one, one))] for name, old in lists.items()})


def _with_files(mended: Side, before: Side, but: Collection[str] = ()) -> Side:
    """Case files stay as they are, with any edits by hand, but for their numbers."""
    for case_id, case in before.cases.items():
        if case_id not in but and (last := _latest(mended, case_id)):
            mended.cases[case_id] = case.replace(rev=last.rev, question_rev=last.question_rev)
    return mended
