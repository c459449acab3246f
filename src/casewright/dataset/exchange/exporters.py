"""Cases as files for spreadsheets and other tools. No I/O."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from casewright.checks.check import Check
from casewright.checks.text import Contains, Equals
from casewright.conversations.conversation import Media
from casewright.conversations.inputs import is_conversation, messages_of
from casewright.dataset.case import CONTENT_FIELDS, Case
from casewright.dataset.content import content_of
from casewright.files.formats.documents import as_text, digest, json_line, pretty
from casewright.files.formats.spreadsheets import csv_text
from casewright.files.registry import Registry

OWN_KEY = "casewright"
"""Under a record's metadata, we keep what the other tool has no place for."""
OWN_FIELDS = ("class", "complexity", "tags", "vars", "rubric", "checks", "notes")


@dataclass(frozen=True)
class Exporter:
    write: Callable[[Sequence[Case], str], bytes]
    """Given the cases and the ending of the file's name."""
    unused: Callable[[Case], Iterable[str]] = lambda case: ()
    """What the other tool will hold in a case's metadata, and not act on."""
    changed: Callable[[Case], Iterable[str]] = lambda case: ()
    """What it will act on, with another meaning."""


def _fields(case: Case) -> dict[str, Any]:
    fields = content_of(case) | {"rubric": [line.text for line in case.rubric]}
    return {name: value for name, value in fields.items() if value}


def _metadata(case: Case, **shown: Any) -> dict[str, Any]:
    """`shown` is what the other tool sees of a field. Its hash lets an import tell whether that has been edited."""
    own = (*OWN_FIELDS, *(() if isinstance(case.input, str) else ("input",)))
    fields = {name: value for name, value in _fields(case).items() if name in own}
    return {OWN_KEY: fields | {"shown": {name: digest(value) for name, value in shown.items()}}}


def _jsonl(cases: Sequence[Case], _: str) -> bytes:
    return b"".join(json_line({"id": case.id} | _fields(case)) for case in cases)


def _csv(cases: Sequence[Case], _: str) -> bytes:
    rows = [_fields(case) for case in cases]
    columns = [name for name in CONTENT_FIELDS if name == "input" or any(name in row for row in rows)]
    cells = (
        [case.id, *(_cell(name, row.get(name, "")) for name in columns)] for case, row in zip(cases, rows, strict=True)
    )
    text = csv_text(["id", *columns], cells, of_cases=True)
    return text.encode("utf-8-sig")  # Excel takes a file without the mark for cp1252.


def _cell(name: str, value: Any) -> str:
    if name == "input" and isinstance(value, list) and not is_conversation(value):
        value = [{"role": "user", "content": value}]
    if name in ("rubric", "tags") and all(one[0].isalpha() and {"\n", ",", ";", "|"}.isdisjoint(one) for one in value):
        return ("\n" if name == "rubric" else ", ").join(value)
    return as_text(value)


def _inspect(cases: Sequence[Case], _: str) -> bytes:
    return b"".join(json_line(_inspect_sample(case)) for case in cases)


def _inspect_sample(case: Case) -> dict[str, Any]:
    messages = [
        {
            "role": "system" if message.role == "developer" else message.role,
            "content": list(map(_inspect_part, message.parts)) if message.parts != (message.text,) else message.text,
        }
        for message in messages_of(case.input)
    ]
    asked = case.input if isinstance(case.input, str) else messages
    return {
        "id": case.id,
        "input": asked,
        "target": case.expected or "",
        # Inspect's prompt templates are filled from the metadata.
        "metadata": case.vars | _metadata(case, input=asked),
    }


def _inspect_part(part: str | Media) -> dict[str, str]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    kind = "document" if part.kind == "file" else part.kind
    encoding = {"format": PurePath(part.location).suffix[1:].lower()} if kind in ("audio", "video") else {}
    return {"type": kind, kind: part.location, **encoding}


def _pydantic_evals(cases: Sequence[Case], suffix: str) -> bytes:
    from casewright.files.formats.yaml import dump

    document = {"name": "casewright", "cases": list(map(_pydantic_case, cases))}
    return pretty(document, indent=2) if suffix == ".json" else dump(document).encode()


def _pydantic_case(case: Case) -> dict[str, Any]:
    shown = {"include_input": True} | ({"include_expected_output": True} if case.expected else {})
    judged = [{"LLMJudge": {"rubric": line.text, **shown}} for line in case.rubric if not case.holds]
    evaluators = [*filter(None, (_evaluator(check, case) for check in case.checks)), *judged]
    return {
        "name": case.id,
        "inputs": case.input,
        "expected_output": case.expected,
        "metadata": _metadata(case, input=case.input, evaluators=evaluators),
        "evaluators": evaluators,
    }


def _evaluator(check: Check, case: Case) -> Any:
    """A case that is held back gets none, since it must not pass on what is left."""
    if case.holds or check.to_json().keys() - {"type", "value", "case_sensitive", "trim"}:
        return None
    if isinstance(check, Equals):
        wanted = check.value or case.expected or ""
        wanted = wanted.strip() if check.trim else wanted
        return "EqualsExpected" if check.value is None and wanted == case.expected else {"Equals": {"value": wanted}}
    if isinstance(check, Contains) and check.type == "contains":
        return {"Contains": {"value": check.value or case.expected, "case_sensitive": check.case_sensitive}}
    return None


def _pydantic_unused(case: Case) -> list[str]:
    checks = [f"the check {one.type}" for one in case.checks if not _evaluator(one, case)]
    rubric = ["rubric lines"] * bool(case.rubric and case.holds)
    return checks + rubric + ["variables"] * bool(case.vars) + _dialogue(case)


def _pydantic_changed(case: Case) -> Iterator[str]:
    """None of its own evaluators folds letter case in an equality, trims, or looks for whole words."""
    for check in (one for one in case.checks if isinstance(one, Equals | Contains) and _evaluator(one, case)):
        text = check.value or case.expected or ""
        if isinstance(check, Equals):
            if not check.case_sensitive and text.lower() != text.upper():
                yield "the check equals ignores letter case, and Equals does not"
            if check.trim:
                yield "the check equals ignores space around the answer, and Equals does not"
            continue
        if check.value is None:
            yield "the check contains looks for whole words, and Contains also passes 14 for 4"
        if not check.case_sensitive and not text.isascii() and text.lower() != text.upper():
            yield "the check contains takes ß for ss and an accent in either encoding, and Contains does not"
    if not case.holds and any("{{" in line.text for line in case.rubric):
        yield "a rubric line's {{variables}} are not filled in for LLMJudge"


def _dialogue(case: Case) -> list[str]:
    return list(case.dialogue.to_json())


def _lines(case: Case) -> list[str]:
    return ["rubric lines"] * bool(case.rubric) + [f"the check {check.type}" for check in case.checks] + _dialogue(case)


JSONL, CSV, INSPECT = Exporter(_jsonl), Exporter(_csv), Exporter(_inspect, _lines)
PYDANTIC_EVALS = Exporter(_pydantic_evals, _pydantic_unused, _pydantic_changed)
EXPORTERS = Registry[Exporter](
    "format",
    "casewright.exporters",
    Exporter,
    {
        "jsonl": f"{__name__}:JSONL",
        "csv": f"{__name__}:CSV",
        "inspect": f"{__name__}:INSPECT",
        "pydantic-evals": f"{__name__}:PYDANTIC_EVALS",
    },
)
