"""What a skill's two runtime arms show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from casewright.base.conversation import Conversation
from casewright.base.formats.documents import as_text
from casewright.base.project import ProjectFolder
from casewright.base.statistics.intervals import ClusteredRate, Rate
from casewright.base.text import one_line
from casewright.dataset.checks import Process
from casewright.dataset.exchange.dialects.dialect import as_list
from casewright.runs.figures.summary import Summary, summarise
from casewright.runs.gate.evidence import GateVerdict
from casewright.runs.gate.stored import gate_graded
from casewright.runs.plans.experiments import latest_experiment
from casewright.runs.store.results import Result, Results, conversation_of
from casewright.runs.store.skill_loads import skills_loaded
from casewright.skills import case_sets, wording
from casewright.skills.case_sets import Eval
from casewright.skills.lint import undeclared
from casewright.skills.skill import Skill

MARKS = {True: "✓", False: "✗", None: "–"}
RATES = ("strict", "completion", "process", "process_items", "loaded")


@dataclass(frozen=True)
class Runtime:
    """What the two arms show. A pass counts for the skill only if the skill loaded."""

    skill: Skill
    evals: list[Eval]
    without: Results
    with_: Results

    @classmethod
    def latest(cls, project: ProjectFolder, skill: Skill) -> "Runtime | None":
        arms, path = latest_experiment(project, skill.suite, ["without", "with"]), case_sets.evals_file(skill)
        return cls(skill, case_sets.read_evals(skill, path) if path else [], *arms) if arms else None

    def _reply(self, results: Results, result: Result) -> Conversation:
        return conversation_of(results.run, result) or Conversation(output="")

    def loaded(self, results: Results, result: Result) -> bool:
        return self.skill.name in skills_loaded(self._reply(results, result))

    @cached_property
    def summaries(self) -> list[Summary]:
        return [summarise(self.without), summarise(self.with_)]

    @property
    def complete(self) -> bool:
        return all(summary.complete for summary in self.summaries)

    def verdict(self, earlier: Results | None = None) -> GateVerdict | None:
        """Against no skill, or against an earlier run with it."""
        return gate_graded(earlier or self.without, self.with_) if self.complete else None

    @cached_property
    def rates(self) -> dict[str, dict[str, Rate]]:
        """By arm, then by name."""
        return {"without": self._rates_of(self.without), "with": self._rates_of(self.with_)}

    def _rates_of(self, results: Results) -> dict[str, Rate]:
        by_case = [[self._marks(results, one) for one in trials] for trials in results.by_case().values()]
        return {
            name: ClusteredRate.of([[mark for marks in trials for mark in marks[name]] for trials in by_case])
            for name in RATES
        }

    def _marks(self, results: Results, result: Result) -> dict[str, list[bool]]:
        """What one trial adds to each rate."""
        marks = result.marks if (is_graded := result.is_decided) else {}
        process = [key for key, check in result.case.numbered_checks.items() if isinstance(check, Process)]
        steps = [marks.get(key) == "pass" for key in process] if is_graded else []
        rest = [mark == "pass" for key, mark in marks.items() if key not in process]
        return {
            "strict": [result.outcome == "passed"] if is_graded else [],
            "completion": [all(rest)] if rest else [],
            "process": [all(steps)] if steps else [],
            "process_items": steps,
            "loaded": [] if result.void else [self.loaded(results, result)],
        }

    @property
    def passed_without_skill(self) -> int:
        return sum(one.passed_without_skill for one in self.with_.trials)

    def excesses(self) -> dict[str, int]:
        """Calls to a forbidden tool, and trials over their limit of calls. They are counted, and fail nothing."""
        rows, forbidden, over = {one.case.id: one.row for one in self.evals if one.case}, 0, 0
        for result in self.with_.trials:
            calls, row = self._reply(self.with_, result).tool_calls, rows[result.case.id]
            forbidden += sum(call.name in as_list(row.get("forbidden_tools")) for call in calls)
            over += isinstance(row.get("max_tool_calls"), int) and len(calls) > row["max_tool_calls"]
        return {"forbidden_calls": forbidden, "over_call_limit": over}

    def _behaviour(self, evals: Sequence[Eval]) -> bool | None:
        ids = {one.case.id for one in evals if one.case}
        scores = [one.outcome == "passed" for one in self.with_.trials if one.case.id in ids and one.is_decided]
        return sum(scores) * 2 > len(scores) if scores else None

    def readings(self) -> Iterator[dict[str, Any]]:
        """Expectation, promise and behaviour side by side. None is a column with no evidence."""
        claims, rest = [claim for _, claim in case_sets.expectations(self.skill)], list(self.evals)
        rows: list[tuple[str, bool | None, bool, bool | None]] = []
        for claim in claims:
            own = [one for one in self.evals if claim in (one.row.get("claim"), one.row.get("prompt"))]
            rest = [one for one in rest if one not in own]
            rows.append((claim, True, wording.overlap(self.skill.description, claim)[0] > 0, self._behaviour(own)))
        for one in rest:
            prompt, lines = as_text(one.row.get("prompt")), one.case.lines.values() if one.case else ()
            asked = "\n".join([prompt, as_text(one.row.get("expected_output", "")), *lines])
            promised = one.row.get("source") == "promise" or wording.overlap(self.skill.description, asked)[0] > 0
            expected = any(wording.overlap(claim, asked)[0] for claim in claims) if claims else None
            rows.append((f"{one.label}: {prompt}", expected, promised, self._behaviour([one])))
        for about, expected, promised, behaves in rows:
            yield _reading(about, expected, promised, behaves)
        for capability in undeclared(self.skill):
            yield _reading(capability.message, None, False, True)

    def tables(self) -> list[tuple[Sequence[str], list[list[object]]]]:
        """Each with its header, for any face to draw."""
        without, with_ = self.rates.values()
        columns = ("expectation", "promise", "behaviour")
        rates: list[list[object]] = [[name.replace("_", " "), without[name], with_[name]] for name in with_]
        readings: list[list[object]] = [
            [one_line(one["about"], 50), *(MARKS[one[key]] for key in columns), one["reading"]]
            for one in self.readings()
        ]
        return [(["", "without", "with"], rates), (["", *columns, "reading"], readings)]

    def to_json(self) -> dict[str, Any]:
        arms = {
            label: summary.to_json() | {"rates": {name: rate.value for name, rate in rates.items()}}
            for (label, rates), summary in zip(self.rates.items(), self.summaries, strict=True)
        }
        counts = {"passed_without_skill": self.passed_without_skill, **self.excesses()}
        return {
            "skill": self.skill.name,
            **arms,
            **counts,
            "readings": list(self.readings()),
            "complete": self.complete,
        }


def _reading(about: str, expected: bool | None, promised: bool, behaves: bool | None) -> dict[str, Any]:
    if not promised:
        reading = (
            "undeclared capability" if behaves else "wrong skill: it never claimed this" if expected else "not promised"
        )
    elif behaves:
        reading = "fine skill, not for you" if expected is False else "it does what it promises"
    else:
        reading = "untested" if behaves is None else "broken skill, or a description that oversold"
    return {"about": about, "expectation": expected, "promise": promised, "behaviour": behaves, "reading": reading}
