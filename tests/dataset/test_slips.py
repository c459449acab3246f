"""A slip of the pen never costs a case or its check, and never passes for a result."""

import pytest

CHECKS = [{"type": "contains", "value": "x"}]


def load(here, name, *flags, code=0):
    return here.run("dataset", "import", name, "--why", "w", *flags, code=code)


@pytest.mark.parametrize(
    "heading", ["## Querry: b", "## Query b", "## Qeury 2", "### Qury: b", "### Rubirc", "### Expcted:"]
)
def test_a_mistyped_heading_stops_the_import(here, heading):
    here.write("c.md", f"# Refunds\n\n## Query: a\n\n{heading}\n- a line\n")
    assert "c.md:5" in load(here, "c.md", code=3).err


def test_other_headings_are_prose(here):
    here.write("c.md", "# Query examples\n\n## Query: a\n\n### Query plan\n\n## Queue: b\n\n## Queries to add\n")
    load(here, "c.md")
    assert len(here.dataset.ids()) == 1


@pytest.mark.parametrize("verb", ["apply", "import"])
@pytest.mark.parametrize("others", [[], [{"id": "b", "input": "r", "checks": CHECKS}]])
def test_a_mistyped_key_is_refused(here, verb, others):
    here.write("p.json", [{"id": "a", "input": "q", "chekcs": CHECKS}, *others])
    assert 'Did you mean "checks"?' in here.run("dataset", verb, "p.json", "--why", "w", code=3).err
    assert not here.dataset.exists


def test_a_column_that_is_said_to_be_another_is_left_out(here):
    here.write("a.csv", "input,cheeks\nq,red\n")
    load(here, "a.csv", code=3)
    assert 'left out "cheeks"' in load(here, "a.csv", "--checks", "").err


def test_a_mistyped_key_in_a_stored_case_stops_a_run(here):
    here.apply([{"id": "a", "input": "q", "checks": CHECKS}])
    here.edit("dataset/cases/a.json", '"checks"', '"chekcs"')
    here.function("app", "return 'x'")
    assert 'Did you mean "checks"?' in here.run("run", "--target", "app", code=2).err


@pytest.mark.parametrize(
    ("kind", "value", "code"),
    [("regex", ".*", 2), ("regex", "yes|", 2), ("regex", "^(a)?", 2), ("min_words", 0, 2),
     ("regex", "^[^x]*$", 0), ("regex", "^(?!.*sorry)", 0), ("regex", "a+", 0)],
)  # fmt: skip
def test_a_check_that_any_answer_passes_is_refused(here, kind, value, code):
    here.apply([{"id": "a", "input": "q", "checks": [{"type": kind, "value": value}]}])
    here.function("app", "return 'x'")
    assert ("any answer passes" in here.run("run", "--target", "app", code=code).err) == bool(code)


@pytest.mark.parametrize("written", ["{{input}", "{input}}", "{{input", "{{input}} {{tier}"])
def test_a_placeholder_that_lacks_a_brace_is_refused(here, written):
    here.apply([{"id": "a", "input": "q", "vars": {"tier": "gold"}, "checks": CHECKS}])
    here.function("app", "return 'x'")
    here.write("p.md", f"Answer: {written}\n")
    assert "lacks a brace" in here.run("run", "--target", "app", "--prompt", "p.md", code=2).err


def test_an_answer_is_not_found_inside_another(here):
    wrong = [("£4", "£4 million"), ("4", "4.0 Billion"), ("C", "C++"), ("C", "C#."), ("a@b.com", "x.a@b.com")]
    wrong += [("a@b.com", "a@b.com.au"), ("a@b.com", "x+a@b.com"), ("4", "4 1/2")]
    right = [("£4 million", "It is £4 million."), ("C++", "Use C++."), ("C", "In C. Yes"), ("a@b.com", "'a@b.com'.")]
    pairs = dict(enumerate(wrong + right))
    checks = [{"type": "contains"}]
    here.apply([{"id": f"n{n}", "input": said, "expected": one, "checks": checks} for n, (one, said) in pairs.items()])
    here.function("echo", "return input")
    here.run("run", "--target", "echo", "--name", "r")
    passed = here.json("runs", "show", "r", "--outcome", "passed")["results"]
    assert {pairs[int(one["case"][1:])] for one in passed} == set(right)


def test_a_renamed_file_keeps_its_cases_and_their_edits(here):
    here.write("f.csv", "input,expected\na,1\nb,2\nc,3\n")
    load(here, "f.csv", "--check", "contains")
    first, second, _ = ids = here.dataset.ids()
    here.run("dataset", "update", first, "--set", "expected=9", "--why", "w")
    here.run("dataset", "retire", second, "--why", "w")
    (here.root / "f.csv").rename(here.root / "g.csv")
    for _ in range(2):
        load(here, "g.csv")
        cases = list(map(here.dataset.case, here.dataset.ids()))
        assert [(one.id, one.source.file, len(one.checks)) for one in cases] == [(one, "g.csv", 1) for one in ids]
        assert (cases[0].expected, cases[1].status) == ("9", "retired")
    assert "0 changed, 0 gone" in here.run("dataset", "drift").out


def test_the_only_column_that_can_be_the_answer_is_taken(here):
    here.write("a.csv", "text,category\nWhere is my card?,card_arrival\n")
    assert "expected=category" in load(here, "a.csv", "--check", "equals").err
    assert here.dataset.case(here.dataset.ids()[0]).expected == "card_arrival"
    here.write("b.csv", "text,category,team\nq,a,b\n")
    assert "--expected COLUMN" in load(here, "b.csv", "--check", "equals", code=2).err


def test_traces_read_scores_as_runs_do_and_keep_both_notes_on_a_step(here):
    chat = [{"role": "user", "content": "h"}, {"role": "assistant", "content": "o"}]
    here.write("t.json", [{"id": f"t{n}", "score": one, "messages": chat} for n, one in enumerate(["75%", "0,25"])])
    here.run("traces", "import", "t.json", "--score", "score", "--name", "t")
    rows = here.json("runs", "show", "t", "--trials")["results"]
    assert sorted(row["score"] for row in rows) == [0.25, 0.75]
    for word in ("second", "third"):
        said = here.run("traces", "note", "t", rows[0]["case"], "--step", 2, "-m", word, "--mode", f"m{len(word)}").out
    assert "second; third" in said


@pytest.mark.parametrize(("passing", "code"), [("common", 0), ("rare", 1)])
def test_the_least_rate_of_a_balanced_run_is_the_weighted_one(here, passing, code):
    kinds = ["common"] * 18 + ["rare"] * 2
    checks = [{"type": "equals", "value": passing}]
    here.apply([{"id": f"n{n}", "class": one, "input": one, "checks": checks} for n, one in enumerate(kinds)])
    here.function("echo", "return input")
    here.run("run", "--target", "echo", "-n", 4, "--by", "class", "--min-pass", 0.4 if code else 0.8, code=code)
