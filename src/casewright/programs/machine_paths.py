"""Taking this machine's paths out of a program's complaints, which are stored and committed."""

import re
import sys
import sysconfig
import tempfile
from functools import lru_cache
from pathlib import Path

from casewright.base.secrets import scrubbed


def portable(text: str, folder: Path) -> str:
    """The folder becomes `.`, the home folder `~`, and Python's and the temporary folder get names.

    Secrets go now too, since a complaint is then cut to length, and the end of a key has no shape.
    """
    return renamed(scrubbed(text), _spellings(Path.home(), tempfile.gettempdir(), folder.absolute()))


@lru_cache(maxsize=64)
def _spellings(home: Path, temp: str, folder: Path) -> dict[Path, str]:
    """Every text of every step needs them, and resolving a path is slow."""
    names = {
        home: "~",
        Path(temp): "{temp}",
        **dict.fromkeys((Path(sysconfig.get_path(part)) for part in ("stdlib", "purelib")), "{python}"),
        Path(sys.executable): "{python}",
        folder: ".",
    }
    return {spelling: name for path, name in names.items() for spelling in (path, path.resolve())}


def renamed(text: str, names: dict[Path, str]) -> str:
    """Only whole paths, and the longest first, since one may lie inside another."""
    known = {str(path): name for path, name in names.items() if path.name}
    paths = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    return re.sub(rf"(?<![\w.~}}-])({paths})(?![\w-]|\.\w)", lambda found: known[found[1]], text)
