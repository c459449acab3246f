"""The trend in the Traces pane: beside a failure mode, and in a form that redraws it as it is changed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

from casewright.base.errors import UsageError
from casewright.operations.catalog import operation_of
from casewright.operations.traces import trends
from casewright.runs.modes.definitions import read_modes
from casewright.traces.monitoring.trend import CALENDAR, MEASURES, TrafficTrend
from casewright.traces.reading.filters import filters_in
from casewright.traces.reading.scope import Scope
from casewright.traces.reading.search import find_traces
from casewright.tui.dialogs.form import Answers, Form, Question
from casewright.tui.display import BLANK, MUTED, WARN, Block, safe
from casewright.tui.operations import WorkbenchContext, drawn
from casewright.tui.session import Session
from casewright.tui.views.trends import fitted_plot


def scope_in(query: str) -> dict[str, Any]:
    """Of a filter box, the filters that a rate can be taken within."""
    given, names = filters_in(query), {one.name for one in fields(Scope)}
    for term in (term for term in given.get("not_", ()) if names & filters_in(term).keys()):
        raise UsageError(f"a rate cannot leave out {term}", remedy="Name the traffic that it should be taken within.")
    return {name: value for name, value in given.items() if name in names}


def trend_of(here: WorkbenchContext, name: str, by: str, query: str) -> TrafficTrend:
    found: TrafficTrend = operation_of(trends.trend)(here, scope_in(query) | {"mode": name, "by": by}).value
    return found


def trend_blocks(trend: TrafficTrend) -> Iterator[Block]:
    yield from drawn(trends.remarks_on(trend))
    yield from (fitted_plot(trend.trend, trend.shown), safe(trends.title_of(trend), MUTED))
    yield from (safe(f"! {one}", WARN) for one in trend.warnings)


def mode_trends(here: WorkbenchContext, by: str, query: str) -> Mapping[str, TrafficTrend | str]:
    """Over all batches. A mode that has no trend has the reason."""
    found: dict[str, TrafficTrend | str] = {}
    for name in (name for name, mode in read_modes(here.project).items() if mode.fingerprint):
        try:
            found[name] = trend_of(here, name, by, query)
        except UsageError as error:
            found[name] = f"No trend: {error}"
    return found


def ask_for_trend(session: Session, name: str | None, by: str, query: str, done: Callable[[str], object]) -> None:
    """`done` is given the grouping that was chosen."""

    def preview(answers: Answers) -> Iterator[Sequence[Block]]:
        trend = trend_of(WorkbenchContext.quiet(session), answers["of"], answers["by"], query)
        yield [*trend_blocks(trend), BLANK, *drawn([trends.periods_table(trend)])]

    def look() -> list[Question]:
        names = [*(name for name, mode in read_modes(session.project).items() if mode.fingerprint), *MEASURES]
        keys = [*CALENDAR, *trends.metadata_keys(find_traces(session.project))]
        return [
            Question("of", name if name and name in names else names[0], options=names),
            Question("by", by, options=keys),
        ]

    def show(questions: list[Question]) -> None:
        title = "Trend" if scope_in(query) else "Trend over all batches"
        session.ask(
            Form(session, title, questions, lambda given: given["by"], done, preview=preview, long_preview=True)
        )

    session.work.read(session.app, "trend", look, show)
