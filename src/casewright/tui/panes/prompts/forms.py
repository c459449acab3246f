"""The forms of the loop. Each that costs money says how many calls it may make."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from casewright.base.errors import UsageError
from casewright.base.inputs import text_of
from casewright.base.project import checked_name
from casewright.base.settings import load_settings
from casewright.base.text import one_line
from casewright.dataset.samples.draw import Design
from casewright.dataset.samples.filters import parse_query
from casewright.dataset.samples.sample import draw_sample
from casewright.prompts import rounds
from casewright.prompts.delivery import Delivery, live_prompt, reveal, update_live_prompt
from casewright.prompts.diagnosis import diagnose
from casewright.prompts.plan import LEFT_OUT, SuiteOptions, SuitePlan, plan_suite
from casewright.prompts.rewriter import Refused, improve, most_calls_to_improve
from casewright.prompts.rounds import Round
from casewright.prompts.workdir import Workdir
from casewright.runs.engine.budget import Budget
from casewright.runs.engine.controls import Controls
from casewright.tui.dialogs.form import Answers, Form, Question, listed, whole_number
from casewright.tui.dialogs.run_form import LIMIT, at_most, budget_of, judge_question, target_question
from casewright.tui.display import BAD, MUTED, WARN, Block, Clipped, cell, heading, line, safe
from casewright.tui.panes.prompts.views import failure_blocks
from casewright.tui.session import Session

Measuring = tuple[str, Budget, Callable[[Controls], Round | None]]
"""What to call it, its limit, and the work."""
Measure = Callable[[Measuring], object]


def start_suite(session: Session, created: Callable[[Path], object]) -> None:
    project, settings = session.project, load_settings(session.project)

    def plan(answers: Answers) -> SuitePlan:
        design = Design(count=whole_number(answers["size"], "size", least=2))
        cases = draw_sample(session.dataset, parse_query(answers["filter"]), design).cases(session.dataset)
        prompt = project.root / answers["prompt"].strip() if answers["prompt"].strip() else None
        options = SuiteOptions(answers["target"], answers["judge"], prompt, must_pass=listed(answers["must pass"]))
        folder = project.root / "prompts" / checked_name(answers["name"].strip(), "suite")
        return plan_suite(project, folder, cases, options)

    def preview(answers: Answers) -> Iterator[Sequence[Block]]:
        planned = plan(answers)
        blocks: list[Block] = [
            safe(f"{len(planned.train)} train and {len(planned.test)} test cases; one is tried now.", "bold")
        ]
        if left_out := planned.left_out:
            blocks.append(safe(f"! {LEFT_OUT}: {one_line(', '.join(left_out), 200)}", WARN))
        for title, cases in (("Test", planned.test), ("Train", planned.train)):
            rows = (
                Clipped(line(cell(one.class_ or "", 16, MUTED), one_line(text_of(one.input), 200))) for one in cases
            )
            blocks += [*heading(title), *rows]
        yield blocks

    def create(answers: Answers) -> Path:
        planned = plan(answers)
        planned.smoke_test()
        planned.create()
        return planned.folder

    questions = [
        Question("name", "main"),
        Question("filter", hint="all active cases; or class:NAME, tag:NAME and the other filters"),
        Question("size", hint="all that match"),
        Question("prompt", hint="the file of your present prompt, if there is one"),
        target_question(settings),
        judge_question(settings),
        Question("must pass", hint="ids of high-cost cases, which go to test and may not break"),
    ]
    session.ask(Form(session, "Start a suite", questions, create, created, cost=preview, long_preview=True))


def baseline(session: Session, workdir: Workdir, measure: Measure) -> None:
    def preview(_: Answers) -> Iterator[Sequence[Block]]:
        yield [at_most(rounds.most_calls(workdir, rounds.BASELINE_TRIALS, arms=1))]

    def submit(answers: Answers) -> Measuring:
        return "Baseline", budget_of(answers), lambda controls: rounds.baseline(workdir, controls)

    session.ask(Form(session, f"Freeze {workdir.name}, and measure it", [LIMIT], submit, measure, cost=preview))


def attempt(session: Session, workdir: Workdir, draft: Answers, measure: Measure) -> None:
    """`draft` keeps what was typed, so that closing the form or an interruption loses no edit."""
    best = workdir.best()
    parent = workdir.text_of(best)

    def preview(answers: Answers) -> Iterator[Sequence[Block]]:
        draft.update(answers)
        leaks = [safe(f"✗ It leaks the {leak}", BAD) for leak in workdir.leaks(answers["prompt"], parent)]
        most = at_most(rounds.most_calls_to_try(workdir))
        yield [most, *leaks, *heading("Lowest on train"), *failure_blocks(diagnose(workdir).failures)]

    def submit(answers: Answers) -> Measuring:
        text, hypothesis = answers["prompt"], answers["hypothesis"]
        if not hypothesis.strip():
            raise UsageError("Write the hypothesis: the cause, your one edit, and what should move.")
        rounds.prepare_candidate(workdir, text, hypothesis, Controls())
        return "Gating", budget_of(answers), lambda controls: rounds.try_prompt(workdir, text, hypothesis, controls)

    questions = [
        Question("hypothesis", draft.get("hypothesis", ""), "the cause, your one edit, and what should move"),
        Question("prompt", draft.get("prompt", parent), rows=9),
        LIMIT,
    ]
    title = f"Try an edit to {best.version} · {session.key('form.submit')} goes ahead"
    session.ask(Form(session, title, questions, submit, measure, cost=preview, long_preview=True))


def unattended(session: Session, workdir: Workdir, measure: Measure) -> None:
    def rounds(answers: Answers) -> int:
        return whole_number(answers["rounds"], "number of rounds", least=1) or 1

    def preview(answers: Answers) -> Iterator[Sequence[Block]]:
        yield [at_most(most_calls_to_improve(workdir, rounds(answers), budget_of(answers).max_calls))]

    def submit(answers: Answers) -> Measuring:
        def work(controls: Controls) -> None:
            def report(result: Round | Refused) -> None:
                controls.warn(f"{result.decision}: {result.reason}")

            improve(workdir, answers["rewriter"], rounds(answers), controls, report)

        return "Improving", budget_of(answers), work

    workdir.best()
    if not (names := list(load_settings(session.project).targets)):
        raise UsageError("There is no target to propose the edits.", remedy="Add one in Runs.")
    questions = [Question("rewriter", names[-1], options=names), Question("rounds", "3"), LIMIT]
    session.ask(Form(session, "Let a model propose the edits", questions, submit, measure, cost=preview))


def deliver(session: Session, workdir: Workdir, delivered: Callable[[Delivery], object]) -> None:
    def preview(_: Answers) -> Iterator[Sequence[Block]]:
        yield [safe("! This opens the holdout for good, and replaces the file if you name one.", WARN)]

    def submit(answers: Answers) -> Delivery:
        delivery = reveal(workdir, "deliver")
        if name := answers["replace"].strip():
            session.soon(session.app.notify, update_live_prompt(workdir, session.project.root / name))
        return delivery

    live = live_prompt(workdir)
    question = Question("replace", session.project.relative(live) if live else "", "no file")
    session.ask(Form(session, f"Deliver {workdir.best().version}", [question], submit, delivered, cost=preview))
