"""Starting a run. It may cost money, so the number of calls is stated first."""

from collections.abc import Callable, Iterator, Sequence

from casewright.base.settings import load_settings
from casewright.base.text import counted
from casewright.dataset.samples import Sample
from casewright.runs.planning import NO_JUDGE, Plan, RunOptions, plan_sample
from casewright.runs.records import Run
from casewright.runs.scheduler import execute
from casewright.runs.summary import Summary, summarise
from casewright.tui.dialogs.form import Answers, Form, Question, whole_number
from casewright.tui.dialogs.target_form import ask_for_target
from casewright.tui.display import Block, safe
from casewright.tui.session import Session
from casewright.tui.work import Job


def ask_to_run(session: Session, sample: Sample, finished: Callable[[Run], object]) -> None:
    project, settings = session.project, load_settings(session.project)
    if not settings.targets:
        ask_for_target(session, lambda: ask_to_run(session, sample, finished))
        return

    def plan(answers: Answers) -> Plan:
        prompt = answers["prompt"].strip()
        options = RunOptions(
            target=answers["target"],
            judge=answers["judge"],
            prompt=project.root / prompt if prompt else None,
            trials=whole_number(answers["trials"], "number of trials", least=1),
            name=answers["name"].strip() or None,
        )
        return plan_sample(session.dataset, sample, options)

    def preview(answers: Answers) -> Iterator[Sequence[Block]]:
        yield [safe(f"This makes {plan(answers).estimate()}.", "bold")]

    def start(answers: Answers) -> Run:
        return plan(answers).start()

    names = list(settings.targets)
    questions = [
        Question("target", settings.defaults.target or names[0], options=names),
        Question("judge", settings.defaults.judge or NO_JUDGE, options=[NO_JUDGE, *names]),
        Question("trials", hint=f"{settings.defaults.trials} of each case"),
        Question("prompt", hint="a prompt file, if the target takes one"),
        Question("name", hint="made from the target and the time"),
    ]
    title = f"Run {counted(len(sample.ids), 'case')}"
    form = Form(session, title, questions, start, lambda run: carry_out(session, run, finished), preview=preview)
    session.app.push_screen(form)


def carry_out(session: Session, run: Run, finished: Callable[[Run], object]) -> None:
    job = Job("Running", total=len(run.cases()) * run.header.trials)

    def work() -> tuple[Summary, str | None]:
        results = execute(run, progress=job.report, stop=job.stop)
        return summarise(results), results.stopped

    def done(outcome: tuple[Summary, str | None]) -> None:
        summary, stopped = outcome
        if summary.pending:
            kept = f"The run {stopped or 'stopped'}, with {counted(summary.tally.trials, 'trial')} kept."
            session.app.notify(f"{kept} `casewright run --resume {run.name}` makes the rest.", timeout=10)
        else:
            session.app.notify(f"{run.name}: {summary.tally}", timeout=6)
            finished(run)

    session.work.background(job, work, done)
