"""One span may give away what a value in another is, even in one that is already stored."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from casewright.batches.pieces import parts_of
from casewright.batches.records import TraceRow
from casewright.batches.writer import Writer
from casewright.conversations.conversation import Message
from casewright.conversations.masks import Mask, masked_by
from casewright.conversations.spans.span import Span

Rule = Callable[[Any], Any]


def text_of(spans: Sequence[Span]) -> str:
    """All that they hold, as JSON, with what is repeated once."""
    wholes: dict[int, Message | Span] = {id(span): span for span in spans}
    wholes |= {id(one): one for span in spans for one in span.messages}
    return b"\n".join({part: None for one in wholes.values() for part in parts_of(one)}).decode()


def masked_spans(rule: Rule | None, spans: Sequence[Span]) -> list[Span]:
    if not rule:
        return list(spans)
    wholes = {id(one): one for span in spans for one in span.messages}
    masked = {key: masked_by(rule, one) for key, one in wholes.items()}
    return [
        _masked_facts(rule, span).replace(
            asked=tuple(masked[id(one)] for one in span.asked), answered=tuple(masked[id(one)] for one in span.answered)
        )
        for span in spans
    ]


def _masked_facts(rule: Rule, span: Span) -> Span:
    passages = tuple(one.replace(text=rule(one.text)) for one in span.passages)
    return span.replace(passages=passages, error=rule(span.error), metadata=rule(span.metadata))


def mask_stored_spans(writer: Writer, traces: Collection[str], mask: Mask) -> tuple[list[Span], Rule | None]:
    """The spans, with the rule if it has changed any."""
    pieces = writer.unpacker()
    stored = pieces.spans(writer.span_lines(traces))
    spans = [span for _, span in stored]
    if not (rule := mask.bare_values(text_of(spans))):
        return spans, None
    said = writer.replace_text(pieces, pieces.unpacked(), partial(masked_by, rule))
    facts = writer.replace_text(pieces, stored, partial(_masked_facts, rule))
    return (masked_spans(rule, spans), rule) if said or facts else (spans, None)


def mask_stored_rows(writer: Writer, keys: Collection[str], rule: Rule) -> list[tuple[int, TraceRow]]:
    """Masks their messages. Returns those that hold such a value themselves, to be stripped once obsolete."""
    rows, pieces = writer.trace_rows(keys), writer.unpacker()
    for _, row in rows:
        pieces.messages(row.messages)
    writer.replace_text(pieces, pieces.unpacked(), partial(masked_by, rule))
    return [(offset, row) for offset, row in rows if rule(facts := [row.metadata, row.error]) != facts]
