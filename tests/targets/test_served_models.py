"""Asking a server which models it has."""

import pytest

from casewright.operations.context import Context
from casewright.operations.guide.arms import ArmSteps
from tests.model_server import Raw

LISTED = Raw({"data": [{"id": "small"}, {"id": "large"}]})


def test_a_url_a_target_and_a_provider_are_asked_with_their_own_keys(here, server, monkeypatch):
    server.models = LISTED
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-alone")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "for-anthropic")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    here.model("m", server)
    for name in (server.url, "m", "anthropic"):
        assert here.json("targets", "models", name) == ["large", "small"]
    assert [one.path for one in server.listings] == ["/v1/models", "/v1/models", "/v1/models?limit=1000"]
    assert [one.headers.get("x-api-key") for one in server.listings] == [None, None, "for-anthropic"]
    assert "for-openai-alone" not in str(server.listings)


@pytest.mark.parametrize("answer", [Raw({}, 404), Raw({}, 500), Raw(b"<html>"), Raw({"data": [1]}), Raw({"a": 1})])
def test_a_server_that_lists_nothing_is_asked_once_and_named(here, server, answer):
    server.models = answer
    said = here.run("targets", "models", server.url, code=2).err
    assert (server.url in said, "type the model's name" in said, len(server.listings)) == (True, True, 1)


def test_the_guide_lists_them_once_the_server_is_chosen(here, server, monkeypatch):
    server.models = LISTED
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    step = ArmSteps(Context(here.root), lambda setup: setup).ask_for_target()
    assert not server.listings
    assert list(step.answer("1").options) == ["large", "small", "Go back"]
