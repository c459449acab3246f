"""Telling whether Ollama gave its model the whole prompt.

It drops the oldest messages that do not fit the context, then the start of what is left, and says nothing. Its
compatible APIs cannot turn that off. But the tokens that it counts are those that it kept, so words that are added
to the oldest message raise the count only if nothing was cut.
"""

from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from casewright.conversations.conversation import Usage
from casewright.targets.models.shorthands import OLLAMA_PORT
from casewright.targets.protocol import Request, VoidError

SURELY_FITS = 1000
"""Bytes of a request. A token has at least one, and Ollama's smallest default context has twice as many."""
PADDING = "and so on"
LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


def may_cut_prompts(url: str, answer: dict[str, Any]) -> bool:
    """Its cloud's models are not run by that code, and there a second call would be paid for."""
    address = urlsplit(url)
    is_ollama = answer.get("system_fingerprint") == "fp_ollama" or address.port == OLLAMA_PORT
    is_cloud = address.hostname == "ollama.com" or str(answer.get("model")).endswith((":cloud", "-cloud"))
    return is_ollama and not is_cloud


def padded(request: Request) -> Request:
    """System messages are never dropped, so they would show nothing."""
    messages = list(request.messages)
    oldest = next((index for index, one in enumerate(messages) if one.role not in ("system", "developer")), 0)
    messages[oldest] = messages[oldest].replace(content=(*messages[oldest].parts, PADDING))
    return replace(request, messages=messages)


def for_one_token(body: dict[str, Any]) -> dict[str, Any]:
    limit = "max_tokens" if "messages" in body else "max_output_tokens"
    return {key: value for key, value in body.items() if key not in LIMITS} | {limit: 1}


def require_whole_prompt(usage: Usage | None, of_padded: Usage | None) -> None:
    if not (usage and usage.input_tokens and of_padded):
        raise VoidError("Ollama counted no tokens, so it may have cut the prompt. Upgrade Ollama, and resume", usage)
    if of_padded.input_tokens <= usage.input_tokens:
        raise VoidError(
            f"the prompt does not fit the model's context, and Ollama kept only {usage.input_tokens:,} tokens of it. "
            "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or raise the model's num_ctx, and resume",
            usage,
        )
