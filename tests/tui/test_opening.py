"""A large dataset, and a large source, while they are still being read."""

import os
import sys
import threading

import pytest

from casewright.sources import tables
from casewright.tui.app import Workbench
from tests.tui.driving import User, imported, piloted


def table(size, question="question"):
    return "id,input\n" + "".join(f"c{n:04},{question} {n}\n" for n in range(size))


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a named pipe")
@piloted
async def test_the_first_rows_come_from_the_files_and_keys_wait_for_the_whole_list(here):
    imported(here, "cases.csv", table(2000))
    here.run("dataset", "retire", "c0002", "--why", "a test")
    here.run("dataset", "status")
    edited = here.root / "dataset/cases/c0001.json"
    edited.write_text(edited.read_text().replace("question 1", "edited by hand"))
    log = here.root / "dataset/log/c1999.jsonl"
    held = log.read_bytes()
    log.unlink()
    os.mkfifo(log)  # Reading the dataset stops here, until the pipe is written to.
    app = Workbench(here.project)
    async with app.run_test() as pilot:
        user = User(app, pilot)
        try:
            await user.sees("edited by hand")
            early = user.screen
            user.hammer("G", "k")
        finally:
            with log.open("wb") as pipe:
                here.write("log", held).replace(log)
                pipe.write(held)
        await user.sees("1,998 of 1,999")
    assert "reading…" in early
    assert "c0003" in early
    assert "c0002" not in early


@piloted
async def test_keys_do_not_wait_for_a_large_source_and_its_changes_are_seen(here, monkeypatch):
    long = "word " * 400
    imported(here, "cases.csv", table(150, long))
    may_parse, read = threading.Event(), tables.read_delimited
    monkeypatch.setattr(tables, "read_delimited", lambda *given: may_parse.wait() and read(*given))
    app = Workbench(here.project)
    async with app.run_test(size=(160, 200)) as pilot:
        user = User(app, pilot)
        try:
            await user.sees("Reading the source…")
            user.hammer("j")
            await user.sees("cases.csv: /1")
        finally:
            may_parse.set()
        await user.sees("id: c0001")
        here.write("cases.csv", table(150, f"another {long}"))
        await user.sees("This section has changed")
        await user.sees("input: another word")
