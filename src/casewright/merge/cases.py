"""What one case becomes when the other side's changes follow ours. No I/O."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from casewright.dataset.case import Case
from casewright.dataset.content import rubric_number
from casewright.dataset.store.changes import SECTION, PlannedChange, plan_change, rehashing
from casewright.dataset.store.history import Change, History, LogRow, Note, PreMergeVersion
from casewright.dataset.store.side import Identity, identity
from casewright.files.formats.documents import as_text, same_json

ChosenSide = Literal["ours", "theirs"]
FieldsByPath = dict[str, Any]
"""A case as separate values, each of which one side may change without the other minding.

By path: `expected`, `rubric/r2`, `tags/mail`, `vars/city`.
"""
ORDER = "rubric"
"""The path of the rubric's order, which is never a conflict."""
_SETS = ("tags", "overrides")


def fields_by_path(case: Case | None, renamed: Mapping[str, str] | None = None) -> FieldsByPath:
    if case is None:
        return {}
    data = {name: value for name, value in case.to_json().items() if name not in ("id", "rev", "questionRev")}
    lines = {(renamed or {}).get(line["id"], line["id"]): line for line in data.pop("rubric")}
    fields: FieldsByPath = {f"rubric/{key}": line | {"id": key} for key, line in lines.items()}
    fields |= {f"{name}/{item}": True for name in _SETS for item in data.pop(name, ())}
    fields |= {f"vars/{name}": [value] for name, value in data.pop("vars", {}).items()}
    data["input"] = {"input": data["input"], "media": data.pop("media", {})}
    data.get("source", {}).pop("sha256", None)  # Zen refreshes it without a revision, so it is merged apart.
    return fields | data | {ORDER: list(lines)}


def case_from(fields: FieldsByPath, case_id: str, sha256: str | None) -> Case:
    def under(name: str) -> dict[str, Any]:
        return {path.partition("/")[2]: value for path, value in fields.items() if path.startswith(f"{name}/")}

    data = {path: value for path, value in fields.items() if "/" not in path} | fields["input"]
    lines = under("rubric")
    data["rubric"] = [lines[key] for key in dict.fromkeys([*fields.get(ORDER, ()), *lines]) if key in lines]
    data |= {name: list(under(name)) for name in _SETS} | {"vars": {key: one[0] for key, one in under("vars").items()}}
    if "source" in data:
        data["source"] = data["source"] | {"sha256": sha256}
    return Case.model_validate(data | {"id": case_id, "rev": 1})


def changed_paths(before: FieldsByPath, after: FieldsByPath) -> list[str]:
    return [path for path in after | before if not same_json(before.get(path), after.get(path))]


def shown(path: str, value: Any) -> Any:
    """A field's value as a person knows it."""
    if value is None or path == ORDER:
        return value
    within: dict[str, str | int] = {"rubric": "text", "input": "input", "vars": 0}
    return value[within[kind]] if (kind := path.partition("/")[0]) in within else value


@dataclass(frozen=True)
class FieldChange:
    """What one side made of a field, and the change that last did so."""

    value: Any
    change: Change

    @property
    def text(self) -> str:
        return "(removed)" if self.value is None else as_text(self.value)

    def to_json(self) -> dict[str, Any]:
        return {"value": self.value, "why": self.change.why, "by": self.change.by.to_json()}


@dataclass(frozen=True)
class MergeConflict:
    case: str
    path: str
    ours: FieldChange
    theirs: FieldChange

    @property
    def key(self) -> str:
        return f"{self.case}:{self.path}"

    def to_json(self) -> dict[str, Any]:
        return {
            "key": self.key,
            "id": self.case,
            "path": self.path,
            "ours": self.ours.to_json(),
            "theirs": self.theirs.to_json(),
        }


@dataclass(frozen=True)
class _Edited:
    before: Any
    last: Change


def _edits(changes: list[Change], own: Collection[Identity], renamed: Mapping[str, str]) -> dict[str, _Edited]:
    """Each field that a side's own changes touched, with the value that they first found."""
    edits: dict[str, _Edited] = {}
    before: FieldsByPath = {}
    for change in changes:
        after = fields_by_path(change.case, renamed)
        for path in changed_paths(before, after) if identity(change) in own else ():
            edits[path] = _Edited(edits[path].before if path in edits else before.get(path), change)
        before = after
    return edits


def _our_ids(ours: list[Change], theirs: list[Change]) -> dict[str, str]:
    """Our id for each of their rubric lines. Changes that both sides hold show which lines are the same."""
    held = {identity(change): change.case for change in ours}
    ids: dict[str, str] = {}

    def match(case: Case, other: Case) -> None:
        for line in (line for line in case.rubric if line.id not in ids):
            alike = [one.id for one in other.rubric if one.text == line.text and one.id not in ids.values()]
            if alike:
                ids[line.id] = line.id if line.id in alike else alike[0]

    for change in theirs:
        if same := held.get(identity(change)):
            match(change.case, same)
    if ours and theirs:
        match(theirs[-1].case, ours[-1].case)  # Both sides added the same line.
    used = {line.id for change in ours for line in change.case.rubric}
    every = list(dict.fromkeys(line.id for change in theirs for line in change.case.rubric))
    highest = max(map(rubric_number, [*used, *every]), default=0)
    for line_id in (one for one in every if one not in ids):
        ids[line_id] = f"r{(highest := highest + 1)}" if line_id in used else line_id
    return ids


def _accepts(row: Change, case: Case) -> bool:
    """Whether the row accepts new text for just the section that this case was read from."""
    ours, theirs = case.source, row.case.source
    if not (ours and theirs) or (ours.file, ours.anchor) != (theirs.file, theirs.anchor):
        return False
    return any(one["path"] == SECTION and one.get("from") == ours.sha256 for one in row.changes)


class CaseMerge:
    def __init__(self, case_id: str, ours: History, theirs: History, wanted: Collection[Identity]) -> None:
        """`wanted` names the rows of theirs that we lack."""
        self._id, self._ours, self._theirs, self._wanted = case_id, ours, theirs, wanted
        self._ids = _our_ids(ours.changes, theirs.changes)
        self.case = ours.changes[-1].case if ours.changes else None
        self.conflicts: list[MergeConflict] = []
        self.followed: set[str] = set()
        """The fields that take their values."""
        if theirs.changes:
            self._compare()

    def _compare(self) -> None:
        seen = set(map(identity, self._theirs.changes))
        unseen = {one for one in map(identity, self._ours.changes) if one not in seen}
        our_edits, now = _edits(self._ours.changes, unseen, {}), fields_by_path(self.case)
        final = fields_by_path(self._theirs.changes[-1].case, self._ids)
        held = seen & set(map(identity, self._ours.changes))
        latest = _edits(self._theirs.changes, {*held, *self._wanted}, self._ids)
        for path, edit in _edits(self._theirs.changes, self._wanted, self._ids).items():
            if latest[path].last is not edit.last:
                continue  # We cherry-picked a later edit of it, which this one must not undo.
            ours, theirs, rival = now.get(path), final.get(path), our_edits.get(path)
            if rival is None or same_json(ours, rival.before) or same_json(ours, edit.before):
                self.followed.add(path)
            elif not (path == ORDER or same_json(theirs, ours) or same_json(theirs, edit.before)):
                claims = FieldChange(shown(path, ours), rival.last), FieldChange(shown(path, theirs), edit.last)
                self.conflicts.append(MergeConflict(self._id, path, *claims))

    def our_rows(self) -> list[LogRow]:
        """A change that both sides hold learns its form on their side, which their notes and runs saw."""
        theirs = {identity(change): change for change in self._theirs.changes}

        def informed(row: Change, same: Change) -> Change:
            known = [row.case, *(former.case for former in row.was)]
            return row.replace(was=(*row.was, *(one for one in self._formers(same, row.case) if one.case not in known)))

        return [
            informed(row, same) if isinstance(row, Change) and (same := theirs.get(identity(row))) else row
            for row in self._ours.rows
        ]

    def rows(self, numbers: Mapping[int, int]) -> tuple[list[LogRow], list[PlannedChange]]:
        """Their rows as they join our log. `numbers` gives our number for each of their revisions."""
        rows, planned = list[LogRow](), []
        for row in (row for row in self._theirs.rows if identity(row) in self._wanted):
            if isinstance(row, Note):
                seen = self._theirs.at(row.case_rev)
                note = row.replace(fingerprint=row.fingerprint or (seen and seen.fingerprint))
                rows.append(note.moved(numbers.get(row.case_rev, row.case_rev), self._ids))
            else:
                planned.append(change := self._replayed(row, numbers[row.rev]))
                changed = {"rev": change.case.rev, "op": change.op, "changes": change.changes, "case": change.case}
                rows.append(row.replace(**changed, was=self._formers(row, change.case)))
        return rows, planned

    def _replayed(self, row: Change, revision: int) -> PlannedChange:
        before, fields = self.case, fields_by_path(row.case, self._ids)
        if before:
            fields = fields_by_path(before) | {
                path: fields.get(path) for path in (*fields, *self.followed) if path in self.followed
            }
        source = (row.case if before is None or "source" in self.followed or _accepts(row, before) else before).source
        present = {path: value for path, value in fields.items() if value is not None}
        after = case_from(present, self._id, source.sha256 if source else None)
        change = plan_change(before, after, revision, rehashing(before, after))
        if change is None:  # We had it already, or chose ours. The row stays, so that it is not replayed again.
            assert before
            kept = before.replace(rev=revision, question_rev=before.question_rev or before.rev)
            change = PlannedChange(kept, "update", [], restarts=False)
        self.case = change.case
        return change

    def _formers(self, row: Change, now: Case) -> tuple[PreMergeVersion, ...]:
        def renamed(former: PreMergeVersion) -> dict[str, str]:
            theirs = {line.id: former.renamed.get(line.id, line.id) for line in former.case.rubric}
            return {old: self._ids[line] for old, line in theirs.items() if self._ids.get(line, old) != old}

        formers = (*row.was, *(() if row.case == now else (PreMergeVersion(case=row.case),)))
        return tuple(former.replace(renamed=renamed(former)) for former in formers)
