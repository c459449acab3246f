"""Handing a text to the user's own editor."""

import os
import shlex
import subprocess
import tempfile
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from textual.app import App

from casewright.base.errors import UsageError
from casewright.base.storage.files import read_text


def edit_text(app: App[Any], text: str, file_name: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor:
        raise UsageError("No editor is set.", remedy="Set $EDITOR, or use the form.")
    with tempfile.TemporaryDirectory(prefix="casewright-") as folder:
        path = Path(folder, file_name)
        path.write_text(text, encoding="utf-8")
        # An error must not cross `suspend`, which would leave the terminal unrestored.
        failed = True
        with nullcontext() if app.is_headless else app.suspend(), suppress(OSError, ValueError):
            failed = bool(subprocess.call([*shlex.split(editor), str(path)]))
        if failed:
            raise UsageError(f"{editor} failed, so nothing has changed.", remedy="Check $VISUAL and $EDITOR.")
        return read_text(path)
