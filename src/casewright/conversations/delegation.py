"""How a handoff, and the work of a sub-agent, take their places among a conversation's messages."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from casewright.conversations.conversation import Message, ToolCall, UnknownPart
from casewright.conversations.values import label, table

UNNAMED, UNSEEN = "sub-agent", "work of a sub-agent"
_TRANSFER = re.compile(r"(?:transfer|hand_?off)_(?:back_)?to_(.+)", re.IGNORECASE)


def successor(result: Message | None) -> str | None:
    """The OpenAI Agents SDK answers a handoff's call with the name of the agent that takes over."""
    answer = table(result.text) if result else {}
    return label(answer["assistant"]) if answer.keys() == {"assistant"} else None


def hands_over(call: ToolCall, result: Message | None, agent: str) -> bool:
    """Of an agent that did take over. A name alone proves nothing, since `transfer_to_savings` may move money."""
    named = _TRANSFER.fullmatch(call.name)
    return successor(result) == agent or bool(named and _letters(named[1]) == _letters(agent))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def said_by(agent: str, messages: Sequence[Message]) -> list[Message]:
    """Those of its own sub-agents keep their names."""
    return [one if one.agent else one.replace(agent=agent) for one in messages]


def asked_by(call: ToolCall | None) -> str:
    """The name of the sub-agent that a call of Claude Code's starts."""
    return label(table(call.input if call else None).get("subagent_type")) or UNNAMED


def with_unseen_work(messages: Sequence[Message], calls: Collection[str | None]) -> list[Message]:
    """The calls of these ids started sub-agents whose own calls are not on record, so no check may rule them out."""

    def marked(one: Message) -> Message:
        unseen = [UnknownPart(kind=UNSEEN, written={"call": call.id}) for call in one.tool_calls if call.id in calls]
        return one.replace(unread=(*one.unread, *unseen)) if unseen else one

    return list(map(marked, messages))


def with_work(messages: Sequence[Message], work: Mapping[str | None, Sequence[Message]]) -> list[Message]:
    """Each sub-agent's messages, by the id of the call that asked it, go together before that call's result."""
    waiting = dict(work)

    def nested(messages: Sequence[Message]) -> Iterator[Message]:
        answered = {one.tool_call_id for one in messages}
        for one in messages:
            if one.tool_call_id:
                yield from nested(waiting.pop(one.tool_call_id, ()))
            yield one
            for call in (call for call in one.tool_calls if call.id not in answered):
                yield from nested(waiting.pop(call.id, ()))

    placed = list(nested(messages))
    while waiting:
        placed += nested(waiting.pop(next(iter(waiting))))
    return placed
