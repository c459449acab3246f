"""What a workdir records of each version, and of opening the holdout: run files, the registry's rows and LOG.md."""

from typing import Any, Literal

from casewright.base.text import percent
from casewright.files.formats.documents import pretty
from casewright.files.formats.markdown import escaped
from casewright.files.storage.files import read_text, rewrite, write_atomic
from casewright.prompts.suites.folder import SuiteFolder, prompt_hash
from casewright.prompts.suites.freeze import require_frozen
from casewright.prompts.suites.registry import RegistryRow, run_file_name
from casewright.prompts.suites.suite import SPLITS
from casewright.prompts.tuning.measurements import Measurement, SuiteRuns
from casewright.runs.records import list_runs

MAX_FAILURES_LOGGED = 10
FROM_RUN_FILE = ("aggregate_score", "by_split", "passed_cases", "total_cases", "suite_hash", "prompt_file")


def write_run_file(workdir: SuiteFolder, measured: Measurement) -> dict[str, Any]:
    """While the holdout is hidden, its file has totals and no results."""
    suite, split = workdir.suite, measured.split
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
        "thresholds": {one: suite.threshold_of(one) for one in SPLITS} | {"default": suite.threshold},
        "dual_gate": suite.dual_gate,
        "by_split": {split: totals},
        "run": measured.results.run.name,
        **({"hidden": True} if hidden else {}),
        "results": [] if hidden else list(map(measured.case_result, scores)),
    }
    write_atomic(workdir.folder / run_file_name(measured.version.name, split), pretty(document, indent=2))
    return document


def record_version(suite_runs: SuiteRuns, train: Measurement, test: Measurement | None, **verdict: Any) -> RegistryRow:
    """The registry's row is what makes it so; the files before it can be written again."""
    workdir, name, registry = suite_runs.workdir, train.version.name, suite_runs.workdir.registry
    on_train, file = write_run_file(workdir, train), run_file_name(name, "train")
    fields: dict[str, Any] = {"version": name, "timestamp": "", "parent": None, "hypothesis": ""} | verdict
    fields |= {key: on_train[key] for key in FROM_RUN_FILE}
    fields |= {"per_case": {one["case"]: one["score"] for one in on_train["results"]}}
    fields |= {"run_file": file, "train_score": train.score, "train_run": file}
    if test:
        write_run_file(workdir, test)
        fields |= {"test_score": test.score, "test_run": run_file_name(name, "test")}
    fields |= {"freeze": suite_runs.freeze.fingerprint, "prompt_hash": prompt_hash(train.version.text)}

    scores = f"train {percent(train.score)} / " + (f"test {percent(test.score)}" if test else "test not measured")
    if (row := RegistryRow.model_validate(fields)).parent:
        log_attempt(workdir, f"{name} — {scores}  [{row.decision}]", row.hypothesis or "", row.decision_reason or "")
    else:
        lowest = sorted(fields["per_case"].items(), key=lambda pair: pair[1])
        failing = [f"- train ✗ {escaped(case)} ({percent(score)})" for case, score in lowest if score < 1]
        if rest := failing[MAX_FAILURES_LOGGED:]:
            failing[MAX_FAILURES_LOGGED:] = [f"- and {len(rest):,} more"]
        _log(workdir, f"## Baseline {name} — {scores}", "\n".join(failing))
    registry.append(fields | {"holdout_looks": registry.holdout_looks + bool(test)})
    return row


def open_holdout(workdir: SuiteFolder, event: Literal["reveal", "deliver"]) -> RegistryRow:
    """Gives the best version. The registry says that the holdout is open before any of it can be shown."""
    with workdir.writing():
        best, registry, project, suite_runs = workdir.best(), workdir.registry, workdir.project, SuiteRuns(workdir)
        workdir.text_of(best)  # Refuses a prompt that was edited afterwards.
        require_frozen(workdir)
        if (registry.rows[-1].event, registry.rows[-1].version) != (event, best.version):
            registry.append(best.model_dump(mode="json", exclude_unset=True) | {"event": event})
            _log(workdir, f"## {event.capitalize()}ed {best.version}", "The test cases are now revealed.")
        for run in list_runs(project, holdout=True):
            if run.header.holdout and run.header.origin.suite == project.relative(workdir.folder):
                with run.writing():
                    run.amended(holdout=False)
        for row in registry.era:
            if row.freeze and (measured := suite_runs.stored(row, "test")):
                write_run_file(workdir, measured)
    return best


def log_attempt(workdir: SuiteFolder, title: str, hypothesis: str, result: str) -> None:
    _log(workdir, f"## {title}", f"Hypothesis: {escaped(hypothesis)}", f"Result: {escaped(result)}")


def log_gain(workdir: SuiteFolder, statement: str) -> None:
    with workdir.writing():
        _log(workdir, "## On unseen cases", escaped(statement))


def _log(workdir: SuiteFolder, *paragraphs: str) -> None:
    path, suite = workdir.folder / "LOG.md", workdir.suite
    sizes = " / ".join(f"{split}={len(workdir.cases_in(split))}" for split in SPLITS)
    thresholds = f"{suite.threshold_of('train'):g}/{suite.threshold_of('test'):g}"
    runner = escaped(suite.target or suite.runner)
    heading = f"# Prompt log: {escaped(workdir.name)}\n\nSuite: {sizes} • thresholds {thresholds} • Runner: {runner}"
    so_far = read_text(path).rstrip() if path.exists() else heading
    entry = "\n\n".join(filter(None, paragraphs))
    if not so_far.endswith(entry):  # It is there already if the write that came after it failed.
        rewrite(path, f"{so_far}\n\n{entry}\n")
