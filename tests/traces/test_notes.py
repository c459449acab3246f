"""A trace can have a note on each of its steps."""

import pytest

from tests.support import picked
from tests.traces.test_review import ORDER, batch
from tests.tui.driving import piloted, workbench


@pytest.fixture
def note(here):
    batch(here, [{"id": "order", "messages": ORDER, "score": 0}])
    return lambda *flags: here.json("traces", "note", "prod", "order", *flags)


def notes(trace):
    return [(one["step"], one["note"]) for one in trace["notes"]]


def test_a_note_on_another_step_keeps_the_first_and_its_mode(here, note):
    note("--step", 4, "-m", "Stale.", "--mode", "stale")
    note("--step", 9, "-m", "Too late.", "--mode", "policy")
    trace = note("--step", 9, "-m", "It had shipped.")
    assert notes(trace) == [(4, "Stale."), (9, "Too late. It had shipped.")]
    assert picked(trace, "step", "note", "modes") == [4, "Stale.", ["stale", "policy"]]
    assert "step 4 · Stale. · step 9 · Too late. It had shipped." in here.run("traces", "show", "prod", "order").out
    assert len(here.json("traces", "ls", "prod", "--text", "had shipped")) == 1
    assert picked(note("--step", 2, "-m", "No need."), "step", "note") == [2, "No need."]
    assert picked(note("--clear"), "notes", "modes", "verdict") == [[], [], None]


def test_clearing_keeps_a_colleagues_note(here, note):
    here.git("init", "-q")
    for person, step in (("First", 9), ("Second", 4)):
        here.git("config", "user.name", person)
        note("--step", step, "-m", person, "--mode", person)
    trace = note("--clear")
    assert (notes(trace), trace["modes"], trace["verdict"]) == ([(9, "First")], ["First"], "fail")


@piloted
async def test_the_pane_adds_a_note_on_another_step(here, note):
    note("--step", 2, "-m", "No need.", "--mode", "waste")
    async with workbench(here, "traces", (140, 50)) as user:
        await user.press("J", "c")
        await user.type("Stale.")
        await user.press("tab")
        await user.type("stale")
        await user.press("enter")
        await user.sees("Stale.")
    trace = here.json("traces", "show", "prod", "order")
    assert (notes(trace), trace["modes"]) == ([(2, "No need."), (4, "Stale.")], ["waste", "stale"])
