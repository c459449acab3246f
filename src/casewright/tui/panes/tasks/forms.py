"""The forms of the Tasks pane."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import cast, get_args

from casewright.base.errors import UsageError
from casewright.base.settings import CommandSettings, load_settings
from casewright.runs.engine.budget import Budget
from casewright.tasks import proposals, repository, safety
from casewright.tasks.manifests import SessionKind
from casewright.tasks.standings import Standings
from casewright.tasks.suites import Shelf, Task, TaskSuite
from casewright.tasks.trials import ARMS, TaskOptions, TaskRun
from casewright.tui.dialogs.form import Answers, Form, Question
from casewright.tui.dialogs.run_form import LIMIT, at_most, budget_of, controls_for, judge_question, trials_of
from casewright.tui.display import WARN, Block, safe
from casewright.tui.session import Session
from casewright.tui.work import Job


def _path(session: Session, answer: str) -> Path:
    return session.project.root / Path(answer.strip()).expanduser()


def propose(session: Session, suite: str | None, done: Callable[[Task], object]) -> None:
    def submit(answers: Answers) -> Task:
        return proposals.propose(
            Shelf.of(session.project),
            _path(session, answers["repository"]),
            answers["commit"].strip(),
            suite=answers["suite"].strip(),
            session=cast(SessionKind, answers["session"]),
        )

    questions = [
        Question("repository", hint="this project's folder"),
        Question("commit", "HEAD"),
        Question("suite", suite or proposals.DEFAULT_SUITE),
        Question("session", "code-review", options=get_args(SessionKind)),
    ]
    session.ask(Form(session, "Propose a task from a commit", questions, submit, done))


def prepare(session: Session, task: Task, done: Callable[[Path], object]) -> None:
    def submit(answers: Answers) -> Path:
        repository.prepare(task, folder := _path(session, answers["folder"]))
        return folder

    session.ask(Form(session, f"Prepare {task.name}", [Question("folder", f"prepared-{task.name}")], submit, done))


def verify(session: Session, task: Task, folder: Path | None, done: Callable[[list[safety.Exposure]], object]) -> None:
    def submit(answers: Answers) -> list[safety.Exposure]:
        return safety.verify(_path(session, answers["folder"]), task.manifest.base)

    question = Question("folder", session.project.relative(folder) if folder else f"prepared-{task.name}")
    session.ask(Form(session, f"Verify a repository against the base of {task.name}", [question], submit, done))


def run(session: Session, suite: TaskSuite, only: Sequence[str], done: Callable[[Standings], object]) -> None:
    def plan(answers: Answers) -> TaskRun:
        baseline, candidate = (f"{answers[arm]}:{answers[f'{arm[0]}. prompt'].strip()}" for arm in ARMS)
        trials = trials_of(answers)
        return TaskRun.plan(session.project, suite, TaskOptions(baseline, candidate, answers["judge"], trials, only))

    def preview(answers: Answers) -> Iterator[Sequence[Block]]:
        yield [at_most(plan(answers).experiment.calls), safe("! The agents are not sandboxed.", WARN)]

    def start(ready: tuple[TaskRun, Budget]) -> None:
        job = Job("Preparing", total=1)
        session.work.background(job, lambda: Standings(*ready[0].carry_out(controls_for(job, ready[1]))), done)

    settings = load_settings(session.project)
    if not (agents := [name for name, one in settings.targets.items() if isinstance(one, CommandSettings)]):
        raise UsageError("A task needs an agent, which is a command target.", remedy="Add one in Runs.")
    questions = []
    for arm in ARMS:
        questions += [Question(arm, agents[-1], options=agents), Question(f"{arm[0]}. prompt", hint="a file, or none")]
    questions += [
        judge_question(settings),
        Question("trials", hint=f"{suite.manifest.trials_per_arm} for each arm"),
        LIMIT,
    ]
    title = f"Run {', '.join(only) or suite.name}"
    session.ask(Form(session, title, questions, lambda given: (plan(given), budget_of(given)), start, cost=preview))
