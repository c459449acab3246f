"""The rows of the Runs list, in which the runs of a grid or a suite are folded into one."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from casewright.results.figures.summary import Summary
from casewright.runs.records import StoredRun


@dataclass(frozen=True)
class ListedRun:
    run: StoredRun
    summary: Summary | None = None
    """None until it has been read."""
    inner: Sequence["ListedRun"] = ()
    """The row is then a fold, and `run` is the newest in it."""
    is_open: bool = False
    is_inner: bool = False

    @property
    def fold(self) -> str | None:
        return self.grid or self.run.header.origin.suite

    @property
    def grid(self) -> str | None:
        return part.grid if (part := self.run.header.experiment) else None

    @property
    def name(self) -> str:
        return self.fold if self.inner and self.fold else self.run.name


def folded(runs: Sequence[ListedRun], opened: Collection[str | None]) -> Iterator[ListedRun]:
    """A fold stands where its newest run would."""
    groups: dict[object, list[ListedRun]] = {}
    for row in runs:
        groups.setdefault(row.fold or row.run.folder, []).append(row)
    for first, *rest in groups.values():
        inner = sorted([first, *rest], key=lambda row: part.position if (part := row.run.header.experiment) else 0)
        yield replace(first, inner=inner, is_open=first.fold in opened) if rest else first
        if rest and first.fold in opened:
            yield from (replace(row, is_inner=True) for row in inner)
