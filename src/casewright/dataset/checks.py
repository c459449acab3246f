"""What a check may say. A case with an invalid one is never stored; `grading.checks` carries them out."""

import re
import shlex
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FiniteFloat,
    JsonValue,
    NonNegativeInt,
    PositiveFloat,
    model_validator,
)

from casewright.base.formats.documents import as_text, digest
from casewright.base.formats.models import Model
from casewright.base.project import stays_inside
from casewright.base.settings import FunctionName

_PATH_STEP = re.compile(r"""(?:^|\.)(?P<key>[^.\[\]]+)|\[(?P<index>-?\d+)\]|\[["'](?P<quoted>[^\]]+)["']\]""")
_NUMBER = re.compile(r"(?:(?<!\w)-)?(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d*\.\d+|\d+)(?:[eE][-+]?\d+)?")


def _scalar_as_text(value: Any) -> Any:
    return as_text(value) if isinstance(value, int | float) else value


def _compiles(pattern: str) -> str:
    import regex

    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"is not a valid regular expression ({error})") from None
    return pattern


def path_steps(path: str) -> list[str | int]:
    """The keys and indexes of a path such as `$.items[0].name` or `["a key"]`."""
    text = path.removeprefix("$")
    steps = list(_PATH_STEP.finditer(text))
    if "".join(step[0] for step in steps) != text:
        raise ValueError("is not a path such as order.items[0].sku")
    return [int(step["index"]) if step["index"] else step["key"] or step["quoted"] for step in steps]


def _is_path(path: str) -> str:
    path_steps(path)
    return path


def _is_schema(schema: dict[str, Any]) -> dict[str, Any]:
    from jsonschema import SchemaError, validators

    try:
        validators.validator_for(schema).check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"is not a valid JSON Schema ({error.message})") from None
    return schema


class Assertion(NamedTuple):
    """Text to look for, written as a substring or with the prefixes `not:` and `re:`."""

    text: str
    negated: bool
    is_pattern: bool

    @classmethod
    def parse(cls, written: str) -> "Assertion":
        rest = written.removeprefix("not:")
        return cls(rest.removeprefix("re:"), written.startswith("not:"), rest.startswith("re:"))


def _is_matcher(matcher: str) -> str:
    """`Tool`, `A|B`, or either followed by a colon and an assertion about the call's input."""
    tools, _, written = matcher.partition(":")
    if not all(tool.strip() for tool in tools.split("|")):
        raise ValueError("should start with a tool's name")
    _is_assertion(written)
    return matcher


def _is_assertion(written: str) -> str:
    if (assertion := Assertion.parse(written)).is_pattern:
        _compiles(assertion.text)
    return written


def number_in(text: str) -> float | None:
    """The number that a text holds, if it holds exactly one. A comma can only group thousands."""
    found = _NUMBER.findall(text.replace("\u2212", "-"))
    return float(found[0].replace(",", "")) if len(found) == 1 else None


Matcher = Annotated[str, AfterValidator(_is_matcher)]
ScalarText = Annotated[str, BeforeValidator(_scalar_as_text, json_schema_input_type=str | float | bool)]
Text = Annotated[ScalarText, Field(min_length=1)]
Pattern = Annotated[Text, AfterValidator(_compiles)]


class BaseCheck(Model):
    type: str

    @property
    def needs_expected(self) -> bool:
        """Whether it compares with the case's `expected`, having no value of its own."""
        return "value" in type(self).model_fields and getattr(self, "value") is None  # noqa: B009

    def __str__(self) -> str:
        settings = self.to_json()
        words = [settings.pop("type"), as_text(settings.pop("value", ""))]
        return " ".join(word for word in words + [f"{key}={as_text(v)}" for key, v in settings.items()] if word)


class Equals(BaseCheck):
    type: Literal["equals"]
    value: Text | None = None
    case_sensitive: bool = False


class Contains(BaseCheck):
    type: Literal["contains", "not_contains"]
    value: Text
    case_sensitive: bool = False


class Matches(BaseCheck):
    type: Literal["regex", "not_regex"]
    value: Pattern
    case_sensitive: bool = False


class Length(BaseCheck):
    type: Literal["max_words", "min_words", "max_chars", "line_count_max"]
    value: NonNegativeInt


class JsonValid(BaseCheck):
    type: Literal["json_valid"]


class JsonFieldEquals(BaseCheck):
    type: Literal["json_field_eq"]
    field: Text
    equals: JsonValue
    case_sensitive: bool = True


class JsonPath(BaseCheck):
    type: Literal["json_path"]
    path: Annotated[Text, AfterValidator(_is_path)]
    equals: JsonValue
    case_sensitive: bool = True


class JsonSchema(BaseCheck):
    type: Literal["json_schema"]
    schema_: Annotated[dict[str, JsonValue], AfterValidator(_is_schema)] = Field(alias="schema")


class Number(BaseCheck):
    type: Literal["number"]
    value: FiniteFloat | None = None
    tolerance: Annotated[FiniteFloat, Field(ge=0)] = 0
    relative: bool = False
    """The tolerance is a share of the value."""


class OneOf(BaseCheck):
    type: Literal["one_of"]
    values: Annotated[tuple[Text, ...], Field(min_length=1)]
    case_sensitive: bool = False


class Process(BaseCheck):
    """A rule about the tool calls, in exactly one of four forms."""

    type: Literal["process"]
    id: str | None = None
    order: Annotated[tuple[Matcher, ...], Field(min_length=2)] | None = None
    after: Matcher | None = None
    then: Matcher | None = None
    count: Matcher | None = None
    min: NonNegativeInt | None = None
    max: NonNegativeInt | None = None
    never: Matcher | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        given = {name for name, value in self if value is not None} - {"type", "id"}
        counts = [{"count", "min"}, {"count", "max"}, {"count", "min", "max"}]
        if given not in [{"order"}, {"after", "then"}, {"never"}, *counts]:
            raise ValueError("needs exactly one of: order; after with then; count with min or max; never")
        if self.count and (self.min or 0) > (self.max if self.max is not None else self.min or 0):
            raise ValueError("min is above max")
        return self


class CommandCheck(BaseCheck):
    type: Literal["command"]
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    timeout: PositiveFloat = 60


class Score(BaseCheck):
    """A command that answers with a score from 0 to 1, as Prompt Rail's judge does."""

    type: Literal["score"]
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    rubric: str
    folder: str = "."
    timeout: PositiveFloat = 120

    def __str__(self) -> str:
        return f"scored by the judge: {self.rubric}"


class Function(BaseCheck):
    type: Literal["python"]
    function: FunctionName
    timeout: PositiveFloat = 60


class Inspect(BaseCheck):
    """Carried out in the folder where an agent worked: a command exits with 0, or a file is there."""

    type: Literal["inspect"]
    command: tuple[str, ...] = ()
    timeout: PositiveFloat = 60
    path: Annotated[Text, AfterValidator(stays_inside)] | None = None
    contains: tuple[Annotated[Text, AfterValidator(_is_assertion)], ...] = ()
    name: str | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if bool(self.command) == bool(self.path):
            raise ValueError("needs either a command or a path")
        return self

    @property
    def key(self) -> str:
        return digest(self.to_json())

    def __str__(self) -> str:
        what = shlex.join(self.command) or f"makes {self.path}" + "".join(f", with {one}" for one in self.contains)
        return f"{self.name}: {what}" if self.name else what


TextCheck = Equals | Contains | Matches | Length | Number | OneOf
JsonCheck = JsonValid | JsonFieldEquals | JsonPath | JsonSchema
ProgramCheck = CommandCheck | Score | Function
Check = Annotated[TextCheck | JsonCheck | Process | ProgramCheck | Inspect, Field(discriminator="type")]
