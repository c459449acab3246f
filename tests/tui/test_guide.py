import pytest

from tests.tui.driving import imported, piloted, workbench

CAPITALS = "question,answer\nFrance?,Paris\nPeru?,Lima\n"


@pytest.fixture(autouse=True)
def provider(server, monkeypatch):
    server.answer = lambda call: "Paris"
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)


@piloted
async def test_an_empty_project_is_led_to_a_graded_run_across_two_visits(here):
    here.write("capitals.csv", CAPITALS)
    async with workbench(here, guided=True) as user:
        await user.type("absent.csv")
        await user.press("enter")
        await user.sees("no such file")
        await user.press("down", "enter")
        await user.sees("equals the expected answer")
        await user.press("enter", "escape")
    async with workbench(here, guided=True) as user:
        await user.sees("Step 3 of 5")
        await user.type("openai/small")
        await user.press("enter", "enter")
        await user.sees("Reply:    Paris")
        await user.press("enter")
        await user.sees("Next, press")
        assert type(user.pane).__name__ == "RunsPane"
    assert [(run["passed"], run["failed"]) for run in here.json("runs", "ls")] == [(1, 1)]
    async with workbench(here, guided=True) as user:
        assert "Step" not in user.screen


@piloted
async def test_cases_that_came_another_way_get_the_guide_only_on_request(here):
    imported(here, "capitals.csv", CAPITALS)
    async with workbench(here, guided=True) as user:
        assert "Step" not in user.screen
        await user.press("W")
        await user.sees("What should answer the cases?")


@piloted
async def test_a_form_takes_a_model_that_is_in_no_settings(here, server):
    imported(here, "capitals.csv", CAPITALS, check="equals")
    async with workbench(here, "runs") as user:
        await user.press("n")
        await user.type("alone")
        await user.press("enter")
        await user.type("openai/small")
        await user.press("enter")
        await user.sees("‹ openai/small ›")
        await user.type("openai/larger")
        await user.press("backspace")
        await user.sees("2 calls to the target")
        await user.press("enter")
    assert {call.body["model"] for call in server.calls} == {"large"}
