"""Trying the sandboxes of the checks, tool servers and suites. A target tries its own as it is opened."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from casewright.base.errors import CasewrightError
from casewright.base.project import ProjectFolder
from casewright.base.sandbox.launcher import Launcher
from casewright.base.sandbox.settings import Sandbox
from casewright.checks.kinds import CHECKS
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import case_file
from casewright.doctor.problems import Problem
from casewright.settings import load_settings
from casewright.targets.tools.settings import McpToolSettings
from casewright.tasks.suites import Shelf


def examine_sandboxes(project: ProjectFolder) -> Iterator[Problem]:
    askers: dict[Sandbox, str | Path] = {}
    for found in (_of_cases(Dataset(project, mending=True)), _of_tools(project), _of_suites(project)):
        with suppress(CasewrightError, OSError):  # Damage is named by whatever reads the file for its own sake.
            for sandbox, place in found:
                askers.setdefault(sandbox, place)
    askers.pop(False, None)
    for sandbox, place in askers.items():
        try:
            Launcher(sandbox, project.root).admit()
        except CasewrightError as error:
            yield Problem.of("sandbox", error, place)


def _of_cases(dataset: Dataset) -> Iterator[tuple[Sandbox, str]]:
    for case_id in dataset.ids():
        stored = (dataset.folder / case_file(case_id)).read_bytes()
        # Parsing every case of a large dataset once more would be slow.
        if (b'"code"' in stored or b'"sandbox"' in stored) and (case := dataset.case(case_id)).status == "active":
            ours = (check for check in case.checks if check.type in CHECKS.built_in)
            yield from ((vars(check).get("sandbox", False), f"the case {case_id}") for check in ours)


def _of_tools(project: ProjectFolder) -> Iterator[tuple[Sandbox, str]]:
    tools = load_settings(project).tools.items()
    yield from ((one.sandbox, f"the tool server {name}") for name, one in tools if isinstance(one, McpToolSettings))


def _of_suites(project: ProjectFolder) -> Iterator[tuple[Sandbox, Path]]:
    for suite in Shelf.of(project).suites():
        yield suite.manifest.sandbox, suite.folder
        yield from ((task.manifest.sandbox, task.file) for task in suite.tasks)
