"""Who did something, and when."""

import os
import shlex
import socket
from datetime import UTC, datetime
from pathlib import Path

from casewright.base.secrets import scrubbed
from casewright.files import git
from casewright.files.formats.documents import digest
from casewright.files.formats.models import Record


class Author(Record):
    session: str | None = None
    prompt: str | None = None
    host: str = ""
    """As zen and earlier releases recorded it."""
    machine: str | None = None
    """Recognises the machine that holds the session, without naming it."""
    user: str | None = None
    resume: str | None = None
    """The command that reopens the session, when it is not zen's."""

    def resume_hint(self, root: Path) -> str | None:
        """How to reopen the session, on the machine that holds it."""
        if not self.session or (self.machine != _machine(self.session) and self.host != socket.gethostname()):
            return None
        return self.resume or f"zen meta resume {shlex.quote(root.name)} {shlex.quote(self.session)}"

    def __str__(self) -> str:
        return " · ".join(part for part in (self.user, self.host, self.prompt, self.session) if part)


def current_author(root: Path) -> Author:
    session = _variable("SESSION")
    return Author(
        session=session,
        prompt=_variable("PROMPT"),
        machine=session and _machine(session),
        user=git.user(root),
        resume=scrubbed(os.environ.get("CASEWRIGHT_RESUME", "")) or None,
    )


def _machine(session: str) -> str:
    return digest([session, socket.gethostname()])[:8]


def _variable(name: str) -> str | None:
    return os.environ.get(f"CASEWRIGHT_{name}") or os.environ.get(f"ZENERA_META_{name}") or None


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
