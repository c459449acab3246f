"""One trial of each pinned case under the edit, and under the version before it, in runs that are not kept."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from casewright.calls.options import CallOptions
from casewright.conversations.conversation import Message
from casewright.dataset.case import Case
from casewright.engine.plans.plan import Estimate
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.files.project import ProjectFolder
from casewright.mutation.playground.playground import Playground
from casewright.mutation.seen_cases import note_as_seen
from casewright.mutation.variants import Subject
from casewright.runs.records import StoredRun, create_run
from casewright.runs.results import Result, conversation_of, load_results


@dataclass(frozen=True)
class Reply:
    steps: Sequence[Message] = ()
    outcome: str | None = None
    """None while it is being made or graded, and if that was stopped."""
    faults: Sequence[str] = ()
    has_error: bool = False

    @classmethod
    def of(cls, run: StoredRun, result: Result) -> "Reply":
        said = conversation_of(run, result)
        return cls(said.replies if said else (), result.outcome, result.faults, bool(result.error))

    def to_json(self) -> dict[str, Any]:
        output = next((one.text for one in reversed(self.steps) if one.role == "assistant"), None)
        messages = [one.as_shown() for one in self.steps]
        return {"output": output, "outcome": self.outcome, "faults": list(self.faults), "messages": messages}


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
        self._playground, self._remembered = playground, remembered
        self._previous = playground.subject(before := playground.previous.text, cases)
        self._edit = playground.subject(text, cases) if text != before else None
        self.pairs = {case.id: Pair(case, edit=Reply() if self._edit else None) for case in cases}
        identity = self._previous.identity
        self._keys = {case.id: (identity, before, case.id, case.fingerprint) for case in cases}
        known = {name for name, key in self._keys.items() if key in remembered and self._edit}
        for name in known:
            self.pairs[name].previous = remembered[self._keys[name]]
        self._previous = replace(self._previous, cases=[case for case in cases if case.id not in known])
        self.stopped: str | None = None

    def estimate(self) -> Estimate:
        return sum((one.estimate() for one in (self._previous, self._edit) if one), Estimate(0, 0, 0))

    def make(self, call_options: CallOptions, changed: Callable[[], object] = lambda: None) -> None:
        """`changed` is called whenever `pairs` has more to show."""
        note_as_seen(self._playground.project, [one.case for one in self.pairs.values()], call_options.warn)
        edit = self._edit or replace(self._previous, cases=())
        with scratch_run(self._previous) as before, scratch_run(edit) as after:
            sides = {"edit": (after, edit), "previous": (before, self._previous)}

            def watch(side: str, case: str, steps: Sequence[Message]) -> None:
                setattr(self.pairs[case], side, Reply(steps))
                changed()

            def gather(label: str = "", done: int = 0, total: int = 0) -> None:
                for side, (run, _) in sides.items():
                    self._gather(side, run)
                call_options.progress("Trying", done, total)
                changed()

            judge = self._playground.suite_judge
            jobs = [
                RunJob(run, subject.target, suite_judge=judge, watch=partial(watch, side))
                for side, (run, subject) in sides.items()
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
