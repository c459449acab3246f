"""A prompt's instructions, each with what the cases showed of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from casewright.base.text import counted
from casewright.files.formats.documents import digest
from casewright.files.formats.models import Record
from casewright.mutation.coverage.search import Finding, State, states
from casewright.mutation.instructions import Instruction, split

CHARACTERS_A_TOKEN = 4
UNGUARDED = "No case got worse without it, so the cases would not notice its loss. Your users still might."
Reading = Literal["done anyway", "untested", "undecided"]
READINGS: dict[State, Reading] = {"guarded": "done anyway", "unguarded": "untested", "undecided": "undecided"}


def hash_of(prompt: str) -> str:
    return digest(prompt.split())[:16]


class Opposite(Record):
    text: str
    reading: Reading
    cases: tuple[str, ...] = ()
    """Those that got worse under it."""


class Verdict(Record):
    state: State
    cases: tuple[str, ...] = ()
    overlaps: tuple[str, ...] = ()
    """The keys of those that say the same: one of them must stay."""
    is_backed_up: bool = False
    """A case needs it once others have gone, so it may not be deleted along with them."""
    opposite: Opposite | None = None
    lacks_opposite: bool = False
    """One was asked for, and none was written."""
    untried: tuple[str, ...] = ()
    """Cases that were written for it, and left out for want of a judge."""


class Measurement(Record):
    at: str
    prompt: str
    flags: dict[str, Any] = Field(default_factory=dict)
    """Those that measure it again."""
    verdicts: dict[str, Verdict]
    cases: int
    fingerprints: dict[str, str] = Field(default_factory=dict)
    """Of the cases, by id."""
    idle: tuple[str, ...] = ()
    """Cases that pass, and guard nothing."""
    failing: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    void: tuple[str, ...] = ()
    untraced: tuple[str, ...] = ()
    """They need the prompt, and may guard instructions that do not list them."""
    wavering: tuple[str, ...] = ()
    """They fail only some of the time without what they need."""
    stopped: str | None = None
    paid: int = 0
    """The calls so far of a job that was stopped."""


def verdicts(keys: Sequence[str], findings: Mapping[str, Finding]) -> dict[str, Verdict]:
    found, every_group = {}, [group for one in findings.values() for group in one.overlaps]
    for key, state in states(keys, findings.values()).items():
        groups = [group for group in every_group if key in group and state != "guarded"]
        found[key] = Verdict(
            state=state,
            cases=tuple(case for case, one in findings.items() if key in one.guards),
            overlaps=tuple(sorted({other for group in groups for other in group} - {key})),
            is_backed_up=bool(groups),
        )
    return found


def kinds_of_cases(keys: Sequence[str], findings: Mapping[str, Finding]) -> dict[str, tuple[str, ...]]:
    kinds: dict[str, list[str]] = {"idle": [], "failing": [], "void": [], "untraced": []}
    for case, one in findings.items():
        is_open = bool(one.open_among(keys) or one.doubtful)
        if one.fails or one.is_void:
            kinds["failing" if one.fails else "void"].append(case)
        elif one.needs_prompt and (is_open or not (one.guards or one.overlaps)):
            kinds["untraced"].append(case)
        elif not (is_open or one.guards or one.overlaps):
            kinds["idle"].append(case)
    kinds["flaky"] = [case for case, one in findings.items() if one.is_flaky]
    kinds["wavering"] = [case for case, one in findings.items() if one.wavers]
    return {kind: tuple(cases) for kind, cases in kinds.items()}


@dataclass(frozen=True)
class Covered:
    instruction: Instruction
    state: State
    cases: Sequence[str] = ()
    overlaps: Sequence[int] = ()
    """The lines of those that say the same."""
    is_backed_up: bool = False
    opposite: Opposite | None = None
    lacks_opposite: bool = False
    untried: Sequence[str] = ()
    is_outdated: bool = False
    """It was written or reworded after the measurement."""

    @property
    def tokens(self) -> int:
        """An estimate, since each model counts in its own way. Bytes allow for other scripts."""
        return math.ceil(len(self.instruction.text.encode()) / CHARACTERS_A_TOKEN)

    @property
    def remark(self) -> str:
        """What to know before deleting an unguarded one, or writing a case for it."""
        if self.untried:
            return f"has {counted(len(self.untried), 'case')} that only a judge can grade: add --judge"
        if self.is_backed_up:
            lines = ", ".join(map(str, self.overlaps))
            return f"overlaps with {f'line {lines}' if lines else 'others'}: one must stay"
        if not self.opposite:
            return "no opposite could be written" if self.lacks_opposite else ""
        meanings = {"done anyway": "the model does it anyway", "untested": "no case tests this"}
        return meanings.get(self.opposite.reading, "its opposite is undecided")

    def to_json(self) -> dict[str, Any]:
        place = {name: getattr(self.instruction, name) for name in ("line", "last_line", "text", "kind")}
        found = {"state": self.state, "cases": list(self.cases), "untried": list(self.untried), "tokens": self.tokens}
        overlaps = {"overlaps": list(self.overlaps), "backed_up": self.is_backed_up}
        return place | found | overlaps | {"opposite": self.opposite and self.opposite.model_dump(mode="json")}


@dataclass(frozen=True)
class Coverage:
    file: str
    text: str
    instructions: Sequence[Covered]
    measurement: Measurement

    @classmethod
    def of(cls, file: str, text: str, measurement: Measurement) -> "Coverage":
        instructions, covered = split(text), []
        for one in instructions:
            if found := measurement.verdicts.get(one.key):
                lines = [other.line for other in instructions if other.key in found.overlaps]
                notes = found.is_backed_up, found.opposite, found.lacks_opposite, found.untried
                covered.append(Covered(one, found.state, found.cases, lines, *notes))
            else:
                covered.append(Covered(one, "undecided", is_outdated=True))
        return cls(file, text, covered, measurement)

    @property
    def flags(self) -> dict[str, Any]:
        return self.measurement.flags

    @property
    def is_outdated(self) -> bool:
        return self.measurement.prompt != hash_of(self.text)

    def that_are(self, state: State) -> list[Covered]:
        return [one for one in self.instructions if one.state == state]

    @property
    def share(self) -> float:
        """Of all instructions, so an undecided one counts against it."""
        return len(self.that_are("guarded")) / max(len(self.instructions), 1)

    @property
    def unguarded_tokens(self) -> int:
        return sum(one.tokens for one in self.that_are("unguarded"))

    def to_json(self) -> dict[str, Any]:
        kinds = ("idle", "failing", "flaky", "void", "untraced", "wavering")
        return {
            "file": self.file,
            "measured_at": self.measurement.at,
            "coverage": self.share,
            "instructions": [one.to_json() for one in self.instructions],
            "unguarded_tokens": self.unguarded_tokens,
            "cases": self.measurement.cases,
            **{f"{kind}_cases": list(getattr(self.measurement, kind)) for kind in kinds},
            "stopped": self.measurement.stopped,
        }
