"""Filling a prompt with a case's input and variables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from casewright.base.errors import UsageError, choices
from casewright.conversations.conversation import Media, Message, transcript
from casewright.conversations.inputs import Input, messages_of
from casewright.files.formats.documents import as_text, digest
from casewright.targets.protocol import Request

PLACEHOLDER = re.compile(r"\{\{\s*([^\W\d][\w .-]*?)\s*\}\}")
# One backslash makes text of the braces after it. Two stand for one, before a placeholder that is filled.
_MARKUP = re.compile(rf"(?P<backslash>\\\\)?{PLACEHOLDER.pattern}|\\(?P<text>\{{\{{[^{{}}]*\}}\}})")
_END_OF_A_FOLDER = re.compile(r"(?:[\w.%~$)]|\b[A-Za-z]:)\Z")


def _pieces(template: str) -> Iterator[tuple[re.Match[str], str | None]]:
    """Each piece of markup with the name that it may be filled from. In a Windows path, a backslash escapes nothing."""
    filled_to = None
    for match in _MARKUP.finditer(template):
        start = match.start()
        is_in_path = start == filled_to or _END_OF_A_FOLDER.search(template, max(0, start - 3), start)
        after_folder = PLACEHOLDER.fullmatch(match["text"] or "") if is_in_path else None
        name = after_folder[1] if after_folder else match[2]
        filled_to = match.end() if name else None
        yield match, name


def placeholders(template: str) -> list[str]:
    return [name for _, name in _pieces(template) if name]


def literal(text: str) -> str:
    """A text as it is written in a template, so that nothing in it is filled."""
    return PLACEHOLDER.sub(r"\\\g<0>", text)


def fill(template: str, values: Mapping[str, Any], place: str) -> str:
    """One pass, so that a placeholder inside a value stays text."""
    in_paths = {match.start(): name for match, name in _pieces(template) if name and match["text"]}

    def value_of(match: re.Match[str]) -> str:
        if (in_path := in_paths.get(match.start())) in values:
            return "\\" + as_text(values[in_path or ""])
        if match["text"]:
            return match["text"]
        if (name := match[2]) not in values:
            written = "{{" + name + "}}"
            remedy = f"{choices(name, values)} To send it as it is, write \\{written}."
            raise UsageError(f"nothing fills the placeholder {written}", place=place, remedy=remedy)
        return ("\\" if match["backslash"] else "") + as_text(values[name])

    return _MARKUP.sub(value_of, template)


def opens_with_system(messages: Sequence[Message]) -> bool:
    return len(messages) > 1 and messages[0].role in ("system", "developer")


def render(
    prompt: str | None, value: Input, variables: Mapping[str, Any], case_id: str, *, replaces_system: bool
) -> list[Message]:
    """A prompt with `{{input}}` takes the place of the user's last message; any other is the system message."""
    messages = messages_of(value)
    if prompt is None or not prompt.strip():
        return messages
    last = max((index for index, message in enumerate(messages) if message.role == "user"), default=len(messages) - 1)
    filled = fill(prompt, {"input": messages[last].text, **variables}, f"the prompt, for the case {case_id}")
    if "input" not in placeholders(prompt):
        spoken = (index for index, one in enumerate(messages) if one.role not in ("system", "developer"))
        kept = messages[next(spoken, len(messages) - 1) :] if replaces_system else messages
        return [Message(role="system", content=filled), *kept]
    media = (part for part in messages[last].parts if isinstance(part, Media))
    return [*messages[:last], Message(role=messages[last].role, content=(filled, *media)), *messages[last + 1 :]]


def render_template(prompt: str, variables: Mapping[str, Any], case_id: str) -> list[Message]:
    """Prompt Rail's way: the filled prompt is the one message, and values are written as Python writes them."""
    values = {name: str(value) for name, value in variables.items()}
    return [Message(role="user", content=fill(prompt, values, f"the prompt, for the case {case_id}"))]


def delimited(blocks: Sequence[tuple[str, str]]) -> tuple[str, str]:
    """Named texts for a model to read as data, and the mark that ends their tags.

    The mark depends on the texts, so none can contain its own closing tag; and it repeats, for the cache.
    """
    mark = digest(blocks)[:10]
    return "\n\n".join(f"<{name}-{mark}>\n{text}\n</{name}-{mark}>" for name, text in blocks), mark


def instructed(instructions: str, question: str, name: str, trial: int = 1) -> Request:
    """A request of our own, which is about no case."""
    messages = [Message(role="system", content=instructions), Message(role="user", content=question)]
    return Request(messages, transcript(messages), name, trial=trial)
