"""The models that a server offers."""

import asyncio
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from casewright.base.errors import UsageError
from casewright.targets.keys import Keys
from casewright.targets.models.endpoint import Endpoint, Outgoing
from casewright.targets.models.model import ModelTarget
from casewright.targets.models.settings import ModelSettings
from casewright.targets.protocol import VoidError

SECONDS_TO_ANSWER = 5
LONGEST_PAGE = 1000
"""Anthropic lists 20 unless it is asked for more."""
REMEDY = "Check the server's address and key, or type the model's name."


def served_models(settings: ModelSettings, folder: Path) -> list[str]:
    """Asked once, at the address and with the key that the target's calls would have."""
    settings = settings.replace(timeout=SECONDS_TO_ANSWER, retries=0)
    target = settings.open(folder)
    assert isinstance(target, ModelTarget)
    address, keys, variable = urlsplit(settings.base_url or target.OWN_URL), Keys(), target.settings.api_key_env
    headers = target.headers(keys.read(variable) if variable else None) | keys.filled(settings.headers)
    base = target.path(address.path.rstrip("/")).removesuffix(target.path("").removeprefix("/v1"))
    query = address.query or (f"limit={LONGEST_PAGE}" if settings.kind == "anthropic" else "")
    url = address._replace(path=f"{base}/models", query=query).geturl()

    async def ask() -> Any:
        endpoint = Endpoint(target.settings, url, headers, keys)
        try:
            return (await endpoint.send(Outgoing("GET", url, headers, None)))[0]
        finally:
            await endpoint.close()

    try:
        answer = asyncio.run(ask())
    except (VoidError, UsageError) as error:
        cause = error.cause if isinstance(error, UsageError) else str(error)
        raise UsageError(f"did not list its models: {cause}", place=url, remedy=REMEDY) from None
    match answer:
        case {"data": [*listed]} if all(isinstance(one, dict) and isinstance(one.get("id"), str) for one in listed):
            return sorted({one["id"] for one in listed})
        case {"data": None}:  # Ollama, before any model is pulled.
            return []
    raise UsageError("answered with something other than a list of models", place=url, remedy=REMEDY)
