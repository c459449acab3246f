"""Imported projects get the verdicts that promptfoo gave them. `just bench promptfoo` records those."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from tests.promptfoo.oracle.comparison import AGREES, DIFFERS, HELD_BACK, NOT_IMPORTED, compare
from tests.promptfoo.oracle.recording import NAMES, PROJECTS, recorded
from tests.support import needs_sandbox

# Every result that does not agree, by its project and its reply.
EXCEPTIONS = {
    # promptfoo runs the file's name as Python, and not the file.
    "csv-graded": {"Checked by file": DIFFERS},
    "default-threshold": {"nothing at all": HELD_BACK},
    "generated-tests": dict.fromkeys(["Count to 1", "Count to 2"], NOT_IMPORTED),
    "markup": {
        **dict.fromkeys(["<a><b>1</b></a>", "<a><b>1</a>", "Stopped well"], HELD_BACK),
        # Both pass in promptfoo. Here, unquoted keys are not JSON, and an empty output passes no check.
        **dict.fromkeys(["Loose {a: 1} here", ""], DIFFERS),
    },
    "prompt-functions": dict.fromkeys(["Explain tides", "Define tides", "Explain comets", "Define comets"], HELD_BACK),
    "provider-javascript": dict.fromkeys(["Echo north", "Echo south"], NOT_IMPORTED),
    "script-context": {"Ask about kites": HELD_BACK},
    # A test with no assertion passes in promptfoo, and is ungraded here.
    "test-files": {"0 plus 0": DIFFERS},
    "text-distances": dict.fromkeys(["the shop opens at nine", "we never close"], HELD_BACK),
    "tool-calls": dict.fromkeys(['weather {"town": "Bergen"}', 'weather {"city": "Bergen"}'], HELD_BACK),
}
# The services' own defaults, which promptfoo spells out.
UNSENT = {
    "provider-azure": {"top_p": 1, "presence_penalty": 0, "frequency_penalty": 0},
    "provider-responses": {"text": {"format": {"type": "text"}}},
}
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")


def with_its_needs(name):
    text = "".join(path.read_text("utf-8") for path in (PROJECTS / name).iterdir() if path.suffix in (".yaml", ".csv"))
    if re.search(r"javascript|[tT]ransform", text):
        return pytest.param(name, marks=[needs_node, needs_sandbox])
    return pytest.param(name, marks=[needs_sandbox] if re.search(r"python|\.py|exec:|\[echo\]", text) else [])


@pytest.mark.parametrize("name", [with_its_needs(name) for name in NAMES])
def test_the_same_is_sent_and_the_same_is_decided(here, name):
    found = compare(name, recorded(name), here)
    others = {reply: state for reply, state in found.states.items() if state != AGREES}
    assert others == EXCEPTIONS.get(name, {}), found.details
    assert (found.extra, found.other_messages) == ([], [])
    for theirs, ours in found.other_settings:
        assert theirs == ours | UNSENT.get(name, {})


def test_the_manual_gives_these_figures():
    total = sum(len(recorded(name)["tests"]) for name in NAMES)
    states = Counter(state for project in EXCEPTIONS.values() for state in project.values())
    agreeing = total - states.total()
    row = f"| {total} | {agreeing} ({agreeing / total:.1%}) | {states[DIFFERS]} | {states[HELD_BACK]} | "
    page = (Path(__file__).parents[2] / "docs/reference/promptfoo.md").read_text("utf-8")
    assert f"| {len(NAMES)} {row}{states[NOT_IMPORTED]} |" in page
