"""Providers that are models behind one of the APIs that we speak."""

import ipaddress
import os
import re
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from casewright.files.formats.documents import texts_in, with_texts
from casewright.promptfoo.providers.provider import VARIABLE, Provider
from casewright.promptfoo.references import NotCarriedError, is_file


class Service(NamedTuple):
    address: str
    key: str
    address_variables: tuple[str, ...] = ()


GEMINI = Service("https://generativelanguage.googleapis.com", "GOOGLE_API_KEY", ("GOOGLE_API_BASE_URL",))
AZURE = Service("", "AZURE_API_KEY", ("AZURE_API_BASE_URL", "AZURE_OPENAI_API_BASE_URL", "AZURE_OPENAI_BASE_URL"))
SERVICES = {
    "openai": Service("https://api.openai.com/v1", "OPENAI_API_KEY", ("OPENAI_API_BASE_URL", "OPENAI_BASE_URL")),
    "anthropic": Service("https://api.anthropic.com", "ANTHROPIC_API_KEY", ("ANTHROPIC_BASE_URL",)),
    "azure": AZURE,
    "azureopenai": AZURE,
    "google": GEMINI,
    "ollama": Service("http://127.0.0.1:11434", "OLLAMA_API_KEY", ("OLLAMA_BASE_URL",)),
    "openrouter": Service("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "groq": Service("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "deepseek": Service("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "togetherai": Service("https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    "litellm": Service("http://127.0.0.1:4000", "LITELLM_API_KEY", ("LITELLM_API_BASE",)),
}
OTHER_KEYS = {"GOOGLE_API_KEY": "GEMINI_API_KEY", "AZURE_API_KEY": "AZURE_OPENAI_API_KEY"}
MODES = ("chat", "messages", "responses", "completion", "embedding", "embeddings")
NOT_CHATS = ("assistant", "image", "video", "realtime", "moderation", "transcription", "agents", "live", "chatkit")
PARAMS = (
    *("temperature", "top_p", "top_k", "seed", "stop", "stop_sequences", "presence_penalty", "frequency_penalty"),
    *("max_tokens", "max_completion_tokens", "max_output_tokens", "reasoning", "reasoning_effort", "thinking"),
    *("tools", "tool_choice", "functions", "function_call", "parallel_tool_calls", "response_format", "verbosity"),
    *("user", "metadata", "store", "service_tier", "instructions", "logit_bias", "provider", "models", "transforms"),
)
SPELLINGS = {"maxOutputTokens": "max_tokens", "num_predict": "max_tokens", "topP": "top_p", "stopSequences": "stop"}
AZURE_VERSION = "2024-12-01-preview"
USUAL_MAX_TOKENS = 1024
_REASONS = re.compile(r"(?:^|/)(?:o\d|gpt-[5-9])")


def model_target(provider: Provider) -> dict[str, Any]:
    family, _, model = provider.filled(provider.id).partition(":")
    mode, _, rest = model.partition(":")
    mode, model = (mode, rest) if mode in (*MODES, *NOT_CHATS) else ("", model)
    if mode in NOT_CHATS or (mode == "completion" and family not in ("ollama", "anthropic")):
        raise NotCarriedError(f"no target speaks its {mode} API")
    config = provider.config
    model = model or config.pop("model", "")
    kind = "anthropic" if family == "anthropic" else "openai-responses" if mode == "responses" else "openai"
    address, is_chosen_by_file = _address(provider, SERVICES[family])
    target: dict[str, Any] = {"kind": kind, "model": model, "base_url": _endpoint(provider, family, address, model)}
    target["api_key_env"] = _key(provider, SERVICES[family], address, is_chosen_by_file)
    target["headers"] = provider.headers(config.pop("headers", None))
    if organization := config.pop("organization", None):
        target["headers"]["OpenAI-Organization"] = provider.filled(str(organization))
    if SERVICES[family] is AZURE and target["api_key_env"] and ".azure.com" not in address:
        target["headers"]["api-key"] = f"${target.pop('api_key_env')}"
    if family in ("openai", "anthropic") and address != SERVICES[family].address:
        target["priced_as"] = family
    cost = config.pop("cost", None)
    prices = {side: config.pop(f"{side}Cost", cost) for side in ("input", "output")}
    if all(isinstance(one, int | float) for one in prices.values()):
        target["prices"] = {side: one * 1_000_000 for side, one in prices.items()}
    target["retries"] = config.pop("maxRetries", None)
    if not mode.startswith("embedding"):
        target["params"] = _params(provider, family, kind, model)
    return target


def _address(provider: Provider, service: Service) -> tuple[str, bool]:
    """And whether the configuration chose it, rather than the user's environment."""
    host, url = provider.config.pop("apiHost", None), provider.config.pop("apiBaseUrl", None)
    if host:
        url = host if "://" in str(host) else f"https://{host}" + "/v1" * (service is SERVICES["openai"])
    if url:
        return provider.filled(str(url)).rstrip("/"), True
    for name in service.address_variables:
        if found := provider.setting(name):
            return found.rstrip("/"), name in provider.env
    if service is AZURE and (host := provider.setting("AZURE_API_HOST")):
        return f"https://{host.removeprefix('https://')}", "AZURE_API_HOST" in provider.env
    if not service.address:
        raise NotCarriedError("it has no apiHost")
    return service.address, False


def _endpoint(provider: Provider, family: str, address: str, model: str) -> str:
    if SERVICES[family] is AZURE:
        version = provider.filled(str(provider.config.pop("apiVersion", AZURE_VERSION)))
        if ":responses:" in provider.id:
            return f"{address}/openai/v1"
        return f"{address}/openai/deployments/{model}?api-version={version}"
    if family == "google":
        return f"{address}/v1beta/openai"
    return f"{address.removesuffix('/v1')}/v1" if family == "ollama" else address


def _is_local(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _key(provider: Provider, service: Service, address: str, is_chosen_by_file: bool) -> str | None:
    """The variable that holds it. A service's usual key is not sent to a host that only the configuration names."""
    config, usual = provider.config, service.key
    written, variable = config.pop("apiKey", None), config.pop("apiKeyEnvar", None)
    config.pop("apiKeyRequired", None)
    written = written or provider.env.get(variable or usual)
    if named := VARIABLE.fullmatch(str(written)):
        return named[1] or named[2]
    if variable and not written:
        return str(variable)
    usual = other if os.environ.get(other := OTHER_KEYS.get(usual, usual)) and not os.environ.get(usual) else usual
    is_its_own = address == service.address or (service is AZURE and address.endswith(".azure.com"))
    if written and _is_local(address):
        provider.notes.append(
            f"The key of {provider.name} was not copied. If its server needs one, put it in the variable {usual}, "
            f'and add api_key_env = "{usual}" under [targets.{provider.name}] in casewright.toml.'
        )
        return None
    if written and not is_its_own:
        return provider.variable_for("key")
    if written:
        provider.notes.append(f"The key of {provider.name} was not copied. Put it in the variable {usual}.")
    if is_its_own and not _is_local(address):
        return usual
    if is_chosen_by_file and not _is_local(address):
        provider.notes.append(f"{provider.name} is sent no key. To send one to {address}, set its api_key_env.")
    return usual if not is_chosen_by_file and os.environ.get(usual) else None


def _params(provider: Provider, family: str, kind: str, model: str) -> dict[str, Any]:
    config = provider.config
    config |= config.pop("generationConfig", None) or {}
    if family == "google" and "topK" in config:
        config["top_k"] = config.pop("topK")
    params = {SPELLINGS.get(key, key): config.pop(key) for key in (*PARAMS, *SPELLINGS) if key in config}
    if config.pop("responseMimeType", None) == "application/json" or config.pop("format", None) == "json":
        params["response_format"] = {"type": "json_object"}
    limit = "max_output_tokens" if kind == "openai-responses" else "max_tokens"
    if _REASONS.search(model) or config.pop("isReasoningModel", None):
        params = {key: one for key, one in params.items() if key not in ("temperature", "max_tokens")}
    elif not config.pop("omitDefaults", None) and family not in ("ollama", "google") and "thinking" not in params:
        # promptfoo sends these unless it is told otherwise, and the answers depend on them.
        params = {"temperature": 0, limit: USUAL_MAX_TOKENS} | params
    params |= (config.pop("passthrough", None) or {}) | (config.pop("extra_body", None) or {})
    params = with_texts(provider.files.loaded(params), provider.filled)
    if isinstance(params.get("tools"), list):
        params["tools"] = [one for each in params["tools"] for one in (each if isinstance(each, list) else [each])]
    if kind == "openai-responses" and isinstance(form := params.pop("response_format", None), dict):
        params["text"] = {"format": {"type": form.get("type")} | form.get("json_schema", form)}
    for text in texts_in(params):
        if is_file(text) or "{{" in text:
            raise NotCarriedError(f"its parameter {text} is worked out anew for each test")
    return {key: one for key, one in params.items() if one is not None}
