"""The parts of a prompt or a policy that lack cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import one_line
from casewright.dataset.drift.coverage import matches
from casewright.dataset.store.dataset import Dataset
from casewright.sources.instructions import Instruction, split
from casewright.sources.markdown import body_of
from casewright.sources.source import Section, Source


@dataclass(frozen=True)
class Wanted:
    """What to draft for

    For example: --line 12 --target small --judge large
    """

    line: Annotated[Sequence[int], Flag("The instructions on this line of a prompt.", "N", least=1)] = ()
    instruction: Annotated[Sequence[str], Flag("The instruction that has these words.", "TEXT")] = ()
    heading: Annotated[Sequence[str], Flag("This section of a policy.", "PATH")] = ()
    traffic: Annotated[bool, Flag("The gaps that `traces coverage` finds. FILE is then only background.")] = False
    target: Annotated[
        str | None, Flag("FILE is its prompt. [default: that of the last coverage]", "NAME", offers="targets")
    ] = None
    judge: Annotated[
        str | None, Flag("Grades the proof. [default: the usual one, or the model]", "NAME", offers="judges")
    ] = None
    trust: Annotated[bool, Flag("Allow a skill's own programs to be run.")] = False


def named_instructions(source: Source, lines: Sequence[int], words: Sequence[str]) -> list[Instruction]:
    every, chosen = split(source.text), []
    remedy = "`casewright prompt coverage` shows its instructions."
    for line in lines:
        if not (found := [one for one in every if one.line <= line <= one.last_line]):
            why = f"Headings, labels and placeholders that stand alone are not instructions. {remedy}"
            raise UsageError(f"has no instruction on line {line}", place=source.file, remedy=why)
        chosen += found
    for text in map(one_line, words):
        found = [one for one in every if text == one_line(one.text)] or [
            one for one in every if text in one_line(one.text)
        ]
        if len({one_line(one.text) for one in found}) != 1:
            cause = f"has {'more than one' if found else 'no'} instruction with the words {text!r}"
            raise UsageError(cause, place=source.file, remedy=remedy)
        chosen += found
    return _distinct(chosen)


def untested_instructions(dataset: Dataset, source: Source) -> list[Instruction]:
    """Those that no case was written for."""
    if not (every := split(source.text)):
        raise UsageError("has no instructions", place=source.file, remedy="Name a prompt or a skill.")
    covered = {section.text for section in _with_cases(dataset, source)}
    return _distinct([one for one in every if one_line(one.text) not in covered])


def _distinct(instructions: Sequence[Instruction]) -> list[Instruction]:
    return list({one_line(one.text): one for one in instructions}.values())


def uncovered_sections(dataset: Dataset, source: Source) -> list[Section]:
    """The narrowest sections that say something, unless they lie in one that has a case or is ignored."""
    covered = _with_cases(dataset, source)
    if dataset.exists:
        covered += [
            one for ignore in dataset.manifest().ignored_in(source.file) for one in matches(source, ignore.anchor)
        ]
    if any(one.anchor is None for one in covered):
        return []
    taken = {*covered}
    spans = [(one.heading.start, one.heading.end) for one in covered if one.heading]
    starts = [one.start for one in source.outline.headings]

    def lacks_cases(section: Section) -> bool:
        if not (heading := section.heading):
            return section not in taken
        is_narrowest = not any(heading.start < start < heading.end for start in starts)
        is_covered = any(start <= heading.start < end for start, end in spans)
        return is_narrowest and not is_covered and bool(body_of(section.text))

    return list({one.sha256: one for one in source.sections() if lacks_cases(one)}.values())


def _with_cases(dataset: Dataset, source: Source) -> list[Section]:
    entries = dataset.read(dataset.entries) if dataset.exists else []
    own = (one for one in entries if one.file == source.file and one.status == "active")
    return [section for entry in own for section in matches(source, entry.anchor)]
