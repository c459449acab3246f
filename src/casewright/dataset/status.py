"""The dataset at a glance."""

from collections import Counter
from operator import attrgetter
from typing import Any

from casewright.base.progress import Progress, unwatched
from casewright.dataset.drift import Survey
from casewright.dataset.health import Examination, count_modes, examine_cases
from casewright.dataset.index import Entry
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
            "classes": dict(sorted(_counts(active, "class_", "unclassified").items())),
            "complexity": _counts(active, "complexity", "unrated"),
            "rubric": len(_given(active, "rubric")),
            "sources": len(set(_given(active, "file"))),
            "ignored": len(manifest.ignored),
            "overridden": len(_given(active, "overrides")),
            "drift": drift.counts(),
            "modes": count_modes(active),
            "health": [finding.to_json() for finding in examine(dataset, active, drift)],
            # Our revisions are all or nothing; zen can stop halfway, leaving cases ahead of the manifest.
            "unfinished": max(_given(entries, "rev"), default=0) > manifest.revision,
        }

    return dataset.read(look) if dataset.exists else {"dir": str(dataset.folder), "exists": False}


def _given(entries: list[Entry], name: str) -> list[Any]:
    """One field's values, where there are any."""
    return list(filter(None, map(attrgetter(name), entries)))


def _counts(entries: list[Entry], name: str, otherwise: str) -> dict[str, int]:
    given = _given(entries, name)
    return dict(Counter(given) + Counter({otherwise: len(entries) - len(given)}))
