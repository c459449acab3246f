"""The two sides of an edit: their prompts, the cases that moved, and what else differs between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from casewright.base.errors import UsageError, choices
from casewright.base.flags import MAX_TRIES
from casewright.ci.baselines import accepted_prompt, read_baseline, setup_of
from casewright.results.figures.comparison import compare
from casewright.runs.arms import differences
from casewright.runs.loading import load_results
from casewright.runs.provenance.code_hashes import code_held
from casewright.runs.records import StoredRun
from casewright.runs.results import Results


@dataclass(frozen=True)
class Sides:
    base: str
    """The name of a run, or the file of a baseline."""
    candidate: StoredRun
    old_prompt: str
    passes_now: Mapping[str, bool]
    """The cases that moved, though they ask the same."""
    edited: Mapping[str, bool]
    """Those that moved, and were themselves changed."""
    differences: Sequence[str]
    """Besides the prompt and the cases."""
    old_file: str | None = None

    @property
    def new_prompt(self) -> str:
        return self.candidate.header.arm.prompt or ""

    @classmethod
    def of_runs(cls, base: StoredRun, candidate: StoredRun) -> Self:
        old, new = load_results(base), load_results(candidate)
        comparison, before, after = compare(old, new), _mostly_passes(old), _mostly_passes(new)
        moved = {case: passes for case, passes in after.items() if before.get(case, passes) != passes}
        edited = {case: moved.pop(case) for case in comparison.changed if case in moved}
        found = _differences(base, candidate, judged=any(case.rubric for case in new.cases.values()))
        found += ["people's grades"] if moved.keys() & set(comparison.lopsided) else []
        return cls(
            base.name, candidate, base.header.arm.prompt or "", moved, edited, found, base.header.arm.prompt_file
        )

    @classmethod
    def of_baseline(cls, file: Path, candidate: StoredRun) -> Self:
        project, header = candidate.project, candidate.header
        arms, label = read_baseline(project, file.stem), header.experiment.arm if header.experiment else ""
        if not (accepted := arms.get(label) or arms.get("")):
            raise UsageError(f"has no arm for the run {candidate.name}", place=file, remedy=choices(label, arms))
        results = load_results(candidate.with_header(trials=MAX_TRIES))  # With a build's reruns.
        cases, after = list(results.cases.values()), _mostly_passes(results)
        before = {case: 2 * one.passed > one.trials for case, one in accepted.pass_counts(cases).items()}
        if not before.keys() & after.keys():
            remedy = f"Name the run that `casewright ci {file.stem}` made."
            raise UsageError(f"shares no graded case with the run {candidate.name}", place=file, remedy=remedy)
        moved = {case: passes for case, passes in after.items() if before.get(case, passes) != passes}
        other_setup = accepted.target != header.arm.target or accepted.setup not in (None, setup_of(candidate))
        found = ["the target, its settings or its code"] if other_setup else []
        found += ["the judge"] if accepted.had_another_judge(header, cases) else []
        return cls(project.relative(file), candidate, accepted_prompt(project, file, accepted), moved, {}, found)


def _mostly_passes(results: Results) -> dict[str, bool]:
    graded = {case: [one for one in own if one.is_decided] for case, own in results.by_case().items()}
    return {case: 2 * sum(one.outcome == "passed" for one in own) > len(own) for case, own in graded.items() if own}


def _differences(base: StoredRun, candidate: StoredRun, *, judged: bool) -> list[str]:
    old, new = base.header, candidate.header
    found = [one.replace("its setting", "the target's setting", 1) for one in differences(old.arm, new.arm)]
    before, after = code_held(base), code_held(candidate)
    was, now = before.arm or {}, after.arm or {}
    found += [f"the file {file}" for file in was | now if was.get(file) != now.get(file)]
    if found and old.arm.target != new.arm.target:
        found = [f"the target ({old.arm.target}, then {new.arm.target})"]
    if judged and (old.judge and old.judge.fingerprint, before.judge) != (
        new.judge and new.judge.fingerprint,
        after.judge,
    ):
        found.append("the judge")
    if (old.user and old.user.fingerprint, before.user) != (new.user and new.user.fingerprint, after.user):
        found.append("the simulated user")
    return list(dict.fromkeys(found))
