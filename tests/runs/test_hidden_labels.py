"""A case's label does not reach the target, nor a batch."""

import json

import pytest

ROWS = "input,class,expected\nMy card was charged twice,billing,billing\nWhere is my parcel,shipping,shipping\n"
LABELS = ("billing", "shipping")


@pytest.fixture
def labelled(here):
    here.run("dataset", "import", here.write("c.csv", ROWS), "--check", "equals", "--why", "w")
    return here


def test_a_program_is_told_nothing_of_it(labelled):
    labelled.program("spy", "print(json.dumps([request, sys.argv, os.getcwd(), dict(os.environ)]))", stdin="chat")
    labelled.run("run", "--name", "r")
    trials = labelled.json("runs", "show", "r", "--trials")["results"]
    assert sorted(trial["case"].split("-")[0] for trial in trials) == list(LABELS)
    assert not [label for label in LABELS for trial in trials if label in trial["output"]]
    assert len({json.loads(trial["output"])[0]["case"] for trial in trials}) == 2


@pytest.mark.parametrize(
    ("case", "is_told"),
    [
        ({"id": "Billing07", "class": "billing"}, False),
        ({"id": "neg-3", "expected": "Negative"}, False),
        ({"id": "q1-b", "expected": "B"}, False),
        ({"id": "card_arrival_2", "class": "card_arrival"}, False),
        ({"id": "billing-my-card-1a2b3c", "class": "payments"}, False),
        ({"id": "order-123456", "class": "billing"}, True),
        ({"id": "c8", "expected": "8"}, True),
    ],
)
def test_an_id_is_told_only_where_it_gives_nothing_away(here, case, is_told):
    here.apply([{"input": "q", **case}])
    here.function("spy", "return case")
    here.run("run", "--name", "r")
    assert (here.json("runs", "show", "r", case["id"])[0]["output"] == case["id"]) == is_told


def test_a_batch_holds_none_and_its_answers_find_their_cases(labelled):
    labelled.run("dataset", "sample", "--format", "batch", "-o", "batch.json")
    assert not [label for label in LABELS if label in labelled.read("batch.json")]
    batch = json.loads(labelled.read("batch.json"))["batch"]
    labelled.write("answers.json", {one["id"]: LABELS["parcel" in one["input"]] for one in batch})
    assert labelled.json("runs", "import", "answers.json")["passed"] == 2
    assert sorted(labelled.run("dataset", "sample", "--ids-from", "batch.json").out.split()) == labelled.dataset.ids()
