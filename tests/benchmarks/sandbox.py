"""What confinement adds to a trial: the same agent through the same code, in turn with and without a sandbox."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from casewright.base.conversation import Message
from casewright.runs.engine.workplace import START, AgentTarget, Workplace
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
        agents[name] = AgentTarget(settings, root, lambda _: Workplace(root / "parcel"))
    times = {name: [] for name in agents}
    for _ in range(TRIALS):
        for name, agent in agents.items():
            started = time.perf_counter()
            reply = await agent.call(Request([Message(role="user", content="Go.")], "Go.", "case"))
            times[name].append((time.perf_counter() - started) * 1000)
            assert reply.output == "done\n"
    return {name: statistics.median(own) for name, own in times.items()}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        medians = asyncio.run(timed(Path(scratch).resolve()))
    print(f"a trial without a sandbox: {(plain := medians.pop('none')):.1f} ms")
    for name, own in medians.items():
        print(f"{name}: {own:.1f} ms, {own / plain:.2f} times, {own - plain:.1f} ms more, {verdict(own - plain < 30)}")
