"""Telling an error from an answer, where a target gave one as if all had gone well.

What stands under `output`, or where an endpoint's `reply` points, is the answer whatever it looks like.
"""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from casewright.base.text import one_line
from casewright.files.formats.documents import as_text
from casewright.targets.outages import failure_of_text, raise_if_void

REMEDY = 'if that is the answer, give it as {"output": ...} in JSON'

# The content type cannot tell, since many frameworks call any text HTML.
_PAGE = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*|(?><!--.*?-->)\s*)*+<(?:!doctype\s+html|html|head|body|title|h1)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
# PHP prints this after whatever the script had already sent.
_PHP_ERROR = re.compile(r"<b>(?:Fatal|Parse|Recoverable fatal) error</b>:")
_STREAM = re.compile(r'\s*(?:(?:data|event|id|retry)?:|[0-9a-k]:["{\[]|\{)')
_ERROR_EVENT = re.compile(r'event: ?error\s*$|3:"')  # The second is the AI SDK's.
_MARKS = ("error", "response.failed")


def raise_if_error(
    answer: Any, path: Sequence[str | int] = (), *, may_be_page: bool = False, masked: Callable[[str], str] = str
) -> None:
    """Of text or JSON from an application. It has crashed, unless its error names an outage."""
    if isinstance(answer, str) and not may_be_page and is_page(answer):
        what, said = "a web page", masked(answer)
    elif error := error_in(answer, path):
        what, said = "an error", masked(as_text(error))
    else:
        raise_if_void(_json_in(answer) if isinstance(answer, str) else answer)
        return
    if isinstance(answer, dict):
        raise_if_void(answer)
    raise failure_of_text(f"it gave {what}, not an answer: {one_line(said, 200)} ({REMEDY})", said)


def is_page(text: str) -> bool:
    return bool(_PAGE.match(text) or _PHP_ERROR.search(text))


def error_in(answer: Any, path: Sequence[str | int] = ()) -> Any:
    """What stands beside an error is a fallback or a fragment. `path` leads to the answer, which is not looked at."""
    if isinstance(answer, str):
        value = _json_in(answer)
        return _error_in_stream(answer) if value is None else error_in(value, path)
    if isinstance(answer, list):
        if len(path) == 1:
            return None
        return next(filter(None, (_error_in_object(one, path[1:]) for one in answer)), None)
    return _error_in_object(answer, path)


def _error_in_object(answer: Any, path: Sequence[str | int] = ()) -> Any:
    if not isinstance(answer, dict):
        return None
    fields = {str(key).lower(): value for key, value in answer.items() if key not in path[:1]}
    if fields.get("error"):
        return fields["error"]
    if fields.get("errors") and answer.keys() <= {"errors", "data", "extensions"}:  # As GraphQL and JSON:API say it.
        return fields["errors"]
    status = fields.get("statuscode")
    is_error = (
        any(str(fields.get(key)).lower() in _MARKS for key in ("status", "type", "object"))
        or fields.get("success") is False
        or (fields.get("errormessage") and "errortype" in fields)
        or (isinstance(status, int) and 400 <= status < 600)
    )
    if not is_error:
        return None
    # An application's own status is no sign of a provider's, so it is left out of what may name an outage.
    return {key: one for key, one in answer.items() if key.lower() not in ("status", "statuscode")} or "an error status"


def _error_in_stream(text: str) -> Any:
    """Server-sent events, or a JSON object on each line."""
    if not _STREAM.match(text):
        return None
    lines = text.split("\n")
    for number, line in enumerate(lines):
        if _ERROR_EVENT.match(line):
            return " ".join(lines[number : number + 2])
        if line.startswith(("data:", "{")) and (error := _error_in_object(_json_in(line.removeprefix("data:")))):
            return error
    return None


def _json_in(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None
