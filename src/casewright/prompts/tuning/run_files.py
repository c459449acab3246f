"""Gating any four of Prompt Rail's run files, such as `runs/v1.train.json`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from casewright.base.errors import UnfinishedError, UsageError
from casewright.base.flags import Flag
from casewright.base.omissions import name_omissions
from casewright.checks.check import ScalarText
from casewright.files.formats.documents import read_document
from casewright.files.formats.models import Record, unread, validated
from casewright.gate.classic import ClassicRule
from casewright.gate.comparison import gain_verdict
from casewright.gate.evidence import Evidence, GateVerdict, Scores, Split
from casewright.gate.moves import Moves
from casewright.gate.stored import GateRule

# The rest of the format, which no verdict rests on.
_TOTALS = ("run", "thresholds", "dual_gate", "by_split", "passed_cases", "total_cases", "pass")
_DETAILS = ("assert_score", "judge_score", "judge_reasons", "failed_asserts", "output")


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
    """Run files

    For example: --base-train a.json --base-test b.json --cand-train c.json --cand-test d.json
    """

    base_train: Annotated[Path, Flag("The baseline on the train split.")]
    base_test: Annotated[Path, Flag("The baseline on the test split.")]
    cand_train: Annotated[Path, Flag("The candidate on the train split.")]
    cand_test: Annotated[Path, Flag("The candidate on the test split.")]

    def gate(self, rule: GateRule, classic: ClassicRule, warn: Callable[[str], None], *, force: bool) -> GateVerdict:
        """`force` overrides a difference of suites, and nothing else."""
        base_train, cand_train = (_read(path, "train") for path in (self.base_train, self.cand_train))
        base_test, cand_test = (_read(path, "test") for path in (self.base_test, self.cand_test))
        hashes = {str(one.suite_hash) for one in (base_train, cand_train, base_test, cand_test)}
        mismatch = f"the runs are of different suites ({', '.join(sorted(hashes))})" if len(hashes) > 1 else None
        if mismatch and not force:
            raise UsageError(mismatch, remedy="Measure both prompts on the same suite.")
        self._refuse_mixed(base_train, base_test, cand_train, cand_test)
        scores: dict[Split, Scores] = {"train": _paired(base_train, cand_train), "test": _paired(base_test, cand_test)}
        if mismatch:
            warn(f"Forced: {mismatch}, so this verdict means little.")
        thresholds = (cand_train.threshold, base_train.threshold, classic.threshold)
        threshold = next(one for one in thresholds if one is not None)
        if rule == "evidence":
            if not scores["test"]:
                remedy = "`prompt try` gates those; or use --rule classic."
                raise UsageError("the test runs hold only totals", remedy=remedy)
            return _with_moves(gain_verdict(scores), scores, threshold)
        totals = _totals("train", base_train, cand_train), _totals("test", base_test, cand_test)
        return _with_moves(replace(classic, threshold=threshold).decide(scores["train"], *totals), scores, threshold)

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


def _with_moves(verdict: GateVerdict, scores: dict[Split, Scores], threshold: float) -> GateVerdict:
    """A run file has only scores, and one passes when it reaches the file's threshold."""

    def passes(split: Split) -> Scores:
        return {
            name: ([one >= threshold for one in old], [one >= threshold for one in new])
            for name, (old, new) in scores[split].items()
        }

    return verdict.with_moves(Moves.of(passes("train"), passes("test") if verdict.test else None))


def _read(path: Path, split: Split) -> _RunFile:
    document = read_document(path)
    run = validated(_RunFile.model_validate, document, path, "Give a run file, as `run_eval.py --out` writes.")
    name_omissions(path, unread(document, run, (*_TOTALS, *_DETAILS)))
    if not {run.split_filter, *(result.split for result in run.results)} <= {split, None}:
        remedy = "Check which flag it belongs to."
        raise UsageError(f"is not a run of the {split} split alone", place=path, remedy=remedy)
    if not (run.results or run.hidden):
        raise UsageError("holds no results", place=path, remedy="Measure it again.")
    if repeated := [name for name, count in Counter(result.case for result in run.results).items() if count > 1]:
        raise UsageError(f"has several cases named {repeated[0]!r}", place=path, remedy="Give each case its own name.")
    if errors := sum(result.error is not None for result in run.results):
        cause = f"the runner failed on {errors} of its cases, so there is no verdict"
        raise UnfinishedError(cause, place=path, remedy="Measure it again.")
    return run


def _paired(base: _RunFile, candidate: _RunFile) -> Scores:
    if base.hidden or candidate.hidden:
        return {}
    before, after = ({one.case: one.trials or [one.score] for one in run.results} for run in (base, candidate))
    if odd := before.keys() ^ after.keys():
        remedy = "Measure both on the same cases."
        raise UsageError(f"only one of the two runs has the case {min(odd)!r}", remedy=remedy)
    trials = min(map(len, [*before.values(), *after.values()]))
    return {name: (before[name][:trials], after[name][:trials]) for name in before}


def _totals(split: Split, base: _RunFile, candidate: _RunFile) -> Evidence:
    """The classic rule reads the stored totals, and knows no error or chance."""
    return Evidence(split, len(base.results), 1, base.aggregate_score, candidate.aggregate_score, 0, 1, 1)
