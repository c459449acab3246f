"""Files in the shapes that public benchmarks have. The questions are our own."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.tui.driving import piloted, workbench

COLOURS = ["red", "green", "blue", "grey"]
ASKED = "Grass?\n\nA) red\nB) green\nC) blue\nD) grey\n\n"
CHOICE = [{"type": "equals", "extract": "choice"}]
PEARS = {"question": "3 bags of 400 pears?", "answer": "That is 3*400=<<3*400=1200>>1200 pears.\n#### 1,200"}


def saved(here, rows, suffix="jsonl"):
    name = f"set.{suffix}"
    if suffix == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), here.root / name)
    elif suffix == "csv":
        writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
        here.write(name, text.getvalue().encode())
    else:
        here.write(name, "\n".join(map(json.dumps, rows)))
    return name


def run_import(here, name, *flags, code=0):
    return here.run("dataset", "import", name, "--why", "a test", *flags, code=code).err


def cases(here):
    found = [here.dataset.case(entry.id).to_json() for entry in here.dataset.entries() if entry.status == "active"]
    return sorted(found, key=lambda case: str(case["input"]))


def passes(here, case, *replies):
    verdicts = []
    for reply in replies:
        name = f"r{len(here.json('runs', 'ls'))}"
        here.run("runs", "import", here.write("out.json", [{"id": case["id"], "output": reply}]), "--name", name)
        verdicts.append(here.trials(name)[0]["outcome"] == "passed")
    return verdicts


def quiz(*keys, options=COLOURS):
    return [{"question": f"Q{n}", "choices": options, "answer": key} for n, key in enumerate(keys)]


SHAPES = {
    "mmlu": lambda q, n: {"question": q, "subject": "art", "choices": COLOURS, "answer": n},
    "mmlu-pro": lambda q, n: {
        "question_id": n,
        "question": q,
        "options": COLOURS,
        "answer": "ABCD"[n],
        "answer_index": n,
        "category": "art",
    },
    "arc": lambda q, n: {"question": q, "choices": {"text": COLOURS, "label": list("ABCD")}, "answerKey": "ABCD"[n]},
    "arc, numbered": lambda q, n: {
        "question": {"stem": q, "choices": [{"text": one, "label": str(at)} for at, one in enumerate(COLOURS, 1)]},
        "answerKey": str(n + 1),
    },
    "hellaswag": lambda q, n: {"activity_label": "art", "ctx_a": "x", "ctx": q, "endings": COLOURS, "label": str(n)},
    "columns": lambda q, n: {"Question": q, **dict(zip("ABCD", COLOURS, strict=True)), "Answer": "abcd"[n]},
    "text": lambda q, n: {
        "question": q,
        **{f"option_{at}": COLOURS[at - 1] for at in (1, 2, 3, 4)},
        "answer": COLOURS[n],
    },
    "inspect's names": lambda q, n: {"input": q, "choices": COLOURS, "target": n},
}


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("shape", SHAPES)
def test_multiple_choice_needs_no_flag(here, shape, suffix):
    rows = [SHAPES[shape]("Grass?", 1), SHAPES[shape]("Rust?", 0)]
    if suffix == "csv" and shape == "arc, numbered":
        rows = [row | {"question": json.dumps(row["question"])} for row in rows]
    said = run_import(here, name := saved(here, rows, suffix))
    grass, rust = cases(here)
    assert grass["input"].startswith(ASKED)
    assert (grass["expected"], rust["expected"], grass["checks"]) == ("B", "A", CHOICE)
    assert grass.get("class") == ("art" if "art" in rows[0].values() else None)
    assert "(--key)" in said
    run_import(here, name)
    assert here.dataset.manifest().revision == 1
    here.run("dataset", "drift")


def test_lists_as_pandas_writes_them(here):
    listed = "['red' 'green'\n \"blue\" 'grey']"
    labelled = "{'text': array(['red', 'green', 'blue', 'grey'], dtype=object), 'label': array(['A', 'B', 'C', 'D'], "
    for cell in (listed, labelled + "dtype=object)}"):
        run_import(here, saved(here, [{"id": "a", "question": "Grass?", "choices": cell, "answer": "B"}], "csv"))
        assert cases(here)[0]["input"].startswith(ASKED)


def test_a_table_with_no_header_keeps_its_first_question(here):
    here.write("art_test.csv", "Grass?,red,green,blue,grey,B\nRust?,red,green,blue,grey,A\n")
    assert "no header" in run_import(here, "art_test.csv")
    grass, _ = cases(here)
    assert passes(here, grass, "The answer is (B).", "Answer: A") == [True, False]


@pytest.mark.parametrize(
    ("rows", "answers"),
    [
        (quiz(1, 2), {"index0": "BC", "index1": "AB"}),
        (quiz(0, 2, options=["2", "0", "1"]), {"index0": "AC", "text": "BA"}),
        (quiz("A", "B", options=["B", "A", "O"]), {"letter": "AB", "text": "BA"}),
    ],
)
def test_a_key_with_two_readings_needs_the_flag(here, rows, answers):
    said = run_import(here, name := saved(here, rows), code=2)
    assert not here.dataset.exists
    for key, letters in answers.items():
        assert f"--key {key}" in said
        run_import(here, name, "--key", key)
        assert [case["expected"] for case in cases(here)] == list(letters)


def test_an_index_that_reaches_the_last_option_counts_from_one(here):
    assert "an index from 1" in run_import(here, saved(here, quiz(1, 4)))
    assert [case["expected"] for case in cases(here)] == ["A", "D"]


def test_a_key_that_names_no_option_is_refused_at_its_row(here):
    name = saved(here, quiz("A", "B", "F"))
    assert "record 3" in run_import(here, name, code=3)
    run_import(here, name, "--choices", "")
    assert (cases(here)[2]["input"], cases(here)[2]["expected"]) == ("Q2", "F")


@pytest.mark.parametrize(
    "keys", [(["C", "A"], ["B"]), ("A, C", "B"), ("AC", "B"), ([0, 2], [1]), (["red", "blue"], "green")]
)
def test_several_right_answers(here, keys):
    run_import(here, name := saved(here, quiz(*keys)))
    both, one = cases(here)
    assert (both["expected"], one["expected"]) == ("A, C", "B")
    assert both["input"][2:] == one["input"][2:]  # The wording does not give away how many are right.
    run_import(here, name, "--check", "one_of")
    assert passes(here, cases(here)[0], "Answer: C", "Answer: B") == [True, False]


def test_inspects_several_targets_are_all_required(here):
    run_import(here, saved(here, [{"input": "Pick", "choices": COLOURS, "target": ["A", "B"]}]), "--check", "equals")
    [case] = cases(here)
    assert (case["expected"], case["checks"]) == ("A, B", CHOICE)
    assert passes(here, case, "ANSWER: B, A", "ANSWER: A", "ANSWER: A, B, C") == [True, False, False]


@pytest.mark.parametrize(
    "options",
    [
        {"mc1_targets": {"choices": COLOURS, "labels": [1, 0, 0, 0]}},
        {"mc1_targets": dict(zip(COLOURS, [1, 0, 0, 0], strict=True))},
        {"Correct Answer": "red", **{f"Incorrect Answer {n}": COLOURS[n] for n in (1, 2, 3)}},
    ],
)
def test_a_right_answer_that_always_comes_first_is_shuffled(here, options):
    name = saved(here, [{"question": f"Q{n}", **options} for n in range(24)])
    assert "shuffled" in run_import(here, name)
    assert {case["expected"] for case in cases(here)} == set("ABCD")
    assert all(f"\n{case['expected']}) red\n" in case["input"] for case in cases(here))
    run_import(here, name, "--order", "file")
    assert {case["expected"] for case in cases(here)} == {"A"}


@pytest.mark.parametrize("flags", [(), ("--check", "number"), ("--check", '{"type": "number", "extract": "number"}')])
def test_the_answer_after_hashes(here, flags):
    assert "####" in run_import(here, saved(here, [PEARS]), *flags)
    [case] = cases(here)
    assert (case["expected"], case["notes"]) == ("1,200", PEARS["answer"])
    assert passes(here, case, "3 bags of 400 make 1200", "3 bags of 400 make 403") == [True, False]


def test_a_worked_solution_can_be_kept_whole(here):
    name = saved(here, [PEARS, PEARS | {"question": "Again?"}, {"question": "Plums?", "answer": "4 or 5"}])
    assert "record 3" in run_import(here, name, code=3)
    run_import(here, name, "--final", "")
    assert (cases(here)[0]["expected"], cases(here)[0].get("checks", [])) == (PEARS["answer"], [])


@pytest.mark.parametrize("more", [{}, {"answer": r"\left\{\frac{1}{2}\right."}])
def test_the_answer_in_a_box(here, more):
    solution = r"Not $\boxed{1}$ but $\boxed{\left\{\frac{1}{2}\right.}$."
    run_import(here, saved(here, [{"problem": "Half?", "type": "Algebra", "solution": solution} | more]))
    [case] = cases(here)
    assert (case["expected"], case["class"]) == (r"\left\{\frac{1}{2}\right.", "Algebra")
    assert case["checks"] == [{"type": "math"}]


@pytest.mark.parametrize("flags", [(), ("--input", "turns")])
def test_turns_are_an_opening_and_a_script(here, flags):
    rows = [
        {"question_id": 7, "category": "math", "turns": ["Add 2 and 2.", "Double it."], "reference": ["4", "8"]},
        {"question_id": 8, "category": "writing", "turns": ["Write a note.", "Shorten it."]},
    ]
    run_import(here, saved(here, rows), *flags)
    add, write = cases(here)
    assert (add["id"], add["input"], add["turns"], add["expected"]) == (
        "7",
        "Add 2 and 2.",
        [{"user": "Double it."}],
        "8",
    )
    assert (write["turns"], write.get("expected")) == ([{"user": "Shorten it."}], None)
    run_import(here, "set.jsonl", "--turns", "")
    assert not any(case.get("turns") for case in cases(here))


def test_sharegpt_in_parquet(here):
    said = [{"from": "human", "value": "When do you close?"}, {"from": "gpt", "value": "At six."}]
    run_import(here, saved(here, [{"id": "c1", "conversations": said}], "parquet"))
    assert cases(here)[0]["expected"] == "At six."


@pytest.mark.parametrize(
    ("flags", "named", "code"),
    [
        (("--check", '{"type": "number"'), "--check", 3),
        (("--check", '{"extract": "number"}'), "no type", 2),
        (("--check", '{"type": "number", "extract": "last"}'), "extract", 3),
        (("--key", "index0"), "--choices", 2),
        (("--final", "box"), "boxed", 2),
    ],
)
def test_a_flag_that_cannot_apply_is_refused(here, flags, named, code):
    assert named in run_import(here, saved(here, [PEARS]), *flags, code=code)
    assert not here.dataset.exists


def test_a_broken_parquet_file_is_named(here):
    assert "cannot be read as Parquet" in run_import(here, here.write("set.parquet", b"PAR1\xff"), code=3)


@piloted
async def test_the_guide_asks_how_an_index_counts(here):
    saved(here, quiz(1, 2), "parquet")
    async with workbench(here, guided=True) as user:
        await user.press("enter")
        await user.sees("An index from 1")
        await user.press("down", "down", "enter")
        await user.sees("chooses rightly")
        await user.press("enter")
        await user.sees("Imported 2 cases")
    assert [(case["expected"], case["checks"]) for case in cases(here)] == [("A", CHOICE), ("B", CHOICE)]


def test_boxes_without_braces_and_side_by_side(here):
    solutions = [r"So $\boxed 2$.", r"The answer is $\boxed{1}$ and $\boxed{3}$.", r"The final answer is $\fbox{5}$."]
    run_import(here, saved(here, [{"problem": f"P{n}", "solution": one} for n, one in enumerate(solutions)]))
    assert [case["expected"] for case in cases(here)] == ["2", "1, 3", "5"]


def test_the_variable_that_is_taken_for_the_input_is_named(here):
    here.write("tests.csv", "body,style,__expected\nHello,plain words and short lines,icontains:hallo\n")
    assert "The input is the variable style" in run_import(here, "tests.csv")
    assert "bdoy" in run_import(here, "tests.csv", "--input", "bdoy", code=3)
    assert cases(here)[0]["input"] == "plain words and short lines"
    run_import(here, "tests.csv", "--input", "body")
    [case] = cases(here)
    assert (case["input"], case["vars"]["style"], len(case["checks"])) == ("Hello", "plain words and short lines", 1)
