"""Reading a reply that should be one of a few words."""

import re
from collections.abc import Callable, Sequence

from casewright.base.conversation import Conversation
from casewright.base.text import one_line, tokens
from casewright.targets.protocol import VoidError

_LEAD_IN = re.compile(r"\A\W*(final )?(answer|verdict|skill)\W*[:：]", re.IGNORECASE)
_END_OF_ANSWER = re.compile(r"[.,:;!(。，：]|\s[-–—]\s")


def one_of(answers: Sequence[str]) -> Callable[[Conversation], Conversation]:
    """The answer must stand by itself at the start of the first line, or the last: "No idea" is not NO."""
    known = {tuple(tokens(answer)): answer for answer in answers}

    def interpret(reply: Conversation) -> Conversation:
        lines = re.sub("[\u200b-\u200f\u2060\ufeff]", "", reply.output).strip().split("\n")
        heads = (_END_OF_ANSWER.split(_LEAD_IN.sub("", line), maxsplit=1)[0] for line in (lines[0], lines[-1]))
        found = {known[words] for head in heads if (words := tuple(tokens(head))) in known}
        if len(found) != 1 or reply.refused:
            cause = f"the answer {one_line(reply.output, 80)!r} is not {one_line(' or '.join(answers), 80)}"
            raise VoidError(cause, reply.usage)
        answer = found.pop()
        said = reply.reasoning if reply.output.strip() == answer else reply.output
        return reply.replace(output=answer, reasoning=said, truncated=False)

    return interpret
