"""Handing a text to the user's own editor."""

import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from textual.app import App

from casewright.base.errors import UsageError
from casewright.files.storage.files import read_text


def edit_text(app: App[Any], text: str, file_name: str) -> str:
    with tempfile.TemporaryDirectory(prefix="casewright-") as folder:
        path = Path(folder, file_name)
        path.write_text(text, encoding="utf-8")
        edit_file(app, path)
        return read_text(path)


def edit_file(app: App[Any], path: Path) -> None:
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if not editor:
        raise UsageError("No editor is set.", remedy="Set $EDITOR, for example to nano, and open the workbench again.")
    # An error must not cross `suspend`, which would leave the terminal unrestored.
    with nullcontext() if app.is_headless else app.suspend(), _deaf_to_ctrl_c():
        fault = _run(editor, path)
    if fault:
        raise fault


def _run(editor: str, path: Path) -> UsageError | None:
    try:
        code = subprocess.call([*map(os.path.expanduser, shlex.split(editor)), str(path)])
    except (OSError, ValueError):
        return UsageError(f"The editor {editor} could not be started.", remedy="Check $VISUAL and $EDITOR.")
    if code or not path.exists():
        return UsageError(f"The editor {editor} gave up or failed, so nothing has changed.")
    return None


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """The terminal sends it to us as well as to the editor, which would inherit `SIG_IGN`."""
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
