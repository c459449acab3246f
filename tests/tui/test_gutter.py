"""The coverage gutter and blame in the workbench, on the demo's returns desk."""

import re
import shlex
import sys

from tests.tui.driving import aside, piloted, workbench

PROMPT, WIDE = "returns/prompt.md", (160, 50)


def mark(user, words):
    """What the gutter shows beside these words."""
    return " ".join(re.search(rf"([✓✗?~·][ \d]*)┃ (?:- )?{words}", user.screen)[1].split())


async def go_to(user, words):
    await user.type(f"/{words}")
    await user.press("enter")


async def measure(user):
    await user.press("r")
    await user.sees("this would make")
    await user.press("ctrl+s")


@piloted
async def test_stored_results_show_at_once_with_the_guards_of_the_line(demo):
    before = demo.files()
    async with workbench(demo, "prompts", WIDE) as user:
        await user.sees("Guarded by 3 cases")
        assert [mark(user, one) for one in ("Apologise", "Engraved", "Recall")] == ["✓ 3", "✓ 1", "✗"]
        assert "✓ 10 guarded  ✗ 3 unguarded" in user.screen
        assert "The vase was smashed" in user.screen
        await user.press("!")
        assert "Line 12" in user.screen and "No case got worse without it" in user.screen
        await user.press("j", "enter")
        assert {one.id for one in user.pane.list.rows} == {"desk-broken-mug", "desk-smashed-vase"}
    assert demo.files() == before


@piloted
async def test_an_unguarded_rule_is_guarded_by_drafting_accepting_and_measuring(demo):
    async with workbench(demo, "prompts", WIDE) as user:
        await go_to(user, "recall")
        await user.press("enter")
        await user.sees("if every draft is kept")
        assert "“Max" in user.screen and "--max" not in user.screen
        await user.press("ctrl+s")
        await user.sees("Quick question about the recall")
        await user.press("a", "x")
        await user.sees("1 new case since")
        assert mark(user, "Recall") == "~"
        await measure(user)
        await user.sees("Guarded by 1 case")
        assert [mark(user, one) for one in ("Recall", "Mattress")] == ["✓ 1", "✗"]


@piloted
async def test_edits_to_the_prompt_and_its_cases_are_marked(demo, monkeypatch):
    script = "import sys, pathlib; p = pathlib.Path(sys.argv[1]); p.write_text(p.read_text().replace('30 ', '60 '))"
    monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "-c", script]))
    aside(demo.run, "dataset", "retire", "desk-engraved", "desk-broken-mug", "--why", "a test")
    async with workbench(demo, "prompts", WIDE) as user:
        await user.press("e")
        await user.sees("The prompt was edited since")
        assert [mark(user, one) for one in ("Return window", "Engraved", "Broken")] == ["~", "~", "✓ 1"]
        demo.edit(PROMPT, "Mattress, pillow", "Mattress, duvet")
        await user.sees("duvet")
        assert mark(user, "Mattress") == "~"


@piloted
async def test_any_file_can_be_opened_and_keeps_all_its_text(demo):
    demo.write("mine.md", "<rules>\nBe [bold]brief[/]. Be kind.\n</rules>\n\nAnswer: {{input}}\n")
    async with workbench(demo, "prompts") as user:
        await user.press("O")
        for name in ("system/support.md", "system/routing.md", "skills/refund-letter/SKILL.md"):
            await user.sees(name)
        await user.type("another")
        await user.press("enter")
        await user.type("mine.md")
        await user.press("enter")
        await user.sees("2 instructions, not measured yet")
        assert [mark(user, one) for one in (r"Be \[bold\]brief", "Be kind")] == ["·", "·"]
        assert re.search(r"3 +</rules>.*\n.*4.*\n.*5 +Answer: {{input}}", user.screen)
        (demo.root / "mine.md").unlink()
        await user.sees("open a prompt")
        await user.press("r")
        assert "No prompt is open" in user.told
        await user.press("v")
        await user.sees("OVERFIT")


@piloted
async def test_blame_is_one_key_from_a_comparison(demo):
    async with workbench(demo, "runs", WIDE) as user:
        await user.press("Y")
        assert "This takes two runs" in user.told
        await go_to(user, "desk-")
        await user.press("G", "b", "g")
        await user.sees("desk-before → desk-after")
        await user.sees("Y  blame")
        await user.press("Y")
        await user.sees("4 cases that moved")
        await user.press("ctrl+s")
        await user.sees("3 cases broken and 1 fixed")
        assert re.search(
            r"(?s)Be kind.*broke Two of the mugs arrived broken.  desk-broken-mug"
            r".*chipped.*fixed One of the plates is chipped.  desk-chipped.*no case traced",
            user.screen,
        )
        await user.press("y")
        assert user.app.clipboard == demo.read("returns/edited.md").replace("Be kind", "Apologise")


def test_the_demo_has_one_wrong_key_and_correcting_it_passes_the_case(demo):
    suspect, *others = demo.json("dataset", "suspects")["suspects"]
    assert all(one["chance"] < 0.01 for one in others)
    assert (suspect["case"], suspect["answer"]) == ("desk-refund-wait", "5 working days")
    demo.run("dataset", "correct", "desk-refund-wait")
    assert demo.json("run", "--id", "desk-refund-wait", "--prompt", PROMPT)["passed"] == 1
