"""The forms that start a run or act on one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError, UsageError
from casewright.base.text import counted
from casewright.dataset.store.outputs import require_unused
from casewright.grids.grid import Grid
from casewright.operations.answers import Answer
from casewright.operations.runs import execution, records, saving
from casewright.results.figures.summary import commonest_errors
from casewright.results.reports.documents import RunReport
from casewright.runs.records import StoredRun, list_runs
from casewright.tui.dialogs.form import Answers, Form, Question
from casewright.tui.display import WARN, Block, safe
from casewright.tui.forms.target import ask_for_target
from casewright.tui.operations import WorkbenchContext, ask, drawn
from casewright.tui.session import Session

OnRun = Callable[[StoredRun], object]


def last_choices(session: Session) -> dict[str, Any]:
    """The target, judge and prompt that a form starts with: the project's defaults, or else those last used."""
    settings, headers = WorkbenchContext(session).settings, []
    with suppress(DataError):  # A damaged run must not keep a new one from starting.
        headers = [] if settings.defaults.eval else [run.header for run in list_runs(session.project)]
    own = [one for one in headers if one.origin.kind == "dataset" and settings.targets.get(one.arm.target)]
    targets = [settings.defaults.target, *(one.arm.target for one in own), *settings.target_names]
    target = next(filter(None, targets), None)
    judges = (one.judge.target for one in headers if one.judge)
    judge = next((name for name in judges if name in settings.judges or settings.targets.get(name)), None)
    file = next((one.arm.prompt_file for one in own if one.arm.target == target), None)
    prompt = file if file and (session.project.root / file).is_file() else None
    return {"target": target, "judge": settings.defaults.judge or judge, "prompt": prompt}


def ask_to_run(session: Session, title: str, finished: OnRun | None = None, **selection: Any) -> None:
    """`selection` chooses the cases, by the parameters of `run`."""
    settings = WorkbenchContext(session).settings
    if not settings.target_names:
        ask_for_target(session, lambda: ask_to_run(session, title, finished, **selection))
        return
    usual = last_choices(session)
    asked = ["target", "judge", "trials", "prompt", "name", "max_calls"]
    ask(session, execution.run, title, asked, partial(announce, session, finished=finished), **usual | selection)


def ask_to_compare(session: Session, **selection: Any) -> None:
    last = last_choices(session)
    usual = {f"{name}s": [last[name]] for name in ("target", "prompt") if last[name]}
    given = {**usual, "judge": last["judge"], "race": False, **selection}
    asked = ["targets", "prompts", "vary", "judge", "trials", "race", "name", "max_calls"]
    ask(session, execution.run, "Compare several arms", asked, partial(announce, session), **given)


def ask_to_repeat(session: Session, name: str) -> None:
    ask(session, execution.run, f"Run the eval {name}", ["name", "max_calls"], partial(announce, session), eval=name)


def ask_to_save(session: Session, run: str) -> None:
    ask(session, saving.save, f"Save {run} as a named eval", ["eval", "judge", "required", "min_pass"], run=run)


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
