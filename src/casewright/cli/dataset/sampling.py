"""The verbs that take cases out: sample and export."""

from collections import Counter
from dataclasses import replace
from typing import Any

import click

from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.cli.console import emit, table, warn
from casewright.cli.invocation import Command, Invocation, options, pass_invocation
from casewright.cli.selecting import design_from, draw_options, filter_options, filters_from
from casewright.dataset.exchange.exporters import EXPORTERS
from casewright.dataset.samples.draw import Design
from casewright.dataset.samples.sample import FORMATS, Sample, draw_sample, render_sample, save_sample
from casewright.dataset.store.outputs import write_output

output_options = options(
    click.option(
        "--format", "format_", type=click.Choice(FORMATS), help="ids, batch and json hold no rubric or answer."
    ),
    click.option("-o", "--out", metavar="FILE", help="Write here instead of to stdout."),
    click.option("--quiet", is_flag=True, help="Leave out the table of strata."),
)


@click.command(cls=Command)
@filter_options
@draw_options
@output_options
@click.option("--save", metavar="NAME", help="Keep the draw in samples/, for `run --sample`.")
@pass_invocation
def sample(here: Invocation, /, save: str | None, **flags: Any) -> None:
    """Draw a reproducible, stratified sample. Prints ids unless told otherwise."""
    drawn = draw_sample(here.dataset, filters_from(here, flags), design_from(flags))
    if save:
        warn(f"Saved as {here.project.relative(save_sample(here.project, save, drawn))}.")
    _deliver(here, drawn, "ids", flags)


@click.command(cls=Command)
@click.argument("ids", metavar="[ID]...", nargs=-1)
@filter_options
@draw_options
@output_options
@click.option("--history", is_flag=True, help="Add the whole history, which `apply` restores in a new project.")
@pass_invocation
def export(here: Invocation, /, ids: tuple[str, ...], history: bool, **flags: Any) -> None:
    """Write whole cases, rubrics included, in id order."""
    filters, design = filters_from(here, flags), replace(design_from(flags, Design(by=())), order=("id",))
    if history and (ids or filters.given() or design.count is not None or flags["format_"] not in (None, "cases")):
        raise UsageError("--history carries the whole dataset", remedy="Leave out the ids, filters and --format.")
    if history:
        flags["format_"] = "cases"
    if history or (ids and not filters.status):
        filters = replace(filters, status="all")
    _deliver(here, draw_sample(here.dataset, filters, design, only=ids), "cases", flags, history=history)


def _deliver(here: Invocation, drawn: Sample, usual: str, flags: dict[str, Any], *, history: bool = False) -> None:
    out = here.path(flags["out"]) if flags["out"] else None
    by_ending = {".csv": "csv", ".jsonl": "jsonl"}.get(out.suffix.lower()) if out and usual == "cases" else None
    format_ = flags["format_"] or by_ending or ("json" if here.as_json else usual)
    content = render_sample(here.dataset, drawn, format_, out, history=history)
    if out is None:
        emit(content)
    else:
        write_output(here.dataset, out, content)
        here.answer(drawn.record(), lambda: None)
    if format_ in EXPORTERS:
        unused = Counter(what for case in drawn.cases(here.dataset) for what in set(EXPORTERS[format_].unused(case)))
        for what, cases in sorted(unused.items()):
            warn(f"Kept only as metadata in {counted(cases, 'case')}: {what}")
    if not (flags["quiet"] or here.as_json):
        strata = drawn.draw.strata
        if len(strata) > 1:
            rows = ([one.key, one.weight, one.available, one.chosen] for one in strata)
            warn(table(["stratum", "weight", "available", "chosen"], rows))
        matched = counted(sum(one.available for one in strata), "case")
        warn(f"{len(drawn.ids):,} of {matched} at revision {drawn.revision}" + (f", written to {out}" if out else ""))
