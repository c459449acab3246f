"""Where a user's files live."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from casewright.base.errors import UsageError

SETTINGS_FILE = "casewright.toml"
NAME = re.compile(r"\w[\w.-]{0,119}")


@dataclass(frozen=True)
class ProjectFolder:
    root: Path

    @classmethod
    def find(cls, start: Path) -> "ProjectFolder":
        """The nearest project at or above `start`; `start` itself when there is none yet."""
        start = start.resolve()
        for folder in (start, *start.parents):
            if (folder / SETTINGS_FILE).is_file() or (folder / "dataset" / "manifest.json").is_file():
                return cls(folder)
        return cls(start)

    @property
    def settings_file(self) -> Path:
        return self.root / SETTINGS_FILE

    def relative(self, path: Path) -> str:
        """A path as it is stored: relative to the project, or absolute when outside it."""
        for spelling in (Path(os.path.normpath(self.root / path)), (self.root / path).resolve()):
            if spelling.is_relative_to(self.root):
                return spelling.relative_to(self.root).as_posix()
        return spelling.as_posix()

    def contains(self, path: str | Path) -> bool:
        return (self.root / path).resolve().is_relative_to(self.root)


def checked_name(name: str, kind: str) -> str:
    """A name that is safe as a file's."""
    if not NAME.fullmatch(name):
        remedy = "Use up to 120 letters, digits, dots, dashes and underscores, starting with a letter or digit."
        raise UsageError(f"{name!r} cannot name a {kind}", remedy=remedy)
    return name


def stays_inside(name: str) -> str:
    """A relative path that cannot leave its folder by its spelling, on any system. Raises ValueError."""
    path = PureWindowsPath(name)  # It knows both kinds of slash, and drives.
    if not path.parts or path.anchor or ".." in path.parts or "\0" in name:
        raise ValueError(f"{name!r} leaves its folder; write a relative path without `..`")
    return name


def data_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("casewright")


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("casewright")


def config_file() -> Path:
    from platformdirs import user_config_path

    return user_config_path("casewright") / "config.toml"
