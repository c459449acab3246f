"""The files that a project uses as prompts."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from casewright.base.errors import CasewrightError
from casewright.files.project import ProjectFolder
from casewright.mutation.coverage.stored import measured_files
from casewright.prompts.suites.folder import SuiteFolder, workdir_folders
from casewright.runs.records import list_runs
from casewright.settings import load_settings
from casewright.skills.skill import find_skills


def prompt_files(project: ProjectFolder) -> Iterator[str]:
    """The measured ones first."""
    seen = set(measured := measured_files(project))
    yield from measured
    for name, _ in prompts_in_use(project):
        if name not in seen and (project.root / name).is_file():
            seen.add(name)
            yield name


def without_prompts(project: ProjectFolder, files: Sequence[str]) -> list[str]:
    """Those that may be sources of cases. A judge's instructions are a prompt too."""
    prompts = [name for name, _ in prompts_in_use(project)]
    with suppress(CasewrightError):
        prompts += filter(None, (one.instructions for one in load_settings(project).judges.values()))
    with suppress(CasewrightError):
        prompts += measured_files(project)
    used = {project.relative(project.root / name) for name in prompts}
    return [name for name in files if name not in used]


def prompts_in_use(project: ProjectFolder) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with the flags that go with it. What is damaged is reported in its own pane, and hides no other file."""
    with suppress(CasewrightError):
        for flags in load_settings(project).evals.values():
            given = flags.get("prompts")
            several = given.split(",") if isinstance(given, str) else given if isinstance(given, list) else []
            kept: dict[str, Any] = {
                name: flags[name] for name in ("target", "judge", "user", "tag", "sample") if name in flags
            }
            kept |= {"class_": flags["class"]} if "class" in flags else {}
            yield from ((one, kept) for one in (flags.get("prompt"), *several) if isinstance(one, str))
    for_skills: dict[str, Any] = {}
    with suppress(CasewrightError):
        for header in (run.header for run in list_runs(project)):
            used = {"target": header.arm.target, "judge": header.judge and header.judge.target}
            if header.origin.kind == "skill":
                for_skills = for_skills or used
            elif header.arm.prompt_file and not header.origin.has_own_cases:
                yield header.arm.prompt_file, used
    for folder in workdir_folders(project):
        with suppress(CasewrightError):
            if live := SuiteFolder(folder, project).live_prompt:
                yield project.relative(live), {}
    yield from ((project.relative(skill.file), for_skills) for skill in find_skills(project.root))
