"""Prompt Rail's run files, `runs/v1.train.json`: writing ours, and gating any four."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import Field

from casewright.base.errors import UnfinishedError, UsageError
from casewright.base.formats.documents import pretty, read_document
from casewright.base.formats.models import Record, unread, validated
from casewright.base.omissions import name_omissions
from casewright.base.storage.files import write_atomic
from casewright.dataset.checks import ScalarText, Score
from casewright.prompts.measurements import Measurement
from casewright.runs.gate.classic import ClassicRule
from casewright.runs.gate.evidence import Evidence, GateVerdict, Scores, Split
from casewright.runs.gate.stored import Rule, gate_scores
from casewright.runs.store.results import conversation_of

# The rest of the format, which no verdict rests on.
_TOTALS = ("run", "thresholds", "dual_gate", "by_split", "passed_cases", "total_cases", "pass")
_DETAILS = ("assert_score", "judge_score", "judge_reasons", "failed_asserts", "output")


def run_file_name(version: str, split: Split) -> str:
    return f"runs/{version}.{split}.json"


def write_run_file(measured: Measurement) -> dict[str, Any]:
    """While the holdout is hidden, its file has totals and no results."""
    workdir, suite, split = measured.workdir, measured.workdir.suite, measured.split
    threshold, scores = suite.threshold_of(split), measured.case_scores
    totals = {
        "aggregate_score": measured.score,
        "threshold": threshold,
        "passed_cases": sum(score >= threshold for score in scores.values()),
        "total_cases": len(scores),
        "pass": measured.score >= threshold,
    }
    hidden = measured.results.run.header.holdout
    document = {
        "prompt_file": f"prompts/{measured.version.name}.md",
        "suite_hash": workdir.suite_hash,
        "split_filter": split,
        **totals,
        "thresholds": {
            "train": suite.threshold_of("train"),
            "test": suite.threshold_of("test"),
            "default": suite.threshold,
        },
        "dual_gate": suite.dual_gate,
        "by_split": {split: totals},
        "run": measured.results.run.name,
        **({"hidden": True} if hidden else {}),
        "results": [] if hidden else [case_result(measured, key) | {"score": score} for key, score in scores.items()],
    }
    write_atomic(workdir.folder / run_file_name(measured.version.name, split), pretty(document, indent=2))
    return document


def case_result(measured: Measurement, case_id: str) -> dict[str, Any]:
    """A case's scores, with the details of its worst trial."""
    trials = measured.trials[case_id]
    worst = min(trials, key=measured.score_of)
    reply, checks = conversation_of(measured.results.run, worst), worst.case.numbered_checks
    judged = [line for line in worst.case.lines if line not in checks or isinstance(checks[line], Score)]
    failed = [line for line in worst.case.lines if worst.marks.get(line) == "fail"]
    assert_score, judge_score = (fmean(part) if part else None for part in worst.credit)
    return {
        "case": worst.case.name,
        "split": measured.split,
        "trials": list(map(measured.score_of, trials)),
        "assert_score": assert_score,
        "judge_score": judge_score,
        "judge_reasons": " ".join(filter(None, map(worst.reason, judged))) or None,
        "failed_asserts": [f"{checks[line]}: {worst.reason(line)}" for line in failed if line not in judged],
        "output": reply.output if reply else "",
    }


class _CaseResult(Record):
    case: ScalarText
    split: str | None = None
    score: float = Field(ge=0, le=1)
    trials: list[float] = Field(default_factory=list)
    error: Any = None


class _RunFile(Record):
    prompt_file: str | None = None
    suite_hash: str | None = None
    split_filter: str | None = None
    aggregate_score: float = Field(ge=0, le=1)
    threshold: float | None = None
    results: list[_CaseResult]
    hidden: bool = False


@dataclass(frozen=True)
class RunFiles:
    base_train: Path
    base_test: Path
    cand_train: Path
    cand_test: Path

    def gate(self, rule: Rule, classic: ClassicRule, *, force: bool = False) -> tuple[GateVerdict, list[str]]:
        """The verdict, and any warnings. `force` overrides a difference of suites, and nothing else."""
        base_train, cand_train = (_read(path, "train") for path in (self.base_train, self.cand_train))
        base_test, cand_test = (_read(path, "test") for path in (self.base_test, self.cand_test))
        hashes = {str(one.suite_hash) for one in (base_train, cand_train, base_test, cand_test)}
        mismatch = f"the runs are of different suites ({', '.join(sorted(hashes))})" if len(hashes) > 1 else None
        if mismatch and not force:
            raise UsageError(mismatch, remedy="Measure both prompts on the same suite.")
        self._refuse_mixed(base_train, base_test, cand_train, cand_test)
        scores: dict[Split, Scores] = {"train": _paired(base_train, cand_train), "test": _paired(base_test, cand_test)}
        warnings = [f"Forced: {mismatch}, so this verdict means little."] if mismatch else []
        if rule == "evidence":
            if not scores["test"]:
                raise UsageError(
                    "the test runs hold only totals", remedy="`prompt try` gates those; or use --rule classic."
                )
            return gate_scores(scores, None), warnings
        thresholds = (cand_train.threshold, base_train.threshold, classic.threshold)
        classic = replace(classic, threshold=next(one for one in thresholds if one is not None))
        return classic.decide(
            scores["train"], _totals("train", base_train, cand_train), _totals("test", base_test, cand_test)
        ), warnings

    def _refuse_mixed(
        self, base_train: _RunFile, base_test: _RunFile, cand_train: _RunFile, cand_test: _RunFile
    ) -> None:
        def prompt(run: _RunFile) -> str | None:
            return "/".join(Path(run.prompt_file).parts[-2:]) if run.prompt_file else None

        is_same_prompt = base_train.prompt_file is not None and base_train.prompt_file == cand_train.prompt_file
        if is_same_prompt or len({path.resolve() for path in vars(self).values()}) < 4:
            raise UsageError("a run cannot be gated against itself", remedy="Give two prompts' train and test runs.")
        for train, test in ((base_train, base_test), (cand_train, cand_test)):
            if prompt(train) != prompt(test):
                cause = f"a train run is of {train.prompt_file}, and its test run of {test.prompt_file}"
                raise UsageError(cause, remedy="Give each prompt's own two runs.")


def _read(path: Path, split: Split) -> _RunFile:
    document = read_document(path)
    run = validated(_RunFile.model_validate, document, path, "Give a run file, as `run_eval.py --out` writes.")
    name_omissions(path, unread(document, run, (*_TOTALS, *_DETAILS)))
    if not {run.split_filter, *(result.split for result in run.results)} <= {split, None}:
        raise UsageError(
            f"is not a run of the {split} split alone", place=path, remedy="Check which flag it belongs to."
        )
    if not (run.results or run.hidden):
        raise UsageError("holds no results", place=path, remedy="Measure it again.")
    if repeated := [name for name, count in Counter(result.case for result in run.results).items() if count > 1]:
        raise UsageError(f"has several cases named {repeated[0]!r}", place=path, remedy="Give each case its own name.")
    if errors := sum(result.error is not None for result in run.results):
        raise UnfinishedError(
            f"the runner failed on {errors} of its cases, so there is no verdict",
            place=path,
            remedy="Measure it again.",
        )
    return run


def _paired(base: _RunFile, candidate: _RunFile) -> Scores:
    if base.hidden or candidate.hidden:
        return {}
    before, after = ({one.case: one.trials or [one.score] for one in run.results} for run in (base, candidate))
    if odd := before.keys() ^ after.keys():
        raise UsageError(
            f"only one of the two runs has the case {min(odd)!r}", remedy="Measure both on the same cases."
        )
    trials = min(map(len, [*before.values(), *after.values()]))
    return {name: (before[name][:trials], after[name][:trials]) for name in before}


def _totals(split: Split, base: _RunFile, candidate: _RunFile) -> Evidence:
    """The classic rule reads the stored totals, and knows no error or chance."""
    return Evidence(split, len(base.results), 1, base.aggregate_score, candidate.aggregate_score, 0, 1, 1)
