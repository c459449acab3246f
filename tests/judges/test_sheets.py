import csv
import io
import json
import re
import zipfile

import openpyxl
import pytest
from python_calamine import CalamineWorkbook

from tests.support import picked
from tests.tui import test_palette as palette
from tests.tui.driving import piloted, workbench

NUMBER, PART, TEXT, MARK, COMMENT, REFERENCE = range(6)


@pytest.fixture
def graded(here, server):
    """Four cases of two lines. The judge passes every line, and the model's reply depends on the case alone."""
    here.apply([{"id": f"c{n}", "input": f"question {n}", "rubric": ["is kind", "is true"]} for n in range(4)])
    here.model("hidden-model", server, retries=0)
    here.model("hidden-judge", server, retries=0)
    verdicts = json.dumps({line: {"reason": "hidden-reason", "verdict": "pass"} for line in ("r1", "r2", "r3")})
    here.reply = lambda call: "answer " + re.findall(r"question (\d)", call.text)[-1]
    server.answer = lambda call: verdicts if call.body["model"] == "hidden-judge" else here.reply(call)
    here.start = lambda *flags, name="r": here.run(
        "run", "--target", "hidden-model", "--judge", "hidden-judge", "--name", name, *flags
    )
    return here


def written(here, *flags, run="r"):
    here.run("runs", "sheet", run, "-o", "s.xlsx", *flags)
    return CalamineWorkbook.from_path(here.root / "s.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()


def lines(rows):
    return [row for row in rows if row[PART] == "To grade"]


def fill(rows, *marks):
    for row, mark in zip(lines(rows), marks, strict=False):
        row[MARK] = mark
    return rows


def saved(here, rows, name="back.csv", delimiter=","):
    if name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(here.root / name)
    elif name.endswith(".ods"):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        body = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
        spaces = " ".join(
            f'xmlns:{one}="urn:oasis:names:tc:opendocument:xmlns:{one}:1.0"' for one in ("office", "table", "text")
        )
        sheet = f'<office:spreadsheet><table:table table:name="Grading">{body}</table:table></office:spreadsheet>'
        with zipfile.ZipFile(here.root / name, "w") as file:
            file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            file.writestr("META-INF/manifest.xml", "<manifest/>")
            file.writestr(
                "content.xml",
                f"<office:document-content {spaces}><office:body>{sheet}</office:body></office:document-content>",
            )
    else:
        csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
        (here.root / name).write_bytes(text.getvalue().encode("utf-8-sig"))
    return name


def read(here, rows, *, by="expert", run="r", **how):
    return here.json("runs", "sheet", run, "--read", saved(here, rows, **how), "--by", by)


def refused(here, rows, run="r"):
    name, before = saved(here, rows), here.files()
    said = here.run("runs", "sheet", run, "--read", name, "--by", "expert", code=2).err
    assert here.files() == before
    return " ".join(said.split())


def marks(here):
    trials = sorted(here.trials("r"), key=lambda one: one["case"])
    return ["".join((line["person"] or "-")[0] for line in one["lines"]) for one in trials]


def in_order(rows):
    return [int(row[TEXT][-1]) for row in rows if row[PART] == "User"]


@pytest.mark.parametrize("how", [{"name": "b.xlsx"}, {"name": "b.ods"}, {}, {"delimiter": ";"}, {"delimiter": "\t"}])
def test_grades_are_recorded_under_the_experts_name_however_the_sheet_was_rearranged(graded, how):
    graded.start()
    rows = fill(written(graded), " P", "no", 1, False, "✔️", "", "Fail", "yes")
    lines(rows)[1][COMMENT], order = "it is made up", in_order(rows)
    rows = [row[::-1] for row in sorted([rows[1], *lines(rows)[:-1]], key=lambda row: row[TEXT])]
    assert picked(read(graded, rows, **how), "grades", "comments", "replies") == [6, 1, 4]
    assert [marks(graded)[case] for case in order] == ["pf", "pf", "p-", "f-"]
    note = graded.rows(f"dataset/log/c{order[0]}.jsonl")[-1]
    assert (note["by"], note["text"], note["queue"]) == ({"user": "expert"}, "r2: it is made up", "random")


def test_no_part_of_the_file_tells_of_the_arm_or_the_judge(graded):
    graded.write("p.md", "hidden-prompt {{input}}")
    graded.start("--prompt", "p.md", name="hidden-run")
    graded.run("runs", "grade", "hidden-run", "c0", "--rubric", "r1=fail", "-m", "hidden-comment")
    assert sorted(in_order(written(graded, "--queue", "narrowing", run="hidden-run"))) == [0, 1, 2, 3]
    with zipfile.ZipFile(graded.root / "s.xlsx") as file:
        assert not re.findall(rb"hidden-|narrowing|judge", b"".join(map(file.read, file.namelist())))


def test_text_stays_text_and_a_long_reply_is_whole(graded):
    long = "".join(f"Sentence {n} of many. " + "\n" * (n % 50 == 0) for n in range(4000)) + "字" * 40_000
    replies = ["=SUM(1,2)", "#N/A", "a\x07b _x0041_ 007", long]
    graded.reply = lambda call: replies[int(call.text[-1])]
    graded.start()
    rows = written(graded)
    said = [
        "".join(row[TEXT] for row in rows if row[NUMBER] == n and row[PART] in ("Assistant", "(continued)"))
        for n in range(1, 5)
    ]
    assert sorted(said) == sorted(one.replace("\x07", "␇") for one in replies)
    sheet = openpyxl.load_workbook(graded.root / "s.xlsx").active
    assert {cell.data_type for cell in sheet["C"][1:]} == {"s"}
    assert max(row.height for row in sheet.row_dimensions.values()) <= 409


def test_unclear_cells_are_named_and_nothing_is_recorded(graded):
    graded.start()
    rows = fill(written(graded), "pass", "maybe", "x", "pass", "pass", "pass")
    rows[3][MARK], lines(rows)[3][REFERENCE], lines(rows)[4][TEXT] = "pass", "", "is true"
    said = refused(graded, [*rows, [*lines(rows)[0][:MARK], "fail", *lines(rows)[0][COMMENT:]]])
    wanted = "D4 says 'pass' beside", "D6 says 'maybe'", "D9 says 'x'", "D10 is in a row that has lost"
    assert [one for one in (*wanted, "D13 is beside another text", "D19 and D5") if one not in said] == []


def test_reading_again_adds_only_what_is_new_and_overrules_nobody(graded):
    graded.start()
    rows = fill(written(graded), "pass", "fail")
    lines(rows)[1][COMMENT], first = "wrong", in_order(rows)[0]
    read(graded, rows)
    graded.run("runs", "grade", "r", f"c{first}", "--rubric", "r2=pass", "-m", "it is right")
    log = graded.read(f"dataset/log/c{first}.jsonl")
    assert picked(read(graded, rows), "grades", "comments", "known") == [0, 0, 1]
    assert graded.read(f"dataset/log/c{first}.jsonl") == log
    assert read(graded, fill(rows, "fail"))["grades"] == 1
    assert marks(graded)[first] == "fp"


def test_a_second_expert_gets_what_the_first_graded(graded):
    graded.start()
    read(graded, fill(written(graded), "pass", "pass"))
    graded.run("runs", "sheet", "r", "-o", "s.xlsx", "--queue", "second", "--by", "expert", code=2)
    rows = fill(written(graded, "--queue", "second"), "pass", "fail")
    assert [read(graded, rows, by="other")["grades"] for _ in range(2)] == [2, 0]
    rows = fill(written(graded, "--queue", "contested"), "pass", "pass")
    assert [read(graded, rows)["grades"] for _ in range(2)] == [2, 0]
    assert "is done" in graded.run("runs", "grade", "r", "--queue", "contested").out


def test_a_sheet_of_another_run_or_of_a_changed_case_is_caught(graded):
    graded.start()
    graded.start(name="later")
    rows = fill(written(graded), *["pass"] * 8)
    assert "It is of the run r," in refused(graded, rows, run="later")
    graded.run("dataset", "update", "c1", "--rubric-add", "is brief", "--why", "x")
    dry = graded.json("runs", "sheet", "r", "--read", saved(graded, rows), "--by", "expert", "--dry-run")
    assert (dry["revised"], marks(graded)) == (["c1"], ["--"] * 4)
    graded.run("runs", "regrade", "r")
    assert "the case c1, which has changed since" in refused(graded, rows)


def test_a_filled_sheet_is_never_written_over(graded):
    graded.start()
    saved(graded, fill(written(graded), "pass"), "s.xlsx")
    assert "already exists" in graded.run("runs", "sheet", "r", "-o", "s.xlsx", code=2).err


@pytest.mark.parametrize(("queue", "counted"), [("random", 2), ("all", None)])
def test_only_a_random_queue_corrects_the_judge_and_only_up_to_a_gap(graded, queue, counted):
    graded.start()
    read(graded, fill(written(graded, "--queue", queue), *"pfpp", "", "", *"pp"))
    agreement = graded.json("runs", "agreement", "r")
    assert (agreement["lines"], agreement["corrected"] and agreement["corrected"]["graded"]) == (6, counted)


def test_identical_replies_are_graded_once_and_count_once(graded):
    graded.start("--trials", "3")
    rows = written(graded)
    assert picked(read(graded, fill(rows, *"pfpppppp")), "replies", "trials") == [4, 12]
    assert sorted(marks(graded)) == ["pf"] * 3 + ["pp"] * 9
    graded.start(name="once")
    read(graded, fill(written(graded, run="once"), *"pfpppppp"), run="once")
    thrice, once = (graded.json("runs", "agreement", name) for name in ("r", "once"))
    assert (thrice["lines"], len(thrice["disputes"]), thrice["corrected"]["graded"]) == (8, 1, 4)
    assert thrice["corrected"]["interval"] == pytest.approx(once["corrected"]["interval"], abs=0.02)


def test_replies_that_differ_only_at_the_end_are_each_graded(graded):
    endings = iter(range(99))
    graded.reply = lambda call: "the same start " * 50 + str(next(endings))
    graded.start("--trials", "2")
    assert len(lines(written(graded))) == 16


@pytest.fixture
def twice(graded):
    graded.start("--trials", "2")
    return graded


@piloted
async def test_the_grade_pane_asks_once_about_identical_replies(twice):
    async with workbench(twice, "grade") as user:
        await user.type("pf" + "a" + "fu")
        assert "graded 2 of 4 distinct" in user.screen
    assert sorted(marks(twice)) == ["--", "--", "--", "--", "pf", "pf", "pp", "pp"]


@piloted
async def test_the_workbench_reads_a_sheet_back(twice):
    name = saved(twice, fill(written(twice), "pass", "fail"))
    async with workbench(twice) as user:
        await palette.choose(user, "runs sheet")
        for label, text in (("run", "r"), ("read from", name), ("grader", "expert")):
            await palette.fill(user, label, text)
        await user.press("ctrl+s")
        await user.sees("Recorded 2 grades")
    assert marks(twice).count("pf") == 2


def test_lines_are_filled_in_and_the_loading_of_a_skill_is_left_out(here):
    here.apply([{"id": "c", "input": "Write it", "vars": {"name": "Oslo"}, "rubric": ["names {{name}}"]}])
    calls = [{"name": "Skill", "input": {"skill": "letters"}}, {"name": "send", "input": {"to": "Oslo"}}]
    here.function("f", f"return {{'output': 'Sent.', 'tool_calls': {calls}}}")
    here.run("run", "--target", "f", "--judge", "none", "--name", "r", code=None)
    rows = written(here)
    assert [row[TEXT] for row in rows[2:]] == ["name: Oslo", "Write it", 'send {"to": "Oslo"}', "Sent.", "names Oslo"]
    assert read(here, fill(rows, "yes"))["grades"] == 1


def test_a_batch_of_traces_is_graded_as_a_whole_without_its_prompt(here):
    said = {"system": "hidden-prompt", "user": "Where is it?", "assistant": "On its way."}
    here.write("t.jsonl", json.dumps({"messages": [{"role": k, "content": v} for k, v in said.items()]}) + "\n")
    here.run("traces", "import", "t.jsonl", "--name", "r")
    rows = written(here)
    assert [row[TEXT] for row in rows[2:]] == ["Where is it?", "On its way.", "The reply is right."]
    assert [read(here, fill(rows, "✗"))["grades"] for _ in range(2)] == [1, 0]
    assert here.trials("r")[0]["outcome"] == "failed"
