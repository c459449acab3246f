"""An endpoint's reply in a dialect that we know, whether it came whole or was rebuilt from a stream."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from casewright.conversations.conversation import Conversation, Evidence, Message, UnknownPart, Usage
from casewright.conversations.dialects import RESPONSES, are_messages, is_message, read_messages
from casewright.conversations.turns import since_asked
from casewright.conversations.usage import reported_usage
from casewright.conversations.values import first, table
from casewright.targets.protocol import CrashError
from casewright.targets.replies import ended, with_thoughts_apart

_GEMINIS_REFUSALS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")


@dataclass(frozen=True)
class _Response:
    messages: list[Any]
    ending: str | None = None
    is_in_full: bool = False
    """It is a whole conversation. One response in a model's shape may be only the last of a loop with tools."""
    output: str | None = None
    """Where that is not simply the text of the last message."""


def _response(value: Any) -> _Response | None:
    match value:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            ending = "refusal" if message.get("refusal") else choice.get("finish_reason")
            return _Response([{"role": "assistant", **message}], ending)
        case {"object": "response", "output": list(items)}:
            read = RESPONSES["openai-responses"].read(value)
            return _Response(items, "refusal" if read.reply.refused else read.ending, output=read.reply.output)
        case {"type": "message", "content": list(blocks), "stop_reason": ending}:
            output = RESPONSES["anthropic"].read(value).reply.output
            return _Response([{"role": "assistant", "content": blocks}], ending, output=output)
        case {"candidates": [{"finishReason": ending}, *_]}:
            ending = "refusal" if ending in _GEMINIS_REFUSALS else ending
            return _Response([value] if is_message(value) else [], ending)
        case {"role": "assistant", "parts": list(parts)}:
            return _Response([{"role": "assistant", "content": parts}], value.get("finishReason"), is_in_full=True)
        case {"message": {"role": "assistant"} as message, "done": True}:  # Ollama's.
            return _Response([message], value.get("done_reason"))
    return _messages(value["messages"] if isinstance(value, dict) and value.keys() == {"messages"} else value)


def _messages(value: Any) -> _Response | None:
    """Other data may have a `role` too, so these count only if they end in something that an assistant said."""
    written = [value] if is_message(value) else value
    with suppress(ValueError):
        if are_messages(written) and (read := read_messages(written)):
            is_answer = read[-1].role == "assistant" and (read[-1].text or read[-1].tool_calls)
            return _Response(written, is_in_full=any(one.role == "user" for one in read)) if is_answer else None
    return None


def known_reply(
    values: Sequence[Any], sent: Sequence[Message], unread: tuple[UnknownPart, ...] = ()
) -> Conversation | None:
    """Of responses that followed each other. None if they are in no dialect that we know."""
    try:
        responses = [response for value in values if (response := _response(value))]
        if not responses:
            return None
        messages = [message for response in responses for message in read_messages(response.messages)]
        usages = [usage for value in values if isinstance(value, dict) and (usage := _usage(value))]
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise CrashError(f"its answer is not valid: {error}") from None
    if usages and len(usages) < sum(table(next(iter(one.messages), None)).get("role") != "tool" for one in responses):
        usages.append(Usage(is_partial=True))
    steps = since_asked(messages, sent)
    if not steps or steps[-1].role != "assistant":
        steps.append(Message(role="assistant", content=""))
    last = responses[-1]
    steps[-1] = steps[-1].replace(usage=Usage.total(usages) if usages else None, unread=steps[-1].unread + unread)
    reply = Conversation.of(steps).replace(reported=_reported(last, values[-1]))
    reply = reply.replace(output=last.output or reply.output)
    if last.ending in ("error", "failed"):
        raise CrashError(f"its answer ended with {last.ending!r}", reply.usage)
    if len(steps) == 1 and not steps[0].unread:
        reply = reply.replace(steps=())
    reply = with_thoughts_apart(ended(reply, last.ending))
    if not (reply.output or reply.tool_calls or reply.refused or reply.truncated):
        raise CrashError("its answer has neither text nor a call", reply.usage)
    return reply


def _reported(last: _Response, value: Any) -> tuple[Evidence, ...]:
    if last.is_in_full:
        return "calls", "steps"
    holders = (one for one in (value, *last.messages[-1:]) if isinstance(one, dict))
    return ("calls",) if any(isinstance(one.get("tool_calls"), list) for one in holders) else ()


def _usage(value: dict[str, Any]) -> Usage | None:
    if "eval_count" in value:
        return reported_usage({"input_tokens": value.get("prompt_eval_count"), "output_tokens": value["eval_count"]})
    return reported_usage(first(value, "usage", "usageMetadata"))


def with_given(known: Conversation, given: Conversation) -> Conversation:
    """Adds what the target's paths led to."""
    reported = tuple(dict.fromkeys((*known.reported, *given.reported)))
    usage = given.usage or known.usage
    known = known.replace(output=given.output, usage=usage, passages=given.passages, reported=reported)
    known = known.replace(metrics=given.metrics, left_out=given.left_out)
    if not (known.steps or given.steps or given.tool_calls):
        return known
    *earlier, last = known.replace(passages=()).replies
    *before, answer = given.replies
    seen = {call.name for call in known.tool_calls}
    more = tuple(call for call in answer.tool_calls if call.name not in seen)
    steps = [
        *before,
        *earlier,
        last.replace(usage=usage, tool_calls=last.tool_calls + more, unread=last.unread + answer.unread),
    ]
    return known.replace(steps=tuple(steps), tool_calls=Conversation.of(steps).tool_calls)
