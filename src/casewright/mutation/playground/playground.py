"""What an edit is tried with: the version before it, the target and the judge, and the cases that may be shown."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

from casewright.base.flags import Flag
from casewright.calls.options import CallOptions
from casewright.calls.setup import TargetSetup
from casewright.dataset.case import Case
from casewright.dataset.samples.draw import Design
from casewright.dataset.samples.filters import Filters
from casewright.dataset.samples.sample import draw_sample
from casewright.dataset.scope import is_meant_for
from casewright.dataset.store.dataset import Dataset
from casewright.engine.plans.plan import TARGET_HELP, RunOptions, plan_cases
from casewright.engine.plans.preflight import admit_cases
from casewright.files.storage.files import read_text
from casewright.mutation.seen_cases import note_as_seen, without_hidden
from casewright.mutation.variants import Subject
from casewright.programs.processes import shell_command
from casewright.prompts.suites.folder import SuiteFolder, workdir_folders
from casewright.prompts.suites.live_prompt import best_with, unmeasured_text
from casewright.prompts.suites.plan import made_scorable
from casewright.prompts.suites.suite import suite_file
from casewright.prompts.tuning.measurements import SuiteRuns, Version, failed_cases
from casewright.runs.origins import FromDataset
from casewright.runs.seen_cases import mark_of
from casewright.settings import NO_JUDGE, load_settings

FIRST_PINNED, MOST_PINNED = 3, 8


@dataclass(frozen=True)
class PlaygroundOptions:
    """What is tried, unless the prompt has a suite

    For example: --target small --judge large
    """

    target: Annotated[str | None, Flag(TARGET_HELP, "NAME", offers="targets")] = None
    judge: Annotated[str | None, Flag("Grades rubric lines.", "NAME", offers="judges")] = None
    user: Annotated[str | None, Flag("The target that plays simulated users.", "NAME", offers="targets")] = None
    trust: Annotated[bool, Flag("Allow a skill's own programs to be run.")] = False


class Playground:
    """One reading of a prompt's file, or of a suite's folder. A file that has a suite is tried as that suite does."""

    def __init__(
        self, dataset: Dataset, path: Path, options: PlaygroundOptions, filters: Filters, warn: Callable[[str], None]
    ) -> None:
        self.dataset, self.project, self.options, self.filters = dataset, dataset.project, options, filters
        self._warn = warn
        self.workdir: SuiteFolder | None
        self.file: Path | None
        if path.is_dir() and suite_file(path):
            self.workdir = SuiteFolder(path, self.project)
            self.file = self.workdir.live_prompt
        else:
            self._text = read_text(path)
            suites = (SuiteFolder(folder, self.project) for folder in workdir_folders(self.project))
            own = (one for one in suites if one.live_prompt and one.live_prompt.resolve() == path.resolve())
            self.file, self.workdir = path, next(own, None)
        self.path = self.file or path

    @property
    def name(self) -> str:
        return self.project.relative(self.path)

    @cached_property
    def previous(self) -> Version:
        """What the gate would compare an edit with."""
        if not (workdir := self.workdir):
            return Version("the file", self._text)
        if best := workdir.registry.best:
            return Version(best.version, workdir.text_of(best))
        return Version("v0", read_text(workdir.folder / (workdir.suite.prompt_file or "prompts/v0.md")))

    @cached_property
    def start(self) -> str:
        """The best version, with any edits of the file that no version holds. Where they clash, the file."""
        if self.workdir and self.file and (present := unmeasured_text(self.workdir, self.file)):
            return (best_with(self.workdir, present) if self.workdir.registry.best else None) or present
        return self.previous.text

    @cached_property
    def target_name(self) -> str:
        return (
            self.workdir.arm().target if self.workdir else load_settings(self.project).target_name(self.options.target)
        )

    @property
    def has_judge(self) -> bool:
        if self.workdir:
            return bool(self.workdir.judge or self.suite_judge)
        return (self.options.judge or load_settings(self.project).defaults.judge) not in (None, NO_JUDGE)

    @cached_property
    def chosen(self) -> list[Case]:
        """The dataset's cases for this prompt, hidden or not."""
        return self._drawn(None)

    def _drawn(self, count: int | None) -> list[Case]:
        if not self.dataset.exists:  # The first case may come from a conversation.
            return []
        sample = draw_sample(self.dataset, self.filters, Design(count))
        for warning in sample.warnings:
            self._warn(warning)
        target = self.target_name
        return [
            one for one in sample.cases(self.dataset) if not one.holds and is_meant_for(one.tags, target, self.name)
        ]

    @cached_property
    def offered(self) -> list[Case]:
        """Those that may be pinned. Of a suite, the train cases, with those that its best version fails first."""
        if not (workdir := self.workdir):
            return self._visible(self.chosen)
        best = workdir.registry.best
        failing = {one.case for one in failed_cases(workdir, best)} if best else set()
        return sorted(workdir.cases_in("train"), key=lambda case: case.name not in failing)

    def pinned(self, ids: Sequence[str] | None) -> list[Case]:
        """Those of the ids that may be shown, in their order. Without ids, the first that are offered."""
        if ids is None:
            some = [] if self.workdir else self._visible(self._drawn(10 * FIRST_PINNED))  # All may be slow to read.
            return (some if len(some) >= FIRST_PINNED else self.offered)[:FIRST_PINNED]
        train = {case.id: case for case in self.workdir.cases_in("train")} if self.workdir else {}
        others = (self.dataset.find(one) for one in ids if one not in train)
        found = train | {
            one.id: one for one in self._visible([one for one in others if one and one.status == "active"])
        }
        return [found[one] for one in dict.fromkeys(ids) if one in found]

    def _visible(self, cases: Sequence[Case]) -> list[Case]:
        test = self.workdir.cases_in("test") if self.workdir else []
        ids, marks = {one.id for one in test}, set(map(mark_of, test))
        kept = [one for one in cases if one.id not in ids and not (marks and mark_of(one) in marks)]
        return without_hidden(self.project, kept, lambda _: None)

    def subject(self, text: str, cases: Sequence[Case]) -> Subject:
        """Refuses, before any call, a text that some case cannot fill."""
        if workdir := self.workdir:
            workdir.refuse_misspelt_keys()
            runs = SuiteRuns(workdir)
            header = runs.header(text, "train", runs.weights).replace(user=workdir.user_for(cases))
            admit_cases(self.project, workdir.target, header.arm, cases, outside_media=False)
            return Subject(self.project, header, workdir.target, cases)
        cases = [made_scorable(case, has_judge=True) or case for case in cases]  # As the gate will grade them.
        run = RunOptions(prompt=self.path, judge=self.options.judge, user=self.options.user)
        return Subject.of_plan(
            plan_cases(self.project, cases, self.options.target, run, FromDataset(), CallOptions(), text)
        )

    def setup(self, text: str, cases: Sequence[Case]) -> AbstractContextManager[TargetSetup]:
        """What the target needs beside its subject, for as long as its trials last."""
        return nullcontext(TargetSetup())

    def note_as_seen(self, cases: Sequence[Case], warn: Callable[[str], None]) -> None:
        note_as_seen(self.project, cases, warn)

    @property
    def what_decides(self) -> str:
        return "`casewright prompt submit` sends the edit to the gate, which decides."

    def require_gate(self) -> None:
        """Refuses what cannot be gated."""

    def require_keeping(self) -> None:
        """Refuses if a conversation cannot become one of its cases."""

    @property
    def suite_judge(self) -> Sequence[str]:
        command = self.workdir and self.workdir.suite.judge.command
        return shell_command(command) if command else ()
