"""The playground, as a person uses it."""

import json
import re
import shlex
import sys
import threading

import pytest

from casewright.tui.playground import PlaygroundWorkbench
from tests.held_stream import held_stream
from tests.model_server import completion
from tests.tui.driving import User, aside, piloted, workbench

WIDE = (160, 50)
PROMPT = "returns/prompt.md"
SHOP = """
import os, time

class Shop:
    def quick(self):
        return "the first result"

    def slow(self):
        while not os.path.exists({go!r}):
            time.sleep(0.01)
"""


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
        assert "the file ✓ ✓ ✓  the edit ✓ ✓ ✓" in user.screen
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
        assert "in the same lines" in user.told
        assert "in the same lines" in aside(lambda: demo.run("prompt", "preview", PROMPT, code=2)).err
        await user.press("f8", "ctrl+z", "ctrl+s")
        assert "- # Returns counter" in user.screen
        await user.press("escape")
        assert demo.read(PROMPT) == theirs
        await user.press("ctrl+s", "enter")
    assert demo.read(PROMPT).startswith("Mine. # Returns desk")
    aside_texts = {one.read_text() for one in (demo.root / "runs/.playground").glob("replaced-*")}
    assert aside_texts == {theirs, demo.read(PROMPT)}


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
        await user.press("ctrl+k", "enter")
        assert "4 pinned cases" in user.screen
        case = demo.dataset.case(stored_edit(demo)["pins"][0])
        assert (case.input, [one.user for one in case.turns]) == ("Cancel my order", ["It is order 7"])
        assert ("called", "cancel_order") in [(one.type, one.value) for one in case.checks]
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
    demo.write("system/routing.md", before := demo.read("prompts/routing/prompts/v0.md"))
    async with workbench(demo, "prompts", WIDE) as user:
        await user.press("v", "D")
        assert "from system/routing.md to v" in user.screen
        gained = set(demo.read("prompts/routing/prompts/v1.md").split("\n")) - set(before.split("\n"))
        assert f"+ {min(gained)[:40]}" in user.screen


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


@piloted
async def test_the_first_case_of_a_project_comes_from_a_conversation(here):
    here.function("f", "return 'Paris' if 'short' in prompt else 'It is a city called Lyon, I think.'")
    here.write("system.md", "Be kind.")
    async with PlaygroundWorkbench(here.project, str(here.root / "system.md")).run_test(size=WIDE) as pilot:
        user = User(pilot.app, pilot)
        await user.sees("No case is pinned")
        await user.press("ctrl+t")
        await user.type("Capital of France?")
        await user.press("enter", "ctrl+k", "enter")
        assert "A case needs something to grade it by" in user.screen
        await user.type("Paris")
        await user.press("enter", "escape")
        await user.type("Be short. ")
        await user.press("ctrl+r")
        assert re.search("✗ the file  failed .*✓ the edit  passed", user.screen)
        await user.press("ctrl+t", "ctrl+t")
        assert user.app.focused.value == "Capital of France?"
        await user.type("And its largest city?")
        await user.press("enter", "ctrl+k", "enter")
    kept = here.dataset.case(stored_edit(here)["pins"][0])
    assert (kept.expected, [one.type for one in kept.checks]) == ("Paris", ["equals"])
    assert kept.input == "And its largest city?"


@piloted
async def test_an_edit_is_carried_onto_a_changed_file_and_outlives_the_file(demo):
    async with workbench(demo, "prompts", WIDE) as user:
        await user.press("p")
        await user.type("Mine. ")
        assert "has changed since" not in user.screen
    demo.edit(PROMPT, "30 days", "60 days")
    assert "has changed since this edit" in aside(demo.run, "prompt", "preview", PROMPT, "--dry-run").err
    async with workbench(demo, "prompts", WIDE) as user:
        await user.press("p")
        assert "has changed since this edit" in user.told
        assert user.app.screen.text == "Mine. " + demo.read(PROMPT)
        demo.edit(PROMPT, "prepaid label", "drone")
        await user.press("ctrl+r")
        assert user.app.screen.text == "Mine. " + demo.read(PROMPT)
        assert "the file ✗ ✓ ✓  the edit ✗ ✓ ✓" in user.screen
        assert "from before your last edit" not in user.screen
        (demo.root / PROMPT).unlink()
        await user.type("Still. ")
        await user.press("ctrl+r")
        assert "its edit is kept" in user.screen
    assert stored_edit(demo)["text"].count("Still. ") == stored_edit(demo)["text"].count("Mine. ") == 1


@piloted
async def test_what_an_editor_saved_before_it_failed_is_kept(demo, monkeypatch):
    demo.write("editor.py", "import sys\nopen(sys.argv[1], 'w').write('Saved')\nsys.exit(1)")
    monkeypatch.setenv("VISUAL", shlex.join([sys.executable, str(demo.root / "editor.py")]))
    async with workbench(demo, "prompts", WIDE) as user:
        await user.press("p", "ctrl+o")
        assert user.app.screen.text == demo.read(PROMPT)
        demo.edit("editor.py", "'Saved')\nsys.exit(1)", "'Done')")
        await user.press("ctrl+o")
    assert stored_edit(demo)["text"] == "Done"
    assert [one.read_text() for one in (demo.root / "runs/.playground").glob("editing-*")] == ["Saved"]


@piloted
async def test_a_tools_result_shows_while_the_next_tool_is_at_work(here, server):
    here.write("system.md", "Be kind.")
    here.write("shop.py", SHOP.format(go=str(here.root / "go")))
    here.write("casewright.toml", '[tools.shop]\nkind = "python"\nobject = "shop:Shop"\n')
    here.model("m", server, tools=["shop"])
    calls = [{"id": name, "function": {"name": name, "arguments": "{}"}} for name in ("quick", "slow")]
    server.answer = lambda call: "Both done" if server.calls[1:] else completion(None, tool_calls=calls)
    async with PlaygroundWorkbench(here.project, str(here.root / "system.md")).run_test(size=WIDE) as pilot:
        user = User(pilot.app, pilot)
        await user.sees("No case is pinned")
        user.hammer("ctrl+t", "a", "enter")
        try:
            await user.sees("→ the first result")
        finally:
            here.write("go", "")
        await user.sees("Both done")


@piloted
async def test_a_skills_programs_run_only_while_they_are_trusted(demo):
    demo.write("skills/refund-letter/scripts/total.py", "print(1)")
    skill = demo.root / "skills/refund-letter/SKILL.md"
    async with PlaygroundWorkbench(demo.project, str(skill)).run_test(size=WIDE) as pilot:
        user = User(pilot.app, pilot)
        await user.sees("3 pinned cases")
        await user.press("ctrl+r")
        assert "would run a skill's own programs" in user.screen
        await user.press("f3", "down", "down", "right", "enter", "ctrl+r")
        assert "✓ the file  passed" in user.screen
    assert "trust" not in stored_edit(demo)["settings"]


@pytest.mark.parametrize(("size", "rows_said"), [((80, 24), 13), (WIDE, 24)])
@piloted
async def test_a_long_reply_leaves_the_pinned_cases_in_view_and_no_row_unused(here, size, rows_said):
    here.function("f", "return 'Kettles are good. ' * 200")
    here.write("system.md", "Be kind.")
    async with PlaygroundWorkbench(here.project, str(here.root / "system.md")).run_test(size=size) as pilot:
        user = User(pilot.app, pilot)
        await user.sees("No case is pinned")
        await user.press("ctrl+t", "x", "enter")
        await user.sees("Kettles")
        rows = user.screen.splitlines()
        assert "No case is pinned" in user.screen and "Type a new input" in rows[-2]
        assert sum("good" in row for row in rows) >= rows_said - 1
