import sys

from tests.tui.driving import piloted, workbench

PROPOSED = "suites/shipping/tasks/review-new-limit/task.toml"


@piloted
async def test_a_task_is_approved_prepared_verified_and_run(demo):
    before = demo.read(PROPOSED)
    async with workbench(demo, "tasks", (140, 40)) as user:
        await user.press("G", "P")
        assert "never prepared" in user.told
        await user.press("a", "u")
        assert demo.read(PROPOSED) == before
        await user.press("a", "P", "enter")
        await user.sees("Prepared and verified")
        demo.git("-C", "prepared-review-new-limit", "fetch", "-q", "../shop-code", "main:main")
        await user.press("V", "enter")
        await user.sees("Not time-safe")
        await user.press("space", "r")
        await user.sees("would make 6 calls")
        await user.press("enter")
        await user.sees("Trials wait to be graded")
    assert demo.read(PROPOSED) == before.replace('"proposed"', '"approved"')
    [run] = demo.root.glob("runs/shipping-candidate-*")
    assert [row["case"] for row in demo.rows(f"{run}/trials.jsonl")] == ["review-new-limit"] * 3


@piloted
async def test_grading_the_criteria_gives_the_verdict(demo):
    async with workbench(demo, "tasks", (140, 40)) as user:
        await user.sees("No verdict until")
        await user.press("enter")
        await user.sees("total >= FREE_FROM")
        await user.press("a", "a", "a", "8")
        await user.sees("3/3")
        assert "No verdict until" not in user.screen


@piloted
async def test_an_empty_pane_offers_to_propose(here):
    here.git("init", "-q")
    for message in ("First", "Second"):
        here.git("commit", "-q", "--allow-empty", "-m", message)
    async with workbench(here, "tasks") as user:
        await user.sees("propose one from a commit")
        await user.press("n", "enter")
        await user.sees("? proposed")
    assert here.json("task", "ls")[0]["tasks"][0]["name"].startswith("second-")


@piloted
async def test_a_slip_in_the_editor_can_be_mended_from_the_unreadable_suites_row(demo, monkeypatch):
    editor = """
        import pathlib, sys
        text = (path := pathlib.Path(sys.argv[1])).read_text()
        path.write_text(text.removesuffix("[") if text.endswith("[") else text + "[")
    """
    monkeypatch.setenv("VISUAL", f"{sys.executable} {demo.write('editor.py', editor)}")
    async with workbench(demo, "tasks") as user:
        await user.press("j", "e")
        await user.sees("edit that file")
        await user.press("e")
        await user.sees("2 tasks")
