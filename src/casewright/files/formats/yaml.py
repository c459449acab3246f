"""YAML 1.2 as plain JSON data: dates stay text and keys are strings."""

import io
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.representer import RoundTripRepresenter

from casewright.base.errors import DataError

MAX_VALUES_FROM_ALIASES = 1_000_000
TAG = "tag:yaml.org,2002:"


class _Plain(SafeConstructor):
    pass


class _Literal(_Plain):
    """Keeps 007 and 1.10 as they were typed."""


def _as_written(construct: Callable[[Any, ScalarNode], Any]) -> Callable[[Any, ScalarNode], Any]:
    def keep_spelling(constructor: Any, node: ScalarNode) -> Any:
        value = construct(constructor, node)
        return value if json.dumps(value) == node.value else node.value

    return keep_spelling


for _name in ("timestamp", "value", "binary"):
    _Plain.add_constructor(TAG + _name, SafeConstructor.construct_yaml_str)
for _name in ("int", "float", "bool"):
    _Literal.add_constructor(TAG + _name, _as_written(SafeConstructor.yaml_constructors[TAG + _name]))


def load(text: str, place: str | Path, *, literal: bool = False) -> Any:
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _Literal if literal else _Plain
    try:
        return _expand(reader.load(text), place, allowance=len(text) + MAX_VALUES_FROM_ALIASES)
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        raise DataError(
            f"is not valid YAML ({getattr(error, 'problem', None) or error})",
            place=f"{place}:{mark.line + 1}:{mark.column + 1}" if mark else place,
            remedy=_remedy(text, mark.line if mark else 0),
        ) from None
    except RecursionError:
        raise DataError("is nested too deeply, or contains itself", place=place, remedy="Flatten it.") from None


def _remedy(text: str, line: int) -> str:
    """Neither a tab nor a no-break space can be seen, and the parser may stumble only on a later line."""
    lines = text.split("\n")[: line + 1]
    if re.match(r" *\t", lines[-1]):
        return "That line is indented with a tab. Indent it with spaces."
    for number, written in enumerate(lines, 1):
        if re.match(r"(?:[ -]*|[ -]*[\w-]+:)\xa0", written):
            return f"Line {number} has a no-break space, as text copied from a web page does. Type a plain space."
    return "Fix the syntax there; text with a colon or a leading symbol needs quotes."


def _expand(document: Any, place: str | Path, allowance: int) -> Any:
    """Copy what aliases share, giving up before a small file can fill the memory."""

    def copy(value: Any) -> Any:
        nonlocal allowance
        allowance -= 1
        if allowance < 0:
            cause = f"its aliases expand to more than {MAX_VALUES_FROM_ALIASES:,} values"
            raise DataError(cause, place=place, remedy="Use fewer nested aliases.")
        if isinstance(value, dict):
            return {key if isinstance(key, str) else json.dumps(key): copy(item) for key, item in value.items()}
        return [copy(item) for item in value] if isinstance(value, list | tuple | set) else value

    return copy(document)


class _Portable(RoundTripRepresenter):
    """Other tools read YAML 1.1, in which a bare NO is false and 1:30 is ninety."""

    def represent_text(self, text: str) -> ScalarNode:
        is_doubtful = re.fullmatch(r"(?i)y|n|yes|no|on|off|[-+.\d][\w:.+-]*", text) or re.search(
            "[\x85\u2028\u2029]", text
        )
        return self.represent_scalar(TAG + "str", text, style='"' if is_doubtful else None)


_Portable.add_representer(str, _Portable.represent_text)


def dump(value: Any) -> str:
    writer = YAML(typ="rt", pure=True)
    writer.Representer = _Portable
    writer.width = 1_000_000
    stream = io.StringIO()
    writer.dump(value, stream)
    return stream.getvalue()
