"""Where and how a run's trials are made. Whatever is chosen, the scheduler sees one `Target`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from casewright.calls.options import CallOptions
from casewright.calls.workspaces.workspace import AgentTarget, Workspace
from casewright.conversations.conversation import Conversation
from casewright.dataset.aliases import name_for_target
from casewright.dataset.case import Case
from casewright.runs.arms import Arm
from casewright.targets.protocol import Request, Target, TargetSettings
from casewright.targets.replies import one_of


@dataclass(frozen=True)
class TargetSetup:
    workspace: Callable[[str], Workspace] | None = None
    """For an agent: what a case's fresh folder holds, by the case's name."""
    interpret: Callable[[Conversation], Conversation] | None = None

    def of_cases(self, cases: Iterable[Case]) -> "TargetSetup":
        """Able to find a case's folder by the name that its request bears."""
        if not (workspace := self.workspace):
            return self
        names = {name_for_target(case): case.name for case in cases}
        return replace(self, workspace=lambda told: workspace(names[told]))

    def open(self, arm: Arm, settings: TargetSettings, folder: Path, call_options: CallOptions) -> Target:
        target: Target
        if call_options.cluster:
            from casewright.calls.cluster import ClusterTarget

            target = ClusterTarget(
                call_options.cluster, settings, folder, list(arm.files), self.workspace, call_options.warn
            )
        else:
            target = AgentTarget(settings, folder, self.workspace) if self.workspace else settings.open(folder)
        interpret = self.interpret or (one_of(arm.answers) if arm.answers else None)
        return _Interpreted(target, interpret) if interpret else target


class _Interpreted(Target):
    """Inside the cache, so that an answer which cannot be read is never kept."""

    def __init__(self, target: Target, interpret: Callable[[Conversation], Conversation]) -> None:
        self._target, self._interpret = target, interpret

    async def call(self, request: Request) -> Conversation:
        return self._interpret(await self._target.call(request))

    async def close(self) -> None:
        await self._target.close()
