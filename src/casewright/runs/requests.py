"""From a case to what its target is sent."""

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
