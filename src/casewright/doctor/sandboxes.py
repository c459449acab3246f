"""Whether the sandboxes of the checks, tool servers and suites could start. Nothing is run to find out."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from casewright.base.errors import CasewrightError
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import case_file
from casewright.doctor.problems import Problem
from casewright.files.project import ProjectFolder
from casewright.sandbox.cases import granted
from casewright.sandbox.launcher import Launcher
from casewright.sandbox.settings import Sandbox, SandboxSettings
from casewright.settings import load_settings
from casewright.targets.tools.settings import McpToolSettings
from casewright.tasks.suites import SuiteStore

PROGRAMS = ("command", "score", "python", "code")


def examine_sandboxes(project: ProjectFolder) -> Iterator[Problem]:
    askers: dict[tuple[Sandbox, bool], str | Path] = {}
    for found in (_of_cases(Dataset(project, mending=True)), _of_tools(project), _of_suites(project)):
        with suppress(CasewrightError, OSError):  # Damage is named by whatever reads the file for its own sake.
            for sandbox, is_from_case, place in found:
                askers.setdefault((sandbox, is_from_case), place)
    for (sandbox, is_from_case), place in askers.items():
        try:
            Launcher(granted(sandbox, project.root) if is_from_case else sandbox, project.root).admit()
        except CasewrightError as error:
            yield Problem.of("sandbox", error, place)


def _of_cases(dataset: Dataset) -> Iterator[tuple[Sandbox, bool, str]]:
    marks = [f'"{kind}"'.encode() for kind in PROGRAMS]
    for case_id in dataset.ids():
        stored = (dataset.folder / case_file(case_id)).read_bytes()
        # Parsing every case of a large dataset once more would be slow.
        if any(mark in stored for mark in marks) and (case := dataset.case(case_id)).status == "active":
            programs = (check for check in case.numbered_checks.values() if check.type in PROGRAMS)
            yield from ((vars(check).get("sandbox", False), True, f"the case {case_id}") for check in programs)


def _of_tools(project: ProjectFolder) -> Iterator[tuple[Sandbox, bool, str]]:
    for name, one in load_settings(project).tools.items():
        if isinstance(one, McpToolSettings):
            yield one.sandbox, False, f"the tool server {name}"


def _of_suites(project: ProjectFolder) -> Iterator[tuple[Sandbox, bool, Path]]:
    for suite in SuiteStore.of(project).suites():
        yield suite.manifest.sandbox, False, suite.folder
        for task in suite.tasks:
            yield task.manifest.sandbox, isinstance(task.manifest.sandbox, SandboxSettings), task.file
