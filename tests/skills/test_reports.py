import re

import pytest

from tests.model_server import Raw
from tests.skills.test_triggering import asked, queries
from tests.tui.driving import piloted, workbench

LONG = "word " * 110 + "Use when billed."


def squeezed(text):
    return re.sub(" +", " ", text)


@pytest.mark.parametrize(
    ("root", "beside", "is_cut"),
    [
        ("skills", None, False),
        ("skills", ".claude", False),
        (".claude/skills", ".dsh", False),
        (".agents/skills", None, False),
        ("skills", ".dsh", True),
        (".dsh/skills", ".claude", True),
    ],
)
def test_a_harnesss_limit_holds_only_for_those_who_use_it(here, add_skill, root, beside, is_cut):
    add_skill(description=LONG, root=root)
    if beside:
        here.write(f"{beside}/settings.json", "{}")
    assert ("DeepSeek Harness" in here.run("skill", "lint", "--strict", code=int(is_cut)).out) == is_cut
    assert here.json("skill", "catalog", root)["skills"][0]["truncated"] == is_cut
    assert "cuts its description at 500" in here.run("skill", "lint", "--profile", "dsh", code=1).out
    here.run("skill", "lint", "--profile", "claude-code")


def test_a_folder_gives_rates_and_misrouted_queries_and_a_void_is_neither_right_nor_wrong(here, add_skill, server):
    add_skill(), add_skill("plotter", "Draws charts."), add_skill("idle", "Waits.")
    queries(here, "ledger", ["book", "sum", "down"]), queries(here, "plotter", ["draw", "sketch"])
    answers = {"book": "ledger", "sum": "**Plotter.**", "draw": "plotter", "sketch": "NONE"}
    here.model("m", server, retries=0)
    server.answer = lambda call: answers.get(asked(call)) or Raw({}, 500)
    found = here.json("skill", "trigger", "skills", code=5)
    assert [tuple(one.values()) for one in found["misrouted"]] == [
        ("sum", "ledger", "plotter"),
        ("sketch", "plotter", "NONE"),
    ]
    assert found["skills"]["plotter"] == {"queries": 2, "recall": 0.5, "precision": 0.5}
    assert (found["unusable"], found["accuracy_bounds"]) == (["down"], [0.4, 0.6])
    printed = squeezed(here.run("skill", "trigger", "skills", code=5).out)
    for said in ("with 1 undecided: 40% to 60%", "ledger 3 33% to 67%", "plotter no skill sketch", "them: idle."):
        assert said in printed


def test_runtime_lists_what_failed_and_why(demo):
    ran = demo.run("skill", "runtime", "skills/refund-letter", "--target", "agent", "--trials", 1, code=4)
    printed = squeezed(ran.out)
    assert "trials that passed 0% (0%–49%) 75% (30%–95%)" in printed
    assert re.findall(r"✗ (\S+):", printed) == ["gift"]
    for said in ("1 failed (without the skill: 1 failed)", "gift card: not found", "reply: Your refund goes back"):
        assert said in printed


@piloted
async def test_the_panes_show_what_failed_and_the_line_at_fault(demo):
    async with workbench(demo, "skills", (160, 50)) as user:
        await user.sees("3 numbered steps")
        await user.sees("6 of 8 that should trigger it did")
        await user.type("/CS001")
        await user.sees("name: stock-report")
        await user.press("escape", "8")
        await user.sees("free-at-fifty, baseline: 3 trials failed")
