"""`baselines/EVAL.json`: how each case did when the eval was last accepted, a line for each."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator

from casewright.dataset.case import Case
from casewright.files.formats.documents import pretty
from casewright.files.formats.models import Record, read_versioned
from casewright.files.project import ProjectFolder, checked_name
from casewright.files.storage.files import write_atomic
from casewright.runs.records import Header
from casewright.statistics.regression import PassCount

FORMAT_VERSION = 1
HASH_LENGTH = 12
_ENTRY = re.compile(rf"(\d{{1,6}})/([1-9]\d{{0,5}}) ([0-9a-f]{{{HASH_LENGTH}}})")


def _entry(text: str) -> str:
    if not (found := _ENTRY.fullmatch(text)) or int(found[1]) > int(found[2]):
        raise ValueError("should be passes/trials and the hash of the question")
    return text


def _short(fingerprint: str) -> str:
    return fingerprint[-HASH_LENGTH:]


def _judge_of(header: Header, cases: Sequence[Case]) -> str | None:
    return _short(header.judge.fingerprint) if header.judge and any(case.rubric for case in cases) else None


class AcceptedArm(Record):
    target: str
    prompt: str | None = None
    judge: str | None = None
    cases: dict[str, Annotated[str, AfterValidator(_entry)]]
    crashed: tuple[str, ...] = ()
    """The cases on which the application crashed."""
    proportional: bool = False
    """The eval's `count` was drawn in proportion. Earlier baselines hold a balanced draw."""

    @classmethod
    def of(cls, header: Header, cases: Sequence[Case], shown: Mapping[str, PassCount], crashed: Sequence[str]) -> Self:
        entries = sorted((case.id, f"{shown[case.id]} {_short(case.fingerprint)}") for case in cases)
        return cls(
            target=header.arm.target,
            prompt=header.arm.prompt_file,
            judge=_judge_of(header, cases),
            cases=dict(entries),
            crashed=tuple(sorted(crashed)),
        )

    def pass_counts(self, cases: Sequence[Case]) -> dict[str, PassCount]:
        """Of those that still ask the same question."""
        entries = ((case, _ENTRY.fullmatch(self.cases.get(case.id, ""))) for case in cases)
        return {
            case.id: PassCount(int(entry[1]), int(entry[2]))
            for case, entry in entries
            if entry and entry[3] == _short(case.fingerprint)
        }

    def case_changes(self, cases: Sequence[Case]) -> dict[str, list[str]]:
        """The cases that differ from its own, under what happened to them."""
        same, ids = self.pass_counts(cases), {case.id for case in cases}
        found = {
            "changed": sorted(ids & self.cases.keys() - same.keys()),
            "added": sorted(ids - self.cases.keys()),
            "removed": sorted(self.cases.keys() - ids),
        }
        return {what: own for what, own in found.items() if own}

    def had_another_judge(self, header: Header, cases: Sequence[Case]) -> bool:
        same = self.pass_counts(cases)
        return _judge_of(header, [case for case in cases if case.id in same]) not in (None, self.judge)


class AcceptedEval(Record):
    version: int
    arms: dict[str, AcceptedArm]
    """By label. An only arm's is empty, so that it is compared even after its target or its prompt is swapped."""


def baseline_file(project: ProjectFolder, name: str) -> Path:
    return project.root / "baselines" / f"{checked_name(name, 'baseline')}.json"


def read_baseline(project: ProjectFolder, name: str) -> dict[str, AcceptedArm]:
    path = baseline_file(project, name)
    return read_versioned(path, AcceptedEval, FORMAT_VERSION).arms if path.exists() else {}


def write_baseline(project: ProjectFolder, name: str, arms: dict[str, AcceptedArm]) -> None:
    write_atomic(baseline_file(project, name), pretty(AcceptedEval(version=FORMAT_VERSION, arms=arms).to_json()))
