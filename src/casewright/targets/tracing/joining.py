"""Adding to a reply what only its spans show. What the application said itself stays as it is. No I/O."""

from collections import defaultdict
from collections.abc import Sequence

from casewright.checks.evidence import INCOMPLETE_TRACE
from casewright.conversations.conversation import Conversation, Evidence, Message, ToolCall, UnknownPart, Usage
from casewright.conversations.spans.assemble import conversation_in, model_calls
from casewright.conversations.spans.span import Span
from casewright.targets.prices import cost_of_spans
from casewright.targets.tracing.trace import CallTrace

_OUTPUT_TOOL = "final_result"
"""Begins the name of the call by which a model gives Pydantic AI a structured answer."""


def with_trace(reply: Conversation, trace: CallTrace, history: Sequence[Message]) -> Conversation:
    """A trace with a gap adds what it shows and an unread part, so that no check takes it for the whole."""
    gaps = [*trace.gaps, *["the parent of a span did not arrive"] * trace.has_orphans]
    if not (trace.shows_work or gaps):
        return reply
    spans = list(trace.spans.values())
    models = _model_spans(trace)
    if "calls" not in reply.reported and _stops_at_a_tool(spans, models, reply):
        gaps.append("its spans stop at a tool without a result, as at an approval, so return its `messages` too")
    paid = [] if gaps or any(not (one.usage or one.error) for one in models) else model_calls(spans)
    is_silent = any(not (one.answered or one.error) for one in models)
    if is_silent and "calls" not in reply.reported:
        gaps.append("a model's span does not hold its answer, so turn on the capture of content")
    if not (models or reply.tool_calls or "calls" in reply.reported) and any(span.kind == "tool" for span in spans):
        gaps.append("no model's span shows which tools were asked for, so instrument the model's client too")
    traced = _new_steps(spans, history)
    if trace.has_pydantic_ai:
        ran = {call.id for span in spans if span.kind == "tool" for one in span.asked for call in one.tool_calls}
        traced = _without_answers(traced, ran - {call.id for call in reply.tool_calls})
        if any(call.name.startswith(_OUTPUT_TOOL) for one in traced for call in one.tool_calls):
            gaps.append("the spans do not name the output function that ran, so give its ToolOutput that `name`")
    steps = _merged(reply.replies, traced)
    usage, cost = reply.usage, reply.cost
    if usages := [one.usage for one in paid if one.usage]:
        total = Usage.total(usages)
        if not usage or _tokens(total) >= _tokens(usage):  # The application may have left out its sub-agents.
            usage, cost = total, cost_of_spans(paid)
            steps = [one.replace(usage=None) for one in steps]
            steps[-1] = steps[-1].replace(usage=usage)
    unread = tuple(UnknownPart(kind=f"{INCOMPLETE_TRACE}: {gap}") for gap in dict.fromkeys(gaps))
    found = () if gaps or reply.retrieved else tuple(passage for span in spans for passage in span.passages)
    steps[-1] = steps[-1].replace(unread=steps[-1].unread + unread, passages=steps[-1].passages + found)
    seen: list[Evidence] = ["calls", "steps"] if models and not is_silent else []
    seen += ["passages"] if found or (trace.has_empty_search and not gaps) else []
    return reply.replace(
        steps=tuple(steps),
        tool_calls=_all_calls(reply, steps),
        passages=reply.passages if reply.steps else (),
        usage=usage,
        cost=cost,
        reported=() if gaps else tuple(dict.fromkeys([*reply.reported, *seen])),
    )


def _stops_at_a_tool(spans: Sequence[Span], models: Sequence[Span], reply: Conversation) -> bool:
    """The OpenAI Agents SDK's instrumentation makes no spans for a run that is resumed."""
    last = max(models, key=lambda span: span.end, default=None)
    if not (last and any(one.tool_calls for one in last.answered)) or reply.tool_calls:
        return False
    tools = [span for span in spans if span.kind == "tool" and span.start >= last.start]
    return any(not (span.error or any(one.text for one in span.answered)) for span in tools)


def _without_answers(steps: Sequence[Message], kept: set[str | None]) -> list[Message]:
    """A structured answer is no call of a tool."""
    answers = {call.id for one in steps for call in one.tool_calls if call.name.startswith(_OUTPUT_TOOL)} - kept
    left: list[Message] = []
    for step in steps:
        calls = tuple(
            call for call in step.tool_calls if not (call.id in answers and call.name.startswith(_OUTPUT_TOOL))
        )
        is_emptied = step.tool_calls and not (calls or step.text.strip() or step.unread)
        if not (is_emptied or (step.role == "tool" and step.tool_call_id in answers)):
            left.append(step.replace(tool_calls=calls))
    return left


def _all_calls(reply: Conversation, steps: Sequence[Message]) -> tuple[ToolCall, ...]:
    """An application may list calls that its steps do not hold."""
    calls = Conversation.of(steps).tool_calls
    left = list(calls)
    return (*calls, *(call for call in reply.tool_calls if not _take(left, call)))


def _model_spans(trace: CallTrace) -> list[Span]:
    """Of two spans that record one call, the one that tells more."""
    models = {span.id: span for span in trace.spans.values() if span.kind == "model"}
    for inner in list(models.values()):
        if outer := models.get(inner.parent or ""):
            models.pop(min(outer, inner, key=lambda one: (bool(one.answered), bool(one.usage))).id, None)
    return list(models.values())


def _tokens(usage: Usage) -> int:
    return usage.tokens


def _new_steps(spans: Sequence[Span], history: Sequence[Message]) -> list[Message]:
    """Without the history that the model was sent again. The reply's last step bears the time, tokens and cost."""
    messages, aside = conversation_in(spans)
    made = {_gist(one) for span in spans for one in span.messages[-1:] + span.answered if one.role == "assistant"}
    made |= {_gist(one) for span in spans if span.kind == "tool" for one in span.asked}
    earlier = {_gist(one) for one in history if one.role == "assistant"}
    start = 0
    for position, one in enumerate(messages):
        if one.role == "assistant" and (one.latency is not None or one.handoff or _gist(one) in made - earlier):
            break
        if one.is_users:
            start = position + 1
    # A model call that is no part of the conversation may still have asked for a tool.
    told = [call for one in messages for call in one.tool_calls]
    others = [one for span in aside for one in span.answered if any(not _take(told, call) for call in one.tool_calls)]
    steps = [one for one in (*others, *messages[start:]) if one.role in ("assistant", "tool") or _is_inner(one)]
    return [one.replace(is_traced=True, usage=None, cost=None, latency=None, passages=()) for one in steps]


def _is_inner(message: Message) -> bool:
    """What a sub-agent was told, as against what the user said."""
    return bool(message.agent) and not message.is_users


def _gist(message: Message) -> tuple[object, ...]:
    return message.text.strip(), *((call.id, call.name) for call in message.tool_calls)


def _take(calls: list[ToolCall], call: ToolCall) -> ToolCall | None:
    """Removes the one that is the same call, which may have another id."""
    same = [one for one in calls if one.name == call.name and (one.id == call.id or one.input in (call.input, None))]
    if found := min(same, key=lambda one: one.id != call.id, default=None):
        calls.remove(found)
    return found


def _merged(own: Sequence[Message], traced: Sequence[Message]) -> list[Message]:
    """Each traced step that the reply lacks follows the last step that both have. The reply's last stays last."""
    own, last = list(own), len(own) - 1
    calls = [call for one in own for call in one.tool_calls]
    places = {id(call): position for position, one in enumerate(own) for call in one.tool_calls}
    added: dict[int, list[Message]] = defaultdict(list)
    shared: set[str | None] = set()
    position = 0
    for step in traced:
        if step.role == "tool" and step.tool_call_id in shared:
            continue
        if step.tool_calls:
            pairs = [(call, _take(calls, call)) for call in step.tool_calls]
            shared -= {call.id for call, _ in pairs}
            shared |= {call.id for call, same in pairs if same}
            position = max([position, *(places[id(same)] + 1 for _, same in pairs if same)])
            if new := tuple(call for call, same in pairs if not same):
                added[min(position, last)].append(step.replace(tool_calls=new))
        elif (at := _place_of(step, own, position, is_final=step is traced[-1])) is None:
            added[min(position, last)].append(step)
        else:
            own[at] = own[at].replace(agent=own[at].agent or step.agent, unread=own[at].unread or step.unread)
            position = at + 1
    return [one for position, step in enumerate(own) for one in (*added[position], step)]


def _place_of(step: Message, own: Sequence[Message], start: int, *, is_final: bool) -> int | None:
    """A sub-agent may say the very words that the answer then repeats, so only the final step is taken for that."""
    said = (step.role, step.text.strip(), step.handoff)
    for position in range(min(start, len(own) - 1), len(own) - (not is_final)):
        one = own[position]
        if (one.role, one.text.strip(), one.handoff) == said and step.role != "tool":
            return position
    return None
