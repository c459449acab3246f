"""Typed filters: wildcards, words that are no filter, and completion."""

import pytest

from casewright.base.errors import UsageError
from tests.tui.driving import piloted, ran, workbench

CLASSES = {"fee": "card fees", "lost": "card_lost", "late": "delivery", "star": "d*"}


@pytest.fixture
def bank(here):
    here.apply([{"id": key, "class": name, "input": f"about:{key}", "tags": [key]} for key, name in CLASSES.items()])
    return here


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("class:card*", ["fee", "lost"]),
        ("class:CARD?lost class:delivery", ["late", "lost"]),
        ("class:d*", ["star"]),
        ("tag:l*", ["late", "lost"]),
        ('"about:fee"', ["fee"]),
    ],
)
def test_a_query_takes_wildcards_and_quoted_text(bank, query, ids):
    assert [case.id for case in bank.api.cases(query)] == ids


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("clas:delivery", "clas: is not a filter.*Did you mean class"),
        ("Class:delivery", "Class: is not a filter.*Did you mean class"),
        ("class:loan*", "there is no class 'loan"),
    ],
)
def test_what_names_nothing_is_refused(bank, query, said):
    with pytest.raises(UsageError, match=f"(?s){said}"):
        bank.api.cases(query)


def test_commands_take_wildcards(bank):
    run = ran(bank)
    assert [one["case"] for one in bank.json("runs", "show", run, "--where", "class:card*")["results"]] == [
        "fee",
        "lost",
    ]
    for command in (
        ["dataset", "ls", "--class", "card*"],
        ["runs", "trials", run, "--show", "all", "--class", "card*"],
        ["runs", "trials", run, "--show", "all", "--words", "about class:card*"],
    ):
        out = bank.run(*command).out
        assert [key for key in CLASSES if f"about:{key}" in out] == ["fee", "lost"]


@pytest.mark.parametrize("pane", ["cases", "sample", "drift", "grade"])
@piloted
async def test_tab_completes_a_name_and_then_a_value(bank, pane):
    ran(bank)
    async with workbench(bank, pane) as user:
        await user.type("/about cl")
        await user.sees("about class:")
        await user.press("tab", "c", "tab")
        assert (user.app.focused.value, user.told) == ("about class:card", "card fees · card_lost")
        await user.press(*["backspace"] * 4, *'"card ', "tab")
        assert user.app.focused.value == 'about class:"card fees"'
        await user.type(" tga:x")
        await user.sees("tga: is not a filter")


@piloted
async def test_the_table_of_trials_takes_a_class(bank):
    ran(bank)
    async with workbench(bank, "runs") as user:
        await user.press("enter")
        await user.type("/class:card*")
        await user.sees("2 of 4 rows")
        await user.type(" x:y")
        await user.sees("x: is not a filter")
        await user.press(*["backspace"] * 4)
        await user.sees("2 of 4 rows")
        await user.type(" tag:lo")
        await user.press("tab")
        await user.sees("1 of 4 rows")


@pytest.mark.parametrize("pane", ["runs", "tasks"])
@piloted
async def test_a_pane_that_takes_only_words_says_so(bank, pane):
    async with workbench(bank, pane) as user:
        await user.type("/class:delivery")
        await user.sees("class: is not a filter here")


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
@pytest.mark.parametrize("pane", ["cases", "sample"])
@piloted
async def test_short_ids_leave_their_room_to_the_class_and_the_input(here, pane, size):
    asked = "Why was I charged a fee for my card?"
    here.apply([{"id": "a1", "class": "card_payment_fee_charged", "input": asked}])
    async with workbench(here, pane, size) as user:
        await user.sees(f"a1  card_payment_fee_charged  {asked}")
