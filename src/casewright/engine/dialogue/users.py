"""The responders that speak as the user: a case's script, and then a simulated user."""

import string
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from casewright.conversations.conversation import Message, Usage, main_thread
from casewright.conversations.inputs import messages_of
from casewright.dataset.dialogue import ScriptedTurn, SimulatedUser
from casewright.engine.dialogue.exchange import STOPS, Ask
from casewright.targets.protocol import Request, VoidError

STOP = "###STOP###"

INSTRUCTIONS = """\
You play a person who is talking to an assistant. Stay in that part, and never act as the assistant.

Your goal: {goal}
{persona}
Write only your next message, as that person would type it. Give details when you are asked for them, and invent \
none that your goal does not state. When your goal is reached, or clearly cannot be, write {stop} alone, with no \
thanks or goodbye. Until the assistant has done what you agreed to, your goal is not reached."""


class SilentUserError(VoidError):
    """The simulated user has no usable answer, which may have been paid for all the same."""

    def __init__(self, fault: str, usage: Usage | None, cost: float | None) -> None:
        super().__init__(f"the simulated user {fault}", usage)
        self.cost = cost


def _turns_taken(steps: Sequence[Message]) -> int | None:
    """Since the input. None while it is not the user's turn."""
    return sum(step.is_users for step in steps) if steps[-1].role == "assistant" else None


@dataclass(frozen=True)
class Script:
    turns: Sequence[ScriptedTurn]

    async def answer(self, steps: Sequence[Message]) -> Message | None:
        taken = _turns_taken(steps)
        return (
            None if taken is None or taken >= len(self.turns) else Message(role="user", content=self.turns[taken].user)
        )


@dataclass(frozen=True)
class UserSimulator:
    """It is given its part and what was said aloud: no system prompt, tool traffic, rubric or check."""

    part: SimulatedUser
    ask: Ask
    opening: Request

    async def answer(self, steps: Sequence[Message]) -> Message | None:
        if (taken := _turns_taken(steps)) is None or taken + 1 >= self.part.max_turns or _has_ended(steps):
            return None
        try:
            response = await self.ask(self._request([*self._input, *steps]))
        except VoidError as error:
            raise SilentUserError(f"gave no answer: {error}", error.usage, error.cost) from None
        reply = response.reply
        if reply.truncated or reply.refused or not reply.output.strip():
            fault = "was cut short" if reply.truncated else "refused its part" if reply.refused else "said nothing"
            raise SilentUserError(fault, reply.usage, response.cost)
        spent = {"usage": reply.usage, "latency": response.latency, "cost": response.cost}
        return _said(reply.output).replace(**spent)

    @property
    def _input(self) -> list[Message]:
        """As the case has it, since the arm's prompt may have been wrapped around it."""
        return messages_of(self.opening.input)

    def _request(self, messages: Sequence[Message]) -> Request:
        persona = f"Who you are: {self.part.persona}\n" if self.part.persona else ""
        instructions = INSTRUCTIONS.format(goal=self.part.goal, persona=persona, stop=STOP)
        # The parts are swapped, since a model speaks as the assistant. Chat templates want the user to speak first.
        seen = [Message(role="system", content=instructions), Message(role="user", content="Begin the conversation.")]
        for is_own, spoken in groupby(
            (one for one in main_thread(messages) if one.role in ("user", "assistant")), _is_user
        ):
            text = "\n\n".join(one.text for one in spoken if one.text.strip()) or "(no answer)"
            seen.append(Message(role="assistant" if is_own else "user", content=text))
        return replace(
            self.opening, messages=seen, input=seen[-1].text, vars={}, tools=(), session=f"{self.opening.session}-user"
        )


def _said(text: str) -> Message:
    """Words beside the marker may be the consent that the target waits for, so it hears them and answers once more."""
    words, markers = STOPS.subn("", text)
    is_bare = markers and not words.strip(string.punctuation + string.whitespace)
    return Message(role="user", content=STOP if is_bare else words.strip(), is_last=bool(markers))


def _has_ended(steps: Sequence[Message]) -> bool:
    return any(step.is_last for step in steps)


def _is_user(message: Message) -> bool:
    return message.role == "user"
