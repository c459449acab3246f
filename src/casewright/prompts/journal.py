"""Recording a measured version: its run files, its row in the registry, and its entry in LOG.md."""

from typing import Any

from casewright.base.formats.markdown import escaped
from casewright.base.storage.files import read_text, rewrite
from casewright.prompts.measurements import Bench, Measurement
from casewright.prompts.run_files import run_file_name, write_run_file
from casewright.prompts.workdir import Workdir, prompt_hash

MAX_FAILURES_LOGGED = 10


def record_version(
    bench: Bench,
    train: Measurement,
    test: Measurement | None,
    *,
    decision: str,
    reason: str,
    parent: str | None = None,
    hypothesis: str = "",
    calls: int,
    more: dict[str, Any] | None = None,
) -> None:
    """The registry's row is what makes it so; the files before it can be written again."""
    workdir, version = bench.workdir, train.version
    on_train = write_run_file(train)
    row = {"version": version.name, "timestamp": "", "parent": parent, "hypothesis": hypothesis}
    row |= {"decision": decision, "decision_reason": reason}
    copied = ("aggregate_score", "by_split", "passed_cases", "total_cases", "suite_hash", "prompt_file")
    fields: dict[str, Any] = row | {key: on_train[key] for key in copied}
    fields |= {"per_case": {one["case"]: one["score"] for one in on_train["results"]}}
    fields |= {
        "run_file": (name := run_file_name(version.name, "train")),
        "train_score": train.score,
        "train_run": name,
    }
    if test:
        write_run_file(test)
        fields |= {"test_score": test.score, "test_run": run_file_name(version.name, "test")}
    registry = workdir.registry
    fields |= {"freeze": bench.freeze, "prompt_hash": prompt_hash(version.text), "calls": calls}
    registry.append(fields | {"holdout_looks": registry.holdout_looks + bool(test)} | (more or {}))

    scores = f"train {train.score:.2f} / " + (f"test {test.score:.2f}" if test else "test not consulted")
    if parent:
        lines = [
            f"## {version.name} — {scores}  [{decision}]",
            f"Hypothesis: {escaped(hypothesis)}",
            f"Result: {escaped(reason)}",
        ]
    else:
        lowest = sorted(train.case_scores.items(), key=lambda pair: pair[1])[:MAX_FAILURES_LOGGED]
        failing = [
            f"- train ✗ {escaped(workdir.cases[key][0].name)} ({score:.2f})" for key, score in lowest if score < 1
        ]
        lines = [f"## Baseline {version.name} — {scores}", "\n".join(failing)]
    log(workdir, *lines)


def log(workdir: Workdir, *paragraphs: str) -> None:
    path, suite = workdir.folder / "LOG.md", workdir.suite
    sizes = " / ".join(f"{split}={len(workdir.cases_in(split))}" for split in ("train", "test"))
    thresholds = f"{suite.threshold_of('train'):g}/{suite.threshold_of('test'):g}"
    runner = escaped(suite.target or suite.runner)
    heading = f"# Prompt log: {escaped(workdir.name)}\n\nSuite: {sizes} • thresholds {thresholds} • Runner: {runner}"
    so_far = read_text(path).rstrip() if path.exists() else heading
    rewrite(path, "\n\n".join([so_far, *filter(None, paragraphs)]) + "\n")
