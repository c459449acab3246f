"""What every check is given, and what it concludes."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field

from casewright.base.text import one_line
from casewright.checks.extractors import Extractor, subject_of
from casewright.conversations.conversation import Conversation
from casewright.conversations.inputs import Input
from casewright.conversations.metrics import Measured
from casewright.files.formats.documents import as_text
from casewright.files.formats.models import Model, Record

# Saying nothing must not pass for saying nothing wrong.
EMPTY = "the output is empty"


def _scalar_as_text(value: Any) -> Any:
    return as_text(value) if isinstance(value, int | float) else value


ScalarText = Annotated[str, BeforeValidator(_scalar_as_text, json_schema_input_type=str | float | bool)]
Text = Annotated[ScalarText, Field(min_length=1)]


class LineGrade(Record):
    passed: bool
    reason: str = ""
    score: float | None = None
    """From 0 to 1, where the grader gives more than pass or fail."""
    step: int | None = None
    """The message that the grader points to, counted from 1."""
    unreadable: bool = False
    """It failed because no one answer could be read from the reply, and not because that was wrong."""
    metrics: dict[str, float] = Field(default_factory=dict)
    """The check's own numbers, which decide nothing."""
    left_out: dict[str, str] = Field(default_factory=dict)
    """What else it returned, with why that is not kept."""

    @classmethod
    def of(cls, fault: str | None) -> Self:
        """A pass, unless something is wrong."""
        return cls(passed=fault is None, reason=fault or "")

    @classmethod
    def unread(cls, why: str) -> Self:
        return cls(passed=False, reason=why, unreadable=True)

    @property
    def measured(self) -> Measured:
        return Measured(metrics=self.metrics, left_out=self.left_out)

    @property
    def explained(self) -> str:
        return f"step {self.step}: {self.reason}" if self.step else self.reason


class GradingError(Exception):
    """The grader broke. That is neither a pass nor a fail."""


class UnfitOutputError(Exception):
    """The output cannot be made into what a check reads. That fails the whole line, whatever is negated or weighed."""


@dataclass(frozen=True)
class CaseView:
    """What a check may know of its case."""

    name: str
    input: Input
    vars: dict[str, Any]
    expected: str | None
    folder: Path
    """The project's, where paths and programs start."""
    judge: Callable[[str, Conversation, dict[str, Any]], Awaitable[LineGrade]] | None = None
    """Given a criterion, the work, and the variables to show."""
    cosines: Callable[[str, Sequence[str]], Awaitable[Sequence[float]]] | None = None
    """Of a text's embedding with those of others."""
    transformed: Any = None
    """What a transform made of the output."""
    untransformed: "tuple[Conversation, CaseView] | None" = None


class Check(Model):
    RUNS_CODE: ClassVar[bool] = False
    """Code that is not ours, so it is carried out only in a run that was asked for."""
    READS_CALLS: ClassVar[bool] = False
    ASKS_JUDGE: ClassVar[bool] = False

    type: str

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        """Raises `GradingError` when it cannot tell."""
        raise NotImplementedError

    def vet(self, expected: str | None) -> None:
        """Raise `ValueError`, when a case is written, if this check could never grade it."""

    def admit(self, folder: Path) -> None:
        """Refuse, before anything is paid for, if this machine cannot carry it out."""

    @property
    def members(self) -> Sequence["Check"]:
        """The checks that it is made of."""
        return ()

    def walk(self) -> Iterator["Check"]:
        yield self
        for member in self.members:
            yield from member.walk()

    @property
    def cannot_fail(self) -> bool:
        """Any answer would pass it."""
        return False

    @property
    def forbids(self) -> bool:
        """It says what no answer may be, so it has a meaning for each answer of a conversation."""
        return False

    @property
    def tools_named(self) -> Mapping[str, Mapping[str, Any]]:
        """The tools whose calls it looks for, each with the arguments that it names."""
        return {}

    def __str__(self) -> str:
        settings = self.to_json()
        words = [settings.pop("type"), as_text(settings.pop("value", ""))]
        return " ".join(word for word in words + [f"{key}={as_text(v)}" for key, v in settings.items()] if word)


class TextCheck(Check):
    """A check of one text: the output, or the part of it that `extract` names. An empty output fails."""

    extract: Extractor | None = None

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        if not conversation.output.strip():
            return LineGrade.unread(EMPTY) if self.reads_answer else LineGrade.of(EMPTY)
        try:
            text = self.subject(conversation.output)
        except LookupError as missing:
            return LineGrade.unread(str(missing))
        except TimeoutError:
            raise GradingError("the pattern of `extract` took too long; simplify it") from None
        fault = self.fault(text, case)
        return LineGrade.of(f"{one_line(text, 60)!r}: {fault}" if fault and self.extract else fault)

    @property
    def reads_answer(self) -> bool:
        return bool(self.extract)

    def subject(self, output: str) -> str:
        return subject_of(output, self.extract) if self.extract else output

    def fault(self, text: str, case: CaseView) -> str | None:
        """What is wrong with the text, or None."""
        raise NotImplementedError
