"""Carrying out a run from the command line, within the limits that its flags set."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from casewright.base.errors import UnfinishedError
from casewright.base.text import counted
from casewright.cli.console import Exit, say, staged_progress_bar, warn
from casewright.cli.invocation import Invocation
from casewright.runs.engine.budget import Budget
from casewright.runs.engine.controls import Controls


def warn_of(warnings: Sequence[str]) -> None:
    for warning in warnings:
        warn(warning)


@contextmanager
def controls_from(flags: dict[str, Any]) -> Iterator[Controls]:
    """For a suite's work, which the same command resumes."""

    with staged_progress_bar() as progress:
        budget = Budget(flags["max_calls"], flags["max_cost"])
        controls = Controls(budget, flags["concurrency"], not flags["no_cache"], progress=progress, warn=warn)
        try:
            yield replace(controls, cluster=flags.get("cluster"))
        except KeyboardInterrupt:
            remedy = "Run the same command again; finished trials are kept."
            raise UnfinishedError("interrupted", remedy=remedy) from None


def print_most_calls(here: Invocation, calls: int) -> Exit:
    here.answer({"dry_run": True, "calls": calls}, lambda: say(f"This would make at most {counted(calls, 'call')}."))
    return Exit.DONE
