"""`baselines/EVAL.json`: how each case did when the eval was last accepted, a line for each."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator

from casewright.base.errors import UsageError
from casewright.base.secrets import scrubbed_data
from casewright.dataset.case import Case
from casewright.files import git
from casewright.files.formats.documents import digest, pretty
from casewright.files.formats.models import Record, read_versioned
from casewright.files.project import ProjectFolder, checked_name
from casewright.files.storage.files import decode, unify_newlines, write_atomic
from casewright.runs.provenance.code_hashes import code_held
from casewright.runs.records import Header, StoredRun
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
    return _short(header.judge.fingerprint) if header.judge and any(case.judge_calls for case in cases) else None


def setup_of(run: StoredRun) -> str:
    """The hash of all about its target but the prompt."""
    return _short(digest([run.header.arm.as_stored().replace(prompt=None).fingerprint, code_held(run).arm or {}]))


class AcceptedArm(Record):
    target: str
    prompt: str | None = None
    prompt_lines: tuple[str, ...] | None = None
    """What a later build's prompt is blamed against. Earlier baselines lack it. One with a key is left out."""
    setup: str | None = None
    judge: str | None = None
    cases: dict[str, Annotated[str, AfterValidator(_entry)]]
    crashed: tuple[str, ...] = ()
    """The cases on which the application crashed."""
    proportional: bool = False
    """The eval's `count` was drawn in proportion. Earlier baselines hold a balanced draw."""

    @classmethod
    def of(cls, run: StoredRun, cases: Sequence[Case], shown: Mapping[str, PassCount], crashed: Sequence[str]) -> Self:
        header, text = run.header, run.header.arm.prompt
        entries = sorted((case.id, f"{shown[case.id]} {_short(case.fingerprint)}") for case in cases)
        return cls(
            target=header.arm.target,
            prompt=header.arm.prompt_file,
            prompt_lines=tuple(text.split("\n")) if text and scrubbed_data(text) == text else None,
            setup=setup_of(run),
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


def accepted_prompt(project: ProjectFolder, file: Path, arm: AcceptedArm) -> str:
    """Where the baseline holds only the prompt's name, it is read from the commit that brought the baseline."""
    if arm.prompt_lines is not None or not arm.prompt:
        return "\n".join(arm.prompt_lines or ())
    if (text := _committed_with(file, project.root / arm.prompt)) is None:
        remedy = "Run the eval with the earlier prompt, and name that run as A."
        raise UsageError(f"does not hold the text of {arm.prompt}, and git does not show it", place=file, remedy=remedy)
    return text


def _committed_with(baseline: Path, prompt: Path) -> str | None:
    with git.reading(baseline):
        ours, theirs, found = git.located(baseline), git.located(prompt), b""
        if not (ours and theirs):
            return None
        held, commit = baseline.read_bytes().split(), git.commit_named(ours[0], "HEAD")
        while git.content(commit.tree, ours[1]).split() == held:
            found = git.content(commit.tree, theirs[1])
            if not commit.parents:
                found = b"" if ours[0].is_shallow else found
                break
            same = (one for one in commit.parents if git.content(one.tree, ours[1]).split() == held)
            commit = next(same, commit.parents[0])
        return unify_newlines(decode(found, prompt)) or None


def write_baseline(project: ProjectFolder, name: str, arms: dict[str, AcceptedArm]) -> None:
    write_atomic(baseline_file(project, name), pretty(AcceptedEval(version=FORMAT_VERSION, arms=arms).to_json()))
