import csv
import io
from collections import Counter

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import SHARED_DATA, Workspace, needs_shared_data

CLEAN = 'question,answer,category\nOù est ma carte ?,007,card\n"Two, please",1.10,order\n'
CLEAN_CASES = [("Où est ma carte ?", "007", "card"), ("Two, please", "1.10", "order")]


def load(here, name, content, *flags, code=0):
    here.write(name, content)
    return here.run("dataset", "import", name, *flags, "--why", "a test", "--json", code=code)


def cases(here, *fields):
    return sorted(tuple(case.get(name) for name in fields) for case in here.json("dataset", "ls"))


def rubrics(here):
    return [[line["text"] for line in case["rubric"]] for case in here.json("dataset", "ls")]


def workbook(**sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


SEMICOLONS = "question;answer;category\nOù est ma carte ?;007;card\nTwo, please;1.10;order\n"
SAME_TABLE = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode(),
    "unicode.csv": CLEAN.encode("utf-16"),
    "mac.csv": CLEAN.replace("\n", "\r").encode(),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "semicolons.csv": SEMICOLONS,
    "declared.csv": "sep=;\n" + SEMICOLONS,
    "tabs.tsv": SEMICOLONS.replace(";", "\t"),
    "titled.csv": "Export of Monday\n\n" + CLEAN + "\n,,\n",
    "padded-title.csv": "Export,,\n,,\n" + CLEAN,
    "trailing.csv": CLEAN.replace("\n", ",\n"),
    "capitals.CSV": CLEAN.replace("question,answer,category", "Question, ANSWER ,Category"),
    "sheets.xlsx": workbook(
        about=[["Read me"]], rows=[["Title"], [], ["question", "answer", "category"], *CLEAN_CASES]
    ),
    "list.json": [dict(zip(("question", "answer", "category"), row, strict=True)) for row in CLEAN_CASES],
    "lines.jsonl": '{"question": "Où est ma carte ?", "answer": "007", "category": "card"}\n\n'
    '{"question": "Two, please", "answer": 1.10, "category": "order"}\n',
    "nested.yaml": "cases:\n- {question: 'Où est ma carte ?', answer: 007, category: card}\n"
    "- {question: 'Two, please', answer: 1.10, category: order}\n",
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(here, name):
    load(here, name, SAME_TABLE[name])
    assert cases(here, "input", "expected", "class") == CLEAN_CASES
    assert here.json("dataset", "drift", "--all")["clean"]


def test_cells_stay_text(here):
    table = 'input,expected,rubric\n{"answer":""},=1+1,"- cat log | grep x; ok\n- **two**, verbatim"\n[1],null,NA\n'
    load(here, "a.csv", table)
    assert cases(here, "input", "expected") == [("[1]", "null"), ('{"answer":""}', "=1+1")]
    assert sorted(rubrics(here)) == [["NA"], ["cat log | grep x; ok", "**two**, verbatim"]]


def test_odd_looking_utf8_is_still_utf8(here):
    load(here, "a.csv", "input\n\x1b[32mOù est ma carte ?\x1b[0m\n")
    assert cases(here, "input") == [("\x1b[32mOù est ma carte ?\x1b[0m",)]


def test_whole_numbers_in_a_spreadsheet_gain_no_decimal_point(here):
    load(here, "a.xlsx", workbook(rows=[["input", "expected"], ["six times seven", 42]]))
    assert cases(here, "expected") == [("42",)]


def test_records_may_hold_conversations_vars_and_checks(here):
    talk = [
        {"role": "user", "content": "hi"},
        {"role": "assistant", "content": "yes?"},
        {"role": "user", "content": "bye"},
    ]
    record = {
        "messages": talk,
        "vars": {"pin": "123456", "items": ["a", "b"]},
        "checks": [{"type": "max_words", "value": 3}],
    }
    load(here, "a.json", [record])
    assert cases(here, "input", "vars", "checks") == [tuple(record.values())]


def test_media_paths_start_beside_the_file(here):
    here.write("data/a.png", b"png")
    load(here, "data/a.csv", "input,image\nWhat is this?,a.png\n")
    assert cases(here, "input") == [(["What is this?", {"image": "data/a.png"}],)]


@pytest.mark.parametrize(
    ("name", "content", "flags", "code", "message"),
    [
        ("a.csv", "foo,bar\n1,2\n", [], 2, "'foo', 'bar'"),
        ("a.csv", "prompt,question\n1,2\n", [], 2, "--input COLUMN"),
        ("a.csv", CLEAN, ["--expected", "anser"], 2, "Did you mean answer?"),
        ("a.csv", "input\nq\n", ["--check", "equals"], 2, "--expected COLUMN"),
        ("a.csv", "input,expected\nq,(\n", ["--check", "regex"], 3, "a.csv:2"),
        ("a.csv", "input,expected\na,b\nc, d,e\nf,g\n", [], 3, "a.csv:3: has 3 cells"),
        ("a.csv", 'input,expected\na,b\n"c,d\ne,f\n', [], 3, "a.csv:3: a quoted cell is not closed"),
        ("a.csv", "id,input\n1,a\n1,b\n", [], 3, "also at a.csv:2"),
        ("a.csv", "", [], 3, "holds no rows"),
        ("a.jsonl", '{"input": "a"}\n{oops}\n', [], 3, "a.jsonl:2"),
        ("a.xlsx", b"not a zip", [], 3, "not a readable spreadsheet"),
        ("a.xlsx", workbook(one=[["input"], ["a"]], two=[["input"], ["b"]]), [], 2, "--sheet"),
        ("a.md", "# A\n## B\n", [], 3, "it has 1, 2"),
        ("a.md", "## Query: a\n## Rubric\n- x\n## Query: b\n", [], 3, "a.md:2"),
        ("a.md", "## Query: a\n![](missing.png)\n", [], 3, "missing.png"),
        ("a.pdf", "x", [], 2, "CSV, TSV"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_input_names_the_place_and_writes_nothing(here, name, content, flags, code, message):
    assert message in load(here, name, content, *flags, code=code).err
    assert not (here.root / "dataset").exists()


def test_duplicates_conflicts_and_empty_inputs_are_reported(here):
    report = load(here, "a.csv", "input,expected\nhi,a\n hi ,a\nbye,b\nbye,c\n,d\n").json
    assert len(report["added"]) == 3
    assert [one["places"] for one in report["duplicates"]] == [["a.csv:2", "a.csv:3"]]
    assert [one["places"] for one in report["conflicts"]] == [["a.csv:4", "a.csv:5"]]
    assert report["skipped"] == ["a.csv:6"]
    assert here.json("dataset", "drift")["uncovered"] == [{"file": "a.csv", "anchor": {"pointer": "/4"}}]


cell = st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=8).filter(
    lambda text: text == text.strip()
)


@settings(max_examples=12)
@given(
    rows=st.lists(st.tuples(st.sampled_from(["hi", "你好", "../x"]) | cell, cell, cell), min_size=1, max_size=6),
    data=st.data(),
)
def test_ids_never_depend_on_row_order(tmp_path_factory, rows, data):
    def table(some):
        text = io.StringIO()
        csv.writer(text).writerows([("input", "expected", "class"), *some])
        return text.getvalue().encode()

    first, second = (Workspace(tmp_path_factory.mktemp("project")) for _ in range(2))
    shuffled = table(data.draw(st.permutations(rows)))
    load(first, "a.csv", table(rows))
    load(second, "a.csv", shuffled)
    assert cases(first, "input", "expected", "class") == sorted(set(rows))
    assert cases(first, "id", "input", "expected") == cases(second, "id", "input", "expected")
    again = load(first, "a.csv", shuffled).json
    assert again["added"] == again["retired"] == again["restarted"] == []


@given(
    rows=st.lists(st.tuples(cell, cell | st.just('a;b,c\td "e"')), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from([[], [()], [("Our cases",), ()]]),
)
def test_any_table_reads_back_in_any_dialect_and_encoding(
    tmp_path_factory, rows, separator, line_end, encoding, quoting, above
):
    text, here = io.StringIO(), Workspace(tmp_path_factory.mktemp("project"))
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows([*above, ("Input", "Expected"), *rows, ("", "")])
    load(here, "a.csv", text.getvalue().encode(encoding))
    assert cases(here, "input", "expected") == sorted(set(rows))


def test_an_import_touches_only_its_own_cases_and_remembers_its_mapping(here):
    load(here, "a.csv", "ask,say\nwhere is my new card today,1\nsecond,2\n", "--input", "ask", "--expected", "say")
    load(here, "b.csv", "input\nsecond\n")
    here.apply([{"id": "mine", "input": "q", "source": {"file": "a.csv", "anchor": {"pointer": "/0"}}}], partial=True)
    [card] = here.json("dataset", "ls", "--grep", "card")
    here.run("dataset", "update", card["id"], "--tag-add", "kept", "--why", "by hand")
    report = load(here, "a.csv", "ask,say\nthird,3\nwhere is my new card now,1\n").json
    assert (report["restarted"], len(report["added"]), len(report["retired"])) == ([card["id"]], 1, 1)
    assert cases(here, "input", "tags") == [
        ("q", None),
        ("second", None),
        ("third", None),
        ("where is my new card now", ["kept"]),
    ]


def test_markdown_by_the_query_convention(here):
    here.write("pics/a b.png", b"png")
    spec = """\
        # Planning
        ## Query: organize my day
        The user has two meetings.
        Tags: calendar, mail
        ### Rubric:
        - calls api `/mail/list`
        * proposes a *schedule*,
          not a list

        ### Expected
        A plan.
        ## Query:
        Some context.

        "what is in the picture?"

        ![alt](pics/a%20b.png)

        **Rubric:**
        1. names it
        ## Query:
        Fix this:
        ```
        Rubric: not a label
        ```
        # Mail
        ## Forwarding
        Query: “forward it”
        Rubric:
        - asks to whom
        """
    load(here, "spec.md", spec)
    day, picture, code, mail = (
        here.json("dataset", "ls", "--grep", word)[0] for word in ("day", "picture", "Fix", "forward")
    )
    assert [day[key] for key in ("class", "tags", "input", "expected", "notes")] == [
        "Planning",
        ["calendar", "mail"],
        "organize my day",
        "A plan.",
        "The user has two meetings.",
    ]
    assert [line["text"] for line in day["rubric"]] == ["calls api `/mail/list`", "proposes a *schedule*,\nnot a list"]
    assert (picture["input"], picture["notes"]) == (
        ["what is in the picture?", {"image": "pics/a b.png"}],
        "Some context.",
    )
    assert (code["input"], code["rubric"]) == ("Fix this:\n```\nRubric: not a label\n```", [])
    assert (mail["input"], mail["class"], len(mail["rubric"])) == ("forward it", "Mail", 1)
    assert here.json("dataset", "drift", "--all")["clean"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [([], ("Thirty days.\nNote: none", None)), (["--input", "heading"], ("Returns?", "Thirty days.\nNote: none"))],
)
def test_markdown_by_heading_level(here, flags, expected):
    load(
        here,
        "faq.md",
        "# FAQ\n## Returns?\nThirty days.\nNote: none\n### Rubric\n- says thirty\n",
        "--level",
        2,
        *flags,
    )
    assert (cases(here, "input", "expected"), rubrics(here)) == ([expected], [["says thirty"]])


@needs_shared_data
def test_banking77(here):
    report = here.json("dataset", "import", SHARED_DATA / "banking77/test.csv", "--why", "public data")
    assert (report["rows"], len(report["added"]), len(report["duplicates"])) == (3080, 3079, 1)
    drawn = here.run("dataset", "sample", "-n", 154, "--format", "cases").json["cases"]
    assert Counter(Counter(case["class"] for case in drawn).values()) == {2: 77}
