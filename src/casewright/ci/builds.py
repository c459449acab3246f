"""Checking one arm of an eval against its baseline, or measuring a new one."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from casewright.base.errors import UnfinishedError
from casewright.base.text import counted, percent
from casewright.calls.options import CallOptions
from casewright.ci.baselines import AcceptedArm, baseline_file
from casewright.ci.measurements import BuildRun
from casewright.engine.plans.plan import Plan
from casewright.grading.identity import load_judge
from casewright.runs.results import Result
from casewright.settings import load_settings
from casewright.statistics.regression import BaselineComparison, compare_with_baseline, measure_baseline
from casewright.statistics.weighting import WeightedChange, weighted_change, weighted_rate

BuildOutcome = Literal["passed", "accepted", "regressed", "cases-changed", "no-baseline", "unfinished"]
ACCEPT_IT = "Run `casewright ci {} --accept`, and commit the file in baselines/."


@dataclass(frozen=True)
class ArmCheck:
    eval: str
    arm: str
    outcome: BuildOutcome
    reason: str
    run: str | None = None
    comparison: BaselineComparison | None = None
    case_changes: Mapping[str, list[str]] = field(default_factory=dict)
    trials: Mapping[str, list[Result]] = field(default_factory=dict)
    """By case, with the reruns."""
    accepted: AcceptedArm | None = None
    crashed: Sequence[str] = ()
    """The cases that crashed, and did not in the baseline. No rerun makes up for that."""
    still_crashing: Sequence[str] = ()
    weighted: WeightedChange | None = None
    blame: str | None = None
    """The command that finds what in the prompt's edit caused a regression."""

    @property
    def title(self) -> str:
        return f"{self.eval} ({self.arm})" if self.arm else self.eval

    @property
    def groups(self) -> dict[str, list[str]]:
        """The cases worth listing, by their key in the JSON."""
        moved = {key: list[str](getattr(self.comparison, key, ())) for key in ("broken", "unmet", "flaky", "fixed")}
        moved["flaky"] = [case for case in moved["flaky"] if case not in self.crashed]
        crashes = {"crashed": list(self.crashed), "still_crashing": list(self.still_crashing)}
        return crashes | moved | {key: self.case_changes.get(key, []) for key in ("changed", "added", "removed")}

    def to_json(self) -> dict[str, Any]:
        before, after = self.comparison.rates if self.comparison else (None, None)
        facts = {"eval": self.eval, "arm": self.arm, "outcome": self.outcome, "reason": self.reason, "run": self.run}
        rates = {"baseline_rate": before, "pass_rate": after, "weighted": self.weighted and self.weighted.to_json()}
        return facts | rates | self.groups | {"blame": self.blame}


@dataclass(frozen=True)
class ArmBuild:
    eval: str
    arm: str
    plan: Plan
    call_options: CallOptions
    required: Collection[str] = ()
    min_pass: float | None = None
    proportional: bool = False
    beyond_draw: Collection[str] = ()
    """Required cases that the draw missed. They must pass in any event, so they need no place in the baseline."""

    @property
    def _is_steady(self) -> bool:
        header, targets = self.plan.header, load_settings(self.plan.project).targets
        judge = header.judge if any(case.judge_calls for case in self.plan.cases) else None
        if judge and not load_judge(self.plan.project, judge.target).is_deterministic:
            return False
        return all(targets[arm.target].deterministic for arm in (header.arm, header.user) if arm)

    def accept(self) -> ArmCheck:
        plan, build_run = self.plan, BuildRun(self.plan.start(), self.call_options)
        ids = [case.id for case in plan.cases]
        try:
            shown = measure_baseline(ids, build_run.measure, plan.header.trials, steady=self._is_steady)
        except UnfinishedError as error:
            return self._unfinished(error, build_run)
        passed, trials = map(sum, zip(*shown.values(), strict=True))
        reason = f"{percent(passed / trials, 1)} of {counted(trials, 'trial')} passed."
        if balance := plan.header.origin.balance:
            own = {case: (one.passed / one.trials,) * 2 for case, one in shown.items()}
            reason += f" The sample is balanced. {weighted_rate(balance, own)}."
        if crashed := build_run.crashed:
            reason += f" The application crashed on {counted(len(crashed), 'case')}, which builds will then allow."
        if failing := [case for case in self.required if not shown[case].is_perfect]:
            self.call_options.warn(f"These are required, and failed, so builds may fail too: {', '.join(failing)}.")
        accepted = AcceptedArm.of(build_run.run, plan.cases, shown, crashed).replace(proportional=self.proportional)
        return ArmCheck(self.eval, self.arm, "accepted", reason, build_run.run.name, accepted=accepted)

    def check(self, accepted: AcceptedArm | None) -> ArmCheck:
        """Nothing is spent where there is nothing to compare with."""
        plan, advice = self.plan, ACCEPT_IT.format(self.eval)
        if accepted is None or accepted.had_another_judge(plan.header, plan.cases):
            cause = "The baseline was graded by another judge." if accepted else "No baseline has been accepted."
            return ArmCheck(self.eval, self.arm, "no-baseline", f"{cause} {advice}")
        expected = [case for case in plan.cases if case.id in accepted.cases or case.id not in self.beyond_draw]
        before, case_changes = accepted.pass_counts(plan.cases), accepted.case_changes(expected)
        moved = ", ".join(f"{len(ids):,} {what}" for what, ids in case_changes.items())
        outdated = ArmCheck(
            self.eval, self.arm, "cases-changed", f"The cases are not the baseline's: {moved}. {advice}"
        )
        if not before:
            return replace(outdated, case_changes=case_changes)
        compared = [case for case in plan.cases if case.id in before or case.id in self.required]
        build_run = BuildRun(replace(plan, cases=compared).start(), self.call_options)
        try:
            comparison = compare_with_baseline(
                before, build_run.measure, plan.header.trials, required=self.required, steady=self._is_steady
            )
        except UnfinishedError as error:
            crashed = [case for case in build_run.crashed if case not in accepted.crashed]
            return replace(self._unfinished(error, build_run), case_changes=case_changes, crashed=crashed)
        rates = (
            f"{percent(comparison.rates[0], 1)} → {percent(comparison.rates[1], 1)} on {counted(len(before), 'case')}."
        )
        balance = plan.header.origin.balance
        if weighted := weighted_change(balance, comparison.case_rates) if balance else None:
            rates += f" The sample is balanced. {weighted}."
        found = replace(
            ArmCheck(
                self.eval, self.arm, "passed", rates, build_run.run.name, comparison, case_changes, build_run.cases
            ),
            crashed=[case for case in build_run.crashed if case not in accepted.crashed],
            still_crashing=[case for case in build_run.crashed if case in accepted.crashed],
            weighted=weighted,
        )
        if faults := self._faults(comparison, found.crashed, weighted):
            blame = self._blame(accepted, build_run.run.name)
            return replace(found, outcome="regressed", reason=" ".join([*faults, rates]), blame=blame)
        return (
            replace(found, outcome=outdated.outcome, reason=f"{outdated.reason} The rest: {rates}")
            if case_changes
            else found
        )

    def _blame(self, accepted: AcceptedArm, run: str) -> str | None:
        project, prompt = self.plan.project, self.plan.header.arm.prompt
        is_unknown = accepted.prompt and accepted.prompt_lines is None
        if not is_unknown and "\n".join(accepted.prompt_lines or ()) == (prompt or ""):
            return None
        return shlex.join(["casewright", "runs", "blame", project.relative(baseline_file(project, self.eval)), run])

    def _faults(
        self, comparison: BaselineComparison, crashed: Sequence[str], weighted: WeightedChange | None
    ) -> list[str]:
        rate = round(weighted.candidate_rate, 9) if weighted else comparison.rates[1]
        faults = [
            crashed and f"The application crashed on {counted(len(crashed), 'case')}.",
            comparison.broken and f"{counted(len(comparison.broken), 'case')} broke.",
            comparison.unmet and f"{counted(len(comparison.unmet), 'required case')} failed.",
            comparison.fell
            and f"Over {comparison.trials} trials a case, the pass rate fell by more than noise explains.",
            self.min_pass and rate < self.min_pass and f"The pass rate is below min_pass {self.min_pass:g}.",
        ]
        return [fault for fault in faults if fault and isinstance(fault, str)]

    def _unfinished(self, error: UnfinishedError, build_run: BuildRun) -> ArmCheck:
        reason = f"{error.message[0].upper()}{error.message[1:]} {error.remedy}".strip()
        return ArmCheck(
            self.eval, self.arm, "unfinished", reason, build_run.run.name if build_run.run.folder.exists() else None
        )
