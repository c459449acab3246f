"""Measuring a file's coverage: the search, its trials, and what is kept of them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from casewright.base.errors import UnfinishedError, UsageError
from casewright.base.text import counted
from casewright.calls.options import CallOptions
from casewright.files.authors import now
from casewright.files.formats.documents import digest
from casewright.mutation.coverage import report, stored
from casewright.mutation.coverage.opposites import write_opposites
from casewright.mutation.coverage.report import Coverage, Measurement, Opposite, Verdict
from casewright.mutation.coverage.search import THOROUGH_PASSES, Finding, Search, forecast
from casewright.mutation.coverage.stored import KeptFinding, StoredCoverage
from casewright.mutation.instructions import Instruction, reworded, split, without
from casewright.mutation.variants import Subject, Trial, Variants
from casewright.runs.arms import arm_of
from casewright.settings import load_settings

MAX_INSTRUCTIONS = 1000


class CoverageJob:
    def __init__(
        self,
        subject: Subject,
        file: str,
        text: str,
        *,
        opposer: str | None = None,
        thorough: bool = False,
        afresh: bool = False,
        flags: Mapping[str, Any] | None = None,
    ) -> None:
        """`opposer` is the model that writes opposites. `flags` are only kept, for whoever measures it again."""
        self._subject, self._file, self._text = subject, file, text
        self._thorough, self._flags, self._hash = thorough, dict(flags or {}), report.hash_of(text)
        self.instructions = {one.key: one for one in split(text)}
        if not self.instructions:
            remedy = "Headings, and sentences with a placeholder, are never taken away."
            raise UsageError("has no instruction to take away", place=file, remedy=remedy)
        if len(self.instructions) > MAX_INSTRUCTIONS:
            cause = f"has {len(self.instructions):,} instructions, and the most is {MAX_INSTRUCTIONS:,}"
            raise UsageError(cause, place=file, remedy="Measure a part of it.")
        project, known = subject.project, load_settings(subject.project)
        name = opposer and known.target_name(opposer)
        self._opposer = arm_of(project, name, known.targets[name]) if name else None
        self._case_hashes = subject.case_hashes()
        empty = StoredCoverage(version=stored.VERSION, file=file, target=subject.target_hash)
        earlier = None if afresh else stored.load(project, file)
        self._stored = earlier if earlier and earlier.target == empty.target else empty

    def forecast(self) -> tuple[int, int]:
        """About the fewest and the most calls."""
        known, outdated = self._findings(self._stored.removals, self._hash)
        cases, size = len(self._case_hashes), len(self.instructions)
        least, most = forecast(size, cases - len(known) - len(outdated), len(outdated))
        most += self._thorough * THOROUGH_PASSES * size * cases
        if self._opposer and (most or not self._stored.reversals):
            most += size + forecast(size // 2 + 1, cases, 0)[1]
        each = self._subject.estimate().calls / cases
        return round(least * each), round(most * each)

    def carry_out(self, call_options: CallOptions) -> Coverage:
        """One that is cut short says so, and leaves undecided what it had not settled."""
        variants, keys = Variants(self._subject, call_options, "coverage"), list(self.instructions)
        earlier = self._findings(self._stored.removals, self._hash)
        search = Search(keys, list(self._case_hashes), *earlier, thorough=self._thorough)
        opposites, stopped = dict[str, Opposite](), None
        try:
            self._follow(search, variants, lambda gone: without(self._text, (self.instructions[key] for key in gone)))
            self._keep("removals", search, self._hash)
            opposites = self._try_opposites(report.verdicts(keys, search.findings), variants, call_options)
        except UnfinishedError as error:
            stopped = error.cause
        except KeyboardInterrupt:
            stopped = "interrupted"
        kinds = report.kinds_of_cases(keys, search.findings)
        if kinds["void"] and not stopped:
            why = next(iter(variants.errors), "no grade")
            stopped = f"the trials of {counted(len(kinds['void']), 'case')} have no outcome, such as: {why}"
        verdicts = report.verdicts(keys, search.findings)
        verdicts = {key: one.replace(opposite=opposites.get(key)) for key, one in verdicts.items()}
        last = self._stored.last
        at = last.at if last and not call_options.budget.calls else now()
        fields: dict[str, Any] = {
            "at": at,
            "prompt": self._hash,
            "flags": self._flags,
            "cases": len(search.findings),
            **kinds,
        }
        fields["fingerprints"] = {case.id: case.fingerprint for case in self._subject.cases}
        last = Measurement.model_validate(fields | {"verdicts": verdicts, "stopped": stopped})
        stored.save(self._subject.project, self._stored.replace(last=last))
        return Coverage.of(self._file, self._text, last)

    def _follow(self, search: Search, variants: Variants, text_for: Callable[[frozenset[str]], str]) -> None:
        rounds = search.rounds()
        with suppress(StopIteration):
            probes = next(rounds)
            while True:
                texts = {changed: text_for(changed) for changed in {one.changed for one in probes}}
                trials = {one: Trial(texts[one.changed], one.case, one.number) for one in probes}
                outcomes = variants.ask(trials.values())
                probes = rounds.send({one: outcomes[trial] for one, trial in trials.items()})

    def _findings(self, kept: Mapping[str, KeptFinding], prompt: str) -> tuple[dict[str, Finding], dict[str, Finding]]:
        """Those of this text, and those of an earlier one. They are copies, since a search adds to them."""
        own = {case: kept[one].model_copy(deep=True) for case, one in self._case_hashes.items() if one in kept}
        known = {case: one.finding for case, one in own.items() if one.prompt == prompt}
        return known, {case: one.finding for case, one in own.items() if case not in known}

    def _keep(self, field: str, search: Search, prompt: str) -> None:
        settled = {self._case_hashes[case]: one for case, one in search.findings.items() if not one.is_void}
        kept = {case: one for case, one in getattr(self._stored, field).items() if one.prompt == prompt}
        kept |= {case: KeptFinding(prompt=prompt, finding=one) for case, one in settled.items()}
        self._stored = self._stored.replace(**{field: kept})
        stored.save(self._subject.project, self._stored)

    def _try_opposites(
        self, verdicts: Mapping[str, Verdict], variants: Variants, call_options: CallOptions
    ) -> dict[str, Opposite]:
        """The same search, over the unguarded instructions, with each reversed instead of removed."""
        unguarded = [self.instructions[key] for key, one in verdicts.items() if one.state == "unguarded"]
        written = self._opposites_of([one for one in unguarded if one.kind != "example"], call_options)
        if not (pairs := {digest([one.key, text])[:16]: (one, text) for one, text in written.items()}):
            return {}
        keys, prompt = list(pairs), digest([self._hash, *pairs])[:16]
        search = Search(keys, list(self._case_hashes), *self._findings(self._stored.reversals, prompt))
        self._follow(search, variants, lambda changed: reworded(self._text, dict(pairs[key] for key in changed)))
        self._keep("reversals", search, prompt)
        return {
            pairs[key][0].key: Opposite(text=pairs[key][1], reading=report.READINGS[one.state], cases=one.cases)
            for key, one in report.verdicts(keys, search.findings).items()
        }

    def _opposites_of(self, instructions: Sequence[Instruction], call_options: CallOptions) -> dict[Instruction, str]:
        if not (model := self._opposer):
            return {}
        hashes = {one: digest([one.key, model.fingerprint])[:16] for one in instructions}
        lacking = [one for one in instructions if hashes[one] not in self._stored.opposites]
        answers = write_opposites(self._subject.project, model.target, lacking, call_options)
        texts = self._stored.opposites | {hashes[lacking[at]]: text or "" for at, text in answers.finished.items()}
        self._stored = self._stored.replace(opposites=texts)
        answers.in_order()
        if lines := [str(one.line) for one in instructions if not texts[hashes[one]]]:
            call_options.warn(f"{model.target} wrote no usable opposite for line {', '.join(lines)}.")
        return {one: texts[hashes[one]] for one in instructions if texts[hashes[one]]}
