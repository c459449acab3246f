"""Making a run's missing trials, several at a time, and storing each as it finishes."""

import asyncio
import threading
import time
from collections.abc import Iterator

from casewright.base.authors import now
from casewright.base.jsonl import Appender
from casewright.base.progress import Progress, unwatched
from casewright.base.settings import load_settings
from casewright.dataset.case import Case
from casewright.grading.checks import run_check
from casewright.grading.grades import GradingError
from casewright.runs.planning import request_for
from casewright.runs.records import GRADES, TRIALS, Grading, Run, Trial, new_token
from casewright.runs.results import Results, load_results
from casewright.targets.kinds import open_target
from casewright.targets.protocol import Reply, Target, VoidError

SECONDS_BETWEEN_STOP_CHECKS = 0.05


def execute(
    run: Run, *, concurrency: int | None = None, progress: Progress = unwatched, stop: threading.Event | None = None
) -> Results:
    """Make the trials that are missing or void. Setting `stop` ends it early, with every finished trial kept."""
    with run.writing():
        earlier = load_results(run)
        asyncio.run(_execute(earlier, concurrency or run.header.concurrency, progress, stop or threading.Event()))
    return load_results(run, earlier.cases)


async def _execute(earlier: Results, concurrency: int, progress: Progress, stop: threading.Event) -> None:
    run = earlier.run
    settings = load_settings(run.project)
    target = open_target(settings.targets[settings.target_name(run.header.arm.target)], run.project.root)
    made = {result.key for result in earlier.trials if result.outcome != "void"}
    numbers = range(1, run.header.trials + 1)
    missing = ((case, number) for number in numbers for case in earlier.cases.values() if (case.id, number) not in made)
    done = len(made)

    async def work(jobs: Iterator[tuple[Case, int]]) -> None:
        nonlocal done
        for case, number in jobs:
            trial = await _try(target, run, case, number)
            trials.add(trial.to_json())
            if trial.reply and case.checks:
                grades.add(_check(case, trial.attempt, trial.reply).to_json())
            done += 1
            progress(done, earlier.planned)

    with Appender(run.folder / TRIALS) as trials, Appender(run.folder / GRADES) as grades:
        workers = [asyncio.create_task(work(missing)) for _ in range(min(concurrency, earlier.planned))]
        try:
            running = set(workers)
            while running and not stop.is_set():
                ended, running = await asyncio.wait(running, timeout=SECONDS_BETWEEN_STOP_CHECKS)
                for worker in ended:
                    worker.result()
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)
            await target.close()


async def _try(target: Target, run: Run, case: Case, number: int) -> Trial:
    started, reply, void = time.perf_counter(), None, None
    try:
        reply = await target.call(request_for(case, run.header.arm.prompt, number))
    except VoidError as error:
        void = str(error)
    latency = round(time.perf_counter() - started, 4)
    return Trial(case=case.id, trial=number, attempt=new_token(), at=now(), reply=reply, void=void, latency=latency)


def _check(case: Case, attempt: str, reply: Reply) -> Grading:
    lines, error = {}, None
    for line_id, check in case.numbered_checks.items():
        try:
            lines[line_id] = run_check(check, reply, case)
        except GradingError as fault:
            error = f"{line_id}: {fault}"
    return Grading(attempt=attempt, fingerprint=case.fingerprint, grader="checks", lines=lines, error=error)
