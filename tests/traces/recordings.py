"""One conversation, and the pieces from which tests write it in each format."""

import json

SYSTEM = {"role": "system", "content": "You run a shop."}
ASK, THANKS = {"role": "user", "content": "Where is order 7?"}, {"role": "user", "content": "Thanks."}
FUNCTION = {"name": "find_order", "arguments": '{"number": 7}'}
CALL = {"role": "assistant", "content": None, "tool_calls": [{"id": "c1", "type": "function", "function": FUNCTION}]}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": '{"status": "shipped"}'}
ANSWER, BYE = {"role": "assistant", "content": "It has shipped."}, {"role": "assistant", "content": "Goodbye."}
CHAT = [SYSTEM, ASK, CALL, RESULT, ANSWER, THANKS, BYE]
CALLED = {
    "role": "assistant",
    "content": "",
    "tool_calls": [{"id": "c1", "name": "find_order", "input": {"number": 7}}],
}
STORED = [SYSTEM, ASK, CALLED, RESULT, ANSWER, THANKS, BYE]
CALLS = [("t1", 2), ("t1", 4), ("t2", 6)]
"""Each model call: its trace, and the position of its answer."""


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def span(trace, key, at, attributes, parent="root", **fields):
    listed = [
        {"key": name, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for name, value in attributes.items()
    ]
    times = {"startTimeUnixNano": str(int((1.7e9 + at) * 1e9)), "endTimeUnixNano": str(int((1.7e9 + at + 1) * 1e9))}
    return {"traceId": trace, "spanId": key, "parentSpanId": parent, "attributes": listed, **times, **fields}


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def parts(message):
    if message["role"] == "tool":
        found = [{"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}]
    else:
        found = [{"type": "text", "content": message["content"]}] if message["content"] else []
        found += [{"type": "tool_call", "id": one["id"], **one["function"]} for one in message.get("tool_calls", ())]
    return {"role": message["role"], "parts": found}


def genai(asked, answer):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps([parts(one) for one in asked]),
        "gen_ai.output.messages": json.dumps([parts(answer)] if answer else []),
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": 5,
    }


def flattened(value, name):
    if not isinstance(value, dict | list):
        return {} if value is None else {name: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for step, item in items for key, leaf in flattened(item, f"{name}.{step}").items()}


def openinference(asked, answer):
    def written(message):
        return {"message": message | {"tool_calls": [{"tool_call": one} for one in message.get("tool_calls", ())]}}

    said = {"input_messages": [*map(written, asked)], "output_messages": [written(answer)]}
    return {"openinference.span.kind": "LLM"} | flattened(
        said | {"token_count": {"prompt": 10, "completion": 5}}, "llm"
    )


def session_spans(convention=genai):
    """Only the roots name the session, and they come last, as they end last."""
    calls = [span(trace, f"m{n}", n, convention(CHAT[:n], CHAT[n])) for trace, n in CALLS]
    return calls + [span(trace, "root", at, {"session.id": "s1"}, "") for trace, at in (("t1", 1), ("t2", 5))]


def imported(here, content, *flags, file="log.jsonl", code=0):
    here.write(file, lines(content) if isinstance(content, list) and file.endswith(".jsonl") else content)
    return here.json("traces", "import", file, "--name", "batch", *flags, code=code)


def trials(here):
    return here.json("runs", "show", "batch", "--trials")["results"]


def conversations(here):
    return [trial["messages"] for trial in trials(here)]
