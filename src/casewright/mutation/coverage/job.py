"""Measuring a file's coverage: the search, its trials, and what is kept of them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from casewright.base.errors import UnfinishedError, UsageError
from casewright.base.text import counted, one_line
from casewright.calls.options import CallOptions
from casewright.dataset.case import Case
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
        left_out: Sequence[Case] = (),
    ) -> None:
        """`opposer` is the model that writes opposites. `flags` are only kept, for whoever measures it again.

        An instruction that one of the `left_out` cases was written for is never called unguarded.
        """
        self._left_out = left_out
        self._subject, self._file, self._text = subject, file, text
        self._thorough, self._flags, self._hash = thorough, dict(flags or {}), report.hash_of(text)
        self.instructions = {one.key: one for one in split(text)}
        if not self.instructions:
            remedy = "Headings, labels and placeholders that stand alone are never taken away."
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

    def forecast(self) -> int:
        """Roughly the calls that are still to be made. It is no bound."""
        known, outdated = self._findings(self._stored.removals, self._hash)
        cases, size = len(self._case_hashes), len(self.instructions)
        new = self._case_hashes.keys() - known.keys() - outdated.keys()
        of_new, of_outdated, of_all = (self._subject.estimate(one).calls for one in (new, outdated, None))
        calls = forecast(size, len(new), 0) * of_new / max(len(new), 1) + forecast(size, 0, 1) * of_outdated
        calls += self._thorough * THOROUGH_PASSES * size * of_all
        if self._opposer and (calls or not self._stored.reversals):
            calls += size + forecast(size // 2 + 1, cases, 0) * of_all / cases
        return round(max(calls - self._paid(), calls / 10))

    def _paid(self) -> int:
        last = self._stored.last
        return last.paid if last and last.prompt == self._hash and self._subject.has_fresh_trials else 0

    def carry_out(self, call_options: CallOptions) -> Coverage:
        """One that is cut short says so, and leaves undecided what it had not settled."""
        variants, keys = Variants(self._subject, call_options, "coverage"), list(self.instructions)
        earlier = self._findings(self._stored.removals, self._hash)
        search = Search(keys, list(self._case_hashes), *earlier, thorough=self._thorough)
        opposites, stopped, paid = dict[str, Opposite | None](), None, self._paid()
        try:
            self._follow(search, variants, lambda gone: without(self._text, (self.instructions[key] for key in gone)))
            self._keep("removals", search, self._hash)
            opposites = self._try_opposites(self._verdicts(search), variants, call_options)
        except UnfinishedError as error:
            stopped = error.cause
        except KeyboardInterrupt:
            stopped = "interrupted"
        kinds = report.kinds_of_cases(keys, search.findings)
        if kinds["void"] and not stopped:
            why = next(iter(variants.errors), "no grade")
            stopped = f"the trials of {counted(len(kinds['void']), 'case')} have no outcome, such as: {why}"
        verdicts = self._verdicts(search)
        verdicts |= {key: verdicts[key].replace(opposite=one, lacks_opposite=not one) for key, one in opposites.items()}
        last = self._stored.last
        at = last.at if last and not call_options.budget.calls else now()
        fields: dict[str, Any] = {
            "at": at,
            "prompt": self._hash,
            "flags": self._flags,
            "cases": len(search.findings),
            "paid": paid + call_options.budget.calls if stopped else 0,
            **kinds,
        }
        fields["fingerprints"] = {case.id: case.fingerprint for case in self._subject.cases}
        last = Measurement.model_validate(fields | {"verdicts": verdicts, "stopped": stopped})
        stored.save(self._subject.project, self._stored.replace(last=last))
        return Coverage.of(self._file, self._text, last)

    def _verdicts(self, search: Search) -> dict[str, Verdict]:
        verdicts = report.verdicts(list(self.instructions), search.findings)
        written_for = {
            case.id: one_line(source.anchor.instruction or "")
            for case in self._left_out
            if (source := case.source) and source.file == self._file and source.anchor
        }
        for key, one in self.instructions.items():
            untried = tuple(case for case, words in written_for.items() if words == one_line(one.text))
            if untried and verdicts[key].state != "guarded":
                verdicts[key] = verdicts[key].replace(state="undecided", untried=untried)
        return verdicts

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
    ) -> dict[str, Opposite | None]:
        """The same search, over the unguarded instructions, with each reversed instead of removed."""
        unguarded = [self.instructions[key] for key, one in verdicts.items() if one.state == "unguarded"]
        written = self._opposites_of([one for one in unguarded if one.kind != "example"], call_options)
        unwritten: dict[str, Opposite | None] = {one.key: None for one, text in written.items() if not text}
        if not (pairs := {digest([one.key, text])[:16]: (one, text) for one, text in written.items() if text}):
            return unwritten
        keys, prompt = list(pairs), digest([self._hash, *pairs])[:16]
        search = Search(keys, list(self._case_hashes), *self._findings(self._stored.reversals, prompt))
        self._follow(search, variants, lambda changed: reworded(self._text, dict(pairs[key] for key in changed)))
        self._keep("reversals", search, prompt)
        return unwritten | {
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
        return {one: texts[hashes[one]] for one in instructions}
