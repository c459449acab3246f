"""Making a workdir from the dataset's cases, or from a file of them."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from pydantic import TypeAdapter

from casewright.base.errors import UnfinishedError, UsageError, choices
from casewright.base.flags import Flag
from casewright.calls.options import CallOptions
from casewright.checks.text import Equals
from casewright.conversations.inputs import messages_of
from casewright.dataset.case import Case
from casewright.dataset.samples.filters import Filters
from casewright.engine.growth import GrowingRuns
from casewright.engine.plans.plan import new_header
from casewright.engine.plans.preflight import admit_cases, choose_judge, choose_user
from casewright.engine.worker import RunJob
from casewright.files.formats import yaml
from casewright.files.formats.documents import digest
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import new_folder, read_text, write_atomic
from casewright.prompts.suites.folder import exposure_for
from casewright.prompts.suites.partition import Partition, Splittable, split_cases
from casewright.prompts.suites.seen_cases import wording_of
from casewright.prompts.suites.suite import SPLITS, to_suite
from casewright.results.figures.confusion import label_of
from casewright.runs.arms import TEMPLATE_SUFFIX, Arm, arm_of
from casewright.runs.origins import FromDataset
from casewright.runs.records import create_run
from casewright.runs.results import conversation_of
from casewright.settings import load_settings
from casewright.targets.prompts import literal, opens_with_system

HEADING = """\
# Frozen by `casewright prompt baseline`. After that, only the thresholds may change without a new baseline.
# The test cases check an edit: do not write the prompt from them.
"""


@dataclass(frozen=True)
class SuiteOptions:
    """The suite

    For example: --target small --prompt system.md --test-share 0.4
    """

    target: Annotated[str | None, Flag("[default: the default, or the only one]", "NAME", offers="targets")] = None
    judge: Annotated[str | None, Flag("Grades rubric lines.", "NAME", offers="judges")] = None
    prompt: Annotated[Path | None, Flag("The present prompt. [default: the shortest that could pass]")] = None
    test_share: Annotated[float, Flag("Above 0 and below 1.")] = 0.3
    must_pass: Annotated[Sequence[str], Flag("A high-cost case: it goes to test, and may not break.", "ID")] = ()
    threshold: Annotated[float, Flag("For both splits.", least=0, most=1)] = 0.9
    user: Annotated[str | None, Flag("The target that plays simulated users.", "NAME", offers="targets")] = None


@dataclass(frozen=True)
class SuitePlan:
    project: ProjectFolder
    folder: Path
    document: dict[str, Any]
    prompt: str
    arm: Arm
    judge: Arm | None
    train: list[Case]
    test: list[Case]
    near_duplicates: list[list[str]]
    left_out: list[str]
    """Cases with nothing to score them by."""
    user: Arm | None = None
    seen: Sequence[str] = ()
    """The test cases whose results have been shown, for want of others."""

    def to_json(self) -> dict[str, Any]:
        return {
            "dir": str(self.folder),
            "train": [case.id for case in self.train],
            "test": [case.id for case in self.test],
            "must_pass": [case["name"] for case in self.document["cases"] if case.get("must_pass")],
            "near_duplicates": self.near_duplicates,
            "left_out": self.left_out,
            "test_seen": len(self.seen),
        }

    def smoke_test(self, call_options: CallOptions) -> dict[str, Any]:
        """One train case through the target, the checks and the judge, in a run that is not kept."""
        case, header = (
            self.train[0],
            new_header(self.project, self.arm, self.judge, FromDataset()).replace(user=self.user),
        )
        with TemporaryDirectory() as scratch:
            run = replace(create_run(ProjectFolder(Path(scratch)), "smoke", header, [case]), project=self.project)
            [results] = GrowingRuns(call_options).grow([RunJob(run)], "Smoke test")
            reply = conversation_of(run, trial := results.trials[0])
        if trial.error or trial.crashed or not reply:
            remedy = "Nothing was written. Mend the target or the judge, and try again."
            raise UnfinishedError(f"the smoke test on {case.id} broke: {trial.error or trial.stopped}", remedy=remedy)
        return {"case": case.id, "output": reply.output, "passed": trial.outcome != "failed"}

    def create(self) -> None:
        with new_folder(self.folder) as staging:
            write_atomic(staging / "suite.yaml", HEADING + yaml.dump(self.document))
            write_atomic(staging / "prompts" / "v0.md", self.prompt)
            write_atomic(staging / ".gitignore", ".lock\n")


def plan_suite(
    project: ProjectFolder,
    folder: Path,
    cases: Sequence[Case],
    options: SuiteOptions,
    *,
    from_dataset: bool = True,
    seed: int = 1,
    filters: Filters | None = None,
    spare: Callable[[], Sequence[Case]] = tuple,
) -> SuitePlan:
    """`spare` gives more cases of their kind, to take the place in test of those that have been seen."""
    if folder.exists() and any(folder.iterdir()):
        raise UsageError("already exists", place=folder, remedy="Choose another name for the new suite.")
    if not 0 < options.test_share < 1:
        raise UsageError(f"--test-share cannot be {options.test_share:g}", remedy="Write a number between 0 and 1.")
    settings = load_settings(project)
    target, judge = settings.target_name(options.target), choose_judge(project, settings, options.judge, cases)
    scorable = [found for case in cases if (found := made_scorable(case, has_judge=judge is not None))]
    if not scorable:
        remedy = "Cases need checks or an expected answer, or a rubric and --judge."
        raise UsageError("no case can be scored", remedy=remedy)
    ids = {case.id for case in scorable}
    for name in set(options.must_pass) - ids:
        raise UsageError(f"{name!r} is not among the cases that can be scored", remedy=choices(name, ids, most=5))
    left_out = [case.id for case in cases if case.id not in ids]
    exposure = exposure_for(project, folder)

    def split(chosen: Sequence[Case]) -> Partition:
        items = [Splittable(case.id, _label(case), wording_of(case)) for case in chosen]
        seen = exposure.among(chosen, from_dataset=from_dataset)
        return split_cases(items, test_share=options.test_share, seed=seed, forced=set(options.must_pass), seen=seen)

    partition = split(scorable)
    if partition.seen.difference(options.must_pass):
        others = [case for case in spare() if case.id not in ids]
        seen, cases = exposure.among(others, from_dataset=from_dataset), [*cases, *others]
        unseen = (made_scorable(case, has_judge=judge is not None) for case in others if case.id not in seen)
        waiting = sorted(filter(None, unseen), key=lambda case: digest([seed, case.id]))
        while waiting and (going := partition.seen.difference(options.must_pass)):
            scorable = [_stand_in(case, waiting) if case.id in going else case for case in scorable]
            partition = split(scorable)
    train, test = ([case for case in scorable if (case.id in partition.test) == held] for held in (False, True))
    if options.prompt:
        refuse_template(options.prompt)
    prompt = read_text(options.prompt) if options.prompt else _first_prompt(train)
    arm = arm_of(project, target, settings.targets[target]).replace(prompt=prompt)
    replaces_system = any(opens_with_system(messages_of(case.input)) for case in scorable)
    arm = arm.replace(replaces_system=replaces_system)
    admit_cases(project, settings.targets[target], arm, scorable, outside_media=False)
    user = choose_user(project, settings, options.user, scorable)
    origins = {case.id: case.fingerprint for case in cases} if from_dataset else {}
    root = Path(os.path.relpath(project.root, folder)).as_posix()
    document = {
        "prompt_file": "prompts/v0.md",
        "target": target,
        # For Prompt Rail's own scripts, which know no targets.
        "runner": shlex.join(["casewright", "-C", root, "prompt", "call", target]),
        **({"judge": {"target": judge.target}} if judge else {}),
        **({"simulated_user": user.target} if user else {}),
        **({"live_prompt": project.relative(options.prompt)} if options.prompt else {}),
        **({"filters": _written(filters)} if filters else {}),
        **({"replaces_system": True} if replaces_system else {}),
        "dual_gate": True,
        "thresholds": {"train": options.threshold, "test": options.threshold},
        "cases": [
            to_suite(case, split, must_pass=case.id in options.must_pass, origin=origins.get(case.id))
            for split, own in zip(SPLITS, (train, test), strict=True)
            for case in own
        ],
    }
    plan = SuitePlan(project, folder, document, prompt, arm, judge, train, test, partition.together, left_out, user)
    return replace(plan, seen=sorted(partition.seen))


def _stand_in(case: Case, waiting: list[Case]) -> Case:
    """Takes the first with its label out of those waiting, or else the first of any."""
    label = _label(case)
    return waiting.pop(next((at for at, one in enumerate(waiting) if _label(one) == label), 0)) if waiting else case


def _written(filters: Filters) -> Any:
    return TypeAdapter(Filters).dump_python(filters, mode="json", exclude_defaults=True)


def made_scorable(case: Case, *, has_judge: bool) -> Case | None:
    """A case that has only an expected answer is checked against it."""
    if case.holds:
        return None
    if case.numbered_checks or (case.rubric and has_judge):
        return case
    return case.replace(checks=(Equals(type="equals"),)) if case.expected and not case.rubric else None


def _label(case: Case) -> str:
    return case.class_ or (found[1] if (found := label_of(case)) else "")


def refuse_template(prompt: Path) -> None:
    if prompt.suffix == TEMPLATE_SUFFIX:
        remedy = "Compare two templates with `casewright run --prompt`, and then `casewright runs compare`."
        raise UsageError("is a template, which a suite would send unfilled", place=prompt, remedy=remedy)


def _first_prompt(train: Sequence[Case]) -> str:
    """The shortest prompt that could pass: for a classification, its labels."""
    labels = sorted({found[1] for case in train if (found := label_of(case)) and isinstance(found[0], Equals)})
    if 1 < len(labels) <= len(train) / 2:
        listed = literal(", ".join(labels))
        return f"Answer with exactly one of these labels, and nothing else: {listed}.\n\n{{{{input}}}}\n"
    return "{{input}}\n"
