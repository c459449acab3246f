"""What only a real terminal shows: the mouse, and programs that take the terminal over."""

import os
import sys

import pytest

from tests.support import wait_for
from tests.terminal import Terminal

WORKBENCH = [sys.executable, "-m", "casewright"]
WHEEL_DOWN = 65
FOOTER = 40


@pytest.fixture
def shop(here):
    here.apply([{"id": f"c{n:02}", "input": f"question {n}"} for n in range(60)])
    return here


def click(terminal, x, y):
    terminal.settle()
    terminal.type(f"\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m")


def script(here, name, body):
    (path := here.write(name, f"#!/bin/sh\n{body}\n")).chmod(0o755)
    return path


def test_the_mouse_scrolls_chooses_a_row_presses_the_footer_and_changes_pane(shop):
    with Terminal(WORKBENCH, shop.root) as terminal:
        terminal.until("1 of 60")
        terminal.press("j", "2 of 60")
        terminal.type(f"\x1b[<{WHEEL_DOWN};10;10M" * 20)
        terminal.until("c59")
        click(terminal, 10, FOOTER - 2)
        terminal.until("60 of 60")
        click(terminal, 87, FOOTER)
        terminal.until("1 retired")
        click(terminal, 13, 1)
        terminal.until("Strata")
    assert shop.dataset.case("c59").status == "retired"


def retired(here):
    return [one.id for one in here.dataset.entries() if one.status == "retired"]


def test_a_click_takes_its_turn_among_the_keys(shop):
    with Terminal(WORKBENCH, shop.root) as terminal:
        terminal.until("1 of 60")
        terminal.type("xxx\x1b[<0;10;21M\x1b[<0;10;21mxq")
        assert terminal.exit_code() == 0
    assert retired(shop) == ["c00", "c01", "c02", "c20"]


def test_escape_and_the_key_that_is_sent_with_it_both_count_unless_they_edit_a_field(shop):
    with Terminal(WORKBENCH, shop.root) as terminal:
        terminal.until("1 of 60")
        terminal.press("#", "Tag c00")
        terminal.type("\x1bx")
        terminal.until("1 retired")
        terminal.press("#late", "late")
        terminal.type("\x1bb")  # Option and the left arrow.
        terminal.settle()
        terminal.type("re\r")
        terminal.until("1 updated")
        terminal.press("#", "Tag c01")
        terminal.type("\x1b3")
        terminal.until("Strata")
        terminal.press("4", "no runs yet")
        terminal.press("5", "no run to grade")
        terminal.press("?", "Pass this line")
        terminal.type("\x1bO")  # As a function key begins.
        terminal.until("There is no run yet")
    assert (retired(shop), list(shop.dataset.case("c01").tags)) == (["c00"], ["relate"])


def test_a_terminal_that_closes_with_no_signal_ends_the_workbench_and_its_run_and_loses_nothing(here):
    here.apply([{"id": f"c{n:02}", "input": f"question {n}"} for n in range(3)])
    here.program(
        "slow",
        "if request['input'] != 'question 1':\n"
        "    open(f'pid-{os.getpid()}', 'w').close()\n"
        "    time.sleep(600)\n"
        "print('done')",
    )
    with Terminal(WORKBENCH, here.root) as terminal:
        terminal.until("1 of 3")
        terminal.type("jjx")
        terminal.until("1 retired")
        terminal.type("4n")
        terminal.until("would make")
        terminal.type("\r")
        terminal.until("1/2")
        wait_for(lambda: list(here.root.glob("pid-*")))
        assert terminal.close() == 0
    [run] = here.json("runs", "ls")
    assert (retired(here), [one["output"] for one in here.trials(run["run"])]) == (["c02"], ["done\n"])
    for path in here.root.glob("pid-*"):
        with pytest.raises(ProcessLookupError):
            os.kill(int(path.name.removeprefix("pid-")), 0)


def test_ctrl_c_ends_an_editor_that_waits_and_not_the_workbench(shop, monkeypatch):
    monkeypatch.setenv("VISUAL", str(script(shop, "editor", "echo editor-open; exec sleep 30")))
    with Terminal(WORKBENCH, shop.root) as terminal:
        terminal.until("1 of 60")
        terminal.type("E")
        terminal.until("editor-open")
        terminal.interrupt()
        terminal.until("changed")
        terminal.type("q")
        assert terminal.exit_code() == 0


def test_an_editor_with_arguments_has_the_keyboard_and_gives_it_back(shop, monkeypatch):
    editor = script(shop, "my editor", 'echo ready; read word; sed "s/$1/$word/" "$2" > new && cat new > "$2"')
    monkeypatch.setenv("VISUAL", f"'{editor}' question")
    with Terminal(WORKBENCH, shop.root) as terminal:
        terminal.until("1 of 60")
        terminal.type("E")
        terminal.until("ready")
        terminal.type("riddle\n")
        terminal.until("1 updated")
        terminal.press("j", "2 of 60")
    assert shop.dataset.case("c00").input == "riddle 0"


@pytest.mark.skipif(sys.platform != "linux", reason="xdg-open")
def test_a_viewer_that_fails_is_reported_and_cannot_write_on_the_screen(here, monkeypatch):
    script(here, "bin/xdg-open", f"[ -t 0 -o -t 1 -o -t 2 ]; echo $? > {here.root}/has-terminal; exit 3")
    monkeypatch.setenv("PATH", f"{here.root}/bin{os.pathsep}{os.environ['PATH']}")
    here.write("a.png", b"png")
    here.apply([{"id": "picture", "input": ["see", {"image": "a.png"}]}])
    with Terminal(WORKBENCH, here.root) as terminal:
        terminal.until("1 of 1")
        terminal.type("m")
        terminal.until("No viewer could be started")
    assert here.read("has-terminal") == "1\n"
