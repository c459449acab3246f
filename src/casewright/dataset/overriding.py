"""Keeping fields of many cases as they are, whatever their sources come to say."""

from collections.abc import Sequence

from casewright.base.errors import UsageError, choices
from casewright.dataset.case import CONTENT_FIELDS
from casewright.dataset.revising import Draft, Report, revise
from casewright.dataset.store import Dataset


def set_overrides(
    dataset: Dataset, ids: Sequence[str], *, keep: Sequence[str] = (), release: Sequence[str] = (), why: str | None
) -> Report:
    """No field's value changes, so no case restarts."""
    for name in (*keep, *release):
        if name not in CONTENT_FIELDS:
            raise UsageError(f"a case has no field {name!r}", remedy=choices(name, CONTENT_FIELDS))

    def build(draft: Draft) -> None:
        for case in map(dataset.case, ids):
            draft.put(case, case.replace(overrides=tuple(sorted({*case.overrides, *keep} - set(release)))))

    return revise(dataset, build, why=why)
