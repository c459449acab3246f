"""Work that a framework's result leaves out, or tells twice."""

from tests.frameworks.test_results import FORBIDDEN, INSTRUMENTED, replies, shop  # noqa: F401 (a fixture)

WAYS = """
import asyncio, openai
import with_agents, with_langgraph, with_pydantic
from agents import Agent, Runner, function_tool
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai import Agent as Typed, TextOutput, ToolOutput
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.messages import ModelRequest, UserPromptPart
from with_langgraph import issue_refund

MODEL, ASKED, kept = "openai:gpt-4.1-mini", "Refund order 7.", {}
guarded = Agent(name="support", model="gpt-4.1-mini", tools=[function_tool(issue_refund, needs_approval=True)])
asking = [HumanInTheLoopMiddleware({"issue_refund": True})]
graph = create_agent(MODEL, [issue_refund], checkpointer=InMemorySaver(), middleware=asking)

def approved(result):
    state = result.to_state()
    state.approve(result.interruptions[0])
    return state

async def summarised():
    summary = lambda said: said if len(said) < 3 else [ModelRequest([UserPromptPart("Sum up.")])]
    return await Typed(MODEL, tools=[issue_refund], capabilities=[ProcessHistory(summary)]).run(ASKED)

async def output_function():
    def issue_refund(response: list[int]) -> str:
        return "Refunded."
    return await Typed(MODEL, output_type=issue_refund).run(ASKED)

async def text_function():
    def issue_refund(text: str) -> str:
        return "Refunded."
    return await Typed(MODEL, output_type=TextOutput(issue_refund)).run(ASKED)

async def structured():
    return await Typed(MODEL, output_type=ToolOutput(list[int])).run(ASKED)

async def output_function_as_text():
    return (await output_function()).output

async def approval():
    return await Runner.run(guarded, approved(await Runner.run(guarded, ASKED)))

async def later_approval():
    kept["run"] = await Runner.run(guarded, approved(kept["run"]) if "run" in kept else ASKED)
    return kept["run"]

async def later_resume():
    given = Command(resume={"decisions": [{"type": "approve"}]}) if "graph" in kept else {"messages": [ASKED]}
    kept["graph"] = await graph.ainvoke(given, {"configurable": {"thread_id": "1"}})
    return kept["graph"]

async def own_client(**more):
    tools = [{"type": "function", "function": {"name": "issue_refund"}}]
    said = [{"role": "user", "content": ASKED}]
    await openai.AsyncOpenAI().chat.completions.create(model="gpt-4.1-mini", messages=said, tools=tools, **more)
    return await with_agents.answer("Hello.")

async def own_stream():
    return await own_client(stream=True)

async def task_left():
    async def later():
        await asyncio.Event().wait()
    kept["task"] = asyncio.create_task(later())
    return await with_agents.answer("Hello.")

async def answer(messages):
    return await globals()[messages[0]["content"]]()
"""


def run(project, names, more=""):
    project.write("ways.py", WAYS + more)
    project.edit("casewright.toml", "with_agents", "ways")
    turns = {name: {"turns": [{"user": "Yes."}]} for name in names if name.startswith("later")}
    project.apply([{"id": name, "input": name, "checks": FORBIDDEN, **turns.get(name, {})} for name in names])
    project.run("run", "--target", "support", "--name", "r", code=None)
    summary = project.json("runs", "show", "r")
    return replies(project), (summary["passed"], summary["failed"])


def calls(reply):
    return [call["name"] for call in reply.get("tool_calls", ())]


def test_each_refund_and_each_token_counts_once(shop):  # noqa: F811
    tokens = dict.fromkeys(["summarised", "approval", "later_approval", "later_resume", "own_client"], 20)
    tokens |= {"output_function": 10, "text_function": 10}
    found, verdicts = run(shop, [*tokens, "own_stream", "task_left"])

    assert {name: (calls(found[name]), found[name]["usage"]["input_tokens"]) for name in tokens} == {
        name: (["issue_refund"], count) for name, count in tokens.items()
    }
    assert "outside the framework" in str(found["own_stream"])
    assert "still running" in str(found["task_left"])
    assert verdicts == (0, len(tokens))


def test_tracing_does_not_change_the_calls_of_a_structured_answer(shop):  # noqa: F811
    traced = "from opentelemetry.sdk.trace import TracerProvider\nprovider = TracerProvider()"
    traced += INSTRUMENTED["with_pydantic"].replace("Agent.", "Typed.")
    found, verdicts = run(shop, ["structured", "output_function", "output_function_as_text"], traced)

    assert (calls(found["structured"]), calls(found["output_function"])) == ([], ["issue_refund"])
    assert "do not name the output function" in str(found["output_function_as_text"])
    assert verdicts == (1, 1)
