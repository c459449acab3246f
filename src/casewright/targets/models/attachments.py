"""A media part, ready to be put in a request to a model."""

import base64
import mimetypes
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from casewright.conversations.conversation import Media
from casewright.files.storage.files import read_bytes, read_text

IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
PDF = "application/pdf"
# What the standard library does not know on every system.
_TYPES = {".webp": "image/webp", ".md": "text/markdown", ".yaml": "text/yaml", ".yml": "text/yaml"}
_DATA_URL = re.compile(r"data:([\w.+/-]+);base64,")


@dataclass(frozen=True)
class Attachment:
    media: Media
    folder: Path

    @property
    def is_on_web(self) -> bool:
        return self.media.location.startswith(("http://", "https://"))

    @property
    def is_at_hand(self) -> bool:
        return self.media.is_local or _DATA_URL.match(self.media.location) is not None

    @property
    def name(self) -> str:
        location = self.media.location
        return "attachment" if location.startswith("data:") else Path(urlsplit(location).path).name

    @property
    def mime_type(self) -> str:
        if inline := _DATA_URL.match(self.media.location):
            return inline[1]
        guessed = _TYPES.get(Path(self.name).suffix.lower()) or mimetypes.guess_type(self.name)[0]
        return self.media.mime_type or guessed or "unknown"

    @property
    def is_image(self) -> bool:
        """One that both APIs take. What a web address holds is for the provider to find out."""
        return self.mime_type in IMAGE_TYPES if self.is_at_hand else self.is_on_web and self.media.kind == "image"

    @property
    def is_text(self) -> bool:
        return self.media.is_local and self.mime_type.startswith(("text/", "application/json", "application/xml"))

    def text(self) -> str:
        return read_text(self.folder / self.media.location)

    def base64(self) -> str:
        if inline := _DATA_URL.match(self.media.location):
            return self.media.location[inline.end() :]
        return base64.b64encode(read_bytes(self.folder / self.media.location)).decode()

    def url(self) -> str:
        return self.media.location if self.is_on_web else f"data:{self.mime_type};base64,{self.base64()}"
