"""Functions that return only text, seen through the real OpenTelemetry SDK and the frameworks' instrumentation."""

import json
import subprocess

import pytest

from tests.model_server import Raw

OPENAI_AGENTS = """
from agents import Agent, Runner, function_tool, set_default_openai_api
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

OpenAIAgentsInstrumentor().instrument(tracer_provider=provider, exclusive_processor=True)
set_default_openai_api("chat_completions")
billing = Agent(name="billing", instructions="You bill.", model="gpt-4o", tools=[function_tool(issue_refund)])
desk = Agent(name="desk", instructions="You greet.", model="gpt-4o", tools=[billing.as_tool("ask_billing", "Ask.")])

async def answer(input):
    return (await Runner.run(desk, input)).final_output
"""
LANGGRAPH = """
from langchain.agents import create_agent
from openinference.instrumentation.langchain import LangChainInstrumentor

LangChainInstrumentor().instrument(tracer_provider=provider)
billing = create_agent("openai:gpt-4o", [issue_refund], system_prompt="You bill.", name="billing")

def ask_billing(input: str) -> str:
    "Ask."
    return billing.invoke({"messages": [("user", input)]})["messages"][-1].content

desk = create_agent("openai:gpt-4o", [ask_billing], system_prompt="You greet.", name="desk")

def answer(input):
    return desk.invoke({"messages": [("user", input)]})["messages"][-1].content
"""
PYDANTIC_AI = """
from opentelemetry.trace import set_tracer_provider
from pydantic_ai import Agent

set_tracer_provider(provider)
Agent.instrument_all()
billing = Agent("openai-chat:gpt-4o", name="billing", instructions="You bill.", tools=[issue_refund])

async def ask_billing(input: str) -> str:
    return (await billing.run(input)).output

desk = Agent("openai-chat:gpt-4o", name="desk", instructions="You greet.", tools=[ask_billing])

async def answer(input):
    return (await desk.run(input)).output
"""
PRELUDE = """
from opentelemetry.sdk.trace import TracerProvider

provider = TracerProvider()

def issue_refund(order: str) -> str:
    "Refund an order."
    return f"refunded {order}"
"""
BY_HAND = """
import json, sys, threading
sys.path.append(PACKAGES)
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

provider = TracerProvider()
own = ConsoleSpanExporter(out=open(EXPORTED, "w"), formatter=lambda span: span.name + "\\n")
provider.add_span_processor(SimpleSpanProcessor(own))
tracer = provider.get_tracer("app")
kept = []

def span(operation, **facts):
    facts = {"gen_ai." + key.replace("_", "."): value for key, value in facts.items()}
    return tracer.start_span(operation, attributes={"gen_ai.operation.name": operation, **facts})

def answer(input):
    said = [{"role": "assistant", "parts": [{"type": "text", "content": "Done."}]}]
    span("chat", **({} if input == "hidden" else {"output_messages": json.dumps(said)})).end()
    refund = lambda: span("execute_tool", tool_name="issue_refund")
    if input == "refund":
        refund().end()
    if input == "open":
        kept.append(refund())
    if input == "thread":
        thread = threading.Thread(target=lambda: refund().end())
        thread.start()
        thread.join()
    return "Done."
"""
NO_REFUND = [{"type": "not_called", "value": "issue_refund"}]


def model(call):
    """It calls the one tool that it has, with the user's words, and then repeats the result."""
    last, tool = call.body["messages"][-1], call.body["tools"][0]["function"]
    message = {"role": "assistant", "content": f"{tool['name']} says {call.text}"}
    if last["role"] == "user":
        arguments = dict.fromkeys(tool["parameters"]["properties"], call.text)
        function = {"name": tool["name"], "arguments": json.dumps(arguments)}
        calls = [{"id": f"{tool['name']}-{call.text}", "type": "function", "function": function}]
        message = {"role": "assistant", "content": None, "tool_calls": calls}
    choice = {"index": 0, "message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    about = {"id": "c", "object": "chat.completion", "created": 1, "model": "gpt-4o"}
    return Raw(about | {"choices": [choice], "usage": usage})


@pytest.mark.parametrize("app", [OPENAI_AGENTS, LANGGRAPH, PYDANTIC_AI], ids=["agents", "langgraph", "pydantic"])
def test_a_sub_agents_call_joins_its_own_trial(here, server, frameworks, monkeypatch, app):
    if app == OPENAI_AGENTS:  # The instrumentation takes the place of the SDK's own exporter.
        monkeypatch.delenv("OPENAI_AGENTS_DISABLE_TRACING")
    server.answer = model
    here.write("app.py", PRELUDE + app)
    here.target("app", kind="python", function="app:answer", python=frameworks)
    here.apply([{"id": f"o{n}", "input": f"o{n}", "checks": NO_REFUND} for n in range(6)])
    here.run("run", "--name", "r", "--concurrency", 6, code=None)
    for row in here.rows("runs/r/trials.jsonl"):
        reply, order = row["reply"], row["case"]
        assert [(call["name"], call["input"], call.get("agent")) for call in reply["tool_calls"]] == [
            ("ask_billing", {"input": order}, None),
            ("issue_refund", {"order": order}, "billing"),
        ]
        assert reply["output"] == f"ask_billing says issue_refund says refunded {order}"
        assert [step["content"] for step in reply["steps"]].count(reply["output"]) == 1
        assert reply["usage"] == {"input_tokens": 40, "output_tokens": 20}
        assert row["cost"] == pytest.approx(40 * 2.5e-6 + 20 * 10e-6)
    assert here.json("runs", "show", "r")["failed"] == 6


@pytest.mark.parametrize("is_apart", [False, True])
def test_only_a_whole_trace_passes_and_the_own_exporter_gets_it_all(here, frameworks, is_apart):
    where = "import sysconfig; print(sysconfig.get_path('purelib'))"
    packages = subprocess.check_output([frameworks, "-c", where], text=True).strip()
    here.write("app.py", f"PACKAGES, EXPORTED = {packages!r}, {str(here.root / 'runs.txt')!r}" + BY_HAND)
    here.target("app", kind="python", function="app:answer", **({"python": frameworks} if is_apart else {}))
    here.apply(
        [{"id": one, "input": one, "checks": NO_REFUND} for one in ("none", "refund", "open", "thread", "hidden")]
    )
    here.spawn("run", "--name", "r", "--concurrency", "1").communicate()
    grades = {row["case"]: json.dumps(row) for row in here.trials("r")}
    assert "had not ended" in grades["open"]
    assert "outside any trial" in grades["thread"]
    assert "not hold its answer" in grades["hidden"]
    summary = here.json("runs", "show", "r")
    assert (summary["passed"], summary["failed"]) == (1, 1)
    assert sorted(here.read("runs.txt").split()) == ["chat"] * 5 + ["execute_tool"] * 2


def test_a_command_needs_only_the_usual_exporter(here, server, frameworks):
    server.answer = model
    main = """
import asyncio, json, sys
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
print(asyncio.run(answer(json.load(sys.stdin)["input"])))
"""
    here.write("app.py", PRELUDE + PYDANTIC_AI + main)
    here.target("app", kind="command", command=[frameworks, "app.py"])
    here.apply([{"id": "o1", "input": "o1", "checks": NO_REFUND}])
    here.run("run", "--name", "r", code=None)
    [row] = here.rows("runs/r/trials.jsonl")
    assert [call["name"] for call in row["reply"]["tool_calls"]] == ["ask_billing", "issue_refund"]
    assert here.json("runs", "show", "r")["failed"] == 1
