"""Nunjucks templates, rendered in Jinja's sandbox with JavaScript's way of writing values."""

import json
import math
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote

from jinja2 import ChainableUndefined, Template, TemplateError, Undefined, UndefinedError, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from casewright.base.text import one_line

MAX_LENGTH = 10_000_000
MAX_INDENT = 1000
_TAG = re.compile(r"\{%-?\s*(raw|verbatim)\s*-?%\}(.*?)\{%-?\s*end\1\s*-?%\}|\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_SPELLING = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[=!]==|\belseif\b""")
_IN_JINJA = {"===": "==", "!==": "!=", "elseif": "elif"}
_METHODS = {"toUpperCase": "upper", "toLowerCase": "lower", "trim": "strip", "startsWith": "startswith"}


class NotRenderedError(ValueError):
    """Says why."""


class _Missing(ChainableUndefined):
    """A template may test it or give it a default, but not write it."""

    __slots__ = ()

    def __str__(self) -> str:
        raise UndefinedError(f"there is no variable {self._undefined_name}")


class _Environment:
    def __getitem__(self, name: str) -> None:
        raise NotRenderedError(f"it reads the environment's {name}, which is not copied into a file")


def written(value: Any) -> str:
    """As JavaScript makes a text of it."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if value.is_integer():
            return str(int(value))
        case list() | tuple():
            return ",".join(map(written, value))
        case dict():
            return "[object Object]"
    return str(value)


def _dump(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=None if indent else (",", ":"))


def _truncate(value: Any, length: int = 255, killwords: bool = False, end: str = "...") -> str:
    """Unlike Jinja's, it allows no leeway, and does not count its ending."""
    if len(text := written(value)) <= length:
        return text
    space = -1 if killwords else text.rfind(" ", 0, length + 1)
    return text[: length if space < 0 else space] + end


def _round(value: Any, precision: int = 0, method: str = "") -> float:
    """A half goes up, where Python's goes to the even number."""
    scaled = float(value) * (factor := 10.0**precision)
    return (math.ceil(scaled) if method == "ceil" else math.floor(scaled + 0.5 * (method != "floor"))) / factor


def _join(items: Any, between: str = "", attribute: str | None = None) -> str:
    return between.join(written(one.get(attribute) if attribute else one) for one in items)


def _indent(value: Any, width: int = 4, first: bool = False) -> str:
    """Blank lines too."""
    space, text = " " * min(width, MAX_INDENT), written(value)
    return text and space * first + text.replace("\n", "\n" + space)


def _int(value: Any, default: Any = None) -> Any:
    return int(found[0]) if (found := re.match(r"\s*[-+]?[0-9]+", written(value))) else default


def _urlencode(value: Any) -> str:
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else value
        return "&".join(f"{_urlencode(written(key))}={_urlencode(written(one))}" for key, one in pairs)
    return quote(written(value), safe="!*'()")


def _escape(value: Any) -> str:
    entities = {"&": "amp", '"': "quot", "'": "#39", "<": "lt", ">": "gt", "`": "#96", "\\": "#92"}
    return written(value).translate({ord(sign): f"&{name};" for sign, name in entities.items()})


_FILTERS: dict[str, Any] = {
    "round": _round,
    "join": _join,
    "indent": _indent,
    "int": _int,
    "urlencode": _urlencode,
    "escape": _escape,
    "e": _escape,
    "title": lambda value: " ".join(word.capitalize() for word in written(value).split(" ")),
    "reverse": lambda value: (value or "")[::-1],
}
"""Those that Jinja has under the same name, with another meaning."""


def _through(name: str, node: nodes.Expr) -> nodes.Expr:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


def _as_condition(node: Any) -> nodes.Expr:
    if isinstance(node, nodes.And | nodes.Or):
        node.left, node.right = _as_condition(node.left), _as_condition(node.right)
    return _through("truthy", node)


def _with_javascripts_meaning(tree: nodes.Template) -> nodes.Template:
    """An empty list or object is true, and a loop with two names goes through an object's keys and values."""
    for node in list(tree.find_all(nodes.Node)):
        if isinstance(node, nodes.If | nodes.CondExpr):
            node.test = _as_condition(node.test)
        elif isinstance(node, nodes.Not):
            node.node = _as_condition(node.node)
        elif isinstance(node, nodes.For) and isinstance(node.iter, nodes.Expr):
            node.iter = _through("pairs" if isinstance(node.target, nodes.Tuple) else "or_nothing", node.iter)
    return tree


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "+", "%"})

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, dict | _Environment):
            return (
                obj[attribute] if isinstance(obj, _Environment) or attribute in obj else self.undefined(name=attribute)
            )
        if attribute == "length" and isinstance(obj, str | list):
            return len(obj)
        return super().getattr(obj, _METHODS.get(attribute, attribute))

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if operator == "+":
            return written(left) + written(right) if isinstance(left, str) or isinstance(right, str) else left + right
        if not all(isinstance(one, int | float | str) for one in (left, right)):
            raise TypeError(f"{operator} needs numbers")
        if operator == "%":
            return math.fmod(float(left), float(right))
        return super().call_binop(context, operator, float(left), float(right))


@cache
def _sandbox(undefined: type[Undefined]) -> _Sandbox:
    sandbox = _Sandbox(undefined=undefined, finalize=written, keep_trailing_newline=True)
    sandbox.filters |= {"dump": _dump, "load": json.loads, "string": written, "truncate": _truncate}
    sandbox.filters |= _FILTERS
    sandbox.filters["truthy"] = lambda value: isinstance(value, list | dict) or bool(value)
    sandbox.filters["pairs"] = lambda value: value.items() if isinstance(value, dict) else value or ()
    sandbox.filters["or_nothing"] = lambda value: value or ()
    sandbox.globals["null"] = None
    return sandbox


def _in_jinja(tag: re.Match[str]) -> str:
    if tag[1]:
        return f"{{% raw %}}{tag[2]}{{% endraw %}}"
    return _SPELLING.sub(lambda word: _IN_JINJA.get(word[0], word[0]), tag[0])


@lru_cache(256)
def _template(text: str, strict: bool) -> Template:
    sandbox = _sandbox(_Missing if strict else ChainableUndefined)
    tree = _with_javascripts_meaning(sandbox.parse(_TAG.sub(_in_jinja, text)))
    tree.set_environment(sandbox)
    return sandbox.from_string(tree)


def variables_in(text: str) -> set[str]:
    """The names that it reads."""
    try:
        _template(text, False)
        return meta.find_undeclared_variables(_sandbox(ChainableUndefined).parse(_TAG.sub(_in_jinja, text)))
    except (TemplateError, RecursionError) as error:
        raise NotRenderedError(one_line(str(error), 160)) from None


def render(text: str, variables: Mapping[str, Any], *, strict: bool = False) -> str:
    """A variable that is not given is written as nothing, or with `strict` is a fault."""
    if not re.search(r"\{[{%#]", text):
        return text
    pieces, length = [], 0
    try:
        for piece in _template(text, strict).generate({"env": _Environment(), **variables}):
            pieces.append(piece)
            if (length := length + len(piece)) > MAX_LENGTH:
                raise NotRenderedError(f"it makes more than {MAX_LENGTH:,} characters")
    except Exception as error:  # noqa: BLE001 (a template's expressions can raise anything)
        raise NotRenderedError(one_line(str(error), 160)) from None
    return "".join(pieces)
