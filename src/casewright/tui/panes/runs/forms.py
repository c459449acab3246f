"""The forms that act on one run."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from casewright.base.errors import UsageError
from casewright.base.settings import load_settings
from casewright.dataset.store.outputs import write_new
from casewright.runs.plans.estimates import estimate_remaining
from casewright.runs.plans.outputs import plan_import
from casewright.runs.plans.plan import Plan
from casewright.runs.plans.regrade import plan_regrade
from casewright.runs.reports import FORMATS, RunReport, format_of
from casewright.runs.store.names import plan_removal, remove_runs, rename_run
from casewright.runs.store.records import StoredRun
from casewright.runs.store.results import load_results
from casewright.tui.dialogs.form import Answers, Form, Question
from casewright.tui.dialogs.run_form import LIMIT, budget_of, carry_out, judge_question, stated
from casewright.tui.display import WARN, Block, safe
from casewright.tui.session import Session


def resume(session: Session, run: StoredRun) -> None:
    def preview(_: Answers) -> Iterator[Sequence[Block]]:
        yield stated(estimate_remaining(load_results(run)))

    title = f"Resume {run.name}"
    session.ask(Form(session, title, [LIMIT], budget_of, lambda limit: carry_out(session, run, limit), cost=preview))


def regrade(session: Session, run: StoredRun) -> None:
    def preview(answers: Answers) -> Iterator[Sequence[Block]]:
        plan = plan_regrade(run, answers["judge"])
        yield stated(plan.estimate(), plan.warnings)

    def start(answers: Answers) -> Callable[[], None]:
        budget, amended = budget_of(answers), plan_regrade(run, answers["judge"]).start()
        return lambda: carry_out(session, amended, budget, regrade=True)

    questions = [
        judge_question(load_settings(session.project), run.header.judge.target if run.header.judge else None),
        LIMIT,
    ]
    session.ask(Form(session, f"Grade {run.name} again", questions, start, lambda go: go(), cost=preview))


def import_outputs(session: Session) -> None:
    def plan(answers: Answers) -> Plan:
        if not answers["file"].strip():
            raise UsageError("Name the file of outputs.")
        path = session.project.root / answers["file"].strip()
        return plan_import(session.dataset, path, name=answers["name"].strip() or None, judge=answers["judge"])

    def preview(answers: Answers) -> Iterator[Sequence[Block]]:
        planned = plan(answers)
        yield stated(planned.estimate(), planned.warnings)

    def start(answers: Answers) -> StoredRun:
        return plan(answers).start()

    file = Question("file", hint="JSONL, JSON or CSV with id and output")
    questions = [
        file,
        judge_question(load_settings(session.project)),
        Question("name", hint="made from the file and the time"),
    ]
    title = "Import outputs made elsewhere"
    session.ask(Form(session, title, questions, start, lambda run: carry_out(session, run), cost=preview))


def rename(session: Session, run: StoredRun, done: Callable[[str], object]) -> None:
    def write(answers: Answers) -> str:
        rename_run(session.dataset, run.name, name := answers["name"].strip())
        return name

    session.ask(Form(session, f"Rename {run.name}", [Question("name", run.name)], write, done))


def remove(session: Session, run: StoredRun, done: Callable[[object], object]) -> None:
    def preview(_: Answers) -> Iterator[Sequence[Block]]:
        [removal] = plan_removal(session.dataset, [run.name])
        yield [safe(" ".join(["Its outputs are deleted, and that cannot be undone.", *removal.losses]), WARN)]

    def write(answers: Answers) -> object:
        if answers["name"].strip() != run.name:
            raise UsageError(f"Type {run.name} to remove it.")
        return remove_runs(session.dataset, [run.name], force=True)

    question = Question("name", hint="type the run's name to confirm")
    session.ask(Form(session, f"Remove {run.name}", [question], write, done, cost=preview))


def report(session: Session, run: StoredRun, against: str | None) -> None:
    def write(answers: Answers) -> Path:
        path = session.project.root / answers["file"].strip()
        write_new(path, FORMATS[format_of(path)](RunReport.of(run, against)))
        return path

    question = Question("file", f"{run.name}.html", "ending in .html, .md, .xml or .csv")
    title = f"Report on {run.name}" + (f" against {against}" if against else "")
    session.ask(Form(session, title, [question], write, session.wrote))
