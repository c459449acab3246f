"""Making a run's calls on Dask workers. Only the call moves: the cache, grading and records stay here."""

import asyncio
import io
import tarfile
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from casewright.base import errors
from casewright.base.version import VERSION
from casewright.calls.cluster_link import ClusterLink
from casewright.calls.faults import storable_reply, unexpected
from casewright.calls.workspaces.workspace import AgentTarget, Workspace
from casewright.conversations.conversation import Conversation
from casewright.conversations.inputs import media_of
from casewright.files.formats.storable import name_on_disk
from casewright.programs.processes import PYTHON
from casewright.targets.protocol import Request, Target, TargetSettings, VoidError
from casewright.targets.python.functions import GivenFunction, PythonSettings

SECONDS_BETWEEN_LOOKS = 0.2


@dataclass(frozen=True)
class RemoteCall:
    version: str
    settings: TargetSettings
    request: Request
    workspace: Workspace | None


class ClusterTarget(Target):
    def __init__(
        self,
        address: str,
        settings: TargetSettings,
        folder: Path,
        files: Sequence[str],
        workspace: Callable[[str], Workspace] | None,
        warn: Callable[[str], None],
    ) -> None:
        self._link = ClusterLink(address, warn)
        self._settings, self._folder, self._workspace = _in_own_process(settings), folder, workspace
        self._files = _packed(self._inside([one if (folder / one).exists() else name_on_disk(one) for one in files]))

    def _inside(self, names: Sequence[str]) -> dict[str, Path]:
        """What lies outside the project, such as an interpreter, must be on the workers already."""
        return {
            name: self._folder / name for name in names if not Path(name).is_absolute() and ".." not in Path(name).parts
        }

    async def call(self, request: Request) -> Conversation:
        place = self._workspace(request.case) if self._workspace else None
        media = _packed(self._inside([one.location for one in media_of(request.input) if one.is_local]))
        bundle = await asyncio.to_thread(_packed, {".": place.bundle} if place else {})
        order = RemoteCall(VERSION, self._settings, request, place)
        outcome = await self._link.result_of(perform, order, self._files, media, bundle)
        if isinstance(outcome, Exception):
            raise outcome
        return Conversation.model_validate(outcome)

    async def close(self) -> None:
        await self._link.close()


def _in_own_process(settings: TargetSettings) -> TargetSettings:
    """A worker's threads share their imports, and a function that ended the process would pass for a lost worker."""
    is_named = isinstance(settings, PythonSettings) and not (settings.python or isinstance(settings, GivenFunction))
    return settings.replace(python=PYTHON) if is_named else settings


def _packed(paths: Mapping[str, Path]) -> bytes:
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, path in paths.items():
            archive.add(path.resolve(), name)
    return buffer.getvalue()


def perform(order: RemoteCall, files: bytes, media: bytes, bundle: bytes) -> dict[str, Any] | Exception:
    """On a worker, with its own environment and a disk of its own."""
    if order.version != VERSION:
        cause = f"a worker has Casewright {VERSION}"
        return errors.UsageError(cause, remedy=f"Install {order.version} on every worker.")
    with tempfile.TemporaryDirectory(prefix="casewright-", ignore_cleanup_errors=True) as scratch:
        root = Path(scratch).resolve()
        for name, packed in (("project", files), ("project", media), ("bundle", bundle)):
            (root / name).mkdir(exist_ok=True)
            with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
                archive.extractall(root / name, filter="tar")
        try:
            return storable_reply(asyncio.run(_call(order, root))).to_json()
        except (VoidError, errors.CasewrightError) as error:
            return error
        except Exception as error:  # noqa: BLE001 (one trial's fault must not end the run)
            return VoidError(unexpected(error))


async def _call(order: RemoteCall, root: Path) -> Conversation:
    settings, project = order.settings, root / "project"
    place = order.workspace and replace(order.workspace, bundle=root / "bundle")
    target = AgentTarget(settings, project, lambda _: place) if place else settings.open(project)
    try:
        return await _while_wanted(asyncio.create_task(target.call(order.request)))
    finally:
        await target.close()


async def _while_wanted(call: asyncio.Task[Conversation]) -> Conversation:
    """When a run is stopped or killed, Dask marks its running tasks as cancelled, but lets them go on."""
    import distributed

    worker: Any = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    while not call.done() and task.state != "cancelled":
        await asyncio.wait([call], timeout=SECONDS_BETWEEN_LOOKS)
    call.cancel()
    try:
        return await call
    except asyncio.CancelledError:
        raise VoidError("the cluster cancelled it") from None
