import asyncio

import pytest

import casewright
from tests.tui.driving import piloted, workbench

EQUALS = [{"type": "equals"}]


def answered(here, name, outputs):
    rows = [{"id": key, "output": output} for key, output in outputs.items()]
    here.run("runs", "import", here.write(f"{name}.json", rows), "--name", name)


def quiz(here, arms=3, **odd):
    """Twenty cases that expect a letter. Each arm has a slip of its own, and all say C where q00 expects A."""
    keys = {f"q{n:02}": "ABCD"[n % 4] for n in range(20)}
    cases = [
        {"id": key, "input": f"Question {key}", "expected": letter, "checks": EQUALS} for key, letter in keys.items()
    ]
    here.apply([cases[0] | odd.get("case", {}), *cases[1:]])
    for arm in range(arms):
        first = odd["replies"][arm] if "replies" in odd else "C"
        answered(here, f"arm{arm}", keys | {"q00": first, f"q{4 * arm + 1:02}": "D"})
    return keys


def listed(here):
    return [(one["case"], one["answer"]) for one in here.json("dataset", "suspects")["suspects"]]


def test_a_key_that_the_arms_agree_against_is_listed_with_its_evidence(here):
    quiz(here)
    [found] = here.json("dataset", "suspects")["suspects"]
    assert (found["case"], found["expected"], found["answer"]) == ("q00", "A", "C")
    assert "3 of 3 arms answer “C”" in found["evidence"]
    assert [(one["arm"], one["answer"]) for one in found["votes"]] == [(f"arm{n}", "C") for n in range(3)]
    assert "1 suspect among 20 cases" in here.run("dataset", "suspects").out
    assert here.json("dataset", "health", "wrong-answers")["ids"] == ["q00"]


@pytest.mark.parametrize(
    ("expected", "check", "replies", "answer", "after"),
    [
        (
            "A",
            {"type": "equals", "extract": "choice"},
            ["The answer is (C).", "c", "x " * 200 + "\nAnswer: C"],
            "C",
            {},
        ),
        (
            "billing",
            {"type": "equals", "value": "billing"},
            ["Refund", "Refund.", "refund "],
            "Refund",
            {"value": "Refund"},
        ),
        ("12", {"type": "number", "value": 12}, ["1,200", "It is 1200.", "1200.0"], "1200", {"value": 1200}),
        ("AB", {"type": "equals", "extract": "choice"}, ["Answer: C and A", "答案是A、C", "ANSWER: AC"], "A, C", {}),
        ("4", {"type": "number", "extract": "number"}, ["\\boxed{\\frac{3}{4}}", "3/4", "Answer: 0,75"], "0.75", {}),
        ("2.7", {"type": "number", "tolerance": 0.01}, ["3.14", "3.141", "3.1416"], "3.14", {}),
        ("Sydney", {"type": "contains"}, ["Canberra", "The capital is Canberra.", "**canberra**"], "Canberra", {}),
        (
            None,
            {"type": "json_field_eq", "field": "n", "equals": 4},
            ['{"n": 5}', '{"n":5}', '{"n": 5, "a": 1}'],
            "5",
            {"equals": 5},
        ),
        ("Oslo", {"type": "regex", "value": r"\bOslo\b"}, ["Bern"] * 3, "Bern", {"value": r"\bBern\b"}),
        ("Oslo", {"type": "one_of", "values": ["Oslo"]}, ["Bern"] * 3, "Bern", {"values": ["Bern"]}),
    ],
)
def test_each_kind_of_answer_is_found_and_its_check_follows_the_correction(
    here, expected, check, replies, answer, after
):
    quiz(here, case={"expected": expected, "checks": [check]}, replies=replies)
    assert listed(here) == [("q00", answer)]
    here.run("dataset", "correct", "q00")
    [case] = here.json("dataset", "show", "q00")
    assert (case.get("expected"), case["checks"]) == (expected and answer, [check | after])
    assert listed(here) == []


@pytest.mark.parametrize(
    "replies",
    [["Bern", "Rome", "Riga"], ["I don't know"] * 3, ["Oslo."] * 3, ["It is Oslo"] * 3, ["Bern", "Oslo", "Oslo"]],
)
def test_a_hard_case_a_refusal_or_a_matter_of_form_is_no_suspect(here, replies):
    quiz(here, case={"expected": "Oslo"}, replies=replies)
    assert listed(here) == []


def test_one_arm_is_one_voice_however_often_it_runs(here, server):
    here.apply([{"id": key, "input": key, "expected": "yes", "checks": EQUALS} for key in "abc"])
    here.model("m", server, cache=False)
    server.answer = lambda call: "no" if call.text == "a" else "yes"
    for _ in range(3):
        here.run("run", "--trials", "2")
    assert "Nothing was compared" in here.run("dataset", "suspects").out
    answered(here, "other", {"a": "yes", "b": "yes", "c": "yes"})
    assert listed(here) == []


def test_near_copies_count_for_less_than_arms_that_err_on_their_own(here):
    keys = quiz(here, arms=0)
    slips = dict.fromkeys(["q02", "q06", "q10", "q14", "q18"], "A")
    answered(here, "twin", keys | slips)
    answered(here, "twin2", keys | slips | {"q19": "A"})
    [voices] = {one["voices"] for one in here.json("dataset", "suspects")["suspects"]}
    assert 1 < voices < 1.5


def test_good_arms_outweigh_more_arms_that_guess(here):
    keys = quiz(here, arms=2)
    for arm in range(3):
        guesses = {key: "ABCD"[(n // 4 + arm * n * 2 + arm) % 4] for n, key in enumerate(keys)}
        answered(here, f"poor{arm}", guesses | {"q00": "A", "q03": "B"})
    assert listed(here) == [("q00", "C")]


def test_the_more_arms_agree_the_higher_a_case_ranks(here):
    keys = quiz(here, arms=0)
    for arm, (split, held) in enumerate(["AA", "AA", "AA", "BD"]):
        answered(here, f"arm{arm}", keys | {"q02": split, "q03": held, "q05": "A", f"q1{arm}": "E"})
    assert listed(here) == [("q05", "A"), ("q02", "A"), ("q03", "A")]


def test_only_runs_of_the_present_question_count(here):
    quiz(here)
    here.run("dataset", "update", "q00", "--set", "input=Another question", "--why", "x")
    assert listed(here) == []
    assert "not among the suspects: q00" in here.run("dataset", "correct", "q00", code=2).err


def test_a_hidden_holdout_has_no_vote(here):
    quiz(here)
    for name in ("arm0", "arm1"):
        [path] = here.root.rglob(f"runs/{name}/run.json")
        here.write(path, here.read(path).replace("{", '{"holdout": true,', 1))
    assert here.json("dataset", "suspects") == {"suspects": [], "compared": 0, "arms": 1, "dismissed": []}


def test_a_dismissal_outlasts_new_runs_and_new_checks_until_it_is_taken_back(here):
    keys = quiz(here)
    here.run("dataset", "dismiss", "q00", "--dry-run")
    assert listed(here) == [("q00", "C")]
    here.run("dataset", "dismiss", "q00", "--why", "I looked it up.")
    here.run("dataset", "update", "q00", "--check-add", "max_words=5", "--why", "x")
    for arm in range(2):
        answered(here, f"later{arm}", keys | {"q00": "C", f"q1{arm}": "A"})
    assert (listed(here), here.json("dataset", "suspects")["dismissed"]) == ([], ["q00"])
    here.run("dataset", "dismiss", "q00", "--undo")
    assert listed(here) == [("q00", "C")]


def test_a_rubric_line_that_names_the_old_answer_is_pointed_out(here):
    here.apply([{"id": "a", "input": "Capital?", "expected": "Sydney", "rubric": ["Is brief", "Says Sydney"]}])
    assert "still names “Sydney” in r2" in here.run("dataset", "correct", "a", "--answer", "Canberra").err


@piloted
async def test_one_key_accepts_or_dismisses_in_the_workbench(here):
    await asyncio.to_thread(quiz, here)
    async with workbench(here) as user:
        await user.sees("findings")
        for key in "Xa":
            await user.type("hwrong")
            await user.press("enter")
            await user.sees("accept “C”")
            await user.press(key)
            await user.sees("of 20")
            assert listed(here) == []
            if key == "X":
                await user.press("u")
                await user.sees(f"{len(here.json('dataset', 'status')['health'])} findings")
        assert here.json("dataset", "show", "q00")[0]["expected"] == "C"
        await user.type("hsensit")
        await user.press("enter", "enter")
        await user.sees("20 cases can detect")


def test_a_class_with_many_wrong_keys_raises_the_doubt_of_each(here):
    keys = quiz(here, arms=0)
    here.run("dataset", "update", "q10", "q12", "q14", "--set", "class=sloppy", "--why", "x")
    here.run("dataset", "update", "q00", "q01", "q02", "--set", "class=careful", "--why", "x")
    for arm in range(3):
        answered(here, f"arm{arm}", keys | dict.fromkeys(["q00", "q10", "q12", "q14"], "B") | {f"q0{5 + arm}": "A"})
    found = here.json("dataset", "suspects")["suspects"]
    assert [one["case"] for one in found] == ["q10", "q12", "q14", "q00"]
    assert found[2]["chance"] > found[3]["chance"]


def test_a_program_lists_and_corrects_suspects(here):
    quiz(here)
    commands = casewright.open_project(here.root).commands
    assert [one["answer"] for one in commands.dataset.suspects().data["suspects"]] == ["C"]
    assert commands.dataset.correct("q00").data["updated"] == ["q00"]
