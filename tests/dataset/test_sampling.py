import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casewright.dataset.case import Case
from casewright.dataset.samples.draw import Design, draw, fnv1a
from casewright.dataset.samples.filters import Filters, parse_query
from casewright.dataset.samples.sample import draw_sample
from casewright.dataset.store.collation import collation_key
from casewright.dataset.store.index import entry_of

CLASSES = {"a": "alpha", "b": "beta", "c": "gamma"}
VECTOR_CASES = "a1*complex a2*simple a3-medium a4*complex b1*simple b2-complex b3*medium c1*medium c2-simple"


@pytest.fixture
def nine(here):
    here.apply(
        [
            {"id": word[:2], "class": CLASSES[word[0]], "complexity": word[3:], "input": f"Ask {word[:2]}"}
            | ({"rubric": ["secret line"]} if word[2] == "*" else {})
            for word in VECTOR_CASES.split()
        ]
    )
    return here


def ids(here, *flags):
    return " ".join(here.run("dataset", "sample", *flags).out.split())


def listed(here, *flags):
    return " ".join(case["id"] for case in here.json("dataset", "ls", *flags))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], "a1 b3 c1 a4 b1 c2 a2 b2 a3"),
        (["--seed", 2], "a4 b3 c1 a1 b1 c2 a2 b2 a3"),
        (["--weight", "alpha=2"], "a1 b3 c1 a4 a2 b1 c2 a3 b2"),
        (["--by", "none"], "a1 a4 c1 b3 a2 b1 b2 a3 c2"),
        (["--by", "none", "--order", ""], "a1 c1 c2 b2 b3 a4 a2 b1 a3"),
        (["--weight", "alpha=0", "-n", 3], "b3 c1 b1"),
    ],
)
def test_draws_match_the_reference_vectors(nine, flags, expected):
    assert ids(nine, *flags) == expected


def test_stratum_hashes_match_the_reference_vectors():
    assert [fnv1a(key) for key in ("all", "alpha", "alpha · no rubric")] == [321211332, 1569418667, 3247065598]


def test_ids_sort_as_in_an_english_locale():
    ordered = ["_a", "-a", ".a", "1", "a", "A", "a_b", "a-b", "a1", "a10", "a2", "ab", "aB", "Ab", "b"]
    assert sorted(set(ordered), key=collation_key) == ordered


def entries_in(classes):
    return [
        entry_of(Case(id=f"c{n}", rev=1, status="active", class_=name, input="q", rubric=()))
        for n, name in enumerate(classes)
    ]


@given(
    st.lists(st.sampled_from("xyz"), max_size=30),
    st.integers(0, 2**33),
    st.integers(0, 30),
    st.floats(0, 5),
    st.booleans(),
)
def test_a_larger_sample_keeps_a_smaller_ones_cases(classes, seed, count, weight, stable):
    entries = entries_in(["x", *classes])
    smaller, larger = (
        draw(entries, Design(n, seed, weights={"x": weight}, stable=stable)).entries for n in (count, count + 3)
    )
    assert larger[:count] == smaller
    assert len({entry.id for entry in larger}) == len(larger)


def test_a_stable_draw_keeps_its_order_when_a_case_is_added():
    entries = entries_in("x" * 30)
    before, after = (draw(some, Design(stable=True)).entries for some in (entries[:-1], entries))
    assert [entry for entry in after if entry != entries[-1]] == before != entries[:-1]


def test_the_record_reproduces_the_sample(nine):
    record = nine.json("dataset", "sample", "-n", 4, "--seed", 7, "--by", "class,rubric", "--rubric", "yes")
    assert list(record) == ["datasetRev", "criteria", "seed", "by", "order", "strata", "matched", "ids"]
    assert record["strata"][0] == {"key": "alpha · rubric", "weight": 1, "available": 3, "chosen": 2}
    nine.run("dataset", "retire", *record["ids"], "--why", "later")
    flags = [word for name, value in record["criteria"].items() for word in (f"--{name}", value)]
    assert ids(nine, *flags, "--at", record["datasetRev"]).split() == record["ids"]


def test_ids_match_whole_unless_they_have_a_wildcard(here):
    here.apply([{"id": name, "input": "q"} for name in ("a1", "a10", "b1")])
    assert listed(here, "--exclude", "a1") == "a10 b1"
    assert listed(here, "--id", "A1") == "a1"
    assert listed(here, "--id", "a?", "--id", "b*") == "a1 b1"
    assert listed(here, "--id", "[ab]1") == ""


def test_filters_on_fields_text_and_revisions(nine):
    nine.run("dataset", "update", "b2", "--set", "expected=x", "--why", "answer")
    nine.run("dataset", "update", "c2", "--tag-add", "mail", "--why", "tag")
    nine.run("dataset", "retire", "a3", "--why", "dull")
    assert listed(nine, "--class", "beta", "--class", "gamma", "--rubric", "no") == "b2 c2"
    assert listed(nine, "--complexity", "medium", "--status", "all") == "a3 b3 c1"
    assert listed(nine, "--expected", "yes") == listed(nine, "--restarted", "--at", 2) == "b2"
    assert listed(nine, "--restarted") == ""
    assert listed(nine, "--changed-since", 2) == listed(nine, "--tag", "mail") == "c2"
    assert listed(nine, "--grep", "ask A[12]", "--regex") == "a1 a2"
    assert listed(nine, "--grep", "SECRET", "--class", "gamma") == "c1"
    assert listed(nine, "--grep", "SECRET", "--case-sensitive") == ""


def test_filters_on_notes(nine):
    nine.run("dataset", "note", "a1", "a2", "--verdict", "wrong", "--run", "elsewhere")
    nine.run("dataset", "note", "a2", "--verdict", "right")
    nine.run("dataset", "note", "a3", "--kind", "graded", "-m", "half done")
    nine.run("dataset", "note", "a4", "--kind", "difficult", "-m", "hard")
    assert listed(nine, "--verdict", "wrong") == "a1"
    assert listed(nine, "--never-graded", "--class", "alpha") == listed(nine, "--note", "difficult") == "a4"
    assert listed(nine, "--graded-in", "elsewhere") == "a1 a2"
    assert ids(nine, "--class", "alpha", "--order", "verdict,id") == "a1 a3 a4 a2"


@pytest.mark.parametrize(
    "content", ["b1\n a2 nope", ["a2", "b1"], {"ids": ["a2", "b1"]}, {"batch": [{"id": "a2"}, {"id": "b1"}]}]
)
def test_ids_from_a_file(nine, content):
    nine.write("ids", content)
    assert listed(nine, "--ids-from", "ids") == "a2 b1"


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        (["--class", "alpah"], "alpha, beta, gamma"),
        (["--weight", "delta=2"], "alpha, beta, gamma"),
        (["--weight", "alpha=-1"], "0 or more"),
        (["--by", "colour"], "complexity"),
        (["--at", 9], "latest is 1"),
        (["--grep", "(", "--regex"], "regular expression"),
    ],
)
def test_a_value_that_the_dataset_lacks_is_an_error(nine, flags, hint):
    assert hint in nine.run("dataset", "sample", *flags, code=2).err


def test_media_paths_are_relative_to_the_output_file(here):
    here.write("pictures/a.png", b"png")
    here.apply([{"id": "a", "input": ["Look", {"image": "pictures/a.png"}, {"file": "https://example.com/a.pdf"}]}])
    here.run("dataset", "sample", "--format", "batch", "-o", "runs/r1/cases.json")
    parts = json.loads(here.read("runs/r1/cases.json"))["batch"][0]["input"]
    assert parts == ["Look", {"image": "../../pictures/a.png"}, {"file": "https://example.com/a.pdf"}]
    assert here.run("dataset", "export").json["cases"][0]["input"][1] == {"image": str(here.root / "pictures/a.png")}


def test_a_typed_query_gives_the_same_filters():
    typed = parse_query('late class:"card fees" tag:a tag:b is:never-graded at:3 http://x class:')
    assert typed == Filters(word=("late", "http://x"), class_=("card fees",), tag=("a", "b"), never_graded=True, at=3)


def test_a_draw_gives_its_cases_as_they_were_drawn(here):
    here.apply([{"id": "a", "input": "first"}])
    earlier = draw_sample(here.dataset, Filters(), Design())
    here.apply([{"id": "a", "input": "second"}])
    later = draw_sample(here.dataset, Filters(), Design())
    assert [sample.cases(here.dataset)[0].input for sample in (earlier, later, later)] == ["first", "second", "second"]
