"""A skill as the subject: each text is installed in the agent's folder, and the cases are the skill's own."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from casewright.calls.options import CallOptions
from casewright.calls.setup import TargetSetup
from casewright.calls.workspaces.workspace import START, Workspace
from casewright.dataset.case import Case
from casewright.dataset.store.dataset import Dataset
from casewright.engine.plans.plan import new_header
from casewright.files.formats.documents import digest
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import checksum, write_file
from casewright.mutation.variants import Subject
from casewright.runs.origins import Membership
from casewright.skills.case_sets import Eval, evals_file
from casewright.skills.measuring.runtime import RuntimeOptions, plan_runtime, preflight
from casewright.skills.skill import FILE, Skill


def has_own_cases(file: Path) -> bool:
    """Such a skill is installed for an agent. Any other file is sent as the prompt."""
    return file.name == FILE and bool(evals_file(Skill(file)))


def _anchored_to(project: ProjectFolder, skill: Skill) -> list[Case]:
    dataset, file = Dataset(project), project.relative(skill.file)
    entries = dataset.read(dataset.entries) if dataset.exists else []
    return [dataset.case(one.id) for one in entries if one.file == file and one.instruction and one.status == "active"]


@contextmanager
def skill_subject(
    project: ProjectFolder, skill: Skill, options: RuntimeOptions, drafts: Sequence[Case] = ()
) -> Iterator[Subject]:
    """With `drafts` alone, or else with the skill's own cases and those of the dataset that are anchored to it."""
    evals = [] if drafts else preflight(skill)
    evals += [Eval({}, case.id, 1, case) for case in drafts or _anchored_to(project, skill)]
    with (
        plan_runtime(project, skill, evals, options) as experiment,
        TemporaryDirectory(prefix="casewright-") as scratch,
    ):
        experiment.admit(CallOptions())
        own = experiment.arms[-1]

        @cache
        def workspace(text: str, case: str) -> Workspace:
            assert own.setup.workspace
            whole, bundle = own.setup.workspace(case), Path(mkdtemp(dir=scratch))
            shutil.copytree(whole.bundle, bundle, symlinks=True, dirs_exist_ok=True)
            for installed in (bundle / START).glob(f".*/skills/{skill.name}/{FILE}"):
                installed.unlink()  # The copy may be read-only.
                write_file(installed, text.encode(), sync=False)
            return replace(whole, bundle=bundle)

        others = {one.relative_to(skill.folder).as_posix(): checksum(one) for one in skill.files() if one != skill.file}
        header = new_header(project, own.arm.with_skills(digest(others)), experiment.judge, skill.suite)
        # As in `skill runtime`, a trial in which the skill never loaded does not pass.
        header = header.replace(experiment=Membership(id="coverage", arm=own.label))
        yield Subject(
            project, header, own.target, experiment.cases, lambda text: TargetSetup(lambda case: workspace(text, case))
        )
