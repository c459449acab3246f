"""Writing a file that the user names. It may replace an earlier output, never the project's own files."""

from pathlib import Path

from casewright.base.errors import UsageError
from casewright.base.project import SETTINGS_FILE
from casewright.base.storage.files import write_atomic
from casewright.dataset.store.dataset import Dataset

OWN_FOLDERS = ("dataset", "runs", "prompts")


def write_output(dataset: Dataset, path: Path, content: str | bytes) -> None:
    name = dataset.project.relative(path.resolve())
    if path.exists():
        if name == SETTINGS_FILE or name.partition("/")[0] in OWN_FOLDERS:
            raise UsageError("is one of the project's own files", place=path, remedy="Choose another name.")
        if dataset.exists and any(entry.file == name for entry in dataset.read(dataset.entries)):
            raise UsageError("is a source of cases", place=path, remedy="Choose another name.")
    write_atomic(path, content)


def require_unused(path: Path) -> Path:
    """For a name that a form offered, which may be taken without the user knowing it."""
    if path.exists():
        raise UsageError("already exists", place=path, remedy="Choose another name, or delete it.")
    return path
