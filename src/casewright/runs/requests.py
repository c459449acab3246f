"""From a case to what its target is sent."""

from casewright.base.errors import UsageError
from casewright.conversations.conversation import Message
from casewright.conversations.inputs import text_of
from casewright.dataset.aliases import name_for_target
from casewright.dataset.case import Case
from casewright.dataset.variables import variables_for_target
from casewright.runs.arms import Arm
from casewright.targets.prompts import placeholders, render, render_template
from casewright.targets.protocol import Request


def request_for(case: Case, arm: Arm, trial: int, session: str = "") -> Request:
    """The one place where a case becomes a request."""
    if arm.is_nunjucks and arm.prompt is not None:
        return _from_template(case, arm, arm.prompt, trial, session)
    if arm.answers:
        before, _, after = (arm.prompt or "").rpartition("{{input}}")
        messages = [Message(role="user", content=before + text_of(case.input) + after)]
    elif arm.is_template and arm.prompt is not None:
        messages = render_template(arm.prompt, case.vars, case.name)
    else:
        messages = render(arm.prompt, case.input, case.vars, case.name, replaces_system=arm.replaces_system)
    name = name_for_target(case)
    asked_for = [*placeholders(arm.prompt or ""), *arm.variables_asked_for] if case.vars else []
    variables = variables_for_target(case, asked_for)
    return Request(messages, case.input, name, variables, trial, session=session, has_dialogue=case.has_dialogue)


def _from_template(case: Case, arm: Arm, template: str, trial: int, session: str) -> Request:
    """A program's `input` is then the filled template, since the case's own may show variables that are withheld."""
    from casewright.runs.templates import filled, names_in  # Jinja is slow to import.

    place = f"{arm.prompt_file}, for the case {case.name}"
    if not isinstance(case.input, str):
        remedy = "Use a plain prompt, or leave the case out with --exclude."
        raise UsageError("would take the place of the case's messages or media", place=place, remedy=remedy)
    text, messages = filled(template, {"input": case.input, **case.vars}, place)
    variables = variables_for_target(case, [*names_in(template), *arm.variables_asked_for])
    name = name_for_target(case)
    return Request(messages, text, name, variables, trial, session=session, has_dialogue=case.has_dialogue)
