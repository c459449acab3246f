"""Thoughts that a server without a reasoning parser leaves at the start of a model's answer."""

import re

from casewright.base.conversation import Conversation

_OPENED = re.compile(r"\s*<think>(.*?)(?:</think>\s*|\Z)", re.DOTALL)
# Some chat templates put the opening tag in the prompt. A tag in backticks is being spoken of.
_CLOSED = re.compile(r"(.*?)(?:(?<!`)</think>|</think>(?!`))\s*", re.DOTALL)


def with_thoughts_apart(reply: Conversation) -> Conversation:
    found = _OPENED.match(reply.output)
    if not (found or reply.reasoning or "<think>" in reply.output.partition("</think>")[0]):
        found = _CLOSED.match(reply.output)
    return reply.replace(output=reply.output[found.end() :], reasoning=found[1].strip() or None) if found else reply
