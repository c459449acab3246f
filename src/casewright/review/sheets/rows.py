"""What a sheet shows of a trial: the case and the reply, and nothing of the arm, the judge or other people's grades."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from casewright.conversations.conversation import Conversation, ToolCall
from casewright.conversations.inputs import messages_of
from casewright.conversations.skill_loads import skills_loaded
from casewright.files.formats.documents import as_text
from casewright.review.sheets.references import Reference, lines_of
from casewright.review.steps import Step, steps_of
from casewright.runs.records import StoredRun
from casewright.runs.results import Result, conversation_of

Kind = Literal["asked", "answer", "detail", "line"]
TO_GRADE = "To grade"


class Row(NamedTuple):
    kind: Kind
    part: str
    text: str
    reference: Reference


def rows_of(run: StoredRun, result: Result, whole: Reference) -> list[Row]:
    """A check that has run needs no person, as in the workbench."""
    checked = result.automatic.keys() & result.case.numbered_checks.keys()
    lines = (
        Row("line", TO_GRADE, text, whole._replace(line=position))
        for position, (line, text) in enumerate(lines_of(result).items(), 1)
        if line not in checked
    )
    return [*(Row(*one, whole) for one in conversation_rows(run, result)), *lines]


def conversation_rows(run: StoredRun, result: Result) -> Iterator[tuple[Kind, str, str]]:
    case, reply = result.case, conversation_of(run, result) or Conversation(output="")
    # What the target was sent holds the arm's prompt, even in a user's message, so the case's own input stands for it.
    opening = messages_of(case.input) if reply.own_opening is None else reply.own_opening
    # The instructions in a recorded conversation are the application's, not the case's.
    own = 0 if run.header.arm.is_imported else len(opening)
    if case.vars:
        yield "detail", "Given", "\n".join(f"{name}: {as_text(value)}" for name, value in case.vars.items())
    if user := case.dialogue.user:
        yield "detail", "The user's goal", user.goal
    # Loading a skill would tell which arm has it, and the call's result is the skill's text.
    loads = {(call.name, as_text(call.input)) for call in reply.tool_calls if own and _loads_skill(call)}
    for step in steps_of(reply.replace(opening=tuple(opening))):
        if step.kind == "call" and (step.title, step.text) in loads:
            continue
        if step.kind != "reasoning" and (step.kind != "instructions" or (step.number or 0) <= own):
            yield from _step(step)
    if reply.truncated:
        yield "detail", "Note", "The assistant stopped before it had finished."
    if reply.refused:
        yield "detail", "Note", "The assistant refused to answer."
    if reply.diff is not None:
        yield "detail", "Changes to files", reply.diff or "No file was changed."
    if case.expected:
        yield "detail", "Expected answer", case.expected


def _loads_skill(call: ToolCall) -> bool:
    return bool(skills_loaded(Conversation(output="", tool_calls=(call.replace(failed=False),))))


def _step(step: Step) -> Iterator[tuple[Kind, str, str]]:
    if step.kind == "call":
        yield "detail", "Tool used", "\n".join([f"{step.title} {step.text}".strip(), *step.faults])
        if step.result is not None:
            yield "detail", "Tool's result", step.result
    elif step.kind == "instructions":
        yield "detail", "Instructions", step.text
    elif step.kind == "handoff":
        yield "detail", "Note", "Another agent takes over."
    elif step.kind != "message":
        yield "detail", step.title.partition(" ")[0].capitalize(), f"{step.title}\n{step.text}"
    elif step.work or step.title == "tool":
        yield "detail", "Between agents" if step.work else "Tool's result", step.text
    elif step.title == "user":
        yield "asked", "User", step.text
    else:
        yield "answer", "Assistant", step.text if step.text.strip() else "(The reply is empty.)"
