"""Where an operation works, and how it reaches the user while it does."""

import threading
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from casewright.base.errors import UnfinishedError, UsageError
from casewright.base.progress import Progress
from casewright.files.project import ProjectFolder
from casewright.operations.answers import Passage, Table

if TYPE_CHECKING:
    from casewright.dataset.store.dataset import Dataset
    from casewright.settings import Settings


class Context:
    """As it stands, it serves a program: it keeps the warnings and asks nothing. The other faces extend it."""

    def __init__(self, directory: Path, *, as_json: bool = False) -> None:
        self.directory = directory
        self.as_json = as_json
        self.stop = threading.Event()
        self.warnings: list[str | Table] = []
        self._warned: set[str] = set()

    @cached_property
    def project(self) -> ProjectFolder:
        return ProjectFolder.find(self.directory)

    @cached_property
    def dataset(self) -> "Dataset":
        from casewright.dataset.store.dataset import Dataset  # `--help` needs none of the engine.

        return Dataset(self.project)

    @property
    def settings(self) -> "Settings":
        from casewright.settings import load_settings

        return load_settings(self.project)

    @property
    def is_interactive(self) -> bool:
        return False

    def path(self, given: str | Path) -> Path:
        return self.directory / Path(given).expanduser()

    def warn(self, message: str | Table) -> None:
        """What is not the result, but should be known. It is said once, however many steps of the work find it.

        An indented line is a detail of the work in hand, and may come again.
        """
        if isinstance(message, str) and not message.startswith(" "):
            if message in self._warned:
                return
            self._warned.add(message)
        self.tell(message)

    def tell(self, message: str | Table) -> None:
        """Like a warning, but news each time that it happens. The command line prints both on stderr."""
        self.warnings.append(message)

    def without_warnings(self, text: str) -> str:
        """For a stored text, such as a verdict, that ends with a caveat which has just been said."""
        for warning in self._warned:
            text = text.removesuffix(f" {warning}")
        return text

    def show(self, text: Iterable[Passage]) -> None:
        """Part of the answer, which a person should read before the next question."""

    def confirm(self, question: str, *, default: bool = False) -> bool | None:
        """None when there is nobody to ask."""
        return None

    def choose(self, keys: Mapping[str, str]) -> str | None:
        """What the key that a person presses stands for. None when there is nobody to ask, or they have left."""
        return None

    def edit(self, text: str, suffix: str) -> str | None:
        """The text as a person saved it in their editor. None if they did not."""
        return None

    def piped(self) -> bytes:
        """What another program wrote to stdin."""
        raise UsageError("this reads stdin", remedy="Use it from the command line.")

    def progress(self, label: str, done: int, total: int | None) -> None:
        """Of work that watches `stop` itself. Without a total, `done` counts its calls."""

    def steps(self, label: str) -> Progress:
        """The progress of work that is all or nothing, and so can be stopped at any step."""

        def report(done: int, total: int) -> None:
            self.progress(label, done, total)
            if self.stop.is_set():
                raise UnfinishedError(f"{label} was cancelled")

        return report
