"""The repaired prompt as an edit to a file or a suite, which the playground opens and the gate takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from casewright.mutation.blame.findings import Blame, suite_of
from casewright.mutation.playground.edits import Edit
from casewright.mutation.playground.playground import MOST_PINNED
from casewright.prompts.suites.folder import prompt_hash
from casewright.settings import NO_JUDGE


@dataclass(frozen=True)
class Repair:
    text: str
    prompts: tuple[str, str]
    """Before the blamed edit, and after it."""
    places: Sequence[Path]
    """Where those came from, if that is still there: a suite's folder, or their files."""
    broken: Sequence[str]
    models: Mapping[str, str]
    """The target, the judge and the simulated user of the later run, by the flag that names each."""

    @classmethod
    def of(cls, found: Blame) -> "Repair | None":
        if (text := found.repaired) is None or not text.strip():
            return None
        sides, run, header = found.sides, found.sides.candidate, found.sides.candidate.header
        texts, models = [text, sides.old_prompt, sides.new_prompt], {}
        if suite := suite_of(run):
            before, _, after = (suite.suite.frame or "").partition("{{prompt}}")  # The suite adds its frame itself.
            texts, places = [one.removeprefix(before).removesuffix(after) for one in texts], [suite.folder]
        else:
            files = (run.project.root / name for name in (sides.old_file, header.arm.prompt_file) if name)
            places, models = [file for file in dict.fromkeys(files) if file.is_file()], {"target": header.arm.target}
            if any(case.rubric for case in run.cases().values()):
                models["judge"] = header.judge.target if header.judge else NO_JUDGE
            if header.user:
                models["user"] = header.user.target
        broken = [one.case for one in found.findings if one.change == "broken" and one.hunks]
        return cls(texts[0], (texts[1], texts[2]), places, broken, models)

    def is_edit_of(self, text: str) -> bool:
        """If not, that text has changes of its own, which the repair would undo."""
        return prompt_hash(text) in map(prompt_hash, self.prompts)

    def in_place_of(self, edit: Edit, start: str) -> Edit:
        """For the playground of a prompt that now reads as `start`, with the broken cases pinned."""
        fresh = edit.replace(
            text=self.text,
            base=start if self.is_edit_of(start) else self.prompts[1],
            pins=tuple(self.broken[:MOST_PINNED]),
            settings=edit.settings | {name: self.models[name] for name in ("target", "judge") if name in self.models},
        )
        return fresh.with_text(self.text, start)
