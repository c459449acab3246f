"""The playground, as a person uses it."""

import json
import re
import threading

import pytest

from casewright.tui.playground import PlaygroundWorkbench
from tests.held_stream import held_stream
from tests.tui.driving import User, aside, piloted, workbench

WIDE = (160, 50)
PROMPT = "returns/prompt.md"


def stored_edit(here):
    [path] = (here.root / "runs/.playground").glob("*.json")
    return json.loads(path.read_text())


@piloted
async def test_an_edit_is_run_beside_the_file_and_outlives_the_workbench(demo):
    before, runs = demo.read(PROMPT), aside(demo.json, "runs", "ls")
    async with workbench(demo, "prompts", WIDE) as user:
        await user.press("p", *["down"] * 8, "end", "left")
        await user.type(" by drone")
        await user.press("ctrl+r")
        reply = user.app.screen.query_one("TextView").text
        assert re.search(r"with a prepaid label\. +│ +Returns are free, with a prepaid label by drone\.", reply)
        assert "✓ the file  passed" in user.screen
        assert "6 calls" in user.screen
        assert "no evidence" in user.screen
        await user.type("s")
        assert "from before your last edit" in user.screen
        await user.press("ctrl+r")
        assert "3 calls" in user.screen
        user.hammer("!", "ctrl+q")
        await user.settle()
    assert (demo.read(PROMPT), aside(demo.json, "runs", "ls")) == (before, runs)
    async with workbench(demo, "prompts", WIDE) as user:
        await user.press("p")
        assert user.app.screen.text == before.replace("prepaid label", "prepaid label by drones!")


@piloted
async def test_the_file_is_written_only_after_its_diff_and_what_it_held_is_kept(demo):
    async with workbench(demo, "prompts", WIDE) as user:
        await user.press("p")
        await user.type("Mine. ")
        demo.edit(PROMPT, "Returns desk", "Returns counter")
        theirs = demo.read(PROMPT)
        await user.press("ctrl+s")
        assert "- # Returns counter" in user.screen
        await user.press("escape")
        assert demo.read(PROMPT) == theirs
        await user.press("ctrl+s", "enter")
    assert demo.read(PROMPT).startswith("Mine. # Returns desk")
    assert [one.read_text() for one in (demo.root / "runs/.playground").glob("replaced-*")] == [theirs]


@piloted
async def test_a_conversation_with_tools_is_kept_as_a_case_and_pinned(demo):
    async with workbench(demo, "prompts", WIDE) as user:
        await user.press("p", "f3")
        await user.type("helpdesk")
        await user.press("enter", "ctrl+t")
        for words in ("Cancel my order", "It is order 7"):
            await user.type(words)
            await user.press("enter")
        assert "Order 7 is cancelled." in user.screen
        assert "▸ cancel_order" in user.screen
        await user.press("ctrl+k")
        assert "4 pinned cases" in user.screen
        case = demo.dataset.case(stored_edit(demo)["pins"][0])
        assert (case.input, [one.user for one in case.turns]) == ("Cancel my order", ["It is order 7"])
        await user.press("ctrl+k")
        assert f"Edit {case.id}" in user.screen


@piloted
async def test_the_gate_makes_a_suite_after_a_forecast(demo):
    async with workbench(demo, "prompts", WIDE) as user:
        await user.press("p", "ctrl+l")
        assert "Make the edit first" in user.told
        await user.type("Be brief. ")
        await user.press("ctrl+l")
        assert "The suite returns is made first" in user.screen
        assert not (demo.root / "prompts/returns").exists()
        await user.type("Brevity helps")
        await user.press("enter")
        await user.sees("returns · scores by round")
    rows = demo.rows("prompts/returns/registry.jsonl")
    assert [(one["version"], one.get("hypothesis")) for one in rows][1:] == [("v1", "Brevity helps")]
    assert demo.read("prompts/returns/prompts/v1.md") == "Be brief. " + demo.read(PROMPT)


@piloted
async def test_a_suite_offers_only_its_train_cases(demo):
    train = {one["name"] for one in demo.yaml("prompts/routing/suite.yaml")["cases"] if one["split"] == "train"}
    async with workbench(demo, "prompts", WIDE) as user:
        await user.press("v", "p", "f4")
        assert {case for _, case in user.app.screen._options} == train


@piloted
async def test_delivering_shows_what_the_file_gains(demo):
    demo.write("system/routing.md", "An older prompt.\n")
    async with workbench(demo, "prompts", WIDE) as user:
        await user.press("v", "D")
        assert "from system/routing.md to v" in user.screen
        assert "An older prompt." in user.screen


@piloted
async def test_an_edit_is_kept_without_a_target_and_beside_another_windows(here):
    here.write("system.md", "Be \x1b kind.")
    async with workbench(here, "prompts") as user:
        await user.press("p", "enter")
        await user.type("system.md")
        await user.press("enter")
        await user.type("Do ")
        [path] = (here.root / "runs/.playground").glob("*.json")
        here.write(path, {"version": 1, "text": "From elsewhere"})
        await user.type("it. ")
        await user.press("escape")
    assert stored_edit(here)["text"] == "Do it. Be \x1b kind."
    assert [one.read_text() for one in path.parent.glob("replaced-*")] == ["From elsewhere"]


@piloted
async def test_an_editor_without_an_edit_follows_the_file_and_a_reset_can_be_undone(demo):
    async with workbench(demo, "prompts") as user:
        await user.press("p")
        demo.edit(PROMPT, "Returns desk", "Returns counter")
        await user.press("ctrl+r")
        assert (user.app.screen.text, stored_edit(demo).get("text")) == (demo.read(PROMPT), None)
        await user.type("Mine")
        await user.press("f8")
        assert user.app.screen.text == demo.read(PROMPT)
        await user.press("ctrl+z")
        assert stored_edit(demo)["text"].count("Mine") == 1


@pytest.mark.parametrize("ending", ["whole", "stopped"])
@piloted
async def test_a_reply_shows_before_it_has_ended(here, ending):
    here.apply([{"id": "a", "input": "hi", "checks": [{"type": "contains", "value": "half"}]}])
    here.write("system.md", "Be kind.")
    with held_stream(release := threading.Event()) as url:
        here.target("m", kind="openai", base_url=url, model="m")
        app = PlaygroundWorkbench(here.project, str(here.root / "system.md"))
        async with app.run_test(size=WIDE, notifications=True) as pilot:
            user = User(app, pilot)
            await user.sees("1 pinned case")
            user.hammer("ctrl+r")
            await user.sees("The first")
            assert "passed" not in user.screen
            if ending == "whole":
                release.set()
                await user.sees("✓ the file  passed")
                assert "The first half, and the rest." in user.screen
            else:
                await user.press("escape")
                assert "Unfinished: stopped" in user.screen
                assert "passed" not in user.screen
