"""Making a revision. Every write to the cases goes through `revise`."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError, UsageError
from casewright.base.progress import Progress, unwatched
from casewright.base.text import counted
from casewright.dataset.case import CONTENT_FIELDS, MODEL_WRITTEN, Case, Provenance, RubricLine
from casewright.dataset.content import Content, content_of, media_hashes, number_rubric
from casewright.dataset.drift.coverage import SourceCoverage, first_outline, note_gains, review_file
from casewright.dataset.revisions.answers import copies_of_answer, following
from casewright.dataset.revisions.three_way import ContentFields, ImportConflict
from casewright.dataset.store.changes import (
    FieldChange,
    PlannedChange,
    differences,
    ids_by_effect,
    plan_change,
    rehashing,
)
from casewright.dataset.store.collation import collation_key
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import case_file, log_file
from casewright.dataset.store.index import Entry, entry_of
from casewright.dataset.store.manifest import MANIFEST, REVISIONS, Manifest, RevisionRow, SourceState
from casewright.dataset.store.snapshots import kept_outline, kept_texts, snapshot_writes
from casewright.dataset.store.sources import sources_of
from casewright.files.authors import current_author, now
from casewright.files.formats.documents import pretty
from casewright.files.formats.models import RESTORE_IT, validated
from casewright.files.storage import transactions
from casewright.sources.anchors import Anchor
from casewright.sources.source import Section

GITIGNORE = b".casewright.lock\n.lock\n.pending/\n"


@dataclass(frozen=True)
class RevisionReport:
    """What a write did, or would do."""

    dry_run: bool
    revision: int
    changes: list[PlannedChange]
    refreshed: list[str]
    """Cases whose section has a new hash, and that are otherwise the same."""
    unchanged: int
    overridden: dict[str, list[str]] = field(default_factory=dict)
    """For each case, the fields in which an override was kept over what the source now says."""
    edits_kept: dict[str, list[str]] = field(default_factory=dict)
    """For each case, the fields that were edited by hand and stay so, since the source has not changed them."""
    conflicts: list[ImportConflict] = field(default_factory=list)
    needs_whole: bool = False
    """It would retire more cases than it keeps, so only a dry run gets this far."""

    @property
    def lists(self) -> dict[str, list[str]]:
        refreshed = set(self.refreshed)
        return ids_by_effect([one for one in self.changes if one.case.id not in refreshed])

    @property
    def unchecked(self) -> int:
        """New cases with an expected answer that nothing compares an output with."""
        return sum(one.op == "add" and bool(one.case.expected) and not one.case.lines for one in self.changes)

    @property
    def held_back(self) -> dict[str, list[str]]:
        """Why, for each case that it wrote and that runs will leave out."""
        cases = (one.case for one in self.changes if one.case.status == "active")
        return {case.id: list(holds.values()) for case in cases if (holds := case.holds)}

    def to_json(self) -> dict[str, Any]:
        report = {"dryRun": self.dry_run, "revision": self.revision, **self.lists}
        report |= {"refreshed": self.refreshed, "unchanged": self.unchanged}
        if held := self.held_back:
            report["heldBack"] = held
        if self.overridden:
            report["overridden"] = self.overridden
        if self.edits_kept:
            report["editsKept"] = self.edits_kept
        if self.conflicts:
            report["editConflicts"] = [conflict.to_json() for conflict in self.conflicts]
        if self.needs_whole:
            report["needsWhole"] = True
        if self.dry_run:
            report["changes"] = [{"id": one.case.id, "op": one.op, "changes": one.changes} for one in self.changes]
        return report


class Draft:
    """A revision being put together. Nothing is written until it is whole."""

    def __init__(self, dataset: Dataset, manifest: Manifest) -> None:
        self.dataset = dataset
        self.manifest = manifest
        self.sources = sources_of(dataset)
        self.edits: dict[str, tuple[Case | None, Case]] = {}
        self.sections: list[Section] = []
        self.files_to_settle: set[str] = set()
        self.overridden: dict[str, list[str]] = {}
        self.edits_kept: dict[str, list[str]] = {}
        self.conflicts: list[ImportConflict] = []
        self.read: dict[str, ContentFields] = {}
        """What its file gave, for each case that an import has read again."""
        self.objection: UsageError | None = None
        self.kept_texts = cache(partial(kept_texts, dataset))

    @cached_property
    def entries(self) -> list[Entry]:
        return self.dataset.entries()

    @cached_property
    def _ids_by_folded(self) -> dict[str, str]:
        return {case_id.lower(): case_id for case_id in self.dataset.ids()}

    @cached_property
    def _revisions(self) -> dict[int, RevisionRow]:
        return {row.rev: row for row in self.dataset.revisions()}

    def revised_in(self, revision: int) -> list[str]:
        """The cases that a revision added or updated."""
        row = self._revisions.get(revision)
        return row.added + row.updated if row else []

    def object_to_retiring(self, retired: int, kept: int, place: str | Path, otherwise: str) -> None:
        """To retire most cases by not naming them is seldom what anyone means."""
        if retired > kept:
            cause = f"would retire {counted(retired, 'case')} that it does not hold, and keep {kept:,}"
            remedy = f"Nothing was written. {otherwise} To retire them, add --whole."
            self.objection = UsageError(cause, place=place, remedy=remedy)

    def existing(self, case_id: str) -> Case | None:
        """The case with this id, or None when the id is free to take."""
        folded = case_id.lower()
        twin = self._ids_by_folded.get(folded)
        if twin is None:
            self._ids_by_folded[folded] = case_id
            return None
        if twin != case_id:
            cause = f"the ids {case_id!r} and {twin!r} differ only by case, and would be one file on macOS or Windows"
            raise DataError(cause, remedy="Use the same spelling, or another id.")
        return self.dataset.find(case_id)

    def origin(self, section: Section, anchor: Anchor | None, *, imported: bool = False) -> Provenance:
        """Record that a case has been read from this section as it is now."""
        self.sections.append(section)
        self.files_to_settle.add(section.file)
        anchor = self.sources.require(section.file).spelt_out(anchor, section)
        return Provenance(file=section.file, anchor=anchor, sha256=section.sha256, imported=imported)

    def carry(self, old_text: str | None, file: str) -> None:
        """The text that a case was read from follows it to its new file, so that its diff can still be shown."""
        if old_text is not None:
            self.sections.append(Section(file, None, old_text))

    def rewritten(self, case_id: str, before: Case | None, fields: dict[str, Any], **more: Any) -> Case:
        """The case with all of its content replaced by `fields`. Its other fields stay, unless they are in `more`."""
        content = validated(Content.model_validate, fields, case_id)
        rubric = number_rubric(content.rubric, before.rubric if before else None, lambda: self._past(before))
        same_input = before and before.input == content.input
        media = before.media if before and same_input else media_hashes(content.input, self.dataset.project)
        rev = before.rev if before else self.manifest.revision + 1
        return content.as_case(before, id=case_id, rev=rev, rubric=rubric, media=media, **more)

    def reread(self, case_id: str, before: Case | None, fields: dict[str, Any], **more: Any) -> Case:
        """As `rewritten`, for content that a source gives: overrides hold, and media is hashed afresh."""
        case = self.rewritten(case_id, before, fields, **more)
        if before and before.overrides:
            own, proposed = content_of(before), content_of(case)
            held = [name for name in before.overrides if name in CONTENT_FIELDS]
            if differing := [name for name in held if own.get(name) != proposed.get(name)]:
                self.overridden[case_id] = differing
            case = self.rewritten(case_id, before, fields | {name: own.get(name) for name in held}, **more)
        if case.media:
            return case.replace(media=case.media | media_hashes(case.input, self.dataset.project))
        return case

    def _past(self, case: Case | None) -> list[RubricLine]:
        changes = self.dataset.history(case.id).changes if case else []
        return [line for change in changes for line in change.case.rubric]

    def put(self, before: Case | None, after: Case) -> None:
        if before and before.expected != after.expected and after.checks:
            after = self._following_its_answer(before, after)
        if before and MODEL_WRITTEN in before.tags and MODEL_WRITTEN not in after.tags:
            after = after.replace(tags=(*after.tags, MODEL_WRITTEN))
        self.edits[after.id] = before, after
        if before is None or (before.status, before.source) != (after.status, after.source):
            self.files_to_settle |= {case.source.file for case in (before, after) if case and case.source}

    def _following_its_answer(self, before: Case, after: Case) -> Case:
        versions = [*(change.case for change in self.dataset.history(before.id).changes), before]
        copies = copies_of_answer(versions, self.manifest.imports)
        checks = [check.to_json() for check in after.checks]
        stale = [one for one in checks if one in copies and one.get("value") != after.expected]
        followed = [following(one, after.expected) if one in stale else one for one in checks]
        return self.rewritten(after.id, after, content_of(after) | {"checks": followed}) if stale else after


def revise(
    dataset: Dataset,
    build: Callable[[Draft], None],
    *,
    why: str | None,
    dry_run: bool = False,
    create: bool = False,
    progress: Progress = unwatched,
) -> RevisionReport:
    """Let `build` fill a draft from the dataset as it is under the lock, and write it all or not at all."""
    if not dry_run and not (why and why.strip()):
        raise UsageError("every change to the dataset needs a reason", remedy='Add --why "what changed".')

    def plan() -> tuple[Draft, RevisionReport]:
        dataset.require_consistent()
        draft = Draft(dataset, _starting_manifest(dataset, create))
        build(draft)
        if draft.objection and not dry_run:
            raise draft.objection
        return draft, _report(draft, dry_run)

    if dry_run:
        return dataset.read(plan)[1]
    # A first write is planned before the folder is made, so that a refusal leaves nothing behind.
    first = None if dataset.exists else plan()
    with dataset.writing():
        draft, report = first if first and not dataset.exists else plan()
        transactions.commit(dataset.folder, _writes(draft, report, why or "", progress))
    return report


def _starting_manifest(dataset: Dataset, create: bool) -> Manifest:
    if dataset.exists or not create:
        return dataset.manifest()
    if dataset.ids():
        raise DataError("is missing, though there are cases", place=dataset.folder / MANIFEST, remedy=RESTORE_IT)
    return Manifest.empty()


def _report(draft: Draft, dry_run: bool) -> RevisionReport:
    number = draft.manifest.revision + 1
    changes, refreshed, unchanged = [], [], 0
    for before, after in draft.edits.values():
        rehashed = rehashing(before, after)
        if change := plan_change(before, after, number, rehashed):
            changes.append(_with_hand_edits(draft.dataset, change, rehashed) if before else change)
        if before and before.source != after.source and not differences(before, after):
            refreshed.append(after.id)
        elif not change:
            unchanged += 1
    kept = draft.overridden, draft.edits_kept, draft.conflicts, bool(draft.objection)
    return RevisionReport(dry_run, number if changes else number - 1, changes, refreshed, unchanged, *kept)


def _with_hand_edits(dataset: Dataset, change: PlannedChange, also: list[FieldChange]) -> PlannedChange:
    """Measured from the log, so that a revision records what was done to the file by hand instead of hiding it."""
    logged = dataset.history(change.case.id).changes
    return (logged and plan_change(logged[-1].case, change.case, change.case.rev, also)) or change


def _writes(draft: Draft, report: RevisionReport, why: str, progress: Progress) -> Iterator[tuple[str, bytes]]:
    dataset, at = draft.dataset, now()
    reviews = _reviews(draft)
    manifest = draft.manifest.replace(revision=report.revision, sources=_settled_sources(draft, reviews))
    manifest = manifest.holding(change.case for change in report.changes)
    masked = {file for file, mapping in manifest.imports.items() if mapping.masked}
    sections = [section for section in draft.sections if section.file not in masked]  # A row's own text is not masked.
    yield from snapshot_writes(dataset, sections, dict(_first_outlines(draft, reviews)))
    # All that changed in these is whether a mapping reads them, which the log does not record.
    for case_id in sorted(set(report.refreshed) - {change.case.id for change in report.changes}):
        yield case_file(case_id), pretty(draft.edits[case_id][1].to_json())
    if report.changes:
        by = current_author(dataset.project.root).to_json()
        for done, change in enumerate(report.changes, 1):
            case = change.case.to_json()
            row = {"type": "change", "rev": report.revision, "at": at, "op": change.op, "changes": change.changes}
            if change.case.id in draft.read:
                row["read"] = draft.read[change.case.id]
            yield case_file(change.case.id), pretty(case)
            yield dataset.extended(log_file(change.case.id), [row | {"why": why, "by": by, "case": case}])
            progress(done, len(report.changes))
        revision = {"rev": report.revision, "at": at, "why": why, "by": by}
        yield dataset.extended(REVISIONS, [revision | ids_by_effect(report.changes)])
    if not dataset.exists or report.refreshed or manifest != dataset.manifest():
        yield MANIFEST, pretty(manifest.replace(updated_at=at).to_json())
        if not (dataset.folder / ".gitignore").exists():
            yield ".gitignore", GITIGNORE


def _reviews(draft: Draft) -> dict[str, SourceCoverage]:
    """Each file to settle that is still followed, beside its cases as the draft leaves them."""
    if not draft.files_to_settle:
        return {}
    by_file = defaultdict(list)
    untouched = (entry for entry in draft.entries if entry.id not in draft.edits)
    for entry in (*untouched, *(entry_of(after) for _, after in draft.edits.values())):
        if entry.status == "active":
            by_file[entry.file].append(entry)
    reviews = {}
    for file in draft.files_to_settle:
        entries, ignores = by_file[file], draft.manifest.ignored_in(file)
        if (entries or ignores) and (source := draft.sources.get(file)):
            reviews[file] = review_file(source, entries, ignores, draft.manifest.imports.get(file))
            if reviews[file].headed or reviews[file].mismatched:
                note_gains(draft.dataset, draft.manifest, reviews[file], _earlier_cases(draft, file))
    return reviews


def _earlier_cases(draft: Draft, file: str) -> list[Entry]:
    return [entry for entry in draft.entries if entry.file == file and entry.status == "active"]


def _settled_sources(draft: Draft, reviews: dict[str, SourceCoverage]) -> dict[str, SourceState]:
    """A file's hash is recorded only while it vouches that drift need not look inside."""
    states = {file: state for file, state in draft.manifest.sources.items() if file not in draft.files_to_settle}
    for file, review in reviews.items():
        old, sha256 = draft.manifest.sources.get(file), review.source.sha256
        if review.is_settled:
            states[file] = (old or SourceState(sha256="")).replace(sha256=sha256, pending=False)
        elif old and old.sha256 != sha256:
            states[file] = old.replace(pending=True)
    return {file: states[file] for file in sorted(states, key=collation_key)}


def _first_outlines(draft: Draft, reviews: dict[str, SourceCoverage]) -> Iterator[tuple[str, set[str]]]:
    """Kept once for each file with headings or uncovered rows, so that no acceptance makes a new section look old."""
    for file, review in reviews.items():
        like = [*review.headed[:1], *([] if review.is_settled else review.uncovered())]
        if like and not kept_outline(draft.dataset, file):
            yield file, first_outline(draft.dataset, draft.manifest, review.source, _earlier_cases(draft, file), like)
