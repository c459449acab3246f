import json

from tests.tui.driving import aside, piloted, workbench

SKILL = "skills/refund-letter/evals"


def stored(here, name):
    return json.loads(here.read(f"{SKILL}/{name}"))


@piloted
async def test_drafts_and_mined_queries_are_accepted_edited_and_dropped(demo):
    cases, queries = stored(demo, "evals.json")["evals"], stored(demo, "eval_queries.json")
    async with workbench(demo, "skills", (140, 40)) as user:
        await user.press("i")
        await user.type("/refund-letter + should")
        await user.press("enter", "a", "x", "u", "x")
        await user.press("e", "ctrl+e")
        await user.type(" please")
        await user.press("ctrl+s", "escape")
        await user.type("/expectation five")
        await user.press("enter", "a")
    first, second = stored(demo, "eval_queries.json")[len(queries) :]
    assert first == {"query": "reply to the boots return, we paid them back this morning", "should_trigger": True}
    assert second["query"].endswith(" please")
    assert not second["should_trigger"]
    assert stored(demo, "evals.json")["evals"][:-1] == cases
    assert stored(demo, "evals.json")["evals"][-1]["assertions"] == [r"re:five\ working\ days"]
    assert "teapot" not in "".join(path.read_text() for path in (demo.root / SKILL).iterdir())
    left = demo.json("skill", "review", "skills/refund-letter", "--history")
    assert [one["kind"] for one in left].count("query") == 1


def test_the_command_line_reviews_too_and_accepts_no_todo(demo):
    review = "skill", "review", "skills/refund-letter"
    key = next(one["key"] for one in demo.json(*review) if one["case"]["source"] == "procedure")
    assert "has a TODO" in demo.run(*review, "--accept", key, code=2).err
    left = demo.json(*review, "--accept", key, "--set", "prompt=Refund 12", "--set", "order=Skill\nWrite")
    assert key not in [one["key"] for one in left]
    assert stored(demo, "evals.json")["evals"][-1]["process"][0]["order"] == ["Skill", "Write"]


@piloted
async def test_a_better_description_shows_in_the_next_trigger_run(demo):
    async with workbench(demo, "skills", (140, 50)) as user:
        await user.type("/refund-letter")
        await user.press("enter")
        await user.sees("Draft a note saying we have repaid the lamp")
        demo.edit("skills/refund-letter/SKILL.md", "returned order.", "returned order, or a note that it is repaid.")
        await user.sees("a note that")
        await user.press("t")
        await user.sees("would make 16 calls")
        await user.press("enter")
        await user.sees("Triggering  refund-letter-trigger")
        assert "repaid the lamp" not in user.screen
        await user.press("r")
        await user.sees("would make 24 calls")
        await user.press("tab", "tab", "1")
        await user.sees("would make 8 calls")
        await user.press("enter")
        await user.sees("The results are on")
    assert len(list(demo.root.glob("runs/refund-letter-with*"))) == 2


@piloted
async def test_the_cursor_skips_no_row(here):
    here.write("a/SKILL.md", "---\nname: b\ndescription: Keeps the books.\n---\n")
    claims = [f"- Does the {word} thing with the books\n" for word in ("first", "second", "third", "fourth", "fifth")]
    here.write("a/evals/expectations.md", "".join([claims[0], *claims]))
    async with workbench(here, "skills", (140, 40)) as user:
        await user.sees("fifth")
        await user.press("j")
        here.edit("a/SKILL.md", "name: b", "name: c")
        await user.sees("is named c")
        assert user.pane.list.current.finding.code == "FM008"
        await user.press("j", "space", "space", "space", "k", "x")
        assert "fourth" in user.pane.list.current.suggestion.text
        await user.press("space", "a")
        assert user.app.screen.query("TextArea").first().text == claims[3][2:-1]


@piloted
async def test_accepting_a_draft_says_what_it_leaves_unchecked(demo):
    async with workbench(demo, "skills", (140, 40)) as user:
        await user.type("/expectation five")
        await user.press("enter", "a")
        assert "checks only" in user.told and "undoes it" in user.told
        await user.press("u", "e", "ctrl+s")
        assert "checks only" in user.told


@piloted
async def test_the_form_and_the_command_agree_on_what_is_an_agent(here):
    here.write("skills/a/SKILL.md", "---\nname: a\ndescription: Keeps the books.\n---\n")
    here.write("skills/a/evals/eval_queries.json", [{"query": "book it", "should_trigger": True}])
    here.program("wrapper", 'print(json.dumps({"output": "YES"}))', output="json")
    async with workbench(here, "skills", (140, 40)) as user:
        await user.sees("Keeps the books")
        await user.press("t")
        await user.sees("would make 1 call")
        await user.press("enter")
        await user.sees("The results are on")
    aside(here.run, "skill", "trigger", "skills/a")
    by_form, by_command = (json.loads(path.read_bytes())["arm"] for path in here.root.glob("runs/*/run.json"))
    assert by_form == by_command
