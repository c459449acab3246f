"""Making the trials that the search asks for, and what they show of each hunk and each case."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from statistics import fmean
from typing import Any, Literal

from casewright.base.errors import UnfinishedError, UsageError
from casewright.base.text import counted, one_line
from casewright.calls.options import CallOptions
from casewright.grids.forecast import Calls
from casewright.mutation.blame.hunks import Edit, Hunk
from casewright.mutation.blame.search import ELSEWHERE, UNDECIDED, Cause, Kind, Mix, Search, to_undo
from casewright.mutation.blame.sides import Sides
from casewright.mutation.variants import WITHOUT_NO_CACHE, Subject, Trial, Variants
from casewright.prompts.suites.folder import SuiteFolder
from casewright.runs.arms import differences
from casewright.runs.loading import load_results
from casewright.runs.records import StoredRun

Change = Literal["broken", "fixed"]


@dataclass(frozen=True)
class Finding:
    """Why one case moved."""

    case: str
    change: Change
    cause: Kind
    hunks: Sequence[int]
    reason: str
    trials: int = 0


@dataclass(frozen=True)
class Blame:
    sides: Sides
    edit: Edit
    findings: Sequence[Finding]
    undone: Mix
    calls: int = 0
    stopped: str | None = None
    """Why it ended early."""

    def cases_of(self, hunk: Hunk, change: Change) -> list[str]:
        return [one.case for one in self.findings if one.change == change and hunk.number in one.hunks]

    @property
    def unexplained(self) -> list[Finding]:
        return [one for one in self.findings if not one.hunks]

    @property
    def repaired(self) -> str | None:
        """The new prompt with the harmful hunks undone."""
        return self.edit.with_only(self._kept) if self.undone else None

    @property
    def lost(self) -> list[str]:
        """The fixes that are undone with them."""
        fixes = (one for one in self.findings if one.change == "fixed" and one.hunks)
        return [one.case for one in fixes if not Cause(one.cause, frozenset(one.hunks)).moves(self._kept)]

    @property
    def _kept(self) -> Mix:
        return frozenset(hunk.number for hunk in self.edit.hunks) - self.undone

    def to_json(self) -> dict[str, Any]:
        hunks = [
            asdict(hunk) | {"broke": self.cases_of(hunk, "broken"), "fixed": self.cases_of(hunk, "fixed")}
            for hunk in self.edit.hunks
        ]
        return {
            "base": self.sides.base,
            "candidate": self.sides.candidate.name,
            "hunks": hunks,
            "cases": [asdict(one) for one in self.findings],
            "unexplained": [one.case for one in self.unexplained],
            "differences": self.sides.differences,
            "undone": sorted(self.undone),
            "lost": self.lost,
            "repaired": self.repaired,
            "calls": self.calls,
            "stopped": self.stopped,
        }


def forecast(sides: Sides) -> tuple[Calls, int]:
    """The usual calls and the most."""
    edit = Edit.between(sides.old_prompt, sides.new_prompt)
    if not (edit.hunks and sides.passes_now):
        return Calls(), 0
    each = _subject(sides).calls() * (1 / len(sides.passes_now))
    usual, most = _search(sides, edit).forecast(_noise(sides))
    return each * usual, (each * most).total


def _noise(sides: Sides) -> float:
    """How often two trials of a case that moved differ, in the later run."""
    cases = (own for case, own in load_results(sides.candidate).by_case().items() if case in sides.passes_now)
    pairs = (pair for own in cases for pair in pairwise(one.outcome for one in own if one.is_decided))
    differ = [first != second for first, second in pairs]
    return fmean(differ) if differ else 0


def find_blame(sides: Sides, call_options: CallOptions) -> Blame:
    """If the budget runs out or the target is down, it gives what was settled by then."""
    edit = Edit.between(sides.old_prompt, sides.new_prompt)
    reason = "The case itself was changed."
    edited = [Finding(case, _change(passes), "elsewhere", (), reason) for case, passes in sides.edited.items()]
    if not (edit.hunks and sides.passes_now):
        reason = f"The prompts are the same. {_other_cause(sides)}"
        moved = [Finding(case, _change(passes), "elsewhere", (), reason) for case, passes in sides.passes_now.items()]
        return Blame(sides, edit, [*moved, *edited], frozenset())
    search, variants, stopped = _search(sides, edit), Variants(_subject(sides), call_options, "Blame"), None
    made = Counter[tuple[str, str]]()  # By text, since two mixes may read the same and one trial must not count twice.
    try:
        while wanted := search.next_trials():
            asked = {one: (edit.with_only(one.mix), one.case) for one in wanted}
            made.update(asked.values())
            trials = {one: Trial(*key, made[key]) for one, key in asked.items()}
            outcomes = variants.ask(trials.values())
            search.record({one: outcomes[trial] for one, trial in trials.items()})
    except UnfinishedError as error:
        stopped = f"{error.message} {error.remedy}".strip()
    except KeyboardInterrupt:
        stopped = (
            f"interrupted. Run the same command again to go on. {'' if call_options.use_cache else WITHOUT_NO_CACHE}"
        )
    causes, is_cut_short = search.causes, bool(stopped)
    if variants.errors and not stopped and UNDECIDED in causes.values():
        stopped = f"{counted(len(variants.errors), 'trial')} got no grade: {one_line(variants.errors[0], 300)}"
    findings = [_finding(sides, case, cause, search.evidence(case)) for case, cause in causes.items()]
    if is_cut_short:
        reason = "The search was stopped before it was settled."
        findings = [replace(one, reason=reason) if one.cause == "undecided" else one for one in findings]
    broken, fixed = ([one for case, one in causes.items() if sides.passes_now[case] == now] for now in (False, True))
    return Blame(sides, edit, [*findings, *edited], to_undo(broken, fixed), call_options.budget.calls, stopped)


def suite_of(run: StoredRun) -> SuiteFolder | None:
    origin = run.header.origin
    return SuiteFolder(run.project.root / origin.folder, run.project) if origin.kind == "prompt" else None


def _search(sides: Sides, edit: Edit) -> Search:
    run = sides.candidate
    # Broken cases go first, in case the budget runs out.
    in_order = dict(sorted(sides.passes_now.items(), key=lambda item: item[1]))
    return Search(len(edit.hunks), in_order, len(run.cases()) * run.header.trials)


def _subject(sides: Sides) -> Subject:
    """Every mix is tried as the later run was made, so that nothing but the prompt differs between two trials."""
    run, header = sides.candidate, sides.candidate.header
    cases = [case for case in run.cases().values() if case.id in sides.passes_now]
    if header.arm.is_imported:
        raise UsageError(f"the run {run.name} was imported, and has no target", remedy="Name a run of a target.")
    if suite := suite_of(run):
        if suite.suite.judge.command:
            remedy = "Give the suite a judge that is a target, or compare two runs of `casewright run`."
            raise UsageError("is graded by its own command, which blame cannot call", place=suite.folder, remedy=remedy)
        if changed := differences(header.arm, suite.arm()):
            cause = f"the suite's target has changed since the run {run.name}: {', '.join(changed)}"
            raise UsageError(cause, remedy="Put it back as it was.")
        return Subject(run.project, header, suite.target, cases)
    if not sides.new_prompt:
        header = header.replace(arm=header.arm.replace(prompt=sides.old_prompt, replaces_system=True))
    return Subject.of(run.project, header, cases)


def _change(passes_now: bool) -> Change:
    return "fixed" if passes_now else "broken"


def _finding(sides: Sides, case: str, cause: Cause, evidence: Sequence[tuple[Mix, bool]]) -> Finding:
    passes_now, hunks = sides.passes_now[case], sorted(cause.hunks)
    named, verb = " and ".join(map(str, hunks)), "fix" if passes_now else "break"
    reasons: dict[Kind, str] = {
        "alone": f"Hunk {named} {'fixes' if passes_now else 'breaks'} it.",
        "together": f"Hunks {named} {verb} it only together.",
        "either": f"Hunks {named} each {verb} it alone.",
        "tangled": f"The edit does {verb} it, but through more hunks than can be told apart.",
        "flaky": "It is flaky: the change did not hold when it was tried again.",
        "undecided": "Its trials did not settle it.",
    }
    elsewhere = f"The old prompt now {'passes' if passes_now else 'fails'} too. {_other_cause(sides)}"
    reason = elsewhere if cause == ELSEWHERE else reasons[cause.kind]
    return Finding(case, _change(passes_now), cause.kind, hunks, reason, len(evidence))


def _other_cause(sides: Sides) -> str:
    if sides.differences:
        return f"What else differs: {', '.join(sides.differences)}."
    return "No other difference is on record, so it was chance, or the model or a service behind it has changed."
