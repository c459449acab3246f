"""A minus leaves out what a word or a filter finds, wherever filters are typed."""

import pytest

from casewright.base.errors import UsageError
from tests.traces.test_finding import add, chat, listed
from tests.tui.driving import imported, piloted, ran, workbench

CLASSES = {"fee": "card fees", "lost": "card_lost", "late": "delivery", "old": "delivery"}


@pytest.fixture
def bank(here):
    inputs = {"fee": "Why -5 euros?", "lost": "It is gone", "late": "Try --force on the late parcel", "old": "Once"}
    here.apply([{"id": key, "class": name, "input": inputs[key]} for key, name in CLASSES.items()])
    here.run("dataset", "retire", "old", "--why", "a test")
    here.run("dataset", "sample", "--id", "fee", "--id", "late", "--save", "smoke")
    return here


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("class:card* -class:card_lost", "fee"),
        ('-class:"card fees" -class:delivery', "lost"),
        ("-gone", "fee late"),
        ('-"late parcel"', "fee lost"),
        ("-sample:smoke", "lost"),
        ("-status:active", "old"),
        ("status:all -class:delivery", "fee lost"),
        ("-grep:^Why is:regex", "late lost"),
        ("-is:restarted", "fee late lost"),
        ("-class:", "fee late lost"),
        ("-5", "fee"),
        ("--force", "late"),
    ],
)
def test_cases(bank, query, ids):
    assert [case.id for case in bank.api.cases(query)] == ids.split()


@pytest.mark.parametrize(
    ("query", "said"),
    [("-clas:x", "clas: is not a filter"), ("-class:loan", "no class 'loan'"), ("-at:1", "names no cases")],
)
def test_what_names_nothing_is_refused(bank, query, said):
    with pytest.raises(UsageError, match=said):
        bank.api.cases(query)


def test_a_flag_and_a_named_eval_leave_cases_out(bank):
    assert bank.run("dataset", "sample", "--not", "class:card*").out.split() == ["late"]
    bank.function("echo", "return input")
    bank.write("casewright.toml", bank.read("casewright.toml") + '[evals.some]\nnot = ["class:card*"]\n')
    run = bank.json("run", "some")["run"]
    assert [one["case"] for one in bank.json("runs", "show", run, "--where", "-gone")["results"]] == ["late"]


def test_the_trials_of_a_run(bank):
    run = ran(bank)
    for query, ids in {
        "sample:smoke": ["fee", "late"],
        "-sample:smoke": ["lost"],
        "-class:d* -euros": ["lost"],
    }.items():
        rows = bank.json("runs", "trials", run, "--show", "all", "--words", query)["rows"]
        shown = bank.json("runs", "show", run, "--where", query)["results"]
        assert sorted(one["case"] for one in rows) == [one["case"] for one in shown] == ids


def test_traces(here):
    add(here, "a", chat("mon", "Refund it", "2026-03-09T00:00:00Z", plan="pro"), chat("undated", more=["More", "Ok"]))
    add(here, "b", chat("wed", "Hello", "2026-03-11T00:00:00Z"))
    for term, names in {
        "refund": "undated wed",
        "meta:plan=pro": "undated wed",
        "batch:a": "wed",
        "since:2026-03-10": "mon undated",
        "min-steps:3": "mon wed",
        "max-score:1": "mon undated wed",
    }.items():
        assert sorted(listed(here, "--not", term)) == names.split()
    for term in ("min-steps:many", "meta:plan", "verdict:maybe", "batch:c", "tol:x", ""):
        assert here.run("traces", "ls", "--not", term, code=2).err


@piloted
async def test_the_traces_pane(here):
    add(here, "a", chat("mon", "Refund it", plan="pro"), chat("tue", "Send it"))
    async with workbench(here, "traces") as user:
        await user.type("/-meta:plan=pro")
        assert [row.name for row in user.pane.list.rows] == ["tue"]


@piloted
async def test_the_rows_of_drift(here):
    imported(here, "spec.md", "## One\nPay 5.\n## Two\nWait 3 days.\n", level=2)
    here.write("spec.md", "## One\nPay 6.\n## Three\nSomething else entirely.\n")
    async with workbench(here, "drift") as user:
        await user.type("/-gone")
        assert [row.state for row in user.pane.list.rows] == ["changed", "new"]
        await user.type(" -id:one*")
        assert [row.state for row in user.pane.list.rows] == ["new"]
