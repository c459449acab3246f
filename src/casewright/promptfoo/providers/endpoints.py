"""The HTTP provider, as an `http` target."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any
from urllib.parse import quote

from casewright.base.secrets import secrets_among
from casewright.files.formats.documents import texts_in, with_texts
from casewright.promptfoo.providers.provider import Provider
from casewright.promptfoo.references import NotCarriedError, table
from casewright.targets.prompts import PLACEHOLDER

_PATH = re.compile(r"""\s*json((?:\??\.(?!length\b)[A-Za-z_]\w*|\[\d+\]|\[["'][\w -]+["']\])*)\s*;?\s*""")
_DUMPED = re.compile(r"\{\{\s*(\w+)\s*\|\s*dump\s*(?:\|\s*safe\s*)?\}\}")
_ESCAPED = re.compile(r"\{\{\s*(\w+)\s*\|\s*(?:urlencode|safe)\s*\}\}")
OWN_NAMES = ("input", "messages", "case", "trial", "session")
"""A target fills these itself, so a variable with such a name is asked for as `vars.NAME`."""
NEEDED = ("request", "transformRequest", "auth", "signatureAuth", "tls", "multipart", "session", "sessionParser")


def http_target(provider: Provider) -> tuple[dict[str, Any], str | None]:
    """And the JavaScript that finds the answer, where a path cannot."""
    config = provider.config
    if (auth := table(config.get("auth"), "auth", provider.files.config)).get("type") == "bearer":
        config["headers"] = {**(config.get("headers") or {}), "Authorization": f"Bearer {auth.get('token')}"}
        del config["auth"]
    for key in (key for key in (*NEEDED, "validateStatus") if config.get(key)):
        raise NotCarriedError(f"an http target has nothing like its `{key}`")
    url = provider.filled(str(config.pop("url", provider.id)))
    for name, value in table(config.pop("queryParams", None), "queryParams", provider.files.config).items():
        parts = re.split(r"(\{\{.*?\}\})", provider.filled(str(value)))
        text = "".join(part if part.startswith("{{") else quote(part, safe="") for part in parts)
        url += f"{'&' if '?' in url else '?'}{quote(name)}={text}"
    headers = provider.headers(config.pop("headers", None))
    kind = next((headers.pop(name) for name in list(headers) if name.lower() == "content-type"), "json")
    body = _body(provider, provider.files.loaded(config.pop("body", None)))
    if body is not None and "json" not in kind:
        raise NotCarriedError(f"its body is {kind}, and an http target sends JSON")
    if place := next(chain(_keys_in_address(url), _keys_in(body, "body")), None):
        raise NotCarriedError(
            f"there is a key in its {place}. Move it to a header, as {{{{env.NAME}}}}. If the API takes it nowhere "
            "else, call the API from a `command` target that reads the key from a variable"
        )
    request = with_texts({"url": url, "headers": headers, "body": body}, _placeholders)
    if True in provider.takes_chats:
        if False in provider.takes_chats or "{{prompt}}" not in texts_in(request["body"]):
            raise NotCarriedError("a chat prompt can be sent only as a whole field of its body, and not beside texts")
        request["body"] = with_texts(request["body"], lambda text: "{{messages}}" if text == "{{prompt}}" else text)
    method = str(config.pop("method", "GET" if body is None else "POST")).upper()
    target = {"kind": "http", "method": method, **request, "retries": config.pop("maxRetries", None), "reply": "$"}
    transform = config.pop("transformResponse", None) or config.pop("responseParser", None)
    if transform and (path := _PATH.fullmatch(str(transform))):
        return target | {"reply": path[1].replace("?.", ".").replace("'", '"').removeprefix(".") or "$"}, None
    return target, None if transform in (None, "text") else str(transform)


def _keys_in_address(url: str) -> Iterator[str]:
    for key in secrets_among({"url": url}):
        named = re.search(rf"[?&]([^=&]+)={re.escape(key)}", url)
        yield f"address's `{named[1]}`" if named else "address"


def _keys_in(value: Any, path: str) -> Iterator[str]:
    """The fields that hold one, innermost first."""
    for name, one in value.items() if isinstance(value, dict) else ():
        yield from _keys_in(one, f"{path}.{name}")
    if any(secrets_among(value, path.rpartition(".")[2])):
        yield path


def _body(provider: Provider, body: Any) -> Any:
    if isinstance(body, str):
        try:
            body = json.loads(_DUMPED.sub(r'"{{\1}}"', body))
        except ValueError:
            raise NotCarriedError("its body is not JSON until it is filled") from None
    return with_texts(body, provider.filled)


def _placeholders(text: str) -> str:
    text = _ESCAPED.sub(r"{{\1}}", text)
    if re.search(r"\{\{|\{%", PLACEHOLDER.sub(lambda found: "" if found[1].isidentifier() else found[0], text)):
        raise NotCarriedError(f"its request has {text}, and an http target fills only plain names")
    return PLACEHOLDER.sub(lambda found: "{{" + "vars." * (found[1] in OWN_NAMES) + found[1] + "}}", text)
