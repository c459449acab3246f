"""What the best prompt gets wrong, on train alone."""

from dataclasses import asdict, dataclass
from typing import Any

from casewright.base.conversation import transcript
from casewright.base.errors import UsageError
from casewright.base.formats.documents import read_document
from casewright.base.inputs import messages_of
from casewright.prompts.freeze import Freeze
from casewright.prompts.measurements import Bench, Measurement, Version
from casewright.prompts.registry import RegistryRow
from casewright.prompts.run_files import case_result, run_file_name
from casewright.prompts.workdir import Workdir
from casewright.runs.gate.evidence import Split


@dataclass(frozen=True)
class Shortfall:
    case: str
    score: float
    trials: list[float]
    input: str
    expected: str | None
    output: str
    faults: list[str]

    @property
    def flips(self) -> bool:
        return len(set(self.trials)) > 1


@dataclass(frozen=True)
class Diagnosis:
    row: RegistryRow
    failures: list[Shortfall]
    """Lowest first."""
    run: str | None

    def to_json(self, most: int | None = None) -> dict[str, Any]:
        return {
            "version": self.row.version,
            "train": self.row.train,
            "test": self.row.test_score,
            "run": self.run,
            "lowest": [asdict(shortfall) for shortfall in self.failures[:most]],
            "flipping": [shortfall.case for shortfall in self.failures if shortfall.flips],
        }


def diagnose(workdir: Workdir, version: str | None = None) -> Diagnosis:
    rows = [row for row in workdir.registry.versions if row.version == version]
    if version and not rows:
        raise UsageError(
            f"{version} has not been measured", remedy=f"`casewright prompt log {workdir.label}` lists those that have."
        )
    row = rows[-1] if version else workdir.best()
    measured = stored_measurement(workdir, row, "train")
    return Diagnosis(row, failures_in(workdir, row, "train", measured), measured.results.run.name if measured else None)


def stored_measurement(workdir: Workdir, row: RegistryRow, split: Split) -> Measurement | None:
    bench = Bench(workdir, Freeze.of(workdir).fingerprint)
    return bench.stored(Version(row.version, workdir.text_of(row)), split)


def failures_in(workdir: Workdir, row: RegistryRow, split: Split, measured: Measurement | None) -> list[Shortfall]:
    """From the run, or where there is none, from the run file that it or Prompt Rail left."""
    results: list[Any]
    if measured:
        results = [
            case_result(measured, key) | {"score": score} for key, score in measured.case_scores.items() if score < 1
        ]
    else:
        named = (row.model_extra or {}).get(f"{split}_run") or run_file_name(row.version, split)
        results = read_document(workdir.folder / named).get("results", [])
    cases = {own.name: case for own, case in workdir.cases.values() if own.split == split}
    shortfalls = [
        Shortfall(
            case=result["case"],
            score=result["score"],
            trials=result.get("trials", [result["score"]]),
            input=transcript(messages_of(case.input)),
            expected=case.expected,
            output=result.get("output") or "",
            faults=[
                str(one)
                for one in (*result.get("failed_asserts", ()), result.get("judge_reasons"), result.get("error"))
                if one
            ],
        )
        for result in results
        if (case := cases.get(result.get("case"))) and result.get("score", 1) < 1
    ]
    return sorted(shortfalls, key=lambda shortfall: shortfall.score)
