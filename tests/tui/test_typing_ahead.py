"""Keys that arrive at once do what they do when each is given time."""

import asyncio
import json
import random
import shutil
import sys
import threading
from contextlib import contextmanager

import pytest
from textual import events

from casewright.tui import keyboard
from casewright.tui.work import BackgroundTask
from tests.support import Workspace, picked
from tests.terminal import Terminal
from tests.tui.driving import aside, imported, piloted, ran, workbench

SEEDS = range(2)
PHRASES = 9


def to_grade(here):
    here.apply([{"id": f"case{n}", "input": f"question {n}", "rubric": ["is kind", "is brief"]} for n in range(6)])
    ran(here)


def grades(here):
    return [
        (*picked(one, "outcome", "comment", "modes"), [line["person"] for line in one["lines"]])
        for one in here.trials("first")
    ]


def drifted(here, sections=8):
    imported(here, "spec.md", "".join(f"## Rule {n}\nRule {n} takes five days.\n\n" for n in range(sections)), level=2)
    here.write("spec.md", here.read("spec.md").replace("five", "seven"))


def cases(here):
    return sorted((one.input, one.status) for one in here.dataset.entries()), len(here.dataset.revisions())


def traced(here):
    said = [{"role": "user", "content": "Where is it?"}, {"role": "assistant", "content": "Here."}]
    rows = (json.dumps({"id": f"t{n}", "messages": said}) for n in range(5))
    aside(here.run, "traces", "import", here.write("live.jsonl", "\n".join(rows)), "--name", "first")


def drafted(here, server):
    inputs = ["A late parcel", "Broken glass inside", "Wrong colour sent", "Charged twice", "No invoice came"]
    server.answer = lambda _: json.dumps({"cases": [{"input": one, "rubric": ["Makes amends."]} for one in inputs]})
    here.model("writer", server, retries=0)
    here.apply([{"id": "old", "input": "Hello", "expected": "x"}])
    here.write("policy.md", "Make amends.")
    aside(here.run, "dataset", "draft", "policy.md", "--with", "writer", "--count", len(inputs))


NOTE = "c a p t tab f x enter"
SCENES = {
    "grade": ("grade", grades, [NOTE], [*"pfaxujk]", NOTE, "c p escape", "/ 3 enter", "escape", "Q a l l enter"]),
    "drift": ("drift", cases, ["a a"], [*"aaxujk", "space", "/ 5 enter a escape", "1 2"]),
    "traces": ("traces", grades, [NOTE], [*"pfujk", NOTE, "p k f u", "c f escape", "M M"]),
    "drafts": ("cases", cases, ["I a"], [*"axsu", "e ctrl+e a x ctrl+s", "escape I"]),
}
"""The pane, what is stored, the first keys, and the phrases that the rest is drawn from."""


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("scene", SCENES)
@piloted
async def test_keys_typed_at_once_store_what_they_store_when_typed_slowly(here, server, tmp_path_factory, scene, seed):
    {"grade": to_grade, "drift": drifted, "traces": traced, "drafts": lambda here: drafted(here, server)}[scene](here)
    pane, stored, first, phrases = SCENES[scene]
    keys = " ".join([*first, *random.Random(f"{scene} {seed}").choices(phrases, k=PHRASES)]).split()
    keys = [" " if key == "space" else key for key in keys]
    before = stored(here)
    twin = Workspace(shutil.copytree(here.root, tmp_path_factory.mktemp("twin").resolve() / "project"))
    async with workbench(here, pane) as user:
        await user.press(*keys)
    async with workbench(twin, pane) as user:
        await user.type(keys)
    assert before != stored(here) == stored(twin), keys


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """On a busy machine any work may be slow."""
    monkeypatch.setattr(keyboard, "SECONDS_UNTIL_SLOW", 60)


@piloted
async def test_three_quick_accepts_accept_three(here):
    drifted(here, 3)
    async with workbench(here, "drift") as user:
        await user.type("aaa")
    assert here.json("dataset", "drift")["clean"]


@piloted
async def test_a_comment_after_the_last_line_is_on_the_trial_just_graded_until_the_user_moves(here):
    to_grade(here)
    async with workbench(here, "grade") as user:
        await user.type("pfc")
        assert "Comment on case0, which you just graded" in user.screen
        await user.type([*"curt", "enter", *"jcnext", "enter", "f"])
    assert grades(here)[:2] == [("failed", "curt", [], ["pass", "fail"]), ("failed", "next", [], [None, "fail"])]


@piloted
async def test_pasted_text_takes_its_turn_keeps_its_lines_and_is_never_read_as_keys(here):
    to_grade(here)
    async with workbench(here, "grade") as user:
        user.app.post_message(events.Paste("aaa"))
        user.hammer("c")
        user.app.post_message(events.Paste("two\nlines"))
        await user.type(["enter", "f"])
    assert grades(here)[0] == ("failed", "two lines", [], ["fail", None])


def test_a_burst_in_a_terminal_with_an_escape_in_it_is_stored_before_quitting(here):
    to_grade(here)
    with Terminal([sys.executable, "-m", "casewright"], here.root) as terminal:
        terminal.until("1 of 6")
        terminal.type("5cjunk\x1bchello\tover-refusal\rfpq")
        assert terminal.exit_code() == 0
    assert grades(here)[0] == ("failed", "hello", ["over-refusal"], ["fail", "pass"])


@contextmanager
def stuck(user, monkeypatch, start):
    """`x` starts work that lasts as long as the block."""
    over = threading.Event()
    monkeypatch.setattr(user.pane, "action_void", lambda: start(over.wait))
    try:
        user.hammer("x")
        yield
    finally:
        over.set()


@piloted
async def test_a_job_in_the_background_holds_no_key(here, monkeypatch):
    to_grade(here)
    async with workbench(here, "grade") as user:
        work = user.app.session.work
        with stuck(user, monkeypatch, lambda wait: work.background(BackgroundTask("Run", 1, 9), wait, bool)):
            user.hammer("c")
            await user.sees("Comment on case0")


@piloted
async def test_slow_work_holds_keys_until_ctrl_c_drops_them_and_lets_the_user_leave_or_quit(here, monkeypatch):
    to_grade(here)
    monkeypatch.setattr(keyboard, "SECONDS_UNTIL_SLOW", 0)
    async with workbench(here, "grade") as user:
        pane = user.pane
        with stuck(user, monkeypatch, lambda wait: pane.read("slow", wait, bool)):
            user.hammer("u", "a")
            await user.sees("Your keys are waiting")
            user.hammer("ctrl+c")
            await user.sees("Dropped the keys that were waiting: 2")
            user.hammer("x", "3")
            await user.sees("Strata")
        await user.press("5")
        with stuck(user, monkeypatch, lambda wait: pane.read("slow", wait, bool)):
            user.hammer("u", "ctrl+q")
            async with asyncio.timeout(30):
                while user.app.return_code is None:
                    await asyncio.sleep(0.01)
    assert {one[0] for one in grades(here)} == {"ungraded"}
