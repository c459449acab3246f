"""The dataset at a glance."""

from collections import Counter
from typing import Any

from casewright.base.progress import Progress, unwatched
from casewright.dataset.drift import Survey
from casewright.dataset.health import Examination, count_modes, examine_cases
from casewright.dataset.store import Dataset
from casewright.sources.source import Sources


def dataset_status(
    dataset: Dataset, progress: Progress = unwatched, examine: Examination = examine_cases
) -> dict[str, Any]:
    def look() -> dict[str, Any]:
        manifest, entries = dataset.manifest(), dataset.entries(progress)
        active = [entry for entry in entries if entry.status == "active"]
        drift = Survey(dataset, manifest, entries, Sources(dataset.project)).drift()
        return {
            "dir": str(dataset.folder),
            "exists": True,
            "revision": manifest.revision,
            "cases": {"active": len(active), "retired": len(entries) - len(active)},
            "classes": dict(sorted(Counter(entry.class_ or "unclassified" for entry in active).items())),
            "complexity": dict(Counter(entry.complexity or "unrated" for entry in active)),
            "rubric": sum(bool(entry.rubric) for entry in active),
            "sources": len({entry.file for entry in active if entry.file}),
            "ignored": len(manifest.ignored),
            "overridden": sum(bool(entry.overrides) for entry in active),
            "drift": drift.counts(),
            "modes": count_modes(active),
            "health": [finding.to_json() for finding in examine(dataset, active, drift)],
            # Our revisions are all or nothing; zen can stop halfway, leaving cases ahead of the manifest.
            "unfinished": any(entry.rev > manifest.revision for entry in entries),
        }

    return dataset.read(look) if dataset.exists else {"dir": str(dataset.folder), "exists": False}
