"""The history of a series of runs, in a form that redraws it as the filters are changed."""

from collections.abc import Iterator, Sequence

from casewright.operations.catalog import operation_of
from casewright.operations.runs import history as operations
from casewright.results.figures.trend import numbered
from casewright.results.history.series import History
from casewright.tui.dialogs.form import Answers, Form, Question, listed
from casewright.tui.display import BLANK, MUTED, Block, safe
from casewright.tui.operations import WorkbenchContext, drawn
from casewright.tui.session import Session
from casewright.tui.views.trends import fitted_plot


def history_blocks(found: History) -> Iterator[Block]:
    yield safe(found.conclusion, "bold")
    if not found.entries:
        return
    for chart in found.charts:
        yield from (BLANK, safe(f"{chart.title}, with 95% intervals", MUTED))
        height = 7 if chart.trend.is_rate else 5
        yield fitted_plot(numbered(chart.trend), chart.shown, height=height, unit="runs", breaks=found.breaks)
        if chart.trend.is_rate:
            yield from drawn([operations.history_table(found), "", *operations.remarks_on(found)])


def show_history(session: Session, run: str | None = None) -> None:
    """It opens on the series of that run, or of that grid. Any filter chooses among all runs instead."""

    def preview(answers: Answers) -> Iterator[Sequence[Block]]:
        filters = {name: answers[name] or None for name in ("eval", "target", "sample")}
        given = {**filters, "label": listed(answers["labels"])}
        given |= {"runs": [run]} if run and not any(given.values()) else {}
        yield list(history_blocks(operation_of(operations.history)(WorkbenchContext.quiet(session), given).value))

    def look() -> list[Question]:
        headers = [one.header for one in operations.comparable_runs(session.project)]
        used: dict[str, set[str | None]] = {
            "eval": {one.eval for one in headers},
            "target": {one.arm.target for one in headers},
            "sample": {one.sample for one in headers},
        }
        labels = sorted({f"{key}={value}" for one in headers for key, value in one.labels.items()})
        choices = (Question(name, "", "any", options=["", *sorted(filter(None, own))]) for name, own in used.items())
        return [*choices, Question("labels", hint="KEY=VALUE", suggestions=labels)]

    def show(questions: list[Question]) -> None:
        session.ask(Form(session, "History", questions, dict, lambda _: None, preview=preview, long_preview=True))

    session.work.read(session.app, "history", look, show)
