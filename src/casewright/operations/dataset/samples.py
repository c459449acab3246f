"""Taking cases out: as a sample, or whole."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.dataset.exchange.exporters import EXPORTERS
from casewright.dataset.samples.filters import Filters
from casewright.dataset.samples.sample import FORMATS, Sample, draw_sample, render_sample, save_sample
from casewright.dataset.store.outputs import write_output
from casewright.operations.answers import Answer, Table
from casewright.operations.arguments import CaseId, Out
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.selection import SamplingFlags

FORMAT_BY_ENDING = {".csv": "csv", ".jsonl": "jsonl"}


@dataclass(frozen=True)
class Delivery:
    """Output

    For example: --format jsonl -o cases.jsonl
    """

    format: Annotated[str | None, Flag("A batch holds no class, rubric or answer.", choices=FORMATS)] = None
    out: Out = None
    quiet: Annotated[bool, Flag("Leave out the table of strata.")] = False


@operation("dataset sample")
def sample(
    here: Context,
    *,
    filters: Filters = Filters(),
    drawing: SamplingFlags = SamplingFlags(),
    delivery: Delivery = Delivery(),
    save: Annotated[str | None, Flag("Keep the draw in samples/, for `run --sample`.", "NAME")] = None,
) -> Answer[Sample]:
    """Draw a reproducible, stratified sample. Prints ids unless told otherwise."""
    drawn = draw_sample(here.dataset, filters, drawing.design())
    if save:
        here.warn(f"Saved as {here.project.relative(save_drawn(here, save, drawn))}.")
    return _deliver(here, drawn, delivery, "json" if here.as_json else "ids")


def save_drawn(here: Context, name: str, drawn: Sample) -> Path:
    """`dataset sample --save`, for the very draw that is on the screen."""
    return save_sample(here.project, name, drawn)


@operation("dataset export")
def export(
    here: Context,
    *ids: CaseId,
    filters: Filters = Filters(),
    drawing: SamplingFlags = SamplingFlags(),
    delivery: Delivery = Delivery(),
    history: Annotated[bool, Flag("Add the whole history, which `apply` restores in a new project.")] = False,
) -> Answer[Sample]:
    """Write whole cases, rubrics included, in id order."""
    design = replace(replace(drawing, by=drawing.by or "none").design(), order=("id",))
    if history and (ids or filters.given() or design.count is not None or delivery.format not in (None, "cases")):
        raise UsageError("--history carries the whole dataset", remedy="Leave out the ids, filters and --format.")
    if history or (ids and not filters.status):
        filters = replace(filters, status="all")
    by_ending = delivery.out and FORMAT_BY_ENDING.get(delivery.out.suffix.lower())
    usual = "cases" if history else by_ending or ("json" if here.as_json else "cases")
    return _deliver(here, draw_sample(here.dataset, filters, design, only=ids), delivery, usual, history=history)


def _export_cautions(here: Context, drawn: Sample, format_: str) -> list[str]:
    """What another tool will hold of these cases and not act on, or will take in another sense."""
    if format_ not in EXPORTERS:
        return []
    exporter, cases = EXPORTERS[format_], drawn.cases(here.dataset)
    return [
        f"{fate} in {counted(count, 'case')}: {what}"
        for fate, find in (("Kept only as metadata", exporter.unused), ("Changes its meaning", exporter.changed))
        for what, count in sorted(Counter(what for case in cases for what in set(find(case))).items())
    ]


def _deliver(here: Context, drawn: Sample, delivery: Delivery, usual: str, *, history: bool = False) -> Answer[Sample]:
    format_, out, strata = delivery.format or usual, delivery.out, drawn.draw.strata
    content = render_sample(here.dataset, drawn, format_, out, history=history)
    for warning in drawn.warnings:
        here.warn(warning)
    if out:
        write_output(here.dataset, out, content)
    for caution in _export_cautions(here, drawn, format_):
        here.warn(caution)
    if not (delivery.quiet or here.as_json):
        if len(strata) > 1:
            here.warn(Table(["stratum", "weight", "available", "chosen"], strata))
        tally = f"{len(drawn.ids):,} of {counted(drawn.draw.matched, 'case')} at revision {drawn.revision}"
        here.warn(tally + (f", written to {out}" if out else ""))
    return Answer(drawn, drawn.record) if out else Answer(drawn, content, [content])
