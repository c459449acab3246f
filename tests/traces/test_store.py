"""What a batch keeps on disk, and reading it while it grows."""

import json
import random
import shutil
import threading

import pytest

from casewright import Project
from casewright.files.formats import jsonl
from casewright.traces.intake import importer
from tests.support import picked
from tests.traces.recordings import (
    ANSWER,
    ASK,
    BYE,
    SYSTEM,
    THANKS,
    assistant,
    conversations,
    export,
    genai,
    imported,
    lines,
    span,
    trials,
    user,
)


def words(seed, length=1150):
    return "".join(random.Random(seed).choices("abcdefgh  ", k=length)).strip()


def agent(steps, window=None):
    """An agent's spans, each call with its history, and the length of all that was said."""
    said, spans = [], [span("a" * 32, "root", 0, {"service.name": "shop"}, "")]
    for step in range(steps):
        call = {"id": f"c{step}", "function": {"name": "read", "arguments": json.dumps({"page": step})}}
        answer, result = assistant(words(step)) | {"tool_calls": [call]}, words(-step - 1)
        spans.append(
            span("a" * 32, f"{2 * step:016x}", 2 * step, genai([SYSTEM, ASK, *said[-(window or 0) :]], answer))
        )
        tool = {"operation.name": "execute_tool", "tool.name": "read", "tool.call.id": call["id"]}
        tool |= {"tool.call.arguments": call["function"]["arguments"], "tool.call.result": result}
        spans.append(span("a" * 32, f"{2 * step + 1:016x}", 2 * step + 1, {f"gen_ai.{k}": v for k, v in tool.items()}))
        said += [answer, {"role": "tool", "tool_call_id": call["id"], "content": result}]
    return [export(one) for one in spans], sum(len(one["content"]) for one in said)


def disk(here):
    return sum(path.stat().st_size for path in (here.root / "traces/batch").iterdir())


@pytest.mark.parametrize(("steps", "window"), [(60, None), (300, 10)])
def test_disk_stays_within_half_again_the_text(here, steps, window):
    records, text = agent(steps, window)
    imported(here, records)
    [messages] = conversations(here)
    assert [one["content"] for one in messages[2::2]] == [words(step) for step in range(steps)]
    assert disk(here) < 1.5 * text


def test_what_is_repeated_counts_once_towards_the_limit_and_a_skipped_trace_leaves_nothing(here, monkeypatch):
    records, text = agent(20)
    imported(here, [[ASK, ANSWER]])
    before = {path: data for path, data in here.files().items() if "traces" in path.parts}
    monkeypatch.setattr(importer, "MAX_TEXT_BYTES", text // 2)
    assert "limit" in imported(here, records, code=None)["skips"][0]["why"]
    assert {path: data for path, data in here.files().items() if "traces" in path.parts} == before
    monkeypatch.setattr(importer, "MAX_TEXT_BYTES", text * 2)
    assert imported(here, records)["added"] == 1


def test_adding_does_not_read_what_is_there(here, monkeypatch):
    imported(here, [{"id": f"old-{n}", "messages": [user(f"earlier {n}"), ANSWER]} for n in range(30)] + agent(3)[0])
    read, parse = [], jsonl.stored
    monkeypatch.setattr(jsonl, "stored", lambda *given: read.append(given[1]) or parse(*given))
    assert imported(here, [[ASK, BYE]])["traces"] == 32
    assert len(read) <= 1


def test_checks_do_not_store_the_openings_again(here):
    imported(here, [[{"role": "system", "content": words(0, 5000)}, user(f"q{n}"), ANSWER] for n in range(20)])
    here.run("traces", "check", "batch", "contains=shipped")
    assert {one["outcome"] for one in trials(here)} == {"passed"}
    assert (
        sum(data.count(words(0, 5000).encode()) for path, data in here.files().items() if "traces" in path.parts) == 1
    )


def test_the_files_alone_are_the_batch(here, own_home):
    imported(here, [*agent(5)[0], [ASK, ANSWER]])
    before = conversations(here)
    for path in own_home.rglob("*.sqlite"):
        path.write_bytes(b"garbled" * 1000)
    assert imported(here, agent(5)[0])["unchanged"] == 1
    shutil.rmtree(next(own_home.rglob("batches")))
    assert conversations(here) == before


def test_a_torn_line_is_passed_over_and_a_lost_message_is_named(here):
    imported(here, [[ASK, ANSWER]])
    for name in ("messages", "traces"):
        with (here.root / f"traces/batch/{name}.jsonl").open("ab") as file:
            file.write(b'["half')
    assert conversations(here) == [[ASK, ANSWER]]
    imported(here, [[THANKS, BYE]])
    assert conversations(here) == [[ASK, ANSWER], [THANKS, BYE]]
    here.write("traces/batch/messages.jsonl", here.read("traces/batch/messages.jsonl").partition("\n")[2])
    assert "lacks the piece" in here.json("runs", "show", "batch", code=2)["error"]["message"]
    assert "messages.jsonl" in here.json("doctor", code=None)["problems"][0]["place"]


def test_a_batch_keeps_clear_of_peoples_own_files(here):
    here.write("traces/week/monday.jsonl", lines([[ASK, ANSWER], [THANKS, BYE]]))
    assert picked(here.json("traces", "import", "traces/week"), "run", "traces") == ["week", 2]
    here.run("runs", "rename", "week", "batch")
    assert conversations(here) == [[ASK, ANSWER], [THANKS, BYE]]
    here.run("runs", "remove", "batch")
    assert [path.name for path in (here.root / "traces").rglob("*.*")] == ["monday.jsonl"]


def test_reading_never_fails_while_traces_are_added_and_joined(here):
    imported(here, [[ASK, ANSWER]])
    project = Project(here.root)

    def grow():
        for n in range(10):
            for part in (
                span(f"t{n}", "m", n, genai([user(f"q{n}")], ANSWER)),
                span(f"t{n}", "root", n, {"session.id": f"s{n // 2}"}, ""),
            ):
                project.commands.traces.import_(here.write("part.json", export(part)), name="batch")

    (writer := threading.Thread(target=grow)).start()
    try:
        while writer.is_alive():
            assert Project(here.root).commands.runs.show("batch", trials=True)
    finally:
        writer.join()
    assert len(conversations(here)) == 6


def test_a_batch_is_neither_renamed_nor_removed_under_a_listener(here):
    imported(here, [[ASK, ANSWER]])
    with importer.TraceImporter(here.project, "batch", importer.Mask(here.project, {})):
        for command in (("rename", "batch", "other"), ("remove", "batch", "--force")):
            assert "a listener" in here.json("runs", *command, code=2)["error"]["message"]
    here.run("runs", "rename", "batch", "other")
    assert [one["run"] for one in here.json("runs", "ls")] == ["other"]


TALK = [SYSTEM, ASK, ANSWER, THANKS, BYE, user("One more thing."), assistant("Yes?")]
TURNS = {
    "spans": lambda n: export(span(f"t{n}", "m", n, genai(TALK[:n], TALK[n]), "")),
    "requests": lambda n: {"id": f"r{n}", "messages": TALK[:n], "response": TALK[n], "usage": {"input_tokens": 10}},
    "snapshots": lambda n: {"messages": TALK[: n + 1], "usage": {"input_tokens": 10}},
}


@pytest.mark.parametrize("kind", TURNS)
@pytest.mark.parametrize("files", [[(2, 4, 6)], [(6, 4, 2)], [(2,), (4,), (6,)], [(6,), (2,), (4,)]], ids=str)
def test_a_trace_that_another_goes_on_from_is_stored_once(here, kind, files):
    for turns in (*files, *files):
        found = imported(here, [TURNS[kind](n) for n in turns])
    assert picked(found, "traces", "added", "updated") == [1, 0, 0]
    assert conversations(here) == [TALK]
    assert here.json("runs", "show", "batch")["input_tokens"] == 30


def test_people_who_open_alike_are_kept_apart(here):
    def turn(name, n, who):
        return {"id": name, "user_id": who, "messages": TALK[:n], "response": TALK[n]}

    imported(here, [turn("a", 2, "ann"), turn("b", 2, None), turn("c", 2, None), turn("d", 4, "bo")])
    assert sorted(map(len, conversations(here))) == [3, 3, 5]
    imported(here, [turn("e", 4, "cy"), turn("f", 4, "di")])
    assert sorted(map(len, conversations(here))) == [3, 5, 5, 5]
    assert imported(here, [{"id": n, "messages": TALK[:n]} for n in (3, 5)])["added"] == 2


def test_a_value_that_is_recognised_late_leaves_every_earlier_row(here):
    def turn(n, text, **facts):
        return export(span(f"t{n}", "m", n, genai([user(text)], ANSWER) | {"session.id": "s"} | facts, ""))

    imported(here, [turn(1, "It is 4155550123", **{"user.id": "4155550123"})])
    assert "4155550123" in here.read("traces/batch/traces.jsonl")
    imported(here, [turn(2, "My phone is 4155550123")])
    assert not [path for path in (here.root / "traces/batch").iterdir() if b"4155550123" in path.read_bytes()]
    [(first, _, second, _)] = conversations(here)
    assert first["content"].split()[-1] == second["content"].split()[-1]
    here.run("doctor")


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_merge_joins_what_two_branches_added_and_keeps_two_batches_apart(here, is_shared):
    def commit(said):
        imported(here, [[user(said), ANSWER]], "--git", file="../log.jsonl")
        here.git("add", "-A")
        here.git("commit", "-m", said)

    here.git("init", "-b", "main")
    here.run("init")
    here.git("add", "-A")
    commit("first") if is_shared else here.git("commit", "--allow-empty", "-m", "first")
    here.git("checkout", "-b", "other")
    commit("theirs")
    here.git("checkout", "main")
    commit("ours")
    here.git("merge", "other", check=False)
    here.run("dataset", "merge")
    asked = {
        run["run"]: [
            one["messages"][0]["content"] for one in here.json("runs", "show", run["run"], "--trials")["results"]
        ]
        for run in here.json("runs", "ls")
    }
    assert asked == (
        {"batch": ["first", "ours", "theirs"]} if is_shared else {"batch": ["ours"], "batch-2": ["theirs"]}
    )
