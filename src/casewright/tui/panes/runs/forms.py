"""The forms that start a run or act on one."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.dataset.store.outputs import require_unused
from casewright.grids.grid import Grid
from casewright.operations.answers import Answer
from casewright.operations.runs import execution, records
from casewright.results.figures.summary import commonest_errors
from casewright.results.reports.documents import RunReport
from casewright.runs.records import StoredRun
from casewright.tui.dialogs.form import Answers, Form, Question
from casewright.tui.display import WARN, Block, safe
from casewright.tui.forms.target import ask_for_target
from casewright.tui.operations import WorkbenchContext, ask, drawn
from casewright.tui.session import Session

OnRun = Callable[[StoredRun], object]


def ask_to_run(session: Session, title: str, finished: OnRun | None = None, **selection: Any) -> None:
    """`selection` chooses the cases, by the parameters of `run`."""
    settings = WorkbenchContext(session).settings
    if not settings.target_names:
        ask_for_target(session, lambda: ask_to_run(session, title, finished, **selection))
        return
    usual: dict[str, Any] = {
        "target": settings.defaults.target or settings.target_names[0],
        "judge": settings.defaults.judge,
    }
    asked = ["target", "judge", "trials", "prompt", "name", "max_calls"]
    ask(session, execution.run, title, asked, partial(announce, session, finished=finished), **usual | selection)


def ask_to_compare(session: Session, **selection: Any) -> None:
    asked = ["targets", "prompts", "vary", "trials", "race", "name", "max_calls"]
    ask(session, execution.run, "Compare several arms", asked, partial(announce, session), race=False, **selection)


def ask_to_repeat(session: Session, name: str) -> None:
    ask(session, execution.run, f"Run the eval {name}", ["name", "max_calls"], partial(announce, session), eval=name)


def announce(session: Session, answer: Answer[RunReport | Grid | None], finished: OnRun | None = None) -> None:
    assert answer.value, "only a preview is a dry run"
    if isinstance(answer.value, Grid):
        state = "" if answer.value.is_complete else " is incomplete, and can be resumed"
        session.app.notify(f"{answer.value.name}{state}. {answer.value.conclusions[0]}", timeout=10)
        return
    results, tally = answer.value.results, answer.value.summary.tally
    fault = "".join(f"\n{reason}" for reason, _ in commonest_errors(results)[:1])
    if answer.value.summary.pending:
        kept = f"The run {results.stopped or 'stopped'}, with {counted(tally.trials, 'trial')} kept."
        session.app.notify(f"{kept} It can be resumed in Runs ({session.key('app.runs')}).{fault}", timeout=10)
        return
    ending = f"\nThe run {results.stopped}." if results.stopped else ""
    balance = f"\n{note}" if (note := answer.value.summary.balance_note) else ""
    session.app.notify(f"{results.run.name}: {tally}{balance}{fault}{ending}", timeout=6)
    if finished:
        finished(results.run)


def remove(session: Session, run: str, done: Callable[[object], object]) -> None:
    def preview(_: Answers) -> Iterator[Sequence[Block]]:
        losses = drawn(records.remove(WorkbenchContext(session), run, dry_run=True).text)
        yield [safe("Its outputs are deleted, and that cannot be undone.", WARN), *losses]

    def write(answers: Answers) -> object:
        if answers["name"].strip() != run:
            raise UsageError(f"Type {run} to remove it.")
        return records.remove(WorkbenchContext(session), run, force=True)

    question = Question("name", hint="type the run's name to confirm")
    session.ask(Form(session, f"Remove {run}", [question], write, done, cost=preview))


def report(session: Session, run: str, against: str | None) -> None:
    def write(answers: Answers) -> Path:
        here = WorkbenchContext(session)
        records.report(here, run, out=(path := require_unused(here.path(answers["file"].strip()))), against=against)
        return path

    question = Question("file", f"{run}.html", "ending in .html, .md, .xml or .csv")
    title = f"Report on {run}" + (f" against {against}" if against else "")
    session.ask(Form(session, title, [question], write, session.wrote))
