"""Filling an address, headers and a body so that a case's text can never become part of their syntax."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlsplit

from casewright.files.formats.documents import as_text
from casewright.targets.prompts import PLACEHOLDER, fill, placeholders

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_URL_SYNTAX = "%/:?&=@+,;$!*'()[]"


def filled_body(template: Any, values: Mapping[str, Any], place: str) -> Any:
    """A placeholder that stands alone keeps its value's type, so that `{{messages}}` is a list."""
    if isinstance(template, dict):
        return {key: filled_body(one, values, place) for key, one in template.items()}
    if isinstance(template, list):
        return [filled_body(one, values, place) for one in template]
    if not isinstance(template, str):
        return template
    alone = PLACEHOLDER.fullmatch(template)
    return values[alone[1]] if alone and alone[1] in values else fill(template, _texts(template, values), place)


def filled_url(template: str, values: Mapping[str, Any], place: str) -> str:
    texts = {name: quote(text, safe="") for name, text in _texts(template, values).items()}
    # Dots alone would step through the path.
    texts = {name: text if text.strip(".") else text.replace(".", "%2E") for name, text in texts.items()}
    url = urlsplit(fill(template, texts, place))
    return url._replace(path=quote(url.path, _URL_SYNTAX), query=quote(url.query, _URL_SYNTAX)).geturl()


def filled_header(template: str, values: Mapping[str, Any], place: str) -> str:
    return _CONTROL.sub(lambda found: quote(found[0]), fill(template, _texts(template, values), place))


def _texts(template: str, values: Mapping[str, Any]) -> dict[str, str]:
    """Every name is kept, for the message that lists them."""
    used = placeholders(template)
    return {name: as_text(value) if name in used and value is not None else "" for name, value in values.items()}
