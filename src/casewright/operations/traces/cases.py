"""From traces to the dataset: what it lacks, and making a case of a trace."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line, percent
from casewright.conversations.inputs import messages_of
from casewright.dataset.revisions.edits import add_case
from casewright.dataset.revisions.revision import RevisionReport
from casewright.files.formats.documents import as_text
from casewright.operations.answers import Answer, Passage, strong
from casewright.operations.arguments import DryRun, Why
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.dataset.revisions import revised
from casewright.operations.traces.reading import BatchRun, Seed, TraceName, matching, open_batch
from casewright.traces.cases.coverage import Gap, find_gaps
from casewright.traces.cases.promotion import Promotion
from casewright.traces.modes.summary import read_book
from casewright.traces.reading.filters import TraceFilters
from casewright.traces.reading.topics import MAX_LENGTH
from casewright.traces.reading.trace import find_trace, request_in

GAPS_SHOWN, TRACES_OFFERED = 10, 3


@operation("traces promote")
def promote(
    here: Context,
    run: BatchRun,
    trace: TraceName,
    *,
    step: Annotated[int | None, Flag("[default: the note's, or the last answer]", "N", least=1)] = None,
    id_: Annotated[str | None, Flag("[default: the batch's name and the trace's]", "ID")] = None,
    rubric: Annotated[Sequence[str], Flag("A further rubric line.", "TEXT")] = (),
    scripted: Annotated[bool, Flag("Keep only the user's messages, as turns that the target answers.")] = False,
    no_system: Annotated[bool, Flag("Leave out the recorded system prompt, to try your own.")] = False,
    why: Why = None,
    dry_run: DryRun = False,
) -> Answer[RevisionReport]:
    """Add a case: the conversation up to a step, its tool results to replay, and your note as a rubric line."""
    found = find_trace(batch := open_batch(here, run), trace)
    promotion = Promotion(found, step or found.grade.step or found.last_step, scripted, not no_system)
    fields = promotion.fields(read_book(batch).lines) | ({"id": id_} if id_ else {})
    fields["rubric"] = [*fields.get("rubric", ()), *rubric]
    if here.dataset.exists and here.dataset.find(fields["id"]):
        raise UsageError(f"there already is a case {fields['id']!r}", remedy="To add another, give it an --id.")
    report = add_case(here.dataset, fields, why=why or f"Promote {found.name} of {run}", dry_run=dry_run)
    for call in promotion.unrecorded:
        here.warn(f"The call {call.name} {one_line(as_text(call.input), 80)} has no recorded result to replay.")
    if unoffered := promotion.unoffered:
        names = one_line(", ".join(unoffered), 120)
        here.warn(f"The case does not offer the tools that have no recorded result: {names}.")
        here.warn("If a right answer needs one, add a result to the case's tool_results, or give the target that tool.")
    if not fields["rubric"]:
        here.warn(f"The trace has no note, so nothing grades {fields['id']} yet. Give it a rubric line or a check.")
    unrecorded = [{"name": call.name, "input": call.input} for call in promotion.unrecorded]
    link = {"run": run, "trace": found.name, "step": promotion.step}
    return revised(report, {"case": fields["id"], **link, "unrecorded": unrecorded, "unoffered": unoffered})


@operation("traces coverage")
def coverage(
    here: Context, run: BatchRun, *, seed: Seed = 0, filters: TraceFilters = TraceFilters()
) -> Answer[list[Gap]]:
    """Show the kinds of traffic that the dataset has few or no cases for, and traces that would fill them."""
    requests = {one.name: one.request[:MAX_LENGTH] for one in matching(here, open_batch(here, run), filters)}
    dataset = here.dataset
    stored = dataset.read(lambda: list(map(dataset.case, dataset.ids()))) if dataset.exists else []
    cases = [request_in(messages_of(case.input)) for case in stored if case.status == "active"]
    gaps = find_gaps(requests, cases, seed)
    data = {"run": run, "traces": len(requests), "cases": len(cases), "gaps": [gap.to_json() for gap in gaps]}
    compared = f"{counted(len(requests), 'trace')} and {counted(len(cases), 'case')}: {counted(len(gaps), 'gap')}."
    return Answer(gaps, data, [strong(compared), *_describe(gaps, run)])


def describe_gap(gap: Gap) -> str:
    return f"{counted(len(gap.traces), 'trace')} ({percent(gap.share, 1)}), {counted(gap.cases, 'case')}"


def _describe(gaps: Sequence[Gap], run: str) -> Iterator[Passage]:
    for gap in gaps[:GAPS_SHOWN]:
        yield strong(f"\n{gap.name}: {describe_gap(gap)}")
        yield from (f"  “{one_line(gap.example, 74)}”", f"  {', '.join(gap.traces[:TRACES_OFFERED])}")
    if gaps:
        rest = f"--json lists {len(gaps) - GAPS_SHOWN:,} more. " if gaps[GAPS_SHOWN:] else ""
        yield f"\n{rest}`casewright traces promote {run} TRACE` makes a case of a trace."
