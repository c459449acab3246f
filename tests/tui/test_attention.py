"""What needs attention, from the command and at the workbench's opening; and the panes that stay out of the way."""

import re

import pytest

import casewright
from casewright.operations import status
from tests.support import picked
from tests.tui.driving import piloted, workbench


def two_runs(here, broken):
    checks = [{"type": "equals"}]
    here.apply([{"id": f"c{n:02}", "input": str(n), "expected": "yes", "checks": checks} for n in range(20)])
    here.function("bot", "return 'no' if int(input) < prompt.count('x') else 'yes'")
    for name, failing in (("before", 0), ("after", broken)):
        here.run("run", "--name", name, "--prompt", here.write("prompt.md", "Go " + "x" * failing))
    return here


@pytest.fixture
def regressed(here):
    return two_runs(here, broken=10)


def test_an_empty_project_needs_nothing_and_stays_empty(here):
    here.run("init")
    before = here.files()
    assert here.run("status").out == "Nothing needs attention.\n"
    assert here.files() == before


def test_each_concern_of_the_demo_comes_with_a_command_that_works(demo):
    found = demo.json("status")["attention"]
    assert [picked(one, "kind", "run") for one in found] == [
        ["drift", None],
        ["ungraded", "first-look"],
        ["unread", "production"],
    ]
    assert found[1]["count"] == demo.json("runs", "show", "first-look")["ungraded"]
    assert casewright.open_project(demo.root).commands.status().data == {"attention": found}
    for one in found:
        assert demo.run(*one["command"].split()[1:], code=None).code in (0, 1)
    demo.run("traces", "note", "production", "chat-01", "--verdict", "pass")
    assert demo.json("status")["attention"][2]["count"] == found[2]["count"] - 1


def test_a_regression_is_named_until_a_later_run_mends_it(regressed):
    (found,) = regressed.json("status")["attention"]
    assert picked(found, "kind", "count", "run", "baseline") == ["regression", 10, "after", "before"]
    regressed.run("run", "--name", "mended", "--prompt", regressed.write("prompt.md", "Go on"))
    assert regressed.json("status")["attention"] == []


def test_a_fall_that_noise_explains_is_no_regression(here):
    assert two_runs(here, broken=1).json("status")["attention"] == []


def test_only_the_start_of_a_long_run_is_counted(demo, monkeypatch):
    monkeypatch.setattr(status, "CASES_READ", 10)
    assert "has at least 10 unread traces" in demo.run("status").out


@piloted
async def test_one_key_leads_from_a_regression_to_its_comparison(regressed):
    async with workbench(regressed) as user:
        await user.sees("4  The run after fell from 100% to 50% since before, on 20 cases.")
        await user.press("4")
        await user.sees("before → after")
        assert "Needs attention" not in user.screen


@piloted
async def test_one_key_leads_to_the_run_that_is_ungraded_and_the_box_comes_back(demo):
    async with workbench(demo, "grade") as user:
        assert "Needs attention" not in user.screen
        await user.press("O", *"helpdesk", "enter", "p", "0")
        await user.sees("5  The run first-look has")
        await user.press("5")
        assert user.pane.grading.run.name == "first-look"


@piloted
async def test_the_box_stays_away_until_it_is_asked_for_when_all_is_well(here):
    here.apply([{"id": "one", "input": "hello"}])
    async with workbench(here) as user:
        assert "attention" not in user.screen
        await user.press("0")
        await user.sees("Nothing needs attention")
        await user.press("0")
        assert "attention" not in user.screen


@piloted
async def test_a_damaged_run_is_named_at_the_opening(regressed):
    regressed.write("runs/after/run.json", "{")
    async with workbench(regressed, size=(200, 24)) as user:
        await user.sees("run.json")


def tabs(user):
    return re.findall("[A-Z][a-z]+", user.screen.partition("\n")[0])


@piloted
async def test_an_unused_pane_has_no_tab_until_it_is_visited(here):
    here.apply([{"id": "one", "input": "hello"}])
    async with workbench(here) as user:
        assert tabs(user) == ["Cases", "Sample", "Runs", "Grade"]
        await user.press("7", "1")
        assert tabs(user) == ["Cases", "Sample", "Runs", "Grade", "Skills"]


@piloted
async def test_all_nine_tabs_and_the_revision_fit_in_80_columns(demo):
    async with workbench(demo) as user:
        await user.sees("Traces")
        assert len(tabs(user)) == 9 and f"rev {demo.dataset.manifest().revision}" in user.screen.partition("\n")[0]


def test_a_suites_run_does_not_hide_the_same_targets_ungraded_run(demo):
    demo.run("prompt", "try", "routing", "--text", "Route it.", "--hypothesis", "Shorter", code=None)
    assert "first-look has" in demo.run("status").out
