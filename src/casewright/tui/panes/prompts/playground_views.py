"""What the playground draws: each pinned case's two replies, and a conversation."""

from collections.abc import Iterator, Sequence

from casewright.base.text import counted, money, one_line
from casewright.conversations.conversation import Message, Usage
from casewright.files.formats.documents import as_text
from casewright.mutation.playground.trials import Pair, Reply
from casewright.tui.display import (
    ACCENT,
    BAD,
    BLANK,
    MUTED,
    Block,
    Clipped,
    HangingIndent,
    Indented,
    SideBySide,
    dotted,
    line,
    safe,
    symbol,
)

LONGEST_INPUT = 300
NARROWEST_FOR_TWO = 56


def grades_line(pairs: Sequence[Pair], previous: str) -> Block:
    """Every case's grade in its order, since one long reply may fill the screen."""
    sides = [(previous, [one.previous for one in pairs]), ("the edit", [one.edit for one in pairs if one.edit])]
    marks = (
        line((f"{name} ", ACCENT), *(line(symbol(one.outcome), " ") for one in replies), " ")
        for name, replies in sides
        if replies
    )
    return line(*marks)


def pair_blocks(pair: Pair, previous: str, width: int, *, is_running: bool) -> Iterator[Block]:
    yield safe(one_line(pair.case.asked, LONGEST_INPUT), "bold")
    replies = [(previous, pair.previous), *([("the edit", pair.edit)] if pair.edit else [])]
    sides = [Indented(BLANK, list(_reply(name, reply, is_running=is_running))) for name, reply in replies]
    if pair.edit and width >= NARROWEST_FOR_TWO:
        yield SideBySide(*sides)
    elif pair.edit and pair.edit.outcome and _shown(pair.edit) == _shown(pair.previous):
        yield from _reply("both", pair.edit, is_running=is_running)
    else:
        yield from reversed(sides)  # The edit first, since one reply may fill the pane.
    yield BLANK


def _shown(reply: Reply) -> object:
    said = [(one.text, [(call.name, call.input) for call in one.tool_calls]) for one in reply.steps]
    return said, reply.outcome, reply.faults


def _reply(name: str, reply: Reply, *, is_running: bool) -> Iterator[Block]:
    unknown = "…" if is_running else "stopped" if reply.steps else "not run"
    yield line(symbol(reply.outcome), (f" {name}", ACCENT), (f"  {reply.state or unknown}", MUTED))
    faults = (safe(one_line(fault, LONGEST_INPUT), BAD) for fault in reply.faults)
    spent = spent_blocks(reply.latency, reply.usage, reply.cost)
    yield Indented(safe("  "), [*message_blocks(reply.steps), *faults, *spent])


def spent_blocks(latency: float | None, usage: Usage | None, cost: float | None) -> list[Block]:
    """Only for what counts its tokens, as a model does."""
    if not usage:
        return []
    paid = f"cost {money(cost)}" if cost else ""
    return [safe(dotted(f"{latency or 0:.1f} s", counted(usage.tokens, "token"), paid), MUTED)]


def message_blocks(messages: Sequence[Message]) -> Iterator[Block]:
    for message in messages:
        if message.role == "tool":
            yield Clipped(safe(f"  → {one_line(message.text, LONGEST_INPUT)}", BAD if message.failed else MUTED))
        elif message.role == "user":
            yield HangingIndent(safe("› ", ACCENT), safe(message.text, "bold"))
        elif message.text.strip() or not message.tool_calls:
            yield safe(message.text.strip()) if message.text.strip() else safe("The reply is empty.", MUTED)
        for call in message.tool_calls:
            yield Clipped(line((f"▸ {call.name} ", ACCENT), (one_line(as_text(call.input), LONGEST_INPUT), MUTED)))
