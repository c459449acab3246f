"""What people have told a judge: how to decide, and grades to learn from."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from casewright.files.formats.documents import digest
from casewright.files.formats.models import Model


class GradedExample(Model):
    input: str = ""
    output: str
    line: str
    verdict: Annotated[Literal["pass", "fail"], BeforeValidator(lambda word: str(word).strip().lower())]
    reason: str = ""
    attempt: str | None = None
    """The stored output that it was taken from."""

    def __str__(self) -> str:
        parts = {"Input": self.input, "Output": self.output, "Line": self.line, "Why": self.reason}
        said = [f"{name}: {text}" for name, text in parts.items() if text or name == "Output"]
        return "\n".join([*said, f"A person's grade: {self.verdict}"])


@dataclass(frozen=True)
class Guidance:
    instructions: str | None = None
    examples: tuple[GradedExample, ...] = ()

    @property
    def identity(self) -> dict[str, Any]:
        """Its part of a judge's fingerprint. The default has none."""
        examples = self.examples and digest([str(one) for one in self.examples])
        return {key: value for key, value in (("instructions", self.instructions), ("examples", examples)) if value}
