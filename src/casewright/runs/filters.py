"""Choosing among stored runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from casewright.base.flags import Flag
from casewright.files.cache import remembered
from casewright.files.storage.files import stamp
from casewright.runs.records import CASES, Header, StoredRun


@dataclass(frozen=True)
class RunFilters:
    """Which runs

    A run must match them all.
    For example: --eval nightly --label branch=main
    """

    eval: Annotated[str | None, Flag("Runs of this named eval.", "NAME", offers="evals")] = None
    target: Annotated[str | None, Flag("Runs of this target.", "NAME", offers="targets")] = None
    sample: Annotated[str | None, Flag("Runs of this saved sample.", "NAME", offers="samples")] = None
    label: Annotated[Mapping[str, str] | None, Flag("Runs with this label.", "KEY=VALUE")] = None

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def matches(self, header: Header) -> bool:
        pairs = (self.eval, header.eval), (self.target, header.arm.target), (self.sample, header.sample)
        has_labels = (self.label or {}).items() <= header.labels.items()
        return has_labels and all(wanted == own for wanted, own in pairs if wanted)


def series_among(runs: Sequence[StoredRun]) -> list[list[StoredRun]]:
    """Runs of one eval belong together, and so do the others that are linked by shared cases. The order is kept."""
    groups: list[tuple[set[object], set[int]]] = []
    for place, run in enumerate(runs):
        header, places = run.header, {place}
        keys: set[object] = {header.eval} if header.eval else {(header.origin.suite, one) for one in _case_ids(run)}
        for linked in [group for group in groups if not keys.isdisjoint(group[0])]:
            groups.remove(linked)
            keys, places = keys | linked[0], places | linked[1]
        groups.append((keys, places))
    return [[runs[place] for place in places] for places in sorted(sorted(places) for _, places in groups)]


def _case_ids(run: StoredRun) -> list[str]:
    path = run.folder / CASES
    ids: list[str] = remembered(["case ids", str(path)], stamp(path), lambda: list(run.cases()))
    return ids
