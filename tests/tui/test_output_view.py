"""Outputs are shown as what they are."""

import os
import re

from tests.support import wait_for
from tests.tui.driving import piloted, ran, workbench


@piloted
async def test_tool_calls_unfold_and_one_key_shows_the_raw_text(here):
    here.apply([{"id": "a", "input": "q"}])
    reply = {"output": "**bold**", "tool_calls": [{"name": "find", "input": {"pad": "x" * 60, "last": 1}}]}
    here.program("echo", f"print(json.dumps({reply}))", output="json")
    ran(here)
    async with workbench(here, "grade") as user:
        assert [text in user.screen for text in ("▸ find", "last", "**bold**")] == [True, False, False]
        await user.press("z")
        assert '"last": 1' in user.screen
        await user.press("z", "v")
        assert "**bold**" in user.screen


@piloted
async def test_zooming_keeps_the_place_in_an_output_and_grades_nothing_unseen(here):
    here.apply([{"id": "a", "input": "q", "rubric": ["is kind"]}])
    here.program("echo", "for n in range(400): print(f'line{n}', 'word ' * 12)")
    ran(here)
    async with workbench(here, "grade") as user:
        await user.press("tab", "g")
        await user.type("j" * 82)
        for key in "++":
            assert re.search(r"line\d+", user.screen)[0] == "line40"
            await user.press(key)
        await user.press("+", "p")
        assert "is kind" in user.screen
        assert [row for row in here.json("dataset", "log") if row["type"] == "note"] == []


@piloted
async def test_a_long_list_has_a_scrollbar_and_keeps_its_cursor_in_view(here):
    here.apply([{"id": f"c{n:03}", "input": "q"} for n in range(200)])
    async with workbench(here, size=(120, 24)) as user:
        await user.press("G")
        assert ("▌ " in user.screen, "c198" in user.screen, user.pane.list.show_vertical_scrollbar) == (True,) * 3
        await user.type("/c01")
        assert ("c010" in user.screen, "c019" in user.screen) == (True, True)
        assert not user.pane.list.show_vertical_scrollbar


@piloted
async def test_media_opens_in_the_viewer_unless_it_could_be_a_program(here, monkeypatch):
    for name in ("xdg-open", "open"):
        here.write(f"bin/{name}", f'#!/bin/sh\necho "$1" > {here.root}/opened\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{here.root}/bin{os.pathsep}{os.environ['PATH']}")
    here.write("a.png", b"png"), here.write("b.desktop", b"x")
    parts = {"a": {"image": "a.png"}, "b": {"image": "b.desktop", "mimeType": "image/png"}}
    here.apply([{"id": key, "input": ["see", part]} for key, part in parts.items()])
    async with workbench(here) as user:
        assert "▣ image a.png" in user.screen
        await user.press("m", "j", "m")
        assert "not a kind of file" in user.told
    wait_for(lambda: (here.root / "opened").exists() and here.read("opened") == f"{here.root}/a.png\n")


@piloted
async def test_a_click_unfolds_a_call_and_found_words_are_marked(demo):
    async with workbench(demo, "grade") as user:
        await user.press("O", *"helpdesk", "enter")
        for mark in "▾▸":
            await user.pilot.click(offset=(10, 4))
            await user.sees(f"{mark} find_order")
        await user.press("ctrl+f", *"ORDER", "enter")
        drawn = [part for strip in user.app.screen._compositor.render_strips() for part in strip]
        assert {part.text for part in drawn if part.style and part.style.reverse} >= {"order", "Order"}
