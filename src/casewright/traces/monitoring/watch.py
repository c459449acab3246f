"""One look at new traffic: applying each mode's detector, and passing what it says to the alarm."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import Field

from casewright.base.errors import CasewrightError, UnfinishedError
from casewright.base.secrets import scrubbed
from casewright.base.text import counted
from casewright.calls.budget import Budget
from casewright.calls.options import CallOptions
from casewright.files.formats.documents import digest
from casewright.files.formats.models import Record, read_versioned
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import write_atomic
from casewright.files.storage.locks import locked
from casewright.grading.identity import Judge
from casewright.runs.modes.definitions import FailureMode
from casewright.runs.modes.findings import Finding, read_findings
from casewright.statistics.alarm import Change, Level, observe
from casewright.traces.modes.detection import detect
from casewright.traces.monitoring.ledger import Ledger
from casewright.traces.monitoring.pacing import DAY, Pace, with_arrivals
from casewright.traces.reading.rows import Row
from casewright.traces.reading.search import TraceSet

VERSION = 1
_TRACES_REMEMBERED = 5000
_SECONDS_BETWEEN_NOTES = 600
_PROBES = 2
"""The traces with which a judge that was down is tried again."""


class ModeState(Record):
    detector: str
    """With its judge. Another one's rate cannot be compared, so the watch starts again."""
    marks: dict[str, int] = Field(default_factory=dict)
    """How far each batch has been read, by its id, which a new name leaves alone."""
    hours: dict[int, int] = Field(default_factory=dict)
    newest: float = 0
    """The latest recorded time that the alarm has been given."""
    level: Level = Level()
    counted: dict[str, bool] = Field(default_factory=dict)
    """The last traces, since a conversation that grows comes again."""
    problem: str | None = None
    """It stands until later traces are graded without one."""
    is_down: bool = False
    alarms: tuple[Change, ...] = ()
    """Those that nobody has been told of."""


class WatchState(Record):
    version: int
    last_look: float | None = None
    modes: dict[str, ModeState] = Field(default_factory=dict)


@dataclass(frozen=True)
class DailyBudget:
    """Over all judged modes, which get equal parts."""

    calls: int
    cost: float | None
    modes: int


@dataclass(frozen=True)
class Look:
    """What one look did for one mode."""

    state: ModeState
    traces: int = 0
    graded: int = 0
    found: int = 0
    calls: int = 0
    late: int = 0
    """Those that came too long after their time to say anything of the present."""


@contextmanager
def open_watch(project: ProjectFolder, traffic: Any, call_options: CallOptions) -> Iterator["Watch"]:
    """Each description of `traffic` has its own baselines, and one watcher at a time."""
    folder = project.root / "traces" / ".watch"
    if not (folder / ".gitignore").exists():
        write_atomic(folder / ".gitignore", "*\n")
    path = folder / f"{digest(traffic)}.json"
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(path.with_suffix(".lock"), wait=0.5))
        except UnfinishedError:
            remedy = "Stop that one first. `casewright traces trend MODE` shows what it has found."
            raise UnfinishedError("this traffic is locked by another watcher", remedy=remedy) from None
        yield Watch(path, call_options)


class Watch:
    def __init__(self, path: Path, call_options: CallOptions) -> None:
        self.path, self.ledger = path, Ledger(path.parent)
        self._options = replace(call_options, warn=lambda _: None)  # A problem is told once, not at every look.
        self.state = read_versioned(path, WatchState, VERSION) if path.exists() else WatchState(version=VERSION)

    def save(self, name: str, state: ModeState) -> None:
        if self.state.modes.get(name) != state:
            self._write(self.state.replace(modes=self.state.modes | {name: state}))

    def end_look(self, now: float) -> None:
        if now - (self.state.last_look or 0) > _SECONDS_BETWEEN_NOTES:
            self._write(self.state.replace(last_look=now))

    def _write(self, state: WatchState) -> None:
        write_atomic(self.path, state.to_line())
        self.state = state

    def follow_rename(self, mode: FailureMode) -> None:
        """A mode's baseline and alarms go with it to its new name."""
        modes = dict(self.state.modes)
        if mode.name not in modes and (former := next((one for one in mode.formerly if one in modes), None)):
            modes[mode.name] = modes.pop(former)
            self._write(self.state.replace(modes=modes))

    def look(self, mode: FailureMode, found: TraceSet, judge: Judge | None, daily: DailyBudget, now: float) -> Look:
        """A check needs no judge. What a judge that is down leaves ungraded waits for the next look."""
        detector = digest([mode.fingerprint, judge and judge.arm.fingerprint])
        state = self.state.modes.get(mode.name) or ModeState(detector=detector)
        if state.detector != detector:
            state = ModeState(detector=detector, alarms=state.alarms)
        rows, marks = _arrived(found, state.marks)
        arrived, late = len(rows), {_key(row) for row in rows if _is_late(row, state)}
        if judge:  # The budget is for the present.
            rows = [row for row in rows if _key(row) not in late]
        if not rows:
            self.save(mode.name, state := state.replace(marks=marks))
            return Look(state, arrived, late=len(late))
        rows.sort(key=lambda row: row.time or now)
        hours = with_arrivals(state.hours, (min(row.time or now, now) for row in rows))
        grading = _Grading(mode, found, rows, judge, self._options)
        per_day = sum(hours.values())
        try:
            if judge:
                per_day = min(per_day, self._judge(grading, judge, state.is_down, per_day, daily, now))
            else:
                grading.ask(1, Budget())
        except CasewrightError as error:
            grading.failure = error.message
        if judge and not state.counted:
            grading.include_earlier_counts()
        answers = grading.answers()
        is_down = bool(grading.failure or (judge and grading.unknown and not grading.has_decided))
        state = _observed(state, [one for one in answers if _key(one[0]) not in late], per_day, now)
        if grading.said or grading.failure or grading.lack:
            state = state.replace(problem=grading.problem, is_down=is_down)
        if not (is_down or self._options.stop.is_set() or (state.is_down and not grading.said)):
            state = state.replace(marks=marks, hours=hours)
        self.save(mode.name, state)
        return Look(state, arrived, len(answers), sum(hit for _, hit in answers), grading.calls, len(late))

    def _judge(
        self, grading: "_Grading", judge: Judge, was_down: bool, per_day: int, daily: DailyBudget, now: float
    ) -> int:
        """Gives the number of traces that the budget lets it judge in a day."""
        name, each, pace = grading.mode.name, len(judge.voters), Pace(now, self.state.last_look)
        chances = sorted(row.chance for row in grading.rows)
        for most in (_PROBES, len(chances)) if was_down else (len(chances),):
            spent, calls = self.ledger.read(now), daily.calls
            left = calls - sum(spent.calls.values())
            if daily.cost is not None and spent.price:
                calls = min(calls, int(daily.cost / spent.price))
                left = min(left, int((daily.cost - spent.cost) / spent.price))
            part = max(calls // daily.modes, 1)
            left = max(0, min(left, part - spent.calls.get(name, 0)))
            share = min([pace.share(chances, per_day, part // each, left // each), *chances[most:][:1]])
            # An unreadable verdict takes a second call.
            reserved = min(left, 2 * each * sum(chance < share for chance in chances))
            cost = None if daily.cost is None else pace.allowance(daily.cost, daily.cost - spent.cost)
            budget = Budget(reserved, cost)
            self.ledger.add(now, name, reserved, reserved * spent.price)
            try:
                grading.ask(share, budget)
            finally:
                price = budget.cost / budget.calls if budget.calls else 0
                self.ledger.add(now, name, budget.calls - reserved, budget.cost - reserved * spent.price, price)
            if not grading.said and (left < each or budget.is_spent):
                grading.lack = "Today's budget leaves no call for new traces, so none was judged."
            elif daily.cost is not None and grading.has_decided and all(one.cost is None for one in grading.said):
                grading.lack = "The judge's price is not known, so only the limit on calls holds."
            if not grading.has_decided:
                break
        return part // each


class _Grading:
    """Of one mode's new traces, in one look."""

    def __init__(
        self, mode: FailureMode, found: TraceSet, rows: Sequence[Row], judge: Judge | None, options: CallOptions
    ) -> None:
        self.mode, self.rows = mode, rows
        self._batches, self._arm, self._options = found.batches, judge.arm if judge else None, options
        self._share = 0.0
        self.said: list[Finding] = []
        self.calls = 0
        self.failure: str | None = None
        self.lack: str | None = None

    def ask(self, share: float, budget: Budget) -> None:
        self._share = max(share, self._share)
        try:
            options = replace(self._options, budget=budget)
            self.said += detect(self.mode, self._batches, self.rows, self._arm, options, share=share)
        finally:
            self.calls += budget.calls

    def include_earlier_counts(self) -> None:
        """As far as every trace had the chance, so that the share stays a random one."""
        judge = self._arm.fingerprint if self._arm else None
        chances = {run.name: read_findings(run, self.mode, judge).chances for run in self._batches}
        self._share = max(self._share, min(chances[row.batch].get(row.attempt, 0) for row in self.rows))

    @property
    def unknown(self) -> list[Finding]:
        return [one for one in self.said if one.found is None]

    @property
    def has_decided(self) -> bool:
        return len(self.said) > len(self.unknown)

    @property
    def problem(self) -> str | None:
        if self.failure or not (unknown := self.unknown):
            return self.failure or self.lack
        some = f"{len(unknown):,} of {counted(len(self.said), 'trace')}"
        return scrubbed(f"The {unknown[0].by} could not grade {some}. The first time, {unknown[0].reason}")

    def answers(self) -> list[tuple[Row, bool]]:
        """For the random share alone, whether it was graded now or by an earlier count."""
        picked = [row for row in self.rows if row.chance < self._share]
        said = {one.attempt: one.found for one in self.said}
        earlier = {row.batch for row in picked if row.attempt not in said}
        for run in (run for run in self._batches if run.name in earlier):
            findings = read_findings(run, self.mode, self._arm.fingerprint if self._arm else None)
            said |= {row.attempt: findings.found(row.attempt) for row in picked if row.batch == run.name}
        return [(row, hit) for row in picked if (hit := said.get(row.attempt)) is not None]


def _key(row: Row) -> str:
    """It outlives a batch's name, and a dated trace that two batches hold has one."""
    return digest([row.time or row.chance, row.name])[:10]


def _is_late(row: Row, state: ModeState) -> bool:
    """A conversation that has grown is news, however long ago it began."""
    return row.time is not None and row.time < state.newest - DAY and _key(row) not in state.counted


def _observed(state: ModeState, answers: Sequence[tuple[Row, bool]], per_day: int, now: float) -> ModeState:
    """A conversation counts once, and once more if it fails only after it has grown."""
    known, seen = dict(state.counted), []
    for row, is_hit in answers:
        if (key := _key(row)) not in known or is_hit > known[key]:
            known[key] = is_hit
            seen.append((row.time or now, is_hit))
    level, rises = observe(state.level, seen, per_day)
    if not state.counted:  # The past is only a baseline, unless its last rise still lasts.
        rises = rises[-1:] if level.rise else []
    remembered = dict(list(known.items())[-_TRACES_REMEMBERED:])
    newest = max([state.newest, *(row.time for row, _ in answers if row.time and row.time <= now)])
    return state.replace(level=level, newest=newest, counted=remembered, alarms=(*state.alarms, *rises))


def _arrived(found: TraceSet, marks: dict[str, int]) -> tuple[list[Row], dict[str, int]]:
    """The traces that were stored or extended past the marks, whatever their recorded time; and the new marks."""
    rows, marks = list[Row](), dict(marks)
    for run in found.batches:
        if new := list(found.of_batch(run.name).after(marks.get(run.header.id, -1)).rows()):
            marks[run.header.id] = max(row.position for row in new)
            rows += new
    return rows, marks
