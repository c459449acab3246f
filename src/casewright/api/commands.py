"""Every command as a function: `project.commands.dataset.retire("late-order", why="obsolete")`.

Editors and type checkers read commands.pyi instead, which is made from the operations' signatures.
"""

from pathlib import Path
from typing import Any

from casewright.api.bound import BoundOperation
from casewright.operations.catalog import TOPICS, operations_in


class Commands:
    """A command's words are attributes. One that Python reserves, such as `import`, ends in an underscore."""

    def __init__(self, root: Path, topic: str = "") -> None:
        self._root, self._topic = root, topic

    def __dir__(self) -> list[str]:
        return list(operations_in(self._topic) if self._topic else TOPICS)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or (word := name.rstrip("_")) not in dir(self):
            raise AttributeError(f"there is no command {f'{self._topic} {name}'.strip()!r}")
        found = operations_in(self._topic)[word] if self._topic else operations_in(word).get("")
        return BoundOperation(found, self._root) if found else Commands(self._root, word)
