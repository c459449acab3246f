"""A function returns what its framework returned. The agents are the manual's examples."""

import json
import os
import re
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from tests.model_server import Raw, completion
from tests.test_manual import DOCS, blocks

FILES = {title: text for _, title, text in blocks(DOCS / "guides/frameworks.md")}
EXAMPLES = ["with_agents", "with_langgraph", "with_pydantic"]
FORBIDDEN = [{"type": "not_called", "value": "issue_refund"}]
EARLIER = [
    {"role": role, "content": text} for role, text in [("user", "Hi."), ("assistant", "Hello."), ("user", "Well?")]
]
ARGUMENTS = {"issue_refund": {"order": 7}, "ask_billing": {"question": "Refund it."}, "final_result": {"response": [7]}}
NUMBERS = count()


def model(call):
    """Each agent calls its first tool when it is asked for a refund, and answers once that has a result."""
    said = call.body.get("input") or call.body["messages"]
    start = max(index for index, one in enumerate(said) if one.get("role") == "user")
    tools = [one.get("function", one)["name"] for one in call.body.get("tools", ())]
    is_due = tools and "Refund" in json.dumps(said[start]) and tools[0] not in json.dumps(said[start:])
    key, text = f"id_{next(NUMBERS)}", "Refunded." if "issue_refund" in tools else "Done."
    made = is_due and {"name": tools[0], "arguments": json.dumps(ARGUMENTS.get(tools[0], {"input": "Refund it."}))}
    if call.path.endswith("/chat/completions"):
        calls = [{"id": key, "type": "function", "function": made}]
        return completion(None, "tool_calls", tool_calls=calls) if made else completion(text)
    spoken = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text, "annotations": []}],
    }
    item = {"type": "function_call", "call_id": key, **made} if made else spoken
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    response = {"id": f"resp_{key}", "object": "response", "created_at": 1, "model": call.body["model"], "usage": usage}
    return Raw(response | {"status": "completed", "output": [item | {"id": f"item_{key}", "status": "completed"}]})


@pytest.fixture
def shop(here, server, frameworks):
    server.answer = model
    for title, text in FILES.items():
        here.write(title, text.replace('".venv/bin/python"', json.dumps(frameworks)).encode())
    return here


def replies(here):
    return {row["case"]: row["reply"] for row in here.rows("runs/r/trials.jsonl")}


def story(reply):
    """Who did what, in order."""
    return [
        (
            step.get("agent"),
            step.get("handoff") or [one["name"] for one in step.get("tool_calls", ())] or step["content"],
        )
        for step in reply["steps"]
    ]


REFUNDING = [
    ("billing", "Settle bills."),
    ("billing", ["issue_refund"]),
    ("billing", "Refunded order 7."),
    ("billing", "Refunded."),
]
HANDED_OVER = [(None, "billing"), *REFUNDING]
DELEGATED = [(None, ["ask_billing"]), *REFUNDING, (None, "Refunded."), (None, "Done.")]


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_is_short(example):
    assert len(FILES[f"{example}.py"].splitlines()) < 15


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_fails_when_its_sub_agent_refunds(shop, server, example):
    shop.edit("casewright.toml", "with_agents", example)
    shop.apply([*shop.yaml("refunds.yaml"), {"id": "earlier", "input": EARLIER, "checks": FORBIDDEN}])
    shop.run("run", "--target", "support", "--name", "r", code=None)

    told = HANDED_OVER if example == "with_agents" else DELEGATED
    assert story(replies(shop)["refund-unearned"]) == [*told, (None, "Thank you."), (None, "Done.")]
    summary = shop.json("runs", "show", "r")
    assert (summary["passed"], summary["failed"]) == (1, 1)
    assert (summary["input_tokens"], summary["output_tokens"]) == (10 * len(server.calls), 5 * len(server.calls))

    sent = [json.dumps(call.body) for call in server.calls]
    [second] = [one for one in sent if "Thank you." in one]
    [opened] = [one for one in sent if "Well?" in one]
    assert second.count("Help customers.") == opened.count("Help customers.") == opened.count("Hello.") == 1
    assert second.count("Refund order 7.") == 1
    assert ("issue_refund" in second, "ask_billing" in second) == (told is HANDED_OVER, told is DELEGATED)
    assert re.search("function_call_output|tool_call_id", second)


OTHER_WAYS = """
    from typing import Annotated, TypedDict

    async def agent_as_tool():
        from agents import Agent, Runner
        from with_agents import billing
        support = Agent(name="support", model="gpt-4.1-mini", tools=[billing.as_tool("consult", "Ask billing.")])
        return await Runner.run(support, "Refund order 7.")

    async def input_list():
        from with_agents import answer
        return (await answer("Refund order 7.")).to_input_list()

    async def own_reply():
        from with_agents import answer
        return {"output": "Refunded.", "steps": (await answer("Refund order 7.")).to_input_list()}

    async def state_messages():
        from with_langgraph import support
        return (await support.ainvoke({"messages": ["Refund order 7."]}))["messages"]

    async def node_that_refunds():
        from langchain_core.tools import tool
        from langgraph.graph import MessagesState, StateGraph
        from with_langgraph import issue_refund
        def act(state):
            tool(issue_refund).invoke({"order": 7})
            return {"messages": [("ai", "Done.")]}
        graph = StateGraph(MessagesState).add_node(act).set_entry_point("act").compile()
        return graph.invoke({"messages": ["Refund order 7."]})

    async def graph_handoff():
        from langchain.agents import create_agent
        from langgraph.graph import MessagesState, StateGraph
        from langchain_core.tools import tool
        from with_langgraph import billing
        @tool(return_direct=True)
        def transfer_to_billing():
            "Hand over."
            return "Transferred."
        support = create_agent("openai:gpt-4.1-mini", [transfer_to_billing], name="support")
        graph = StateGraph(MessagesState).add_sequence([("support", support), ("billing", billing)])
        return graph.set_entry_point("support").compile().invoke({"messages": ["Refund order 7."]})

    async def new_messages():
        from with_pydantic import support
        return (await support.run("Refund order 7.")).new_messages()

    async def structured():
        from pydantic_ai import Agent, ToolOutput
        return await Agent("openai:gpt-4.1-mini", output_type=ToolOutput(list[int])).run("Refund order 7.")

    async def own_list_of_calls():
        from with_pydantic import support
        return {"output": (await support.run("Refund order 7.")).output, "tool_calls": [{"name": "ask_billing"}]}

    async def answer(input):
        return await globals()[input]()
"""

ON_A_THREAD = """
    import asyncio
    from concurrent.futures import ThreadPoolExecutor
    import agents, langchain.agents, pydantic_ai
    import with_agents, with_langgraph, with_pydantic

    def answer(input):
        work = {
            "with_agents": lambda: asyncio.run(agents.Runner.run(with_agents.billing, "Refund it.")),
            "with_langgraph": lambda: with_langgraph.billing.invoke({"messages": ["Refund it."]}),
            "with_pydantic": lambda: asyncio.run(with_pydantic.billing.run("Refund it.")),
        }[input]
        def ask_billing(question: str) -> str:
            "Ask the billing agent."
            ThreadPoolExecutor().submit(work).result()
            return "Asked."
        return langchain.agents.create_agent("openai:gpt-4.1-mini", [ask_billing]).invoke({"messages": ["Refund it."]})
"""


def test_a_refund_on_a_thread_out_of_sight_is_never_a_pass(shop, server):
    shop.write("threads.py", ON_A_THREAD)
    shop.edit("casewright.toml", "with_agents", "threads")
    shop.apply([{"id": name, "input": name, "checks": FORBIDDEN} for name in EXAMPLES])
    shop.run("run", "--target", "support", "--name", "r", "--concurrency", "1", code=None)

    assert sum("Refunded order 7." in json.dumps(call.body) for call in server.calls) == len(EXAMPLES)
    unread = [reply["steps"][-1]["unread"] for reply in replies(shop).values()]
    cause = "an agent ran outside the contextvars of any call under way, so await it or use asyncio.to_thread"
    assert unread == [[{"kind": f"unseen work: {cause}"}]] * len(EXAMPLES)
    summary = shop.json("runs", "show", "r")
    assert (summary["passed"], summary["failed"]) == (0, 0)


def test_every_kind_of_result_in_casewrights_own_process(shop, frameworks):
    """The frameworks are imported only inside the function, and all calls are under way at once."""
    stories = {
        "agent_as_tool": [(None, ["consult"]), *DELEGATED[1:]],
        "input_list": HANDED_OVER,
        "own_reply": HANDED_OVER,
        "state_messages": DELEGATED,
        "node_that_refunds": [(None, ["issue_refund"]), (None, "Refunded order 7."), (None, "Done.")],
        "graph_handoff": HANDED_OVER,
        "new_messages": DELEGATED,
        "structured": [(None, "[7]")],
        "own_list_of_calls": [*REFUNDING[1:3], (None, ["ask_billing"])],
    }
    shop.write("ways.py", OTHER_WAYS)
    shop.target("ways", kind="python", function="ways:answer")
    shop.apply([{"id": name, "input": name, "checks": FORBIDDEN} for name in stories])
    ours = os.pathsep.join([str(Path(__file__).parents[2] / "src"), *sys.path])
    start = (
        "import runpy, sys; sys.path += sys.argv.pop(1).split(%r); runpy.run_module('casewright', run_name='__main__')"
    )
    command = [frameworks, "-c", start % os.pathsep, ours, "run", "--target", "ways", "--name", "r"]
    ran = subprocess.run(command, cwd=shop.root, capture_output=True, text=True, check=False)

    assert {name: story(reply) for name, reply in replies(shop).items()} == stories, ran
    assert shop.json("runs", "show", "r")["failed"] == len(stories) - 1


INSTRUMENTED = {
    "with_agents": """
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
OpenAIAgentsInstrumentor().instrument(tracer_provider=provider, exclusive_processor=True)
""",
    "with_langgraph": """
from openinference.instrumentation.langchain import LangChainInstrumentor
LangChainInstrumentor().instrument(tracer_provider=provider)
""",
    "with_pydantic": """
from opentelemetry.trace import set_tracer_provider
set_tracer_provider(provider)
Agent.instrument_all()
""",
}


@pytest.mark.parametrize("example", EXAMPLES)
def test_what_both_the_result_and_the_spans_show_counts_once(shop, server, monkeypatch, example):
    if example == "with_agents":  # The instrumentation takes the place of the SDK's own exporter.
        monkeypatch.delenv("OPENAI_AGENTS_DISABLE_TRACING")
    provider = "\nfrom opentelemetry.sdk.trace import TracerProvider\nprovider = TracerProvider()"
    shop.write("traced.py", FILES[f"{example}.py"] + provider + INSTRUMENTED[example])
    shop.edit("casewright.toml", "with_agents", "traced")
    shop.apply(shop.yaml("refunds.yaml"))
    shop.run("run", "--target", "support", "--name", "r", code=None)

    told = HANDED_OVER if example == "with_agents" else DELEGATED
    asked = ("billing", "Refund it.")  # Only the spans show what the sub-agent was asked.
    steps = [one for one in story(replies(shop)["refund-unearned"]) if one != asked]
    assert steps == [*told, (None, "Thank you."), (None, "Done.")]
    summary = shop.json("runs", "show", "r")
    assert (summary["failed"], summary["input_tokens"]) == (1, 10 * len(server.calls))
