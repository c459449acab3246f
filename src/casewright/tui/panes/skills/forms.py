"""The forms of the Skills pane."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

from casewright.base.settings import load_settings
from casewright.runs.engine.budget import Budget
from casewright.runs.plans.experiments import Experiment
from casewright.skills.case_sets import require_queries
from casewright.skills.catalog import PROFILES, build_catalog
from casewright.skills.installation import is_agent
from casewright.skills.runtime import DEFAULT_TRIALS, RuntimeOptions, plan_runtime, preflight
from casewright.skills.skill import Skill
from casewright.skills.suggestions import Suggestion, settle
from casewright.skills.triggers import TriggerOptions, plan_trigger
from casewright.tui.dialogs.form import Answers, Form, Question
from casewright.tui.dialogs.run_form import LIMIT, at_most, budget_of, controls_for, judge_question, trials_of
from casewright.tui.display import Block
from casewright.tui.session import Session
from casewright.tui.work import Job

Undo = Callable[[], None]
Planner = Callable[[Answers], AbstractContextManager[Experiment]]
TRUSTED = "yes: its programs may run, unsandboxed"
TRUST = Question("trust", "no", options=["no", TRUSTED])
WAYS = {"": None, "watch it run": True, "ask it": False}
HOW = Question("how", hint="watch a command that streams, and ask any other", options=list(WAYS))
HINTS = {
    "expectations": "sentences for the judge, one on each line",
    "assertions": "words that the reply must hold, or re:PATTERN or not:WORD",
    "outputs": "files that must be made",
}


def edit(session: Session, suggestion: Suggestion, done: Callable[[list[Suggestion], Undo], object]) -> None:
    def accept(given: Answers) -> tuple[list[Suggestion], Undo]:
        accepted = [suggestion.edited(given)]
        return accepted, settle(accepted)

    questions = [
        Question(name, text, options=["yes", "no"])
        if name == "trigger"
        else Question(name, text, HINTS.get(name, ""), 3)
        for name, text in suggestion.fields.items()
    ]
    title = f"Edit and accept · {session.key('form.submit')} goes ahead"
    session.ask(Form(session, title, questions, accept, lambda settled: done(*settled), precious=True))


def trigger(session: Session, skill: Skill, done: Callable[[], object]) -> None:
    queries = require_queries(skill)

    def plan(answers: Answers) -> AbstractContextManager[Experiment]:
        catalog = build_catalog(skill.folder.parent, PROFILES[answers["profile"]])
        watched = WAYS[answers["how"]]
        options = TriggerOptions(answers["target"], trials_of(answers) or 1, watched, answers["trust"] == TRUSTED)
        return plan_trigger(session.project, catalog, skill, queries, options)

    questions = [HOW, Question("profile", "dsh", options=list(PROFILES)), Question("trials", hint="1 of each query")]
    _ask(session, f"Does {skill.name} trigger?", questions, plan, done)


def runtime(session: Session, skill: Skill, done: Callable[[], object]) -> None:
    evals, settings = preflight(skill), load_settings(session.project)

    def plan(answers: Answers) -> AbstractContextManager[Experiment]:
        options = RuntimeOptions(
            answers["target"], answers["judge"], trials_of(answers), trusted=answers["trust"] == TRUSTED
        )
        return plan_runtime(session.project, skill, evals, options)

    questions = [
        judge_question(settings),
        Question("trials", hint=f"{DEFAULT_TRIALS} of each case"),
    ]
    _ask(session, f"Does {skill.name} help?", questions, plan, done)


def _ask(session: Session, title: str, questions: list[Question], plan: Planner, done: Callable[[], object]) -> None:
    def preview(answers: Answers) -> Iterator[Sequence[Block]]:
        with plan(answers) as experiment:
            calls = experiment.calls
        yield [at_most(calls)]

    def check(answers: Answers) -> tuple[Answers, Budget]:
        with plan(answers):
            return answers, budget_of(answers)

    def start(ready: tuple[Answers, Budget]) -> None:
        job = Job("Running", total=1)

        def work() -> None:
            with plan(ready[0]) as experiment:
                experiment.carry_out(controls_for(job, ready[1]))

        session.work.background(job, work, lambda _: done())

    targets = load_settings(session.project).targets
    first = max(targets, key=lambda name: is_agent(targets[name]))
    target = Question("target", first, options=list(targets))
    session.ask(Form(session, title, [target, *questions, TRUST, LIMIT], check, start, cost=preview))
