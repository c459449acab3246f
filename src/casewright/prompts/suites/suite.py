"""`suite.yaml`: Prompt Rail's format, with a few keys of our own that its scripts pass over, and its cases as ours."""

import hashlib
import json
import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, JsonValue, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from casewright.base.errors import DataError
from casewright.base.omissions import REMARKS, Unread, name_omissions, slips_among
from casewright.checks.check import Check, ScalarText
from casewright.checks.kinds import AnyCheck
from casewright.checks.text import Contains, Equals, Matches
from casewright.conversations.inputs import text_of
from casewright.dataset.case import Case
from casewright.dataset.content import Content, media_hashes
from casewright.dataset.dialogue import (
    DIALOGUE_FIELDS,
    Dialogue,
    RecordedResult,
    ScriptedTurn,
    SimulatedUser,
    dialogue_in,
    unread_dialogue,
)
from casewright.dataset.exchange.rows import id_from_cell
from casewright.dataset.samples.filters import Filters
from casewright.files.formats.documents import as_text, read_document
from casewright.files.formats.models import Model, Record, unread, validated
from casewright.files.project import ProjectFolder
from casewright.gate.evidence import Split
from casewright.programs.processes import shell_command
from casewright.runs.scores import Weights

Share = Annotated[float, Field(ge=0, le=1)]
SPLITS: tuple[Split, Split] = ("train", "test")
SUITE_NAMES = ("suite.yaml", "suite.yml", "suite.json")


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
    asserts: tuple[Annotated[AnyCheck, BeforeValidator(_without_remarks)], ...] = ()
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
    turns: tuple[ScriptedTurn, ...] = ()
    user: SimulatedUser | None = None
    tool_results: tuple[RecordedResult, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _only_our_dialogue(cls, data: Any) -> Any:
        """Prompt Rail leaves those three keys free, so a suite may have its own use for them."""
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if key not in DIALOGUE_FIELDS} | dialogue_in(data)

    @property
    def dialogue(self) -> Dialogue:
        return Dialogue(turns=self.turns, user=self.user, tool_results=self.tool_results)

    @property
    def said_later(self) -> list[Any]:
        """What its users and its recorded tools say after the input."""
        results = (one.result for one in self.tool_results)
        return [*(turn.user for turn in self.turns), self.user and self.user.goal, *results]


class Thresholds(Model):
    train: Share | None = None
    test: Share | None = None


class SuiteJudge(_Lenient):
    command: str | None = None
    rubric: str | None = None
    target: str | None = None
    """Ours: a target that grades rubric lines, in place of the command."""

    def __bool__(self) -> bool:
        return bool(self.command or self.target)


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
    simulated_user: str | None = None
    """The target that plays the cases' simulated users."""
    live_prompt: str | None = None
    files: tuple[str, ...] = ()
    timeout: PositiveFloat = 600
    concurrency: PositiveInt | None = None
    deterministic: bool = False
    frame: str | None = None
    """Text that the prompt is set in, at its `{{prompt}}`."""
    answers: tuple[str, ...] = ()
    replaces_system: bool = False
    """A system prompt takes the place of a case's own, and is not sent beside it."""
    filters: Filters | None = None
    """Those that chose its cases from the dataset, and so can find more of their kind."""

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
        rubric = (case.rubric or self.judge.rubric) if self.judge else None
        return tuple(line for line in ((rubric,) if isinstance(rubric, str) else rubric or ()) if line.strip())

    def weights_of(self, case: SuiteCase) -> Weights:
        own = case if (case.weight_judge, case.weight_asserts) != (None, None) else self
        usual = 0.5 if self.judge else 0
        judge = usual if own.weight_judge is None else own.weight_judge
        asserts = max(0, 1 - judge) if own.weight_asserts is None else own.weight_asserts
        return Weights(asserts, judge, case.weight) if asserts + judge else Weights(1, 0, case.weight)


def suite_file(folder: Path) -> Path | None:
    return next((folder / name for name in SUITE_NAMES if (folder / name).is_file()), None)


def read_suite(path: Path) -> tuple[PromptSuite, str, list[tuple[str, list[Unread]]]]:
    """The suite, the `suite_hash` that Prompt Rail gives it, and its misspelt keys by their place."""
    document = read_document(path)
    suite, remarks = validated(PromptSuite.model_validate, document, path), (*REMARKS, "name", "case_sensitive")
    cases = [
        (case.name, [*unread(given, case, remarks), *unread_dialogue(given)])
        for given, case in zip(document["cases"], suite.cases, strict=True)
    ]
    name_omissions(path, whole := list(unread(document | {"cases": None}, suite, remarks)), cases)
    return suite, _rail_hash(document), [(where, slips_among(found)) for where, found in [("", whole), *cases]]


def _rail_hash(document: dict[str, Any]) -> str:
    defaults: dict[str, Any] = {"name": None, "split": "train", "vars": {}, "asserts": [], "rubric": None}
    raw = ("runner", "judge", "weight_judge", "weight_asserts", "threshold", "thresholds")
    material = {key: document.get(key) for key in raw} | {
        "cases": [{key: case.get(key, default) for key, default in defaults.items()} for case in document["cases"]],
        "dual_gate": document.get("dual_gate", True),
    }
    return hashlib.sha256(json.dumps(material, sort_keys=True, ensure_ascii=False).encode()).hexdigest()[:12]


def _exactly(text: str) -> str:
    """`equals` as a pattern, since Prompt Rail has no such assert."""
    return rf"^\s*{re.escape(text.strip())}\s*$"


def _as_words(text: str) -> str:
    """For Prompt Rail, whose `contains` needs a value and takes any substring. We read it back as ours."""
    return rf"(?<!\w)(?<!\d[.,]){re.escape(text.strip())}(?!\w|[.,]\d)"


def to_suite(case: Case, split: Split, *, must_pass: bool = False, origin: str | None = None) -> dict[str, Any]:
    def as_assert(check: Check) -> dict[str, Any]:
        if isinstance(check, Equals):
            return check.to_json() | {"type": "regex", "value": _exactly(check.value or case.expected or "")}
        if isinstance(check, Contains) and check.value is None:
            kind = check.type.replace("contains", "regex")
            return check.to_json() | {"type": kind, "value": _as_words(case.expected or "")}
        return check.to_json()

    written = {
        "name": case.id,
        "split": split,
        "must_pass": must_pass,
        "label": case.class_,
        "vars": {"input": text_of(case.input), **case.vars},
        "input": None if isinstance(case.input, str) else case.input,
        "asserts": list(map(as_assert, case.checks)),
        "rubric": [line.text for line in case.rubric],
        "expected": case.expected,
        "origin": origin,
        **case.dialogue.to_json(),
    }
    return {key: value for key, value in written.items() if value}


def from_suite(suite: PromptSuite, own: SuiteCase, project: ProjectFolder, runner_folder: str) -> Case:
    place, rubric = f"the suite's case {own.name}", suite.rubric_of(own)
    found = [_as_check(check, own.expected) for check in own.asserts]
    if rubric and not suite.judge.target:
        command = shell_command(suite.judge.command or "")
        found.append({"type": "score", "command": command, "rubric": "\n".join(rubric), "folder": runner_folder})
    if not (found or rubric or any(turn.checks for turn in own.turns)):
        raise DataError("has nothing to judge it by", place=place, remedy="Give it asserts, or a rubric and a judge.")
    text = as_text(own.vars["input"]) if "input" in own.vars else "\n".join(map(as_text, own.vars.values()))
    fields = {"input": own.input or (text if text.strip() else own.name), "checks": found, "expected": own.expected}
    content = validated(Content.model_validate, fields | own.dialogue.to_json(), place)
    case_id = id_from_cell(own.name)
    case = Case.model_validate(
        {key: value for key, value in content.to_json().items() if key not in DIALOGUE_FIELDS}
        | {
            "id": case_id,
            "rev": 1,
            "status": "active",
            "class": own.label,
            "media": media_hashes(content.input, project),
        }
        # A conversation's last message fills {{input}} itself; the copy of its text is for Prompt Rail.
        | {"vars": {key: value for key, value in own.vars.items() if not (own.input and key == "input")}}
        | {"rubric": [{"id": f"r{n}", "text": text} for n, text in enumerate(rubric, 1) if suite.judge.target]}
        | ({"suiteName": own.name} if case_id != own.name else {})
    )
    return case.with_dialogue(own.dialogue)


def _as_check(check: Check, expected: str | None) -> dict[str, Any]:
    if isinstance(check, Matches) and check.type == "regex" and expected and check.value == _exactly(expected):
        return {"type": "equals", "case_sensitive": check.case_sensitive}
    if isinstance(check, Matches) and expected and check.value == _as_words(expected):
        return check.to_json() | {"type": check.type.replace("regex", "contains"), "value": None}
    return check.to_json()
