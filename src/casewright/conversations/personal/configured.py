"""What a project brings to masking: its key, its own patterns and its recogniser of names."""

import secrets
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from casewright.base.errors import DataError
from casewright.files.formats.documents import read_toml
from casewright.files.formats.models import validated
from casewright.files.project import SETTINGS_FILE, ProjectFolder
from casewright.files.storage.files import read_bytes, write_atomic
from casewright.files.storage.locks import locked

if TYPE_CHECKING:
    import regex


def new_key() -> bytes:
    return secrets.token_hex(32).encode()


def has_key(project: ProjectFolder) -> bool:
    return (project.root / "runs" / ".masking" / "key").is_file()


def key_of(project: ProjectFolder, *, dry_run: bool) -> bytes:
    """Of processes that start together, the first makes it and the others read it."""
    folder = project.root / "runs" / ".masking"
    if (key := read_bytes(folder / "key", optional=True)) or dry_run:
        return key or new_key()
    write_atomic(folder / ".gitignore", "*\n")
    with locked(folder / "lock", wait=30):
        if not (key := read_bytes(folder / "key", optional=True)):
            write_atomic(folder / "key", key := new_key())
    return key


def compiled(kind: str, pattern: str) -> "regex.Pattern[str]":
    import regex

    try:
        return regex.compile(pattern)
    except regex.error as error:
        cause = f"the pattern {kind} is not a regular expression ({error})"
        raise DataError(cause, place=SETTINGS_FILE, remedy="Correct it under [traces.mask].") from None


def patterns_of(project: ProjectFolder) -> dict[str, str]:
    """Those under [traces.mask], for a reader that needs no other setting."""
    patterns = _setting(project, "mask", {})
    return validated(TypeAdapter(dict[str, str]).validate_python, patterns, SETTINGS_FILE, "Correct [traces.mask].")


def name_model_of(project: ProjectFolder) -> str:
    model = _setting(project, "name_model", "")
    return validated(TypeAdapter(str).validate_python, model, SETTINGS_FILE, "Correct name_model under [traces].")


def _setting(project: ProjectFolder, name: str, default: Any) -> Any:
    written = read_toml(project.settings_file) if project.settings_file.is_file() else {}
    traces = written.get("traces", {})
    return traces.get(name, default) if isinstance(traces, dict) else traces
