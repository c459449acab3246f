"""Home-made logs of OpenAI's or Anthropic's messages, and the fields that say which case and trial a trace is."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from casewright.base.flags import Flag
from casewright.conversations.conversation import Evidence, Message, UnknownPart
from casewright.conversations.dialects import from_home_made, is_message, read_call
from casewright.conversations.listed_calls import with_listed_calls
from casewright.conversations.passages import passages_from
from casewright.conversations.payloads import messages_in, tools_in
from casewright.conversations.spans.span import SESSIONS, Span
from casewright.conversations.usage import recorded_usage
from casewright.conversations.values import first, label, number, parsed, present, seconds, table
from casewright.files.formats.documents import as_text
from casewright.runs.score_parsing import read_score

MAX_TRIAL = 1_000_000
_USUAL = {"case": ("case", "case_id"), "trial": ("trial",), "score": ("score",)}
_TIMES = ("timestamp", "created_at", "time", "created", "@timestamp", "ts", "createdAt", "start_time", "datetime")
_MILLISECONDS = ("latency_ms", "latencyMs", "duration_ms", "durationMs", "elapsed_ms", "response_time_ms")
_ANSWERS = ("response", "output", "completion", "choices")

FieldName = Annotated[str | None, Flag(metavar="FIELD")]


@dataclass(frozen=True)
class LabelFields:
    """Fields, as names or as paths such as meta.task"""

    case: Annotated[FieldName, Flag("The case id. Traces that share one are its trials.")] = None
    trial: Annotated[FieldName, Flag("The trial's number.")] = None
    score: Annotated[FieldName, Flag("A score from 0 to 1, where 1 or true is a pass.")] = None
    session: Annotated[FieldName, Flag("The id that the traces of one conversation share.")] = None


@dataclass(frozen=True)
class LogFields(LabelFields):
    """Fields, as names or as paths such as meta.task"""

    messages: Annotated[FieldName, Flag("The list of messages, in a home-made log.")] = None
    input: Annotated[FieldName, Flag("The user's message, in a log with one exchange a record.")] = None
    output: Annotated[FieldName, Flag("The answer, in such a log or after the list of messages.")] = None
    time: Annotated[FieldName, Flag("When it happened, in a home-made log.")] = None


def field_at(value: Any, path: str) -> Any:
    """A key may itself hold dots."""
    if isinstance(value := parsed(value), list):
        value = {str(position): item for position, item in enumerate(value)}
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    inside = (field_at(value[key], path[len(key) + 1 :]) for key in value if path.startswith(f"{key}."))
    return next((one for one in inside if one is not None), None)


def labels_of(span: Span, record: Mapping[str, Any], fields: LogFields) -> dict[str, Any]:
    """The values of the fields that were named, or else of those with the usual names, as they were written."""
    places = [span.scores, span.metadata, {"metadata": span.metadata, "score": span.scores or None}]
    found = {}
    for name in (*_USUAL, "session"):
        given = vars(fields)[name]
        paths, within = ([given], [*places, record]) if given else (_USUAL.get(name, ()), [span.metadata])
        values = (field_at(place, path) for path in paths for place in within)
        found[name] = next((one for one in values if one is not None), None)
    return present(found)


def read_label(name: str, written: Any) -> Any:
    """None for a value that cannot be what the field is."""
    if name in ("case", "session"):
        return as_text(written).strip() or None
    if name == "score":
        score = read_score(written)
        return score if score is not None and score <= 1 else None
    trial = number(written)
    return int(trial) if trial is not None and trial.is_integer() and trial <= MAX_TRIAL else None


def holds_messages(value: Any) -> bool:
    return isinstance(value, list) and any(is_message(from_home_made(one)) for one in value)


def with_exchange(record: dict[str, Any], fields: LogFields) -> dict[str, Any]:
    """With what --input and --output name in the usual fields, and no longer among the metadata."""
    named = {"messages": fields.input, "response": fields.output}
    found = {name: field_at(record, path) for name, path in named.items() if path}
    if fields.input and not holds_messages(parsed(found["messages"])):
        found["messages"] = [{"role": "user", "content": as_text(found["messages"])}]
    if fields.output and found["response"] is not None and not isinstance(found["response"], dict | list):
        found["response"] = {"role": "assistant", "content": as_text(found["response"])}
    return {name: value for name, value in record.items() if name not in named.values()} | found


def messages_field(record: Mapping[str, Any]) -> str | None:
    """The usual one, or the only list of messages."""
    for path in ("messages", "request.messages", "request.body.messages", "body.messages", "request.input"):
        if field_at(record, path) is not None:
            return path
    lists = [key for key, value in record.items() if holds_messages(parsed(value))]
    return lists[0] if len(asked := [key for key in lists if key not in _ANSWERS]) == 1 and asked == lists[:1] else None


def _is_whole(answer: Any) -> bool:
    """A model's own response, or a list of messages, shows its calls. A bare answer does not."""
    body = table(answer := parsed(answer))
    parts = (answer, *(body.get(key) for key in ("choices", "candidates", "output", "content", "messages")))
    return "tool_calls" in body or any(isinstance(item, dict) for one in parts if isinstance(one, list) for item in one)


def _with_evidence(messages: Sequence[Message], record: Mapping[str, Any], *, is_whole: bool) -> tuple[Message, ...]:
    """With the calls and passages that the record lists beside its messages, as an application's reply does."""
    reported: list[Evidence] = ["calls", "steps"] if is_whole else []
    if isinstance(listed := record.get("tool_calls"), list):
        try:
            messages = with_listed_calls(messages, list(map(read_call, listed)))
            reported = reported or ["calls"]
        except (LookupError, TypeError, AttributeError, ValueError):
            unread = (*messages[-1].unread, UnknownPart(kind="tool_calls", written=listed))
            messages = [*messages[:-1], messages[-1].replace(unread=unread)]
    *earlier, last = messages
    if isinstance(found := record.get("passages"), list):
        last, reported = last.replace(passages=passages_from(found)), [*reported, "passages"]
    return (*earlier, last.replace(reported=tuple(reported)))


def written_time(metadata: Mapping[str, Any]) -> Any:
    """Of the usual fields, the first that can be read, or else the first that is there."""
    written = [metadata[name] for name in _TIMES if metadata.get(name)]
    return next(filter(seconds, written), written[0] if written else None)


def _latency(record: Mapping[str, Any]) -> float | None:
    milliseconds = number(first(record, *_MILLISECONDS))
    return number(first(record, "latency", "latency_s")) or (milliseconds and milliseconds / 1000)


def read_log(record: dict[str, Any], path: str, time: Any = None) -> Span:
    """A conversation, or a request with its response. What is not read otherwise is its metadata."""
    holder, _, key = path.rpartition(".") if path not in record else ("", "", path)
    request = table(field_at(record, holder)) if holder else record
    written = parsed(request.get(key))
    if key != "input" and not (isinstance(written, list) and all(isinstance(one, dict) for one in written)):
        raise ValueError(f"{path} is not a list of messages")
    written = list(map(from_home_made, written)) if isinstance(written, list) else written
    if isinstance(written, list) and written and not any(map(is_message, written)):
        raise ValueError("message 1 needs a role: system, user, assistant or tool")
    if not (
        asked := messages_in({"messages": written, "system": first(request, "system", "instructions")}, "user")
        if written
        else ()
    ):
        raise ValueError("it holds no messages")
    response = first({name: value for name, value in record.items() if name != path}, *_ANSWERS)
    answer = table(response).get("body") or response
    error = record.get("error") or table(answer).get("error")
    is_refused = bool(table(answer).get("error")) and not table(answer).keys() & {"choices", "content", "output"}
    is_awaited = (asked[-1].role != "assistant" or bool(holder)) and not is_refused
    answered = messages_in(answer, "assistant") if is_awaited else ()
    if answered and asked[-1].role == "assistant":  # The request began the answer, and the model went on from there.
        begun = "" if answered[0].text.startswith(asked[-1].text) else asked[-1].text
        asked, answered = asked[:-1], (answered[0].replace(content=begun + answered[0].text), *answered[1:])
    if answered:
        answered = _with_evidence(answered, record, is_whole=_is_whole(answer))
    elif asked[-1].role == "assistant" and record.keys() & {"tool_calls", "passages"}:
        asked = _with_evidence(asked, record, is_whole=True)
    read = {key, "system", "instructions", "tools", "usage", "metadata", *(_ANSWERS if answered else ())}
    others = {name: value for name, value in request.items() if name not in read}
    outer = {name: value for name, value in record.items() if name not in {*read, holder}}
    if "." in holder:
        outer.pop(holder.partition(".")[0], None)
    metadata = table(request.get("metadata")) | table(record.get("metadata")) | others | outer
    start, latency = seconds(written_time(metadata) if time is None else time), _latency(record)
    return Span(
        kind="whole",
        format="messages",
        hash=json.dumps(record, sort_keys=True),
        trace=label(first(metadata, "id", "trace_id", "traceId", "request_id", "custom_id")) or "",
        session=label(first(metadata, *SESSIONS)),
        start=start,
        end=start + latency if start and latency else 0,
        asked=asked,
        answered=answered,
        tools=tools_in(request.get("tools")),
        usage=recorded_usage(record.get("usage") or table(answer).get("usage")),
        cost=number(record.get("cost")),
        error=label(table(error).get("message") or error or None),
        metadata=present(metadata),
    )
