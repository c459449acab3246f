"""The OpenAI Agents SDK, all of whose runs go through `AgentRunner`."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .hooks import Guard, Outcome
from .library import Library
from .objects import field_of, is_a, plain
from .recording import Result, Returned, Run, note_misfit, note_run
from .tasks import watch_tasks

_guard = Guard("agents", note_misfit)
_RESULT_ITEMS = ("tool_call_output_item", "handoff_output_item", "input_item")


class AgentsRun(Run):
    def steps(self) -> list[dict[str, Any]]:
        """The items that follow one another until a result are one response of the model."""
        steps: list[dict[str, Any]] = []
        responses: list[dict[str, Any]] = []
        handoffs = {item.raw_item.call_id for item in self._items if item.type == "handoff_call_item"}
        is_open = False
        for item in self._items:
            written, prompt = plain(item.to_input_item()), getattr(item.agent, "instructions", None)
            step = {"agent": item.agent.name, "system": prompt if isinstance(prompt, str) else None, "messages": []}
            is_result = item.type in _RESULT_ITEMS
            if is_result or not is_open:
                steps.append(step)
                responses += [] if is_result else [step]
            is_open = not is_result
            if item.type == "handoff_output_item":
                step["handoff"] = item.target_agent.name
            elif written.get("call_id") not in handoffs:
                steps[-1]["messages"].append(written)
        for number, response in enumerate(self.result.raw_responses if responses else ()):
            responses[min(number, len(responses) - 1)].setdefault("usage", []).append(plain(response.usage))
        return steps

    def gave(self, returned: Returned) -> bool:
        if self.result is returned.value:
            return True
        last = returned.messages[-1:]
        return bool(last) and hasattr(self.result, "to_input_list") and self.result.to_input_list()[-1:] == last

    def as_result(self) -> Result:
        result = Result("openai-agents", plain(self.result.final_output), run=self)
        with self.guard():
            result.history = plain([item.to_input_item() for item in self._items])
        return result

    def is_repeated_by(self, later: Run) -> bool:
        """A run that goes on after an approval holds all that it did before it stopped."""
        is_stopped = bool(getattr(self.result, "interruptions", None))
        return is_stopped and later.resumes and _ids_in(self.result) <= _ids_in(later.result)

    @property
    def _items(self) -> list[Any]:
        """Without requests for approval, whose calls are items too."""
        return [item for item in self.result.new_items if item.type != "tool_approval_item"]


def _ids_in(result: Any) -> set[Any]:
    items = [one.raw_item for one in getattr(result, "new_items", ())]
    return {field_of(one, "call_id") or field_of(one, "id") for one in items} - {None}


def _hook(package: ModuleType) -> None:
    if not (hasattr(package, "set_default_openai_key") or hasattr(package, "OpenAIResponsesModel")):
        return  # A project may well have an `agents` of its own.
    runner = importlib.import_module("agents.run").AgentRunner
    for method in ("run", "run_streamed"):
        _guard.watch(runner, method, _on_run)
    watch_tasks()


def _on_run(_: Any, starting_agent: Any, input: Any, *more: Any, **options: Any) -> Callable[[Outcome], None]:
    call = getattr(options.get("context"), "tool_call_id", None)
    run = AgentsRun(_guard, starting_agent.name, starting_agent, call, resumes=is_a(input, "agents", "RunState"))
    note_run(run)

    def on_end(outcome: Outcome) -> None:
        run.result = outcome.value if outcome.error is None else getattr(outcome.error, "run_data", None)

    return on_end


def _result_in(returned: Returned) -> Result | None:
    if not is_a(result := returned.value, "agents", "RunResultBase"):
        return None
    agent = result.new_items[0].agent if result.new_items else result.last_agent
    return AgentsRun(_guard, agent.name, result=result, is_unseen=True).as_result()


async def finish_stream(value: Any) -> None:
    """A streamed run that is returned has yet to do its work. What that raises is the application's."""
    events = None
    with _guard():
        if is_a(value, "agents", "RunResultStreaming") and not value.is_complete:
            events = value.stream_events()
    if events is not None:
        async for _ in events:
            pass


LIBRARY = Library("agents", {"agents": _hook}, _result_in)
