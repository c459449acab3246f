"""The files that an import will write. None takes the place of one that is there."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import count

from casewright.files.project import ProjectFolder
from casewright.files.storage.files import write_atomic


def slug(text: str, otherwise: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+(?:[._][a-z0-9]+)*", text.lower()))[:50].strip("-._") or otherwise


def unused(stem: str, taken: Container[str]) -> str:
    return next(name for number in count(1) if (name := stem if number == 1 else f"{stem}-{number}") not in taken)


@dataclass
class NewFiles:
    project: ProjectFolder
    texts: dict[str, str] = field(default_factory=dict)

    def __contains__(self, name: object) -> bool:
        return name in self.texts or (self.project.root / str(name)).exists()

    def add(self, stem: str, suffix: str, text: str) -> str:
        names = (f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
        self.texts[name := next(one for one in names if one not in self)] = text
        return name

    def script(self, stem: str, suffix: str) -> str:
        """A copy of one of ours, which all the targets share."""
        text = (files("casewright.promptfoo") / "scripts" / (stem + suffix)).read_text(encoding="utf-8")
        known = (name for name, one in self.texts.items() if one == text)
        return next(known, None) or self.add(f"targets/{stem}", suffix, text)

    def write(self) -> None:
        for name, text in self.texts.items():
            (self.project.root / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomic(self.project.root / name, text)
