"""Keys that arrive at once do what they do when each is given time."""

import asyncio
import json
import random
import re
import shutil
import string
import sys
import threading
from collections.abc import Callable
from contextlib import contextmanager
from typing import NamedTuple

import pytest
from textual import events

from casewright.tui import keyboard
from casewright.tui.work import BackgroundTask
from tests.prompts.conftest import sentence
from tests.support import Workspace, picked
from tests.terminal import Terminal
from tests.tui.driving import aside, imported, piloted, ran, workbench

SEEDS = range(2)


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


def listed(here):
    here.apply([{"id": f"{name}{n}", "class": name, "input": f"{name} {n}"} for name in "abc" for n in range(4)])


def curated(here):
    kept = (here.dataset.case(one.id) for one in here.dataset.entries())
    return sorted((one.input, one.status, one.tags, str(one.source and one.source.anchor)) for one in kept), cases(here)


def samples(here):
    return {path.name: json.loads(path.read_text())["ids"] for path in here.root.glob("samples/*.json")}


def two_runs(here):
    to_grade(here)
    ran(here, "second")


def runs(here):
    return [picked(one, "run", "note", "labels") for one in here.json("runs", "ls")], here.read("casewright.toml")


def preferred(here):
    files = sorted(here.root.glob("runs/*/choices.jsonl"))
    return [picked(row, "attempts", "winner") for path in files for row in here.rows(path)]


def differing(here):
    to_grade(here)
    here.edit("echo.py", "return input", "return input.upper()")
    ran(here, "second")


def disputed(here, server):
    here.apply([{"id": f"case{n}", "input": f"question {n}", "rubric": ["is kind"]} for n in range(4)])
    server.answer = lambda _: json.dumps({"r1": {"reason": "Curt.", "verdict": "fail"}})
    here.function("echo", "return input")
    here.model("judge", server)
    aside(here.run, "run", "--target", "echo", "--judge", "judge", "--name", "first")
    for n in range(4):
        here.run("runs", "grade", "first", f"case{n}", "--rubric", "r1=pass")


def prompted(here):
    here.apply([{"id": f"c{n}", "input": sentence(n), "expected": "yes"} for n in range(12)])
    here.function("echo", "return input")
    here.write("system.md", "Be kind.\n")


def edits(here):
    kept = [json.loads(path.read_text()) for path in here.root.glob("runs/.playground/*.json")]
    return here.read("system.md"), [(one.get("text"), one.get("pins")) for one in kept]


def suites(here):
    return {path.parent.name: here.yaml(path)["cases"] for path in here.root.glob("prompts/*/suite.yaml")}


def spelt(text):
    return " ".join(text)


class Scene(NamedTuple):
    pane: str
    prepare: Callable
    stored: Callable
    first: str
    phrases: list[str]
    """What the rest is drawn from. NAME stands for a word that no other phrase has."""
    count: int = 9


NOTE = "c a p t tab f x enter"
GRADING = [*"pfaxujk]", NOTE, "c p escape", "/ 3 enter", "escape", "Q a l l enter"]
CURATING = [*"xujG", "space", "# NAME enter", "e ctrl+e x ctrl+s", "n NAME ctrl+s", "c x enter", "/ b enter x escape"]
SAMPLING = ["d ctrl+s NAME enter", "N ctrl+u 5 enter", "% ctrl+u a = 3 enter", "/ b enter ctrl+s NAME enter escape"]
WRITING = [*"jku", "n NAME ctrl+s", "/ 3 enter n NAME ctrl+s e ctrl+e x ctrl+s", "escape v"]
PLAYING = ["NAME", "enter", "backspace", "up", "x ctrl+s enter", "f4 down enter", "f8", "escape p"]
SUITE = f"n ctrl+u NAME tab tab tab ctrl+u {spelt('system.md')} enter"
SCENES = {
    "grade": Scene("grade", to_grade, grades, NOTE, GRADING),
    "drift": Scene("drift", drifted, cases, "a a", [*"aaxujk", "space", "/ 5 enter a escape", "1 2"]),
    "traces": Scene("traces", traced, grades, NOTE, [*"pfujk", NOTE, "p k f u", "c f escape", "M M"]),
    "drafts": Scene("cases", drafted, cases, "I a", [*"axsu", "e ctrl+e a x ctrl+s", "escape I"]),
    "cases": Scene("cases", listed, curated, "x # NAME enter", CURATING, 6),
    "document": Scene("cases", drifted, curated, "v j n NAME ctrl+s", WRITING, 4),
    "sample": Scene("sample", listed, samples, "N 4 enter ctrl+s NAME enter", SAMPLING, 3),
    "runs": Scene("runs", two_runs, runs, "f2 NAME enter", [*"jk", "c NAME enter", "f2 NAME enter", "1 4"], 5),
    "pairs": Scene("runs", differing, preferred, "j b k B <", [*"<>=[", "escape B"], 6),
    "disputes": Scene("runs", disputed, grades, "Q f", [*"ffpjk", "escape Q"], 6),
    "prompts": Scene("prompts", prompted, suites, SUITE, ["v v", "1 6", "t x escape", "O enter"], 3),
    "playground": Scene("prompts", prompted, edits, f"p enter {spelt('system.md')} enter NAME", PLAYING, 6),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", SCENES)
@piloted
async def test_keys_typed_at_once_store_what_they_store_when_typed_slowly(here, server, tmp_path_factory, name, seed):
    pane, prepare, stored, first, phrases, count = SCENES[name]
    prepare(here, *[server] if prepare in (drafted, disputed) else [])
    words = iter(string.ascii_lowercase)
    keys = " ".join([first, *random.Random(f"{name} {seed}").choices(phrases, k=count)])
    keys = [" " if key == "space" else key for key in re.sub("NAME", lambda _: f"z {next(words)}", keys).split()]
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


@piloted
async def test_a_burst_of_steps_paints_only_where_it_ends(here, monkeypatch):
    here.apply([{"id": f"c{n:03}", "input": f"question {n}"} for n in range(200)])
    async with workbench(here, "cases") as user:
        rows, painted = user.pane.list, set()
        draw = rows.render_line
        monkeypatch.setattr(rows, "render_line", lambda y: painted.add(rows.cursor) or draw(y))
        await user.type("j" * 100)
        assert "101 of 200" in user.screen
    assert {place for place in painted if place > keyboard.MOST_AT_ONCE} == {100}


def test_a_burst_in_a_terminal_with_an_escape_in_it_is_stored_before_quitting(here):
    to_grade(here)
    with Terminal([sys.executable, "-m", "casewright"], here.root) as terminal:
        terminal.until("1 of 6")
        terminal.type("5cjunk\x1b\x1bchello\tover-refusal\rfpq")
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
