"""An application may give both its messages and a list of its calls. A call that either one holds was made."""

from collections.abc import Sequence

from casewright.conversations.conversation import Message, ToolCall


def with_listed_calls(steps: Sequence[Message], listed: Sequence[ToolCall]) -> list[Message]:
    """The last answer bears the calls that no step holds. The two may spell one call's input differently."""
    shown, extra = [call for step in steps for call in step.tool_calls], list(listed)
    for is_exact in (True, False):
        for call in list(extra):
            same = (one for one in shown if one.name == call.name and (one.input == call.input or not is_exact))
            if found := next(same, None):
                shown.remove(found)
                extra.remove(call)
    if not extra:
        return list(steps)
    calls = tuple(call.replace(id=call.id or f"listed-{number}") for number, call in enumerate(extra, 1))
    if not steps or steps[-1].role != "assistant":
        return [*steps, Message(role="assistant", content="", tool_calls=calls)]
    return [*steps[:-1], steps[-1].replace(tool_calls=steps[-1].tool_calls + calls)]
