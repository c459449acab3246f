"""Checks of a text as JSON."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from casewright.base.text import one_line
from casewright.checks.check import CaseView, GradingError, Text, TextCheck
from casewright.checks.extractors import path_steps, value_at
from casewright.checks.text import cased
from casewright.files.formats.documents import as_text, embedded_json


def valid_path(path: str) -> str:
    path_steps(path)
    return path


def _is_schema(schema: dict[str, Any]) -> dict[str, Any]:
    from jsonschema import SchemaError, validators

    try:
        validators.validator_for(schema).check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"is not a valid JSON Schema ({error.message})") from None
    return schema


def _refuse_constant(constant: str) -> None:
    raise ValueError(f"{constant} is not a JSON value")


def comparable(value: Any, case_sensitive: bool) -> Any:
    if isinstance(value, dict):
        return {key: comparable(item, case_sensitive) for key, item in value.items()}
    if isinstance(value, list):
        return [comparable(item, case_sensitive) for item in value]
    if isinstance(value, str):
        return cased(value, case_sensitive)
    return (value,) if isinstance(value, bool) else value  # So that true is not 1.


def includes(found: Any, wanted: Any) -> bool:
    """Equal, except that an object may have more keys than are wanted, at any depth."""
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(
            key in found and includes(found[key], one) for key, one in wanted.items()
        )
    if isinstance(wanted, list):
        return isinstance(found, list) and len(found) == len(wanted) and all(map(includes, found, wanted))
    return bool(comparable(found, case_sensitive=True) == comparable(wanted, case_sensitive=True))


def _value_fault(check: "JsonFieldEquals | JsonPath", document: Any, place: str) -> str | None:
    try:
        found = value_at(document, check.steps)
    except LookupError:
        return f"has no {place}"
    same = comparable(found, check.case_sensitive) == comparable(check.equals, check.case_sensitive)
    return None if same else f"is {one_line(as_text(found), 60)}"


class JsonCheck(TextCheck):
    def fault(self, text: str, case: CaseView) -> str | None:
        try:
            document = json.loads(text, parse_constant=_refuse_constant)
        except (ValueError, RecursionError) as error:
            return f"not JSON: {error}"
        return self.document_fault(document)

    def document_fault(self, document: Any) -> str | None:
        return None


class JsonValid(JsonCheck):
    type: Literal["json_valid"]


class JsonFieldEquals(JsonCheck):
    type: Literal["json_field_eq"]
    field: Text
    equals: JsonValue
    case_sensitive: bool = True

    @property
    def steps(self) -> Sequence[str | int]:
        return [self.field]

    def document_fault(self, document: Any) -> str | None:
        return _value_fault(self, document, self.field)


class JsonPath(JsonCheck):
    type: Literal["json_path"]
    path: Annotated[Text, AfterValidator(valid_path)]
    equals: JsonValue
    case_sensitive: bool = True

    @property
    def steps(self) -> Sequence[str | int]:
        return path_steps(self.path)

    def document_fault(self, document: Any) -> str | None:
        return _value_fault(self, document, self.path)


class JsonSchema(JsonCheck):
    type: Literal["json_schema"]
    schema_: Annotated[dict[str, JsonValue], AfterValidator(_is_schema)] = Field(alias="schema")
    formats: bool = False
    """Each `format`, such as email, is checked too."""

    @model_validator(mode="after")
    def _knows_its_formats(self) -> Self:
        if self.formats:
            from jsonschema import FormatChecker

            for name in sorted(set(_formats_in(self.schema_)) - FormatChecker.checkers.keys()):
                raise ValueError(f"the format {name} cannot be checked without the package jsonschema[format]")
        return self

    def document_fault(self, document: Any) -> str | None:
        from jsonschema import FormatChecker, exceptions, validators
        from referencing import Registry
        from referencing.exceptions import Unresolvable

        try:
            # An empty registry, so that a `$ref` can never fetch anything.
            formats = FormatChecker() if self.formats else None
            validator = validators.validator_for(self.schema_)(
                self.schema_, registry=Registry(), format_checker=formats
            )
            error = exceptions.best_match(validator.iter_errors(document))
        except (Unresolvable, RecursionError) as fault:
            raise GradingError(f"the schema's $ref cannot be followed: {one_line(str(fault), 100)}") from None
        return None if error is None else f"{error.json_path}: {one_line(error.message, 160)}"


class ContainsJson(JsonSchema):
    """Somewhere in the text is an object of JSON, and it fits the schema if there is one."""

    type: Literal["contains_json"]  # type: ignore[assignment]
    schema_: Annotated[dict[str, JsonValue], AfterValidator(_is_schema)] = Field(default_factory=dict, alias="schema")

    def fault(self, text: str, case: CaseView) -> str | None:
        faults = [self.document_fault(one) for _, value in embedded_json(text) for one in _objects_in(value)]
        return "holds no object of JSON" if not faults else None if None in faults else faults[-1]


def _objects_in(value: Any) -> list[Any]:
    if isinstance(value, list):
        return [one for item in value for one in _objects_in(item)]
    return [value] if isinstance(value, dict) else []


def _formats_in(schema: Any) -> list[str]:
    if isinstance(schema, dict):
        own = [schema["format"]] if isinstance(schema.get("format"), str) else []
        return own + _formats_in(list(schema.values()))
    return [name for one in schema for name in _formats_in(one)] if isinstance(schema, list) else []
