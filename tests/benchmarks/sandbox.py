"""What confinement adds to a trial: the same agent through the same code, in turn with and without a sandbox."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from casewright.calls.workspaces.workspace import START, AgentTarget, Workspace
from casewright.conversations.conversation import Message
from casewright.targets.command import CommandSettings
from casewright.targets.protocol import Request
from tests.benchmarks._measuring import verdict

TRIALS = 200
SANDBOXES = {"none": False, "network off": True, "network on": {"network": True}}


async def timed(root):
    (root / "parcel" / START).mkdir(parents=True)
    (root / "agent.py").write_text("print('done')")
    agents = {}
    for name, sandbox in SANDBOXES.items():
        settings = CommandSettings(kind="command", command=("{python}", "-S", "agent.py"), sandbox=sandbox)
        agents[name] = AgentTarget(settings, root, lambda _: Workspace(root / "parcel"))
    times = {name: [] for name in agents}
    for _ in range(TRIALS):
        for name, agent in agents.items():
            started = time.perf_counter()
            reply = await agent.call(Request([Message(role="user", content="Go.")], "Go.", "case"))
            times[name].append((time.perf_counter() - started) * 1000)
            assert reply.output == "done\n"
    return times


def main():
    with tempfile.TemporaryDirectory() as scratch:
        times = asyncio.run(timed(Path(scratch).resolve()))
    # On a busy machine the median is mostly waiting, and the fastest trial is nearer to the cost.
    for label, figure in (("median", statistics.median), ("fastest", min)):
        print(f"{label} without a sandbox: {(plain := figure(times['none'])):.1f} ms")
        for name in list(SANDBOXES)[1:]:
            more = figure(times[name]) - plain
            print(f"  {name}: {more:.1f} ms more, {1 + more / plain:.2f} times, {verdict(more < 30)}")
