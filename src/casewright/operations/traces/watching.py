"""Watching new traffic for a rise in a failure mode."""

import asyncio
import json
import os
import re
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from casewright.base.errors import CasewrightError, UsageError, explain
from casewright.base.flags import Flag
from casewright.base.text import counted, percent
from casewright.calls.options import CallOptions
from casewright.dataset.exchange.rows import id_from_cell
from casewright.engine.plans.preflight import choose_judge
from casewright.grading.identity import Judge, load_judge
from casewright.operations.answers import Answer, Line, Passage, Status, Table, some
from casewright.operations.arguments import JudgeName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.traces.imports import Privacy
from casewright.operations.traces.reading import warn_of_metadata
from casewright.programs.processes import run_process, shell_command
from casewright.runs.modes.definitions import FailureMode, find_mode, read_modes
from casewright.runs.records import run_names
from casewright.statistics.alarm import Change
from casewright.statistics.intervals import Rate
from casewright.traces.intake.following import Follower, batches_following
from casewright.traces.intake.formats import TraceReader
from casewright.traces.intake.formats.logs import LogFields
from casewright.traces.monitoring.watch import DailyBudget, ModeState, Watch, open_watch
from casewright.traces.reading.scope import Scope
from casewright.traces.reading.search import find_traces

CALLS_A_MODE = 200
LEAST_BASELINE = 100
SECONDS_FOR_COMMAND = 60
SECONDS_TO_TRY_AGAIN = 300
"""After a judge, or the user's command, has failed."""


@dataclass(frozen=True)
class Watching:
    """Watching"""

    mode: Annotated[Sequence[str], Flag("Only this mode. With none named, all that have a detector.", "MODE")] = ()
    once: Annotated[bool, Flag("Grade what has come since the last time, and stop.")] = False
    every: Annotated[float, Flag("Seconds between looks.", "SECONDS", least=0.1, most=86400)] = 5
    on_alarm: Annotated[str | None, Flag("Run this line of shell at an alarm, and go on.", "COMMAND")] = None
    daily_calls: Annotated[
        int | None, Flag(f"Judge's calls a day, in all. [default: {CALLS_A_MODE} a judged mode]", "N", least=1)
    ] = None
    daily_cost: Annotated[float | None, Flag("Spend no more a day. [default: no limit]", "AMOUNT", least=0)] = None


@operation("traces watch")
def watch(
    here: Context,
    run: Annotated[str | None, Flag(metavar="RUN", offers="runs")] = None,
    *,
    folder: Annotated[Path | None, Flag("Import this folder as it grows, into RUN or a batch of its name.")] = None,
    judge: JudgeName | None = None,
    watching: Watching = Watching(),
    scope: Scope = Scope(),
    fields: LogFields = LogFields(),
    privacy: Privacy = Privacy(),
) -> Answer[None]:
    """Grade new traffic until interrupted, and raise an alarm when a failure mode rises.

    Checks see every trace, and a judge a random share within a daily budget. It exits with 1 at an alarm, and with 5
    if something could not be graded or read.
    """
    if folder and not folder.is_dir():
        raise UsageError("is no folder", place=folder, remedy="Name the folder to which the traces are written.")
    if not folder and (fields != LogFields() or privacy != Privacy()):
        raise UsageError("the flags of an import need --folder", remedy="Give it, or leave them out.")
    scope.times()
    _detectors(here, watching, judge)
    with ExitStack() as stack:
        follower = None
        if folder:
            run = _batch_for(here, folder, run)
            importer = stack.enter_context(privacy.importer(here, run))
            follower = Follower(folder, importer, TraceReader(importer, fields))
        found = find_traces(here.project, scope, run)
        named = sorted(one.header.id for one in found.batches) if run or scope.batch else []
        traffic = [named, sorted(scope.meta.items())]
        warn_of_metadata(here, found)
        options = CallOptions(stop=here.stop, progress=here.progress)
        watcher = _Watcher(here, stack.enter_context(open_watch(here.project, traffic, options)), watching)
        if not watching.once:
            stack.enter_context(_stopping_at_signals(here.stop))
            here.warn("Watching. Ctrl-C stops.")
        while True:
            watcher.look(follower, judge, scope, run)
            if watching.once or (watcher.alarms and not watching.on_alarm) or here.stop.wait(watching.every):
                return watcher.answer()


def _batch_for(here: Context, folder: Path, run: str | None) -> str:
    """The one that the folder already goes into, whatever it is called by now. A second would double the traffic."""
    following, usual = batches_following(here.project, folder), id_from_cell(folder.resolve().name).lstrip("-")
    if not run:
        return following[0] if following and usual not in following else usual
    if following and run not in run_names(here.project):
        remedy = f"Name {following[0]} in place of {run}, or leave RUN out."
        raise UsageError(f"is already imported into the batch {following[0]}", place=folder, remedy=remedy)
    return run


def _detectors(here: Context, watching: Watching, name: str | None) -> list[tuple[FailureMode, Judge | None]]:
    """Read at every look, so that a mode which is defined meanwhile is watched too."""
    named = [find_mode(here.project, one) for one in dict.fromkeys(watching.mode)]
    modes = named or [one for one in read_modes(here.project).values() if one.fingerprint]
    if not modes or not all(one.fingerprint for one in modes):
        cause = f"{some([one.name for one in modes if not one.fingerprint])} has no detector"
        remedy = "`casewright traces define MODE` gives a mode a --check or a --line."
        raise UsageError(cause if modes else "no failure mode has a detector", remedy=remedy)
    judged = [one.name for one in modes if not one.check]
    arm = choose_judge(here.project, here.settings, name, []) if judged else None
    if judged and not arm:
        remedy = "Name one with --judge, or name the other modes with --mode."
        raise UsageError(f"there is no judge for {some(judged)}", remedy=remedy)
    judge = load_judge(here.project, arm.target) if arm else None
    return [(one, None if one.check else judge) for one in modes]


@contextmanager
def _stopping_at_signals(stop: threading.Event) -> Iterator[None]:
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(ValueError):  # Only the main thread has signals.
                # From a thread, since the handler may interrupt code that holds the event's own lock.
                before = signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
                stack.callback(signal.signal, number, before)
        yield


@dataclass
class _Watcher:
    here: Context
    watch: Watch
    watching: Watching
    alarms: list[dict[str, Any]] = field(default_factory=list)
    totals: dict[str, Counter[str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """Of the last look."""
    elsewhere: set[str] = field(default_factory=set)
    has_lost: bool = False
    ignored: set[str] = field(default_factory=set)
    paused: dict[tuple[str, str], float] = field(default_factory=dict)

    def look(self, follower: Follower | None, judge: str | None, scope: Scope, run: str | None) -> None:
        now, problems = time.time(), []
        try:
            problems += follower.catch_up(is_last=self.watching.once) if follower else []
            self.has_lost |= bool(follower and follower.has_skipped)
            if follower and (ignored := sorted(follower.ignored - self.ignored)):
                self.ignored.update(ignored)
                self.here.warn(f"Not followed: {some(ignored)}. `casewright traces import` reads more formats.")
            if follower and (others := sorted(follower.elsewhere - self.elsewhere)):
                self.elsewhere.update(others)
                self.here.warn(f"Leaving out traces that are already in {some(others)}, which you can name as RUN.")
            detectors = _detectors(self.here, self.watching, judge)
            judged = sum(bool(one) for _, one in detectors)
            daily = DailyBudget(self.watching.daily_calls or CALLS_A_MODE * judged, self.watching.daily_cost, judged)
            found = find_traces(self.here.project, scope, run)
            self.totals = {mode.name: self.totals.get(mode.name, Counter()) for mode, _ in detectors}
            for mode, its_judge in detectors:
                self.watch.follow_rename(mode)
                if now >= self.paused.get(("judge", mode.name), 0):
                    look = self.watch.look(mode, found, its_judge, daily, now)
                    self.totals[mode.name].update(
                        traces=look.traces, graded=look.graded, found=look.found, calls=look.calls
                    )
                    if look.late and now >= self.paused.get(("late", mode.name), 0):
                        self.paused["late", mode.name] = now + SECONDS_TO_TRY_AGAIN
                        self.here.tell(
                            f"{mode.name}: the alarm leaves out {counted(look.late, 'trace')} from over a day before "
                            "the newest. If a batch always lags so, watch it by itself."
                        )
                    self.paused["judge", mode.name] = now + SECONDS_TO_TRY_AGAIN * look.state.is_down
                problems += self._raise_alarms(mode.name, now)
                if problem := self.watch.state.modes[mode.name].problem:
                    problems.append(f"{mode.name}: {problem}")
            self.watch.end_look(now)
        except (CasewrightError, OSError) as error:
            if (self.watching.once and not self.alarms) or (follower and follower.is_refused):
                raise
            problems.append(explain(error))
        for problem in (one for one in problems if one not in self.problems):
            # One that returns at every look with other counts would drown the rest.
            if now >= self.paused.get(kind := ("warning", re.sub(r"\d[\d,]*", "", problem)), 0):
                self.paused[kind] = now + SECONDS_TO_TRY_AGAIN
                self.here.tell(problem)
        self.paused = {key: until for key, until in self.paused.items() if until > now}
        self.problems = problems

    def _raise_alarms(self, name: str, now: float) -> Iterator[str]:
        """An alarm is forgotten only once it has been delivered. Gives what stood in the way."""
        while (state := self.watch.state.modes[name]).alarms:
            if (alarm := _alarm(name, state.alarms[0])) not in self.alarms:
                self.alarms.append(alarm)
                if self.watching.on_alarm and not self.watching.once:
                    self.here.tell(f"ALARM  {alarm['message']}")
            if command := self.watching.on_alarm:
                if now < self.paused.get(("command", name), 0):
                    yield from (one for one in self.problems if one.startswith(f"{name}: --on-alarm"))
                    return
                if failure := self._run(command, alarm):
                    self.paused["command", name] = now + SECONDS_TO_TRY_AGAIN
                    yield f"{name}: --on-alarm {failure}. It will be run again."
                    return
            self.watch.save(name, state.replace(alarms=state.alarms[1:]))

    def _run(self, command: str, alarm: dict[str, Any]) -> str | None:
        env = os.environ | {"CASEWRIGHT_MODE": alarm["mode"], "CASEWRIGHT_ALARM": alarm["message"]}
        told, folder = json.dumps(alarm).encode() + b"\n", self.here.directory
        process = run_process(shell_command(command), folder=folder, stdin=told, timeout=SECONDS_FOR_COMMAND, env=env)
        return asyncio.run(process).failure

    def answer(self) -> Answer[None]:
        states = {name: state for name in self.totals if (state := self.watch.state.modes.get(name))}
        modes = [_summary(name, state, self.totals[name]) for name, state in states.items()]
        spent = self.watch.ledger.read(time.time())
        today = {"calls": sum(spent.calls.values()), "cost": spent.cost}
        data = {"alarms": self.alarms, "modes": modes, "problems": self.problems, "today": today}
        text: list[Passage] = [Line(f"ALARM  {one['message']}", "bad") for one in self.alarms]
        rows = [
            [one["mode"], one["state"], one["traces"], one["graded"], one["found"], _counts(_present(state))]
            for one, state in zip(modes, states.values(), strict=True)
        ]
        text.append(Table(["mode", "state", "new", "graded", "found", "rate since it last changed"], rows))
        if not any(one["traces"] for one in modes):
            text.append(Line("No new trace has come.", "caution"))
        if unseen := [one["mode"] for one in modes if one["traces"] and not one["graded"] and not one["problem"]]:
            text.append(Line(f"No new trace was graded for {some(unseen)}, so its state is from before.", "caution"))
        if today["calls"]:
            text.append(f"Judge's calls today: {today['calls']:,}. What it finds is model-labelled.")
        is_blind = self.problems or self.has_lost
        return Answer(None, data, text, Status.NO if self.alarms else Status.UNFINISHED if is_blind else Status.DONE)


def _present(state: ModeState) -> Rate:
    level = state.level
    return level.rise.after if level.rise and not level.total else Rate(level.hits, level.total)


def _counts(rate: Rate) -> str:
    return f"{rate.hits:,} of {rate.total:,}: {rate}" if rate.total else str(rate)


def _summary(name: str, state: ModeState, totals: Counter[str]) -> dict[str, Any]:
    known = "steady" if state.level.total >= LEAST_BASELINE else "learning"
    word = "raised" if state.level.rise else "unknown" if state.problem else known
    figures = {key: totals[key] for key in ("traces", "graded", "found", "calls")}
    return {"mode": name, "state": word, **figures, **_rate(_present(state)), "problem": state.problem}


def _rate(rate: Rate) -> dict[str, Any]:
    return {"rate": rate.value, "interval": rate.interval, "of": rate.total}


def _alarm(name: str, change: Change) -> dict[str, Any]:
    since, after = datetime.fromtimestamp(change.since, UTC), change.after
    message = (
        f"{name} rose from {percent(change.before.value or 0)} to {after.hits:,} of {after.total:,} graded traces"
        f" ({percent(after.value or 0)}), since about {since:%Y-%m-%d %H:%M} UTC."
    )
    rates = {"before": _rate(change.before), "after": _rate(after)}
    return {"mode": name, "since": since.isoformat(timespec="seconds"), **rates, "message": message}
