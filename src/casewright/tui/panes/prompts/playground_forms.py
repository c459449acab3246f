"""What the playground asks before it gates an edit, writes it to its file, keeps a case or is set up otherwise."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from casewright.base.errors import UsageError
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.samples.filters import parse_query
from casewright.files.storage.files import read_text
from casewright.mutation.playground.keeping import Criteria
from casewright.mutation.playground.playground import Playground
from casewright.mutation.playground.skills import SkillPlayground
from casewright.mutation.playground.talk import Talk
from casewright.operations.answers import Answer
from casewright.operations.catalog import operation_of
from casewright.operations.completions import offered
from casewright.operations.context import Context
from casewright.operations.prompts.playground import keep_talk, submit, write_edit
from casewright.tui.dialogs.form import Answers, Form, Question, whole_number
from casewright.tui.display import BLANK, WARN, Block, safe
from casewright.tui.operations import WorkbenchContext, naming_limits
from casewright.tui.panes.prompts.playground_prompt import USUAL_MAX_CALLS, OpenPrompt
from casewright.tui.session import Session
from casewright.tui.views.diff import diff_blocks

TRUSTED = "run the skill's own programs, until I leave"
NOTHING_TO_GRADE = "Fill in either. The reply is too long to be the expected answer."


@dataclass(frozen=True)
class Gating:
    folder: Path
    """The suite's, which `work` may have to make."""
    work: Callable[[Context], Answer[Path]]


def ask_to_gate(
    session: Session, opened: OpenPrompt, playground: Playground, text: str, start: Callable[[Gating], object]
) -> None:
    playground.require_gate()
    if text.strip() == playground.previous.text.strip():
        raise UsageError(f"The prompt is the same as {playground.previous.name}.", remedy="Make the edit first.")

    def gate(here: Context, answers: Answers, *, dry_run: bool = False) -> Answer[Path]:
        given = {"prompt": opened.path, "text": text, "hypothesis": answers["hypothesis"], "dry_run": dry_run}
        given["max_calls"] = answers["max calls"].strip() or None
        return operation_of(submit)(here, ({} if playground.workdir else opened.flags) | given)

    forecast: list[Block] = []

    def preview(answers: Answers) -> Iterator[list[Block]]:
        """The answers do not change it, so it is kept. Two threads may be asking for it at once."""
        if not forecast:
            here = WorkbenchContext.quiet(session)
            answer = gate(here, {"hypothesis": "not written yet", "max calls": ""}, dry_run=True)
            forecast[:] = here.told(naming_limits(answer))
        yield [*forecast, BLANK, *diff_blocks(playground.previous.text, text, side_by_side=False)]

    def check(answers: Answers) -> Gating:
        folder = gate(WorkbenchContext.quiet(session), answers, dry_run=True).value
        return Gating(folder, lambda here: gate(here, answers))

    questions = [
        Question("hypothesis", hint="the cause, your one edit, and what should move"),
        Question("max calls", hint="no limit"),
    ]
    title = f"Gate the edit against {playground.previous.name}"
    session.ask(Form(session, title, questions, check, start, cost=preview, long_preview=True))


def ask_to_write(
    session: Session, opened: OpenPrompt, file: Path | None, text: str, done: Callable[[], object]
) -> None:
    if not file:
        raise UsageError("This suite was started from no file.", remedy="Gate the edit, and deliver it to one.")
    name = session.project.relative(file)

    def read() -> str:
        return read_text(file) if file.exists() else ""

    present = read()

    def preview(_: Answers) -> Iterator[list[Block]]:
        yield [
            safe(f"This replaces {name}, without the gate's verdict."),
            *diff_blocks(present, text, side_by_side=False),
        ]

    def written(aside: Path | None) -> None:
        kept = f" What it held is in {session.project.relative(aside)}." if aside else ""
        session.app.notify(f"Wrote {name}.{kept}", timeout=8)
        done()

    def write(_: Answers) -> Path | None:
        if read() != present:
            raise UsageError(f"{name} has just changed.", remedy="Close this, and write the edit again.")
        return write_edit(opened.stored, file, text)

    session.ask(Form(session, f"Write the edit to {name}", [], write, written, cost=preview, long_preview=True))


def ask_for_settings(
    session: Session, opened: OpenPrompt, playground: Playground, done: Callable[[Answers], object]
) -> None:
    here, chosen = WorkbenchContext(session), opened.stored.edit.settings

    def model(name: str) -> Question:
        options = ["", *offered(here, f"{name}s")]
        return Question(name, opened.flags.get(name) or "", "the default", options=options, is_open=True)

    def check(answers: Answers) -> Answers:
        whole_number(answers["max calls"], "most calls", 1)
        parse_query(answers.get("filter", ""))
        return answers

    cases = Question("filter", chosen.get("filter", ""), "its usual cases; or class:NAME, tag:NAME and the others")
    most = Question("max calls", chosen.get("max calls", ""), f"{USUAL_MAX_CALLS}, for each run or conversation")
    if isinstance(playground, SkillPlayground):
        trust = TRUSTED if opened.is_trusted else ""
        cases = Question("trust", trust, "run none of its programs", options=["", TRUSTED])
    title = "Its suite fixes the target, the judge and the cases" if playground.workdir else "Try it with"
    questions = [most] if playground.workdir else [model("target"), model("judge"), cases, most]
    session.ask(Form(session, title, questions, check, done))


def ask_to_keep(
    session: Session,
    playground: Playground,
    talk: Talk,
    done: Callable[[tuple[str, RevisionReport]], object],
) -> None:
    """Enter alone says that it went well. Whatever is typed takes the place of that, since it may not have."""
    playground.require_keeping()
    as_it_went, judge = Criteria.met_by(talk.messages), playground.has_judge

    def criteria_in(answers: Answers) -> Criteria:
        typed = Criteria(rubric=[answers["must do"]], contains=answers["must say"])
        return typed if typed.fields else as_it_went

    def preview(answers: Answers) -> Iterator[list[Block]]:
        criteria = criteria_in(answers)
        told = [f"the last reply is {criteria.equals!r}"] if criteria.equals else []
        told += [f"{name} is called" for name in criteria.called]
        told += [f"the last reply has {words!r}"] if (words := (criteria.contains or "").strip()) else []
        told += [f"{'the judge' if judge else 'a person'} finds it so"] if "rubric" in criteria.fields else []
        how = "If this went well, Enter keeps it. " if criteria is as_it_went else ""
        blocks: list[Block] = [safe(f"{how}It will pass if {' and '.join(told)}." if told else NOTHING_TO_GRADE)]
        if "rubric" in criteria.fields and not judge:
            blocks.append(safe(f"No judge is chosen yet. {session.key('playground.settings')} chooses one.", WARN))
        yield blocks

    def keep(answers: Answers) -> tuple[str, RevisionReport]:
        if not (criteria := criteria_in(answers)).fields:
            raise UsageError("A case needs something to grade it by.")
        return keep_talk(WorkbenchContext(session), playground, talk, criteria)

    rubric = Question("must do", hint="what a good reply does, in one line")
    words = Question("must say", hint="words that the last reply must have")
    questions = [rubric, words] if judge else [words, rubric]
    session.ask(Form(session, "Keep as a case: a good reply…", questions, keep, done, preview=preview))
