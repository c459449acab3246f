"""Tools that the provider runs itself, within one answer."""

import pytest

from tests.agents.conftest import trials_of
from tests.agents.test_provider_formats import response, talk, text
from tests.model_server import Raw, completion, message
from tests.support import picked

DOUBT = "I'll check whether it is Sydney."
SEARCH = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "capital"}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
SEARCHED = {"type": "web_search_call", "id": "s", "status": "completed"}


def block(words):
    return {"type": "text", "text": words}


def said(trial):
    return [one["content"] for one in trial["messages"] if one["role"] == "assistant"]


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        ("anthropic", message(block(DOUBT), SEARCH, FOUND, block("Can"), block("berra"))),
        ("openai-responses", response(text(DOUBT), SEARCHED, text("Canberra"))),
    ],
)
def test_what_is_said_before_a_server_tool_is_a_step_and_not_the_answer(shop, server, kind, answer):
    trial, _ = talk(shop, server, kind, answer)
    assert trial["output"] == "Canberra" and said(trial) == [DOUBT, "Canberra"]
    assert [call["name"] for call in trial["tool_calls"]] == ["web_search"]


def test_with_nothing_after_a_server_tool_there_is_no_answer(shop, server):
    trial, _ = talk(shop, server, "anthropic", message(block(DOUBT), SEARCH, FOUND))
    assert not trial["output"] and DOUBT in said(trial)


def test_a_paused_turn_goes_on_and_every_request_is_paid_for(shop, server):
    paused = message(block(DOUBT), block(""), SEARCH, stop_reason="pause_turn").body | {"container": {"id": "box"}}
    trial, body = talk(shop, server, "anthropic", Raw(paused), message(FOUND, block("Canberra")))
    assert body["messages"][1:] == [{"role": "assistant", "content": [block(DOUBT), SEARCH]}]
    assert body["container"] == "box" and body["tools"] == server.calls[0].body["tools"]
    assert picked(trial, "output", "cost") == ["Canberra", 0.04] and not trial.get("truncated")
    assert [call["name"] for call in trial["tool_calls"]] == ["web_search"]


def test_a_turn_that_is_paused_for_ever_is_truncated(shop, server):
    pauses = [message(SEARCH | {"id": f"s{n}"}, stop_reason="pause_turn") for n in range(20)]
    trial, _ = talk(shop, server, "anthropic", *pauses)
    assert trial["truncated"] and len(server.calls) == len(trial["tool_calls"]) == 11


def test_an_outage_after_a_pause_voids_the_trial_and_counts_against_the_budget(shop, server):
    shop.edit("casewright.toml", 'kind = "openai"', 'kind = "anthropic"')
    shop.apply([{"id": one, "input": "go"} for one in "ab"])
    answers = [message(block(DOUBT), SEARCH, stop_reason="pause_turn"), Raw({"error": "down"}, status=500)]
    server.answer = lambda call: answers[min(len(server.calls), 2) - 1]
    [trial] = trials_of(shop, "--max-cost", "0.02", "--concurrency", "1", code=None)
    assert trial["outcome"] == "void" and len(server.calls) == 2


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        ("anthropic", message({"type": "teleport_use", "id": "t"}, block("Done."))),
        ("openai-responses", response({"type": "teleport_use", "id": "t"}, text("Done."))),
        ("openai", completion([{"type": "teleport_use", "id": "t"}, block("Done.")])),
    ],
)
def test_a_part_that_may_be_a_call_never_lets_a_check_on_calls_pass(shop, server, kind, answer):
    shop.apply([{"id": "a", "input": "go", "checks": [{"type": "not_called", "value": "cancel"}]}])
    shop.edit("casewright.toml", 'kind = "openai"', f'kind = "{kind}"')
    server.answer = lambda call: answer
    [trial] = trials_of(shop, code=None)
    assert trial["output"] == "Done." and trial["outcome"] == "ungraded"
    assert "could not be read (teleport_use)" in shop.run("runs", "show", "r", "a").out
