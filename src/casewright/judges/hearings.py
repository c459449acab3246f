"""Putting many questions to a judge, outside any run."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from typing import TypeVar

from casewright.base.errors import UnfinishedError
from casewright.base.workers import run_workers
from casewright.calls.budget import BudgetSpentError
from casewright.calls.options import CallOptions
from casewright.files.project import ProjectFolder
from casewright.grading.calls import OpenJudge
from casewright.grading.identity import Judge
from casewright.settings import load_settings

T = TypeVar("T")
R = TypeVar("R")


def hear(
    project: ProjectFolder,
    judge: Judge,
    questions: Sequence[T],
    put: Callable[[OpenJudge, T], Awaitable[R]],
    call_options: CallOptions,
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
            call_options.progress(judge.name, len(answers), len(questions))
            await asyncio.sleep(0)  # Cached replies never wait, and Ctrl-C must still be heard.

    async def work() -> None:
        concurrency = call_options.concurrency or load_settings(project).defaults.concurrency
        async with AsyncExitStack() as stack:
            opened = await OpenJudge.open(judge, project.root, call_options, stack)
            await run_workers((worker(opened) for _ in range(min(concurrency, len(questions)))), call_options.stop)

    if questions:
        asyncio.run(work())
    if len(answers) < len(questions):
        raise UnfinishedError(spent[0].cause if spent else "it was cancelled", remedy="Repeat the command to finish.")
    return [answers[position] for position in range(len(questions))]
