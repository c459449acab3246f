"""What a source or a person says about a case, before the dataset gives it numbers and hashes."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field, GetJsonSchemaHandler, JsonValue, field_validator, model_validator
from pydantic_core import CoreSchema

from casewright.base.errors import DataError
from casewright.base.omissions import Unread, unread_keys
from casewright.checks.check import ScalarText
from casewright.checks.kinds import AnyCheck
from casewright.checks.retrieval import spelt_out
from casewright.conversations.inputs import Input, media_of, with_paths
from casewright.dataset.case import CONTENT_FIELDS, PLAIN_FIELDS, Case, Complexity, RubricLine, ValidInput
from casewright.dataset.dialogue import DIALOGUE_FIELDS, Dialogue
from casewright.files.formats.models import Model, validated
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import checksum

_RUBRIC_ID = re.compile(r"r([1-9][0-9]{0,8})")


class ProposedLine(Model):
    model_config = ConfigDict(extra="ignore")

    id: str | None = None
    text: str

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if isinstance(value, RubricLine):
            return value.to_json()
        return {"text": value} if isinstance(value, str) else value

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"anyOf": [{"type": "string"}, handler(schema)]}

    @field_validator("text")
    @classmethod
    def _says_something(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("is empty")
        return text


class Content(Dialogue):
    class_: ScalarText | None = Field(None, alias="class")
    complexity: Complexity | None = None
    tags: tuple[ScalarText, ...] = ()
    input: ValidInput
    vars: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies defaults)
    rubric: tuple[ProposedLine, ...] = ()
    checks: tuple[AnyCheck, ...] = ()
    expected: ScalarText | None = None
    notes: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if key == "input" or value not in (None, "")}

    @field_validator("rubric", mode="before")
    @classmethod
    def _with_ready_made_lines(cls, lines: Any) -> Any:
        return type(lines)(spelt_out(lines)) if isinstance(lines, list | tuple) else lines

    @field_validator("tags")
    @classmethod
    def _tidy_tags(cls, tags: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(tag.strip() for tag in tags if tag.strip()))

    @model_validator(mode="after")
    def _checks_can_run(self) -> Self:
        for check in (*self.checks, *(check for turn in self.turns for check in turn.checks)):
            check.vet(self.expected)
        return self

    def as_case(self, start: Case | None, **more: Any) -> Case:
        """`start` with this content, or a new case."""
        values = {name: value for name, value in self if name not in DIALOGUE_FIELDS} | more
        case = start.replace(**values) if start else Case.model_validate({"rev": 1, "status": "active"} | values)
        if not (case.has_dialogue or self.turns or self.user or self.tool_results):
            return case
        return case.with_dialogue(Dialogue(turns=self.turns, user=self.user, tool_results=self.tool_results))


def content_of(case: Case) -> dict[str, Any]:
    """A case's own fields, as a proposal would give them."""
    return {
        name: value
        for name, value in case.to_json().items()
        if name in (CONTENT_FIELDS if case.has_dialogue else PLAIN_FIELDS)
    }


def unread_in_rubric(fields: dict[str, Any]) -> list[Unread]:
    lines = fields.get("rubric")
    given = lines if isinstance(lines, list | tuple) else ()
    return [one for line in given for one in unread_keys(line, ProposedLine.model_fields, "rubric.")]


def rubric_number(line_id: str | None) -> int:
    match = _RUBRIC_ID.fullmatch(line_id or "")
    return int(match[1]) if match else 0


def number_rubric(
    proposed: Sequence[ProposedLine], current: Sequence[RubricLine] | None, past: Callable[[], Iterable[RubricLine]]
) -> tuple[RubricLine, ...]:
    """Give each line its id. An id never passes to another line, even after its own is dropped.

    `current` is None for a new case, which takes the ids that it came with. `past` gives every line that
    the case has ever had.
    """
    if current is None and not any(line.id for line in proposed):
        return _numbered_afresh(*(line.text for line in proposed))
    own = {line.id: line for line in current or ()}
    ids: dict[int, str] = {}

    def claim(find: Callable[[ProposedLine], Iterable[str | None]]) -> None:
        for position, line in enumerate(proposed):
            if position not in ids and (free := [one for one in find(line) if one and one not in ids.values()]):
                ids[position] = free[0]

    claim(lambda line: [line.id] if line.id in own or (current is None and rubric_number(line.id)) else [])
    claim(lambda line: (old.id for old in own.values() if old.text == line.text))
    if len(ids) < len(proposed):
        earlier = {(line.id, line.text) for line in past()}
        claim(lambda line: [line.id] if (line.id, line.text) in earlier else [])  # An undo brings a line back.
        highest = max(map(rubric_number, [*own, *ids.values(), *(old for old, _ in earlier)]), default=0)
        unnumbered = [position for position in range(len(proposed)) if position not in ids]
        ids |= {position: f"r{number}" for number, position in enumerate(unnumbered, highest + 1)}
    return tuple(
        own[ids[position]].replace(text=line.text)
        if ids[position] in own
        else RubricLine(id=ids[position], text=line.text)
        for position, line in enumerate(proposed)
    )


@lru_cache(256)
def _numbered_afresh(*texts: str) -> tuple[RubricLine, ...]:
    """The rows of a table often share one rubric, and then their cases do too."""
    return tuple(RubricLine(id=f"r{number}", text=text) for number, text in enumerate(texts, 1))


def standalone_case(case_id: str, fields: dict[str, Any], place: str) -> Case:
    """A case that belongs to a suite, and to no dataset."""
    content = validated(Content.model_validate, fields, place)
    rubric = number_rubric(content.rubric, None, tuple)
    return content.as_case(None, id=case_id, rubric=rubric)


def adopt_paths(value: Input, base: Path, project: ProjectFolder) -> Input:
    """Turn paths that start at `base` into the form that is stored."""

    def adopt(location: str) -> str:
        if not (base / location).is_file():
            raise DataError(f"the media file {location!r} does not exist", remedy=f"Its path starts at {base}.")
        return project.relative(base / location)

    return with_paths(value, adopt)


def media_hashes(value: Input, project: ProjectFolder) -> dict[str, str]:
    paths = [media.location for media in media_of(value) if media.is_local]
    return {path: found for path in paths if (found := checksum(project.root / path))}
