"""Ending an iteration: revealing the holdout, and handing over the best prompt."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from casewright.base.formats.documents import digest
from casewright.base.storage.files import read_text, rewrite, write_atomic
from casewright.prompts.diagnosis import Shortfall, failures_in, stored_measurement
from casewright.prompts.freeze import require_frozen
from casewright.prompts.journal import log
from casewright.prompts.leaks import Leak
from casewright.prompts.registry import FILE, RegistryRow
from casewright.prompts.run_files import write_run_file
from casewright.prompts.suite import SPLITS
from casewright.prompts.workdir import Workdir
from casewright.runs.gate.evidence import Split
from casewright.runs.store.records import list_runs


@dataclass(frozen=True)
class Delivery:
    workdir: Workdir
    best: RegistryRow
    failures: dict[Split, list[Shortfall]]
    leaks: list[Leak]

    def to_json(self) -> dict[str, Any]:
        return {
            "version": self.best.version,
            "prompt": str(self.workdir.path_of(self.best.version)),
            "train": self.best.train,
            "test": self.best.test_score,
            "failures": {split: list(map(asdict, shortfalls)) for split, shortfalls in self.failures.items()},
            "leak_free": not self.leaks,
            "leaks": list(map(asdict, self.leaks)),
            "log": str(self.workdir.folder / "LOG.md"),
            "registry": str(self.workdir.folder / FILE),
            "holdout_looks": self.workdir.registry.holdout_looks,
        }


def reveal(workdir: Workdir, event: Literal["reveal", "deliver"] = "reveal") -> Delivery:
    """Open the holdout's outputs. The registry says so before anything is shown."""
    with workdir.writing():
        best, registry, project = workdir.best(), workdir.registry, workdir.project
        text = workdir.text_of(best)
        require_frozen(workdir)
        if (registry.rows[-1].event, registry.rows[-1].version) != (event, best.version):
            registry.append(best.model_dump(mode="json", exclude_unset=True) | {"event": event})
            log(
                workdir,
                f"## {'Delivered' if event == 'deliver' else 'Revealed'} {best.version}",
                "The holdout is now open.",
            )
        for run in list_runs(project, holdout=True):
            if run.header.holdout and run.header.origin.suite == project.relative(workdir.folder):
                with run.writing():
                    run.amended(holdout=False)
        for row in registry.era:
            if row.freeze and (measured := stored_measurement(workdir, row, "test")):
                write_run_file(measured)
        failures = {
            split: failures_in(workdir, best, split, stored_measurement(workdir, best, split)) for split in SPLITS
        }
    return Delivery(workdir, best, failures, workdir.leaks(text))


def live_prompt(workdir: Workdir) -> Path | None:
    """The file that the suite was started from, if it lies in the project."""
    named = workdir.suite.live_prompt
    return workdir.project.root / named if named and workdir.project.contains(named) else None


def update_live_prompt(workdir: Workdir, path: Path) -> str:
    """The caller has the user's confirmation. Text that no version holds is kept aside. Returns what to tell them."""
    told = f"Updated {workdir.project.relative(path)}."
    versions = {read_text(one) for one in (workdir.folder / "prompts").glob("*.md")}
    if path.is_file() and (present := read_text(path)) not in versions:
        kept = keep_aside(workdir.folder, present)
        told += f" It had edits that were never measured; they are kept in {workdir.project.relative(kept)}."
    rewrite(path, workdir.text_of(workdir.best()))
    return told


def keep_aside(folder: Path, text: str) -> Path:
    """Keep, in a workdir, the text of a file that is about to be replaced."""
    write_atomic(path := folder / f"replaced-{digest(text)[:8]}.md", text)
    return path
