"""What a check may say. A case with an invalid one is never stored; `grading.checks` carries them out."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, NonNegativeInt

from casewright.base.documents import as_text
from casewright.base.models import Model


def _scalar_as_text(value: Any) -> Any:
    return as_text(value) if isinstance(value, int | float) else value


def _compiles(pattern: str) -> str:
    import regex

    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"is not a valid regular expression ({error})") from None
    return pattern


ScalarText = Annotated[str, BeforeValidator(_scalar_as_text)]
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


Check = Annotated[Equals | Contains | Matches | Length | JsonValid | JsonFieldEquals, Field(discriminator="type")]
