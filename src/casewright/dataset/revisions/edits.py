"""Changing cases by hand, and taking a revision back. No section is rehashed unasked, so no drift is hidden."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from casewright.base.errors import DataError, UsageError, choices
from casewright.base.flags import Flag
from casewright.base.omissions import name_omissions
from casewright.dataset.case import CONTENT_FIELDS, MODEL_WRITTEN, Case, CaseStatus
from casewright.dataset.content import adopt_paths, content_of, unread_in_rubric
from casewright.dataset.revisions.from_sections import last_imported
from casewright.dataset.revisions.proposals import ProposedCase, apply_cases
from casewright.dataset.revisions.revision import Draft, RevisionReport, revise
from casewright.dataset.revisions.three_way import GONE
from casewright.dataset.store import manifest
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import Change
from casewright.files.formats.models import unread, validated

SETTABLE = ("class", "complexity", "expected", "notes", "input")
"""The fields whose values are text."""


@dataclass(frozen=True)
class CaseEdit:
    """What to change

    For example: --set expected=Paris --check-add equals
    """

    set: Annotated[Mapping[str, Any], Flag(f"{', '.join(SETTABLE)}. Empty clears it.", "FIELD=VALUE")] = field(
        default_factory=dict
    )
    """Whole fields, as a proposal gives them."""
    rubric_add: Annotated[Sequence[str], Flag("rag:all adds the ready-made lines on retrieval.")] = ()
    rubric_edit: Annotated[Mapping[str, str], Flag(metavar="rN=TEXT")] = field(default_factory=dict)
    rubric_drop: Annotated[Sequence[str], Flag(metavar="rN")] = ()
    check_add: Annotated[Sequence[str | Mapping[str, object]], Flag("Or a whole check as JSON.", "TYPE[=VALUE]")] = ()
    check_drop: Annotated[Sequence[str], Flag(metavar="cN")] = ()
    var: Annotated[Mapping[str, str], Flag("Empty removes it.", "NAME=VALUE")] = field(default_factory=dict)
    tag_add: Annotated[Sequence[str], Flag(metavar="TAG")] = ()
    tag_drop: Annotated[Sequence[str], Flag(metavar="TAG")] = ()
    override: Annotated[bool, Flag("Keep these fields even when the source changes them.")] = False
    override_add: Annotated[Sequence[str], Flag("Keep this field too, as it is.", "FIELD")] = ()
    override_drop: Annotated[Sequence[str], Flag("Let the source give this field again.", "FIELD")] = ()

    def fields_for(self, case: Case) -> dict[str, Any]:
        """The new value of each field that the edit names."""
        for name in (
            name for name in (*self.set, *self.override_add, *self.override_drop) if name not in CONTENT_FIELDS
        ):
            raise UsageError(f"a case has no field {name!r}", remedy=choices(name, CONTENT_FIELDS))
        fields = dict(self.set)
        if self.rubric_edit or self.rubric_drop or self.rubric_add:
            lines = {line.id: line.text for line in case.rubric}
            case.require_lines([*self.rubric_edit, *self.rubric_drop], lines)
            kept = {key: text for key, text in (lines | dict(self.rubric_edit)).items() if key not in self.rubric_drop}
            fields["rubric"] = [*({"id": key, "text": text} for key, text in kept.items()), *self.rubric_add]
        if self.check_drop or self.check_add:
            checks = case.numbered_checks
            case.require_lines(self.check_drop, checks)
            left = {key: one.to_json() for key, one in checks.items() if key not in self.check_drop}
            of_turn = [
                [one for key, one in left.items() if case.turn_of.get(key, 0) == number]
                for number in range(len(case.dialogue.turns) + 1)
            ]
            fields["checks"] = [*of_turn[0], *self.check_add]
            if case.turn_of.keys() & set(self.check_drop):
                fields["turns"] = [
                    {"user": turn.user, "checks": own}
                    for turn, own in zip(case.dialogue.turns, of_turn[1:], strict=True)
                ]
        if self.var:
            merged = case.vars | dict(self.var)
            fields["vars"] = {name: value for name, value in merged.items() if self.var.get(name) != ""}
        if MODEL_WRITTEN in case.tags and MODEL_WRITTEN in map(str.strip, self.tag_drop):
            remedy = "To replace it with a case of your own, add that and retire this one."
            raise UsageError(f"keeps the tag {MODEL_WRITTEN} for good", place=case.id, remedy=remedy)
        if self.tag_drop or self.tag_add:
            tags = {*case.tags, *map(str.strip, self.tag_add)} - set(map(str.strip, self.tag_drop))
            fields["tags"] = list(case.tags) if tags == set(case.tags) else sorted(tags)
        return fields


def update_cases(
    dataset: Dataset,
    ids: Sequence[str],
    edits: CaseEdit | Mapping[str, CaseEdit],
    *,
    why: str | None,
    dry_run: bool = False,
    seen: Sequence[Case] = (),
) -> RevisionReport:
    """Makes one edit to all the cases, or to each the edit under its id.

    `seen` holds the cases as the editor saw them; the edit is refused if one has been revised since.
    """

    def build(draft: Draft) -> None:
        for case in seen:
            if (current := dataset.case(case.id)).rev != case.rev:
                cause = f"was changed in revision {current.rev}, after you opened it"
                raise DataError(cause, place=case.id, remedy="Open it again and repeat the edit.")
        for case in map(dataset.case, ids):
            edit = edits if isinstance(edits, CaseEdit) else edits[case.id]
            fields = edit.fields_for(case)
            after = draft.rewritten(case.id, case, content_of(case) | fields) if fields else case
            name_omissions(case.id, unread_in_rubric(fields))
            if after.input != case.input:
                after = after.replace(input=adopt_paths(after.input, dataset.project.root, dataset.project))
            overrides = {*case.overrides, *edit.override_add, *(fields if edit.override else ())} - set(
                edit.override_drop
            )
            draft.put(case, after.replace(overrides=tuple(sorted(overrides))))

    return revise(dataset, build, why=why, dry_run=dry_run)


def add_case(dataset: Dataset, fields: dict[str, Any], *, why: str | None, dry_run: bool = False) -> RevisionReport:
    """Add one case, given as in a proposal, under an id that is not yet taken."""
    return add_cases(dataset, [fields], why=why, dry_run=dry_run)


def add_cases(
    dataset: Dataset, cases: Sequence[dict[str, Any]], *, why: str | None, dry_run: bool = False
) -> RevisionReport:
    """In one revision."""
    new: dict[str, ProposedCase] = {}
    for fields in cases:
        proposed = validated(ProposedCase.model_validate, fields, "the new case")
        name_omissions("the new case", unread(fields, proposed))
        if proposed.id in new or dataset.find(proposed.id):
            raise DataError(f"there already is a case {proposed.id!r}", remedy="Choose another id.")
        new[proposed.id] = proposed
    return apply_cases(dataset, list(new.values()), dataset.project.root / "new case", why=why, dry_run=dry_run)


def set_status(
    dataset: Dataset, ids: Sequence[str], status: CaseStatus, *, why: str | None, dry_run: bool = False
) -> RevisionReport:
    def build(draft: Draft) -> None:
        for case in map(dataset.case, ids):
            draft.put(case, case.replace(status=status))

    return revise(dataset, build, why=why, dry_run=dry_run)


def undo_revision(dataset: Dataset, revision: int, *, why: str | None, dry_run: bool = False) -> RevisionReport:
    """Put a revision's cases back as they were before it, in a new revision. Added cases are retired."""

    def build(draft: Draft) -> None:
        made = next((one for one in dataset.revisions() if one.rev == revision), None)
        if made is None:
            raise UsageError(f"there is no revision {revision}", remedy="`casewright dataset log` lists them.")
        for case in map(dataset.case, made.ids):
            history = dataset.history(case.id)
            after, earlier = history.at(revision), history.at(revision - 1)
            if after is None or (content_of(after), after.status) != (content_of(case), case.status):
                cause = f"was changed again in revision {case.rev}"
                raise DataError(cause, place=case.id, remedy="Undo that revision first.")
            if earlier and _read_from(earlier) == _read_from(after):
                earlier = earlier.replace(source=case.source)  # Keep a move or an acceptance made since.
            _unread(draft, case, [row for row in history.changes if row.rev <= revision])
            draft.put(case, earlier or case.replace(status="retired"))

    return revise(dataset, build, why=why, dry_run=dry_run)


def _unread(draft: Draft, case: Case, changes: Sequence[Change]) -> None:
    """To take back an import is no edit, so the next import may make the same change again."""
    *earlier, undone = changes
    if case.source and case.source.imported and (undone.op == "add" or undone.read is not None):
        is_gone = not earlier or earlier[-1].case.status == "retired"
        mapping = draft.manifest.imports.get(case.source.file, manifest.ColumnMapping())
        draft.read[case.id] = GONE if is_gone else last_imported(draft, earlier[-1].case, earlier, mapping)


def _read_from(case: Case) -> object:
    return case.source and (case.source.file, case.source.anchor, case.source.sha256)
