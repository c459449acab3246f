"""What platforms and instrumentations really export, each with its right values."""

import csv
import io
import json
import sys
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from pyarrow.parquet import write_table

from tests.traces.recordings import (
    ANSWER,
    ASK,
    CALL,
    CHAT,
    RESULT,
    STORED,
    conversations,
    export,
    genai,
    imported,
    lines,
    span,
    trials,
)

ARGUMENTS = {"number": 7}


def observation(key, at, given, output, kind="GENERATION", **fields):
    times = {"startTime": f"2025-03-01T10:00:0{at}Z", "endTime": f"2025-03-01T10:00:0{at}.5Z"}
    return {"id": key, "traceId": "t", "type": kind, "input": given, "output": output, **times, **fields}


def tokens(here):
    [usage] = [trial["usage"] for trial in trials(here)]
    return usage["input_tokens"], usage.get("cached_input_tokens", 0), usage["output_tokens"]


@pytest.mark.parametrize(
    "details",
    [
        {"input": 80, "input_cache_read": 9000, "output": 20, "output_reasoning": 600, "total": 9700},
        {"input": 30, "input_audio_tokens": 50, "input_cached_tokens": 9000, "output": 20, "output_audio": 600},
        {"input": 30, "cache_read_input_tokens": 9000, "cache_creation_input_tokens": 50, "output": 620},
        {"input": 9080, "input_cache_read": 9000, "output": 620, "output_reasoning": 600, "total": 9700},
        {"prompt_tokens": 9080, "completion_tokens": 620, "prompt_tokens_details": {"cached_tokens": 9000}},
    ],
)
def test_every_kind_of_token_in_langfuse_counts_once(here, details):
    imported(here, [observation("g", 1, [ASK], ANSWER, usageDetails=details)])
    assert tokens(here) == (9080, 9000, 620)


@pytest.mark.parametrize(
    "score",
    [
        {"subject": {"kind": "trace", "id": "t"}, "dataType": "BOOLEAN", "value": False},
        {"subject": {"kind": "observation", "id": "g", "traceId": "t"}, "dataType": "NUMERIC", "value": 0},
        {"subject": {"kind": "session", "id": "s"}, "dataType": "CATEGORICAL", "value": "fail"},
        {"trace_id": None, "session_id": "s", "data_type": "NUMERIC", "value": "0"},
    ],
)
def test_a_langfuse_score_finds_its_subject(here, score):
    imported(here, [{"id": "x", "name": "helpful"} | score, observation("g", 1, [ASK], ANSWER, sessionId="s")])
    assert [trial["score"] for trial in trials(here)] == [0]


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("TOOL", {"name": "running tool: find_order"}),
        ("TOOL", {"name": "run", "metadata": {"attributes": {"gen_ai.tool.name": "find_order"}}}),
        ("SPAN", {"name": "ai.toolCall", "metadata": {"attributes.ai.toolCall.name": "find_order"}}),
    ],
)
def test_a_tools_observation_is_the_call_that_the_model_made(here, kind, fields):
    tool = observation("s", 2, ARGUMENTS, RESULT["content"], kind, **fields)
    imported(here, [observation("g", 1, CHAT[:2], CALL), tool])
    assert conversations(here) == [STORED[:4]]


def test_the_spans_of_langfuses_sdk(here):
    def sent(key, at, kind, given, output, **more):
        said = {"type": kind, "input": json.dumps(given), "output": output} | more
        facts = {f"langfuse.observation.{name}": one for name, one in said.items()}
        return span("t", key, at, facts | {"langfuse.release": "v2"}, name="find_order")

    paid = {"usage_details": '{"input": 8, "output": 2}', "cost_details": '{"input": 0.25, "output": 0.5}'}
    tool = sent("s", 3, "tool", {"args": [], "kwargs": ARGUMENTS}, RESULT["content"])
    imported(here, [export(sent("g", 1, "generation", CHAT[:2], json.dumps(CALL), **paid), tool)])
    assert (conversations(here), tokens(here), trials(here)[0]["cost"]) == ([STORED[:4]], (8, 0, 2), 0.75)
    assert "Where is order" in here.run("traces", "ls", "batch", "--meta", "release=v2").out


def typed(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": typed(one)} for key, one in value.items()]}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(typed, value))}}
    return {} if value is None else {"stringValue": value}


def logs_of(key, at, position, form):
    if form == "details":
        facts = span("t", key, at, genai(CHAT[:position], CHAT[position]))["attributes"]
        said = [{"eventName": "gen_ai.client.inference.operation.details", "attributes": facts}]
    else:
        said = [{"eventName": f"gen_ai.{one['role']}.message", "body": typed(one)} for one in CHAT[:position]]
        said.append({"eventName": "gen_ai.choice", "body": typed({"message": CHAT[position]})})
    about = {"traceId": "t", "spanId": "root" if form == "under the root" else key}
    about["timeUnixNano"] = str(int((1.7e9 + at + 0.5) * 1e9))
    logs = [about | one for one in [{"body": typed("The cache is warm.")}, *said]]
    return [{"resourceLogs": [{"scopeLogs": [{"logRecords": some}]}]} for some in (logs[:2], logs[2:])]


@pytest.mark.parametrize("form", ["messages", "details", "under the root"])
def test_content_sent_as_logs_joins_its_spans_in_a_later_import(here, form):
    counts = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 5}
    imported(here, [*logs_of("b", 4, 4, form), *logs_of("a", 2, 2, form)])
    imported(here, [export(span("t", "a", 2, counts), span("t", "b", 4, counts), span("t", "root", 1, {}, ""))])
    assert (conversations(here), tokens(here)) == ([STORED[:5]], (20, 0, 10))


@pytest.mark.parametrize("parent", ["root", "outer"])
def test_a_call_that_its_client_records_too_counts_once(here, parent):
    outer = genai([ASK], ANSWER)
    inner = {name: one for name, one in outer.items() if "messages" not in name} | {"http.route": "/v1/messages"}
    imported(here, [export(span("t", "outer", 1, outer), span("t", "inner", 1, inner, parent))])
    assert tokens(here) == (10, 0, 5)


def test_equal_calls_at_once_both_count(here):
    imported(here, [export(*(span("t", key, 1, genai([ASK], ANSWER)) for key in "ab"))])
    assert tokens(here) == (20, 0, 10)


@pytest.mark.parametrize("asked", [80, 9080])
def test_anthropics_cached_tokens_count_once(here, asked):
    counts = {"gen_ai.usage.input_tokens": asked, "gen_ai.usage.cache_read_input_tokens": 9000}
    imported(here, [export(span("t", "a", 1, genai([ASK], ANSWER) | counts))])
    assert tokens(here) == (9080, 9000, 5)


@pytest.mark.parametrize("has_history", [True, False])
def test_results_of_the_responses_api_are_tied_to_their_calls(here, has_history):
    calls = [{"id": f"fc_{n}", "function": {"name": "find_order", "arguments": {"number": n}}} for n in (1, 2)]
    results = [{"role": "tool", "tool_call_id": f"call_{n}", "content": f"order {n}"} for n in (1, 2)]
    history = [ASK, *(CALL | {"tool_calls": [one]} for one in calls)] if has_history else []
    asking = span("t", "a", 1, genai([ASK], CALL | {"tool_calls": calls}))
    imported(here, [export(asking, span("t", "b", 3, genai([*history, *results], ANSWER)))])
    [[_, called, *tied, answer]] = conversations(here)
    assert [one["id"] for one in called["tool_calls"]] == [one["tool_call_id"] for one in tied] == ["fc_1", "fc_2"]
    assert answer == ANSWER


@pytest.mark.parametrize(("other", "cost"), [("gpt-4o", pytest.approx(0.00015)), ("our-own-model", None)])
def test_spans_without_a_cost_are_priced_if_every_model_is_known(here, other, cost):
    calls = [(2, "gpt-4o"), (4, other)]
    spans = [span("t", f"m{n}", n, genai(CHAT[:n], CHAT[n]) | {"gen_ai.request.model": name}) for n, name in calls]
    imported(here, [export(*spans)])
    assert trials(here)[0].get("cost") == cost


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=delimiter)
    writer.writeheader()
    for row in rows:
        writer.writerow({key: json.dumps(one) if isinstance(one, dict | list) else one for key, one in row.items()})
    return text.getvalue().encode()


def as_parquet(rows, **columns):
    table = pa.Table.from_pylist(rows)
    for name, column in columns.items():
        table = table.append_column(name, column)
    write_table(table, file := io.BytesIO())
    return file.getvalue()


GENERATION = {"id": "g", "trace_id": "t", "type": "GENERATION", "parent_observation_id": None}
GENERATION |= {"input": json.dumps(CHAT[:4]), "output": json.dumps(ANSWER)}
COUNTS = {"input": 8, "output": 2}
RUN = {"id": "r", "run_type": "llm", "inputs": json.dumps({"messages": CHAT[:4]}), "outputs": json.dumps(ANSWER)}
RUN |= {"error": None, "prompt_tokens": 8, "completion_tokens": 2}
TABLES = {
    "langfuse.csv": lambda: as_csv([GENERATION | {"usage_details": COUNTS, "session_id": "\\N"}]),
    "langsmith.csv": lambda: b"sep=;\r\n" + as_csv([RUN], ";"),
    "own.tsv": lambda: as_csv([{"chat": CHAT[:5], "usage": COUNTS}], "\t"),
    "langfuse.parquet": lambda: as_parquet(
        [GENERATION],
        usage_details=pa.array([list(COUNTS.items())], pa.map_(pa.string(), pa.uint64())),
        start_time=pa.array([1_700_000_000_123_456_789], pa.timestamp("ns", "UTC")),
    ),
    "langsmith.parquet": lambda: as_parquet([RUN | {"start_time": datetime(2025, 3, 1, tzinfo=UTC)}]),
    "own.parquet": lambda: as_parquet([{"messages": CHAT[:5], "usage": COUNTS}]),
}


@pytest.mark.parametrize("file", TABLES)
def test_tables(here, file):
    imported(here, TABLES[file](), file=file)
    assert (conversations(here), tokens(here)) == ([STORED[:5]], (8, 0, 2))


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [("a.parquet", b"PAR1", "cannot be read as Parquet"), ("a.csv", b'id,input\n1,"Where', "a.csv:2")],
)
def test_a_table_that_breaks_off_is_refused(here, file, content, cause):
    here.write(file, content)
    assert cause in here.run("traces", "import", file, code=2).err


def test_parquet_names_its_extra(here, monkeypatch):
    here.write("a.parquet", TABLES["own.parquet"]())
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert ".[parquet]" in here.run("traces", "import", "a.parquet", code=2).err


def test_a_short_row_is_skipped_and_the_exit_code_says_so(here):
    found = imported(here, as_csv([RUN]) + b"r2,llm\r\n", file="runs.csv", code=5)
    assert (found["added"], found["skips"][0]["places"]) == (1, ["runs.csv:3"])


@pytest.mark.parametrize("side", ["input", "output"])
def test_messages_that_break_off_make_the_exit_code_say_so(here, side):
    facts, name = genai([ASK], ANSWER), f"gen_ai.{side}.messages"
    found = imported(here, [export(span("t", "a", 1, facts | {name: facts[name][:-9]}))], code=5)
    assert (found["added"], "break off" in found["omissions"][0]["why"]) == (1, True)


@pytest.mark.parametrize("file", ["s/subagents/agent-a1.jsonl", "agent-a1.jsonl"])
def test_a_folder_of_transcripts_skips_no_subagent(here, file):
    def said(role, content, **more):
        return {"type": role, "sessionId": "s", "message": {"role": role, "content": content}, **more}

    task = {"type": "tool_use", "id": "c1", "name": "Task", "input": {"prompt": "Look."}}
    done = said("user", [{"type": "tool_result", "tool_use_id": "c1", "content": "Done."}])
    own = [said("user", "Go."), said("assistant", [task]), done | {"toolUseResult": {"agentId": "a1"}}]
    here.write("logs/s.jsonl", lines(own))
    for path, agent, text in ((file, "a1", "Found it."), ("agent-w.jsonl", "w", "Ready.")):
        work = [said("user", "Look."), said("assistant", [{"type": "text", "text": text}])]
        here.write(f"logs/{path}", lines([one | {"isSidechain": True, "agentId": agent} for one in work]))
    here.write("logs/s/subagents/agent-a1.meta.json", '{"agentType": "Explore"}')
    found = here.json("traces", "import", "logs", "--name", "batch")
    assert (found["added"], found["skips"], "Found it." in json.dumps(trials(here))) == (1, [], True)


def test_a_missing_column_is_the_one_that_is_named(here):
    here.write("a.csv", b"answer,score\nYes.,1\n")
    ran = here.run("traces", "import", "a.csv", "--input", "question", "--score", "score", code=2)
    assert "'question' of --input" in ran.err
