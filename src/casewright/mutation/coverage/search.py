"""Which trials to make next, and what they show. It is pure, so simulations run the very search that the command does.

1. Each case is tried without any instruction. One that fails is searched for instructions that have no guard yet.
2. One that passes is tried without each half of them, since a pass may be luck.
3. As far as the allowance goes, the former are tried again, and traced to the guarded instructions that they need too.
4. If cases often passed without what they need, one pass proves little, so each must pass steadily to clear anything.
"""

import math
from collections import Counter, deque
from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from casewright.mutation.coverage.evidence import (
    FIRST_GUARD,
    FURTHER_GUARD,
    LEAD,
    LIKELY_LEAD,
    Asking,
    Evidence,
    FailsAnywayError,
    NoOutcomeError,
    Probe,
)

State = Literal["guarded", "unguarded", "undecided"]
Rounds = Generator[list[Probe], Mapping[Probe, bool | None], None]

MIN_ALLOWANCE = 1000
MARGIN = 70
"""Of the allowance, for cases under way that turn out to need more than most."""
MIN_AT_ONCE = 4
"""Cases that are searched side by side cannot learn from each other, so only a few are."""
MAX_FALSE_LEADS = 3
MAX_OVERLAP = 3
THOROUGH_PASSES = 3
LUCKY_PASSES, LUCKY_SHARE = 4, 0.2
"""So many passes without a needed instruction, and such a share of a case's trials, are more than noise."""


@dataclass
class Finding:
    """What is known of one case, with instructions by their keys."""

    guards: list[str] = field(default_factory=list)
    """It gets worse without any one of these."""
    cleared: list[str] = field(default_factory=list)
    """It does as well without any one of these."""
    doubtful: list[str] = field(default_factory=list)
    overlaps: list[list[str]] = field(default_factory=list)
    """It needs one of each group, and any will do. A group of one has partners that were not found."""
    needs_prompt: bool = False
    fails: bool = False
    """Under the whole prompt."""
    is_flaky: bool = False
    is_void: bool = False
    wavers: bool = False
    """It passes steadily under the whole prompt, and only some of the time without a part."""

    def open_among(self, keys: Iterable[str]) -> list[str]:
        settled = {*self.guards, *self.cleared, *self.doubtful}
        return [] if self.fails else [key for key in keys if key not in settled]


def states(keys: Sequence[str], findings: Collection[Finding]) -> dict[str, State]:
    """Unguarded takes the word of every case, and of at least one that passes."""
    guarded, unsettled = set[str](), set(keys if all(one.fails for one in findings) else ())
    for one in findings:
        guarded.update(one.guards)
        unsettled.update(one.doubtful, one.open_among(keys))
    return {key: "guarded" if key in guarded else "undecided" if key in unsettled else "unguarded" for key in keys}


def allowance(instructions: int, cases: int) -> int:
    """The trials after which only the instructions' states are still worked on."""
    return max(instructions * cases // 4, MIN_ALLOWANCE)


def forecast(instructions: int, new: int, outdated: int) -> int:
    """Roughly the trials, if the cases are steady and none guards more than one instruction. It is no bound."""
    depth = instructions.bit_length()
    needed = 4 * new + min(instructions, new) * (8 + depth)
    return min((10 + depth) * new, max(needed, allowance(instructions, new))) + 3 * outdated


class Search:
    """`findings` are true at every moment, so a search that is cut short can be read."""

    def __init__(
        self,
        keys: Sequence[str],
        cases: Sequence[str],
        known: Mapping[str, Finding] | None = None,
        outdated: Mapping[str, Finding] | None = None,
        *,
        thorough: bool = False,
    ) -> None:
        """`known` findings are of this very prompt, and `outdated` ones are from before an edit."""
        self._keys, self._outdated, self._thorough = keys, outdated or {}, thorough
        self.findings = {case: (known or {}).get(case) or Finding() for case in cases}
        self._new = [case for case in cases if case not in (known or {})]
        self._evidence = {case: Evidence(case) for case in cases}
        self._guards = Counter(key for one in self.findings.values() for key in one.guards)
        self._overlapping = Counter(group[-1] for one in self.findings.values() for group in one.overlaps)
        self._left = math.inf if thorough else allowance(len(keys), len(cases))

    def rounds(self) -> Rounds:
        everyone, unknown = list(self.findings), list(self._new)
        yield from self._each(self._carry_over, [case for case in self._new if case in self._outdated], len(everyone))
        yield from self._each(self._try_bare, self._new, len(everyone))
        needy = [case for case in self._new if self.findings[case].needs_prompt]
        at_once = max(MIN_AT_ONCE, len(everyone) // 25)
        yield from self._each(self._look_for_unguarded, needy, at_once)
        others = [case for case in everyone if case not in needy]
        yield from self._each(self._look_for_unguarded, others, len(others))
        unexplained = [case for case in needy if not self.findings[case].guards]
        yield from self._each(self._look_again, unexplained, at_once, reserve=4)
        needy.sort(key=lambda case: case not in unexplained)
        yield from self._each(self._trace, needy, at_once, reserve=6 + len(self._keys).bit_length())
        yield from self._each(self._look_for_exceptions, needy, at_once, reserve=12)
        if self._thorough:
            yield from self._each(self._try_each_alone, everyone, len(everyone))
        if self._passes_by_luck():
            yield from self._clear_steadily(everyone if self._thorough else unknown, at_once)

    def _passes_by_luck(self) -> bool:
        counts = []
        for case, one in self.findings.items():
            evidence = self._evidence[case]
            count = evidence.without_any([*one.guards, *one.doubtful] or self._keys)
            is_unexplained = count.failed > 2 and not (one.overlaps or evidence.base.failed)
            counts += [count] if one.guards or is_unexplained else []
        rates = [one.rate for one in counts if one.trials]  # By case, so that one long search does not decide.
        is_lucky = sum(one.passed for one in counts) >= LUCKY_PASSES and sum(rates) >= LUCKY_SHARE * len(rates)
        return is_lucky or any(one.wavers for one in self.findings.values())

    def _clear_steadily(self, cases: Sequence[str], at_once: int) -> Rounds:
        earlier = {case: self.findings[case].cleared for case in cases}
        for case in cases:
            self.findings[case].cleared = []

        def sort_out(case: str) -> Asking[None]:
            finding, evidence = self.findings[case], self._evidence[case]
            if not finding.guards and (yield from evidence.is_steady(self._keys)):
                finding.cleared = earlier[case]
            elif not (yield from evidence.is_steady(())):
                finding.cleared, finding.is_flaky = earlier[case], True
            else:
                finding.needs_prompt = True
                finding.wavers = bool(evidence.without_any(finding.guards or self._keys).passed)
                finding.cleared = [key for key in earlier[case] if self._overlapping[key]]

        yield from self._each(sort_out, cases, len(cases))
        for _ in range(2):  # What one case finds may explain another.
            yield from self._each(self._clear_or_trace, cases, at_once)
        for finding in map(self.findings.__getitem__, cases):
            if not finding.is_void:
                finding.doubtful += [key for key in finding.open_among(self._keys) if not self._guards[key]]

    def _clear_or_trace(self, case: str) -> Asking[None]:
        finding, evidence = self.findings[case], self._evidence[case]
        for _ in range(MAX_FALSE_LEADS):
            keys = [key for key in finding.open_among(self._keys) if not self._guards[key]]
            if not keys or (yield from evidence.is_steady(keys)):
                finding.cleared += keys
                return
            key = keys[(yield from evidence.first_to_matter(keys, [1] * len(keys), 0.9))]
            if (yield from evidence.is_steady([key])):
                finding.cleared.append(key)
            elif (yield from self._is_harmless(case, key, THOROUGH_PASSES)):
                finding.doubtful.append(key)

    def _each(
        self, step: Callable[[str], Asking[None]], cases: Iterable[str], at_once: int, reserve: int = 0
    ) -> Rounds:
        """With `reserve`, a case is begun only while that many trials are left for each one under way."""
        waiting, going = deque(cases), dict[Probe, Asking[None]]()

        def advance(asking: Asking[None], outcome: bool | None) -> None:
            try:
                going[asking.send(outcome)] = asking
                self._left -= 1
            except StopIteration:
                pass

        while True:
            while waiting and len(going) < at_once and (not reserve or self._left >= MARGIN + reserve * len(going)):
                advance(self._attempt(step, waiting.popleft()), None)
            if not going:
                return
            outcomes = yield list(going)
            for probe in list(going):
                advance(going.pop(probe), outcomes[probe])

    def _attempt(self, step: Callable[[str], Asking[None]], case: str) -> Asking[None]:
        finding = self.findings[case]
        try:
            if not (finding.fails or finding.is_void):
                yield from step(case)
        except FailsAnywayError:
            self._guards.subtract(finding.guards)
            finding.guards.clear()
            finding.fails = True
        except NoOutcomeError:
            finding.is_void = True
        finding.is_flaky |= self._evidence[case].is_flaky

    def _carry_over(self, case: str) -> Asking[None]:
        """After an edit, a case keeps its finding if its guards still hold and it needs nothing that is new."""
        old, evidence, present = self._outdated[case], self._evidence[case], set(self._keys)
        relied_on = [*old.guards, *(old.cleared if old.overlaps else ())]
        if old.fails or not present.issuperset(relied_on):
            return
        new = old.open_among(self._keys)
        if (old.guards or not new) and not ((yield from evidence.passes(())) or (yield from evidence.passes(()))):
            return
        for key in old.guards:
            if (yield from evidence.passes([key])) and (yield from evidence.passes([key])):
                return
        # What it was never traced to stays open, as it was.
        traced = {key for one in self._outdated.values() for key in one.guards}
        new = [key for key in new if key not in traced]
        if new and (yield from evidence.is_worse(new, LEAD)) is not False:
            return
        self.findings[case] = replace(old, cleared=[*filter(present.__contains__, old.cleared), *new])
        self._guards.update(old.guards)
        self._overlapping.update(group[-1] for group in old.overlaps)
        self._new.remove(case)

    def _try_bare(self, case: str) -> Asking[None]:
        self.findings[case].needs_prompt = not (yield from self._evidence[case].passes(self._keys))

    def _look_for_unguarded(self, case: str) -> Asking[None]:
        finding = self.findings[case]
        if finding.needs_prompt or case not in self._new:
            keys = [key for key in finding.open_among(self._keys) if not self._guards[key]]
            finding.cleared += yield from self._narrow(case, keys)
        else:
            yield from self._part_neighbours(case, self._keys)

    def _look_again(self, case: str) -> Asking[None]:
        """Its need of the prompt is unexplained, so its pass may have been luck."""
        yield from self._recheck(case, self._thought_unguarded(case))

    def _look_for_exceptions(self, case: str) -> Asking[None]:
        yield from self._part_neighbours(case, self._thought_unguarded(case))

    def _part_neighbours(self, case: str, keys: Sequence[str]) -> Asking[None]:
        """An exception is missed only while its rule is there, and the two tend to stand together."""
        for part in (keys[::2], keys[1::2]):
            yield from self._recheck(case, part)

    def _recheck(self, case: str, keys: Sequence[str]) -> Asking[None]:
        finding = self.findings[case]
        finding.cleared = [key for key in finding.cleared if key not in keys]
        finding.cleared += yield from self._narrow(case, keys)

    def _thought_unguarded(self, case: str) -> list[str]:
        cleared = set(self.findings[case].cleared)
        return [key for key in self._keys if key in cleared and not self._guards[key]]

    def _trace(self, case: str) -> Asking[None]:
        finding, evidence = self.findings[case], self._evidence[case]
        keys = sorted(finding.open_among(self._keys), key=lambda key: -self._guards[key])
        finding.cleared += yield from self._narrow(case, keys, passes=1 if finding.guards else 2)
        if not (finding.guards or finding.overlaps):
            finding.needs_prompt = (yield from evidence.is_worse(self._keys, LEAD)) is not False

    def _try_each_alone(self, case: str) -> Asking[None]:
        finding = self.findings[case]
        finding.doubtful.clear()
        finding.cleared += yield from self._narrow(case, finding.open_among(self._keys))
        for key in self._thought_unguarded(case):
            if not (yield from self._is_harmless(case, key, passes=THOROUGH_PASSES)):
                finding.cleared.remove(key)

    def _narrow(self, case: str, suspects: Sequence[str], passes: int = 1) -> Asking[list[str]]:
        """Find the suspects that the case guards, and return those that it does as well without."""
        finding, evidence, group = self.findings[case], self._evidence[case], list(suspects)
        is_likely = finding.needs_prompt and not finding.guards and 2 * len(group) > len(self._keys)
        standard = LIKELY_LEAD if is_likely else LEAD
        while len(group) > 1 and evidence.false_leads < MAX_FALSE_LEADS:
            if not (worse := (yield from evidence.is_worse(group, standard, passes))):
                if worse is None:
                    break
                return group
            standard, passes = LEAD, 1
            if key := (yield from self._find_one(case, group)):
                group.remove(key)
            else:
                evidence.false_leads += 1
                standard = FIRST_GUARD
                for _ in range(2):
                    yield from evidence.passes(group)
        if len(group) > 1:
            if (yield from evidence.is_worse(group, FIRST_GUARD)) is False:
                return group
            passes = evidence.passes_to_clear(group)
        harmless = []
        for key in group:
            harmless += [key] * (yield from self._is_harmless(case, key, passes))
        return harmless

    def _find_one(self, case: str, group: Sequence[str]) -> Asking[str | None]:
        """Settles one of a group without which the case is worse. None if the search went astray."""
        finding, evidence = self.findings[case], self._evidence[case]
        weights = [1 + self._guards[key] ** 2 / 8 + self._overlapping[key] for key in group]
        for sure in (0.6, 0.95):
            at = yield from evidence.first_to_matter(group, weights, sure)
            key, before = group[at], group[:at]
            if not (yield from self._is_harmless(case, key, evidence.passes_to_clear(group))):
                return key
            if (yield from evidence.passes(group)):
                return None
        if not before or (yield from evidence.is_worse(before, LEAD, passes=2)) is not False:
            return None
        if not (yield from evidence.is_worse([*before, key], FIRST_GUARD)):
            return None
        if (yield from self._is_harmless(case, key)):  # It matters only once others have gone, so they say the same.
            is_known = self._overlapping[key] > MAX_OVERLAP
            finding.overlaps.append([key] if is_known else (yield from self._with_partners(evidence, key, before)))
            finding.cleared.append(key)
            self._overlapping[key] += 1
        return key

    def _with_partners(self, evidence: Evidence, key: str, others: Sequence[str]) -> Asking[list[str]]:
        found = [key]
        while others and len(found) < MAX_OVERLAP:
            at = yield from evidence.first_to_matter(others, [1] * len(others), 0.95, frozenset(found))
            found, others = [others[at], *found], others[:at]
            if (yield from evidence.is_worse(found, FIRST_GUARD)):
                return found if (yield from evidence.is_worse(found[:-1], LEAD)) is False else [key]
        return [key]

    def _is_harmless(self, case: str, key: str, passes: int = 1) -> Asking[bool]:
        """The only way to be called a guard: against the baseline, with that one instruction changed."""
        finding, standard = self.findings[case], FURTHER_GUARD if self._guards[key] else FIRST_GUARD
        worse = yield from self._evidence[case].is_worse([key], standard, passes)
        if worse:
            finding.guards.append(key)
            self._guards[key] += 1
        elif worse is None:
            finding.doubtful.append(key)
        return worse is False
