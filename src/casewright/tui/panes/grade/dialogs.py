"""What the Grade pane asks."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence

from casewright.base.errors import UsageError
from casewright.dataset.health import count_modes
from casewright.dataset.revisions.revision import RevisionReport
from casewright.runs.figures.summary import summary_of
from casewright.runs.plans.regrade import adopt_revision
from casewright.runs.review.grades import Grade
from casewright.runs.review.queues import QUEUES
from casewright.runs.store.records import StoredRun, list_runs
from casewright.runs.store.results import load_results
from casewright.tui.dialogs.case_form import edit_in_form
from casewright.tui.dialogs.form import Answers, Form, Question, listed
from casewright.tui.dialogs.picker import Picker
from casewright.tui.display import dotted
from casewright.tui.panes.grade.sitting import Sitting
from casewright.tui.session import Session


def comment(session: Session, sitting: Sitting, done: Callable[[str, Sequence[str]], object]) -> None:
    so_far = Grade.of(sitting.current)
    named = Counter(mode for one in sitting.trials if one.note for mode in one.note.modes)
    known = list(dict(named.most_common()) | count_modes(session.snapshot.entries))
    hint = f"{', '.join(known[:5])}… → completes one" if known else "your names for what went wrong"

    def answered(answers: Answers) -> None:
        done(answers["comment"].strip(), tuple(listed(answers["modes"])))

    questions = [
        Question("comment", so_far.comment),
        Question("modes", ", ".join(so_far.modes), hint, suggestions=known),
    ]
    session.ask(Form(session, f"Comment on {sitting.current.case.id}", questions, dict, answered))


async def choose_mode(session: Session, run: StoredRun, sample: Callable[[str], object]) -> None:
    await session.work.written()
    if not (modes := await asyncio.to_thread(lambda: summary_of(run).modes)):
        raise UsageError(
            "No failure mode has been named in this run.", remedy=f"{session.key('grade.comment')} names one."
        )
    options = [(f"{count:>5,}  {mode}", f'mode:"{mode}"') for mode, count in modes.items()]
    session.ask(Picker(session, "Failure modes: choose one to sample its cases", options, sample))


# These two are awaited, so that a name typed ahead reaches the picker and grades nothing.
async def choose_run(session: Session, chosen: Callable[[str], object]) -> None:
    if not (runs := await asyncio.to_thread(list_runs, session.project)):
        raise UsageError("There is no run yet.", remedy=f"{session.key('app.sample')} goes to Sample.")
    options = [(dotted(run.name, run.header.arm.target, run.header.at[:10]), run.name) for run in runs]
    session.ask(Picker(session, "Grade which run?", options, chosen))


async def choose_queue(session: Session, run: StoredRun, chosen: Callable[[str, str], object]) -> None:
    await session.work.written()
    results = await asyncio.to_thread(load_results, run)
    options = [(f"{name:14}{len(one.waiting(results)):>6,}  {one.about}", name) for name, one in QUEUES.items()]
    session.ask(Picker(session, "Which trials?", options, lambda name: chosen(run.name, name)))


def fix_case(session: Session, sitting: Sitting, fixed: Callable[[str], object]) -> None:
    run, case = sitting.run, sitting.current.case
    if run.header.origin.has_own_cases:
        owner = run.header.origin.suite or "the imported file"
        raise UsageError(f"This case belongs to {owner}.", remedy="Edit it there, and run that again.")

    def revised(report: RevisionReport) -> None:
        def done(is_adopted: bool) -> None:
            stays = "Its input changed, so this run keeps it as it was asked."
            session.app.notify(f"Revision {report.revision}. " + ("It is graded as revised." if is_adopted else stays))
            fixed(case.id)

        session.revised(report)
        if report.lists["restarted"]:
            session.work.write(lambda: adopt_revision(run, case.id), done)
        elif report.changes:
            fixed(case.id)

    edit_in_form(session, case.id, revised)
