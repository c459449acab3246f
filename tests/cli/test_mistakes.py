"""What a newcomer types by mistake, and where the answer leads."""

import sys

import pytest

from tests.support import wait_for
from tests.terminal import Terminal

HIDE_CURSOR, SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"


def test_a_verb_without_its_topic_is_told_the_whole_command(here):
    told = here.run("import", "cases.csv", code=2).err
    assert "`casewright dataset import`" in told and "`casewright traces import`" in told
    assert "No such command 'nothing'" in here.run("nothing", code=2).err


def test_model_leads_to_target(here):
    assert "--target openai/MODEL" in here.run("run", "--model", "small", code=2).err
    assert "--target" not in here.run("status", "--model", "small", code=2).err


def test_a_bare_model_or_a_file_given_to_run_leads_on(here):
    here.write("quiz.csv", "question,answer\nFrance?,Paris\n")
    assert "`casewright dataset import quiz.csv`" in here.run("run", "quiz.csv", code=2).err
    here.run("dataset", "import", "quiz.csv", "--why", "Add")
    told = here.run("run", "--target", "small", code=2).err
    assert "no target 'small'" in told and "openai/MODEL" in told


def test_a_tiny_cost_is_not_shown_as_none(here, server):
    here.apply([{"id": "a", "input": "France?", "expected": "Paris", "checks": [{"type": "equals"}]}])
    here.model("cheap", server, prices={"input": 0.01, "output": 0.02})
    assert "cost <0.0001" in here.run("run").out


def test_the_wrong_folder_is_not_told_that_all_is_well(here):
    assert "`casewright init` starts one" in here.run("status").out
    assert here.json("status") == {"attention": []}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cases.jsonl", '{"input": "a"}\n{"input": "b"}\n'),
        ("one.jsonl", '{"input": "a"}\n'),
        ("cases.csv", "input\na\n"),
        ("cases.md", "# Cases\n"),
    ],
)
def test_applying_what_should_be_imported_leads_to_import(here, name, text):
    assert "dataset import" not in here.run("dataset", "apply", name, "--why", "Add", code=3).err
    here.write(name, text)
    assert f"`casewright dataset import {name} --why" in here.run("dataset", "apply", name, "--why", "Add", code=3).err


def test_ctrl_c_under_a_progress_bar_gives_the_cursor_back(here):
    here.write("cases.csv", "question,answer\nFrance?,Paris\n")
    here.function("slow", "import time; open('asked', 'w').close(); time.sleep(2); return input")
    with Terminal([sys.executable, "-m", "casewright", "init"], here.root) as terminal:
        for question in ("Which file", "Is that right?", "What should answer"):
            terminal.until(question)
            terminal.type("\n")
        terminal.until(HIDE_CURSOR)
        wait_for((here.root / "asked").exists)
        terminal.interrupt()
        terminal.until(SHOW_CURSOR)
        assert terminal.exit_code() == 5
