"""Targets that need no settings, such as `openai/MODEL`. The providers' usual variables say the rest."""

import os
from typing import Any
from urllib.parse import urlsplit

OLLAMA_PORT = 11434
FORMS = "openai/MODEL, anthropic/MODEL or ollama/MODEL"
VARIABLES = {
    "openai": ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"),
    "ollama": ("OLLAMA_HOST",),
}


def shorthand(name: str) -> dict[str, Any] | None:
    """The table of casewright.toml that a name stands for, if it stands for one."""
    provider, _, model = name.partition("/")
    table: dict[str, Any]
    match provider if model.strip() and "," not in model else None:
        case "openai" | "openai-responses":
            headers = _given({"OpenAI-Organization": "$OPENAI_ORG_ID", "OpenAI-Project": "$OPENAI_PROJECT_ID"})
            table = {"kind": provider, "base_url": _value("OPENAI_BASE_URL"), "headers": headers, "priced_as": "openai"}
        case "anthropic":
            headers = {} if _value("ANTHROPIC_API_KEY") else _given({"Authorization": "Bearer $ANTHROPIC_AUTH_TOKEN"})
            base_url = _value("ANTHROPIC_BASE_URL")
            table = {"kind": provider, "base_url": base_url, "headers": headers, "priced_as": provider}
        case "ollama":
            table = {"kind": "openai", "base_url": _ollama_url(_value("OLLAMA_HOST") or "127.0.0.1")}
        case _:
            return None
    key = f"{provider.partition('-')[0].upper()}_API_KEY"
    return table | {"model": model, "api_key_env": key if _value(key) else None}


def providers_set_up() -> dict[str, str]:
    """Each provider that the environment says something of, with the first variable that does."""
    found = {provider: next(filter(_value, names), None) for provider, names in VARIABLES.items()}
    return {provider: variable for provider, variable in found.items() if variable}


def _value(variable: str) -> str | None:
    return os.environ.get(variable, "").strip() or None


def _given(headers: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in headers.items() if _value(text.partition("$")[2])}


def _ollama_url(host: str) -> str:
    """As Ollama reads it: its own port is the default only where there is no scheme."""
    if "://" not in host:
        address = urlsplit(f"http://{'127.0.0.1' * host.startswith(':')}{host}")
        has_port = ":" in address.netloc.rpartition("]")[2]
        host = address._replace(netloc=address.netloc if has_port else f"{address.netloc}:{OLLAMA_PORT}").geturl()
    return f"{host.rstrip('/').removesuffix('/v1')}/v1"
