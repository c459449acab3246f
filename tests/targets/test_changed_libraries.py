"""A release that the recorder's hooks do not fit neither breaks the application nor passes a check on its calls."""

import subprocess
import sys

import pytest

AGENTS = """
from .run import AgentRunner
__version__ = "9.0"
def set_default_openai_key(key): ...
class Agent:
    name = "support"
class Runner:
    async def run(text):
        return await AgentRunner().run(Agent(), text)
"""
RUNNER = """
class RunResultBase:
    new_items, raw_responses, final_output = [], [], "Done."
class AgentRunner:
    async def run(self, starting_agent, input):
        return RunResultBase()
    def run_streamed(self, starting_agent, input): ...
"""
CLIENT = """
class Options:
    url, json_data = "/chat/completions", {}
class SyncAPIClient:
    def _process_response(self, *, options): ...
    def post(self):
        self._process_response(options=Options())
class AsyncAPIClient:
    async def _process_response(self, *, options): ...
"""
PYDANTIC = """
import contextlib, types
class Agent:
    @contextlib.asynccontextmanager
    async def iter(self, user_prompt):
        result = types.SimpleNamespace(_output_tool_name=None)
        ctx = types.SimpleNamespace(state=self)
        yield types.SimpleNamespace(ctx=ctx, result=result, new_messages=list, all_messages=list)
"""
CALLBACKS = "on_chain_start on_chat_model_start on_llm_end on_tool_start on_tool_end on_tool_error"
LANGCHAIN = """
def invoke():
    from .tracers.context import hooks
    for hook in hooks:
        hook.get().on_tool_start({"name": "search"}, "", run_id=1)
"""
SPANS = """
import types
class TracerProvider: ...
class Span:
    context = types.SimpleNamespace(trace_id=1, span_id=2)
    parent = None
    def start(self): ...
    def end(self): ...
"""
LIBRARIES = {
    "agents/__init__.py": AGENTS,
    "agents/run.py": RUNNER,
    "openai/__init__.py": "from ._base_client import SyncAPIClient",
    "openai/_base_client.py": CLIENT,
    "pydantic_ai/__init__.py": PYDANTIC,
    "pydantic_ai/output.py": "",
    "pydantic_ai/_output.py": "async def execute_output_function(): ...",
    "pydantic_ai/_agent_graph.py": "class ModelRequestNode:\n    def run(self): ...\n    def stream(self): ...",
    "langchain_core/__init__.py": LANGCHAIN,
    "langchain_core/callbacks/base.py": f"class BaseCallbackHandler:\n    {CALLBACKS.replace(' ', ' = ')} = print",
    "langchain_core/tracers/context.py": "hooks = []\ndef register_configure_hook(one, _): hooks.append(one)",
    "opentelemetry/__init__.py": "",
    "opentelemetry/sdk/trace.py": SPANS,
    "opentelemetry/trace.py": "SpanContext = TraceFlags = NonRecordingSpan = set_span_in_context = lambda *_: None",
    "opentelemetry/context.py": "attach = detach = lambda _: None",
}
APP = """
import agents, openai, opentelemetry.context, opentelemetry.trace
from opentelemetry.sdk.trace import Span

async def answer(input):
    import langchain_core, pydantic_ai
    Span().start()
    langchain_core.invoke()
    openai.SyncAPIClient().post()
    async with pydantic_ai.Agent().iter(input):
        result = await agents.Runner.run(input)
    return RETURNED
"""
OWN_ACCOUNT = "{'output': 'Done.', 'tool_calls': []}"
CHANGES = {
    "a class is renamed": ("agents 9.0", "AgentRunner", "Engine"),
    "a method is gone": ("agents 9.0", "def run_streamed", "def stream"),
    "a method is static": ("agents 9.0", "    def run_streamed", "    @staticmethod\n    def run_streamed"),
    "an argument has changed": ("agents 9.0", 'name = "support"', "pass"),
    "a result has changed": ("agents 9.0", "new_items", "items"),
    "a private module has moved": ("openai", "_base_client", "_core"),
    "a keyword is renamed": ("openai", "options", "request"),
    "a private function is renamed": ("pydantic_ai", "execute_output_function", "run_output"),
    "a run has changed": ("pydantic_ai", "ctx=ctx", "context=ctx"),
    "a lazy module has moved": ("langchain_core", "tracers", "tracing"),
    "a callback is renamed": ("langchain_core", "on_tool_error", "on_tool_failure"),
    "a callback's argument is renamed": ("langchain_core", "run_id=1", "id=1"),
    "a span has changed": ("opentelemetry.sdk", "    context = types", "    identity = types"),
    "a span's method is gone": ("opentelemetry.sdk", "def end", "def finish"),
}


def run(here, old="", new="", returned=OWN_ACCOUNT, is_apart=True):
    """The trial, the run's summary, and what is shown of the trial."""
    for path, text in LIBRARIES.items():
        here.write(path.replace(old, new), text.replace(old, new).encode())
    here.write("app.py", APP.replace("RETURNED", returned))
    here.target("app", kind="python", function="app:answer", **({"python": sys.executable} if is_apart else {}))
    here.apply([{"id": "a", "input": "Refund it.", "checks": [{"type": "not_called", "value": "issue_refund"}]}])
    if is_apart:
        here.run("run", "--name", "r", code=None)
    else:  # The hooks would outlive the test.
        subprocess.run([sys.executable, "-m", "casewright", "run", "--name", "r"], cwd=here.root, check=False)
    [trial] = here.rows("runs/r/trials.jsonl")
    summary = here.json("runs", "show", "r")
    return trial, (summary["passed"], summary["failed"]), here.run("runs", "show", "r", "a").out


@pytest.mark.parametrize("returned", [OWN_ACCOUNT, "result"])
def test_the_stand_ins_fit_until_they_are_changed(here, returned):
    trial, verdicts, _ = run(here, returned=returned)
    assert (trial["reply"]["output"], verdicts) == ("Done.", (1, 0))


@pytest.mark.parametrize("change", CHANGES)
def test_the_application_answers_and_its_calls_are_unseen(here, change):
    library, old, new = CHANGES[change]
    trial, verdicts, shown = run(here, old, new)
    assert (trial["reply"]["output"], verdicts) == ("Done.", (0, 0))
    assert f"hooks do not fit this release of {library} (" in " ".join(shown.split())


def test_the_same_holds_in_casewrights_own_interpreter(here):
    trial, verdicts, shown = run(here, "AgentRunner", "Engine", is_apart=False)
    assert (trial["reply"]["output"], verdicts) == ("Done.", (0, 0))
    assert "agents 9.0" in shown


def test_a_result_keeps_its_answer_when_its_steps_cannot_be_read(here):
    trial, verdicts, shown = run(here, "new_items", "items", "result")
    assert (trial["reply"]["output"], verdicts) == ("Done.", (0, 0))
    assert "agents 9.0" in shown


def test_a_result_whose_answer_cannot_be_read_is_void(here):
    trial, verdicts, _ = run(here, "final_output", "answer", "result")
    assert "hooks do not fit this release of agents 9.0" in trial["void"]
    assert verdicts == (0, 0)
