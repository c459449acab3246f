"""A file is read rightly or not at all."""

import json

import openpyxl
import pytest

from tests.support import picked

WORDS = {"cp1251": "Когда доставка", "cp1250": "Kiedy przesyłka", "gbk": "什么时候送货", "cp1252": "Où est le colis"}


def load(here, file, *flags, code=0):
    return here.run("dataset", "import", file, *flags, "--why", "a test", code=code)


def inputs(here):
    return [one.input for one in here.dataset.entries() if one.status == "active"]


@pytest.mark.parametrize("encoding", WORDS)
@pytest.mark.parametrize(
    ("file", "form"), [("a.csv", "id,input\na,%s\n"), ("a.md", "\n# Query: %s\n"), ("a.jsonl", '\n{"input": "%s"}\n')]
)
def test_an_encoding_is_named_and_never_guessed(here, encoding, file, form):
    here.write(file, (form % WORDS[encoding]).encode(encoding))
    refusal = load(here, file, code=3).err
    assert f"{file}:2: is not Unicode" in refusal
    assert WORDS[encoding] in refusal
    assert not here.dataset.exists
    load(here, file, "--encoding", encoding)
    assert inputs(here) == [WORDS[encoding]]
    assert here.json("dataset", "drift", "--all")["clean"]


def test_the_encoding_is_remembered_while_the_file_needs_it(here):
    here.write("a.csv", "id,input\na,Да\n".encode("cp1251"))
    assert "no encoding 'russian'" in load(here, "a.csv", "--encoding", "russian", code=2).err
    assert "nor is it ascii" in load(here, "a.csv", "--encoding", "ascii", code=3).err
    load(here, "a.csv", "--encoding", "cp1251")
    here.write("a.csv", "id,input\na,Не\n".encode("cp1251"))
    assert [one["state"] for one in here.json("dataset", "drift")["cases"]] == ["changed"]
    load(here, "a.csv")
    assert inputs(here) == ["Не"]
    (here.root / "a.csv").rename(here.root / "b.csv")
    here.run("dataset", "accept", "--all", "--why", "a test")
    assert here.json("dataset", "drift", "--all")["clean"]
    here.write("b.csv", "id,input\na,Нет\n")
    load(here, "b.csv")
    assert inputs(here) == ["Нет"]


def test_a_table_that_a_release_read_as_western_opens_but_no_new_row_is_guessed(here):
    table = "id,input\na,Où\n"
    here.write("a.csv", table.encode("cp1252"))
    load(here, "a.csv", "--encoding", "cp1252")
    manifest = json.loads(here.read("dataset/manifest.json"))
    del manifest["imports"]["a.csv"]["encoding"]
    here.write("dataset/manifest.json", manifest)
    assert here.json("dataset", "drift", "--all")["clean"]
    here.write("a.csv", f"{table}b,Plain\n".encode("cp1252"))
    load(here, "a.csv")
    here.write("a.csv", f"{table}b,Été\n".encode("cp1252"))
    assert "--encoding" in load(here, "a.csv", code=3).err
    assert inputs(here) == ["Où", "Plain"]


@pytest.mark.parametrize(
    "heading",
    [
        "##\xa0Query:",
        "##Query:",
        "    ## Query:",
        "＃＃ Query:",
        "Query:",
        "### Query:",
        "## Qeury:",
        "## Query",
        "Qeury",
    ],
)
def test_a_mistyped_heading_joins_no_cases(here, heading):
    text = f"# Shop\n\n## Query: Open?\n\nExpected: Yes.\n\n{heading} Closed?\n\nExpected: No.\n"
    here.write("a.md", text.encode())
    assert f"a.md:{9 if heading == 'Qeury' else 7}:" in load(here, "a.md", code=3).err
    assert not here.dataset.exists


def test_a_mistyped_heading_is_found_by_level_too_but_not_in_code(here):
    here.write("a.md", "## Open?\n\nYes.\n\n##Closed?\n\nNo.\n")
    assert "a.md:5:" in load(here, "a.md", "--level", "2", code=3).err
    here.write("a.md", "## Open?\n\n```\n##Query: x\n```\n")
    load(here, "a.md", "--level", "2")


@pytest.mark.parametrize("indent", [None, 2, "a record to a line"])
def test_a_json_list_may_be_called_jsonl(here, indent):
    rows = [{"id": key, "input": f"{key}?", "output": f"{key}!"} for key in "ab"]
    text = json.dumps(rows).replace("}, ", "},\n") if isinstance(indent, str) else json.dumps(rows, indent=indent)
    here.write("a.jsonl", text + "\n")
    load(here, "a.jsonl", "--expected", "output", "--check", "equals")
    assert inputs(here) == ["a?", "b?"]
    assert here.json("dataset", "drift", "--all")["clean"]
    here.run("runs", "import", "a.jsonl", "--name", "theirs")
    assert [row["reply"]["output"] for row in here.rows("runs/theirs/trials.jsonl")] == ["a!", "b!"]
    here.run("traces", "import", "a.jsonl", "--input", "input", "--output", "output", "--name", "seen")
    assert len(here.json("runs", "show", "seen", "--trials")["results"]) == 2


def test_scores_are_read_as_people_write_them(here):
    scores = {"0,25": 0.25, "75%": 0.75, "12,5 %": 0.125, "100%": 1, "PASS": 1, "Fail": 0, ".5": 0.5, "1e-2": 0.01}
    table = "input;output;score\n" + "".join(f"Когда;Завтра;{score}\n" for score in scores)
    here.write("a.csv", table.encode("cp1251"))
    command = "runs", "import", "a.csv", "--own-cases", "--score", "score"
    assert "Когда;Завтра" in here.run(*command, code=2).err
    here.run(*command, "--encoding", "cp1251", "--name", "theirs")
    rows = [picked(row, "score", "reply") for row in here.rows("runs/theirs/trials.jsonl")]
    assert [(score, reply["output"]) for score, reply in rows] == [(one, "Завтра") for one in scores.values()]
    for score in ("75", "101%", "0_1", "-0,5"):
        here.write("a.csv", f"input;output;score\nq;a;{score}\n")
        assert score in here.run(*command, code=2).err


def test_an_empty_cell_flatters_no_rate(here):
    here.apply([{"id": key, "input": key, "expected": "yes", "checks": [{"type": "equals"}]} for key in "ab"])
    book = openpyxl.Workbook()
    for row in (["id", "output", "error", "score"], ["a", "yes", False, None], ["b", None, None, 0]):
        book.active.append(row)
    book.save(here.root / "a.xlsx")
    assert "row 1: has no score" in here.run("runs", "import", "a.xlsx", "--score", "score", code=2).err
    here.run("runs", "import", "a.xlsx", "--name", "theirs")
    assert [row["reply"].get("output", "") for row in here.rows("runs/theirs/trials.jsonl")] == ["yes", ""]


def test_a_stray_nul_is_not_called_an_encoding(here):
    here.write("a.csv", b"id,input\na,Where is my parcel?\nb,It is\0 late\n")
    assert "a.csv:3: holds a NUL" in load(here, "a.csv", code=3).err
