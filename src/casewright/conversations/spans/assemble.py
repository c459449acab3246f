"""From the spans of one session to its one conversation. No I/O.

Most applications send the history again with every call: whole, cut to a window, or without the tool calls. So a call
is joined on at the last answer that it repeats, and only what follows that answer is new.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from casewright.conversations.conversation import Message, ToolCall, results_in
from casewright.conversations.spans.span import Span
from casewright.files.formats.documents import digest

INSTRUCTING = ("system", "developer")


@dataclass(slots=True)
class _Said:
    message: Message
    gist: object
    """What stays the same when it is sent again, perhaps with other ids or other spacing."""
    at: float | None = None
    """When the call that answered with it began. None for what is known only as history."""


def _said(message: Message, at: float | None = None) -> _Said:
    calls = tuple((call.name, digest(call.input)) for call in message.tool_calls)
    return _Said(message, (message.role, calls or message.text.strip()), at)


def conversation_in(spans: Sequence[Span]) -> tuple[list[Message], list[Span]]:
    """The messages, and the model calls that are no part of them, such as a guardrail's or a sub-agent's."""
    traces = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.start):
        traces[span.trace].append(span)
    thread: list[_Said] = []
    tools, aside, previous = list[Span](), list[Span](), None
    for trace in sorted(traces.values(), key=_began):
        thread += [_said(one) for span in trace if span.kind == "turn" for one in span.messages]
        calls = _outermost(trace, "model")
        main = _main_thread(calls, trace)
        aside += [span for span in calls if not any(span is one for one in main)]
        tools += _outermost(trace, "tool") if main else [span for span in trace if span.kind == "tool"]
        for span in main or _summaries(trace):
            _join(thread, span, is_same_trace=previous == span.trace)
            previous = span.trace
    _add_tools(thread, tools)
    _add_passages(thread, spans)
    return [one.message for one in thread], aside


def _began(trace: list[Span]) -> float:
    """By what was said, since a score has no time and a trace's own may be rounded."""
    return min(trace, key=lambda span: (span.kind == "other", not span.messages)).start


def _ancestors(span: Span, by_id: dict[str, Span]) -> Iterator[Span]:
    seen = {span.id}
    while span.parent in by_id and span.parent not in seen:
        span = by_id[span.parent]
        seen.add(span.id)
        yield span


def _outermost(trace: list[Span], kind: str) -> list[Span]:
    """One call that two libraries both recorded counts once."""
    by_id = {span.id: span for span in trace}
    wanted = [span for span in trace if span.kind == kind and span.messages]
    return [span for span in wanted if not any(one.kind == kind and one.messages for one in _ancestors(span, by_id))]


def model_calls(spans: Sequence[Span]) -> list[Span]:
    """Those whose tokens and cost count, which leaves out the wrappers that repeat them."""
    counted = [span for span in spans if span.kind == "model" and (span.usage or span.cost is not None)]
    wrappers = {(span.trace, span.parent) for span in counted}
    return [span for span in counted if (span.trace, span.id) not in wrappers]


def _summaries(trace: list[Span]) -> list[Span]:
    """Where no model call was recorded: the input and output of the work as a whole."""
    return sorted(_outermost(trace, "other"), key=lambda span: -len(span.messages))[:1]


def _main_thread(calls: list[Span], trace: list[Span]) -> list[Span]:
    """The calls that led to the trace's own output; else the longest exchange, and of equals the last."""
    by_id = {span.id: span for span in trace}
    own = [span for span in calls if not any(one.kind == "tool" for one in _ancestors(span, by_id))]
    threads: list[list[Span]] = []
    for span in own or calls:
        if thread := next((one for one in reversed(threads) if _continues(one[-1], span)), None):
            thread.append(span)
        else:
            threads.append([span])
    outputs = {one.text.strip() for span in _summaries(trace) for one in span.answered[-1:]}

    def rank(thread: list[Span]) -> tuple[bool, int]:
        return any(one.text.strip() in outputs for one in thread[-1].answered), len(thread[-1].messages)

    return max(reversed(threads), key=rank, default=[])


def _continues(earlier: Span, later: Span) -> bool:
    first, second = ([one.text for one in span.asked if one.role in INSTRUCTING] for span in (earlier, later))
    answers = {_said(one).gist for one in earlier.answered}
    repeats = any(_said(one).gist in answers for one in later.asked if one.role == "assistant")
    return first == second or repeats or (bool(later.asked) and later.asked[0].role == "tool")


def _join(thread: list[_Said], span: Span, *, is_same_trace: bool) -> None:
    asked = [_said(one) for one in span.asked]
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
        del thread[here + shared :]  # It was asked again, and the later answer is the one that was used.
    elif shared and new[shared:] and new[shared].message.role == "assistant":
        _restate(thread, new[shared:])
    else:
        thread += new
    last = len(span.answered) - 1
    figures = {"usage": span.usage, "cost": span.cost, "latency": span.latency}
    thread += [_said(one.replace(**figures) if n == last else one, span.start) for n, one in enumerate(span.answered)]


def _restate(thread: list[_Said], history: list[_Said]) -> None:
    """An application may edit an answer, or repair a call, before it sends it again. Later calls repeat that form."""
    last, again = thread[-1], history[0].message
    if last.message.role == "assistant" and bool(last.message.tool_calls) == bool(again.tool_calls):
        thread[-1] = _said(last.message.replace(content=again.content, tool_calls=again.tool_calls), last.at)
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


def _add_tools(thread: list[_Said], tools: list[Span]) -> None:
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
        elif span.parent and any(one.id == span.parent for one in tools):
            continue
        else:  # The application called it by itself.
            call, result = made.replace(id=made.id or f"tool-{number}"), None
            position = _position_at(thread, span.start)
            added[position].append(_said(Message(role="assistant", content="", tool_calls=(call,))))
        facts = {"tool_call_id": call.id, "failed": bool(span.error), "latency": span.latency}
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
        if answer := next((one for one in (*later, *reversed(thread)) if one.message.role == "assistant"), None):
            answer.message = answer.message.replace(passages=answer.message.passages + span.passages)


def _likeness(made: ToolCall, call: ToolCall, span: Span, asker: _Said) -> tuple[bool, bool, bool, float, bool]:
    """An id may be used twice, so of equals the call is the latest that was asked for before the tool ran."""
    is_same_id = made.id == call.id
    was_asked = asker.at is not None and asker.at <= span.start
    return is_same_id or made.name == call.name, was_asked, is_same_id, asker.at or 0, made.input == call.input


def _position_at(thread: list[_Said], time: float) -> int:
    """Before the first answer that began later; or, inside the span that sums up a trace, before its answer."""
    answers = [(position, one.at, one.message.latency) for position, one in enumerate(thread) if one.at is not None]
    return next((position for position, at, latency in answers if at + (latency or 0) > time), len(thread))
