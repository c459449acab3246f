"""Tool calls as every API wants them: each with an id of its own, an object of arguments, and a result."""

from collections.abc import Collection, Iterator, Sequence
from itertools import count
from typing import Any

from casewright.conversations.conversation import Conversation, Message, ToolCall, UnknownPart, results_in


def give_ids(calls: Sequence[dict[str, Any]], key: str, taken: Collection[str | None]) -> None:
    """Some servers leave ids out, or repeat them. Ours have nine letters and digits, which Mistral insists on."""
    used, written = set(taken), {call.get(key) for call in calls}
    for call in calls:
        if not call.get(key) or call[key] in used:
            call[key] = next(one for number in count(1) if (one := f"call{number:05}") not in used | written)
        used.add(call[key])


def arguments_of(call: ToolCall) -> dict[str, Any]:
    """Many servers refuse a whole conversation for malformed arguments in it, and the model could not try again."""
    return call.input if isinstance(call.input, dict) else {"invalid_arguments": call.input} if call.input else {}


def answered(messages: Sequence[Message]) -> Iterator[Message]:
    """What is sent back. That leaves out calls that were only recorded, since a call without a result is refused."""
    results = iter(results_in(messages) if any(message.tool_calls for message in messages) else ())
    for message in messages:
        calls = tuple(call for call in message.tool_calls if next(results))
        if not message.is_hosted:
            yield message if calls == message.tool_calls else message.replace(tool_calls=calls)


def with_hosted(
    reply: Conversation,
    hosted: Sequence[tuple[ToolCall, Message]],
    preamble: str = "",
    unread: tuple[UnknownPart, ...] = (),
) -> Conversation:
    """The calls that the provider carried out itself become steps before its answer, as does what we cannot read."""
    if not (hosted or unread):
        return reply
    calls = tuple(call.replace(failed=result.failed) for call, result in hosted)
    results = [result.replace(tool_call_id=call.id, is_hosted=True) for call, result in hosted]
    made = Message(role="assistant", content=preamble, tool_calls=calls, unread=unread, is_hosted=True)
    return reply.replace(steps=(made, *results, *reply.replies), tool_calls=calls + reply.tool_calls, native=None)
