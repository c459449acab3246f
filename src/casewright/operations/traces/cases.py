"""From traces to the dataset: what it lacks, traces like one, and making cases of traces."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Annotated, Any

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line, percent
from casewright.conversations.inputs import messages_of
from casewright.conversations.masks import Mask
from casewright.dataset.revisions.edits import add_cases
from casewright.dataset.revisions.revision import RevisionReport
from casewright.embeddings.embedder import Embedder
from casewright.files.formats.documents import as_text
from casewright.operations.answers import Answer, Line, Passage, Status, Table, some, strong
from casewright.operations.arguments import DryRun, Why
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.dataset.revisions import revised
from casewright.operations.embeddings import find_embedder, warn_without
from casewright.operations.traces.reading import (
    AnyBatch,
    BatchRun,
    Seed,
    TraceName,
    open_batch,
    traces_in,
)
from casewright.runs.modes.definitions import read_modes
from casewright.traces.cases.coverage import Gap
from casewright.traces.cases.promotion import Promotion, case_id_of, modes_of
from casewright.traces.cases.requests import COMPARED, asked_by_cases, gaps_between, requests_of
from casewright.traces.cases.similar import most_alike
from casewright.traces.reading.filters import TraceFilters
from casewright.traces.reading.rows import Row
from casewright.traces.reading.search import Order, TraceSet
from casewright.traces.reading.trace import Trace, find_trace, named_traces

NOTHING_COMPARED = "No trace matches, so this says nothing of the dataset."
GAPS_SHOWN, TRACES_OFFERED = 10, 3


@operation("traces promote")
def promote(
    here: Context,
    run: AnyBatch = None,
    trace: Annotated[str | None, Flag(metavar="TRACE")] = None,
    *more: TraceName,
    mode: Annotated[str | None, Flag("The traces with this failure mode that are not yet cases.", "NAME")] = None,
    limit: Annotated[int | None, Flag("Of those, the newest. [default: all]", "N", least=1)] = None,
    step: Annotated[int | None, Flag("[default: the note's, or the last answer]", "N", least=1)] = None,
    id_: Annotated[str | None, Flag("[default: the batch's name and the trace's]", "ID")] = None,
    rubric: Annotated[Sequence[str], Flag("A further rubric line.", "TEXT")] = (),
    scripted: Annotated[bool, Flag("Keep only the user's messages, as turns that the target answers.")] = False,
    no_system: Annotated[bool, Flag("Leave out the recorded system prompt, to try your own.")] = False,
    no_mask: Annotated[bool, Flag("Keep the personal details that the trace still has.")] = False,
    yes: Annotated[bool, Flag("Add the cases without being asked.")] = False,
    why: Why = None,
    dry_run: DryRun = False,
) -> Answer[RevisionReport]:
    """Add a case for each trace: the conversation up to a step, its tool results to replay, and your note as a rubric.

    Name a batch and its traces, or give --mode. All that goes into the dataset is printed first.
    """
    traces = _to_promote(here, run, [*filter(None, [trace]), *more], mode, limit)
    if traces[1:] and (id_ or step):
        raise UsageError(f"{'--id' if id_ else '--step'} is for one trace", remedy="Promote that trace by itself.")
    promotions = [Promotion(one, step or one.grade.step or one.last_step, scripted, not no_system) for one in traces]
    modes = read_modes(here.project)
    mask = Mask(here.project, {} if no_mask else here.settings.traces.mask, personal=not no_mask, dry_run=dry_run)
    cases = [one.fields(modes_of(one.trace, modes, mode), mask) for one in promotions]
    for fields in cases:
        fields |= {"id": id_ or fields["id"], "rubric": [*fields.get("rubric", ()), *rubric]}
        if here.dataset.exists and here.dataset.find(fields["id"]):
            raise UsageError(f"there already is a case {fields['id']!r}", remedy="To add another, give it an --id.")
    batches = ", ".join(dict.fromkeys(one.run.name for one in traces))
    why = mask.whole(why, beside=cases) if why else f"Promote {some([one.name for one in traces])} of {batches}"
    report = add_cases(here.dataset, cases, why=why, dry_run=True)
    preview = [*(passage for fields in cases for passage in _whole(fields)), *_masking(mask)]
    links = [_link(one, fields) for one, fields in zip(promotions, cases, strict=True)]
    data = {**links[0], "cases": [link | {"fields": fields} for link, fields in zip(links, cases, strict=True)]}
    data["masked"] = mask.counts
    if not dry_run:
        here.show(preview)
    for promotion, fields in zip(promotions, cases, strict=True):
        for caution in _cautions(promotion, fields):
            here.warn(f"{fields['id']}: {caution}" if traces[1:] else caution)
    if dry_run:
        answer = revised(report, data)
        return replace(answer, text=[*preview, f"Would make revision {report.revision}. Nothing was written."])
    question = f"Add {counted(len(cases), 'case')} to the dataset, which goes into git?"
    if not (yes or here.as_json) and here.confirm(question, default=True) is False:
        return replace(revised(report, data), text=["Nothing was written."], status=Status.NO)
    return revised(add_cases(here.dataset, cases, why=why), data)


def _to_promote(
    here: Context, run: str | None, names: Sequence[str], mode: str | None, limit: int | None
) -> list[Trace]:
    """A name is a trace of `run`, or as in lists of several batches, BATCH/TRACE."""
    if mode and names:
        raise UsageError("--mode chooses its own traces", remedy="Leave out the traces, or --mode.")
    if not mode:
        if not (run and names) or limit:
            cause = "--limit is for --mode" if limit else "no trace is named"
            raise UsageError(cause, remedy="Name a batch and its traces, or give --mode NAME.")
        places = ((batch or run, name) for batch, _, name in (one.rpartition("/") for one in names))
        named = (
            trace
            for batch, own in groupby(places, key=lambda place: place[0])
            for trace in named_traces(open_batch(here, batch), [name for _, name in own])
        )
        traces = {(one.run.name, one.name): one for one in named}
        return [traces[place] for place in (_not_cases(here, [*traces]) if len(traces) > 1 else traces)]
    found = traces_in(here, TraceFilters(mode=[mode]), run)
    if not (rows := {(row.batch, row.name): row for row in found.rows("newest")}):
        raise UsageError(f"no trace has the failure mode {mode!r}", remedy="`casewright traces modes` lists them.")
    return list(found.traces(rows[place] for place in _not_cases(here, [*rows])[:limit]))


def _not_cases(here: Context, places: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Of these batches and names."""
    new = [one for one in places if not (here.dataset.exists and here.dataset.find(case_id_of(*one)))]
    if not new:
        remedy = "To add one again, promote it by itself with an --id."
        raise UsageError("each of these traces is a case already", remedy=remedy)
    if known := len(places) - len(new):
        here.warn(f"Leaving out {counted(known, 'trace')} that the dataset has already.")
    return new


def _link(promotion: Promotion, fields: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "case": fields["id"],
        "run": promotion.trace.run.name,
        "trace": promotion.trace.name,
        "step": promotion.step,
        "unrecorded": [{"name": call.name, "input": call.input} for call in promotion.unrecorded],
        "unoffered": promotion.unoffered,
    }


def _whole(fields: Mapping[str, Any]) -> Iterator[Passage]:
    """Nothing is cut short: a personal detail may be anywhere."""
    yield strong(fields["id"])
    for message in messages_of(fields["input"]):
        parts = (part if isinstance(part, str) else f"({part.kind} {part.location})" for part in message.parts)
        yield f"  {message.role}: {' '.join(parts)}"
    yield from (f"  then user: {turn['user']}" for turn in fields.get("turns", ()))
    for one in fields.get("tool_results", ()):
        yield f"  tool {one['name']} {as_text(one['input'])} → {one['result']}"
        yield from (f"    {key}: {as_text(one[key])}" for key in ("description", "parameters") if key in one)
    yield from (f"  {key}: {as_text(one)}" for key in ("rubric", "checks") for one in fields.get(key, ()))
    yield from (f"  tags: {', '.join(fields['tags'])}", f"  notes: {fields['notes']}", "")


def _masking(mask: Mask) -> Iterator[Passage]:
    if mask.counts:
        yield f"Masked now: {', '.join(f'{kind} {count:,}' for kind, count in mask.counts.items())}."
    yield Line(mask.caveat, "caution")


def _cautions(promotion: Promotion, fields: Mapping[str, Any]) -> Iterator[str]:
    for call in promotion.unrecorded:
        yield f"The call {call.name} {one_line(as_text(call.input), 80)} has no recorded result to replay."
    if unoffered := promotion.unoffered:
        yield f"The case does not offer the tools that have no recorded result: {one_line(', '.join(unoffered), 120)}."
        yield "If a right answer needs one, add a result to the case's tool_results, or give the target that tool."
    if not (fields["rubric"] or fields.get("checks")):
        yield f"The trace has no note, so nothing grades {fields['id']} yet. Give it a rubric line or a check."


@operation("traces coverage")
def coverage(
    here: Context,
    run: AnyBatch = None,
    *,
    seed: Seed = 0,
    filters: TraceFilters = TraceFilters(),
) -> Answer[list[Gap]]:
    """Show the kinds of traffic that the dataset has few or no cases for, and traces that would fill them."""
    found, embedder = traces_in(here, filters, run), find_embedder(here)
    is_one = len(found.batches) == 1
    requests = {
        row.name if is_one else f"{row.batch}/{row.name}": request
        for row, request in _requests(here, found, "random", COMPARED)
    }
    cases = asked_by_cases(here.dataset)
    if not requests:
        here.warn(NOTHING_COMPARED)
    gaps = gaps_between(requests, cases, embedder, here.steps("Embedding"), seed)
    if not embedder:
        warn_without(here, "words were compared, and about half of such gaps are false alarms")
    data = {"run": run, "traces": len(requests), "cases": len(cases), "embeddings": embedder and embedder.name}
    compared = f"{counted(len(requests), 'trace')} and {counted(len(cases), 'case')}: {counted(len(gaps), 'gap')}."
    text = [strong(compared), _method(embedder), *_describe(gaps, found.batches[0].name if is_one else "RUN")]
    return Answer(gaps, data | {"gaps": [gap.to_json() for gap in gaps]}, text)


@operation("traces similar")
def similar(
    here: Context,
    run: BatchRun,
    trace: TraceName,
    *,
    limit: Annotated[int, Flag("List at most this many.", "N", names="-n --limit", least=1)] = 10,
    among: Annotated[int, Flag("Compare with this many of the newest traces.", "N", least=1)] = COMPARED,
    filters: TraceFilters = TraceFilters(),
) -> Answer[list[Trace]]:
    """List the traces, of every batch, in which the user asks most nearly what they ask in this one."""
    own = find_trace(open_batch(here, run), trace)
    if not own.request.strip():
        raise UsageError("has no request in words to compare", place=own.name, remedy="Choose another trace.")
    found, embedder = traces_in(here, filters), find_embedder(here)
    others = [one for one in _requests(here, found, "newest", among) if (one[0].batch, one[0].name) != (run, own.name)]
    if not embedder:
        warn_without(here, "a request in other words is not found")
    best = most_alike(own.request, [request for _, request in others], embedder, here.steps("Embedding"))[:limit]
    traces = list(found.traces(others[position][0] for position, _ in best))
    pairs = list(zip(traces, (cosine for _, cosine in best), strict=True))
    rows = ([f"{cosine:.2f}", one.run.name, one.name, one.verdict, one_line(one.request, 60)] for one, cosine in pairs)
    table = Table(["similarity", "batch", "trace", "verdict", "request"], rows) if traces else "No trace is like it."
    data = [one.to_json() | {"batch": one.run.name, "similarity": cosine} for one, cosine in pairs]
    return Answer(traces, data, [table, _method(embedder)])


def _requests(here: Context, found: TraceSet, order: Order, most: int) -> list[tuple[Row, str]]:
    return requests_of(found, order, most, here.steps("Reading traces"), here.warn)


def _method(embedder: Embedder | None) -> str:
    return f"Compared by meaning, with {embedder.name}." if embedder else "Compared by words."


def describe_gap(gap: Gap) -> str:
    return f"{counted(len(gap.traces), 'trace')} ({percent(gap.share, 1)}), {counted(gap.cases, 'case')}"


def _describe(gaps: Sequence[Gap], run: str) -> Iterator[Passage]:
    for gap in gaps[:GAPS_SHOWN]:
        yield strong(f"\n{gap.name}: {describe_gap(gap)}")
        yield from (f"  “{one_line(gap.example, 74)}”", f"  {', '.join(gap.traces[:TRACES_OFFERED])}")
    if gaps:
        rest = f"--json lists {len(gaps) - GAPS_SHOWN:,} more. " if gaps[GAPS_SHOWN:] else ""
        yield f"\n{rest}`casewright traces promote {run} TRACE` makes a case of a trace."
        yield "`casewright dataset draft --traffic --with MODEL` drafts new ones."
