"""A case: an input, what it is judged by, and where it came from."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, GetPydanticSchema, JsonValue, PositiveInt
from pydantic_core import CoreSchema, core_schema

from casewright.base.errors import DataError, UsageError, choices
from casewright.checks.check import Check
from casewright.checks.kinds import AnyCheck
from casewright.conversations.conversation import Conversation, transcript
from casewright.conversations.inputs import Input, asked_in, messages_of
from casewright.dataset.dialogue import (
    DIALOGUE_FIELDS,
    FORMAT_KEY,
    Dialogue,
    RecordedResult,
    ScriptedTurn,
    SimulatedUser,
)
from casewright.dataset.migrations import (
    IF_IT_GAVE_THE_ID,
    IF_MARKED,
    IF_TRUE,
    ONCE_FREE,
    set_own_keys_aside,
    shadowed_fields,
)
from casewright.files.formats.documents import as_text, digest
from casewright.files.formats.models import Record
from casewright.sources.anchors import Anchor

CaseStatus = Literal["active", "retired"]
Complexity = Literal["simple", "medium", "complex"]

PLAIN_FIELDS = ("class", "complexity", "tags", "input", "vars", "rubric", "checks", "expected", "notes")
CONTENT_FIELDS = (*PLAIN_FIELDS, *DIALOGUE_FIELDS)
"""What a source or a person says about a case. Each can be overridden."""

MODEL_WRITTEN = "model-written"
"""The tag of a case that a model drafted. No revision takes it away."""

NO_DIALOGUE = Dialogue.model_construct()  # Validating it would build its schema at every start.

MAX_ID_LENGTH = 200
_ID = re.compile(rf"[A-Za-z0-9_.-]{{3,{MAX_ID_LENGTH}}}|\.?[A-Za-z0-9_-][A-Za-z0-9_.-]?")
"""Never `.` or `..`, since an id names a file."""
_NO_ID = f"is not 1 to {MAX_ID_LENGTH} ASCII letters, digits, dots, dashes and underscores"


def is_valid_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def _valid_id(text: str) -> str:
    if not is_valid_id(text):
        raise ValueError(f"{text!r} {_NO_ID}")
    return text


def _stored_id(*_: object) -> CoreSchema:
    """Checked without a call into Python, which would take a tenth of the time to load a case."""
    text = core_schema.str_schema(pattern=f"^(?:{_ID.pattern})$")
    return core_schema.custom_error_schema(text, "case_id", custom_error_message=_NO_ID)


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
    id: Annotated[str, GetPydanticSchema(_stored_id)]
    rev: PositiveInt
    status: CaseStatus
    class_: str | None = Field(None, alias="class")
    complexity: Complexity | None = None
    tags: tuple[str, ...] = ()
    input: Annotated[Input, GetPydanticSchema(lambda _, schema_of: schema_of(ValidInput))]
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
    dialogue_format: JsonValue = Field(None, alias=FORMAT_KEY)
    turns: Annotated[tuple[ScriptedTurn, ...], IF_MARKED] = ()
    user: Annotated[SimulatedUser | None, IF_MARKED] = None
    tool_results: Annotated[tuple[RecordedResult, ...], IF_MARKED] = ()
    name_in_suite: Annotated[str | None, IF_IT_GAVE_THE_ID] = Field(None, alias="suiteName")
    """Where a suite names it in a way that no id could."""
    verbatim: Annotated[bool, IF_TRUE] = False
    """It comes from a format without variables, so braces in its rubric are text."""

    def model_post_init(self, _: Any, /) -> None:
        if not ONCE_FREE.isdisjoint(self.__pydantic_fields_set__):
            set_own_keys_aside(self)

    @property
    def name(self) -> str:
        return self.name_in_suite or self.id

    @property
    def asked(self) -> str:
        """For a row of a list: what the user says, and the variables."""
        said = asked_in(self.input)
        # A prompt suite's case has its input as a variable too.
        variables = (f"{name}: {as_text(one)}" for name, one in self.vars.items() if (name, one) != ("input", said))
        return "\n".join([said, *variables]).strip()

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy may ask another question, so it does not inherit the cached fingerprint."""
        changed = super().model_copy(update=update, deep=deep)
        for name in ("fingerprint", "numbered_checks"):
            vars(changed).pop(name, None)
        return changed

    @property
    def has_dialogue(self) -> bool:
        return self.dialogue_format is not None

    @property
    def format_version(self) -> int:
        """zen reads version 1, and would ask a dialogue's first turn alone."""
        return 2 if self.has_dialogue else 1

    @property
    def dialogue(self) -> Dialogue:
        if not self.has_dialogue:
            return NO_DIALOGUE
        return Dialogue(turns=self.turns, user=self.user, tool_results=self.tool_results)

    def with_dialogue(self, dialogue: Dialogue) -> Self:
        if dialogue == self.dialogue:
            return self
        for key in shadowed_fields(self):
            remedy = "Rename that key in the case's file, and have `casewright doctor --repair` adopt the edit."
            raise DataError(
                f"has a key {key!r} of its own, which a conversation would replace", place=self.id, remedy=remedy
            )
        return self.replace(**dict(dialogue), dialogue_format=None if dialogue == NO_DIALOGUE else 2)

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
        checks = (*self.checks, *(check for turn in self.turns for check in turn.checks))
        return {f"c{number}": check for number, check in enumerate(checks, 1)}

    @property
    def every_check(self) -> list[Check]:
        """With those inside groups."""
        return [one for check in self.numbered_checks.values() for one in check.walk()]

    @property
    def judge_calls(self) -> int:
        """For each trial and voter: one for the rubric, and one for each check that asks."""
        return bool(self.rubric) + sum(check.ASKS_JUDGE for check in self.every_check)

    @property
    def holds(self) -> dict[str, str]:
        """Why it is held back from runs, by the id of the check that says so."""
        checks = self.numbered_checks.items()
        return {line: check.to_json()["reason"] for line, check in checks if check.type == "held_back"}

    @property
    def turn_of(self) -> dict[str, int]:
        """For each check of a scripted turn, by its line's id: that turn's number, from 1."""
        numbers = (number for number, turn in enumerate(self.turns, 1) for _ in turn.checks)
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
