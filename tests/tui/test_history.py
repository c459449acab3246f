"""The history of runs, and of a case, in the workbench."""

from tests.tui.driving import piloted, workbench

WIDE = (160, 60)


@piloted
async def test_a_runs_series_is_plotted_and_can_be_narrowed(demo):
    async with workbench(demo, "runs", WIDE) as user:
        await user.press("escape")
        await user.type("/router-04")
        await user.press("enter", "t")
        await user.sees("Over 10 runs")
        assert "worse -23.3" in user.screen and "●" in user.screen
        await user.press("pagedown")
        await user.sees("Mean latency")
        await user.press("tab", "left")
        await user.sees("There is only one run")


@piloted
async def test_a_cases_detail_says_when_it_began_to_fail(demo):
    async with workbench(demo, "cases", WIDE) as user:
        await user.type("/take PayPal tag:routing")
        await user.press("enter")
        await user.sees("It began to fail in router-10")
