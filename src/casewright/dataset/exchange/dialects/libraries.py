"""The datasets of Inspect and pydantic-evals, and files of chats."""

from typing import Any

from casewright.conversations.conversation import Media
from casewright.conversations.dialects import Content, Shown, is_message, read_messages
from casewright.conversations.dialects.dialect import UnreadPart
from casewright.conversations.inputs import ROLES
from casewright.conversations.payloads import system_in
from casewright.dataset.exchange.dialects.dialect import Dialect, Row, Translation, as_list
from casewright.dataset.exchange.exporters import OWN_FIELDS, OWN_KEY
from casewright.dataset.exchange.multiple_choice import CHOOSE_ALL, Options, posed, right_options
from casewright.files.formats.documents import as_text, digest

_LISTS = ("messages", "conversations", "contents")
_SYSTEM = ("system", "system_instruction", "systemInstruction")
_SHOWN_TO_JUDGE = ("include_input", "include_expected_output")  # Ours always sees both.
_SAID = ("role", "content", "parts", "from", "value", "type", "tool_calls")


def _file(part: Any) -> Any:
    """Inspect's parts may name a file beside the dataset, which those of a recorded conversation never do."""
    match part:
        case {"image": str(location)} if "mediaType" not in part:
            return Media("image", location)
        case {"type": "audio" | "video" | "document" as kind} if isinstance(part.get(kind), str):
            return Media("file" if kind == "document" else kind, part[kind])
    return part


def _with_files(message: Any) -> Any:
    has_parts = isinstance(message, dict) and isinstance(message.get("content"), list)
    return message | {"content": list(map(_file, message["content"]))} if has_parts else message


def _holds_messages(value: Any) -> bool:
    return isinstance(value, list) and any(map(is_message, value))


def _input(value: Any, found: Translation) -> Any:
    if not _holds_messages(value):
        return None if value is None else as_text(value)

    def content(parts: list[Shown]) -> Content:
        for part in parts:
            if isinstance(part, UnreadPart):
                found.leave("a part of the type", part.kind)
        return tuple(part for part in parts if not isinstance(part, UnreadPart))

    messages = []
    for written in value:  # One by one, so that a message that cannot be read costs only itself.
        try:
            read = read_messages([_with_files(written)], content)
        except ValueError:
            found.leave("the message", written)
            continue
        if any(one.tool_calls or one.role not in ROLES for one in read):
            found.leave("tool calls and their results")
        else:
            unread = (part.kind for one in read for part in one.unread)
            found.leave_all_but(written, *_SAID, *unread, path="message.")
        for one in read:
            for part in one.unread:
                found.leave("a part of the type", part.kind)
            if one.role in ROLES and one.parts:
                parts = [part if isinstance(part, str) else {part.kind: part.location} for part in one.parts]
                is_text = parts == [one.text] and not isinstance(written.get("content"), list)
                messages.append({"role": one.role, "content": one.text if is_text else parts})
    return messages


def _restore(own: Row, visible: Row, found: Translation) -> None:
    """Take back what our export set aside, except where its visible form has been edited since."""
    hashes = own["shown"] if isinstance(own.get("shown"), dict) else {}
    edited = {name for name, value in visible.items() if hashes.get(name) != digest(value)}
    kept = {name: own.get(name) for name in OWN_FIELDS}
    if "input" in own and "input" not in edited:
        kept["input"] = own["input"]
    if "evaluators" in edited:
        checks = (one for one in as_list(kept["checks"]) if isinstance(one, dict))
        unseen = [one for one in checks if one.get("type") not in ("equals", "contains") or one.get("extract")]
        kept |= {"rubric": found.fields["rubric"], "checks": [*found.fields["checks"], *unseen]}
    found.fields |= kept


def _with_metadata(row: Row, found: Translation, **visible: Any) -> Translation:
    metadata = row.get("metadata")
    if isinstance(metadata, dict) and isinstance(own := metadata.get(OWN_KEY), dict):
        _restore(own, visible, found)
        variables = own["vars"] if isinstance(own.get("vars"), dict) else {}
        found.fields["vars"] = variables | {name: value for name, value in metadata.items() if name != OWN_KEY}
    elif isinstance(metadata, dict):
        found.fields["vars"] = metadata | found.fields.get("vars", {})
    elif metadata is not None:
        found.leave("metadata")
    return found


def _right_choices(row: Row) -> list[int]:
    options = Options([as_text(one) for one in as_list(row.get("choices"))])
    return right_options(options, row.get("target") or "", "letter") or []


def _add_choices(row: Row, found: Translation) -> None:
    """With choices, several targets are all required. Without, any one of them passes."""
    asked, right = found.fields["input"], _right_choices(row)
    last = asked[-1] if asked and isinstance(asked, list) else None
    if not isinstance(question := last["content"] if last else asked, str):
        return found.leave("choices")
    text, letters = posed(question, [as_text(one) for one in as_list(row["choices"])], right)
    text += f"\n\n{CHOOSE_ALL}" * bool(right[1:])
    found.fields["input"] = [*asked[:-1], last | {"content": text}] if last else text
    if right:
        found.fields |= {"expected": letters, "checks": [{"type": "equals", "extract": "choice"}]}
    return None


def _inspect(row: Row, _: Any) -> Translation:
    found, targets = Translation({"id": row.get("id")}), [as_text(one) for one in as_list(row.get("target"))]
    asked = _input(row.get("input"), found)
    found.fields |= {"input": asked, "expected": targets[0] if targets else None}
    found.fields["checks"] = [{"type": "one_of", "values": targets}] if targets[1:] else []
    if row.get("choices"):
        _add_choices(row, found)
    found.leave_all_but(row, "id", "input", "target", "choices", "metadata")
    return _with_metadata(row, found, input=row.get("input"))


def _pydantic_evals(row: Row, document: Any) -> Translation:
    inputs, expected = row.get("inputs"), row.get("expected_output")
    found = Translation({"id": row.get("name"), "rubric": [], "checks": []})
    found.fields |= {"input": _input(inputs, found), "expected": None if expected is None else as_text(expected)}
    found.fields["vars"] = inputs if isinstance(inputs, dict) else {}
    for evaluator in (evaluators := [*as_list(document.get("evaluators")), *as_list(row.get("evaluators"))]):
        name, given = next(iter(evaluator.items())) if isinstance(evaluator, dict) and evaluator else (evaluator, None)
        named = given if isinstance(given, dict) and given.keys() & {"value", "rubric"} else {"value": given}
        value = expected if name == "EqualsExpected" else named.get("rubric", named.get("value"))
        found.leave_all_but(named, "value", "rubric", "case_sensitive", *_SHOWN_TO_JUDGE, path=f"{name}.")
        if name == "LLMJudge" and value:
            found.fields["rubric"].append(as_text(value))
        elif name in ("Equals", "EqualsExpected") and isinstance(value, dict | list):
            found.fields["checks"].append({"type": "json_schema", "schema": {"const": value}})
        elif name in ("Equals", "EqualsExpected", "Contains") and isinstance(value, str | int | float) and value != "":
            check = {
                "type": "contains" if name == "Contains" else "equals",
                "case_sensitive": named.get("case_sensitive", True),
            }
            found.fields["checks"].append(check | ({} if name == "EqualsExpected" else {"value": value}))
        elif name != "EqualsExpected":
            found.leave("the evaluator", name)
    found.leave_all_but(row, "name", "inputs", "expected_output", "evaluators", "metadata")
    return _with_metadata(row, found, input=inputs, evaluators=evaluators)


def _chat(row: Row, _: Any) -> Translation:
    """The assistant's last message is the expected answer, and must not be sent."""
    found = Translation({"id": row.get("id")})
    key, system = _list_in(row) or "messages", system_in(row)
    messages = _input(row.get(key), found)
    last = (
        messages.pop()["content"]
        if isinstance(messages, list) and messages[1:] and messages[-1]["role"] == "assistant"
        else None
    )
    if system and isinstance(messages, list):
        messages = _input([{"role": "system", "content": system}], found) + messages
    found.fields |= {"input": messages, "expected": last and "\n".join(map(as_text, as_list(last)))}
    found.leave_all_but(row, "id", key, *_SYSTEM)
    return found


def _is_inspect(row: Row, _: Any) -> bool:
    has_own_keys = row.keys() & {"choices", "metadata", "sandbox"} or isinstance(row.get("target"), list)
    if row.get("choices") and row.get("target") not in (None, "") and not _right_choices(row):
        return False  # Its key is an index or a text, which is read by columns.
    return (
        "input" in row
        and bool(has_own_keys)
        and row.keys() <= {"id", "input", "target", "choices", "metadata", "sandbox", "files", "setup"}
    )


def _list_in(row: Row) -> str | None:
    return next((key for key in _LISTS if _holds_messages(row.get(key))), None)


def _is_chat(row: Row, _: Any) -> bool:
    is_plain = row.keys() <= {"id", *_LISTS, *_SYSTEM, "tools", "parallel_tool_calls", "functions"}
    is_sharegpt = _list_in(row) == "conversations" and not row.keys() & {"input", "question", "prompt", "expected"}
    return is_sharegpt or (is_plain and _list_in(row) is not None)


INSPECT = Dialect(_is_inspect, _inspect)
PYDANTIC_EVALS = Dialect(
    lambda row, whole: "inputs" in row and isinstance(whole, dict) and "cases" in whole,
    _pydantic_evals,
    beside=("name", "evaluators"),
)
CHAT = Dialect(_is_chat, _chat)
