"""What the panes do with a small screen and with a large one."""

import re

import pytest

from tests.tui.driving import aside, imported, piloted, workbench

SMALL, LARGE = (80, 24), (160, 50)
LABELS = [f"card_payment_{end}" for end in ("was_declined", "was_charged_twice", "not_recognised", "is_pending")]


def footer(user):
    return user.screen.split("\n")[-1]


def has_row(user, pattern):
    return any(re.search(pattern, row) for row in user.screen.split("\n"))


@pytest.fixture
def routed(here):
    """48 cases with made ids. The run `old` gives each the first label, and `new` gives each its own."""
    rows = [f"Question {n} is about a payment of mine,{LABELS[n % 4]}" for n in range(48)]
    table = "\n".join(["text,label", *rows])
    imported(here, "cases.csv", table, input="text", expected="label", check="equals", **{"class": "label"})
    here.function("first", f"return {LABELS[0]!r}")
    here.function("own", f"return {LABELS!r}[int(input.split()[1]) % 4]")
    for name, target in (("old", "first"), ("new", "own")):
        aside(here.json, "run", "--name", name, "--target", target)
    return here


@piloted
async def test_a_small_screen_keeps_the_verdict_and_whole_labels(routed):
    async with workbench(routed, "runs", SMALL) as user:
        assert "b set baseline" in footer(user)
        assert "compare arms" not in footer(user)
        await user.press("j")
        await user.press(*"JJJJ")
        assert has_row(user, rf"{LABELS[1]} +{LABELS[0]} +12 ")
        await user.press("b", "k")
        assert "KEEP" in user.screen
        assert "36 cases fixed" in user.screen
        await user.press("1")
        assert has_row(user, r"│ +class +input ")
        assert has_row(user, r"│▌ . card_payment_is_pending +Question \d+ is about a payment of mine ")


@piloted
async def test_a_large_screen_sets_figures_beside_trials_and_a_trial_beside_its_runs(routed):
    async with workbench(routed, "runs", LARGE) as user:
        await user.press("j")
        assert has_row(user, r"─ old ─.*─ Trials, failures first ─")
        await user.press("b", "k")
        assert has_row(user, r"cases  before  after  points")
        assert has_row(user, r"     12      0%   100%  \+100\.0")
        await user.press("escape", "j", "enter")
        assert has_row(user, r"✓ passed +new")
        assert has_row(user, r"✗ failed +old")


@piloted
async def test_the_demo_shows_what_would_be_opened_next(demo):
    async with workbench(demo, "skills", LARGE) as user:
        assert has_row(user, r"\+ needs a case +with a request that takes every step")
        assert "TODO" not in user.screen
        assert has_row(user, r"Writes the letter.* │ skills/refund-letter/SKILL\.md")
        assert "accept" not in footer(user)
        await user.press(*"jjjj")
        assert "a accept" in footer(user)
        await user.press("8", "j")
        assert has_row(user, r"│ TICKET\.md  given to the agent")
        assert "I could not see what to do." in user.screen
        await user.press("9")
        assert has_row(user, r"release +2\.4")
        assert '"total": 40' in user.screen
        await user.press("M")
        assert has_row(user, r"│ chat-16 +Cancel order 70\.")
        assert "pass" not in footer(user)
        await user.press("p")
        assert "That key acts on a trace" in user.told


@piloted
async def test_an_empty_pane_is_one_box(here):
    here.run("init")
    async with workbench(here, "runs", LARGE) as user:
        for key in "456v789":
            await user.press(key)
            assert user.screen.count("╭") == 1, user.screen
