"""Making a workdir from the dataset's cases, or from a file of them."""

import asyncio
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casewright.base.errors import UnfinishedError, UsageError, choices
from casewright.base.formats import yaml
from casewright.base.inputs import text_of
from casewright.base.project import ProjectFolder
from casewright.base.settings import load_settings
from casewright.base.storage.files import new_folder, read_text, write_atomic
from casewright.dataset.case import Case
from casewright.dataset.checks import Equals
from casewright.dataset.revisions.importer import cases_in_file
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.manifest import Mapping
from casewright.grading.checks import run_checks
from casewright.prompts.cases import to_suite
from casewright.prompts.partition import Partition, Splittable, split_cases
from casewright.runs.engine.caller import caller_for
from casewright.runs.engine.judge import judge_trial
from casewright.runs.figures.confusion import label_of
from casewright.runs.plans.admission import admit_cases, choose_judge
from casewright.runs.store.arms import Arm, arm_of
from casewright.runs.store.records import TrialRow
from casewright.runs.store.requests import request_for
from casewright.targets.prompts import literal
from casewright.targets.protocol import VoidError

HEADING = """\
# Frozen by `casewright prompt baseline`. After that, only the thresholds may change without a new baseline.
# The test cases are the holdout: do not write the prompt from them.
"""
LEFT_OUT = "Left out, having no check, no expected answer, or a rubric but no judge"


@dataclass(frozen=True)
class SuiteOptions:
    target: str | None = None
    judge: str | None = None
    prompt: Path | None = None
    test_share: float = 0.3
    seed: int = 1
    must_pass: Sequence[str] = ()
    threshold: float = 0.9


@dataclass(frozen=True)
class SuitePlan:
    project: ProjectFolder
    folder: Path
    document: dict[str, Any]
    prompt: str
    train: list[Case]
    test: list[Case]
    partition: Partition
    left_out: list[str]
    """Cases with nothing to score them by."""

    def to_json(self) -> dict[str, Any]:
        return {
            "dir": str(self.folder),
            "train": [case.id for case in self.train],
            "test": [case.id for case in self.test],
            "must_pass": [case["name"] for case in self.document["cases"] if case.get("must_pass")],
            "near_duplicates": self.partition.together,
            "left_out": self.left_out,
        }

    def smoke_test(self) -> dict[str, Any]:
        """One train case through the target, the checks and the judge."""
        try:
            return asyncio.run(self._smoke_test(self.train[0]))
        except VoidError as error:
            cause = f"the smoke test on {self.train[0].id} broke: {error}"
            raise UnfinishedError(
                cause, remedy="Nothing was written. Mend the target or the judge, and try again."
            ) from None

    async def _smoke_test(self, case: Case) -> dict[str, Any]:
        project, name = self.project, self.document["target"]
        async with caller_for(project, name, use_cache=True) as target:
            reply = (await target.ask(request_for(case, Arm(target=name, prompt=self.prompt), 1))).reply
        grades, error = await run_checks(case, reply, project.root)
        if case.rubric and "judge" in self.document:
            async with caller_for(project, self.document["judge"]["target"]) as judge:
                grading = await judge_trial(judge, "", case, TrialRow(case=case.id, trial=1, attempt="", at=""), reply)
            grades, error = grades | grading.lines, error or grading.error
        if error:
            raise VoidError(error)
        return {"case": case.id, "output": reply.output, "passed": all(grade.passed for grade in grades.values())}

    def create(self) -> None:
        with new_folder(self.folder) as staging:
            write_atomic(staging / "suite.yaml", HEADING + yaml.dump(self.document))
            write_atomic(staging / "prompts" / "v0.md", self.prompt)
            write_atomic(staging / ".gitignore", ".lock\n")


def plan_suite(
    project: ProjectFolder, folder: Path, cases: Sequence[Case], options: SuiteOptions, *, from_dataset: bool = True
) -> SuitePlan:
    if folder.exists() and any(folder.iterdir()):
        raise UsageError("already exists", place=folder, remedy="Choose another name for the new suite.")
    settings = load_settings(project)
    target, judge = settings.target_name(options.target), choose_judge(project, settings, options.judge, cases)
    scorable = [found for case in cases if (found := _scorable(case, has_judge=judge is not None))]
    if not scorable:
        raise UsageError(
            "no case can be scored", remedy="Cases need checks or an expected answer, or a rubric and --judge."
        )
    ids = {case.id for case in scorable}
    for name in set(options.must_pass) - ids:
        raise UsageError(f"{name!r} is not among the cases that can be scored", remedy=choices(name, ids, most=5))
    items = [
        Splittable(case.id, _label(case), text_of(case.input) + "".join(f"\n{one}" for one in case.vars.values()))
        for case in scorable
    ]
    partition = split_cases(items, test_share=options.test_share, seed=options.seed, forced=set(options.must_pass))
    train, test = ([case for case in scorable if (case.id in partition.test) == held] for held in (False, True))
    prompt = read_text(options.prompt) if options.prompt else _first_prompt(train)
    arm = arm_of(project, target, settings.targets[target]).replace(prompt=prompt)
    admit_cases(project, settings.targets[target], arm, scorable, outside_media=False)
    origins = {case.id: case.fingerprint for case in cases} if from_dataset else {}
    document = {
        "prompt_file": "prompts/v0.md",
        "target": target,
        # For Prompt Rail's own scripts, which know no targets.
        "runner": shlex.join(
            ["casewright", "-C", Path(os.path.relpath(project.root, folder)).as_posix(), "prompt", "call", target]
        ),
        **({"judge": {"target": judge.target}} if judge else {}),
        **({"live_prompt": project.relative(options.prompt)} if options.prompt else {}),
        "dual_gate": True,
        "thresholds": {"train": options.threshold, "test": options.threshold},
        "cases": [
            to_suite(
                case,
                "test" if case.id in partition.test else "train",
                must_pass=case.id in options.must_pass,
                origin=origins.get(case.id),
            )
            for case in (*train, *test)
        ],
    }
    return SuitePlan(
        project, folder, document, prompt, train, test, partition, [case.id for case in cases if case.id not in ids]
    )


def plan_suite_from_file(
    project: ProjectFolder, folder: Path, path: Path, mapping: Mapping, options: SuiteOptions
) -> SuitePlan:
    return plan_suite(project, folder, cases_in_file(Dataset(project), path, mapping), options, from_dataset=False)


def _scorable(case: Case, *, has_judge: bool) -> Case | None:
    """A case that has only an expected answer is checked against it."""
    if case.checks or (case.rubric and has_judge):
        return case
    return case.replace(checks=(Equals(type="equals"),)) if case.expected and not case.rubric else None


def _label(case: Case) -> str:
    return case.class_ or (found[1] if (found := label_of(case)) else "")


def _first_prompt(train: Sequence[Case]) -> str:
    """The shortest prompt that could pass: for a classification, its labels."""
    labels = sorted({found[1] for case in train if (found := label_of(case)) and isinstance(found[0], Equals)})
    if 1 < len(labels) <= len(train) / 2:
        listed = literal(", ".join(labels))
        return f"Answer with exactly one of these labels, and nothing else: {listed}.\n\n{{{{input}}}}\n"
    return "{{input}}\n"
