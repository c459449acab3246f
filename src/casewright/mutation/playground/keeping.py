"""A conversation as a case that can fail."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from casewright.base.flags import Flag
from casewright.base.text import count_words
from casewright.conversations.conversation import Message

MOST_WORDS, MOST_CHARACTERS = 3, 40
"""Of a reply that is an answer, such as a label. A longer one would not come back in the same words."""


@dataclass(frozen=True)
class Criteria:
    """What a kept case is graded by

    For example: --keep --rubric "Confirms the cancellation" --called cancel_order
    """

    rubric: Annotated[Sequence[str], Flag("What a good reply must do. A judge or a person grades it.", "TEXT")] = ()
    contains: Annotated[str | None, Flag("Words that the last reply must have.", "TEXT")] = None
    equals: Annotated[str | None, Flag("The whole of a right last reply.", "TEXT")] = None
    called: Annotated[Sequence[str], Flag("A tool that must be called.", "TOOL")] = ()

    @classmethod
    def met_by(cls, messages: Sequence[Message]) -> "Criteria":
        """For a person who has read the conversation, and says that it went well."""
        reply = messages[-1].text.strip() if messages[-1].role == "assistant" else ""
        is_answer = 0 < count_words(reply) <= MOST_WORDS and len(reply) <= MOST_CHARACTERS
        failed = {one.tool_call_id for one in messages if one.failed}
        calls = (call for one in messages for call in one.tool_calls if not (call.failed or call.id in failed))
        return cls(equals=reply if is_answer else None, called=list(dict.fromkeys(call.name for call in calls)))

    @property
    def fields(self) -> dict[str, Any]:
        """Of the case. There are none if nothing is asked for."""
        whole, part = (self.equals or "").strip(), (self.contains or "").strip()
        checks = [{"type": "equals"}] if whole else []
        checks += [{"type": "contains", **({"value": part} if whole else {})}] if part else []
        checks += [{"type": "called", "value": name} for name in self.called]
        fields = {"rubric": [one.strip() for one in self.rubric if one.strip()], "expected": whole or part}
        return {name: value for name, value in (fields | {"checks": checks}).items() if value}
