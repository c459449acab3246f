"""An agent's trial in a fresh folder, which is inspected afterwards and then thrown away."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from casewright.base.errors import UsageError
from casewright.calls.workspaces.repositories import diff_of_folder, relocate_origin
from casewright.checks.check import GradingError
from casewright.checks.programs import Inspect
from casewright.conversations.conversation import Conversation, Inspection
from casewright.files.formats.documents import with_texts
from casewright.programs.machine_paths import portable, renamed
from casewright.sandbox.cases import for_tests
from casewright.sandbox.launcher import Launcher
from casewright.targets.command import CommandSettings, CommandTarget
from casewright.targets.protocol import CrashError, Request, Target, TargetSettings, VoidError

START, HIDDEN, SKILL = "start", "hidden", "skill"
MAX_DIFF_LENGTH = 1_000_000


@dataclass(frozen=True)
class Workspace:
    bundle: Path
    """A folder of all that a trial needs: `start/` is what the agent finds, `hidden/` is laid over its work
    before the inspection, and `skill/` is what `{skill}` means in a check."""
    checks: tuple[Inspect, ...] = ()
    tree: str | None = None
    """For a repository: the id of the tree that `start/` holds, against which the diff is taken."""
    timeout: float | None = None
    hide: tuple[Path, ...] = ()
    """Where its answers are, which no sandbox may show."""


def require_agent(name: str, settings: TargetSettings) -> CommandSettings:
    if not isinstance(settings, CommandSettings):
        remedy = 'Name a target with kind = "command", such as one that runs Claude Code or Codex.'
        raise UsageError(f"the target {name} is not a command, so it cannot work in a folder", remedy=remedy)
    return settings


class AgentTarget(Target):
    def __init__(self, settings: TargetSettings, project: Path, workspace: Callable[[str], Workspace]) -> None:
        agent = require_agent("given", settings)
        program, *arguments = agent.words
        # It starts elsewhere, so the project's own files are named in full.
        words = (Launcher(agent.sandbox, project).program(program), *(_in_full(word, project) for word in arguments))
        self._agent = CommandTarget(agent.replace(command=words), project)
        self._project, self._workspace = project, workspace
        self._sandbox = agent.sandbox

    async def call(self, request: Request) -> Conversation:
        place = self._workspace(request.case)
        launchers = {check.key: self._launcher(check, place) for check in place.checks}
        with tempfile.TemporaryDirectory(prefix="casewright-", ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch).resolve() / "work"
            await asyncio.to_thread(lay_out, place.bundle / START, folder)
            reply = await self._agent.call(request, folder, place.timeout, place.hide)
            if not folder.is_dir():
                raise CrashError("the agent removed its own folder")
            if place.tree:
                diff = await asyncio.to_thread(diff_of_folder, place.bundle / START, place.tree, folder)
                reply = reply.replace(diff=diff[:MAX_DIFF_LENGTH])
            _overlay(place.bundle / HIDDEN, folder)
            found = {one.key: await self._inspect(one, folder, place, launchers[one.key]) for one in place.checks}
        # Agents name files in full, and the folder's name is different in every trial.
        inside = with_texts(reply.to_json(), lambda text: renamed(text, {folder: "."}))
        return Conversation.model_validate(inside).replace(inspections=found)

    async def close(self) -> None:
        await self._agent.close()

    def _launcher(self, check: Inspect, place: Workspace) -> Launcher:
        sandbox, skill = for_tests(check.sandbox, self._sandbox, self._project), place.bundle / SKILL
        launcher = Launcher(sandbox, self._project, [skill] * skill.is_dir(), place.hide, is_from_case=True)
        launcher.admit()
        return launcher

    async def _inspect(self, check: Inspect, folder: Path, place: Workspace, launcher: Launcher) -> Inspection:
        try:
            return await check.carry_out(folder, place.bundle / SKILL, launcher)
        except GradingError as error:
            raise VoidError(f"the check `{check}` could not be carried out: {portable(str(error), folder)}") from None


def lay_out(start: Path, folder: Path) -> None:
    """A copy that shares nothing with the original."""
    shutil.copytree(start, folder, symlinks=True, copy_function=shutil.copy)
    relocate_origin(folder)


def _in_full(word: str, project: Path) -> str:
    is_path = len(word) < 250 and "\0" not in word and (project / word).is_file()
    return str(project / word) if is_path else word


def _overlay(hidden: Path, folder: Path) -> None:
    """Whatever the agent left in a file's place, or in a folder's on the way to it, is removed and never followed."""
    for source in sorted(hidden.rglob("*")):
        target = folder / source.relative_to(hidden)
        if target.is_symlink() or target.is_file():
            target.unlink()
        if source.is_dir():
            target.mkdir(exist_ok=True)
        else:
            shutil.rmtree(target, ignore_errors=True)
            shutil.copy(source, target)
