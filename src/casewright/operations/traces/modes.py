"""Failure modes: grouping notes into them, and having a judge count one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated, Any

from casewright.base.errors import MissingValueError, UsageError, choices
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.calls.caller import ask_once
from casewright.engine.plans.preflight import choose_judge
from casewright.grids.forecast import model_calls
from casewright.operations.answers import Answer, Line, Passage, Status, Table, some, strong
from casewright.operations.arguments import DryRun, JudgeName, TargetName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.spending import Limits, exactly
from casewright.operations.traces.definitions import ModeName, define, rename
from casewright.operations.traces.reading import BatchRun, TraceName, mode_names, open_batch, traces_in
from casewright.review.grades import Grade
from casewright.runs.loading import load_results
from casewright.runs.modes.definitions import FailureMode, read_modes
from casewright.runs.records import StoredRun, open_run, run_names
from casewright.traces.batch import HOW_TO_GET_TRACES, is_batch
from casewright.traces.modes.counts import ModeCount
from casewright.traces.modes.detection import as_judged, detect, detection_calls, is_waiting
from casewright.traces.modes.grouping import MAX_NOTES, grouping_request, read_grouping
from casewright.traces.modes.summary import Mode, ModeSummary, avoiding, changing_book, listed_name, restorer
from casewright.traces.reading.scope import Scope
from casewright.traces.reading.trace import named_traces


def _summary(here: Context, run: str | None, scope: Scope = Scope()) -> ModeSummary:
    return ModeSummary.of(here.project, traces_in(here, scope, run))


@operation("traces modes")
def modes(
    here: Context, run: BatchRun | None = None, *, scope: Scope = Scope()
) -> Answer[tuple[ModeSummary, dict[str, ModeCount]]]:
    """List the failure modes, with how often people and detectors found each, and whether new ones still appear."""
    review = _summary(here, run, scope)
    every = (ModeCount.of(review, mode) for mode in review.defined.values() if mode.fingerprint)
    counts = {one.mode.name: one for one in every if one.rate.total or one.rate.unknown}
    for mode in review.defined.values():
        _warn_of_lines(here, mode)

    def data() -> dict[str, Any]:
        return {
            "run": run,
            "traces": review.size,
            "read": len(review.read),
            "modes": [
                one.to_json() | {"judge": counts[one.name].to_json() if one.name in counts else None}
                for one in review.modes
            ],
            "proposed": [one.to_json() for one in review.proposals],
            "ungrouped": _ungrouped(review),
            "first_seen": review.first_seen,
            "since_new": review.since_new,
            "saturated": review.is_saturated,
        }

    return Answer((review, counts), data, _describe(review, counts))


def _warn_of_lines(here: Context, mode: FailureMode) -> None:
    if mode.batch_lines:
        here.warn(
            f"The batches {some(list(mode.batch_lines))} gave {mode.name} different lines, and each keeps its own. "
            "Choose one for all with `casewright traces define MODE --line TEXT`."
        )


def _ungrouped(review: ModeSummary) -> list[str]:
    return [listed_name(one.run.name, one.name, review.found.batches) for one in review.ungrouped]


def _describe(review: ModeSummary, counts: dict[str, ModeCount]) -> Iterator[Passage]:
    yield strong(f"Read {len(review.read):,} of {counted(review.size, 'trace')}.")
    if not review.found.batches:
        yield HOW_TO_GET_TRACES
    if review.modes:
        rows = ([one.name, len(one.traces), one.share, one.model_labelled] for one in review.modes)
        yield Table(["mode", "traces", "of those read", "grouped by a model"], rows)
    if review.ungrouped:
        yield f"Without a mode: {some(_ungrouped(review))}"
    yield review.saturation
    for name, mode in review.defined.items():
        yield strong(f"\n{name}")
        lines = [f"In {batch}: {line}" for batch, line in mode.batch_lines.items()]
        yield from filter(None, [mode.description, *(lines or [mode.detector])])
        yield from counts[name].sentences() if name in counts else ()
    yield from _describe_proposals(review)


def _describe_proposals(review: ModeSummary) -> Iterator[Passage]:
    for mode in review.proposals:
        proposer = review.books[mode.traces[0].run.name].proposer[mode.name]
        yield Line(f"\n{mode.name} (model-labelled by {proposer}, not accepted)", "new")
        yield from (f"  {one.name}: {one_line(one.grade.text, 100)}" for one in mode.traces)


@operation("traces group")
def group(
    here: Context,
    run: BatchRun,
    mode: ModeName,
    *traces: TraceName,
    merge: Annotated[str | None, Flag("Give this mode the new name, in every batch.", "MODE")] = None,
    remove: Annotated[bool, Flag("Take the mode off these traces.")] = False,
) -> Answer[None]:
    """Put traces under a failure mode, which fails them. Also renames and merges modes."""
    batch, name = open_batch(here, run), one_line(mode)
    if not name or not (traces or merge):
        raise UsageError("there is nothing to group", remedy="Name a mode, and then traces or --merge MODE.")
    chosen = {one.name: one for one in named_traces(batch, traces)}
    named = set(chosen)
    if merge and (remove or merge == name):
        chosen |= {one.name: one for one in _summary(here, run).mode(merge).traces}
    elif merge:
        merged = [one.name for one in _summary(here, run).read if merge in one.grade.modes]
        rename(here, merge, name)
        chosen = {one.name: one for one in named_traces(batch, [*chosen, *merged])}
    with changing_book(batch) as book:
        for trace in (one for one in chosen.values() if remove or one.name in named):
            kept = replace(trace.grade, modes=tuple(one for one in trace.grade.modes if one not in (merge, name)))
            trace.graded(kept if remove else kept.plus(Grade(verdict="wrong", modes=[name])))
        book.model_labelled[name] = sorted({*book.model_labelled.get(name, ())} - named)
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
    scope: Scope = Scope(),
) -> Answer[None]:
    """Have a model propose modes for the notes that have none. Nothing counts until you accept it."""
    batch, review = open_batch(here, run), _summary(here, run, scope)
    if not (noted := [one for one in review.ungrouped if one.grade.text and one.run.name == run]):
        raise UsageError("no note is waiting for a mode", remedy='`casewright traces note -m "text"` leaves one.')
    if noted[MAX_NOTES:]:
        here.warn(f"Only the first {MAX_NOTES} notes are sent. Accept their modes, and then repeat this.")
    name, noted = here.settings.target_name(target), noted[:MAX_NOTES]
    request = grouping_request(noted, [one.name for one in review.modes])
    if dry_run:
        return exactly(model_calls(here.project, name, [request]))
    answer = ask_once(here.project, name, request, limits.call_options(here).budget)
    proposed = read_grouping(answer.output, noted)
    with changing_book(batch) as book:
        book.proposed.clear()
        book.proposed.update(proposed)
        book.proposer.update(dict.fromkeys(proposed, name))
    review = replace(review, books={**review.books, run: book})
    text = [*_describe_proposals(review), f"\n`casewright traces accept {run} [MODE]...` accepts them."]
    return Answer(None, {"proposed": [one.to_json() for one in review.proposals], "by": name}, text)


@operation("traces accept")
def accept(
    here: Context, run: BatchRun, *modes: ModeName, reject: Annotated[bool, Flag("Drop them instead.")] = False
) -> Answer[None]:
    """Accept the named modes of a model's proposal, or all. Their traces stay marked as model-labelled."""
    batch = open_batch(here, run)
    with changing_book(batch) as book:
        waiting = {one.name: one for one in _summary(here, run).proposals}
        if not waiting:
            raise UsageError("no proposal is waiting", remedy=f"`casewright traces propose {run}` asks for one.")
        for name in set(names := mode_names(modes) or tuple(waiting)) - waiting.keys():
            raise UsageError(f"the mode {name!r} was not proposed", remedy=choices(name, waiting))
        for name in names:
            line = book.proposed.pop(name).line
            if not reject:
                book.model_labelled.setdefault(name, []).extend(_adopt(waiting[name]))
                if not read_modes(here.project).get(name, FailureMode(name)).fingerprint:
                    define(here, name, line=line)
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
    """Make a failure mode a rubric line, which holds for every batch. A judge counts it, and promoted cases get it."""
    open_batch(here, run)
    if not (text := one_line(line)):
        found = _summary(here, run).mode(mode)
        if found.defined and found.defined.check:
            raise UsageError(f"the mode {mode!r} has a check", remedy="To replace that with a line, give --line.")
        text = found.line or _drafted(found)
    define(here, mode, line=text)
    return Answer(text, {"mode": mode, "line": text}, [text])


def _drafted(mode: Mode) -> str:
    described = [mode.defined.description] if mode.defined and mode.defined.description else []
    notes = list(dict.fromkeys(one_line(one.grade.text, 120) for one in mode.traces if one.grade.text))
    examples = f" (for example: {'; '.join(notes[:2])})" if notes and not described else ""
    return avoiding(". ".join([mode.name, *described]) + examples)


@operation("traces count")
def count(
    here: Context,
    run: Annotated[BatchRun | None, Flag("A batch, or any run. Without one, all batches are counted.")] = None,
    mode: ModeName | None = None,
    *,
    judge: JudgeName | None = None,
    dry_run: DryRun = False,
    limits: Limits = Limits(),
    scope: Scope = Scope(),
) -> Answer[None]:
    """Have a failure mode's judge or check look for it, in traces or in any run, and correct its rate by your grades.

    It goes on where it stopped, and the rate is unbiased however early it stops.
    """
    if mode is None:
        run, mode = None, run
    if mode is None:
        raise MissingValueError("MODE is missing", remedy="`casewright traces modes` lists them.")
    counting, is_drafted = _to_count(here, run, mode, scope)
    found, rows, arm = counting.mode, list(counting.rows()), None
    if not found.check:
        runs = {one.name: one for one in counting.runs}
        cases = [as_judged(one, found) for row in rows[:1] for one in named_traces(runs[row.batch], [row.name])]
        if not (arm := choose_judge(here.project, here.settings, judge, cases)):
            raise UsageError("there is no judge to count it", remedy="Name one with --judge.")
    counting, call_options = counting.afresh(arm.fingerprint if arm else None), limits.call_options(here)
    if dry_run:
        waiting = [row for row in rows if arm and is_waiting(counting.findings[row.batch], row)]
        calls = detection_calls(found, counting.runs, waiting, arm)
        return exactly(calls if limits.max_calls is None else calls.scaled_to(min(calls.count, limits.max_calls)))
    if is_drafted:
        define(here, mode, line=found.line)
    try:
        detect(found, counting.runs, rows, arm, call_options)
    except KeyboardInterrupt:
        here.warn("Interrupted. Every finished grade is kept.")
    counting = replace(counting, rows=lambda: rows)
    data = {"mode": mode, "line": found.line, "calls": call_options.budget.calls} | counting.to_json()
    status = Status.UNFINISHED if counting.waiting else Status.DONE
    return Answer(
        None, data, [strong(found.detector), *(counting.sentences() if rows else ["No trace matches."])], status
    )


def _to_count(here: Context, run: str | None, name: str, scope: Scope) -> tuple[ModeCount, bool]:
    """And whether its line was drafted just now, for want of a detector."""
    if run and run in run_names(here.project) and not is_batch(stored := open_run(here.project, run)):
        if scope != Scope():
            raise UsageError(f"the run {run} is no batch", remedy="Leave out --batch, --since, --until and --meta.")
        mode, is_drafted = _with_detector(here, name, None)
        return ModeCount.in_run(load_results(stored), mode), is_drafted
    review = _summary(here, run, scope)
    mode, is_drafted = _with_detector(here, name, review)
    _warn_of_lines(here, mode)
    if review.ungrouped:
        here.warn(f"{counted(len(review.ungrouped), 'failure')} without a mode will count as free of this one.")
    return ModeCount.of(review, mode), is_drafted


def _with_detector(here: Context, name: str, review: ModeSummary | None) -> tuple[FailureMode, bool]:
    mode = (review.defined if review else read_modes(here.project)).get(name, FailureMode(name))
    if mode.fingerprint:
        return mode, False
    return replace(mode, line=_drafted(_summary(here, None).mode(name))), True


def undo_for(run: StoredRun, mode: Mode) -> Callable[[], None]:
    """Asked for before an operation changes a mode, it gives what takes that change back."""
    return restorer(run, mode)
