"""The Traces pane over weeks of traffic."""

import json

from casewright.files.project import cache_folder
from tests.tui.driving import piloted, workbench


def test_a_release_of_the_demo_makes_one_failure_worse(demo):
    def changes(mode, by):
        return [one["period"] for one in demo.json("traces", "trend", mode, "--by", by)["changes"]]

    assert changes("false cancellation", "release") == ["2.4"]
    assert changes("false cancellation", "day") == ["2026-03-17"]
    assert changes("needless question", "day") == []


@piloted
async def test_a_mode_has_its_sparkline_its_trend_and_its_traces(demo):
    async with workbench(demo, "traces") as user:
        await user.press("M")
        await user.sees("▲ to 27%")
        await user.sees("starting with 2026-03-17")
        await user.press("t", "tab", "left")
        await user.sees("starting with 2.4")
        await user.press("enter")
        await user.sees("by release")
        await user.press("enter")
        await user.sees("all batches · false cancellation")
        await user.sees("false cancellation (check)")
        assert len(user.pane.list.rows) == 43


@piloted
async def test_metadata_like_traces_and_leaving_a_trace(demo):
    said = [{"role": "user", "content": "Where is order 7?"}, {"role": "assistant", "content": "Here."}]
    demo.write("new.jsonl", json.dumps({"id": "a", "messages": said, "about": {"plan": "word " * 40 + "[b]end"}}))
    async with workbench(demo, "traces") as user:
        await user.press("i")
        await user.type("new.jsonl")
        await user.sees("No time is recorded for 1 trace")
        assert "Here." in user.screen
        assert [one.name for one in (demo.root / "traces").glob("[!.]*")] == ["production"]
        await user.press("enter")
        await user.sees("Added 1 trace")
        await user.press("escape", "m")
        await user.sees("[b]end")
        await user.press("escape", "~")
        await user.sees("like a")
        await user.sees("1 of 10")
        assert (user.pane.list.current.run.name, user.pane.list.current.request) == ("production", "Where is order 7?")
        await user.press("enter")
        assert user.pane.view.has_focus
        await user.press("escape")
        assert user.pane.list.has_focus
        assert "like a" in user.screen


@piloted
async def test_a_case_is_shown_before_it_is_added(demo):
    async with workbench(demo, "traces") as user:
        await user.press("n")
        await user.sees("user: Where is order 7?")
        await user.press("escape")
        assert not demo.dataset.find("production-chat-01")
        await user.press("n", "enter")
    assert demo.dataset.find("production-chat-01")


@piloted
async def test_the_import_form_names_the_fields_of_an_unknown_log(demo):
    demo.write("own.jsonl", json.dumps({"asked": "Write to ann@example.com", "told": "Sent."}))
    async with workbench(demo, "traces") as user:
        await user.press("i")
        await user.type("own.jsonl")
        await user.sees("Fields: asked, told")
        await user.press("tab", "tab", "tab")
        await user.type("asked")
        await user.sees("Write to [email-")
    assert [path for path in cache_folder().rglob("preview*") if path.is_file()] == []
