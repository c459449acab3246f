import asyncio
import errno
import os
import random
import subprocess
import sys
import time
from itertools import count

import pytest

from tests.branches import Team
from tests.crashing import SCENARIOS, UNTOUCHED, Scenario
from tests.support import Workspace
from tests.tui.driving import piloted, workbench

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:This process .* is multi-threaded"),
]


# A kill comes at every write, and a disk fails at every third. `just bench crashes` takes every step of all.
@pytest.mark.parametrize(
    ("fault", "first", "stride"),
    [(None, 0, 1), (errno.ENOSPC, 0, 3), (errno.EROFS, 1, 3)],
    ids=["killed", "full", "read-only"],
)
@pytest.mark.parametrize("name", SCENARIOS)
def test_a_fault_at_any_write_leaves_all_or_nothing(tmp_path, name, fault, first, stride):
    scenario, outcomes = Scenario(name, tmp_path.resolve()), set()
    for step in count(first, stride + 2 if name == "registry" else stride):  # The registry's steps are many.
        code, is_after = scenario.fail_at(step, fault)
        outcomes.add(is_after)
        if code == UNTOUCHED:
            break
    assert outcomes == {False, True}


@pytest.mark.parametrize("name", SCENARIOS)
def test_so_does_a_kill_at_a_random_moment(tmp_path, name):
    scenario, chance = Scenario(name, tmp_path.resolve()), random.Random(name)
    assert any([scenario.kill_after(share)[0] for share in (0, *(chance.uniform(0, 1.5) for _ in range(4)))])  # noqa: C419


def test_a_file_that_cannot_grow_loses_no_finished_trial(here):
    import resource

    here.apply([{"id": f"c{n}", "input": "x"} for n in range(20)])
    here.program("bot", "print('y' * 10_000)")
    limited = here.spawn(
        "run", "--name", "r", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000,) * 2)
    )
    assert "trials.jsonl" in limited.communicate()[1]
    assert limited.returncode == 5
    assert 0 < len(here.rows("runs/r/trials.jsonl")) < 20
    here.run("run", "--resume", "r")
    assert len(here.rows("runs/r/trials.jsonl")) == 20


WRITER = """
import sys
from casewright.cli.main import run_command
for n in range(5):
    word = f"w{sys.argv[1]}-{n}"
    assert not run_command(["dataset", "update", "a", "b", "--tag-add", word, "--why", word])
    assert not run_command(["dataset", "note", "a", "-m", word])
"""


@piloted
async def test_eight_writers_lose_nothing_and_a_reader_never_sees_half(tmp_path):
    team = Team(tmp_path.resolve())

    def crowd():
        writers = [
            subprocess.Popen([sys.executable, "-c", WRITER, str(n)], cwd=team.root, stdout=subprocess.DEVNULL)
            for n in range(8)
        ]
        reader, seen = Workspace(team.root).dataset, set()
        while any(writer.poll() is None for writer in writers):
            revision, one, other = reader.read(lambda: (reader.manifest().revision, reader.case("a"), reader.case("b")))
            assert (one.rev, one.tags) == (revision, other.tags)
            seen.add(revision)
            time.sleep(0.005)
        assert not any(writer.returncode for writer in writers)
        return seen

    async with workbench(team, size=(140, 40)) as user:
        assert len(await asyncio.to_thread(crowd)) > 2
        await user.sees("rev 41")
    assert [one.rev for one in team.dataset.revisions()] == list(range(1, 42))
    assert len({row["text"] for row in team.rows("dataset/log/a.jsonl") if row["type"] == "note"}) == 40
    assert (
        "revision 41"
        in team.run("dataset", "update", "a", "--if-rev", "1", "--set", "class=x", "--why", "stale", code=3).err
    )
    team.run("doctor")
