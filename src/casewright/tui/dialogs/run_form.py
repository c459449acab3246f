"""Starting a run. It may cost money, so the number of calls is stated first."""

from casewright.base.settings import Settings
from casewright.base.text import counted
from casewright.runs.engine.budget import Budget
from casewright.runs.engine.controls import Controls
from casewright.runs.plans.admission import NO_JUDGE
from casewright.tui.dialogs.form import Answers, Question, whole_number
from casewright.tui.display import Block, safe
from casewright.tui.work import Job

LIMIT = Question("max calls", hint="no limit")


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
