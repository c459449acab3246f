"""`suite.yaml`: Prompt Rail's format, with a few keys of our own that its scripts pass over."""

import hashlib
import json
import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from casewright.base.formats.documents import read_document
from casewright.base.formats.models import Model, Record, unread, validated
from casewright.base.omissions import REMARKS, name_omissions
from casewright.dataset.checks import Check, ScalarText
from casewright.runs.gate.evidence import Split

Share = Annotated[float, Field(ge=0, le=1)]
SPLITS: tuple[Split, Split] = ("train", "test")


class _Lenient(Record):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


def _without_remarks(check: Any) -> Any:
    """Prompt Rail ignores what an assert does not use, and people leave descriptions there."""
    if not isinstance(check, dict):
        return check
    unused = {"name", "description", "note", "comment", "reason"}
    if check.get("type") in ("json_valid", "json_field_eq"):
        unused |= {"value", "case_sensitive"}
    elif re.fullmatch(r"(max|min)_\w+|line_count_max", str(check.get("type"))):
        unused.add("case_sensitive")
    return {key: value for key, value in check.items() if key not in unused}


class SuiteCase(_Lenient):
    name: ScalarText = "case"
    split: Annotated[Split, BeforeValidator(lambda text: str(text).lower())] = "train"
    vars: dict[str, JsonValue] = Field(default_factory=dict)
    asserts: tuple[Annotated[Check, BeforeValidator(_without_remarks)], ...] = ()
    rubric: str | tuple[str, ...] | None = None
    weight: PositiveFloat = 1
    weight_judge: NonNegativeFloat | None = None
    weight_asserts: NonNegativeFloat | None = None
    # Ours.
    input: JsonValue = None
    """A conversation or media, where `vars.input` can hold only its text."""
    expected: ScalarText | None = None
    label: ScalarText | None = None
    must_pass: bool = False
    origin: str | None = None
    """The fingerprint of the dataset's case of this name, when it was copied."""


class Thresholds(Model):
    train: Share | None = None
    test: Share | None = None


class SuiteJudge(_Lenient):
    command: str | None = None
    rubric: str | None = None
    target: str | None = None
    """Ours: a target that grades rubric lines, in place of the command."""


class PromptSuite(_Lenient):
    prompt_file: str | None = None
    runner: str | None = None
    threshold: Share = 0.8
    thresholds: Thresholds = Field(default_factory=Thresholds)
    dual_gate: bool = True
    judge: SuiteJudge = Field(default_factory=SuiteJudge)
    weight_judge: NonNegativeFloat | None = None
    weight_asserts: NonNegativeFloat | None = None
    cases: tuple[SuiteCase, ...]
    # Ours.
    target: str | None = None
    """From casewright.toml. It is called in place of the runner."""
    live_prompt: str | None = None
    files: tuple[str, ...] = ()
    timeout: PositiveFloat = 600
    concurrency: PositiveInt | None = None
    deterministic: bool = False
    frame: str | None = None
    """Text that the prompt is set in, at its `{{prompt}}`."""
    answers: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _can_be_gated(self) -> Self:
        if not (self.runner or self.target):
            raise ValueError("needs a runner, or a target")
        if repeated := [name for name, count in Counter(case.name for case in self.cases).items() if count > 1]:
            raise ValueError(f"gives several cases the name {repeated[0]!r}, which would hide one behind another")
        for split in SPLITS:
            if not any(case.split == split for case in self.cases):
                raise ValueError(f"has no case with `split: {split}`")
        return self

    def threshold_of(self, split: Split) -> float:
        own: float | None = getattr(self.thresholds, split)
        return self.threshold if own is None else own

    def rubric_of(self, case: SuiteCase) -> tuple[str, ...]:
        """Empty unless there is a judge to read it."""
        rubric = (case.rubric or self.judge.rubric) if self.judge.command or self.judge.target else None
        return tuple(line for line in ((rubric,) if isinstance(rubric, str) else rubric or ()) if line.strip())

    def weights_of(self, case: SuiteCase) -> tuple[float, float]:
        """Of the asserts and of the judge."""
        own = case if (case.weight_judge, case.weight_asserts) != (None, None) else self
        usual = 0.5 if self.judge.command or self.judge.target else 0
        judge = usual if own.weight_judge is None else own.weight_judge
        asserts = max(0, 1 - judge) if own.weight_asserts is None else own.weight_asserts
        return (asserts, judge) if asserts + judge else (1, 0)


def read_suite(path: Path) -> tuple[PromptSuite, str]:
    """The suite, and the `suite_hash` that Prompt Rail gives it."""
    document = read_document(path)
    suite, remarks = validated(PromptSuite.model_validate, document, path), (*REMARKS, "name", "case_sensitive")
    cases = [
        (case.name, unread(given, case, remarks)) for given, case in zip(document["cases"], suite.cases, strict=True)
    ]
    name_omissions(path, unread(document | {"cases": None}, suite, remarks), cases)
    return suite, _rail_hash(document)


def _rail_hash(document: dict[str, Any]) -> str:
    defaults: dict[str, Any] = {"name": None, "split": "train", "vars": {}, "asserts": [], "rubric": None}
    raw = ("runner", "judge", "weight_judge", "weight_asserts", "threshold", "thresholds")
    material = {key: document.get(key) for key in raw} | {
        "cases": [{key: case.get(key, default) for key, default in defaults.items()} for case in document["cases"]],
        "dual_gate": document.get("dual_gate", True),
    }
    return hashlib.sha256(json.dumps(material, sort_keys=True, ensure_ascii=False).encode()).hexdigest()[:12]
