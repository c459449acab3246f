"""A judge's stored choices between two runs can be read, although a run took replies from the cache."""

import json

from tests.judges.projects import set_up
from tests.support import picked


def test_they_are_shown_with_no_call_and_no_winner(here, server):
    set_up(here, server, count=4)
    here.function("wordy", "return input + ', at length'")
    for name, target in (("short", "echo"), ("long", "wordy")):
        here.run("run", "--target", target, "--name", name, "--judge", "none")
    server.answer = lambda call: json.dumps({"reason": "plainly", "winner": "tie"})
    words = "runs", "prefer", "short", "long", "--judge", "strict"
    fresh = here.json(*words)
    rows = [json.dumps(row | {"cached": True}) + "\n" for row in here.rows("runs/short/trials.jsonl")]
    here.write("runs/short/trials.jsonl", "".join(rows))
    server.calls.clear()
    assert picked(fresh, "ties", "cached") == [4, False]
    assert here.json(*words) == fresh | {"cached": True, "interval": None}
    said = here.run(*words).out
    assert "short took 4 replies from the cache" in said and "they differ by" not in said
    assert here.json(*words, "--dry-run")["calls"] == 0
    here.run(*words, "--no-cache", code=2)
    assert not server.calls
