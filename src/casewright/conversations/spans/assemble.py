"""From the spans of one session to its one conversation. No I/O.

Most applications send the history again with every call: whole, cut to a window, or without the tool calls. So a call
is joined on at the last answer that it repeats, and only what follows that answer is new.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from casewright.conversations.conversation import Message, ToolCall, results_in
from casewright.conversations.delegation import UNNAMED, hands_over, said_by, successor
from casewright.conversations.spans.span import Span
from casewright.conversations.spans.threads import INSTRUCTING, Delegation, gist, repeats, threads_of
from casewright.conversations.spans.tree import Tree, with_repeats_nested

MAX_DEPTH = 50
_ITEM_ID = "fc_"
"""OpenLLMetry records a call of the Responses API under the id of its item, and the result under that of the call."""


@dataclass(slots=True)
class _Said:
    message: Message
    gist: object
    at: float | None = None
    """When the call that answered with it began. None for what is known only as history."""
    agent: str | None = None
    prompt: tuple[Message, ...] = ()
    """Who gave that answer, and under which instructions."""
    is_delegated: bool = False


def _said(message: Message, at: float | None = None) -> _Said:
    return _Said(message, gist(message), at)


def conversation_in(spans: Sequence[Span]) -> tuple[list[Message], list[Span]]:
    """The messages, with the sub-agents', and the model calls that are no part of them, such as a guardrail's."""
    traces = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.start):
        traces[span.trace].append(span)
    aside: list[Span] = []
    return _assembled(sorted(traces.values(), key=_began), aside, 0)[0], aside


def _assembled(traces: list[list[Span]], aside: list[Span], depth: int) -> tuple[list[Message], str | None]:
    """With the name of the agent that was asked."""
    thread: list[_Said] = []
    tools, own, previous = list[Span](), list[Span](), None
    asked: dict[int, list[_Said]] = {}
    run: list[tuple[float, list[_Said]]] = []
    for trace in traces:
        thread += [_said(one) for span in trace if span.kind == "turn" for one in span.messages]
        tree = Tree(trace)
        found = threads_of(tree)
        rest = Tree(found.own)
        aside += found.aside
        own += found.own
        tools += rest.outermost("tool") if found.main else [span for span in found.own if span.kind == "tool"]
        for span in found.main or rest.summaries():
            earlier = previous if previous and previous.trace == span.trace else None
            if earlier and tree.agent_of(earlier) != tree.agent_of(span) and not repeats(earlier, span):
                _answer(thread, span)  # It took over with a history that was filtered or summed up.
            else:
                _join(thread, span, is_same_trace=earlier is not None)
            prompt = tuple(one for one in span.asked if one.role in INSTRUCTING)
            for one in thread[len(thread) - len(span.answered) :]:
                one.agent, one.prompt = tree.agent_of(span), prompt
            previous = span
        for work in found.delegated:
            said = _work(work, tree, aside, depth)
            if work.tool:
                asked[id(work.tool)] = said
            else:
                run.append((work.spans[0].start, said))
    _tie_results(thread)
    _add_tools(thread, tools, asked)
    _add_passages(thread, own)
    for position, said in reversed([(_position_at(thread, start), said) for start, said in run]):
        thread[position:position] = said
    first = next((one.agent for one in thread if one.at is not None), None)
    return list(_attributed(thread, first)), first


def _work(work: Delegation, tree: Tree, aside: list[Span], depth: int) -> list[_Said]:
    """One that has no name of its own goes by that of its tool."""
    if depth >= MAX_DEPTH:
        aside += [span for span in work.spans if span.kind == "model"]
        return []
    spans = sorted(work.spans, key=lambda span: span.start)
    messages, name = _assembled([spans], aside, depth + 1)
    name = name or tree.agent_of(next((span for span in spans if span.kind != "other"), spans[0]))
    if work.tool and name in (None, tree.agent_of(work.tool)):
        name = work.tool.asked[0].tool_calls[0].name
    return [_Said(one, None, is_delegated=True) for one in said_by(name or UNNAMED, messages)]


def _attributed(thread: list[_Said], first: str | None) -> Iterator[Message]:
    """Whoever takes over is named from there on, and its instructions are shown once."""
    _mark_handoffs([one for one in thread if not one.is_delegated])
    speaker, introduced = first, {first}
    for one in thread:
        message = one.message
        if one.is_delegated or message.role == "user":
            yield message
            continue
        if one.gist is None:
            continue
        if one.at is not None:
            speaker = one.agent
            if speaker not in introduced and speaker:
                introduced.add(speaker)
                yield from said_by(speaker, one.prompt)
        yield message.replace(agent=speaker) if speaker != first and not message.agent else message


def _mark_handoffs(thread: list[_Said]) -> None:
    """The call that hands over becomes the handoff, and its result is marked to be left out."""
    answers = [(position, one) for position, one in enumerate(thread) if one.at is not None]
    for (start, before), (end, after) in pairwise(answers):
        between = thread[start:end]
        if not after.agent and after.prompt == before.prompt:
            after.agent = before.agent
        if (after.agent == before.agent and after.prompt == before.prompt) or any(
            one.message.handoff for one in between
        ):
            continue
        results = iter(results_in([one.message for one in between]))
        calls = [(one, call, next(results)) for one in between for call in one.message.tool_calls]
        after.agent = after.agent or next(filter(None, (successor(one[2]) for one in calls[::-1])), before.agent)
        if not after.agent or after.agent == before.agent:
            continue
        made = next((one for one in reversed(calls) if hands_over(one[1], one[2], after.agent)), None)
        if made is None and any(one.message.role == "user" for one in between):
            continue
        asker, call, result = made or (before, None, None)
        others = tuple(one for one in asker.message.tool_calls if one is not call)
        asker.message = asker.message.replace(handoff=after.agent, tool_calls=others)
        for one in between:
            if one.message is result:
                one.gist = None


def _began(trace: list[Span]) -> float:
    """By what was said, since a score has no time and a trace's own may be rounded."""
    return min(trace, key=lambda span: (span.kind == "other", not span.messages)).start


def model_calls(spans: Sequence[Span]) -> list[Span]:
    """Those whose tokens and cost count, which leaves out the wrappers that repeat them."""
    counted = [one for one in with_repeats_nested(spans) if one.kind == "model" and (one.usage or one.cost is not None)]
    wrappers = {(span.trace, span.parent) for span in counted}
    return [span for span in counted if (span.trace, span.id) not in wrappers]


def _join(thread: list[_Said], span: Span, *, is_same_trace: bool) -> None:
    asked = [_said(one) for one in _with_items_joined(span.asked)]
    if thread:
        asked = asked[len(list(takewhile(lambda one: one.message.role in INSTRUCTING, asked))) :]
    here, there = _meeting(thread, asked)
    if there:
        ids = zip(asked[there - 1].message.tool_calls, thread[here - 1].message.tool_calls, strict=True)
        _rename_results(asked[there:], {again.id: first.id for again, first in ids})
    new, tail = asked[there:], thread[here:]
    shared = len(list(takewhile(lambda pair: pair[0].gist == pair[1].gist, zip(new, tail, strict=False))))
    is_answered = any(one.message.role == "assistant" for one in tail[shared:])
    if not is_answered:
        thread += new[shared:]
    elif new and shared == len(new) and (there or is_same_trace):
        # It was asked again, and the later answer is the one that was used. What was not read may have been acted on.
        thread[here + shared :] = [one for one in tail[shared:] if one.message.unread]
    elif shared and new[shared:] and new[shared].message.role == "assistant":
        _restate(thread, new[shared:])
    else:
        thread += new
    _answer(thread, span)


def _answer(thread: list[_Said], span: Span) -> None:
    last = len(span.answered) - 1
    figures = {"usage": span.usage, "cost": span.cost, "latency": span.latency}
    thread += [_said(one.replace(**figures) if n == last else one, span.start) for n, one in enumerate(span.answered)]


def _restate(thread: list[_Said], history: list[_Said]) -> None:
    """An application may edit an answer, or repair a call, before it sends it again. Later calls repeat that form."""
    last, again = thread[-1], history[0].message
    if last.message.role == "assistant" and bool(last.message.tool_calls) == bool(again.tool_calls):
        last.message = last.message.replace(content=again.content, tool_calls=again.tool_calls)
        last.gist = gist(last.message)
        history = history[1:]
    thread += history


def _meeting(thread: list[_Said], asked: list[_Said]) -> tuple[int, int]:
    """The positions, in each, after the last answer that both hold."""
    opening = len(list(takewhile(lambda one: one.message.role in INSTRUCTING, thread)))
    answers = {one.gist: n for n, one in enumerate(thread, 1) if one.message.role == "assistant"}
    if [one.gist for one in thread[opening:]] == [one.gist for one in asked[: len(thread) - opening]]:
        last = max(answers.values(), default=opening)
        return last, last - opening
    for there in range(len(asked), 0, -1):
        if here := answers.get(asked[there - 1].gist):
            return here, there
    ends = [opening, *(n for n, one in enumerate(thread, 1) if one.message.role == "assistant")]
    return ends[-2] if len(ends) > 1 and ends[-1] == len(thread) else ends[-1], 0


def _rename_results(following: list[_Said], ids: dict[str | None, str | None]) -> None:
    """A call that was recorded without an id is given another each time it is read."""
    for one in takewhile(lambda one: one.message.role == "tool", following):
        one.message = one.message.replace(tool_call_id=ids.get(one.message.tool_call_id, one.message.tool_call_id))


def _with_items_joined(history: Sequence[Message]) -> list[Message]:
    """The calls of one answer may be sent again as a message each."""
    joined: list[Message] = []
    for one in history:
        if joined and joined[-1].role == "assistant" and one.tool_calls and not one.content and not one.unread:
            last = joined[-1]
            if last.tool_calls or str(one.tool_calls[0].id).startswith(_ITEM_ID):
                joined[-1] = last.replace(tool_calls=last.tool_calls + one.tool_calls)
                continue
        joined.append(one)
    return joined


def _tie_results(thread: list[_Said]) -> None:
    """Where the ids cannot match, results answer the calls in their order."""
    named = {one.message.tool_call_id for one in thread}
    made = {call.id for one in thread for call in one.message.tool_calls}
    waiting: list[str | None] = []
    for one in thread:
        if calls := one.message.tool_calls:
            waiting = [call.id for call in calls if str(call.id).startswith(_ITEM_ID) and call.id not in named]
        elif waiting and one.message.role == "tool" and one.message.tool_call_id not in made:
            one.message = one.message.replace(tool_call_id=waiting.pop(0))


def _add_tools(thread: list[_Said], tools: list[Span], work: dict[int, list[_Said]]) -> None:
    """A tool's span tells whether a call failed, and has the result that no later call repeated."""
    results = iter(results_in([one.message for one in thread]))
    holders = {id(one.message): one for one in thread}
    waiting = [(one, call, holders.get(id(next(results)))) for one in thread for call in one.message.tool_calls]
    positions = {id(one): position for position, one in enumerate(thread)}
    added = defaultdict(list)
    for number, span in enumerate(tools, 1):
        made = span.asked[0].tool_calls[0]
        ranks = [(_likeness(made, call, span, asker), -n) for n, (asker, call, _) in enumerate(waiting)]
        if ranks and (best := max(ranks))[0][0]:
            asker, call, result = waiting.pop(-best[1])
            position = positions[id(asker)] + 1
            position += len(list(takewhile(lambda one: one.message.role == "tool", thread[position:])))
        elif span.parent and id(span) not in work and any(one.id == span.parent for one in tools):
            continue
        else:  # The application called it by itself.
            call, result = made.replace(id=made.id or f"tool-{number}"), None
            position = _position_at(thread, span.start)
            added[position].append(_said(Message(role="assistant", content="", tool_calls=(call,))))
        facts = {"tool_call_id": call.id, "failed": bool(span.error), "latency": span.latency}
        added[positions[id(result)] if result else position] += work.get(id(span), ())
        if result:
            result.message = result.message.replace(**facts | {"failed": result.message.failed or bool(span.error)})
        else:
            added[position] += [_said(one.replace(**facts)) for one in span.answered]
    for position in sorted(added, reverse=True):
        thread[position:position] = added[position]


def _add_passages(thread: list[_Said], spans: Sequence[Span]) -> None:
    """They go with the answer that came after the search, or else with the last."""
    for span in (span for span in spans if span.passages):
        later = thread[_position_at(thread, span.start) :]
        answers = (one for one in (*later, *reversed(thread)) if one.message.role == "assistant")
        if answer := next((one for one in answers if not one.is_delegated), None):
            answer.message = answer.message.replace(passages=answer.message.passages + span.passages)


def _likeness(made: ToolCall, call: ToolCall, span: Span, asker: _Said) -> tuple[bool, bool, bool, float, bool]:
    """An id may be used twice, so of equals the call is the latest that was asked for before the tool ran."""
    is_same_id = made.id == call.id
    was_asked = asker.at is not None and asker.at <= span.start
    # A span is often named by a phrase, such as "running tool: search".
    is_named = made.name == call.name or (made.input == call.input and call.name in re.split(r"[\s:./]+", made.name))
    return is_same_id or is_named, was_asked, is_same_id, asker.at or 0, made.input == call.input


def _position_at(thread: list[_Said], time: float) -> int:
    """Before the first answer that began later; or, inside the span that sums up a trace, before its answer."""
    answers = [(position, one.at, one.message.latency) for position, one in enumerate(thread) if one.at is not None]
    return next((position for position, at, latency in answers if at + (latency or 0) > time), len(thread))
