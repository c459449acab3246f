"""Tokens and costs agree with the response. The expected costs are worked out from the list's own prices."""

from datetime import UTC, datetime

import genai_prices
import pytest

from tests.model_server import Raw, completion, message
from tests.support import picked

CHAT = {"prompt_tokens": 100_000, "completion_tokens": 20_000}
MESSAGES = {"input_tokens": 100_000, "output_tokens": 20_000}
HIDDEN = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 2120}
THOUGHT = {"completion_tokens_details": {"reasoning_tokens": 2000}}
SAID = {"type": "message", "content": [{"type": "output_text", "text": "yes"}]}


def listed(model, context=None, **counts):
    counts = {"input_tokens": 100_000, "output_tokens": 20_000} | counts
    usage, now = genai_prices.Usage(**counts), datetime.now(UTC)
    return float(genai_prices.calc_price(usage, model, price_context=context, genai_request_timestamp=now).total_price)


def run(here, server, body, *flags, **settings):
    here.apply([{"id": "a", "input": "q"}])
    here.model("m", server, **settings)
    server.answer = lambda call: Raw(body)
    return here.json("run", *flags, code=None)


@pytest.mark.parametrize(
    "usage",
    [
        HIDDEN,
        HIDDEN | THOUGHT,
        HIDDEN | {"reasoning_tokens": 2000, "total_tokens": 120},
        HIDDEN | THOUGHT | {"completion_tokens": 2020},
    ],
)
@pytest.mark.parametrize("is_listed", [False, True])
def test_reasoning_is_counted_once_wherever_it_shows(here, server, usage, is_listed):
    settings = {"model": "gpt-5", "priced_as": "openai"} if is_listed else {"prices": {"input": 1, "output": 10}}
    cost = listed("gpt-5", input_tokens=100, output_tokens=2020) if is_listed else 0.0203
    summary = run(here, server, completion("yes").body | {"usage": usage}, **settings)
    assert picked(summary, "input_tokens", "output_tokens", "cost") == [100, 2020, pytest.approx(cost, abs=1e-6)]


@pytest.mark.parametrize(
    ("kind", "model", "more", "context", "counts"),
    [
        ("openai", "gpt-5", {"usage": CHAT, "service_tier": "flex"}, {"service_tier": "flex"}, {}),
        ("openai", "gpt-5", {"usage": CHAT, "service_tier": "priority"}, {"service_tier": "priority"}, {}),
        (
            "openai",
            "gpt-audio",
            {"usage": CHAT | {"prompt_tokens_details": {"audio_tokens": 90_000, "cached_tokens": 5000}}},
            None,
            {"input_audio_tokens": 90_000, "cache_read_tokens": 5000, "cache_audio_read_tokens": 0},
        ),
        (
            "anthropic",
            "claude-sonnet-4-5",
            {"usage": MESSAGES | {"server_tool_use": {"web_search_requests": 3}}},
            None,
            {"web_searches": 3},
        ),
        (
            "anthropic",
            "claude-sonnet-4-5",
            {
                "usage": MESSAGES
                | {"input_tokens": 0, "cache_creation_input_tokens": 100_000}
                | {"cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 100_000}}
            },
            None,
            {"cache_write_tokens": 100_000, "cache_write_1h_tokens": 100_000},
        ),
        (
            "openai-responses",
            "gpt-5",
            {
                "usage": MESSAGES,
                "output": [
                    {"type": "web_search_call", "id": "1", "action": {"type": "search", "query": "q"}},
                    {"type": "web_search_call", "id": "2", "action": {"type": "open_page", "url": "u"}},
                    SAID,
                ],
            },
            None,
            {"web_searches": 1},
        ),
    ],
)
def test_all_that_is_billed_is_in_the_cost(here, server, kind, model, more, context, counts):
    body = (message({"type": "text", "text": "yes"}) if kind == "anthropic" else completion("yes")).body | more
    summary = run(here, server, body, kind=kind, model=model, priced_as=kind.partition("-")[0])
    assert summary["cost"] == pytest.approx(listed(model, context, **counts)) != listed(model)


def test_parts_that_exceed_their_whole_are_priced_as_plain_tokens(here, server):
    body = completion("yes").body | {"usage": CHAT | {"prompt_tokens_details": {"audio_tokens": 900_000}}}
    assert run(here, server, body, model="gpt-audio", priced_as="openai")["cost"] == pytest.approx(listed("gpt-audio"))
