"""Work that goes on behind the panes: how it is shown, stopped, and opened when it has ended."""

import threading
from contextlib import asynccontextmanager

import pytest

from casewright.tui.playground import PlaygroundWorkbench
from tests.held_stream import held_stream
from tests.tui.driving import User, piloted, workbench

OLD, NEW = "Be kind.\n\nSay yes.\n", "Be kind.\n\nSay no.\n"


@pytest.fixture
def release(here, server):
    """Two runs, and a model that from then on answers two calls and waits for this."""
    here.apply([{"id": "a", "input": "hi", "checks": [{"type": "contains", "value": "yes"}]}])
    here.model("m", server)
    server.answer = usual = lambda call: call.body["messages"][0]["content"]
    for name, text in (("a", OLD), ("b", NEW)):
        here.run("run", "--prompt", here.write("p.md", text), "--name", name, code=None)
    server.calls.clear()
    event = threading.Event()
    server.answer = lambda call: (len(server.calls) <= 2 or event.wait(60)) and usual(call)
    yield event
    event.set()


async def start_blame(user):
    await user.press("G", "b", "g", "Y")
    await user.sees("that moved")
    user.hammer("ctrl+s")
    await user.sees("calls so far")


@piloted
async def test_a_result_waits_for_someone_who_has_moved_on_and_opens_again(here, release):
    async with workbench(here, "runs") as user:
        await start_blame(user)
        assert "━" not in user.screen.splitlines()[0]
        user.hammer("1")
        await user.sees("1 Cases")
        release.set()
        await user.sees("f5 opens the result")
        await user.sees("● Blame a → b")
        assert user.app.screen is user.app.shell
        for _ in range(2):
            await user.press("f5")
            assert "1 case broken" in user.screen
            await user.press("escape")


@piloted
async def test_ctrl_c_stops_the_calls(here, server, release):
    async with workbench(here, "runs") as user:
        await start_blame(user)
        user.hammer("ctrl+c")
        await user.sees("Unfinished: stopped")
        await user.press("escape", "ctrl+c")
        assert "No work is in progress. ctrl+q quits." in user.told
    assert not release.is_set() and len(server.calls) <= 4


@asynccontextmanager
async def playground(here):
    app = PlaygroundWorkbench(here.project, str(here.root / "system.md"))
    async with app.run_test(size=(80, 24), notifications=True) as pilot:
        await (user := User(app, pilot)).sees("pinned case")
        yield user


@piloted
async def test_ctrl_c_stops_a_stream_and_typing_replaces_what_was_said(here):
    here.apply([{"id": "a", "input": "hi"}])
    here.write("system.md", "Be kind.")
    with held_stream(threading.Event()) as url:
        here.target("m", kind="openai", base_url=url, model="m")
        async with playground(here) as user:
            user.hammer("ctrl+t", *"old", "enter")
            await user.sees("The first")
            await user.press("ctrl+c")
            assert user.app.focused.value == "old"
            await user.type("new")
            assert user.app.focused.value == "new"


@piloted
async def test_the_reply_whose_grade_changed_comes_into_view(here, server):
    checks = {"long": "row", "short": "Sorry"}
    here.apply([{"id": one, "input": one, "checks": [{"type": "contains", "value": checks[one]}]} for one in checks])
    here.write("system.md", "Be kind.\nBe brief.\n")
    here.model("m", server)
    server.answer = lambda call: "row\n" * 30 if call.text == "long" else call.body["messages"][0]["content"] + "!"
    async with playground(here) as user:
        await user.press("ctrl+end")
        await user.type("Sorry")
        assert user.app.screen.text == "Be kind.\nBe brief.\nSorry"
        await user.press("ctrl+r")
        assert "Sorry!" in user.screen and "✓ the edit  passed" in user.screen
