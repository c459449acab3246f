"""Failure modes: grouping notes into them, and having a judge count one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated

from casewright.base.errors import UsageError, choices
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.calls.caller import ask_once
from casewright.engine.plans.preflight import choose_judge
from casewright.operations.answers import Answer, Line, Passage, Status, Table, some, strong
from casewright.operations.arguments import DryRun, JudgeName, TargetName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.spending import Limits, at_most
from casewright.operations.traces.reading import BatchRun, TraceName, mode_names, open_batch
from casewright.review.grades import Grade
from casewright.runs.records import StoredRun
from casewright.traces.modes.counts import ModeCount, as_judged, count_mode
from casewright.traces.modes.grouping import MAX_NOTES, grouping_request, read_grouping
from casewright.traces.modes.summary import Mode, ModeSummary, avoiding, changing_book, restorer
from casewright.traces.reading.trace import named_traces

ModeName = Annotated[str, Flag(metavar="MODE")]


@operation("traces modes")
def modes(here: Context, run: BatchRun) -> Answer[tuple[ModeSummary, dict[str, ModeCount]]]:
    """Count the failure modes among the traces that were read, and say whether new ones still appear."""
    review = ModeSummary.of(open_batch(here, run))
    counts = {mode.name: mode_count for mode in review.modes if (mode_count := ModeCount.of(review, mode)).found}
    data = {
        "run": run,
        "traces": len(review.order),
        "read": len(review.read),
        "modes": [
            one.to_json() | {"judge": counts[one.name].to_json() if one.name in counts else None}
            for one in review.modes
        ],
        "proposed": [one.to_json() for one in review.proposals],
        "ungrouped": [one.name for one in review.ungrouped],
        "first_seen": review.first_seen,
        "since_new": review.since_new,
        "saturated": review.is_saturated,
    }
    return Answer((review, counts), data, _describe(review, counts))


def _describe(review: ModeSummary, counts: dict[str, ModeCount]) -> Iterator[Passage]:
    yield strong(f"Read {len(review.read):,} of {counted(len(review.order), 'trace')}.")
    if review.modes:
        rows = ([one.name, len(one.traces), str(one.rate), one.model_labelled] for one in review.modes)
        yield Table(["mode", "traces", "of those read", "model-labelled"], rows)
    if review.ungrouped:
        yield f"Without a mode: {some([one.name for one in review.ungrouped])}"
    yield review.saturation
    for name, mode_count in counts.items():
        yield strong(f"\n{name}")
        yield from mode_count.sentences()
    yield from _describe_proposals(review)


def _describe_proposals(review: ModeSummary) -> Iterator[Passage]:
    for mode in review.proposals:
        yield Line(f"\n{mode.name} (model-labelled by {review.book.proposer[mode.name]}, not accepted)", "new")
        yield from (f"  {one.name}: {one_line(one.grade.text, 100)}" for one in mode.traces)


@operation("traces group")
def group(
    here: Context,
    run: BatchRun,
    mode: ModeName,
    *traces: TraceName,
    merge: Annotated[str | None, Flag("Give this mode's traces the new one in its place.", "MODE")] = None,
    remove: Annotated[bool, Flag("Take the mode off these traces.")] = False,
) -> Answer[None]:
    """Put traces under a failure mode, which fails them. Also renames and merges modes."""
    batch, name = open_batch(here, run), one_line(mode)
    if not name or not (traces or merge):
        raise UsageError("there is nothing to group", remedy="Name a mode, and then traces or --merge MODE.")
    chosen = {one.name: one for one in named_traces(batch, traces)}
    named = set(chosen)
    chosen |= {one.name: one for one in ModeSummary.of(batch).mode(merge).traces} if merge else {}
    with changing_book(batch) as book:
        for trace in chosen.values():
            kept = replace(trace.grade, modes=tuple(one for one in trace.grade.modes if one not in (merge, name)))
            trace.graded(kept if remove else kept.plus(Grade(verdict="wrong", modes=[name])))
        by_model = {*book.model_labelled.pop(merge or name, ()), *book.model_labelled.get(name, ())}
        book.model_labelled[name] = sorted(by_model - named)
        if merge in book.lines:
            book.lines.setdefault(name, book.lines.pop(merge))
    told = f"{counted(len(chosen), 'trace')} {'taken out of' if remove else 'put under'} {name}."
    return Answer(None, {"mode": name, "traces": list(chosen)}, [told])


@operation("traces propose")
def propose(
    here: Context,
    run: BatchRun,
    *,
    target: TargetName | None = None,
    dry_run: DryRun = False,
    limits: Limits = Limits(),
) -> Answer[None]:
    """Have a model propose modes for the notes that have none. Nothing counts until you accept it."""
    review = ModeSummary.of(batch := open_batch(here, run))
    if not (noted := [one for one in review.ungrouped if one.grade.text]):
        raise UsageError("no note is waiting for a mode", remedy='`casewright traces note -m "text"` leaves one.')
    if noted[MAX_NOTES:]:
        here.warn(f"Only the first {MAX_NOTES} notes are sent. Accept their modes, and then repeat this.")
    name, noted = here.settings.target_name(target), noted[:MAX_NOTES]
    if dry_run:
        return at_most(1)
    answer = ask_once(here.project, name, grouping_request(noted, review.first_seen), limits.call_options(here).budget)
    proposed = read_grouping(answer.output, noted)
    with changing_book(batch) as book:
        book.proposed.clear()
        book.proposed.update(proposed)
        book.proposer.update(dict.fromkeys(proposed, name))
    review = replace(review, book=book)
    text = [*_describe_proposals(review), f"\n`casewright traces accept {run} [MODE]...` accepts them."]
    return Answer(None, {"proposed": [one.to_json() for one in review.proposals], "by": name}, text)


@operation("traces accept")
def accept(
    here: Context, run: BatchRun, *modes: ModeName, reject: Annotated[bool, Flag("Drop them instead.")] = False
) -> Answer[None]:
    """Accept the named modes of a model's proposal, or all. Their traces stay marked as model-labelled."""
    batch = open_batch(here, run)
    with changing_book(batch) as book:
        waiting = {one.name: one for one in ModeSummary.of(batch).proposals}
        if not waiting:
            raise UsageError("no proposal is waiting", remedy=f"`casewright traces propose {run}` asks for one.")
        for name in set(names := mode_names(modes) or tuple(waiting)) - waiting.keys():
            raise UsageError(f"the mode {name!r} was not proposed", remedy=choices(name, waiting))
        for name in names:
            line = book.proposed.pop(name).line
            if not reject:
                book.model_labelled.setdefault(name, []).extend(_adopt(waiting[name]))
                book.lines.update({name: line} if line and name not in book.lines else {})
    told = f"{'Rejected' if reject else 'Accepted'} {some(names)}."
    return Answer(None, {"rejected" if reject else "accepted": list(names)}, [told])


def _adopt(mode: Mode) -> Iterator[str]:
    """Each trace is read afresh, since another mode may just have been added. One that has since passed is left."""
    for noted in mode.traces:
        [trace] = named_traces(noted.run, [noted.name])
        if trace.verdict != "pass" and mode.name not in trace.grade.modes:
            yield trace.graded(trace.grade.plus(Grade(verdict="wrong", modes=[mode.name]))).name


@operation("traces rubric")
def rubric(
    here: Context,
    run: BatchRun,
    mode: ModeName,
    *,
    line: Annotated[str, Flag("What a good conversation does. [default: from the mode and its notes]", "TEXT")] = "",
) -> Answer[str]:
    """Make a failure mode a rubric line, which a judge can count and promoted cases get."""
    found = ModeSummary.of(batch := open_batch(here, run)).mode(mode)
    text = one_line(line) or found.line or _drafted(found)
    with changing_book(batch) as book:
        book.lines[mode] = text
    return Answer(text, {"mode": mode, "line": text}, [text])


def _drafted(mode: Mode) -> str:
    notes = list(dict.fromkeys(one_line(one.grade.text, 120) for one in mode.traces if one.grade.text))
    return avoiding(mode.name + (f" (for example: {'; '.join(notes[:2])})" if notes else ""))


@operation("traces count")
def count(
    here: Context,
    run: BatchRun,
    mode: ModeName,
    *,
    judge: JudgeName | None = None,
    dry_run: DryRun = False,
    limits: Limits = Limits(),
) -> Answer[None]:
    """Have a judge look for a failure mode in every trace, and correct its rate by your grades.

    It goes on where it stopped, and a count that stops early is of a random sample.
    """
    review = ModeSummary.of(open_batch(here, run))
    found = review.mode(mode)
    found = replace(found, line=(line := found.line or _drafted(found)))
    if not (arm := choose_judge(here.project, here.settings, judge, [as_judged(found.traces[0], line)])):
        raise UsageError("there is no judge to count it", remedy="Name one with --judge.")
    mode_count, call_options = ModeCount.of(review, found, arm), limits.call_options(here)
    if dry_run:
        return at_most(len(mode_count.waiting[: limits.max_calls]))
    rubric(here, run, mode, line=line)
    try:
        count_mode(mode_count, arm, call_options)
    except KeyboardInterrupt:
        here.warn("Interrupted. Every finished grade is kept.")
    mode_count = ModeCount.of(review, found, arm)
    if review.ungrouped:
        here.warn(f"{counted(len(review.ungrouped), 'failure')} without a mode will count as free of this one.")
    data = {"mode": mode, "line": line, "calls": call_options.budget.calls} | mode_count.to_json()
    return Answer(
        None, data, [strong(line), *mode_count.sentences()], Status.UNFINISHED if mode_count.waiting else Status.DONE
    )


def undo_for(run: StoredRun, mode: Mode) -> Callable[[], None]:
    """Asked for before an operation changes a mode, it gives what takes that change back."""
    return restorer(run, mode)
