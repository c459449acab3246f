"""`traces watch`, on batches, a listener and a folder that grows."""

import gzip
import json
import os
import signal
import sys
import time

import pytest

from tests.model_server import Raw
from tests.traces.recordings import assistant, export, genai, lines, span, user
from tests.traces.test_listening import Listening

SORRY = {"type": "not_contains", "value": "Sorry"}
posix = pytest.mark.skipif(sys.platform == "win32", reason="It uses a POSIX shell or signals.")


def chats(first, count, failing=0):
    """Every `failing`th of them apologises."""
    return [
        {"id": f"t{n}", "messages": [user(f"Hi {n}"), assistant("Sorry" if failing and n % failing == 0 else "Done")]}
        for n in range(first, first + count)
    ]


def define(here, **modes):
    here.write("failure-modes.json", json.dumps({"version": 1, "modes": modes}))


def arrive(here, records):
    here.write("new.jsonl", records)
    here.run("traces", "import", "new.jsonl", "--name", "live")


def once(here, *flags, code=0):
    return here.json("traces", "watch", "--once", *flags, code=code)


def append(path, data):
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as file:
        file.write(data)


@pytest.fixture
def checked(here):
    define(here, apology={"check": SORRY})
    return here


@pytest.fixture
def judged(here, server):
    define(here, apology={"line": "It does not apologise."})
    here.model("m", server)
    server.answer = lambda call: f"r1: {'fail' if 'Sorry' in call.text else 'pass'} - so"
    return here


def test_a_rise_gives_one_alarm_and_so_does_the_next(checked):
    arrive(checked, chats(0, 120, failing=20))
    [mode] = once(checked)["modes"]
    assert (mode["state"], mode["graded"], mode["found"]) == ("steady", 120, 6)
    assert "No new trace" in checked.run("traces", "watch", "--once").out

    arrive(checked, chats(200, 30, failing=1))
    [alarm] = once(checked, code=1)["alarms"]
    assert alarm["mode"] == "apology" and alarm["before"]["rate"] == 0.05
    arrive(checked, chats(300, 20, failing=1))
    assert once(checked)["modes"][0]["state"] == "raised"

    arrive(checked, chats(400, 80))
    assert once(checked)["modes"][0]["state"] == "steady"
    arrive(checked, chats(500, 30, failing=1))
    assert "ALARM  apology rose from" in checked.run("traces", "watch", "--once", code=1).out


@posix
def test_an_alarm_is_kept_until_the_users_command_has_taken_it(checked):
    arrive(checked, chats(0, 60) + chats(60, 20, failing=1))
    assert "status 7" in once(checked, "--on-alarm", "exit 7", code=1)["problems"][0]
    command = 'cat >> told; echo "$CASEWRIGHT_MODE" >> told'
    [alarm] = once(checked, "--on-alarm", command, code=1)["alarms"]
    once(checked, "--on-alarm", command)
    told, mode = checked.read("told").splitlines()
    assert (json.loads(told), mode) == (alarm, "apology")


def test_the_budget_holds_across_restarts(judged, server):
    for first in (0, 100, 200):
        arrive(judged, chats(first, 100))
        judged.run("traces", "watch", "--once", "--judge", "m", "--daily-calls", 40, code=None)
    assert 10 <= len(server.calls) <= 40
    assert once(judged, "--judge", "m", code=None)["today"]["calls"] == len(server.calls)
    arrive(judged, chats(300, 10))
    spent = once(judged, "--judge", "m", "--daily-calls", 5, code=5)
    assert "budget" in spent["problems"][0] and spent["modes"][0]["calls"] == 0


def test_a_judge_that_is_down_is_not_calm_and_its_traces_wait(judged, server):
    flags, working = ("--judge", "m", "--daily-calls", 10**8), server.answer
    arrive(judged, chats(0, 40))
    once(judged, *flags)
    arrive(judged, chats(40, 15, failing=1))
    server.answer = lambda call: Raw({"error": {"message": "no such model"}}, 404)
    for _ in range(2):
        down = once(judged, *flags, code=5)
        assert down["modes"][0]["state"] == "unknown" and "no such model" in down["problems"][0]
    assert down["modes"][0]["calls"] <= 4
    server.answer = working
    back = once(judged, *flags, code=1)
    assert (back["modes"][0]["found"], back["problems"]) == (15, [])


def test_a_check_without_evidence_is_not_calm(here):
    define(here, refund={"check": {"type": "not_called", "value": "refund"}})
    here.write("new.jsonl", [export(span("t1", "a", 1, {"input.value": "Hi", "output.value": "Done"}, ""))])
    here.run("traces", "import", "new.jsonl")
    for _ in range(2):
        blind = once(here, code=5)
        assert blind["modes"][0]["state"] == "unknown" and "could not grade 1 of 1" in blind["problems"][0]


def test_there_must_be_something_to_watch_with(here):
    assert "traces define" in here.run("traces", "watch", code=2).err
    define(here, curt={"line": "It is polite."})
    assert "--judge" in here.run("traces", "watch", code=2).err
    define(here, apology={"check": SORRY})
    assert "holds the batch" in here.run("traces", "watch", "live", "--folder", ".", code=2).err


def test_a_folder_is_followed_through_half_written_and_rotated_files(checked):
    def new(code=0):
        return once(checked, "--folder", "logs", code=code)["modes"][0]["traces"]

    log, third = checked.root / "logs/app.jsonl", lines(chats(2, 1))
    append(log, lines(chats(0, 2)) + third[:20])
    assert new() == 2
    append(log, third[20:] + lines(chats(3, 1)))
    log.rename(rotated := log.with_name("app.jsonl.1"))
    append(log, lines(chats(4, 1)))
    assert new() == 3
    append(log.with_name("app.jsonl.2.gz"), gzip.compress(rotated.read_bytes()))
    rotated.unlink()
    log.write_bytes(lines(chats(5, 3)))
    assert new() == 3

    document = json.dumps(chats(10, 2), indent=1).encode()
    append(whole := log.with_name("export.json"), document[:50])
    assert new() == 0
    os.utime(whole, (0, 0))
    assert new(code=5) == 0
    append(whole, document[50:])
    assert new() == 2

    for _ in range(2):
        append(log, lines([{"messages": [user("Hi"), assistant("Done")]}]))
        assert new() == 1
    append(log, b"{broken\n")
    assert "app.jsonl:6" in once(checked, "--folder", "logs", code=5)["problems"][0]
    assert checked.json("traces", "import", "logs", "--name", "logs", code=None)["added"] == 0


@posix
def test_it_follows_a_listener_and_ends_at_an_alarm(checked):
    def send(first, count, answer):
        spans = [span(f"t{n}", "a", n, genai([user(f"Hi {n}")], assistant(answer)), "") for n in range(first, count)]
        assert listening.post(export(*spans))[0] == 200

    listening = Listening(checked)
    watcher = checked.spawn("traces", "watch", "--every", 0.1, "--json")
    try:
        assert any("Watching" in line for line in watcher.stderr)
        assert "locked" in checked.run("traces", "watch", "--once", code=5).err
        send(0, 60, "Done")
        send(60, 80, "Sorry")
        out, _ = watcher.communicate(timeout=60)
        assert (watcher.returncode, len(json.loads(out)["alarms"])) == (1, 1)
    finally:
        watcher.kill()
        listening.end()


@posix
def test_with_a_command_it_goes_on_until_it_is_stopped(checked):
    append(log := checked.root / "logs/app.jsonl", lines(chats(0, 60)))
    watcher = checked.spawn("traces", "watch", "--folder", "logs", "--every", 0.1, "--on-alarm", "cat >> told")
    try:
        assert any("Watching" in line for line in watcher.stderr)
        append(log, lines(chats(60, 20, failing=1)))
        end = time.monotonic() + 60
        while time.monotonic() < end and not (checked.root / "told").exists():
            time.sleep(0.05)
        watcher.send_signal(signal.SIGTERM)
        assert "raised" in watcher.communicate(timeout=60)[0] and watcher.returncode == 1
    finally:
        watcher.kill()
