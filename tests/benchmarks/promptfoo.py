"""The share of promptfoo's verdicts that an imported project repeats, against one loopback mock.

CASEWRIGHT_TEST_PROMPTFOO names the promptfoo program. What it decides is written to each project's recorded.json, so
`git diff` shows what another version changed, and tests/promptfoo/test_agreement.py holds us to it.
"""

import os
import tempfile
from collections import Counter
from pathlib import Path

from tests.promptfoo.oracle.comparison import AGREES, STATES, compare
from tests.promptfoo.oracle.recording import NAMES, run_promptfoo, save
from tests.support import Workspace


def main():
    if not (program := os.environ.get("CASEWRIGHT_TEST_PROMPTFOO")):
        print("Set CASEWRIGHT_TEST_PROMPTFOO to the promptfoo program.")
        return
    states, requests = Counter(), Counter()
    for name in NAMES:
        record = run_promptfoo(Path(program).absolute(), name)
        save(name, record)
        with tempfile.TemporaryDirectory() as folder:
            found = compare(name, record, Workspace(Path(folder).resolve()))
        states.update(found.states.values())
        requests.update(sent=len(found.sent), messages=len(found.other_messages), settings=len(found.other_settings))
        for line in (*found.details, *(f"only here: {reply!r}" for reply in found.extra)):
            print(f"{name}: {line}", flush=True)
    print(f"\n{len(NAMES)} projects, {states.total()} verdicts of promptfoo {record['promptfoo']}")
    print("  " + ", ".join(f"{state}: {states[state]}" for state in STATES))
    print(f"  {states[AGREES] / states.total():.1%} agree")
    print("  Of {sent} requests, {messages} had other messages and {settings} other settings".format_map(requests))
