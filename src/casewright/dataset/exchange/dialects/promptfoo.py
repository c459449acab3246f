"""promptfoo's tests: a list of them, a whole config with `tests` and `defaultTest`, or a table."""

import re
from collections.abc import Iterable
from typing import Any

from casewright.base.omissions import Unread
from casewright.dataset.exchange.dialects.dialect import Dialect, Row, Translation, as_list
from casewright.dataset.exchange.rows import USUAL_NAMES, find_column
from casewright.files.formats.documents import as_text

_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_SHORTHAND = re.compile(r"([a-z-]+)(?:\([\d.]+\))?:\s*(.*)|((?:is|contains|not)-[a-z-]+)", re.DOTALL)
ASSERTION_COLUMN = "__expected"


def _test_in(row: Row) -> Row:
    """A table's row: a column is a variable unless it starts with two underscores."""
    test: Row = {"vars": {name: cell for name, cell in row.items() if not name.startswith("__")}, "assert": []}
    for name, cell in row.items():
        if name.startswith(ASSERTION_COLUMN) and cell:
            found = _SHORTHAND.fullmatch(as_text(cell))
            kind, value = (found[1] or found[3], found[2]) if found else ("equals", cell)
            test["assert"].append({"type": kind, "value": value})
        elif name.startswith("__"):
            test[name.removeprefix("__")] = cell
    return test


def translate(row: Row, document: Any) -> Translation:
    row = row if row.keys() & {"vars", "assert"} else _test_in(row)
    default = document.get("defaultTest") if isinstance(document, dict) else None
    default = default if isinstance(default, dict) else {}
    found = Translation({"rubric": [], "checks": [], "notes": row.get("description")})
    variables: dict[str, Any] = {}
    for given in (default.get("vars"), row.get("vars")):
        variables |= given if isinstance(given, dict) else {}
        if isinstance(given, str):
            found.leave("vars", given)
    found.left_behind += [
        Unread(f"the content of {one}") for one in variables.values() if str(one).startswith("file://")
    ]
    named = (column for name in USUAL_NAMES["input"].split() if (column := find_column(name, list(variables))))
    main = next(named, None) or max(variables, key=lambda name: len(as_text(variables[name])), default=None)
    found.left_behind += [Unread(f"a test for each {name}") for name, one in variables.items() if isinstance(one, list)]
    others = {name: value for name, value in variables.items() if name != main}
    found.fields |= {"input": main and as_text(variables[main]), "vars": others}
    for assertion in (*as_list(default.get("assert")), *as_list(row.get("assert"))):
        if not (isinstance(assertion, dict) and _carry(assertion, variables, found.fields)):
            found.leave("the assertion", assertion.get("type", "$ref") if isinstance(assertion, dict) else assertion)
            continue
        if assertion.get("weight", 1) != 1:
            found.leave("weights")
        found.leave_all_but(assertion, "type", "value", "weight", path="assert.")
    found.leave_all_but(default, "vars", "assert", path="defaultTest.")
    found.leave_all_but(row, "description", "vars", "assert")
    return found


def _carry(assertion: Row, variables: Row, fields: dict[str, Any]) -> bool:
    def filled(value: Any) -> Any:
        if not isinstance(value, str):
            return [filled(one) for one in value] if isinstance(value, list) else value
        return _VARIABLE.sub(lambda name: as_text(variables.get(name[1], name[0])), value)

    kind, value = str(assertion.get("type")), filled(assertion.get("value"))
    # An assertion that weighs nothing cannot fail its test.
    if "transform" in assertion or assertion.get("weight") == 0 or re.search(r"file://|\{\{", as_text(value)):
        return False
    if kind in ("llm-rubric", "model-graded-closedqa", "g-eval") and value:
        fields["rubric"] += as_list(value)
        return True
    checks = _checks(kind.removeprefix("not-"), value, "not_" * kind.startswith("not-"))
    fields["checks"] += checks
    return bool(checks)


def _checks(kind: str, value: Any, negated: str) -> list[dict[str, Any]]:
    exact = {"case_sensitive": not kind.startswith("icontains")}
    items = [one.strip() for one in value.split(",")] if isinstance(value, str) else as_list(value)
    match kind.replace("icontains", "contains"):
        case "is-json" if not negated:
            return [{"type": "json_schema", "schema": value} if isinstance(value, dict) else {"type": "json_valid"}]
        case _ if value in (None, "", []):
            return []
        case "equals" if not negated and isinstance(value, dict | list):
            return [{"type": "json_schema", "schema": {"const": value}}]
        case "equals" if not negated:
            return [{"type": "equals", "value": value, **exact}]
        case "contains" | "regex" as name:
            return [{"type": negated + name, "value": value, **exact}]
        case "starts-with":
            return [{"type": f"{negated}regex", "value": f"^{re.escape(as_text(value))}", **exact}]
        case "contains-all" if not negated:
            return [{"type": "contains", "value": one, **exact} for one in items]
        case "contains-any":
            return [{"type": f"{negated}regex", "value": "|".join(re.escape(as_text(one)) for one in items), **exact}]
    return []


def _is_table(columns: Iterable[str]) -> bool:
    return any(name.startswith(ASSERTION_COLUMN) for name in columns)


def _recognises(row: Row, document: Any) -> bool:
    is_config = (
        isinstance(document, dict) and "tests" in document and ("prompts" in document or "providers" in document)
    )
    return _is_table(row) or ("vars" in row and "input" not in row and ("assert" in row or is_config))


PROMPTFOO = Dialect(_recognises, translate, _is_table, beside=("description", "defaultTest"))
