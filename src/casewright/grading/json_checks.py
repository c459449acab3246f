"""Checks on an output as JSON. Each gives what is wrong, or None."""

import json
from collections.abc import Sequence
from typing import Any

from casewright.base.formats.documents import as_text
from casewright.base.text import one_line
from casewright.dataset import checks
from casewright.grading.grades import GradingError
from casewright.grading.text_checks import cased


def json_fault(check: checks.JsonCheck, output: str) -> str | None:
    try:
        document = json.loads(output, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        return f"not JSON: {error}"
    if isinstance(check, checks.JsonValid):
        return None
    if isinstance(check, checks.JsonSchema):
        return _schema_fault(check.schema_, document)
    try:
        found = value_at(document, steps_of(check))
    except LookupError:
        return f"has no {check.path if isinstance(check, checks.JsonPath) else check.field}"
    same = _comparable(found, check.case_sensitive) == _comparable(check.equals, check.case_sensitive)
    return None if same else f"is {one_line(as_text(found), 60)}"


def _refuse_constant(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")


def steps_of(check: checks.JsonPath | checks.JsonFieldEquals) -> Sequence[str | int]:
    return checks.path_steps(check.path) if isinstance(check, checks.JsonPath) else [check.field]


def value_at(value: Any, steps: Sequence[str | int]) -> Any:
    for step in steps:
        if not isinstance(value, list if isinstance(step, int) else dict):
            raise LookupError(step)
        value = value[step]  # type: ignore[index]
    return value


def _comparable(value: Any, case_sensitive: bool) -> Any:
    if isinstance(value, dict):
        return {key: _comparable(item, case_sensitive) for key, item in value.items()}
    if isinstance(value, list):
        return [_comparable(item, case_sensitive) for item in value]
    if isinstance(value, str):
        return cased(value, case_sensitive)
    return (value,) if isinstance(value, bool) else value  # So that true is not 1.


def _schema_fault(schema: dict[str, Any], document: Any) -> str | None:
    from jsonschema import exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        # An empty registry, so that a `$ref` can never fetch anything.
        validator = validators.validator_for(schema)(schema, registry=Registry())
        error = exceptions.best_match(validator.iter_errors(document))
    except (Unresolvable, RecursionError) as fault:
        raise GradingError(f"the schema's $ref cannot be followed: {one_line(str(fault), 100)}") from None
    return None if error is None else f"{error.json_path}: {one_line(error.message, 160)}"
