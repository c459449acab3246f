import pytest

from tests.support import picked


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("out.jsonl", '\ufeff{"id": "c0", "output": "q0"}\n{"id": "c1", "output": ""}\n'),
        ("out.json", {"results": [{"case": "c0", "response": "q0"}, {"case": "c1", "response": 1}]}),
        ("map.json", {"c0": "q0", "c1": {"a": 1}}),
        ("out.csv", "ID;Output\r\nc0;q0\r\nc1;\r\n"),
    ],
)
def test_outputs_made_elsewhere_are_graded(ten, server, name, content):
    ten.write(name, content)
    summary = ten.json("runs", "import", name, "--name", "r")
    assert (picked(summary, "cases", "passed", "failed", "complete"), server.calls) == ([2, 1, 1, True], [])


def test_imported_outputs_may_repeat_or_be_void_but_must_be_of_known_cases(ten):
    rows = [{"id": "c0", "output": "q0"}, {"id": "c0", "output": None}, {"id": "c1", "output": "q1"}]
    summary = ten.json("runs", "import", ten.write("a.json", rows), code=5)
    assert picked(summary, "trials", "passed", "void", "pending") == [3, 2, 1, 0]
    assert "no case 'zz'" in ten.run("runs", "import", ten.write("b.json", {"zz": "x"}), code=2).err
    assert "--output" in ten.run("runs", "import", ten.write("c.csv", "id,said\nc0,x\n"), code=2).err


def test_compare_pairs_the_questions_that_both_runs_saw(ten, server):
    ten.run("run", "--name", "a")
    ten.run("dataset", "update", "c5", "--set", "expected=other", "--why", "x")
    server.answer = lambda call: {"q0": "wrong", "q8": "no", "q9": "no"}.get(call.text, call.text)
    ten.run("run", "--name", "b", "--no-cache", "--exclude", "c6")
    found = ten.json("runs", "compare", "a", "b")
    assert [sorted(found[key]) for key in ("fixed", "broken", "changed", "unmatched")] == [
        ["c8", "c9"],
        ["c0"],
        ["c5"],
        ["c6"],
    ]
    assert found["interval"][0] < 0 < found["difference"] == 1 / 8 < found["interval"][1]
    assert "+12.5 points" in ten.run("runs", "compare", "a", "b").out
    ten.run("run", "--name", "c", "--id", "c5")
    assert "1 changed" in ten.run("runs", "compare", "a", "c", code=2).err
    ten.run("runs", "compare", "a", "a", code=2)


def test_a_classification_run_gets_a_confusion_matrix(here, server):
    here.write("a.csv", "text,label\nCard,card\nfee,card\nwho knows,fee\nFEE,fee\n")
    here.run("dataset", "import", "a.csv", "--check", "equals", "--why", "x")
    here.model("m", server)
    assert here.json("run", "--name", "r")["confusion"] == {
        "card": {"card": 1, "fee": 1},
        "fee": {"(other)": 1, "fee": 1},
    }
    assert "expected \\ given" in here.run("runs", "show", "r").out
