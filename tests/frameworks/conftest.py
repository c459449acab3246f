"""Tests with the real agent frameworks, which are installed for another Python and are no dependency of ours."""

import os

import pytest


@pytest.fixture
def frameworks(server, monkeypatch):
    """That Python. Whatever it starts calls the mock server, and exports nothing to any maker."""
    python = os.environ.get("CASEWRIGHT_TEST_FRAMEWORKS_PYTHON")
    if not python:
        pytest.skip("CASEWRIGHT_TEST_FRAMEWORKS_PYTHON names no Python with the agent frameworks")
    for name in list(os.environ):
        if name.startswith(("LANGSMITH_", "LANGCHAIN_", "LOGFIRE_", "OTEL_")):
            monkeypatch.delenv(name)
    variables = {
        "OPENAI_BASE_URL": server.url,
        "OPENAI_API_BASE": server.url,
        "OPENAI_API_KEY": "a-key-for-the-mock",
        "ANTHROPIC_BASE_URL": server.url.removesuffix("/v1"),
        "ANTHROPIC_API_KEY": "a-key-for-the-mock",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
        "LOGFIRE_SEND_TO_LOGFIRE": "false",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return python
