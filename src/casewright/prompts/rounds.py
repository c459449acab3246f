"""The loop's two steps: a baseline, and one whole iteration."""

import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.storage.files import read_text, write_atomic
from casewright.base.text import counted
from casewright.prompts.freeze import Freeze, changes_since_baseline, dataset_moves, require_frozen
from casewright.prompts.journal import record_version
from casewright.prompts.leaks import Leak
from casewright.prompts.measurements import Bench, Measurement, Version
from casewright.prompts.registry import RECORDED
from casewright.prompts.run_files import write_run_file
from casewright.prompts.standing import Standing, places_edited
from casewright.prompts.suite import SPLITS
from casewright.prompts.workdir import Workdir, prompt_hash
from casewright.runs.engine.controls import Controls
from casewright.runs.gate.classic import ClassicRule
from casewright.runs.gate.evidence import Evidence, GateVerdict, Scores, Split
from casewright.runs.gate.sequential import TRAIN_LOOKS, Gate
from casewright.runs.gate.stored import Rule, paired_scores

BASELINE_TRIALS = 2
"""The fewest that can show which cases flip. The gate needs them anyway."""
MAX_LEAKS_NAMED = 10


class LeakError(UsageError):
    def __init__(self, leaks: list[Leak]) -> None:
        self.leaks = leaks
        named = [f"  {leak}" for leak in leaks[:MAX_LEAKS_NAMED]]
        cause = "\n".join([f"the prompt leaks the wording of {counted(len(leaks), 'case')}", *named])
        super().__init__(
            cause, remedy="Nothing was called. State the rule behind them, with placeholders in any example."
        )


@dataclass(frozen=True)
class Round:
    version: str
    decision: str
    reason: str
    train: float | None
    test: float | None
    calls: int
    standing: Standing
    verdict: GateVerdict | None = None

    def to_json(self) -> dict[str, Any]:
        own = {key: value for key, value in vars(self).items() if key not in ("standing", "verdict")}
        return own | (self.verdict.to_json() if self.verdict else {}) | self.standing.to_json()


def most_calls(workdir: Workdir, trials: int, arms: int) -> int:
    """What that many trials of both splits would take, were nothing stored or cached."""
    judged = sum(bool(workdir.suite.rubric_of(case)) for case in workdir.suite.cases)
    return (len(workdir.suite.cases) + judged) * arms * (1 if workdir.is_deterministic else trials)


def most_calls_to_try(workdir: Workdir) -> int:
    return most_calls(workdir, TRAIN_LOOKS[-1], arms=2)


def baseline(
    workdir: Workdir, controls: Controls, *, prompt: Path | None = None, trials: int = BASELINE_TRIALS
) -> Round:
    """Freeze the suite as it is, and measure the best prompt so far, or the given one, on both splits."""
    with workdir.writing():
        freeze, best = Freeze.of(workdir), workdir.registry.best
        _warn_of_surroundings(workdir, controls)
        if best and not prompt:
            version = Version(best.version, workdir.text_of(best))
        else:
            path = prompt or workdir.folder / (workdir.suite.prompt_file or "prompts/v0.md")
            version = _version_for(workdir, read_text(path), path)
        for leak in workdir.leaks(version.text)[:MAX_LEAKS_NAMED]:
            controls.warn(f"The prompt already contains the {leak}.")
        bench, before = Bench(workdir, freeze.fingerprint, controls), controls.budget.calls
        bench.admit(version)
        is_new = not best or not best.freeze or bool(prompt) or bool(changes_since_baseline(workdir, freeze))
        if is_new and (not best or prompt):
            _keep_file(workdir, version)
        train, test = (
            bench.measure([version], split, 1 if workdir.is_deterministic else trials)[0] for split in SPLITS
        )
        calls = controls.budget.calls - before
        reason = "The suite is frozen." if is_new else "Nothing has changed since the baseline."
        if is_new:
            freeze.save(workdir)
            record_version(bench, train, test, decision="BASELINE", reason=reason, calls=calls)
    return Round(version.name, "BASELINE", reason, train.score, test.score, calls, Standing.of(workdir))


def prepare_candidate(
    workdir: Workdir, text: str, hypothesis: str, controls: Controls, path: Path | None = None
) -> tuple[Bench, Version, Version]:
    """Everything that can refuse an iteration, done before any call. Gives the bench, the parent and the candidate."""
    if not hypothesis.strip():
        raise UsageError(
            "an iteration needs a hypothesis", remedy='Add --hypothesis "cause; one edit; cases that should move".'
        )
    best = workdir.best()
    bench, parent = (
        Bench(workdir, require_frozen(workdir).fingerprint, controls),
        Version(best.version, workdir.text_of(best)),
    )
    if not text.strip() or prompt_hash(text) == prompt_hash(parent.text):
        raise UsageError(f"the prompt is empty, or the same as {parent.name}", remedy="Make the edit first.")
    for row in workdir.registry.era:
        if (row.prompt_hash, row.parent) == (prompt_hash(text), parent.name):
            cause = f"this prompt was tried as {row.version}, and was {row.decision}"
            raise UsageError(cause, remedy="Trying until it wins would be choosing noise. Change it, or add cases.")
    if leaks := workdir.leaks(text, parent.text):
        raise LeakError(leaks)
    candidate = _version_for(workdir, text, path)
    bench.admit(candidate)
    _warn_of_surroundings(workdir, controls)
    if (places := places_edited(parent.text, text)) > 1:
        controls.warn(
            f"This edit touches {places} separate places. The verdict cannot say which of several changes mattered."
        )
    return bench, parent, candidate


def try_prompt(
    workdir: Workdir,
    text: str,
    hypothesis: str,
    controls: Controls,
    *,
    path: Path | None = None,
    rule: Rule = "evidence",
) -> Round:
    """Leak check, measure, gate and record. After an interruption, the same call goes on where it stopped."""
    with workdir.writing():
        bench, parent, candidate = prepare_candidate(workdir, text, hypothesis, controls, path)
        _keep_file(workdir, candidate)
        before = controls.budget.calls
        latest: dict[Split, tuple[Measurement, Measurement]] = {}

        def measure(split: Split, trials: int) -> Scores:
            base, new = bench.measure([parent, candidate], split, trials)
            latest[split] = base, new
            return paired_scores(base.results, new.results, trials, new.score_of)

        weights = {key: own.weight for key, (own, _) in workdir.cases.items()}
        if rule == "classic":
            scores = {split: measure(split, 1) for split in SPLITS}
            evidence = (Evidence.of(split, scores[split], weights) for split in SPLITS)
            verdict = ClassicRule(workdir.suite.threshold_of("train")).decide(scores["train"], *evidence)
        else:
            guarded = [key for key, (own, _) in workdir.cases.items() if own.must_pass]
            gate = Gate(
                measure,
                deterministic=workdir.is_deterministic,
                must_pass=guarded,
                weights=weights,
                watch=lambda look: controls.warn(f"  {look.split}, {counted(look.trials, 'trial')} of each: {look}"),
            )
            verdict = gate.decide()

        if not any(row.freeze for row in workdir.registry.era):
            Freeze.of(workdir).save(workdir)  # The baseline was Prompt Rail's; from here on, all of it is frozen.
        elif workdir.best().freeze:
            for base, _ in latest.values():
                write_run_file(base)
        train, test = latest["train"][1], latest["test"][1] if "test" in latest else None
        calls = controls.budget.calls - before
        record_version(
            bench,
            train,
            test,
            decision=RECORDED[verdict.decision],
            reason=verdict.reason,
            parent=parent.name,
            hypothesis=hypothesis,
            calls=calls,
            more={"rule": rule, "evidence": verdict.to_json()["evidence"]},
        )
    test_score = test.score if test else None
    return Round(
        candidate.name, verdict.decision, verdict.reason, train.score, test_score, calls, Standing.of(workdir), verdict
    )


def _warn_of_surroundings(workdir: Workdir, controls: Controls) -> None:
    for warning in (*workdir.registry.warnings, *dataset_moves(workdir)):
        controls.warn(warning)


def _version_for(workdir: Workdir, text: str, path: Path | None) -> Version:
    """A file that is not yet recorded keeps its number, so that an interrupted iteration finds its trials again."""
    folder, recorded = workdir.folder / "prompts", {row.version for row in workdir.registry.rows}
    own = [path] if path and path.resolve().parent == folder and path.suffix == ".md" else []
    for file in (*own, *sorted(folder.glob("v*.md"))):
        if re.fullmatch(r"v\w+", file.stem) and file.stem not in recorded and read_text(file) == text:
            return Version(file.stem, text)
    start = max((int(name[1:]) + 1 for name in recorded if re.fullmatch(r"v\d+", name)), default=0)
    return Version(next(f"v{number}" for number in count(start) if not (folder / f"v{number}.md").exists()), text)


def _keep_file(workdir: Workdir, version: Version) -> None:
    if not (path := workdir.folder / "prompts" / f"{version.name}.md").exists():
        write_atomic(path, version.text)
