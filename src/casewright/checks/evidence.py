"""Whether a trial shows all of what a check reads. What was not seen can neither pass it nor fail it.

Each `*_gap` says what is lacking and how to supply it, or is None. A conversation needs the evidence in every turn.
"""

from collections.abc import Callable, Sequence

from casewright.base.text import one_line
from casewright.checks.check import GradingError
from casewright.conversations.conversation import Conversation, Evidence, Message

CANNOT_RUN = "the script cannot run"
NOT_SEEN = "no evidence"
INCOMPLETE_TRACE = "incomplete trace"
"""Begins the kind of an unread part that stands for missing spans. The rest is the cause and the remedy."""
UNSEEN_WORK = "unseen work"
"""The same, for what a function did out of the recorder's sight."""

_REMEDIES = {
    "tool calls": "return or log `tool_calls` ([] if it made none; a stream has it in an event) "
    "or its messages, or trace it",
    "steps": "return or log its `messages`, each with a role (no other `steps` can be read), or trace its model",
    "passages": "return or log `passages` ([] if it found none), or trace its retriever",
    "tokens": "return, log or trace `usage` with both `input_tokens` and `output_tokens`, for every call",
    "cost": "return `usage` with both `input_tokens` and `output_tokens`, and give the target `prices`. "
    "An imported trace needs a `cost` of its own",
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
    if gap := _missing_work(conversation):
        return gap
    if usage and usage.is_partial:
        return _lacking("tokens", " in full")
    if not (usage and usage.tokens):
        return _lacking("tokens")
    counts = [one.usage.input_tokens for one in conversation.steps if one.usage]
    if not counts or sum(counts) < usage.input_tokens:  # They were given for the whole.
        return None
    return _partial(conversation, "tokens", lambda one: one.usage is not None)


def cost_gap(conversation: Conversation) -> str | None:
    """A reply from the cache costs 0, whether or not it could be priced."""
    if gap := _missing_work(conversation):
        return gap
    if conversation.cost is None or not (conversation.cost or conversation.usage):
        return _lacking("cost")
    if any(one.usage and one.usage.is_partial and not one.cost for one in conversation.steps):
        return _lacking("cost", " for some of its steps")
    if all(one.cost is None for one in conversation.steps):
        return _lacking("cost", " for some of its steps") if conversation.usage and tokens_gap(conversation) else None
    return _partial(conversation, "cost", lambda one: one.cost is not None and bool(one.cost or one.usage))


def unread_gap(conversation: Conversation) -> str | None:
    kinds = {
        part.kind: None for one in conversation.replies if one.role in ("assistant", "tool") for part in one.unread
    }
    if not kinds:
        return _unasked_gap(conversation)
    if gap := _missing_work(conversation):
        return gap
    cause = f"it has a part that could not be read ({one_line(', '.join(kinds), 80)}), which may be a call"
    return f"{NOT_SEEN}: {cause}. Have the application report that as a tool call or as text, or grade it by hand"


def _unasked_gap(conversation: Conversation) -> str | None:
    """A result proves a call."""
    calls = {call.id for one in conversation.messages for call in one.tool_calls}
    recorded = (*(conversation.own_opening or ()), *conversation.replies)
    if all(one.tool_call_id in calls for one in recorded if one.role == "tool"):
        return None
    cause = "it has a tool's result without the call that led to it"
    return f"{NOT_SEEN}: {cause}. Have the application report that call with the result's id, or grade it by hand"


def _missing_work(conversation: Conversation) -> str | None:
    kinds = {part.kind: None for one in conversation.replies for part in one.unread}
    gaps = [kind for kind in kinds if kind.startswith((INCOMPLETE_TRACE, UNSEEN_WORK))]
    return f"{NOT_SEEN}: {one_line('; '.join(gaps), 400)}" if gaps else None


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
