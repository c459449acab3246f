"""Changing cases by hand. Nothing here rehashes a section unasked, so an edit never hides drift."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError, UsageError, choices
from casewright.base.models import validated
from casewright.dataset.case import CONTENT_FIELDS, Case, Status
from casewright.dataset.content import content_of
from casewright.dataset.manifest import Ignored
from casewright.dataset.media import adopt_paths
from casewright.dataset.proposals import ProposedCase, apply_cases
from casewright.dataset.revising import Draft, Report, revise
from casewright.dataset.store import Dataset
from casewright.sources.anchors import Anchor, label


@dataclass(frozen=True)
class Edit:
    set: Mapping[str, Any] = field(default_factory=dict)
    """Whole fields, as a proposal gives them. None clears one."""
    rubric_edit: Mapping[str, str] = field(default_factory=dict)
    rubric_drop: Sequence[str] = ()
    rubric_add: Sequence[str] = ()
    check_drop: Sequence[str] = ()
    check_add: Sequence[Any] = ()
    vars: Mapping[str, str] = field(default_factory=dict)
    """An empty value removes the variable."""
    tag_drop: Sequence[str] = ()
    tag_add: Sequence[str] = ()
    override: bool = False
    """Keep every field that this edit names through later readings of the source."""
    override_drop: Sequence[str] = ()

    def fields_for(self, case: Case) -> dict[str, Any]:
        """The new value of each field that the edit names."""
        for name in (*self.set, *self.override_drop):
            if name not in CONTENT_FIELDS:
                raise UsageError(f"a case has no field {name!r}", remedy=choices(name, CONTENT_FIELDS))
        fields = dict(self.set)
        if self.rubric_edit or self.rubric_drop or self.rubric_add:
            lines = {line.id: line.text for line in case.rubric}
            require_lines(case, [*self.rubric_edit, *self.rubric_drop], lines)
            kept = {key: text for key, text in (lines | dict(self.rubric_edit)).items() if key not in self.rubric_drop}
            fields["rubric"] = [*({"id": key, "text": text} for key, text in kept.items()), *self.rubric_add]
        if self.check_drop or self.check_add:
            checks = case.numbered_checks
            require_lines(case, self.check_drop, checks)
            fields["checks"] = [
                *(one.to_json() for key, one in checks.items() if key not in self.check_drop),
                *self.check_add,
            ]
        if self.vars:
            merged = case.vars | dict(self.vars)
            fields["vars"] = {name: value for name, value in merged.items() if self.vars.get(name) != ""}
        if self.tag_drop or self.tag_add:
            tags = {*case.tags, *map(str.strip, self.tag_add)} - set(map(str.strip, self.tag_drop))
            fields["tags"] = list(case.tags) if tags == set(case.tags) else sorted(tags)
        return fields


def require_lines(case: Case, wanted: Sequence[str], lines: Mapping[str, object]) -> None:
    for line_id in wanted:
        if line_id not in lines:
            raise UsageError(f"has no line {line_id!r}", place=case.id, remedy=choices("", lines))


def update_cases(
    dataset: Dataset,
    ids: Sequence[str],
    edit: Edit,
    *,
    why: str | None,
    dry_run: bool = False,
    seen: Sequence[Case] = (),
) -> Report:
    """`seen` holds the cases as the editor saw them; the edit is refused if one has been revised since."""

    def build(draft: Draft) -> None:
        refuse_if_stale(dataset, seen)
        for case in map(dataset.case, ids):
            fields = edit.fields_for(case)
            after = draft.rewritten(case.id, case, content_of(case) | fields)
            if after.input != case.input:
                after = after.replace(input=adopt_paths(after.input, dataset.project.root, dataset.project))
            overrides = {*case.overrides, *(fields if edit.override else ())} - set(edit.override_drop)
            draft.put(case, after.replace(overrides=tuple(sorted(overrides))))

    return revise(dataset, build, why=why, dry_run=dry_run)


def refuse_if_stale(dataset: Dataset, seen: Sequence[Case]) -> None:
    for case in seen:
        if (current := dataset.case(case.id)).rev != case.rev:
            cause = f"was changed in revision {current.rev}, after you opened it"
            raise DataError(cause, place=case.id, remedy="Open it again and repeat the edit.")


def add_case(dataset: Dataset, fields: dict[str, Any], *, why: str | None, dry_run: bool = False) -> Report:
    """Add one case, given as in a proposal, under an id that is not yet taken."""
    proposed = validated(ProposedCase.model_validate, fields, "the new case")
    if dataset.find(proposed.id):
        raise DataError(f"there already is a case {proposed.id!r}", remedy="Choose another id.")
    return apply_cases(dataset, [proposed], dataset.project.root / "new case", why=why, dry_run=dry_run)


def set_status(
    dataset: Dataset, ids: Sequence[str], status: Status, *, why: str | None, dry_run: bool = False
) -> Report:
    def build(draft: Draft) -> None:
        for case in map(dataset.case, ids):
            draft.put(case, case.replace(status=status))

    return revise(dataset, build, why=why, dry_run=dry_run)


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


def undo_revision(dataset: Dataset, revision: int, *, why: str | None, dry_run: bool = False) -> Report:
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
            if earlier and _address(earlier) == _address(case) and _hash(earlier) == _hash(after):
                earlier = earlier.replace(source=case.source)  # Keep a hash that was refreshed since.
            draft.put(case, earlier or case.replace(status="retired"))

    return revise(dataset, build, why=why, dry_run=dry_run)


def _address(case: Case) -> object:
    return case.source and (case.source.file, case.source.anchor)


def _hash(case: Case) -> str | None:
    return case.source.sha256 if case.source else None
