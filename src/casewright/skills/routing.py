"""What a trigger run shows."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from casewright.base.inputs import text_of
from casewright.base.project import ProjectFolder
from casewright.base.statistics.intervals import F1, Rate
from casewright.dataset.case import Case
from casewright.dataset.exchange.dialects.skills import YES
from casewright.grading.agreement import Agreement
from casewright.runs.plans.experiments import latest_experiment
from casewright.runs.store.results import Results
from casewright.skills.skill import Skill


def takers(results: Results) -> dict[str, dict[str, int]]:
    """For the queries of each skill, how many trials went to each."""
    matrix: dict[str, Counter[str]] = {case.class_ or "": Counter() for case in results.cases.values()}
    for one in results.trials:
        matrix[one.case.class_ or ""]["void" if one.void else one.preview] += 1
    return {owner: dict(row) for owner, row in matrix.items()}


@dataclass(frozen=True)
class Routing:
    """What one skill's trigger run shows. A query fires when most of its usable trials do."""

    run: str
    overall: Agreement
    categories: dict[str, Agreement]
    misrouted: list[Case]
    unusable: list[Case]
    void: int

    @classmethod
    def of(cls, results: Results) -> "Routing":
        pairs, misrouted, unusable = defaultdict(list), [], []
        for key, trials in results.by_case().items():
            case, wanted = results.cases[key], results.cases[key].expected == YES
            if not (fired := [(one.outcome == "passed") == wanted for one in trials if one.outcome != "void"]):
                unusable.append(case)
                continue
            pairs[case.class_ or ""].append((wanted, fires := sum(fired) * 2 > len(fired)))
            misrouted += [case] if fires != wanted else []
        overall = Agreement.of(pair for group in pairs.values() for pair in group)
        void = sum(one.outcome == "void" for one in results.trials)
        return cls(
            results.run.name,
            overall,
            {name: Agreement.of(pairs[name]) for name in sorted(pairs)},
            misrouted,
            unusable,
            void,
        )

    @classmethod
    def latest(cls, project: ProjectFolder, skill: Skill) -> "Routing | None":
        return next(map(cls.of, latest_experiment(project, skill.suite, ["trigger"])), None)

    @property
    def rates(self) -> dict[str, Rate]:
        counts = self.overall
        return {
            "accuracy": counts.agreement,
            "precision": Rate(counts.both_pass, counts.both_pass + counts.false_pass),
            "recall": counts.sensitivity,
            "f1": F1(counts.both_pass, counts.both_pass + counts.false_pass + counts.false_fail),
            "false_positive_rate": Rate(counts.false_pass, counts.specificity.total),
            "false_negative_rate": Rate(counts.false_fail, counts.sensitivity.total),
        }

    def tables(self) -> list[tuple[Sequence[str], list[list[object]]]]:
        """Each with its header, for any face to draw."""
        counts = self.overall
        matrix: list[list[object]] = [
            ["should", counts.both_pass, counts.false_fail],
            ["should not", counts.false_pass, counts.both_fail],
        ]
        missed: list[list[object]] = [
            ["missed" if one.expected == YES else "wrongly fired", text_of(one.input)] for one in self.misrouted
        ]
        tables: list[tuple[Sequence[str], list[list[object]]]] = [
            (["rate", "value (95% interval)"], [[name.replace("_", " "), rate] for name, rate in self.rates.items()]),
            (["", "fired", "did not"], matrix),
            (
                ["category", "queries", "accuracy"],
                [[name, one.lines, one.agreement] for name, one in self.categories.items()],
            ),
            (["misrouted", "query"], missed + [["void", text_of(one.input)] for one in self.unusable]),
        ]
        return [table for table in tables if table[1]]

    def __str__(self) -> str:
        return f"{self.overall.lines} queries decided, {len(self.unusable)} unusable; {self.void} void trials"

    def to_json(self) -> dict[str, Any]:
        counts = self.overall
        return {
            "run": self.run,
            **{name: rate.value for name, rate in self.rates.items()},
            "intervals": {name: rate.interval for name, rate in self.rates.items()},
            "confusion": {
                "tp": counts.both_pass,
                "fn": counts.false_fail,
                "fp": counts.false_pass,
                "tn": counts.both_fail,
            },
            "categories": {
                name: {"queries": one.lines, "accuracy": one.agreement.value} for name, one in self.categories.items()
            },
            "misrouted": [{"query": one.input, "should_trigger": one.expected == YES} for one in self.misrouted],
            "unusable": [one.input for one in self.unusable],
            "void": self.void,
        }
