"""Where and how a run's trials are made. Whatever is chosen, the scheduler sees one `Target`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from casewright.base.conversation import Conversation
from casewright.dataset.aliases import name_for_target
from casewright.dataset.case import Case
from casewright.runs.engine.controls import Controls
from casewright.runs.engine.workplace import AgentTarget, Workplace
from casewright.runs.store.arms import Arm
from casewright.targets.protocol import Request, Target, TargetSettings
from casewright.targets.replies import one_of


@dataclass(frozen=True)
class Staging:
    workplace: Callable[[str], Workplace] | None = None
    """For an agent: what a case's fresh folder holds, by the case's name."""
    interpret: Callable[[Conversation], Conversation] | None = None

    def of_cases(self, cases: Iterable[Case]) -> "Staging":
        """Able to find a case's folder by the name that its request bears."""
        if not (workplace := self.workplace):
            return self
        names = {name_for_target(case): case.name for case in cases}
        return replace(self, workplace=lambda told: workplace(names[told]))

    def open(self, arm: Arm, settings: TargetSettings, folder: Path, controls: Controls) -> Target:
        target: Target
        if controls.cluster:
            from casewright.runs.engine.cluster import ClusterTarget

            target = ClusterTarget(controls.cluster, settings, folder, list(arm.files), self.workplace, controls.warn)
        else:
            target = AgentTarget(settings, folder, self.workplace) if self.workplace else settings.open(folder)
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
