"""A skill in the playground: each text is installed for an agent, and the cases are the skill's own."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property

from casewright.base.errors import UsageError
from casewright.calls.setup import TargetSetup
from casewright.dataset.case import Case
from casewright.mutation.coverage.skills import skill_subject
from casewright.mutation.playground.playground import FIRST_PINNED, Playground
from casewright.mutation.seen_cases import record_as_seen
from casewright.mutation.variants import Subject
from casewright.settings import load_settings
from casewright.skills.case_sets import EVALS, evals_file
from casewright.skills.lint.capabilities import capabilities
from casewright.skills.measuring.installation import is_agent, require_trust
from casewright.skills.measuring.runtime import RuntimeOptions, preflight
from casewright.skills.skill import FILE, Skill


class SkillPlayground(Playground):
    @cached_property
    def target_name(self) -> str:
        """The default target is seldom an agent."""
        settings = load_settings(self.project)
        agents = [name for name, one in settings.targets.items() if is_agent(one)]
        is_plain = len(agents) == 1 and not self.options.target
        return agents[0] if is_plain else settings.target_name(self.options.target)

    @cached_property
    def offered(self) -> list[Case]:
        if self.filters.given() or self.options.user:
            raise UsageError("is tried on its own cases", place=self.path, remedy="Leave out what chooses cases.")
        skill = Skill(self.path)
        return self._visible([one.case for one in preflight(skill) if one.case]) if evals_file(skill) else []

    def pinned(self, ids: Sequence[str] | None) -> list[Case]:
        own = {case.id: case for case in self.offered}
        return self.offered[:FIRST_PINNED] if ids is None else [own[one] for one in dict.fromkeys(ids) if one in own]

    def note_as_seen(self, cases: Sequence[Case], warn: object) -> None:
        """One may be among the queries that its description is later tuned on."""
        record_as_seen(self.project, cases, from_dataset=False)

    def subject(self, text: str, cases: Sequence[Case]) -> Subject:
        with self._whole(text, cases) as whole:
            planned = {case.id: case for case in whole.cases}
            return replace(whole, cases=[planned[case.id] for case in cases], install=None)

    @contextmanager
    def setup(self, text: str, cases: Sequence[Case]) -> Iterator[TargetSetup]:
        with self._whole(text, cases) as whole:
            assert whole.install
            yield whole.install(text)

    def _whole(self, text: str, cases: Sequence[Case]) -> AbstractContextManager[Subject]:
        """An edit may run a command as it loads, though the file does not."""
        programs = [f"the edit {one.message}" for one in capabilities({FILE: text}) if text != self.previous.text]
        require_trust([skill := Skill(self.path)], trusted=self.options.trust, judged_by=programs)
        options = RuntimeOptions(self.target_name, self.options.trust, self.options.judge)
        typed = [case for case in cases if case not in self.offered]
        return skill_subject(self.project, skill, options, typed)

    @property
    def what_decides(self) -> str:
        return f"Write the edit to its file, and `casewright skill runtime {self._folder}` decides whether it helps."

    def require_gate(self) -> None:
        raise UsageError("A skill has no tuning suite to gate an edit in.", remedy=self.what_decides)

    def require_keeping(self) -> None:
        remedy = f"Write the case in {self._folder}/{EVALS}, or have it drafted by `casewright skill draft`."
        raise UsageError("A skill's cases are not kept in the dataset.", remedy=remedy)

    @property
    def _folder(self) -> str:
        return self.project.relative(self.path.parent)
