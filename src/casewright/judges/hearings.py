"""Putting many questions to a judge, outside any run."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from typing import TypeVar

from casewright.base.errors import UnfinishedError
from casewright.base.project import ProjectFolder
from casewright.base.workers import run_workers
from casewright.runs.engine.budget import BudgetSpentError
from casewright.runs.engine.controls import Controls
from casewright.runs.engine.judge import OpenJudge
from casewright.runs.store.judges import Judge
from casewright.settings import load_settings

T = TypeVar("T")
R = TypeVar("R")


def hear(
    project: ProjectFolder,
    judge: Judge,
    questions: Sequence[T],
    put: Callable[[OpenJudge, T], Awaitable[R]],
    controls: Controls,
) -> list[R]:
    """The answers, in order. When the budget is spent, the calls in flight finish before that is raised."""
    waiting, answers, spent = deque(enumerate(questions)), dict[int, R](), list[BudgetSpentError]()

    async def worker(opened: OpenJudge) -> None:
        while waiting and not spent:
            position, question = waiting.popleft()
            try:
                answers[position] = await put(opened, question)
            except BudgetSpentError as error:
                spent.append(error)
            controls.progress(judge.name, len(answers), len(questions))
            await asyncio.sleep(0)  # Cached replies never wait, and Ctrl-C must still be heard.

    async def work() -> None:
        concurrency = controls.concurrency or load_settings(project).defaults.concurrency
        async with AsyncExitStack() as stack:
            opened = await OpenJudge.open(judge, project.root, controls, stack)
            await run_workers((worker(opened) for _ in range(min(concurrency, len(questions)))), controls.stop)

    if questions:
        asyncio.run(work())
    if len(answers) < len(questions):
        raise UnfinishedError(spent[0].cause if spent else "it was cancelled", remedy="Repeat the command to finish.")
    return [answers[position] for position in range(len(questions))]
