"""Where the present turn begins, in a list of messages that may repeat the whole conversation."""

from collections.abc import Sequence

from casewright.conversations.conversation import Message


def since_asked(returned: Sequence[Message], sent: Sequence[Message]) -> list[Message]:
    """The steps after the message that was sent. An application may speak in the user's role too, as a critic does."""
    start = _after_question(returned, sent) or _after_history(returned, sent)
    return [one for one in returned[start:] if one.role in ("assistant", "tool")]


def _after_question(returned: Sequence[Message], sent: Sequence[Message]) -> int:
    """The same words may have been sent before, and the application may repeat them to try again."""
    asked = [one.text.strip() for one in sent if one.is_users]
    users = [(end, one.text.strip()) for end, one in enumerate(returned, 1) if one.is_users]
    ends = [end for end, text in users if [text] == asked[-1:]]
    if not ends or (len(asked) == 1 and any(one.tool_calls or one.unread for one in returned[: users[0][0] - 1])):
        return 0
    return ends[: asked.count(asked[-1])][-1]


def _after_history(returned: Sequence[Message], sent: Sequence[Message]) -> int:
    """The question was reworded or left out, so only what ends in an earlier answer is known to be old."""
    start = 0
    for answer in (one.text.strip() for one in sent if one.role == "assistant" and one.text.strip()):
        for end in range(start + 1, len(returned)):
            one = returned[end - 1]
            if one.role == "assistant" and one.text.strip() == answer and returned[end].is_users:
                start = end
                break
    return start
