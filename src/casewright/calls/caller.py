"""Calling a target through the cache and within a budget. Everything that is paid for passes here."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from casewright.base.errors import UnfinishedError, UsageError
from casewright.calls.budget import Budget
from casewright.calls.cache import ReplyCache
from casewright.calls.faults import storable_reply, within_the_trial
from casewright.calls.options import CallOptions
from casewright.calls.setup import TargetSetup
from casewright.conversations.conversation import Conversation, Message
from casewright.files.project import ProjectFolder
from casewright.runs.arms import Arm, arm_of
from casewright.settings import load_settings
from casewright.targets.models.settings import ModelSettings
from casewright.targets.prices import pricing_of
from casewright.targets.protocol import Request, TargetSettings, VoidError
from casewright.targets.python.functions import FunctionTarget
from casewright.targets.transforms import Transform


@dataclass(frozen=True)
class Response:
    reply: Conversation
    latency: float | None
    cost: float | None
    cached: bool

    @property
    def messages(self) -> list[Message]:
        """The last of them bears the call's time and cost."""
        *earlier, last = self.reply.replies
        if last.role != "assistant":  # An agent that stops after a tool's result has had its turn all the same.
            earlier, last = [*earlier, last], Message(role="assistant", content="")
        passages = last.passages + (self.reply.passages if self.reply.steps else ())
        measured = {"metrics": self.reply.metrics, "left_out": self.reply.left_out}
        last = last.replace(reported=self.reply.reported or last.reported, **measured)
        return [*earlier, last.replace(latency=self.latency, cost=self.cost, saved=self.reply.saved, passages=passages)]


def is_whole(reply: Conversation) -> bool:
    return not reply.truncated and bool(reply.output.strip() or reply.tool_calls)


def require_prices(name: str, settings: TargetSettings, budget: Budget) -> None:
    if budget.max_cost is not None and pricing_of(settings) is None:
        remedy = "Give it `prices = { input = …, output = … }` for a million tokens, or use --max-calls."
        raise UsageError(f"the target {name} has no prices, so its cost cannot be limited", remedy=remedy)


class Caller:
    def __init__(
        self,
        arm: Arm,
        settings: TargetSettings,
        root: Path,
        call_options: CallOptions,
        setup: TargetSetup | None = None,
        *,
        reuses: bool,
    ) -> None:
        """Only trials have a setup. Any other call is made here, whatever cluster the options name.

        Unless it `reuses` earlier replies, it only adds to the cache.
        """
        require_prices(arm.target, settings, call_options.budget)
        self.folder = folder = root / (arm.folder or "")
        self._name = arm.target
        self._pricing = pricing_of(settings)
        self._is_model = isinstance(settings, ModelSettings)
        self._budget = call_options.budget
        self._target = setup.open(arm, settings, folder, call_options) if setup else settings.open(folder)
        self._transform = Transform(settings.transform, folder) if settings.transform else None
        is_cached = call_options.use_cache and settings.cache and not (setup and setup.workspace)
        self._cache = ReplyCache(arm, settings, root) if is_cached else None
        self._reuses = reuses

    async def ask(
        self, request: Request, *, fresh: bool = False, keep: Callable[[Conversation], bool] = is_whole
    ) -> Response:
        """Only a reply that `keep` approves is cached. Raises `VoidError` when the call broke."""
        if any(one.is_traced for one in request.messages):  # Tracing must not change what an application is sent.
            request = replace(request, messages=[one for one in request.messages if not one.is_traced])
        key = self._cache.key(request) if self._cache else b""
        if self._cache and self._reuses and not fresh and (hit := self._cache.get(key)):
            reply, latency = hit
            if self._pricing and reply.usage and not reply.usage.is_partial:
                reply = reply.replace(saved=self._pricing(reply.usage))
            return Response(reply, latency, cost=0 if self._pricing else None, cached=True)
        await self._budget.reserve()
        cost, started = None, time.perf_counter()
        try:
            with within_the_trial():
                reply = await self._target.call(request)
                if self._transform:  # Its time is not the target's.
                    reply = reply.replace(latency=reply.latency or time.perf_counter() - started)
                    reply = await self._transform.applied(reply, request)
                reply = storable_reply(reply)
            cost = self._cost_of(reply)
        except VoidError as error:
            cost = error.cost = self._pricing(error.usage) if error.usage and self._pricing else None
            raise
        finally:
            self._budget.settle(cost)
        latency = round(reply.latency or time.perf_counter() - started, 4)  # Its own leaves out waits to retry.
        if self._cache and keep(reply):
            self._cache.put(key, reply, latency)
        return Response(reply, latency, cost, cached=False)

    def in_conversation(self, *, fresh: bool) -> Callable[[Request], Awaitable[Response]]:
        """An application may keep state, and then has to see every turn. Only a model is known to keep none."""
        return partial(self.ask, fresh=fresh or not self._is_model)

    def _cost_of(self, reply: Conversation) -> float | None:
        if self._pricing and reply.usage and not reply.usage.is_partial:
            return self._pricing(reply.usage)
        if self._budget.max_cost is not None:
            cause = f"the target {self._name} reports no token usage, or only part of it, so its cost cannot be limited"
            raise UsageError(cause, remedy="Use --max-calls instead.")
        return reply.cost

    async def __aenter__(self) -> Self:
        if isinstance(self._target, FunctionTarget) and not self._cache:
            self._target.load()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._target.close()
        if self._cache:
            self._cache.close()


def caller_for(
    project: ProjectFolder, name: str | None, budget: Budget | None = None, *, use_cache: bool = False
) -> Caller:
    """For a call that is no trial of a run."""
    settings = load_settings(project)
    target = settings.targets[name := settings.target_name(name)]
    call_options = CallOptions(budget or Budget(), use_cache=use_cache)
    return Caller(arm_of(project, name, target), target, project.root, call_options, reuses=True)


def ask_once(project: ProjectFolder, name: str | None, request: Request, budget: Budget | None = None) -> Conversation:
    async def ask() -> Conversation:
        async with caller_for(project, name, budget) as caller:
            return (await caller.ask(request)).reply

    try:
        return asyncio.run(ask())
    except VoidError as error:
        raise UnfinishedError(
            f"{name or 'the target'} gave no answer: {error}", remedy="Mend that, and try again."
        ) from None
