"""A sample of the dataset: its record, its output formats, and the `samples/` folder."""

import os
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import Field

from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.conversations.inputs import Input, with_paths
from casewright.dataset.aliases import name_for_target
from casewright.dataset.case import Case
from casewright.dataset.exchange.exporters import EXPORTERS
from casewright.dataset.samples.draw import Design, Draw, Stratum, draw, turns_of
from casewright.dataset.samples.filters import Filters, select
from casewright.dataset.samples.saved import sample_path, saved_ids
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.index import Entry
from casewright.dataset.variables import variables_for_target
from casewright.files.formats.documents import parse_json, pretty, read_document
from casewright.files.formats.models import Record, validated
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import read_text, write_atomic
from casewright.statistics.balance import Balance, balance_of

FORMATS = ("ids", "batch", "cases", "json", *EXPORTERS)


@dataclass(frozen=True)
class Sample:
    revision: int
    filters: Filters
    design: Design
    draw: Draw
    warnings: tuple[str, ...] = ()
    candidates: Sequence[Entry] = field(default=(), repr=False)
    """The cases that it was drawn from."""
    earlier: Balance | None = None
    """That of the saved sample."""
    required: frozenset[str] = frozenset()
    """The cases that it holds whatever the draw."""
    added: Sequence[Entry] = ()
    """Those of them that the draw missed."""

    def requiring(self, ids: Collection[str]) -> "Sample":
        """The draw stays as it was, so that naming a case does not change which others are measured."""
        drawn = {entry.id for entry in self.draw.entries}
        if len(drawn) == len(self.candidates):
            return self
        wanted = [entry for entry in self.candidates if entry.id in ids]
        added = [entry for entry in wanted if entry.id not in drawn]
        return replace(self, required=frozenset(entry.id for entry in wanted), added=added)

    @property
    def saved(self) -> str | None:
        """The saved sample that it was drawn from."""
        return self.filters.sample

    @property
    def ids(self) -> list[str]:
        return [entry.id for entry in (*self.draw.entries, *self.added)]

    @property
    def balance(self) -> Balance | None:
        """None if its pass rate estimates that of the cases it was drawn from."""
        # A required case was certain to be taken, so it stands for no other.
        kinds = {one.id: None if one.id in self.required else self.design.kind_of(one) for one in self.candidates}
        return balance_of(kinds, self.ids, self.earlier)

    @property
    def criteria(self) -> dict[str, Any]:
        """The flags that draw this sample, other than those left at their defaults."""
        design, usual = self.design, Design(order=()) if self.design.proportional else Design()
        is_usual_by = tuple(design.by) == usual.by and (design.proportional or not self.required)
        flags = {
            "count": design.count,
            "seed": None if design.seed == usual.seed else design.seed,
            "by": None if is_usual_by else ",".join(design.by) or "none",
            "weight": [f"{key}={weight:g}" for key, weight in design.weights.items()] or None,
            "order": None if tuple(design.order) == usual.order else ",".join(design.order),
            "stable": design.stable or None,
            "required": sorted(self.required) or None,
        }
        return self.filters.given() | {name: value for name, value in flags.items() if value is not None}

    def command(self) -> str:
        words = ["casewright", "dataset", "sample"]
        for name, given in self.criteria.items():
            for value in given if isinstance(given, list | tuple) else [given]:
                words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
        return shlex.join(words)

    def record(self) -> dict[str, Any]:
        return {
            "datasetRev": self.revision,
            "criteria": self.criteria,
            "seed": self.design.seed,
            "by": list(self.design.by),
            "order": list(self.design.order),
            "strata": [stratum._asdict() for stratum in self.draw.strata],
            "matched": self.draw.matched,
            "ids": self.ids,
        }

    def cases(self, dataset: Dataset) -> list[Case]:
        """The cases as they were when drawn, whatever has been written since."""
        return list(map(dataset.case_of, (*self.draw.entries, *self.added)))


def draw_sample(
    dataset: Dataset, filters: Filters, design: Design, *, only: Sequence[str] = (), entries: list[Entry] | None = None
) -> Sample:
    """`only` names cases that must exist. `entries` spares a caller that holds them another look at the files."""
    name = filters.sample
    saved = saved_ids(dataset.project, name) if name else []
    if name and not saved:
        raise UsageError(f"the sample {name!r} holds no case", remedy="Draw it again with looser filters.")
    earlier = _saved_balance(sample_path(dataset.project, name), saved) if name else None

    def look() -> Sample:
        named, kept = ({dataset.case(case_id).id for case_id in ids} for ids in (only, saved))
        selection = select(dataset, filters, entries)
        matched = [entry for entry in selection.entries if entry.id in named] if only else selection.entries
        retired = len(kept) - len(matched) if list(filters.given()) == ["sample"] and not only else 0
        warnings = (f"Leaving out {counted(retired, 'case')} retired since the sample was drawn.",) if retired else ()
        return Sample(selection.revision, filters, design, draw(matched, design), warnings, matched, earlier)

    return dataset.read(look)


def render_sample(dataset: Dataset, sample: Sample, format_: str, out: Path | None, *, history: bool = False) -> bytes:
    """Media paths are written relative to `out`, or absolute when there is none."""
    if format_ == "ids":
        return "".join(f"{case_id}\n" for case_id in sample.ids).encode()
    if format_ == "json":
        return pretty(sample.record(), indent=2)

    def input_of(case: Case) -> Input:
        return with_paths(case.input, lambda path: _path_from(out, dataset.project.root / path))

    cases = sample.cases(dataset)
    if format_ in EXPORTERS:
        moved = [case.replace(input=input_of(case)) for case in cases]
        return EXPORTERS[format_].write(moved, out.suffix.lower() if out else "")
    if format_ == "batch":
        batch = [
            {"id": name_for_target(one), "input": input_of(one)} | ({"vars": told} if told else {})
            for one, told in zip(cases, map(variables_for_target, cases), strict=True)
        ]
        return pretty({"revision": sample.revision, "batch": batch}, indent=2)
    whole = [case.to_json() | {"input": input_of(case)} for case in cases]
    document: dict[str, Any] = {
        "version": max((case.format_version for case in cases), default=1),
        "revision": sample.revision,
        "cases": whole,
    }
    if history:
        from casewright.dataset.revisions.archive import export_history  # It brings in all that writes a revision.

        document["history"] = dataset.read(lambda: export_history(dataset))
    return pretty(document, indent=2)


def _path_from(out: Path | None, path: Path) -> str:
    if out is None:
        return path.as_posix()
    relative = Path(os.path.relpath(path, out.resolve().parent)).as_posix()
    return relative if relative.startswith(".") else f"./{relative}"


def save_sample(project: ProjectFolder, name: str, sample: Sample) -> Path:
    path = sample_path(project, name)
    if path.exists() and read_document(path).get("ids") != sample.ids:
        raise UsageError("already holds another sample", place=path, remedy="Choose another name, or delete it.")
    balance = {"balance": found.to_json()} if (found := sample.balance) else {}
    write_atomic(path, pretty(sample.record() | balance, indent=2))
    return path


class _SavedDraw(Record):
    strata: list[Stratum] = Field(default_factory=list)
    balance: Balance | None = None


def _saved_balance(path: Path, ids: Sequence[str]) -> Balance | None:
    """A file that holds none still has its strata, unless it is a bare list of ids."""
    document = parse_json(text, path) if (text := read_text(path)).lstrip().startswith("{") else {}
    saved = validated(_SavedDraw.model_validate, document, path)
    strata = {one.key: one for one in saved.strata}
    if saved.balance or len(strata) < 2 or all(one.chosen == one.available for one in saved.strata):
        return saved.balance
    drawn = zip(ids, turns_of(saved.strata), strict=False)
    weights = {case: strata[key].available / max(1, strata[key].chosen) for case, key in drawn}
    return Balance(weights=weights, undrawn=sum(one.available for one in saved.strata if not one.chosen))
