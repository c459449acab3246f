"""Checks on the tool calls that a reply made."""

import json
from collections.abc import Sequence

from casewright.base.conversation import ToolCall
from casewright.base.text import counted, fold_case
from casewright.dataset.checks import Assertion, Process
from casewright.grading.text_checks import search


def process_fault(check: Process, calls: Sequence[ToolCall]) -> str | None:
    def positions(matcher: str) -> list[int]:
        return [position for position, call in enumerate(calls) if _matches(matcher, call)]

    if check.order:
        reached = -1
        for matcher in check.order:
            later = [position for position in positions(matcher) if position > reached]
            if not later:
                return f"{matcher} was not called" + (" in its turn" if positions(matcher) else "")
            reached = later[0]
        return None
    if check.after and check.then:
        if not (triggers := positions(check.after)):
            return f"{check.after} was not called"
        followed = any(position > triggers[-1] for position in positions(check.then))
        return None if followed else f"{check.then} did not follow the last {check.after}"
    matcher = check.count or check.never or ""
    count, most = len(positions(matcher)), 0 if check.never else check.max
    fits = count >= (check.min or 0) and (most is None or count <= most)
    return None if fits else f"{matcher} was called {counted(count, 'time')}"


def _matches(matcher: str, call: ToolCall) -> bool:
    tools, _, written = matcher.partition(":")
    if call.name not in map(str.strip, tools.split("|")):
        return False
    return not written or holds(Assertion.parse(written), json.dumps(call.input, ensure_ascii=False))


def holds(assertion: Assertion, text: str) -> bool:
    if assertion.is_pattern:
        return search(f"(?s){assertion.text}", text, case_sensitive=False) != assertion.negated
    return (fold_case(assertion.text) in fold_case(text)) != assertion.negated
