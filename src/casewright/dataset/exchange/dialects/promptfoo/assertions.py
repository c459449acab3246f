"""One of promptfoo's assertions as a check."""

import math
import re
from typing import Any

from casewright.base.errors import CasewrightError
from casewright.dataset.exchange.dialects.dialect import Row, as_list
from casewright.dataset.exchange.dialects.promptfoo.criteria import JUDGED, criteria_of
from casewright.dataset.exchange.dialects.promptfoo.values import LostError, Values, items_in, pattern_of
from casewright.files.formats.documents import as_text, parse_yaml

_HAS_NEGATIVE = ("contains", "regex", "script", "similar", "refusal")


def all_of(checks: list[Row]) -> Row:
    return checks[0] if len(checks) == 1 else {"type": "group", "checks": checks}


def transformed(check: Row, transform: Any, values: Values) -> Row:
    group = check if check["type"] == "group" and "transform" not in check else {"type": "group", "checks": [check]}
    return group | {"transform": values.program(transform, "javascript", "get_transform")}


def number_in(row: Row, key: str) -> float | None:
    if (value := row.get(key)) is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise LostError(f"its {key} is not a number of 0 or more")
    return value


def checks_of(assertion: Row, options: Row, values: Values, *, is_weighed: bool) -> list[Row]:
    """All of them must pass. Where its score counts, it is one check, which earns what the assertion would."""
    written = str(assertion.get("type"))
    kind, threshold = written.removeprefix("not-"), number_in(assertion, "threshold")
    if kind in JUDGED:
        checks = criteria_of(assertion, options, values, threshold)
    elif kind in ("javascript", "python"):
        program = values.program(assertion.get("value"), kind, "get_assert", is_template=True)
        settings = {"threshold": threshold, "config": assertion.get("config")}
        checks = [{"type": "script", **program, **{key: one for key, one in settings.items() if one is not None}}]
    else:
        checks = _deterministic(kind, assertion.get("value"), threshold, values)
    if kind != written:
        check = all_of(checks)
        is_simple = check["type"] in _HAS_NEGATIVE
        checks = [check | {"type": f"not_{check['type']}"} if is_simple else {"type": "not", "check": check}]
    elif is_weighed and len(checks) > 1:
        # A group earns its share of passes, and the assertion earns all or nothing.
        is_mean = kind in JUDGED
        checks = [all_of(checks) if is_mean else {"type": "not", "check": {"type": "not", "check": all_of(checks)}}]
    return [transformed(all_of(checks), assertion["transform"], values)] if assertion.get("transform") else checks


def _text(value: Any) -> str:
    if value is None or value == "" or isinstance(value, dict | list):
        raise LostError("its value is empty, or is not a text")
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def _deterministic(kind: str, written: Any, threshold: float | None, values: Values) -> list[Row]:
    cased = {} if kind.startswith("icontains") else {"case_sensitive": True}
    value = values.of(written)
    match kind.replace("icontains", "contains"):
        case "equals" if isinstance(value, dict | list):
            return [{"type": "json_schema", "schema": {"const": value}}]
        case "equals":
            return [{"type": "equals", "value": _text(value), **cased, "trim": False}]
        case "contains":
            return [_contains(_text(value), cased)]
        case "contains-all":
            return [_contains(one, cased) for one in _items(value)]
        case "contains-any":
            return [{"type": "regex", "value": "|".join(map(re.escape, _items(value))), **cased}]
        case "regex":
            return [{"type": "regex", "value": pattern_of(_text(value)), **cased}]
        case "starts-with":
            return [{"type": "regex", "value": f"^{re.escape(_text(value))}", **cased}]
        case "is-json":
            return [{"type": "json_schema", **_schema(value)} if value else {"type": "json_valid"}]
        case "contains-json":
            return [{"type": "contains_json", **(_schema(value) if value else {})}]
        case "is-refusal":
            return [{"type": "refusal"}]
        case "latency" | "cost" if threshold is None:
            raise LostError("it has no threshold")
        case "latency":
            return [{"type": "max_seconds", "value": (threshold or 0) / 1000}]
        case "cost":
            return [{"type": "max_cost", "value": threshold}]
        case "similar" | "similar:cosine":
            texts = list(map(_text, value)) if isinstance(value, list) else _text(value)
            return [{"type": "similar", "value": texts, **({} if threshold is None else {"threshold": threshold})}]
        case "levenshtein":
            return [{"type": "edit_distance", "value": _text(value), "max": 5 if threshold is None else int(threshold)}]
        case "word-count":
            count = int(value) if isinstance(value, str) and value.isdecimal() else value
            ends = count if isinstance(count, dict) else {"min": count, "max": count}
            given = [end for end in ("min", "max") if ends.get(end) is not None and (end, ends[end]) != ("min", 0)]
            if given:
                return [{"type": f"{end}_words", "value": ends[end]} for end in given]
            raise LostError("it sets no limit")
    raise LostError("no check has its meaning")


def _contains(text: str, cased: Row) -> Row:
    """Ignoring case, `contains` takes ß for ss. A pattern does not, and nor does promptfoo."""
    if not cased and "ss" in text.casefold():
        return {"type": "regex", "value": re.escape(text)}
    return {"type": "contains", "value": text, **cased}


def _items(value: Any) -> list[str]:
    if not (items := items_in(value) if isinstance(value, str) else list(map(_text, as_list(value)))):
        raise LostError("its list is empty")
    return items


def _schema(value: Any) -> Row:
    try:
        schema = parse_yaml(value, "its schema") if isinstance(value, str) else value
    except CasewrightError as error:
        raise LostError(f"its schema cannot be read: {error.cause}") from None
    if isinstance(schema, dict) and re.search(r'"(?:items": ?\[|dependencies"|additionalItems")', as_text(schema)):
        schema = {"$schema": "http://json-schema.org/draft-07/schema#", **schema}  # Later drafts changed these.
    return {"schema": schema, **({"formats": True} if '"format"' in as_text(schema) else {})}
