"""Opening a case's media in the system's viewer."""

import subprocess
import sys
from functools import partial

import click

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.conversations.conversation import Media
from casewright.conversations.inputs import media_of
from casewright.dataset.case import Case
from casewright.targets.models.attachments import PDF, Attachment
from casewright.tui.dialogs.picker import Picker
from casewright.tui.session import Session
from casewright.tui.work import BackgroundTask

# To open anything else could be to run it.
VIEWABLE = ("image/", "audio/", "video/", PDF, "text/plain", "text/markdown", "application/json")
SECONDS_TO_FAIL = 2
"""A viewer that is still running after this long has opened."""


def open_media(session: Session, case: Case) -> None:
    root = session.project.root
    # The viewer goes by the file's name, whatever type the case claims for it.
    parts = [Attachment(Media(media.kind, media.location), root) for media in media_of(case.input)]

    def view(part: Attachment) -> None:
        location = part.media.location
        if not (part.is_on_web or (part.media.is_local and part.mime_type.startswith(VIEWABLE))):
            raise UsageError(f"{one_line(location, 60)} is not a kind of file that is opened from here.")
        if part.media.is_local and not (root / location).is_file():
            raise UsageError("is missing", place=location, remedy="Restore the file.")
        launch = partial(_launch, location if part.is_on_web else str(root / location))
        session.work.background(BackgroundTask("Opening"), launch, lambda _: session.app.notify(f"Opened {part.name}."))

    if not parts:
        raise UsageError("This case has no media part.")
    if len(parts) == 1:
        view(parts[0])
    else:
        session.ask(Picker(session, "Open which?", [(one.media.location, one) for one in parts], view))


def _launch(location: str) -> None:
    if _xdg_open(location) if sys.platform == "linux" else click.launch(location):
        raise UsageError("No viewer could be started.", remedy=f"Open {location} yourself.")


def _xdg_open(location: str) -> int:
    """click lends it the terminal, where it writes over the screen, and never learns that it failed."""
    null = subprocess.DEVNULL
    try:
        viewer = subprocess.Popen(["xdg-open", location], stdin=null, stdout=null, stderr=null, start_new_session=True)
        return viewer.wait(SECONDS_TO_FAIL)
    except subprocess.TimeoutExpired:
        return 0
    except OSError:
        return 1
