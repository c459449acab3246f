"""A case: an input, what it is judged by, and where it came from."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, PositiveInt

from casewright.base.errors import DataError, UsageError, choices
from casewright.checks.check import Check
from casewright.checks.kinds import AnyCheck, format_version
from casewright.conversations.conversation import Conversation, transcript
from casewright.conversations.inputs import Input, messages_of
from casewright.dataset.dialogue import DIALOGUE_FIELDS, FORMAT_KEY, Dialogue
from casewright.files.formats.documents import digest
from casewright.files.formats.models import Record, validated
from casewright.sources.anchors import Anchor

CaseStatus = Literal["active", "retired"]
Complexity = Literal["simple", "medium", "complex"]

PLAIN_FIELDS = ("class", "complexity", "tags", "input", "vars", "rubric", "checks", "expected", "notes")
CONTENT_FIELDS = (*PLAIN_FIELDS, *DIALOGUE_FIELDS)
"""What a source or a person says about a case. Each can be overridden."""

NO_DIALOGUE = Dialogue()

MAX_ID_LENGTH = 200
_ID = re.compile(rf"[A-Za-z0-9_.-]{{1,{MAX_ID_LENGTH}}}")


def is_valid_id(text: str) -> bool:
    return bool(_ID.fullmatch(text)) and text not in (".", "..")


def _valid_id(text: str) -> str:
    if not is_valid_id(text):
        raise ValueError(f"{text!r} is not 1 to {MAX_ID_LENGTH} ASCII letters, digits, dots, dashes and underscores")
    return text


def _valid_input(value: Any) -> Any:
    if not (isinstance(value, str) and value.strip()):
        messages_of(value)
    return value


ValidId = Annotated[str, AfterValidator(_valid_id)]
ValidInput = Annotated[Any, AfterValidator(_valid_input)]


class RubricLine(Record):
    id: str
    text: str


class Provenance(Record):
    """A section, and its hash when the case was last read from it."""

    file: str
    anchor: Anchor | None = None
    sha256: str | None = None
    imported: bool = False
    """Read by the file's import mapping, which may therefore read it again."""


class Case(Record):
    id: ValidId
    rev: PositiveInt
    status: CaseStatus
    class_: str | None = Field(None, alias="class")
    complexity: Complexity | None = None
    tags: tuple[str, ...] = ()
    input: Annotated[Input, AfterValidator(_valid_input)]
    vars: dict[str, JsonValue] = Field(default_factory=dict)
    rubric: tuple[RubricLine, ...]
    checks: tuple[AnyCheck, ...] = ()
    expected: str | None = None
    notes: str | None = None
    source: Provenance | None = None
    media: dict[str, str] = Field(default_factory=dict)
    """The hash of each local file in the input."""
    overrides: tuple[str, ...] = ()
    question_rev: int | None = Field(None, alias="questionRev")

    @property
    def name(self) -> str:
        """What a target is told. It is the id, unless a suite names the case in a way that no id could."""
        return str((self.model_extra or {}).get("suiteName", self.id))

    @property
    def is_verbatim(self) -> bool:
        """It comes from a format without variables, so braces in its rubric are text."""
        return bool((self.model_extra or {}).get("verbatim"))

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy may ask another question, so it does not inherit the cached fingerprint."""
        changed = super().model_copy(update=update, deep=deep)
        for name in ("fingerprint", "dialogue", "numbered_checks"):
            vars(changed).pop(name, None)
        return changed

    @property
    def has_dialogue(self) -> bool:
        return FORMAT_KEY in (self.model_extra or {})

    @property
    def format_version(self) -> int:
        """The oldest that can hold it. Whatever file or folder stores it has at least that version."""
        return 2 if self.has_dialogue else max(map(format_version, self.checks), default=1)

    @cached_property
    def dialogue(self) -> Dialogue:
        if not self.has_dialogue:
            return NO_DIALOGUE
        stored = {key: value for key, value in (self.model_extra or {}).items() if key in DIALOGUE_FIELDS}
        return validated(Dialogue.model_validate, stored, self.id)

    def with_dialogue(self, dialogue: Dialogue) -> Self:
        if dialogue == self.dialogue:
            return self
        for key in () if self.has_dialogue else (key for key in DIALOGUE_FIELDS if key in (self.model_extra or {})):
            remedy = "Rename that key in the case's file, and have `casewright doctor --repair` adopt the edit."
            raise DataError(
                f"has a key {key!r} of its own, which a conversation would replace", place=self.id, remedy=remedy
            )
        rest = {key: value for key, value in self.to_json().items() if key not in (*DIALOGUE_FIELDS, FORMAT_KEY)}
        return self.model_validate(rest | ({**given, FORMAT_KEY: 2} if (given := dialogue.to_json()) else {}))

    def as_opened_in(self, conversation: Conversation) -> Self:
        """For a grader to read. The traces of one case may each open in their own words."""
        if conversation.own_opening is None or not transcript(conversation.own_opening).strip():
            return self
        return self.replace(input=transcript(conversation.own_opening))

    @cached_property
    def fingerprint(self) -> str:
        """The hash of the question. Rubric ids are left out, so that a merge may renumber them."""
        question = {
            "input": self.input,
            "vars": self.vars,
            "rubric": [line.text for line in self.rubric],
            "checks": [check.to_json() for check in self.checks],
            "expected": self.expected,
            "media": self.media,
            **(self.dialogue.to_json() if self.has_dialogue else {}),
        }
        return digest({name: value for name, value in question.items() if value})

    @cached_property
    def numbered_checks(self) -> dict[str, Check]:
        """The case's own, and then those of its turns."""
        checks = (*self.checks, *(check for turn in self.dialogue.turns for check in turn.checks))
        return {f"c{number}": check for number, check in enumerate(checks, 1)}

    @property
    def turn_of(self) -> dict[str, int]:
        """For each check of a scripted turn, by its line's id: that turn's number, from 1."""
        numbers = (number for number, turn in enumerate(self.dialogue.turns, 1) for _ in turn.checks)
        return {f"c{line}": number for line, number in enumerate(numbers, len(self.checks) + 1)}

    @property
    def lines(self) -> dict[str, str]:
        """Everything that can be graded, by id: rubric lines, then checks."""
        checks = {line_id: str(check) for line_id, check in self.numbered_checks.items()}
        checks |= {line_id: f"turn {number}: {checks[line_id]}" for line_id, number in self.turn_of.items()}
        return {line.id: line.text for line in self.rubric} | checks

    def require_lines(self, wanted: Iterable[str], among: Collection[str]) -> None:
        for line_id in (one for one in wanted if one not in among):
            raise UsageError(f"has no line {line_id!r}", place=self.id, remedy=choices("", among))
