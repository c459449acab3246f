"""Whether a trial shows all of what a check reads. What was not seen can neither pass it nor fail it.

Each `*_gap` says what is lacking and how to supply it, or is None. A conversation needs the evidence in every turn.
"""

from collections.abc import Callable, Sequence

from casewright.base.text import one_line
from casewright.checks.check import GradingError
from casewright.conversations.conversation import Conversation, Evidence, Message

NOT_SEEN = "no evidence"
INCOMPLETE_TRACE = "incomplete trace"
"""Begins the kind of an unread part that stands for missing spans. The rest is the cause and the remedy."""

_REMEDIES = {
    "tool calls": "return `tool_calls` beside `output` ([] if it made none), or its messages, or trace it",
    "steps": "return its `messages` beside `output`, or trace it",
    "passages": "return `passages` beside `output` ([] if it found none), or trace its retriever",
    "tokens": "return `usage` beside `output`, or trace it",
    "cost": "return `usage` beside `output`, and give the target `prices`",
}


class MissingEvidenceError(GradingError):
    """Grading the same trial again cannot mend it."""


def require(gap: str | None) -> None:
    if gap:
        raise MissingEvidenceError(gap)


def calls_gap(conversation: Conversation) -> str | None:
    """A turn that shows a call has reported its calls."""

    def shows(turn: Sequence[Message]) -> bool:
        return any(one.tool_calls for one in turn)

    return unread_gap(conversation) or _untold(conversation, "calls", "tool calls", shows)


def steps_gap(conversation: Conversation) -> str | None:
    """An answer alone says nothing of how many steps led to it."""
    return unread_gap(conversation) or _untold(conversation, "steps", "steps", lambda turn: len(turn) > 1)


def passages_gap(conversation: Conversation) -> str | None:
    """The results of tools stand for passages. Many a turn needs no search, so one that shows any is enough."""
    if conversation.retrieved or any("passages" in one.reported for one in conversation.steps):
        return None
    shown = "passages" in conversation.reported or any(one.role == "tool" for one in conversation.steps)
    return unread_gap(conversation) or (None if shown else _lacking("passages"))


def tokens_gap(conversation: Conversation) -> str | None:
    usage = conversation.usage
    if not (usage and usage.input_tokens + usage.output_tokens):
        return _lacking("tokens")
    counts = [one.usage.input_tokens for one in conversation.steps if one.usage]
    if not counts or sum(counts) < usage.input_tokens:  # They were given for the whole.
        return None
    return _partial(conversation, "tokens", lambda one: one.usage is not None)


def cost_gap(conversation: Conversation) -> str | None:
    """A reply from the cache costs 0, whether or not it could be priced."""
    if conversation.cost is None or not (conversation.cost or conversation.usage):
        return _lacking("cost")
    if all(one.cost is None for one in conversation.steps):
        return _lacking("cost", " for some of its steps") if conversation.usage and tokens_gap(conversation) else None
    return _partial(conversation, "cost", lambda one: one.cost is not None and bool(one.cost or one.usage))


def unread_gap(conversation: Conversation) -> str | None:
    kinds = {
        part.kind: None for one in conversation.replies if one.role in ("assistant", "tool") for part in one.unread
    }
    if not kinds:
        return None
    if gaps := [kind for kind in kinds if kind.startswith(INCOMPLETE_TRACE)]:
        return f"{NOT_SEEN}: {one_line('; '.join(gaps), 400)}"
    cause = f"it has a part that could not be read ({one_line(', '.join(kinds), 80)}), which may be a call"
    return f"{NOT_SEEN}: {cause}. Have the application report that as a tool call or as text, or grade it by hand"


def _lacking(what: str, extent: str = "") -> str:
    return f"{NOT_SEEN}: the trial records no {what}{extent}. Have the application {_REMEDIES[what]}"


def _turns(conversation: Conversation) -> list[list[Message]]:
    """What answered each message of the user. A last word that got no answer is no turn."""
    turns: list[list[Message]] = [[]]
    for step in conversation.replies:
        if step.is_users:
            turns.append([])
        elif step.role in ("assistant", "tool"):
            turns[-1].append(step)
    return [turn for turn in turns if turn]


def _untold(
    conversation: Conversation, kind: Evidence, what: str, shows: Callable[[Sequence[Message]], bool]
) -> str | None:
    if kind in conversation.reported:
        return None
    told = [shows(turn) or any(kind in one.reported for one in turn) for turn in _turns(conversation)]
    return None if told and all(told) else _lacking(what, " for some of its turns" * any(told))


def _partial(conversation: Conversation, what: str, has_it: Callable[[Message], bool]) -> str | None:
    """A step with a time of its own was a call of its own, and so has an amount of its own."""
    for turn in _turns(conversation):
        timed = (one for one in turn if one.role == "assistant" and one.latency is not None)
        if not any(map(has_it, turn)) or not all(one.usage or has_it(one) for one in timed):
            return _lacking(what, " for some of its steps")
    return None
