"""Which spans of a trace are the conversation with the user, and which are the work of its sub-agents."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from casewright.conversations.conversation import Message
from casewright.conversations.spans.span import Span
from casewright.conversations.spans.tree import Tree
from casewright.files.formats.documents import digest

INSTRUCTING = ("system", "developer")
# The OpenAI Agents SDK's span of a handoff, which its instrumentation reports as a tool's.
_HANDOFF = re.compile(r"handoff to (.+)")


@dataclass
class Delegation:
    """A sub-agent's."""

    spans: list[Span]
    tool: Span | None = None
    """Through which it was asked. Otherwise the application ran it."""


@dataclass
class Threads:
    main: list[Span] = field(default_factory=list)
    """The model calls of the conversation."""
    own: list[Span] = field(default_factory=list)
    """Every span that is no sub-agent's."""
    delegated: list[Delegation] = field(default_factory=list)
    aside: list[Span] = field(default_factory=list)


def gist(message: Message) -> object:
    """What stays the same when it is sent again, perhaps with other ids or other spacing."""
    return message.role, tuple((call.name, digest(call.input)) for call in message.tool_calls) or message.text.strip()


def handed_to(span: Span) -> str | None:
    found = span.kind == "tool" and span.asked and _HANDOFF.fullmatch(span.asked[0].tool_calls[0].name)
    return found[1] if found else None


def repeats(earlier: Span, later: Span) -> bool:
    answers = set(map(gist, earlier.answered))
    return any(gist(one) in answers for one in reversed(later.asked) if one.role == "assistant")


def threads_of(tree: Tree) -> Threads:
    calls = tree.outermost("model")
    outer = [span for span in calls if not tree.tool_around(span)]
    chains = _chains(outer or calls, tree)
    found = Threads(main=_main(chains, tree))
    for chain in (one for one in chains if one is not found.main):
        is_another = tree.run_of(chain[0]) not in {None, *map(tree.run_of, found.main)}
        if is_another or any(one.tool_calls for span in chain for one in span.answered):
            found.delegated.append(Delegation(list(chain)))
        else:
            found.aside += chain
    inside: dict[int, list[Span]] = defaultdict(list)
    for span in tree.spans if outer or not calls else ():
        if tool := tree.tool_around(span):
            inside[id(tool)].append(span)
    placed = {id(span) for work in found.delegated for span in work.spans}
    beside = list(found.delegated)
    for span in (one for one in tree.spans if (one.kind == "tool" or one.passages) and not tree.tool_around(one)):
        within = inside[id(span)]
        if work := _owner(span, beside, found.main, tree):
            work.spans += [span, *within]
            placed |= set(map(id, [span, *within]))
        elif span.messages and any(_is_delegated(one, span, tree) for one in within):
            found.delegated.append(Delegation(within, span))
            placed |= set(map(id, within))
    found.own = [span for span in tree.spans if id(span) not in placed and not handed_to(span)]
    return found


def _is_delegated(span: Span, tool: Span, tree: Tree) -> bool:
    is_anothers = span.kind == "tool" and tree.agent_of(span) != tree.agent_of(tool)
    return bool(span.messages) and (span.kind == "model" or is_anothers)


def _owner(span: Span, beside: list[Delegation], main: list[Span], tree: Tree) -> Delegation | None:
    """Of a tool's span or a search's: by the agent's run that it is in, or else by who asked for that tool."""
    if not beside:
        return None
    run, names = tree.run_of(span), {call.name for one in span.asked for call in one.tool_calls}

    def claim(spans: list[Span]) -> tuple[bool, float]:
        calls = [one for one in spans if one.kind == "model"]
        asking = (one for one in calls if any(call.name in names for said in one.answered for call in said.tool_calls))
        asked = max((one.start for one in asking if one.start <= span.start), default=-1)
        return run is not None and run in map(tree.run_of, calls), asked

    best = max(beside, key=lambda work: claim(work.spans))
    return best if claim(best.spans) > claim(main) else None


def _chains(calls: list[Span], tree: Tree) -> list[list[Span]]:
    handoffs = [(tree.run_of(span), name) for span in tree.spans if (name := handed_to(span))]
    chains: list[list[Span]] = []
    for span in calls:
        run = tree.run_of(span)
        ends = [(tree.run_of(chain[-1]), chain) for chain in reversed(chains)]
        own = (chain for last, chain in ends if last == run and _continues(chain[-1], span))
        taken_over = (
            chain
            for last, chain in ends
            if last != run
            and ((run and (last, run.name) in handoffs) or repeats(chain[-1], span))
            and not (run and last and run.is_nested and not last.is_nested)
        )
        if chain := next(own, None) or next(taken_over, None):
            chain.append(span)
        else:
            chains.append([span])
    return chains


def _continues(earlier: Span, later: Span) -> bool:
    first, second = ([one.text for one in span.asked if one.role in INSTRUCTING] for span in (earlier, later))
    return first == second or repeats(earlier, later) or (bool(later.asked) and later.asked[0].role == "tool")


def _main(chains: list[list[Span]], tree: Tree) -> list[Span]:
    """The calls that led to the trace's own output; else the last agent's; else the longest, and of equals the last."""
    if len(chains) < 2:
        return chains[0] if chains else []
    are_several = len({tree.run_of(span) for span in tree.outermost("other")} - {None}) > 1
    outputs = set() if are_several else {one.text.strip() for span in tree.summaries() for one in span.answered[-1:]}
    ends = {tree.run_of(span): span.end for span in sorted((one[-1] for one in chains), key=lambda span: span.end)}

    def rank(chain: list[Span]) -> tuple[bool, bool, float, int]:
        last, run = chain[-1], tree.run_of(chain[-1])
        is_output = any(one.text.strip() in outputs for one in last.answered)
        return not (run and run.is_nested), is_output, ends[run] if run else 0, len(last.messages)

    return max(reversed(chains), key=rank)
