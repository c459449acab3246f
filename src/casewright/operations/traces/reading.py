"""Reading traces: listing and sampling them, and noting what went wrong."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any, Literal

from casewright.base.errors import UsageError, choices
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.dataset.store.history import Comment
from casewright.files.authors import current_author
from casewright.files.formats.documents import as_text
from casewright.operations.answers import Answer, Line, Passage, Table, strong
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.review.grades import Grade, comments_on, grades_by_person, words_of_others
from casewright.runs.records import StoredRun
from casewright.traces.modes.summary import known_modes
from casewright.traces.reading.filters import TraceFilters
from casewright.traces.reading.rows import Row
from casewright.traces.reading.sample import MAX_POOL, Sketch, draw
from casewright.traces.reading.scope import Scope
from casewright.traces.reading.search import Order, TraceSet, find_traces, named_batch
from casewright.traces.reading.trace import PAGE, Trace, find_trace, named_traces

BatchRun = Annotated[str, Flag(metavar="RUN", offers="runs")]
AnyBatch = Annotated[str | None, Flag(metavar="RUN", offers="runs")]
TraceName = Annotated[str, Flag(metavar="TRACE")]
Seed = Annotated[int, Flag("The same seed gives the same result.", "N")]


def open_batch(here: Context, name: str) -> StoredRun:
    return named_batch(here.project, name)


def traces_in(here: Context, scope: Scope, run: str | None = None) -> TraceSet:
    """As `find_traces`, with progress, and a word on those that a span of time leaves out for having none."""
    found = find_traces(here.project, scope, run, here.steps("Indexing traces"))
    if (scope.since or scope.until) and (undated := found.undated()):
        here.warn(f"This leaves out {counted(undated, 'trace')} without a recorded time.")
    warn_of_metadata(here, found)
    return found


def warn_of_metadata(here: Context, found: TraceSet) -> None:
    """A --meta that nothing has is most likely mistyped."""
    for key, value in found.filters.meta.items():
        if found.labels(key, value):
            continue
        if values := found.labels(key):
            here.warn(f"No trace has {key}={value}. {choices(value, values)}")
        elif keys := found.labels():
            here.warn(f"No trace has the metadata key {key!r}. {choices(key, keys)}")


def read_with_progress(here: Context, found: TraceSet, rows: Sequence[Row]) -> Iterator[Trace]:
    steps = here.steps("Reading traces")
    for done, trace in enumerate(found.traces(rows), 1):
        if done % (2 * PAGE) == 0:
            steps(done, len(rows))
        yield trace


@operation("traces ls")
def ls(
    here: Context,
    run: AnyBatch = None,
    *traces: TraceName,
    limit: Annotated[int, Flag("List at most this many.", "N", names="-n --limit", least=1)] = 50,
    skip: Annotated[int, Flag("Pass over this many first.", "N", least=0)] = 0,
    newest: Annotated[bool, Flag("The latest first.")] = False,
    random: Annotated[bool, Flag("In the traces' random order, whose grades correct a judge's count.")] = False,
    filters: TraceFilters = TraceFilters(),
) -> Answer[list[Trace]]:
    """List a page of the traces of one batch or of all, or of the named ones."""
    if newest and random:
        raise UsageError("--newest and --random are two orders", remedy="Choose one.")
    found = traces_in(here, filters, run)
    if traces:
        page = list(islice(_among(found, open_batch(here, run or ""), traces), skip, skip + limit + 1))
    else:
        order: Order = "random" if random else "newest" if newest else "stored"
        page = list(found.traces(found.rows(order, limit=limit + 1, skip=skip)))
    if page[limit:]:
        here.warn(f"There are more. --skip {skip + limit} lists the next.")
    return listed(page[:limit], found)


def _among(found: TraceSet, batch: StoredRun, names: Sequence[str]) -> Iterator[Trace]:
    named = named_traces(batch, names)
    while page := list(islice(named, PAGE)):
        kept = {row.attempt for row in found.with_attempts([one.row.attempt for one in page]).rows()}
        yield from (one for one in page if one.row.attempt in kept)


@operation("traces sample")
def sample(
    here: Context,
    run: AnyBatch = None,
    *,
    size: Annotated[int, Flag("How many to draw.", "N", names="-n --size", least=1)] = 100,
    seed: Seed = 0,
    filters: TraceFilters = TraceFilters(),
) -> Answer[list[Trace]]:
    """Draw traces to read. The sample spreads over the kinds of traffic, and favours the unusual."""
    found, most = traces_in(here, filters, run), max(size, MAX_POOL)
    if (total := found.count()) > most:
        here.warn(f"The sample is drawn from a random {most:,} of the {total:,} traces.")
    pool = {(row.batch, row.name): row for row in found.rows("random" if total > most else "stored", limit=most)}
    drawn = draw(list(map(Sketch.of, read_with_progress(here, found, [*pool.values()]))), size, seed)
    return listed(list(found.traces(pool[key] for key in drawn)), found)


def listed(traces: list[Trace], found: TraceSet) -> Answer[list[Trace]]:
    """The columns of batches, times and modes are there only when they say something."""
    columns: dict[str, list[Any]] = {
        "batch": [one.run.name if found.batches[1:] else "" for one in traces],
        "trace": [one.name for one in traces],
        "time": [_minute(one) for one in traces],
        "steps": [len(one.messages) for one in traces],
        "score": [_figure(one.row.score) for one in traces],
        "verdict": [one.verdict or "" for one in traces],
        "modes": [one_line(", ".join(one.modes)) for one in traces],
        "request": [one_line(one.request, 60) for one in traces],
    }
    shown = {name: cells for name, cells in columns.items() if any(cells) or name not in ("batch", "time", "modes")}
    text = Table([*shown], map(list, zip(*shown.values(), strict=True))) if traces else "No trace matches."
    return Answer(traces, lambda: [one.to_json() for one in traces], [text])


def _minute(trace: Trace) -> str:
    return (trace.time or "")[:16].replace("T", " ")


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:g}"


@operation("traces show")
def show(here: Context, run: BatchRun, trace: TraceName) -> Answer[Trace]:
    """Print a trace with its steps numbered. TRACE is a case's id, with :N for any trial but the first."""
    found = find_trace(open_batch(here, run), trace)
    return Answer(found, found.to_json() | {"messages": [one.as_shown() for one in found.messages]}, _steps(found))


def _steps(trace: Trace) -> Iterator[Passage]:
    yield strong(trace.name)
    yield facts_of(trace)
    for number, message in enumerate(trace.messages, 1):
        agent = f"{one_line(message.agent)}: " if message.agent else ""
        yield strong(f"\n{number} {agent}{message.role}{' (failed)' * message.failed}")
        calls = (f"→ {one.name} {as_text(one.input)}" for one in message.tool_calls)
        unread = (f"unread {one.kind} {as_text(one.written)}" for one in message.unread)
        handoff = f"handoff to {message.handoff}" if message.handoff else ""
        yield "\n".join([message.text, *calls, *unread, handoff]).strip()
    if said := remark_on(trace):
        yield Line(f"\n{said}", "caution")
    if len(grades_by_person(trace.result)) > 1:
        yield from comments_on(trace.result)
    yield from (Line(said, "caution") for said in findings_on(trace))


def findings_on(trace: Trace) -> Iterator[str]:
    for name, one in trace.findings.items():
        step, overruled = (
            f" at step {one.step}" if one.step else "",
            ", but a person passed it" * (trace.verdict == "pass"),
        )
        reason = f": {one.reason}" if one.reason else "."
        yield one_line(f"Flagged as “{name}” by its {one.by}{step}{overruled}{reason}")


def facts_of(trace: Trace, *, with_metadata: bool = True) -> str:
    row = trace.row
    facts = {
        "time": _minute(trace),
        "score": _figure(row.score),
        "cost": _figure(row.cost),
        "error": trace.error,
        **(trace.metadata if with_metadata else {}),
    }
    return " · ".join(
        f"{name} {one_line(as_text(value), 60)}" for name, value in facts.items() if value not in ("", None)
    )


def remark_on(trace: Trace) -> str:
    grade = trace.grade
    notes = (part for one in grade.comments for part in (one.step and f"step {one.step}", one.text))
    parts = [trace.verdict, *notes, ", ".join(grade.modes)]
    return " · ".join(str(part) for part in parts if part)


def mode_names(given: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(one_line, given))))


@operation("traces note")
def note(
    here: Context,
    run: BatchRun,
    trace: TraceName,
    *,
    verdict: Annotated[
        Literal["pass", "fail"] | None, Flag("[default: fail; a message alone keeps an earlier pass]")
    ] = None,
    message: Annotated[str, Flag("What went wrong.", names="-m --message")] = "",
    step: Annotated[int | None, Flag("The first step that went wrong.", "N", least=1)] = None,
    mode: Annotated[Sequence[str], Flag("A failure mode: your name for what went wrong.", "NAME")] = (),
    clear: Annotated[bool, Flag("First take back all that you said of it.")] = False,
) -> Answer[Trace]:
    """Mark a trace as passed or failed, and pin a note to a step. A pass takes back the notes of a failure."""
    found = find_trace(open_batch(here, run), trace)
    found.require_step(step or 0)
    if not (verdict or clear or message.strip() or step or mode_names(mode)):
        raise UsageError("the note says nothing", remedy='Add -m "text", or a --verdict.')
    if verdict == "pass" and mode_names(mode):
        raise UsageError("a trace that passes has no failure mode", remedy="Leave out --mode, or fail it.")
    found = found.cleared() if clear else found
    earlier = Grade() if (verdict, found.verdict) == ("pass", "fail") else found.grade
    if verdict == "pass" and (lost := lost_by_passing(found)):
        here.warn(f"Passing {found.name} takes back {lost}.")
    # A second note stands beside the first, whose failure modes stay and would otherwise lose their words.
    said = next((one.text for one in earlier.comments if one.step == (step or earlier.step)), "")
    is_own = said not in words_of_others(found.result, current_author(here.project.root).user)
    if said and is_own and message.strip() and (step or mode):
        gap = " " if said.endswith((".", "!", "?")) else "; "
        message = said if f" {said}".endswith(f" {message.strip()}") else said + gap + message.strip()
    return noted(found, earlier, verdict=verdict, message=message, step=step, mode=mode)


def lost_by_passing(trace: Trace) -> str:
    """In words. It is empty if a pass takes back no note and no mode."""
    grade = trace.grade if trace.verdict == "fail" else Grade()
    notes = (f"the note “{one_line(one.text)}”" for one in grade.comments if one.text)
    return " and ".join([*notes, *(f"the mode “{name}”" for name in grade.modes)])


def noted(
    trace: Trace, earlier: Grade, *, verdict: str | None, message: str, step: int | None, mode: Sequence[str]
) -> Answer[Trace]:
    """Adds to `earlier`, which is what stays of the trace's grade."""
    spelt = {name.casefold(): name for name in known_modes(trace.run)} if mode else {}
    modes = mode_names([spelt.get(name.casefold(), name) for name in mode_names(mode)])
    given = Grade(comment=message.strip(), modes=modes, step=step)
    if verdict == "pass":
        given = replace(given, verdict="right")
    elif verdict or given.modes or step or (given.comment and not earlier.verdict):
        given = replace(given, verdict="wrong")
    if given != Grade():
        # A step without words must not move the note of another step, as `--step` alone does.
        pinned = [Comment(step=step)] if verdict and step and earlier.step else []
        trace = trace.graded(earlier.with_comments([*pinned, *earlier.comments]).plus(given))
    return Answer(trace, trace.to_json(), [f"{trace.name}: {remark_on(trace) or 'no verdict'}"])
