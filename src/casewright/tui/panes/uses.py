"""Which of the special panes a project has something for."""

from collections.abc import Callable, Iterable

from casewright.base.errors import CasewrightError
from casewright.files.project import ProjectFolder
from casewright.mutation.coverage.stored import measured_files
from casewright.prompts.suites.folder import workdir_folders
from casewright.skills.skill import find_skills
from casewright.tasks.suites import SuiteStore
from casewright.traces.batch import batches

_CONTENTS: dict[str, Callable[[ProjectFolder], object]] = {
    "prompts": lambda project: workdir_folders(project) or measured_files(project),
    "skills": lambda project: find_skills(project.root, misnamed_too=True),
    "tasks": lambda project: SuiteStore.of(project).suites(),
    "traces": batches,
}


def in_use(project: ProjectFolder, panes: Iterable[str]) -> set[str]:
    return {pane for pane in panes if pane in _CONTENTS and _has_contents(project, pane)}


def _has_contents(project: ProjectFolder, pane: str) -> bool:
    try:
        return bool(_CONTENTS[pane](project))
    except (CasewrightError, OSError):
        return True  # The pane says what is wrong.
