"""Iterating a description. It is an ordinary prompt suite, whose prompt is one entry of the catalog."""

import html
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.text import tokens
from casewright.calls.options import CallOptions
from casewright.conversations.inputs import text_of
from casewright.dataset.case import Case
from casewright.dataset.exchange.dialects.skills import NO, YES
from casewright.engine.plans.plan import new_header
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import read_text, rewrite
from casewright.gate.tuning import MOST_TRIALS, likely_trials
from casewright.grids.forecast import Calls, rewriter_call, run_calls
from casewright.prompts.suites.folder import SuiteFolder, keep_aside, prompt_hash
from casewright.prompts.suites.plan import SuiteOptions, SuitePlan, plan_suite
from casewright.prompts.suites.registry import BASELINE_TRIALS
from casewright.prompts.suites.suite import suite_file
from casewright.prompts.tuning.rewriter import Refused, improve
from casewright.prompts.tuning.rounds import Round, baseline, try_prompt
from casewright.runs.origins import FromDataset
from casewright.settings import load_settings
from casewright.skills import case_sets
from casewright.skills.catalog import PROFILES, Catalog, shown
from casewright.skills.measuring.triggers import yes_or_no_prompt
from casewright.skills.skill import Skill

TEST_SHARE = 0.4


@dataclass(frozen=True)
class DescriptionTuning:
    project: ProjectFolder
    catalog: Catalog
    skill: Skill

    @property
    def folder(self) -> Path:
        return self.project.root / "prompts" / f"skill-{self.skill.name}"

    @property
    def exists(self) -> bool:
        return suite_file(self.folder) is not None

    @property
    def _frame(self) -> str:
        return yes_or_no_prompt(self.catalog.message(**{self.skill.name: "{{prompt}}"}), self.skill.name)

    def plan(self, queries: list[Case], target: str | None) -> SuitePlan:
        """Its neighbours' queries join its own, as cases that may not break."""
        self.catalog.require(self.skill)
        own = {tuple(tokens(text_of(case.input))): case for case in queries}
        guarded = set()
        for other in (one for one in self.catalog.skills if one.name != self.skill.name):
            for case in case_sets.positives(case_sets.queries_of(other)):
                kept = own.setdefault(
                    tuple(tokens(text_of(case.input))), case.replace(expected=NO, class_="a neighbour's")
                )
                guarded |= {kept.id} if kept.expected == NO else set()
        options = SuiteOptions(target, judge="none", test_share=TEST_SHARE)
        plan = plan_suite(self.project, self.folder, list(own.values()), options, from_dataset=False)
        cases = [case | ({"must_pass": True} if case["name"] in guarded else {}) for case in plan.document["cases"]]
        document = plan.document | {"frame": self._frame, "answers": [YES, NO], "cases": cases}
        return replace(plan, document=document, prompt=self.catalog.entry(self.skill) + "\n")

    def workdir(self) -> SuiteFolder:
        workdir = SuiteFolder(self.folder, self.project)
        if workdir.suite.frame != self._frame:
            cause = "was made for another catalog: a neighbour's description, or the profile, has changed"
            raise UsageError(cause, place=self.folder, remedy="Move that folder away to start afresh.")
        return workdir

    def forecast(self, plan: SuitePlan | None, edits: int, rewriter: str | None, rounds: int) -> tuple[Calls, int]:
        """The likely calls, and the most. `plan` is given while there is no workdir."""
        entry = self.catalog.entry(self.skill)
        if plan:
            arm, train, test = plan.arm.replace(prompt=self._frame.replace("{{prompt}}", entry)), plan.train, plan.test
            is_steady, has_baseline = load_settings(self.project).targets[arm.target].deterministic, False
        else:
            workdir = self.workdir()
            arm, train, test = workdir.arm(entry), workdir.cases_in("train"), workdir.cases_in("test")
            is_steady, has_baseline = workdir.is_deterministic, bool(workdir.registry.best)
        cases, gated = len(train) + len(test), edits + rounds
        first = 0 if has_baseline else cases * (1 if is_steady else BASELINE_TRIALS)
        most = 2 * cases * (1 if is_steady else MOST_TRIALS)
        usual = most if is_steady else min(most, 2 * len(train) * likely_trials(len(train)))
        calls = run_calls(self.project, new_header(self.project, arm, None, FromDataset()), train)
        calls = calls.scaled_to(first + gated * usual)
        if rounds:
            calls += rewriter_call(self.project, rewriter, arm.prompt or "", [case.asked for case in train]) * rounds
        return calls, first + gated * most + rounds

    def iterate(
        self, call_options: CallOptions, edit: tuple[str, str] | None, rewriter: str | None, rounds: int
    ) -> list[dict[str, Any]]:
        """A baseline if there is none, then the given description and hypothesis, then the rewriter's rounds."""
        workdir, polish = self.workdir(), partial(shown, profile=self.catalog.profile)
        done = [] if workdir.registry.best else [baseline(workdir, call_options).to_json()]
        if edit and (best := workdir.best()).parent and best.prompt_hash == prompt_hash(polish(edit[0])):
            # It was kept, and the command is repeated to apply it.
            kept = Round(
                best.version, "KEEP", best.decision_reason or "", best.train, best.test_score, 0, workdir.standing()
            )
            done.append(kept.to_json() | ({"moves": best.moves.to_json()} if best.moves else {}))
        elif edit:
            done.append(try_prompt(workdir, polish(edit[0]), edit[1], call_options).to_json())

        def report(result: Round | Refused) -> None:
            done.append(result.to_json())

        if rewriter:
            improve(workdir, rewriter, rounds, call_options, report, lambda text: polish(html.unescape(text)))
        return done

    def better_description(self) -> str | None:
        """The best, if the gate has kept any edit."""
        workdir = self.workdir()
        text = workdir.text_of(best := workdir.best()).strip()
        # The suite may have been made under another profile, one that escapes markup.
        is_escaped = self.catalog.profile.is_strict or html.escape(html.unescape(text), quote=False) == text
        return (html.unescape(text) if is_escaped else text) if best.parent else None

    def apply(self, description: str) -> None:
        """The file as it was is kept in the workdir, since the catalog's entry may be only part of its description."""
        entries = {shown(self.skill.description, profile) for profile in PROFILES.values()}
        versions = [read_text(version) for version in (self.folder / "prompts").glob("*.md")]
        if not any(entry in version for entry in entries for version in versions):
            remedy = "Gate it with --description FILE, or leave out --apply."
            raise UsageError("has a description that was never measured", place=self.skill.file, remedy=remedy)
        if description != self.skill.description:
            keep_aside(self.folder, self.skill.text)
            rewrite(self.skill.file, self.skill.with_description(description))
