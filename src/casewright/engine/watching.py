"""Showing a trial to a person while it is made."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from casewright.calls.caller import Response
from casewright.conversations.conversation import Message
from casewright.engine.dialogue.exchange import Ask, TrialProgress
from casewright.targets.protocol import Request

Watch = Callable[[str, Sequence[Message]], None]
"""Is given a case's id and all that has followed its opening. The last message may still be growing."""


def watched(ask: Ask, steps: TrialProgress, watch: Watch) -> Ask:
    steps.on_step = lambda: watch(steps.key[0], list(steps.messages))

    async def asking(request: Request) -> Response:
        def hear(text: str) -> None:
            watch(steps.key[0], [*steps.messages, Message(role="assistant", content=text)])

        watch(steps.key[0], list(steps.messages))
        response = await ask(replace(request, hear=hear))
        watch(steps.key[0], [*steps.messages, *response.messages])
        return response

    return asking
