"""Going on with an interrupted conversation without making any tool call a second time.

Nothing shows whether a call sent an e-mail or only changed the trial's own state, so that state is saved instead.
"""

import inspect
import pickle
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from casewright.base.secrets import scrubbed
from casewright.conversations.conversation import Message, ToolCall, results_in
from casewright.dataset.dialogue import RecordedResult
from casewright.engine.dialogue.toolbox import Toolbox
from casewright.files.formats.documents import digest
from casewright.files.project import cache_folder
from casewright.runs.records import StoredRun
from casewright.targets.protocol import VoidError
from casewright.targets.tools.objects import World

# This protocol puts a zero byte before each text, so that a key is found as a word of its own.
PICKLE_PROTOCOL = 3
NOT_REPEATED = "is not made twice"


def _not_repeated(call: ToolCall | None, why: str) -> VoidError:
    what = f"its call of {call.name}" if call else "a finished turn"
    return VoidError(
        f"it was interrupted {why}, and {what} {NOT_REPEATED}. If no call has an effect outside "
        "the trial, give the target `repeat_calls = true` and resume; otherwise start a new run"
    )


def _is_recorded(call: ToolCall, recorded: Sequence[RecordedResult]) -> bool:
    return any(one.name == call.name and one.input in (call.input or {}, None) for one in recorded)


def require_no_calls(steps: Sequence[Message], recorded: Sequence[RecordedResult]) -> None:
    """Before a trial begins again, since the target would then make its calls again."""
    for call in (call for step in steps for call in step.tool_calls if not _is_recorded(call, recorded)):
        raise _not_repeated(call, "and would have to begin again")


def refuse_to_repeat_turns() -> NoReturn:
    """An application need not report what it did in a turn."""
    raise _not_repeated(None, "and would have to begin again")


def checkpoint_file(run: StoredRun, session: str) -> Path:
    """In the user's cache and never in a project, because loading a pickle runs code."""
    return cache_folder() / "checkpoints" / digest([str(run.folder), run.header.id, session])


class Checkpointed:
    """A toolbox whose objects are saved after each result."""

    def __init__(self, toolbox: Toolbox, recorded: Sequence[RecordedResult], file: Path) -> None:
        self._toolbox, self._recorded, self._file = toolbox, recorded, file
        self._owners = {tool.name: tools for tools in toolbox.sources.values() for tool in tools.definitions}
        self._objects = [
            tools
            for tools in toolbox.sources.values()
            if isinstance(tools, World) and not (inspect.ismodule(tools.world) or inspect.isroutine(tools.world))
        ]

    async def answer(self, steps: Sequence[Message]) -> Message | None:
        if (result := await self._toolbox.answer(steps)) and self._objects:
            self._save(_results(steps) + 1)
        return result

    async def restore(self, steps: Sequence[Message]) -> str | None:
        """As the toolbox does, but only the case's own recorded results are gone through again."""
        calls = (call for step in steps for call in step.tool_calls)
        harmless, changing = list[Message](), None
        for call, result in zip(calls, results_in(steps), strict=True):
            tools = self._owners.get(call.name)
            if tools is None or _is_recorded(call, self._recorded) or (result and result.is_hosted):
                harmless += [Message(role="assistant", content="", tool_calls=(call,)), result] if result else []
            elif result is None:
                raise _not_repeated(call, "while a tool was at work")
            elif not isinstance(tools, World):
                raise _not_repeated(call, "and what its tool server remembered is lost")
            elif tools in self._objects:
                changing = call
        if changing and not self._load(_results(steps)):
            raise _not_repeated(changing, "and no copy of its tools' state was kept")
        await self._toolbox.restore(harmless)
        return None

    def _save(self, results: int) -> None:
        """An object that cannot be pickled, or that holds a secret, leaves no copy that fits the steps."""
        with suppress(Exception):  # Pickling runs the user's code.
            saved = pickle.dumps((results, [one.world for one in self._objects]), PICKLE_PROTOCOL)
            if scrubbed(text := saved.decode("latin-1")) == text:
                self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._file.write_bytes(saved)

    def _load(self, results: int) -> bool:
        with suppress(Exception):
            saved_after, worlds = pickle.loads(self._file.read_bytes())
            for tools, world in zip(self._objects, worlds, strict=True):
                tools.world = world
            return bool(saved_after == results)
        return False


def _results(steps: Sequence[Message]) -> int:
    return sum(step.role == "tool" and not step.is_hosted for step in steps)
