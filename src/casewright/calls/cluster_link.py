"""The connection to a Dask scheduler, watched so that a cluster which cannot work is named and not waited for."""

import asyncio
import logging
import pkgutil
import time
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from casewright.base.errors import CasewrightError, UsageError
from casewright.base.text import one_line
from casewright.base.version import VERSION
from casewright.targets.protocol import AllowanceError, VoidError

SECONDS_TO_CONNECT = 10
SECONDS_TO_ANSWER = 60
SECONDS_BETWEEN_LOOKS = 0.5
SECONDS_FOR_A_WORKER_TO_RETURN = 10
# The standard library looks it up, so that a machine without Casewright can say so.
THEIR_VERSION = pkgutil.resolve_name, "casewright.calls.cluster:VERSION"
GO_ON = "Then resume the run, or repeat the command; what was finished is kept."


class ClusterLostError(AllowanceError):
    """It takes no more calls until someone has started it again."""


class ClusterLink:
    def __init__(self, address: str, warn: Callable[[str], None]) -> None:
        try:
            import distributed
        except ImportError:
            remedy = 'Install Casewright with its extra: in its checkout, pip install ".[cluster]".'
            raise UsageError("--cluster needs Dask", remedy=remedy) from None
        self._dask: Any = distributed
        self._address, self._warn = address, warn
        self._client: Any = None
        self._connecting: asyncio.Task[None] | None = None
        self._watching: asyncio.Task[None] | None = None
        self._vetted: set[str] = set()
        self._had_workers = False
        self._idle_since: float | None = None

    async def result_of(self, work: Callable[..., Any], *arguments: Any) -> Any:
        self._connecting = self._connecting or asyncio.create_task(self._connect())
        await asyncio.shield(self._connecting)
        assert self._watching
        if self._watching.done():
            self._watching.result()
        if self._client.status != "running":
            raise self._gone()
        # Dask gives a dead worker's task to another, and this call takes one result however often it was begun.
        future = self._client.submit(work, *arguments, pure=False)
        result = asyncio.create_task(_outcome_of(future))
        try:
            await asyncio.wait([result, self._watching], return_when="FIRST_COMPLETED")
            if not result.done():
                self._watching.result()
        finally:
            result.cancel()
            future.release()
        value, error = result.result()
        if error is None:
            return value
        await self._look()  # It names the cause, if that is the cluster.
        if isinstance(error, self._dask.KilledWorker | asyncio.CancelledError | CancelledError):
            raise VoidError(f"the cluster lost it: {type(error).__name__}")
        remedy = f"Give the scheduler and every worker Casewright {VERSION}, with the same plug-ins. {GO_ON}"
        raise UsageError(f"cannot read the trial: {one_line(repr(error), 300)}", place=self._address, remedy=remedy)

    async def _connect(self) -> None:
        # Dask would print tracebacks and tables of what is said here in a sentence.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", category=self._dask.versions.VersionMismatchWarning)
        try:
            security = self._dask.Security().get_connection_args("client")
            # Asked before a client connects, since that alone can fail between two versions.
            async with self._dask.rpc(self._address, timeout=SECONDS_TO_CONNECT, connection_args=security) as scheduler:
                self._require_our_dask("the scheduler", await asyncio.wait_for(scheduler.versions(), SECONDS_TO_ANSWER))
            self._client = await self._dask.Client(
                self._address, asynchronous=True, timeout=SECONDS_TO_CONNECT, set_as_default=False
            )
        except CasewrightError:
            raise
        except Exception as error:  # noqa: BLE001 (Dask passes on whatever the other end raises)
            remedy = "Give the address that `dask scheduler` prints, and check that it is running."
            raise UsageError(f"cannot be reached: {error}", place=self._address, remedy=remedy) from None
        found, error_there = await _outcome_of(self._client.run_on_scheduler(*THEIR_VERSION))
        if isinstance(error_there, OSError):
            raise self._gone()
        self._require_our_casewright("the scheduler", error_there or found)
        await self._look()
        # A worker that cannot read a task dies of it, so it is vetted first. A cluster that grows needs some demand.
        demand = None if self._vetted else self._client.submit(int, pure=False)
        while not self._vetted:
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
            await self._look()
        if demand is not None:
            demand.release()
        self._watching = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
            await self._look()

    async def _look(self) -> None:
        scheduler = self._client.scheduler if self._client.status == "running" else None
        asked = scheduler and await _outcome_of(asyncio.wait_for(scheduler.ncores(), SECONDS_TO_ANSWER))
        if not asked or asked[1] or self._client.status != "running":
            raise self._gone()
        if workers := list(asked[0]):
            self._idle_since, self._had_workers = None, True
            await self._vet([one for one in workers if one not in self._vetted])
        elif self._idle_since is None:
            self._idle_since = time.monotonic()
            lead = "The cluster has no worker left. Waiting for one" if self._had_workers else "Waiting for a worker"
            self._warn(f"{lead}: `dask worker {self._address}` starts one.")
        # A cluster that grows on demand may take long over its first worker, but a nanny restarts one quickly.
        elif self._had_workers and time.monotonic() - self._idle_since > SECONDS_FOR_A_WORKER_TO_RETURN:
            remedy = f"`dask worker {self._address}` starts one. {GO_ON}"
            raise ClusterLostError("the cluster has no worker left", place=self._address, remedy=remedy)

    async def _vet(self, workers: list[str]) -> None:
        """One that does not answer may be dying. It is asked again at the next look, if it is still there."""
        if not workers:
            return
        with suppress(OSError, AttributeError):  # A client that loses its scheduler sets it to None.
            async with asyncio.timeout(SECONDS_TO_ANSWER):
                dasks = await self._client.scheduler.broadcast(
                    msg={"op": "versions"}, workers=workers, on_error="ignore"
                )
                for worker, versions in dasks.items():
                    self._require_our_dask(f"the worker {worker}", versions)
                found = await self._client.run(*THEIR_VERSION, workers=list(dasks), on_error="return") if dasks else {}
            for worker in (worker for worker, one in found.items() if not isinstance(one, OSError)):
                self._require_our_casewright(f"the worker {worker}", found[worker])
                self._vetted.add(worker)

    def _require_our_dask(self, who: str, versions: dict[str, Any]) -> None:
        ours, theirs = self._dask.__version__, versions["packages"]["distributed"]
        if theirs != ours:
            remedy = f"Install one version of `distributed` here, on the scheduler and on every worker. {GO_ON}"
            raise UsageError(f"{who} has Dask {theirs}, and this machine {ours}", place=self._address, remedy=remedy)

    def _require_our_casewright(self, who: str, found: object) -> None:
        if found != VERSION:
            cause = f"has Casewright {found}" if isinstance(found, str) else f"cannot import Casewright ({found})"
            remedy = f"Install Casewright {VERSION} on the scheduler and on every worker, and restart them. {GO_ON}"
            raise UsageError(f"{who} {cause}", place=self._address, remedy=remedy)

    def _gone(self) -> ClusterLostError:
        remedy = f"Start it and its workers again. {GO_ON}"
        return ClusterLostError("the connection to the scheduler was lost", place=self._address, remedy=remedy)

    async def close(self) -> None:
        tasks = [task for task in (self._connecting, self._watching) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self._client is not None:
            await _outcome_of(asyncio.wait_for(self._client.close(), SECONDS_TO_CONNECT))


async def _outcome_of(work: Any) -> tuple[Any, BaseException | None]:
    """Dask passes on whatever the other end raises, and cancels what it has lost."""
    try:
        return await work, None
    except (Exception, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        return None, error
