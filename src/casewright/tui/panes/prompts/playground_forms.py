"""What the playground asks before it gates an edit, writes it to its file, or is set up otherwise."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from casewright.base.errors import UsageError
from casewright.dataset.samples.filters import parse_query
from casewright.files.storage.files import read_text
from casewright.mutation.playground.playground import Playground
from casewright.operations.answers import Answer
from casewright.operations.catalog import operation_of
from casewright.operations.completions import offered
from casewright.operations.context import Context
from casewright.operations.prompts.playground import submit, write_edit
from casewright.tui.dialogs.form import Answers, Form, Question, whole_number
from casewright.tui.display import BLANK, Block, safe
from casewright.tui.operations import WorkbenchContext
from casewright.tui.panes.prompts.playground_prompt import USUAL_MAX_CALLS, OpenPrompt
from casewright.tui.session import Session
from casewright.tui.views.diff import diff_blocks


@dataclass(frozen=True)
class Gating:
    folder: Path
    """The suite's, which `work` may have to make."""
    work: Callable[[Context], Answer[Path]]


def ask_to_gate(
    session: Session, opened: OpenPrompt, playground: Playground, text: str, start: Callable[[Gating], object]
) -> None:
    if text.strip() == playground.previous.text.strip():
        raise UsageError(f"The prompt is the same as {playground.previous.name}.", remedy="Make the edit first.")

    def gate(here: Context, answers: Answers, *, dry_run: bool = False) -> Answer[Path]:
        given = {"prompt": opened.path, "text": text, "hypothesis": answers["hypothesis"], "dry_run": dry_run}
        given["max_calls"] = answers["max calls"].strip() or None
        return operation_of(submit)(here, ({} if playground.workdir else opened.flags) | given)

    forecast: list[Block] = []

    def preview(answers: Answers) -> Iterator[list[Block]]:
        """The answers do not change it, so it is worked out once."""
        if not forecast:
            here = WorkbenchContext.quiet(session)
            forecast.extend(here.told(gate(here, {"hypothesis": "not written yet", "max calls": ""}, dry_run=True)))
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

    def preview(_: Answers) -> Iterator[list[Block]]:
        present = read_text(file) if file.exists() else ""
        yield [
            safe(f"This replaces {name}, without the gate's verdict."),
            *diff_blocks(present, text, side_by_side=False),
        ]

    def written(aside: Path | None) -> None:
        kept = f" What it held is in {session.project.relative(aside)}." if aside else ""
        session.app.notify(f"Wrote {name}.{kept}", timeout=8)
        done()

    def write(_: Answers) -> Path | None:
        return write_edit(opened.stored, file, text)

    session.ask(Form(session, f"Write the edit to {name}", [], write, written, cost=preview, long_preview=True))


def ask_for_settings(
    session: Session, opened: OpenPrompt, done: Callable[[Answers], object], *, has_suite: bool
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
    title = "Its suite fixes the target, the judge and the cases" if has_suite else "Try it with"
    session.ask(
        Form(session, title, [most] if has_suite else [model("target"), model("judge"), cases, most], check, done)
    )
