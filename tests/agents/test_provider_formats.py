import pytest

from tests.agents.conftest import trials_of
from tests.model_server import Raw, completion, message
from tests.support import picked

THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "SIGNED"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [{"text": "Hm."}], "encrypted_content": "SIGNED"}


def talk(shop, server, kind, *responses, turns=()):
    shop.edit("casewright.toml", 'kind = "openai"', f'kind = "{kind}"')
    shop.apply([{"id": "a", "input": "go", "turns": [{"user": one} for one in turns]}])
    server.answer = lambda call: responses[len(server.calls) - 1]
    [trial] = trials_of(shop)
    assert not [path for path in shop.root.rglob("*.jsonl") if "SIGNED" in path.read_text()]
    return trial, server.calls[-1].body


def response(*items, **more):
    usage = {"input_tokens": 10, "output_tokens": 5}
    return Raw({"status": "completed", "error": None, "output": list(items), "usage": usage, **more})


def text(words, **more):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": words}], **more}


def test_chat_calls_get_ids_of_their_own_and_go_back_valid_with_their_thoughts(shop, server):
    find = {"name": "find_order", "arguments": '{"number": 7}'}
    calls = [
        {"id": "x", "function": find, "extra_content": {"google": "SIGNED"}},
        {"id": "x", "function": find | {"arguments": '{"num'}},
        {"function": find},
    ]
    first = completion(None, "tool_calls", tool_calls=calls, reasoning_details=["SIGNED"])
    _, body = talk(shop, server, "openai", first, "done")
    _, own, *results = body["messages"]
    assert [one["id"] for one in own["tool_calls"]] == ["x", "call00001", "call00002"]
    assert [one["tool_call_id"] for one in results] == ["x", "call00001", "call00002"]
    assert own["reasoning_details"] == ["SIGNED"] and own["tool_calls"][0]["extra_content"] == {"google": "SIGNED"}
    assert own["tool_calls"][1]["function"]["arguments"] == '{"invalid_arguments": "{\\"num"}'


def test_anthropic_gets_its_blocks_back_and_its_own_tools_are_not_run_here(shop, server):
    use = {"type": "tool_use", "id": "t", "name": "find_order", "input": {"number": 7}}
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "q"}}
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": [{"encrypted_content": "SIGNED"}]}
    first = message(THINKING, {"type": "text", "text": ""}, search, found, use, use, stop_reason="tool_use")
    trial, body = talk(shop, server, "anthropic", first, message(), "done", turns=["more"])
    _, own, results, more = body["messages"]
    assert own["content"] == [THINKING, search, found, use, use | {"id": "call00001"}]
    assert [one["tool_use_id"] for one in results["content"]] == ["t", "call00001"] and more["content"] == "more"
    assert [call["name"] for call in trial["tool_calls"]] == ["web_search", "find_order", "find_order"]


def test_responses_gets_its_items_back(shop, server):
    call = {"type": "function_call", "id": "fc", "call_id": "c", "name": "find_order", "arguments": '{"number": 7}'}
    items = [REASONING, {"type": "web_search_call", "id": "ws", "status": "completed"}, call]
    final = [text("Wait.", phase="commentary"), text("Open.", phase="final_answer")]
    answers = response(*items), response(*final), response(*final)
    trial, body = talk(shop, server, "openai-responses", *answers, turns=["more"])
    result = {"type": "function_call_output", "call_id": "c", "output": '{"status": "open"}'}
    user = [{"role": "user", "content": one} for one in ("go", "more")]
    assert body["input"] == [user[0], *items, result, *final, user[1]] and server.calls[0].path == "/v1/responses"
    assert picked(body["tools"][0], "type", "strict") == ["function", False]
    assert picked(trial, "output", "cost") == ["Open.", 0.06]


def test_a_response_that_ran_out_of_tokens_is_truncated(shop, server):
    short = response(REASONING, status="incomplete", incomplete_details={"reason": "max_output_tokens"})
    assert talk(shop, server, "openai-responses", short)[0]["truncated"]


@pytest.mark.parametrize(
    ("name", "variable", "path", "is_priced"),
    [
        ("openai/gpt-4o-mini", "OPENAI_BASE_URL", "/v1/chat/completions", True),
        ("anthropic/claude-sonnet-4-5", "ANTHROPIC_BASE_URL", "/v1/messages", True),
        ("openai/of/our-own", "OPENAI_BASE_URL", "/v1/chat/completions", False),
        ("ollama/gpt-4o:8b", "OLLAMA_HOST", "/v1/chat/completions", False),
    ],
)
def test_a_providers_model_needs_no_settings(here, server, monkeypatch, name, variable, path, is_priced):
    provider, _, model = name.partition("/")
    monkeypatch.setenv(variable, f"127.0.0.1:{server.server_port}" if provider == "ollama" else server.url)
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "sesame")
    here.apply([{"id": "a", "input": "go", "user": {"goal": "Stop.", "max_turns": 2}, "rubric": ["Is kind."]}])
    summary = here.json("run", "--target", name, "--user", name, "--judge", name, code=None)
    assert len(server.calls) >= 4 and {(call.path, call.body["model"]) for call in server.calls} == {(path, model)}
    assert all("sesame" in str(call.headers) for call in server.calls) and bool(summary["cost"]) == is_priced


def test_the_users_own_prices_win(here, server):
    here.apply([{"id": "a", "input": "go"}])
    here.model("own", server, model="gpt-4o-mini", priced_as="openai", prices={"input": 1000, "output": 0})
    here.model("listed", server, model="gpt-4o-mini", priced_as="openai")
    assert here.json("run", "--target", "own")["cost"] == 0.01
    assert 0 < here.json("run", "--target", "listed", "--no-cache", "--max-cost", 1)["cost"] < 0.001
