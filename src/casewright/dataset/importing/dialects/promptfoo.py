"""promptfoo's tests: a list of them, or a whole config with `tests` and `defaultTest`."""

import re
from typing import Any

from casewright.base.documents import as_text
from casewright.dataset.importing.columns import USUAL_NAMES, find_column
from casewright.dataset.importing.dialects.dialect import Dialect, Row, Translation, as_list

_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def translate(row: Row, document: Any) -> Translation:
    default = document.get("defaultTest") if isinstance(document, dict) else None
    default = default if isinstance(default, dict) else {}
    found = Translation({"rubric": [], "checks": [], "notes": row.get("description")})
    variables: dict[str, Any] = {}
    for given in (default.get("vars"), row.get("vars")):
        variables |= given if isinstance(given, dict) else {}
        if isinstance(given, str):
            found.leave("vars", given)
    found.left_behind += [f"the content of {one}" for one in variables.values() if str(one).startswith("file://")]
    named = (column for name in USUAL_NAMES["input"].split() if (column := find_column(name, list(variables))))
    main = next(named, None) or max(variables, key=lambda name: len(as_text(variables[name])), default=None)
    found.fields |= {"input": main and as_text(variables[main]), "vars": variables}
    for assertion in (*as_list(default.get("assert")), *as_list(row.get("assert"))):
        if not (isinstance(assertion, dict) and _carry(assertion, variables, found.fields)):
            found.leave("the assertion", assertion.get("type", "$ref") if isinstance(assertion, dict) else assertion)
    found.leave_all_but(row, "description", "vars", "assert")
    return found


def _carry(assertion: Row, variables: Row, fields: dict[str, Any]) -> bool:
    def filled(value: Any) -> Any:
        if not isinstance(value, str):
            return [filled(one) for one in value] if isinstance(value, list) else value
        return _VARIABLE.sub(lambda name: as_text(variables.get(name[1], name[0])), value)

    kind, value = str(assertion.get("type")), filled(assertion.get("value"))
    if "transform" in assertion or re.search(r"file://|\{\{", as_text(value)):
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


def _recognises(row: Row, document: Any) -> bool:
    is_config = (
        isinstance(document, dict) and "tests" in document and ("prompts" in document or "providers" in document)
    )
    return "vars" in row and "input" not in row and ("assert" in row or is_config)


PROMPTFOO = Dialect(_recognises, translate)
