"""Starting a run. It may cost money, so the number of calls is stated first."""

import shlex
from collections.abc import Callable, Iterator, Sequence

from casewright.base.errors import UsageError
from casewright.base.processes import find_program
from casewright.base.settings import add_target, load_settings
from casewright.base.text import counted
from casewright.dataset.samples import Sample
from casewright.runs.planning import RunOptions, plan_sample
from casewright.runs.records import Run
from casewright.runs.scheduler import execute
from casewright.runs.summary import Summary, summarise
from casewright.tui.dialogs.form import Answers, Form, Question, whole_number
from casewright.tui.display import Block, line
from casewright.tui.session import Session
from casewright.tui.work import Job

STDIN = {"JSON: prompt, input, case, vars, trial": "json", "the prompt as plain text": "text"}


def ask_to_run(session: Session, sample: Sample, finished: Callable[[Run], object]) -> None:
    project, settings = session.project, load_settings(session.project)
    if not settings.targets:
        _ask_for_target(session, lambda: ask_to_run(session, sample, finished))
        return

    def options(answers: Answers) -> RunOptions:
        prompt, trials = answers["prompt"].strip(), whole_number(answers["trials"], "number of trials", least=1)
        name = answers["name"].strip() or None
        return RunOptions(
            target=answers["target"], prompt=project.root / prompt if prompt else None, trials=trials, name=name
        )

    def preview(answers: Answers) -> Iterator[Sequence[Block]]:
        cases, trials = len(sample.ids), options(answers).trials or settings.defaults.trials
        sums = f" to {answers['target']}: {counted(cases, 'case')} × {counted(trials, 'trial')}."
        yield [line("This makes ", (counted(cases * trials, "call"), "bold"), sums)]

    def start(answers: Answers) -> Run:
        return plan_sample(session.dataset, sample, options(answers)).start()

    names = list(settings.targets)
    questions = [
        Question("target", settings.defaults.target or names[0], options=names),
        Question("trials", hint=f"{settings.defaults.trials} of each case"),
        Question("prompt", hint="a prompt file, if the target takes one"),
        Question("name", hint="made from the target and the time"),
    ]
    title = f"Run {counted(len(sample.ids), 'case')}"
    form = Form(session, title, questions, start, lambda run: carry_out(session, run, finished), preview=preview)
    session.app.push_screen(form)


def carry_out(session: Session, run: Run, finished: Callable[[Run], object]) -> None:
    job = Job("Running", total=len(run.cases()) * run.header.trials)

    def done(summary: Summary) -> None:
        if summary.pending:
            resume = f"`casewright run --resume {run.name}` makes the rest."
            session.app.notify(f"Stopped with {counted(summary.tally.trials, 'trial')} kept. {resume}", timeout=8)
        else:
            session.app.notify(f"{run.name}: {summary.tally}", timeout=6)
            finished(run)

    session.work.background(job, lambda: summarise(execute(run, progress=job.report, stop=job.stop)), done)


def _ask_for_target(session: Session, then: Callable[[], object]) -> None:
    def submit(answers: Answers) -> None:
        try:
            command = shlex.split(answers["command"])
        except ValueError as error:
            raise UsageError(f"the command cannot be read ({error})", remedy="Close its quotes.") from None
        if not command:
            raise UsageError("A target needs a command.")
        find_program(command[0], session.project.root)
        settings = {"kind": "command", "command": command, "stdin": STDIN[answers["stdin"]]}
        add_target(session.project, answers["name"].strip(), settings)

    questions = [
        Question("command", hint="a program that prints an answer, such as: python3 bot.py"),
        Question("stdin", next(iter(STDIN)), options=list(STDIN)),
        Question("name", "bot"),
    ]
    session.app.push_screen(Form(session, "There is no target yet. Add one", questions, submit, lambda _: then()))
