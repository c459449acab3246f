"""One trial of each pinned case under the edit, and under the version before it, in runs that are not kept."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from casewright.calls.options import CallOptions
from casewright.conversations.conversation import Message, Usage
from casewright.dataset.case import Case
from casewright.engine.plans.plan import Estimate
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.files.project import ProjectFolder
from casewright.grids.forecast import Calls
from casewright.mutation.playground.playground import Playground
from casewright.mutation.variants import Subject
from casewright.runs.loading import load_results
from casewright.runs.records import StoredRun, create_run
from casewright.runs.results import Result, conversation_of


@dataclass(frozen=True)
class Reply:
    steps: Sequence[Message] = ()
    outcome: str | None = None
    """None while it is being made or graded, and if that was stopped."""
    faults: Sequence[str] = ()
    has_error: bool = False
    lacks: str | None = None
    """Why it could not be graded, if that is for the user to supply."""
    latency: float | None = None
    usage: Usage | None = None
    cost: float | None = None

    @classmethod
    def of(cls, run: StoredRun, result: Result) -> "Reply":
        said = conversation_of(run, result)
        lacks = "check" if not result.case.lines else "judge" if result.case.rubric and not run.header.judge else None
        grade = result.outcome, result.faults, bool(result.error), None if result.is_decided or result.void else lacks
        return cls(said.replies if said else (), *grade, result.latency, result.usage, result.cost)

    @property
    def state(self) -> str | None:
        if self.outcome in (None, "passed", "failed", "void"):
            return self.outcome
        return f"no {self.lacks}" if self.lacks else "not graded"

    def to_json(self) -> dict[str, Any]:
        output = next((one.text for one in reversed(self.steps) if one.role == "assistant"), None)
        messages = [one.as_shown() for one in self.steps]
        told = {"output": output, "outcome": self.outcome, "faults": list(self.faults), "messages": messages}
        return told | {"latency": self.latency, "usage": self.usage and self.usage.to_json(), "cost": self.cost}


@dataclass
class Pair:
    case: Case
    previous: Reply = field(default_factory=Reply)
    edit: Reply | None = None
    """None while nothing has been edited."""


Remembered = dict[tuple[str, ...], Reply]
"""The previous version's replies, so that trying another edit does not pay for them again."""


@contextmanager
def scratch_run(subject: Subject) -> Iterator[StoredRun]:
    with TemporaryDirectory(prefix="casewright-") as scratch:
        run = create_run(ProjectFolder(Path(scratch)), "playground", subject.header.replace(trials=1), subject.cases)
        yield replace(run, project=subject.project)


class Comparison:
    def __init__(self, playground: Playground, text: str, cases: Sequence[Case], remembered: Remembered) -> None:
        self._playground, self._remembered, self._text = playground, remembered, text
        self._previous = playground.subject(before := playground.previous.text, cases)
        self._edit = playground.subject(text, cases) if text != before else None
        self.pairs = {case.id: Pair(case, edit=Reply() if self._edit else None) for case in cases}
        identity = self._previous.identity
        self._keys = {case.id: (identity, before, case.id, case.fingerprint) for case in self._previous.cases}
        known = {name for name, key in self._keys.items() if key in remembered and self._edit}
        for name in known:
            self.pairs[name].previous = remembered[self._keys[name]]
        self._previous = replace(self._previous, cases=[one for one in self._previous.cases if one.id not in known])
        self.stopped: str | None = None

    def estimate(self) -> Estimate:
        return sum((one.estimate() for one in (self._previous, self._edit) if one), Estimate(0, 0, 0))

    def calls(self) -> Calls:
        return sum((one.calls() for one in (self._previous, self._edit) if one), Calls())

    def make(self, call_options: CallOptions, changed: Callable[[], object] = lambda: None) -> None:
        """`changed` is called whenever `pairs` has more to show."""
        playground, cases = self._playground, [one.case for one in self.pairs.values()]
        playground.note_as_seen(cases, call_options.warn)
        edit = self._edit or replace(self._previous, cases=())
        with (
            scratch_run(self._previous) as before,
            scratch_run(edit) as after,
            playground.setup(playground.previous.text, cases) as old,
            playground.setup(self._text, cases) as new,
        ):
            sides = {"edit": (after, edit, new), "previous": (before, self._previous, old)}

            def watch(side: str, case: str, steps: Sequence[Message]) -> None:
                setattr(self.pairs[case], side, Reply(steps))
                changed()

            def gather(label: str = "", done: int = 0, total: int | None = 0) -> None:
                for side, (run, *_) in sides.items():
                    self._gather(side, run)
                call_options.progress("Trying", done, total)
                changed()

            judge = self._playground.suite_judge
            jobs = [
                RunJob(run, subject.target, setup, suite_judge=judge, watch=partial(watch, side))
                for side, (run, subject, setup) in sides.items()
                if subject.cases
            ]
            arms = execute(jobs, replace(call_options, progress=gather))
            stopped = (one.stopped for one in arms if one.stopped)
            self.stopped = next(stopped, "stopped" if call_options.stop.is_set() else None)

    def _gather(self, side: str, run: StoredRun) -> None:
        results = load_results(run)
        for result in (one for one in results.trials if one.void or not results.awaited(one)):
            setattr(self.pairs[result.case.id], side, reply := Reply.of(run, result))
            if side == "previous" and not result.error:
                self._remembered[self._keys[result.case.id]] = reply
