"""A prompt with some of its instructions taken away or reworded."""

from collections.abc import Iterable, Mapping

from casewright.sources.instructions import MARKER, Instruction, split

__all__ = ["Instruction", "reworded", "split", "without"]


def without(prompt: str, instructions: Iterable[Instruction]) -> str:
    """A line that is left with nothing to say goes too."""
    for one in sorted(instructions, key=lambda one: -one.start):
        opening = prompt.rfind("\n", 0, one.start) + 1
        before, after = prompt[opening : one.start], prompt[one.end :].lstrip(" \t")
        rest, _, below = after.partition("\n")
        if one.request:
            prompt = reworded(prompt, {one: one.request})
        elif rest.strip():
            prompt = prompt[: one.start] + after
        elif not before.strip() or MARKER.fullmatch(before):
            prompt = prompt[:opening] + below
        else:
            prompt = prompt[: one.start].rstrip(" \t") + after
    return prompt


def reworded(prompt: str, wordings: Mapping[Instruction, str]) -> str:
    for one in sorted(wordings, key=lambda one: -one.start):
        prompt = prompt[: one.start] + wordings[one] + prompt[one.end :]
    return prompt
