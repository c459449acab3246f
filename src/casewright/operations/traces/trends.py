"""Whether a failure is getting rarer, and since when."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from casewright.base.errors import MissingValueError, UsageError, choices
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.operations.answers import Answer, Line, Passage, Table, strong
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.traces.reading import AnyBatch, traces_in
from casewright.results.figures.trend import conclusions, plot
from casewright.runs.modes.definitions import FailureMode, read_modes
from casewright.traces.batch import HOW_TO_GET_TRACES
from casewright.traces.monitoring.trend import CALENDAR, MEASURES, TrafficTrend, judges_of, periods_of
from casewright.traces.reading.scope import Scope
from casewright.traces.reading.search import TraceSet

ROWS_FOR_KEYS = 200
_FIELDS = {
    "latency": " A log gives it beside its time, as `latency` in seconds or as `latency_ms`.",
    "cost": " A log gives it as `cost`.",
}


@operation("traces trend")
def trend(
    here: Context,
    run: AnyBatch = None,
    mode: Annotated[str | None, Flag("A failure mode, or errors, latency or cost.", "MODE")] = None,
    *,
    by: Annotated[str, Flag("day, week, or a metadata key such as release.", "day|week|KEY")] = "day",
    scope: Scope = Scope(),
) -> Answer[TrafficTrend]:
    """Plot a failure mode's rate, or errors, latency or cost, over time or by release, and say where it changed.

    A mode's rate comes from what `traces count` and `traces watch` have found. This calls no judge.
    """
    if mode is None:
        run, mode = None, run
    if mode is None:
        raise MissingValueError("MODE is missing", remedy="Name a failure mode, or errors, latency or cost.")
    defined, found = _mode(here, mode), traces_in(here, scope, run)
    if not found.batches:
        raise UsageError("there are no traces", remedy=HOW_TO_GET_TRACES)
    totals, size = periods_of(found, by), found.count()
    if size and not totals:
        raise _no_periods(found, by)
    warnings = []
    if left_out := max(0, size - sum(one.traces for one in totals)):
        lack = "a recorded time" if by in CALENDAR else f"the key {by!r}"
        warnings.append(f"This leaves out {counted(left_out, 'trace')} without {lack}.")
    if defined:
        result = TrafficTrend.of_mode(defined, found, by, totals)
        if len(judges_of(defined, found)) > 1 or len({defined.in_run(one.name).line for one in found.batches}) > 1:
            warnings.append("The batches were counted by different judges or lines, which can look like a change.")
    else:
        result = TrafficTrend.of_measure(mode, by, totals)
    for warning in warnings:
        here.warn(warning)
    return Answer(replace(result, warnings=warnings), result.to_json() | {"left_out": left_out}, _describe(result))


def _mode(here: Context, name: str) -> FailureMode | None:
    modes = read_modes(here.project)
    if name in modes and modes[name].fingerprint:
        if name in MEASURES:
            here.warn(f"This is the failure mode {name}. To see the traces' own {name}, rename the mode.")
        return modes[name]
    if name in MEASURES:
        return None
    define = f"`casewright traces define {shlex.quote(name)} --line TEXT` gives it one."
    if name in modes:
        raise UsageError(f"the failure mode {name!r} has no detector", remedy=define)
    remedy = f"{choices(name, [*modes, *MEASURES])} If only notes name it, {define}"
    raise UsageError(f"no failure mode {name!r} has a detector", remedy=remedy)


def metadata_keys(found: TraceSet) -> list[str]:
    """Of the newest traces, the keys that can group them: those with a value that occurs twice."""
    seen: dict[str, list[str]] = {}
    for row in found.rows("newest", limit=ROWS_FOR_KEYS):
        for key, value in row.metadata.items():
            if isinstance(value, str | int):
                seen.setdefault(key, []).append(str(value))
    return sorted(key for key, values in seen.items() if 2 * len(set(values)) <= len(values))


def _no_periods(found: TraceSet, by: str) -> UsageError:
    if by in CALENDAR:
        remedy = "Import with --time FIELD, whose values are such as 2026-03-09T14:30:00Z. Or give --by a metadata key."
        return UsageError("no trace has a recorded time", remedy=remedy)
    remedy = choices(by, [*CALENDAR, *metadata_keys(found)])
    return UsageError(f"no trace has the metadata key {by!r}", place="--by", remedy=remedy)


def title_of(result: TrafficTrend) -> str:
    what = {"errors": "Traces with an error", "latency": "Mean latency", "cost": "Mean cost"}.get(result.name, "")
    if mode := result.mode:
        what = f"{mode.name} ({'by its check' if mode.check else 'model-labelled'})"
    return one_line(f"{what}, by {result.by}, with 95% intervals")


def remarks_on(result: TrafficTrend) -> Iterator[Line]:
    """Where it changed, and what is not known."""
    yield from map(strong if result.trend.changes else Line, conclusions(result.trend, result.shown))
    if unknown := sum(one.value is None for one in result.trend.points):
        count = f"`casewright traces count {shlex.quote(result.name)}` looks for it."
        why = f"no trace was graded. {count}" if result.mode else f"no trace records its {result.name}."
        why += "" if result.mode else _FIELDS.get(result.name, "")
        yield Line(f"Unknown in {counted(unknown, 'period')}, where {why}", "caution")
    if partly := sum(one.value is not None and one.known_share < 1 for one in result.rates.values()):
        said = "some traces are unknown or were in no draw. The intervals allow for them, and the changes do not."
        yield Line(f"In {counted(partly, 'period')}, {said}", "caution")


def periods_table(result: TrafficTrend) -> Table:
    rows = (
        [
            one_line(one.period, 40),
            totals.traces,
            result.measured(one),
            "unknown" if one.value is None else result.shown(one.value),
            "–".join(map(result.shown, one.interval or ())),
        ]
        for one, totals in zip(result.trend.points, result.totals, strict=True)
    )
    return Table(
        [one_line(result.by), "traces", "measured", "rate" if result.trend.is_rate else "mean", "interval"], rows
    )


def _describe(result: TrafficTrend) -> Iterator[Passage]:
    if not result.totals:
        yield "No trace matches."
        return
    yield strong(title_of(result))
    yield from remarks_on(result)
    yield ""
    if rows := plot(result.trend, result.shown):
        yield from (*rows, "")
    yield periods_table(result)
