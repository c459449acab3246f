import csv
import io
import json

import pytest

import casewright
from tests.support import picked

CALL = {"id": "t1", "type": "function", "function": {"name": "find", "arguments": '{"number": 7}'}}
STEPS = [
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "t1", "content": "shipped"},
    {"role": "assistant", "content": "q0"},
]


def user(text):
    return {"role": "user", "content": text}


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def trials(here, run="r"):
    return here.json("runs", "show", run, "--trials")["results"]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_a_conversation_answers_a_case_of_the_dataset(ten, name):
    messages, table = [user("q0"), *STEPS], io.StringIO()
    csv.writer(table).writerows([["id", "Messages"], ["c0", json.dumps(messages)], ["c1", json.dumps([user("q1")])]])
    rows = lines({"id": "c0", "messages": messages}, {"id": "c1", "messages": [user("q1")]})
    ten.write(name, table.getvalue().encode() if name == "out.csv" else rows)
    assert picked(ten.json("runs", "import", name, "--name", "r", code=5), "passed", "void") == [1, 1]
    assert trials(ten)[0]["messages"] == [
        user("q0"),
        {"role": "assistant", "content": "", "tool_calls": [{"id": "t1", "name": "find", "input": {"number": 7}}]},
        {"role": "tool", "tool_call_id": "t1", "content": "shipped"},
        {"role": "assistant", "content": "q0"},
    ]
    trial = casewright.open_project(ten.root).load_run("r").trials[0]
    assert (trial.messages, trial.score, trial.output) == (trials(ten)[0]["messages"], 1, "q0")
    assert json.loads(ten.read("runs/r/run.json"))["version"] == 3


def test_what_the_case_already_holds_is_not_repeated(here):
    history = [user("hi"), {"role": "assistant", "content": "hello"}, user("bye")]
    answer = {"role": "assistant", "content": "so long"}
    here.apply([{"id": "c", "input": history}])
    rows = [{"messages": [*history, answer]}, {"messages": [answer]}, {"messages": history, "output": "so long"}]
    here.run("runs", "import", here.write("out.jsonl", lines(*({"id": "c"} | row for row in rows))), "--name", "r")
    assert [one["messages"] for one in trials(here)] == [[*history, answer]] * 3


def test_a_file_brings_its_own_cases_and_scores(here):
    system = {"role": "system", "content": "Be brief."}
    rows = lines(
        {"messages": [system, user("where?"), *STEPS], "reward": 1, "class": "a"},
        {"input": "when?", "output": "soon", "reward": 0.5, "class": "b"},
        {"messages": [user("why?"), STEPS[-1]], "reward": None},
    )
    ran = here.run("runs", "import", here.write("t.jsonl", rows), "--own-cases", "--score", "reward", "--name", "r")
    assert ("at least 33.3% and at most 66.7%, with 1 trial open" in ran.out, ran.err) == (True, "")
    first, second, third = trials(here)
    assert (first["case"], first["messages"][:2], third["input"]) == ("row-1", [system, user("where?")], "why?")
    assert picked(second, "outcome", "score", "faults") == ["failed", 0.5, ["its recorded score is 0.5"]]
    assert here.json("runs", "grade", "r", "row-3", "--verdict", "right")["outcome"] == "passed"
    assert picked(here.json("runs", "ls")[0], "passed", "failed") == [2, 1]
    assert "mean score 83.3%" in here.run("runs", "show", "r").out
    assert (json.loads(here.read("runs/r/run.json"))["version"], (here.root / "dataset").exists()) == (3, False)
    here.run("doctor")


@pytest.mark.parametrize(
    ("rows", "flags", "said"),
    [
        ([{"id": "c0", "output": "x", "s": 7}], ["--score", "s"], "row 1: has the score '7'"),
        ([{"id": "c0", "output": "x", "s": "nan"}], ["--score", "s"], "row 1: has the score 'nan'"),
        ([{"id": "c0", "output": "x"}], ["--score", "s"], "has no column 's'"),
        ([{"id": "c0", "messages": [{"content": "x"}]}], [], "row 1: messages: message 1 needs a role"),
        ([{"id": "new", "output": "x"}], [], "--own-cases"),
        ([{"output": "x"}], ["--own-cases"], "Give it an input"),
        ([{"id": 1, "input": text, "output": "x"} for text in "ab"], ["--own-cases"], "row 2: repeats the id 1"),
    ],
)
def test_a_bad_row_is_named_and_no_run_is_made(ten, rows, flags, said):
    assert said in ten.run("runs", "import", ten.write("out.jsonl", lines(*rows)), *flags, code=2).err
    assert ten.json("runs", "ls") == []


def test_a_column_of_other_messages_beside_the_output_is_only_named(ten):
    ran = ten.run("runs", "import", ten.write("out.csv", "id,output,messages\nc0,q0,3\n"), "--json")
    assert (ran.json["passed"], 'left out "messages"' in ran.err) == (1, True)
