"""Trigger queries in the words that people really typed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from casewright.base.text import one_line
from casewright.dataset.exchange.dialects.dialect import Row
from casewright.skills import wording
from casewright.skills.skill import Skill
from casewright.skills.transcripts.secrets import masked
from casewright.skills.transcripts.turns import AgentSession

PER_SIDE = 10
LONGEST_PROMPT = 400
FEWEST_STEMS = 3
_NOT_WORDING = re.compile(r"\w+://\S+|@\S+|\S*[/\\]\S+")


@dataclass
class Mined:
    """Prompts by their text with case and spacing folded, oldest first."""

    skill: Skill
    routed: dict[str, str] = field(default_factory=dict)
    near_misses: dict[str, tuple[tuple[float, int], str, str]] = field(default_factory=dict)
    """With each one's overlap, and the skill that took it."""

    def add(self, session: AgentSession) -> None:
        for turn in session.turns:
            first = turn.calls[0] if turn.calls and not turn.invoked else None
            if not (first and first.kind == "load" and (first.denied or not first.failed) and turn.prompt):
                continue
            prompt = one_line(turn.prompt)
            names_it = re.search(rf"(?<![\w-]){re.escape(first.subject)}(?![\w-])", prompt, re.IGNORECASE | re.ASCII)
            if names_it or len(prompt) > LONGEST_PROMPT or prompt.startswith("/"):
                continue
            if first.subject == self.skill.name:
                self.routed.setdefault(prompt.casefold(), prompt)
            elif (
                len(wording.stems(words := _NOT_WORDING.sub("", prompt))) >= FEWEST_STEMS
                and ((score := wording.overlap(self.skill.description, words))[0])
            ):
                self.near_misses.setdefault(prompt.casefold(), (score, prompt, first.subject))

    @property
    def positives(self) -> list[str]:
        return [masked(prompt) for prompt in list(self.routed.values())[: -PER_SIDE - 1 : -1]]

    @property
    def negatives(self) -> list[tuple[str, str]]:
        """Each prompt with the skill that took it, nearest first. One that went both ways is a positive."""
        missed = sorted((one for key, one in self.near_misses.items() if key not in self.routed), reverse=True)
        return [(masked(prompt), taker) for _, prompt, taker in missed[:PER_SIDE]]

    def queries(self) -> list[Row]:
        rows = [{"query": prompt, "should_trigger": True} for prompt in self.positives]
        return rows + [
            {"query": prompt, "should_trigger": False, "category": f"went to {to}"} for prompt, to in self.negatives
        ]


def mine(skill: Skill, sessions: Iterable[AgentSession]) -> Mined:
    mined = Mined(skill)
    for session in sessions:
        mined.add(session)
    return mined
