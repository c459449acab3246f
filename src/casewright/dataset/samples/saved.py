"""Lists of ids in files: the saved samples, and any other that a user names."""

from pathlib import Path

from casewright.base.errors import DataError, UsageError, choices
from casewright.files.formats.documents import parse_json
from casewright.files.project import ProjectFolder, checked_name
from casewright.files.storage.files import read_text


def sample_path(project: ProjectFolder, name: str) -> Path:
    return project.root / "samples" / f"{checked_name(name, 'sample')}.json"


def saved_samples(project: ProjectFolder) -> list[str]:
    return sorted(path.stem for path in (project.root / "samples").glob("*.json"))


def saved_ids(project: ProjectFolder, name: str) -> list[str]:
    path = sample_path(project, name)
    if not path.exists():
        raise UsageError(f"there is no saved sample {name!r}", remedy=choices(name, saved_samples(project)))
    return read_ids(path)


def read_ids(path: Path) -> list[str]:
    text = read_text(path)
    if not text.lstrip().startswith(("[", "{")):
        return text.split()
    items = parse_json(text, path)
    if isinstance(items, dict):
        items = next((items[key] for key in ("ids", "batch", "cases") if key in items), None)
    ids = [item.get("id") if isinstance(item, dict) else item for item in items] if isinstance(items, list) else [None]
    if not all(isinstance(one, str) for one in ids):
        remedy = "Give ids separated by spaces, a JSON array, or an object with ids, batch or cases."
        raise DataError("holds no list of ids", place=path, remedy=remedy)
    return [str(one) for one in ids]
