"""Runs teams of agents under their own instrumentation, and writes each one's spans as OTLP JSON into a folder.

It runs in the Python that has the frameworks. Their model is a script, served on this machine.
"""

import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ASKED = "Refund order 7."
PLANS = {
    "You route.": ([("transfer_to_billing", {})], ""),
    "You lead.": ([("ask_billing", {"input": "Refund 7."}), ("ask_stock", {"input": "Count 7."})], "All is settled."),
    "You bill.": ([("issue_refund", {"order": 7})], "Refunded."),
    "You count.": ([("count_stock", {"order": 7})], "Three left."),
}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        calls, answer = PLANS[messages[0]["content"]]
        made = [
            {"id": f"call_{name}", "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
            for name, given in calls
        ]
        is_done = any(one.get("tool_call_id") == made[0]["id"] for one in messages)
        message = {"role": "assistant"} | ({"content": answer} if is_done else {"content": None, "tool_calls": made})
        choice = {"index": 0, "message": message, "finish_reason": "stop" if is_done else "tool_calls"}
        usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
        reply = {"id": os.urandom(4).hex(), "object": "chat.completion", "created": 1, "model": "gpt-4o-mini"}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply | {"choices": [choice], "usage": usage}).encode())

    def log_message(self, *_):
        pass


def issue_refund(order: int) -> str:
    """Refund an order."""
    return "sent"


def count_stock(order: int) -> str:
    """Count what is left."""
    return "3"


def openai_agents(provider):
    from agents import Agent, Runner, function_tool, set_default_openai_api, set_trace_processors, set_tracing_disabled
    from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    set_trace_processors([])  # Without its exporter, the SDK sends its traces nowhere.
    set_tracing_disabled(False)
    set_default_openai_api("chat_completions")
    OpenAIAgentsInstrumentor().instrument(tracer_provider=provider)

    def agent(name, instructions, **more):
        return Agent(name=name, instructions=instructions, model="gpt-4o-mini", **more)

    billing = agent("billing", "You bill.", tools=[function_tool(issue_refund)])
    stock = agent("stock", "You count.", tools=[function_tool(count_stock)])
    Runner.run_sync(agent("triage", "You route.", handoffs=[billing]), ASKED)
    yield "handoff"
    tools = [billing.as_tool("ask_billing", "Bills."), stock.as_tool("ask_stock", "Counts.")]
    Runner.run_sync(agent("lead", "You lead.", tools=tools), ASKED)
    yield "tools"


def langgraph(provider):
    from langchain.agents import create_agent
    from langchain.tools import ToolRuntime, tool
    from langchain_core.messages import ToolMessage
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.types import Command
    from openinference.instrumentation.langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument(tracer_provider=provider)
    model = ChatOpenAI(model="gpt-4o-mini")
    billing = create_agent(model, [issue_refund], system_prompt="You bill.", name="billing")
    stock = create_agent(model, [count_stock], system_prompt="You count.", name="stock")

    @tool
    def transfer_to_billing(runtime: ToolRuntime) -> Command:
        """Hand over."""
        said = [*runtime.state["messages"], ToolMessage("Transferred.", tool_call_id=runtime.tool_call_id)]
        return Command(goto="billing", update={"messages": said}, graph=Command.PARENT)

    def as_tool(agent):
        def ask(input: str) -> str:
            return agent.invoke({"messages": [("user", input)]})["messages"][-1].content

        return tool(f"ask_{agent.name}", description="Asks.")(ask)

    graph = StateGraph(MessagesState)
    graph.add_node(create_agent(model, [transfer_to_billing], system_prompt="You route.", name="triage"))
    graph.add_node(billing).add_edge(START, "triage").compile().invoke({"messages": [("user", ASKED)]})
    yield "handoff"
    lead = create_agent(model, [as_tool(billing), as_tool(stock)], system_prompt="You lead.", name="lead")
    lead.invoke({"messages": [("user", ASKED)]})
    yield "tools"


def pydantic_ai(provider):
    from pydantic_ai import Agent, InstrumentationSettings

    Agent.instrument_all(InstrumentationSettings(tracer_provider=provider))
    model = "openai-chat:gpt-4o-mini"
    billing = Agent(model, name="billing", instructions="You bill.", tools=[issue_refund])
    stock = Agent(model, name="stock", instructions="You count.", tools=[count_stock])

    async def ask_billing(input: str) -> str:
        return (await billing.run(input)).output

    async def ask_stock(input: str) -> str:
        return (await stock.run(input)).output

    Agent(model, name="lead", instructions="You lead.", tools=[ask_billing, ask_stock]).run_sync(ASKED)
    yield "tools"


def main(folder, names):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/v1"
    os.environ.update(OPENAI_BASE_URL=address, OPENAI_API_BASE=address, OPENAI_API_KEY="none", NO_PROXY="127.0.0.1")
    os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false")

    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, kept = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(kept))
    for name in names:
        for team in globals()[name](provider):
            written = MessageToDict(encode_spans(kept.get_finished_spans()))
            (folder / f"{name}-{team}.json").write_text(json.dumps(written), encoding="utf-8")
            kept.clear()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
