"""What a tool, a user or a case says reaches the model whole, or the trial says that it did not."""

import json
import re

import pytest

from tests.agents.conftest import asking, calling, obedient, trials_of
from tests.model_server import Raw, completion, message
from tests.support import picked

SERVER = """
from mcp import types
from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel

server, orders = MCPServer("orders", log_level="ERROR"), []

class Verdict(BaseModel):
    result: str

@server.tool(name="orders.add")
def add() -> list[dict]:
    orders.append({"id": len(orders)})
    return orders

@server.tool()
def verdict() -> Verdict:
    return Verdict(result="fine")

@server.tool()
def invoice() -> types.CallToolResult:
    link = types.ResourceLink(type="resource_link", name="invoice", uri="file:///7.pdf")
    said = types.TextContent(type="text", text="Found it.")
    return types.CallToolResult(content=[said, link], structured_content={"total": 42})

@server.tool()
def dump() -> list[dict]:
    return orders

server.run()
"""


def test_an_mcp_result_keeps_its_shape_its_structure_and_its_links(shop):
    shop.write("orders.py", SERVER)
    served = '"mcp"\ncommand = ["{python}", "orders.py"]\nstate = "dump"'
    shop.edit("casewright.toml", '"python"\nobject = "shop:Shop"\nstate = "snapshot"', served)
    add = ("orders_add", {})
    calls = {"a": [("invoice", {}), ("verdict", {})], "b": [add], "c": [add, add]}
    shop.apply([{"id": name, "input": asking(*made)} for name, made in calls.items()])
    none, one, two = trials_of(shop)
    assert [trial["state"]["shop"] for trial in (none, one, two)] == [[], [{"id": 0}], [{"id": 0}, {"id": 1}]]
    assert json.loads(one["output"]) == [{"id": 0}] and one["tool_calls"][0]["name"] == "orders.add"
    invoice, verdict = none["output"].split(" | ")
    said, link, structured = invoice.splitlines()
    assert (said, json.loads(link)["uri"], json.loads(structured)) == ("Found it.", "file:///7.pdf", {"total": 42})
    assert json.loads(verdict) == {"result": "fine"}


def responded(*items):
    return Raw({"object": "response", "status": "completed", "output": list(items)})


ASKS = {
    "openai": lambda names: calling(*((name, {}) for name in names)),
    "anthropic": lambda names: message(
        *({"type": "tool_use", "id": f"k{n}", "name": name, "input": {}} for n, name in enumerate(names)),
        stop_reason="tool_use",
    ),
    "openai-responses": lambda names: responded(
        *({"type": "function_call", "call_id": f"k{n}", "name": one, "arguments": "{}"} for n, one in enumerate(names))
    ),
}
DONE = responded({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]})


@pytest.mark.parametrize("kind", ASKS)
def test_a_tool_of_any_name_reaches_a_provider_and_is_recorded_by_its_own(here, server, kind):
    names = ["orders.list", "orders_list", "orders/list", "x" * 70, "x" * 71]
    here.model("agent", server, kind=kind, params={"tool_choice": {"type": "tool", "name": "orders.list"}})
    recorded = [{"name": name, "result": f"of {name}"} for name in names]
    checks = [{"type": "called", "value": "orders.list"}]
    here.apply([{"id": "a", "input": "q", "tool_results": recorded, "checks": checks}])

    def answer(call):
        if not all(re.fullmatch(r"[\w-]{1,64}", one) for one in re.findall(r'"name": "(.*?)"', json.dumps(call.body))):
            return Raw({"error": {"message": "Invalid name"}}, 400)
        if len(server.calls) == 1:
            return ASKS[kind]([tool.get("function", tool)["name"] for tool in call.body["tools"]])
        return DONE if kind == "openai-responses" else "done"

    server.answer = answer
    [trial] = trials_of(here)
    assert ([call["name"] for call in trial["tool_calls"]], trial["outcome"]) == (names, "passed")
    assert [one["content"] for one in trial["messages"] if one["role"] == "tool"] == [f"of {one}" for one in names]


def played(shop, server, last_words):
    def answer(call):
        if call.body["model"] == "person":
            return last_words
        return calling(("cancel", {"number": 7})) if call.text == "Yes, cancel it." else obedient(call)

    shop.model("person", server)
    shop.apply([{"id": "a", "input": "Order 7", "user": {"goal": "Cancel it."}}])
    server.answer = answer


@pytest.mark.parametrize("said", ["Yes, cancel it. ###STOP###", "### stop ###\nYes, cancel it."])
@pytest.mark.parametrize("calls", [2, 3])
def test_a_users_last_words_are_heard_and_answered_also_after_a_resume(shop, server, said, calls):
    played(shop, server, said)
    shop.run("run", "--target", "agent", "--user", "person", "--name", "r", "--max-calls", calls, code=5)
    shop.run("run", "--resume", "r")
    [trial] = shop.json("runs", "show", "r", "a")
    assert [one["content"] for one in trial["messages"] if one["role"] == "user"] == ["Order 7", "Yes, cancel it."]
    assert picked(trial, "output", "state") == ["was open", {"shop": {"orders": {"7": "cancelled"}}}]
    assert [call.body["model"] for call in server.calls] == ["agent", "person", "agent", "agent"]


@pytest.mark.parametrize("said", ["###STOP###", '**"###STOP###"**.'])
def test_the_marker_alone_is_not_sent(shop, server, said):
    played(shop, server, said)
    assert [one["content"] for one in trials_of(shop, "--user", "person")[0]["messages"]] == ["Order 7", "re: Order 7"]


def ollama(call, context=500):
    """A word is a token. The oldest messages go first, but for the system's, and then the start of the rest."""
    sizes = [(one["role"], len(one["content"].split())) for one in call.body["messages"]]
    kept = (sum(n for at, (role, n) in enumerate(sizes) if at >= i or role == "system") for i in range(len(sizes)))
    answer = completion("ok")
    usage = {"prompt_tokens": next((one for one in kept if one <= context), context), "completion_tokens": 1}
    return Raw(answer.body | {"system_fingerprint": "fp_ollama", "usage": usage})


def chat(*sizes):
    roles = ("system", "user", "assistant", "user")
    return [{"role": role, "content": "word " * size} for role, size in zip(roles, sizes, strict=False)]


@pytest.mark.parametrize("sizes", [(5, 510), (510, 5), (5, 20, 470, 20)])
def test_a_prompt_that_ollama_cut_is_void_until_its_context_is_larger(here, server, sizes):
    here.model("agent", server)
    here.apply([{"id": "a", "input": chat(*sizes), "checks": [{"type": "equals", "value": "ok"}]}])
    server.answer = ollama
    assert "OLLAMA_CONTEXT_LENGTH" in trials_of(here, code=5)[0]["void"]
    void = ollama(server.calls[0]).body["usage"]["prompt_tokens"]
    server.answer = lambda call: ollama(call, 600)
    assert picked(here.json("run", "--resume", "r"), "passed", "input_tokens") == [1, void + sum(sizes)]
    assert server.calls[-1].body["max_tokens"] == 1


@pytest.mark.parametrize(("answer", "size"), [(ollama, 20), (lambda call: "ok", 900)])
def test_a_short_prompt_or_another_server_takes_one_call(here, server, answer, size):
    here.model("agent", server)
    here.apply([{"id": "a", "input": chat(5, size)}])
    server.answer = answer
    assert (trials_of(here)[0]["output"], len(server.calls)) == ("ok", 1)
