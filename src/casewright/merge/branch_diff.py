"""What a branch has done to the dataset, for its reviewer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from casewright.dataset.case import Case
from casewright.dataset.store.changes import PlannedChange, ids_by_effect, plan_change
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import case_file
from casewright.dataset.store.manifest import RevisionRow
from casewright.dataset.store.side import Side, identity, ids_in
from casewright.files import git
from casewright.files.formats import markdown
from casewright.files.formats.documents import as_text
from casewright.files.formats.models import stored
from casewright.files.formats.pull_requests import LONGEST_DIFF, fitted
from casewright.files.storage.files import read_bytes

MAX_ROWS = 100


@dataclass(frozen=True)
class BranchDiff:
    reference: str
    revisions: list[RevisionRow]
    changes: list[PlannedChange]
    removed: list[str]
    """Cases whose files were deleted, which no command does."""

    def to_json(self) -> dict[str, Any]:
        changes = [{"id": one.case.id, "op": one.op, "changes": one.changes} for one in self.changes]
        revisions = [{"rev": one.rev, "why": one.why, "by": one.by.to_json()} for one in self.revisions]
        found = {"revisions": revisions, **ids_by_effect(self.changes), "removed": self.removed, "changes": changes}
        return {"ref": self.reference, **found}

    def _tables(self) -> Iterator[tuple[str, list[str], list[list[object]]]]:
        yield "Revisions", ["rev", "by", "why"], [[one.rev, one.by.user, one.why] for one in self.revisions]
        for title, op in (("Added", "add"), ("Retired", "retire"), ("Restored", "restore")):
            cases = (one.case for one in self.changes if one.op == op)
            rows: list[list[object]] = [[one.id, one.asked, "; ".join(one.lines.values())] for one in cases]
            yield title, ["case", "input", "judged by"], rows
        yield "Deleted by hand", ["case"], [[case_id] for case_id in self.removed]
        restarted = (one for one in self.changes if one.restarts)
        rows = [[one.case.id, ", ".join(change["path"] for change in one.changes)] for one in restarted]
        yield "Restarted: earlier results no longer count", ["case", "changed"], rows
        rows = [
            [one.case.id, change["path"], *(as_text(change.get(side, "")) for side in ("from", "to"))]
            for one in self.changes
            for change in one.changes
            if change["path"] != "status"
        ]
        header = ["case", "field", "before", "after"]
        yield "Rubric lines", header, [row for row in rows if str(row[1]).startswith("rubric")]
        yield "Other fields", header, [row for row in rows if not str(row[1]).startswith("rubric")]

    def markdown(self) -> str:
        counts = ", ".join(f"{len(ids):,} {name}" for name, ids in ids_by_effect(self.changes).items() if ids)
        parts = [f"# Cases since {markdown.escaped(self.reference)}", f"{counts or 'No case was revised'}."]
        for title, header, rows in self._tables():
            parts += [f"## {title}", markdown.table(header, rows[:MAX_ROWS])] if rows else []
            parts += [f"And {len(rows) - MAX_ROWS:,} more."] if rows[MAX_ROWS:] else []
        return fitted(parts, LONGEST_DIFF)


def diff_since(dataset: Dataset, reference: str) -> BranchDiff:
    """From where this branch left that commit to the files as they are, as a pull request shows it."""
    then = git.files_at(dataset.folder, git.fork_point(dataset.folder, reference))

    def look() -> BranchDiff:
        dataset.manifest()
        known = Side.read(lambda name: then.get(name, b""), (), f"{reference}: ").identities()
        changes, ids = list[PlannedChange](), dataset.ids()
        for case_id in ids:
            if (old := then.get(name := case_file(case_id))) != read_bytes(dataset.folder / name):
                before = stored(Case.model_validate_json, old, f"{reference}: {name}") if old else None
                case = dataset.case(case_id)
                changes += filter(None, [plan_change(before, case, case.rev)])
        revisions = [one for one in dataset.revisions() if identity(one) not in known]
        return BranchDiff(reference, revisions, changes, sorted(ids_in(then) - set(ids)))

    return dataset.read(look)
