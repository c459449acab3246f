"""Starting a run. It may cost money, so the number of calls is stated first."""

from collections.abc import Callable, Iterator, Sequence

from casewright.base.settings import Settings, load_settings
from casewright.base.text import counted
from casewright.dataset.samples.sample import Sample
from casewright.runs.engine.budget import Budget
from casewright.runs.engine.controls import Controls
from casewright.runs.engine.lanes import Lane
from casewright.runs.engine.scheduler import execute
from casewright.runs.figures.summary import Summary, summarise
from casewright.runs.plans.admission import NO_JUDGE
from casewright.runs.plans.estimates import Estimate
from casewright.runs.plans.plan import Plan, RunOptions, plan_sample
from casewright.runs.store.records import StoredRun
from casewright.tui.dialogs.form import Answers, Form, Question, whole_number
from casewright.tui.dialogs.target_form import ask_for_target
from casewright.tui.display import WARN, Block, safe
from casewright.tui.session import Session
from casewright.tui.work import Job

LIMIT = Question("max calls", hint="no limit")
OnRun = Callable[[StoredRun], object]


def target_question(settings: Settings) -> Question:
    names = list(settings.targets)
    return Question("target", settings.defaults.target or names[0], options=names)


def judge_question(settings: Settings, usual: str | None = None) -> Question:
    return Question("judge", usual or settings.defaults.judge or NO_JUDGE, options=[NO_JUDGE, *settings.targets])


def trials_of(answers: Answers) -> int | None:
    return whole_number(answers["trials"], "number of trials", least=1)


def budget_of(answers: Answers) -> Budget:
    return Budget(whole_number(answers[LIMIT.name], "limit"))


def at_most(calls: int) -> Block:
    return safe(f"This makes at most {counted(calls, 'call')}.", "bold")


def controls_for(job: Job, budget: Budget) -> Controls:
    """Controls that show on the job's bar, and stop with it."""

    def progress(step: str, done: int, total: int) -> None:
        job.label = step
        job.report(done, total)

    return Controls(budget, stop=job.stop, progress=progress, warn=job.warn)


def stated(estimate: Estimate, warnings: Sequence[str] = ()) -> list[Block]:
    return [safe(f"This makes {estimate}.", "bold"), *(safe(f"! {one}", WARN) for one in warnings)]


def ask_to_run(session: Session, sample: Sample, finished: OnRun | None = None, started: OnRun | None = None) -> None:
    project, settings = session.project, load_settings(session.project)
    if not settings.targets:
        ask_for_target(session, lambda: ask_to_run(session, sample, finished, started))
        return

    def plan(answers: Answers) -> Plan:
        prompt = answers["prompt"].strip()
        options = RunOptions(
            target=answers["target"],
            judge=answers["judge"],
            prompt=project.root / prompt if prompt else None,
            trials=trials_of(answers),
            name=answers["name"].strip() or None,
        )
        return plan_sample(session.dataset, sample, options)

    def preview(answers: Answers) -> Iterator[Sequence[Block]]:
        planned = plan(answers)
        yield stated(planned.estimate(), planned.warnings)

    def start(answers: Answers) -> tuple[Budget, StoredRun]:
        return budget_of(answers), plan(answers).start()

    def go(ready: tuple[Budget, StoredRun]) -> None:
        carry_out(session, ready[1], ready[0], finished=finished)
        if started:
            started(ready[1])

    questions = [
        target_question(settings),
        judge_question(settings),
        Question("trials", hint=f"{settings.defaults.trials} of each case"),
        Question("prompt", hint="a prompt file, if the target takes one"),
        Question("name", hint="made from the target and the time"),
        LIMIT,
    ]
    session.ask(Form(session, f"Run {counted(len(sample.ids), 'case')}", questions, start, go, cost=preview))


def carry_out(
    session: Session,
    run: StoredRun,
    budget: Budget | None = None,
    *,
    regrade: bool = False,
    finished: OnRun | None = None,
) -> None:
    job = Job("Grading" if regrade else "Running", total=1)

    def work() -> tuple[Summary, str | None, str]:
        job.report(0, len(run.cases()) * run.header.trials)
        [results] = execute([Lane(run, regrade=regrade)], controls_for(job, budget or Budget()))
        return summarise(results), results.stopped, next((f"\n{one.void}" for one in results.trials if one.void), "")

    def done(outcome: tuple[Summary, str | None, str]) -> None:
        summary, stopped, fault = outcome
        session.look()
        if summary.pending:
            kept = f"The run {stopped or 'stopped'}, with {counted(summary.tally.trials, 'trial')} kept."
            session.app.notify(f"{kept} It can be resumed in Runs ({session.key('app.runs')}).{fault}", timeout=10)
        else:
            ending = f"\nThe run {stopped}." if stopped else ""
            session.app.notify(f"{run.name}: {summary.tally}{fault}{ending}", timeout=6)
            if finished:
                finished(run)

    session.work.background(job, work, done)
