"""Taking a revision back."""

from casewright.base.errors import DataError, UsageError
from casewright.dataset.case import Case
from casewright.dataset.content import content_of
from casewright.dataset.revising import Draft, Report, revise
from casewright.dataset.store import Dataset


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
            if earlier and _read_from(earlier) == _read_from(after):
                earlier = earlier.replace(source=case.source)  # Keep a move or an acceptance made since.
            draft.put(case, earlier or case.replace(status="retired"))

    return revise(dataset, build, why=why, dry_run=dry_run)


def _read_from(case: Case) -> object:
    return case.source and (case.source.file, case.source.anchor, case.source.sha256)
