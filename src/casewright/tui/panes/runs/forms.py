"""The forms that start a run or act on one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError, UsageError
from casewright.base.text import counted
from casewright.dataset.samples.sample import Sample
from casewright.dataset.store.outputs import require_unused
from casewright.grids.grid import Grid
from casewright.operations.answers import Answer
from casewright.operations.catalog import operation_of
from casewright.operations.runs import execution, records, saving
from casewright.operations.selection import selected
from casewright.results.figures.summary import commonest_errors
from casewright.results.reports.documents import RunReport
from casewright.runs.records import StoredRun, list_runs
from casewright.settings import Settings
from casewright.tui.dialogs.form import Answers, Form, Question
from casewright.tui.display import WARN, Block, safe
from casewright.tui.forms.target import ask_for_target
from casewright.tui.operations import WorkbenchContext, ask, drawn
from casewright.tui.session import GoTo, JobResult, Session, ShowRun

OnRun = Callable[[StoredRun], bool]
"""Says whether it has led the user to the run."""


def last_choices(session: Session, selection: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The target, judge and prompt that a form starts with.

    For particular cases, those of their latest run. Otherwise the project's defaults, or else those last used.
    """
    here = WorkbenchContext.quiet(session)
    settings, defaults = here.settings, here.settings.defaults
    runs: list[StoredRun] = []
    target, judge = defaults.target, defaults.judge
    with suppress(DataError, UsageError):  # A damaged run must not keep a new one from starting.
        every = [] if defaults.eval else list_runs(session.project)
        if every and (sample := _particular(here, selection or {})):
            runs = list(islice((run for run in every if _is_repeatable(run, settings) and _had(run, sample)), 1))
            target, judge = (None, None) if runs else (target, judge)
        else:
            runs = every
    arms = [run.header.arm for run in runs if _is_repeatable(run, settings)]
    target = next(filter(None, [target, *(arm.target for arm in arms), *settings.target_names]), None)
    judges = (run.header.judge.target for run in runs if run.header.judge)
    known = (name for name in judges if name in settings.judges or settings.targets.get(name))
    file = next((arm.prompt_file for arm in arms if arm.target == target), None)
    prompt = file if file and (session.project.root / file).is_file() else None
    return {"target": target, "judge": judge or next(known, defaults.judge), "prompt": prompt}


def _is_repeatable(run: StoredRun, settings: Settings) -> bool:
    return run.header.origin.kind == "dataset" and bool(settings.targets.get(run.header.arm.target))


def _particular(here: WorkbenchContext, selection: Mapping[str, Any]) -> Sample | None:
    """The cases, unless they are all of the dataset or a draw from all of it."""
    _, chosen = operation_of(execution.run).read(here, selection)
    return selected(here, chosen["filters"], chosen["drawing"]) if chosen["filters"].given() else None


def _had(run: StoredRun, sample: Sample) -> bool:
    """Most of these cases. A smaller run counts too, if it was mostly of their kind."""
    had, wanted = run.case_ids(), sample.ids
    alike = had.intersection(entry.id for entry in sample.candidates)
    return len(had.intersection(wanted)) * 2 > len(wanted) or len(alike) * 2 > len(had)


def ask_to_run(session: Session, title: str, finished: OnRun | None = None, **selection: Any) -> None:
    """`selection` chooses the cases, by the parameters of `run`."""

    def open_form(usual: dict[str, Any]) -> None:
        asked = ["target", "judge", "trials", "prompt", "name", "max_calls"]
        ask(session, execution.run, title, asked, partial(announce, session, finished=finished), **usual | selection)

    if WorkbenchContext(session).settings.target_names:
        session.work.read(session.app, "choices", partial(last_choices, session, selection), open_form)
    else:
        ask_for_target(session, lambda: ask_to_run(session, title, finished, **selection))


def ask_to_compare(session: Session, **selection: Any) -> None:
    def open_form(last: dict[str, Any]) -> None:
        usual = {f"{name}s": [last[name]] for name in ("target", "prompt") if last[name]}
        given = {**usual, "judge": last["judge"], "race": False, **selection}
        asked = ["targets", "prompts", "vary", "judge", "trials", "race", "name", "max_calls"]
        ask(session, execution.run, "Compare several arms", asked, partial(announce, session), **given)

    session.work.read(session.app, "choices", partial(last_choices, session, selection), open_form)


def ask_to_repeat(session: Session, name: str) -> None:
    ask(session, execution.run, f"Run the eval {name}", ["name", "max_calls"], partial(announce, session), eval=name)


def ask_to_save(session: Session, run: str) -> None:
    ask(session, saving.save, f"Save {run} as a named eval", ["eval", "judge", "required", "min_pass"], run=run)


def announce(session: Session, answer: Answer[RunReport | Grid | None], finished: OnRun | None = None) -> None:
    assert answer.value, "only a preview is a dry run"
    if isinstance(answer.value, Grid):
        state = "" if answer.value.is_complete else " is incomplete, and can be resumed"
        _leave(session, answer.value.name, f"{answer.value.name}{state}. {answer.value.conclusions[0]}")
        return
    results, tally = answer.value.results, answer.value.summary.tally
    fault = "".join(f"\n{reason}" for reason, _ in commonest_errors(results)[:1])
    if answer.value.summary.pending:
        kept = f"The run {results.stopped or 'stopped'}, with {counted(tally.trials, 'trial')} kept."
        _leave(session, results.run.name, f"{kept} It can be resumed in Runs ({session.key('app.runs')}).{fault}")
        return
    ending = f"\nThe run {results.stopped}." if results.stopped else ""
    balance = f"\n{note}" if (note := answer.value.summary.balance_note) else ""
    is_led = bool(finished and finished(results.run))
    _leave(session, results.run.name, f"{results.run.name}: {tally}{balance}{fault}{ending}", is_led=is_led)


def _leave(session: Session, run: str, said: str, *, is_led: bool = False) -> None:
    """The result waits in the top bar, unless the run is in view."""
    is_seen = is_led or session.pane == "runs"
    session.results.insert(
        0, JobResult(run, lambda: session.app.screen.post_message(GoTo("runs", ShowRun(run))), is_seen)
    )
    session.app.notify(said if is_seen else f"{said}\n{session.key('app.results')} opens the result.", timeout=8)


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
