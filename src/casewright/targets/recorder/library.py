"""What the recorder needs of each library, and hooking those that the application imports."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType

from .hooks import Guard, ImportWatcher
from .recording import Result, Returned


@dataclass(frozen=True)
class Library:
    package: str
    hooks: Mapping[str, Callable[[ModuleType], None]]
    """Each is called once the module of that name has been imported, and raises if it does not fit."""
    result_in: Callable[[Returned], Result | None] | None = None
    """Reads a result that no recorded run gave. Only a framework has results."""
    misfits: set[str] = field(default_factory=set)
    """Of hooks that could not be set, which holds for every call from then on."""


class Installer:
    """Hooks each library once, whether it was imported before or is imported later, as inside a function."""

    def __init__(self, libraries: Sequence[Library]) -> None:
        self._libraries = {name: library for library in libraries for name in library.hooks}
        self._watcher = ImportWatcher(self._libraries, self._hook)
        self._hooked: set[ModuleType] = set()
        self._lock = threading.Lock()

    def install(self) -> None:
        with self._lock:
            if self._watcher not in sys.meta_path:
                sys.meta_path.insert(0, self._watcher)
                for module in filter(None, map(sys.modules.get, self._libraries)):
                    self._hook(module)

    def _hook(self, module: ModuleType) -> None:
        if module not in self._hooked and (library := self._libraries.get(module.__name__)):
            self._hooked.add(module)
            with Guard(library.package, library.misfits.add)():
                library.hooks[module.__name__](module)
