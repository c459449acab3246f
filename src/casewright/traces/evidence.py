"""What the spans of a recorded conversation tell in full, so that a check may rely on a call's absence."""

from collections import defaultdict
from collections.abc import Sequence

from casewright.conversations.conversation import Evidence
from casewright.conversations.spans.span import Span


def reported_by(spans: Sequence[Span]) -> tuple[Evidence, ...]:
    """Every trace of a session in which something was said must show its work."""
    traces = defaultdict(list)
    for span in spans:
        traces[span.trace].append(span)
    spoken = [trace for trace in traces.values() if any(span.messages or span.kind == "model" for span in trace)]
    return ("calls", "steps") if spoken and all(map(_shows_its_work, spoken)) else ()


def _shows_its_work(trace: Sequence[Span]) -> bool:
    """An application's input and output alone say nothing of what lay between them."""
    if models := [span for span in trace if span.kind == "model"]:
        told = [span for span in models if span.answered or span.error]
        # Two libraries may record one call, one inside the other, and only one of them its content.
        known = {span.id for span in told} | {span.parent for span in told}
        return all(span.id in known or any(span.parent == one.id for one in told) for span in models)
    logged = [span for span in trace if span.kind in ("whole", "turn")]
    return bool(logged) and all("steps" in one.reported for span in logged for one in span.answered[-1:])
