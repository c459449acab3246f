"""The loop's two steps: a baseline, and one whole iteration."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import count
from pathlib import Path
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.calls.options import CallOptions
from casewright.engine.plans.preflight import admit_cases
from casewright.files.formats.documents import digest, pretty, read_document
from casewright.files.formats.models import Record, validated
from casewright.files.storage.files import read_text, write_atomic
from casewright.gate.classic import ClassicRule
from casewright.gate.evidence import Evidence, GateVerdict, Scores, Split
from casewright.gate.moves import Moves
from casewright.gate.stored import GateRule, paired_scores
from casewright.gate.tuning import MOST_TRIALS, Measure, TuningGate
from casewright.prompts.suites.folder import SuiteFolder, prompt_hash
from casewright.prompts.suites.freeze import cautions, changes_since_baseline, require_frozen
from casewright.prompts.suites.registry import BASELINE_TRIALS, RECORDED, TuningState
from casewright.prompts.suites.suite import SPLITS
from casewright.prompts.tuning.journal import record_version, write_run_file
from casewright.prompts.tuning.measurements import Measurement, SuiteRuns, Version

MAX_LEAKS_NAMED = 10
ROUND_FILE = ".round.json"
_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s|(?<=[。！？])")


class LeakError(UsageError):
    pass


class _Start(Record):
    """Where a round that is under way began."""

    arms: str
    earlier: dict[Split, tuple[int, int]]
    """How many trials of each case the best and the candidate already had. The verdict rests on none of them."""


@dataclass(frozen=True)
class Round:
    version: str
    decision: str
    reason: str
    train: float | None
    test: float | None
    calls: int
    standing: TuningState
    verdict: GateVerdict | None = None

    def to_json(self) -> dict[str, Any]:
        own = {key: value for key, value in vars(self).items() if key not in ("standing", "verdict")}
        return own | (self.verdict.to_json() if self.verdict else {}) | self.standing.to_json()


def most_calls(workdir: SuiteFolder, trials: int = MOST_TRIALS, arms: int = 2) -> int:
    """What both splits would take, were no trial stored. By default, in one iteration."""
    judged = sum(bool(workdir.suite.rubric_of(case)) for case in workdir.suite.cases)
    return (len(workdir.suite.cases) + judged) * arms * (1 if workdir.is_deterministic else trials)


def baseline_calls(workdir: SuiteFolder, prompt: Path | None, trials: int) -> int:
    """Of the trials that are not stored yet."""
    suite_runs, version = SuiteRuns(workdir), _baseline_version(workdir, prompt)
    done = {key for split in SPLITS for key in suite_runs.graded(version, split)}
    numbers = range(1, 1 + (1 if workdir.is_deterministic else trials))
    left = (own for key, (own, _) in workdir.cases.items() for number in numbers if (key, number) not in done)
    return sum(1 + bool(workdir.suite.rubric_of(own)) for own in left)


def _baseline_version(workdir: SuiteFolder, prompt: Path | None) -> Version:
    if (best := workdir.registry.best) and not prompt:
        return Version(best.version, workdir.text_of(best))
    path = prompt or workdir.folder / (workdir.suite.prompt_file or "prompts/v0.md")
    return _version_for(workdir, read_text(path), path)


def baseline(
    workdir: SuiteFolder, call_options: CallOptions, *, prompt: Path | None = None, trials: int = BASELINE_TRIALS
) -> Round:
    """Freeze the suite as it is, and measure the best prompt so far, or the given one, on both splits."""
    with workdir.writing():
        suite_runs, best = SuiteRuns(workdir), workdir.registry.best
        version = _baseline_version(workdir, prompt)
        for line in _first([f"The prompt already contains the {leak}." for leak in workdir.leaks(version.text)]):
            call_options.warn(line)
        _admit(workdir, version, call_options)
        if not best or prompt:
            _keep_file(workdir, version)
        before, trials = call_options.budget.calls, 1 if workdir.is_deterministic else trials
        train, test = suite_runs.measure({version: trials}, SPLITS, call_options)
        if crashed := sum(one.crashed for measured in (train, test) for one in measured.results.trials):
            call_options.warn(f"The target crashed in {counted(crashed, 'trial')}, which count as failed.")
        calls, reason = call_options.budget.calls - before, "Nothing has changed since the baseline."
        if not (best and best.freeze) or prompt or changes_since_baseline(workdir, suite_runs.freeze):
            reason = "The suite is frozen."
            suite_runs.freeze.save(workdir)
            record_version(
                suite_runs, train, test, decision="BASELINE", decision_reason=reason, calls=calls, trials=trials
            )
    return Round(version.name, "BASELINE", reason, train.score, test.score, calls, workdir.standing())


def prepare_candidate(
    workdir: SuiteFolder, text: str, hypothesis: str, call_options: CallOptions, path: Path | None = None
) -> tuple[Version, Version]:
    """Everything that can refuse an iteration, done before any call. Gives the parent and the candidate."""
    if not hypothesis.strip():
        remedy = "Write the hypothesis: the cause, your one edit, and what should move."
        raise UsageError("an iteration needs a hypothesis", remedy=remedy)
    best = workdir.best()
    require_frozen(workdir)
    parent = Version(best.version, workdir.text_of(best))
    if not text.strip() or prompt_hash(text) == prompt_hash(parent.text):
        raise UsageError(f"the prompt is empty, or the same as {parent.name}", remedy="Make the edit first.")
    for row in workdir.registry.era:
        if (row.prompt_hash, row.parent) == (prompt_hash(text), parent.name):
            cause = f"this prompt was tried as {row.version}, with the verdict {row.verdict}"
            raise UsageError(cause, remedy="Trying until it wins would be choosing noise. Change it, or add cases.")
    refuse_leaks(workdir, text, parent.text)
    close = (f"{near.split} case {near.case}" for near in workdir.leaks(text, parent.text, doubtful=True))
    for line in _first([f"The prompt is close to {one}. That may be chance, so it is measured." for one in close]):
        call_options.warn(line)
    _admit(workdir, candidate := _version_for(workdir, text, path), call_options)
    if (places := _places_edited(parent.text, text)) > 1:
        why = "The verdict cannot say which of several changes mattered."
        call_options.warn(f"This edit touches {places} separate places. {why}")
    return parent, candidate


def refuse_leaks(workdir: SuiteFolder, text: str, parent: str) -> None:
    if leaks := workdir.leaks(text, parent):
        lines = [f"the prompt leaks the wording of {counted(len(leaks), 'case')}", *_first(list(map(str, leaks)))]
        remedy = "Nothing was called. State the rule behind them, with placeholders in any example."
        raise LeakError("\n  ".join(lines), remedy=remedy)


def try_prompt(
    workdir: SuiteFolder,
    text: str,
    hypothesis: str,
    call_options: CallOptions,
    *,
    path: Path | None = None,
    rule: GateRule = "evidence",
) -> Round:
    """Leak check, measure, gate and record. After an interruption, the same call goes on where it stopped."""
    with workdir.writing():
        parent, candidate = prepare_candidate(workdir, text, hypothesis, call_options, path)
        _keep_file(workdir, candidate)
        suite_runs, before, latest = SuiteRuns(workdir), call_options.budget.calls, dict[Split, list[Measurement]]()
        start = _start_of_round(suite_runs, parent, candidate)
        numbers: dict[Split, tuple[range, range]] = {}

        def measure(split: Split, trials: int) -> Scores:
            old, new = (range(had + 1, had + trials + 1) for had in start.earlier[split])
            base, edited = latest[split] = suite_runs.measure(
                {parent: old[-1], candidate: new[-1]}, [split], call_options.open_ended()
            )
            numbers[split] = old, new
            return paired_scores(base.results, edited.results, lambda result: result.score, (old, new))

        verdict = _decide(workdir, measure, lambda: _moves(workdir, latest, numbers), rule, call_options)
        if verdict.moves and verdict.moves.broken:
            runs = " ".join(one.results.run.name for one in latest["train"])
            verdict = verdict.adding(f"`casewright runs blame {runs}` finds the part of the edit that did the harm.")
        if verdict.test and workdir.seen:
            verdict = verdict.adding(workdir.seen_note)
        if not any(row.freeze for row in workdir.registry.era):
            suite_runs.freeze.save(workdir)  # The baseline was Prompt Rail's; from here on, all of it is frozen.
        elif workdir.best().freeze:
            for base, _ in latest.values():
                write_run_file(workdir, base)
        train, test = latest["train"][1], latest["test"][1] if "test" in latest else None
        calls, reason = call_options.budget.calls - before, verdict.reason
        edit = {"parent": parent.name, "hypothesis": hypothesis, "calls": calls}
        grounds = {"decision_reason": reason, "rule": rule, "evidence": verdict.to_json()["evidence"]}
        grounds["moves"] = verdict.to_json()["moves"]
        row = record_version(suite_runs, train, test, decision=RECORDED[verdict.decision], **grounds, **edit)
        (workdir.folder / ROUND_FILE).unlink()
    return Round(row.version, verdict.decision, reason, row.train, row.test_score, calls, workdir.standing(), verdict)


def _start_of_round(suite_runs: SuiteRuns, parent: Version, candidate: Version) -> _Start:
    """Earlier trials show the target as it was then. Only the round that was last interrupted goes on with its own."""
    path = suite_runs.workdir.folder / ROUND_FILE
    arms = digest([suite_runs.freeze.fingerprint, len(suite_runs.workdir.registry.rows), vars(parent), vars(candidate)])
    if path.exists() and (start := validated(_Start.model_validate, read_document(path), path)).arms == arms:
        return start
    earlier = {split: (suite_runs.planned(parent, split), suite_runs.planned(candidate, split)) for split in SPLITS}
    write_atomic(path, pretty((start := _Start(arms=arms, earlier=earlier)).to_json()))
    return start


def _moves(
    workdir: SuiteFolder, latest: dict[Split, list[Measurement]], numbers: dict[Split, tuple[range, range]]
) -> Moves:
    """In the trials that the verdict rests on."""
    passes = {
        split: paired_scores(base.results, edited.results, trials=numbers[split])
        for split, (base, edited) in latest.items()
    }
    train = {workdir.cases[key][0].name: own for key, own in passes["train"].items()}
    return Moves.of(train, passes.get("test"), {own.name: own.label for own in workdir.suite.cases})


def _decide(
    workdir: SuiteFolder, measure: Measure, moves: Callable[[], Moves], rule: GateRule, call_options: CallOptions
) -> GateVerdict:
    weights = {key: own.weight for key, (own, _) in workdir.cases.items()}
    if rule == "classic":
        scores = {split: measure(split, 1) for split in SPLITS}
        evidence = (Evidence.of(split, scores[split], weights) for split in SPLITS)
        return ClassicRule(workdir.suite.threshold_of("train")).decide(scores["train"], *evidence).with_moves(moves())

    def watch(look: Evidence) -> None:
        call_options.warn(f"  {look.split}, {counted(look.trials, 'trial')} of each: {look}")

    held = [key for key, (own, _) in workdir.cases.items() if own.must_pass]
    error_budget = workdir.registry.error_budget
    return TuningGate(measure, error_budget, workdir.is_deterministic, held, weights, watch, moves).decide()


def _admit(workdir: SuiteFolder, version: Version, call_options: CallOptions) -> None:
    """Refuse a prompt that some case cannot fill, before anything is paid for."""
    workdir.refuse_misspelt_keys()
    arm, cases = workdir.arm(version.text), workdir.cases_in(*SPLITS)
    admit_cases(workdir.project, workdir.target, arm, cases, outside_media=False)
    for caution in cautions(workdir):
        call_options.warn(caution)


def _first(lines: list[str]) -> list[str]:
    rest = len(lines) - MAX_LEAKS_NAMED
    return lines[:MAX_LEAKS_NAMED] + ([f"And {rest:,} more."] if rest > 0 else [])


def _places_edited(old: str, new: str) -> int:
    """How many separate runs of sentences differ."""
    before, after = ([one.strip() for one in _SENTENCE_END.split(text) if one.strip()] for text in (old, new))
    return sum(step[0] != "equal" for step in SequenceMatcher(None, before, after, autojunk=False).get_opcodes())


def _version_for(workdir: SuiteFolder, text: str, path: Path | None) -> Version:
    """A file that is not yet recorded keeps its number, so that an interrupted iteration finds its trials again."""
    folder, recorded = workdir.folder / "prompts", {row.version for row in workdir.registry.rows}
    own = [path] if path and path.resolve().parent == folder and path.suffix == ".md" else []
    for file in (*own, *sorted(folder.glob("v*.md"))):
        if re.fullmatch(r"v\w+", file.stem) and file.stem not in recorded and read_text(file) == text:
            return Version(file.stem, text)
    start = max((int(name[1:]) + 1 for name in recorded if re.fullmatch(r"v\d+", name)), default=0)
    return Version(next(f"v{number}" for number in count(start) if not (folder / f"v{number}.md").exists()), text)


def _keep_file(workdir: SuiteFolder, version: Version) -> None:
    if not (path := workdir.folder / "prompts" / f"{version.name}.md").exists():
        write_atomic(path, version.text)
