"""Reading what came back: a program's output, why an answer ended, and the answer within it."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from casewright.base.text import one_line, tokens
from casewright.conversations.conversation import Conversation, Message, ToolCall, UnknownPart
from casewright.conversations.dialects import are_messages, read_messages
from casewright.conversations.dialects.dialect import read_calls
from casewright.conversations.listed_calls import with_listed_calls
from casewright.conversations.metrics import measured_in
from casewright.conversations.passages import passages_from
from casewright.conversations.turns import since_asked
from casewright.conversations.usage import reported_usage
from casewright.files.formats.documents import as_text
from casewright.files.formats.models import problems
from casewright.programs.processes import ProcessResult
from casewright.targets.error_replies import raise_if_error
from casewright.targets.outages import failure_of_answer, failure_of_process
from casewright.targets.protocol import CrashError, VoidError

REPLY_KEYS = ("reasoning", "truncated", "refused")
_KNOWN_KEYS = (*REPLY_KEYS, "output", "tool_calls", "usage", "steps", "messages", "passages", "session")

# Some servers give no ending at all. Together says `eos`, and Text Generation Inference `eos_token`.
WHOLE = (
    "",
    "stop",
    "end_turn",
    "stop_sequence",
    "eos",
    "eos_token",
    "tool_calls",
    "tool_use",
    "function_call",
    "completed",
)
# vLLM says `repetition` when it stops a model that loops, and Mistral `model_length` when the context is full.
CUT_SHORT = (
    "length",
    "max_tokens",
    "max_output_tokens",
    "model_length",
    "model_context_window_exceeded",
    "pause_turn",
    "repetition",
)
REFUSED = ("refusal", "content_filter")

_OPENED = re.compile(r"\s*<think>(.*?)(?:</think>\s*|\Z)", re.DOTALL)
# Some chat templates put the opening tag in the prompt. A tag in backticks is being spoken of.
_CLOSED = re.compile(r"(.*?)(?:(?<!`)</think>|</think>(?!`))\s*", re.DOTALL)
_LEAD_IN = re.compile(r"\A\W*(final )?(answer|verdict|skill)\W*[:：]", re.IGNORECASE)
_END_OF_ANSWER = re.compile(r"[.,:;!(。，：]|\s[-–—]\s")


def read_result(value: Any, sent: Sequence[Message] = ()) -> Conversation:
    """What an application gave: text, an object with `output`, or any other JSON, which becomes the output."""
    raise_if_error(value)
    is_reply = isinstance(value, dict) and "output" in value
    return reply_from(value, sent) if is_reply else Conversation(output=as_text(value))


def reply_from(value: dict[str, Any], sent: Sequence[Message]) -> Conversation:
    """From `{output, tool_calls?, usage?, steps?, passages?, metrics?}`. Calls and usage may be spelt as OpenAI's."""
    if value.get("output") is None:
        raise failure_of_answer(value)
    fields = {key: value[key] for key in REPLY_KEYS if value.get(key)}
    fields["output"] = as_text(value["output"])
    listed = read_calls(value.get("tool_calls"))
    fields["tool_calls"] = tuple(one for one in listed if isinstance(one, ToolCall))
    try:
        reply = Conversation.model_validate(fields | {"usage": reported_usage(value.get("usage"))})
    except ValidationError as error:
        raise CrashError(f"its answer is not valid: {problems(error)[0]}") from None
    reply = reply.replace(passages=passages_from(value.get("passages")), **measured_in(value, _KNOWN_KEYS))
    steps = _both(*(_steps_from(value.get(key), sent) for key in ("steps", "messages")))
    told = {
        "calls": steps or isinstance(value.get("tool_calls"), list | tuple),
        "steps": steps,
        "passages": isinstance(value.get("passages"), list),
    }
    reply = reply.replace(reported=tuple(kind for kind, is_told in told.items() if is_told))
    unread = tuple(one for one in listed if isinstance(one, UnknownPart))
    return _reached_by(reply, steps, unread) if steps or unread else reply


def _both(steps: list[Message], messages: list[Message]) -> list[Message]:
    """Of two accounts of a turn, the longer, with all that only the other shows."""
    main, other = sorted((steps, messages), key=len, reverse=True)
    if not other:
        return main
    main = with_listed_calls(main, [call for one in other for call in one.tool_calls])
    unread = tuple(part for one in other for part in one.unread)
    return [*main[:-1], main[-1].replace(unread=main[-1].unread + unread)]


def _steps_from(written: Any, sent: Sequence[Message]) -> list[Message]:
    """Those after the message that was sent, since many frameworks return the whole conversation.

    Anything but messages is the program's own data, such as a count of steps, and is passed over.
    """
    if not are_messages(written):
        return []
    # What a sub-agent is asked has the user's role too, and must not cut off the steps before it.
    first: Any = next((one for one in written if one.get("role") not in ("system", "developer")), {})
    asked = (None, first.get("agent") if first.get("role") == "user" else None)
    try:
        messages = read_messages([one for one in written if one.get("role") != "user" or one.get("agent") in asked])
    except ValueError as error:
        return [Message(role="assistant", content="", unread=(UnknownPart(kind=str(error), written=written),))]
    return since_asked(messages, sent)


def _reached_by(reply: Conversation, steps: list[Message], unread: tuple[UnknownPart, ...]) -> Conversation:
    """The steps end in the answer, which bears whatever was given only for the whole."""
    if not steps or steps[-1].role != "assistant" or steps[-1].text.strip() != reply.output.strip():
        steps = [*steps, Message(role="assistant", content=reply.output)]
    last = steps[-1].replace(usage=reply.usage, reasoning=steps[-1].reasoning or reply.reasoning)
    last = last.replace(unread=last.unread + unread)
    whole = Conversation.of(with_listed_calls([*steps[:-1], last], reply.replies[0].tool_calls))
    calls = reply.tool_calls if len(reply.tool_calls) == len(whole.tool_calls) else whole.tool_calls
    return reply.replace(steps=whole.steps, tool_calls=calls, reasoning=whole.reasoning)


def read_text_output(finished: ProcessResult) -> Conversation:
    return read_result(_printed(finished))


def _printed(finished: ProcessResult) -> str:
    if finished.failure:
        raise failure_of_process(finished)
    return finished.stdout


def read_json_output(finished: ProcessResult, sent: Sequence[Message]) -> Conversation:
    """The whole output, or its last line: programs log before they answer."""
    printed = _printed(finished).strip()
    for text in (printed, printed.rpartition("\n")[2]):
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(text), dict):
                raise_if_error(value)
                return reply_from(value, sent)
    raise CrashError(f"printed {one_line(printed, 60)!r}, not a JSON object with an output")


def ended(reply: Conversation, ending: str | None) -> Conversation:
    """After any other ending nobody knows whether the answer is whole, so it is neither graded nor cached."""
    word = (ending or "").lower()
    if word in WHOLE:
        return reply
    if word in CUT_SHORT:
        return reply.replace(truncated=True)
    if word in REFUSED:
        return reply.replace(refused=True)
    cause = f"the answer ended with {one_line(word, 60)!r}, so it may not be whole: {one_line(reply.output, 120)!r}"
    raise VoidError(cause, reply.usage)


def with_thoughts_apart(reply: Conversation) -> Conversation:
    """A server without a reasoning parser leaves a model's thoughts at the start of its answer."""
    found = _OPENED.match(reply.output)
    if not (found or reply.reasoning or "<think>" in reply.output.partition("</think>")[0]):
        found = _CLOSED.match(reply.output)
    return reply.replace(output=reply.output[found.end() :], reasoning=found[1].strip() or None) if found else reply


def one_of(answers: Sequence[str]) -> Callable[[Conversation], Conversation]:
    """Reads a reply that should be one of a few words.

    The answer must stand by itself at the start of the first line, or the last: "No idea" is not NO.
    An agent's steps stay as it said them.
    """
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
