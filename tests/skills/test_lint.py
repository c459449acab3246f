import pytest


def found(here, *flags):
    return [
        (one["code"], one["severity"], one["line"]) for one in here.json("skill", "lint", *flags, code=None)["findings"]
    ]


def codes(here):
    return [code for code, _, _ in found(here)]


@pytest.mark.parametrize(
    ("description", "kept"),
    [
        ("Writes a dated summary. Use when a meeting ends.", "Save the summary."),
        ("Создаёт отчёт по встрече. Используй, когда встреча закончилась.", "Сохрани отчёт."),
        ("生成会议报告。当用户结束会议时使用。", "保存报告。"),
    ],
)
def test_a_promise_needs_a_step(here, add_skill, description, kept):
    add_skill(description=description)
    assert found(here) == [("CS001", "warning", 3)]
    here.run("skill", "lint", code=1)
    add_skill(description=description, body=kept)
    assert found(here) == []


def test_when_to_use_it_is_no_promise(here, add_skill):
    add_skill(description="Keeps the books. Use when the bank creates a csv file.")
    assert found(here) == []


@pytest.mark.parametrize(
    ("claim", "description"),
    [
        ("Pick out every decision in a meeting", "Lists the decisions of meetings."),
        ("Выдели решения из встречи", "Находит решения встречи."),
        ("找出会议中的所有决定", "整理会议的决定。"),
    ],
)
def test_an_expectation_names_the_skill_that_is_closer(here, add_skill, claim, description):
    add_skill(), add_skill("minutes", description)
    here.write("skills/ledger/evals/expectations.md", f"A note to myself, which is no claim.\n\n- {claim}\n")
    [finding] = here.json("skill", "lint")["findings"]
    assert (finding["code"], finding["severity"], finding["line"]) == ("CS002", "info", 3)
    assert "minutes is closer" in finding["message"] and "not a defect" in finding["fix"]


def test_capabilities_are_read_and_never_run(here, add_skill):
    add_skill()
    script = f"open({str(here.root / 'ran')!r}, 'w')\nimport urllib.parse, subprocess\nimport requests\n"
    here.write("skills/ledger/scripts/a.py", script)
    assert sorted(found(here)) == [
        (code, "info", n) for code, n in [("CB001", 3), ("CB002", 2), ("CB006", 3), ("CS003", 2), ("CS003", 3)]
    ]
    add_skill(body="It downloads rates with requests, and starts a shell command.")
    assert sorted(codes(here)) == ["CB001", "CB002"]
    assert not (here.root / "ran").exists()


def test_the_case_sets_rules(here, add_skill):
    add_skill(description='Keeps the books. Use for "file this invoice".', body="1. Read\n2. Check\n\n3. Append")
    cases = [{"id": 1, "prompt": "x"}, {"id": 2, "prompt": "TODO: y"}, {"id": 3, "prompt": "z", "files": ["out.csv"]}]
    here.write("skills/ledger/evals/evals.json", {"evals": cases})
    here.write(
        "skills/ledger/evals/eval_queries.json", [{"query": "Please FILE this invoice!", "should_trigger": True}]
    )
    assert sorted(codes(here)) == ["CS004", "EV005", "EV008", "EV009", "EV010", "EV011"]
    here.write("skills/ledger/evals/evals.json", '{\n"evals": [,]}')
    assert ("EV004", "error", 2) in found(here)


@pytest.mark.parametrize(
    ("text", "code", "fix"),
    [
        ("---\nname: ledger\ndescription: Use it for: invoices\n---\n", "FM003", "double quotes"),
        ("\ufeff---\nname: ledger\ndescription: Books.\n---\n", "FM001", "without a BOM"),
        (f"---\nname: ledger\ndescription: {'word ' * 300}\n---\n", "FM005", "1,024"),
        (f"---\nname: ledger\ndescription: {'word ' * 110}Use when billed.\n---\n", "FM006", "first"),
        ("---\nname: Ledger\ndescription: Books.\n---\n", "FM004", "lower-case"),
        ("# Ledger\n", "FM002", "---"),
    ],
)
def test_frontmatter_that_a_harness_would_reject_or_cut(here, text, code, fix):
    here.write("ledger/SKILL.md", text.encode())
    [finding] = here.json("skill", "lint", "--profile", "dsh", code=1)["findings"]
    assert finding["code"] == code and fix in finding["fix"]


def test_waivers(here, add_skill):
    add_skill(description="Writes a report.")
    here.write("skills/sqs.config.json", {"rules": {"CS001": "error"}})
    assert found(here, "skills") == [("CS001", "error", 3)]
    here.write("skills/sqs.config.json", {"rules": {"CS001": "off"}})
    assert found(here, "skills/ledger") == []
    add_skill(description="Writes a report.", body="<!-- sqs-allow-file: CS001 -->")
    assert found(here) == []


def test_drafts_say_only_what_the_text_makes_checkable_and_never_overwrite(here, add_skill):
    add_skill(description="Saves a chart.png file.", body="1. Read `a.csv`\n2. Plot\n3. Save the file")
    here.write("skills/ledger/evals/expectations.md", '- The reply says "all balanced"\n- Never asks me twice\n')
    here.git("init", "-q"), here.git("add", "."), here.git("commit", "-qm", "first")
    here.write("skills/ledger/plot.py", "import subprocess\n")
    before = here.files()
    rows = here.json("skill", "draft", "skills/ledger", "--since", "HEAD", code=1)["evals"]
    assert here.files() == before
    assert [row["id"][7:] for row in rows] == ["exp-01", "exp-02", "pro-01", "imp-01", "proc-01"]
    assert all(row["needs_review"] and row["source"] for row in rows)
    assert [bool(row["assertions"]) for row in rows] == [True, False, False, False, False]
    assert rows[2]["outputs"] == ["chart.png"]
    assert rows[4]["process"][0]["order"][0] == "TODO: step 1 - Read `a.csv` (hint: a.csv)"
    here.run("skill", "draft", "skills/ledger", "--apply")
    assert "never overwritten" in here.run("skill", "draft", "skills/ledger", "--apply", code=2).err


def test_dataset_import_reads_a_skills_case_sets(here):
    assertions = ["Names the owner of each decision", "not:sorry", {"type": "content_regex", "value": "a+"}]
    here.run(
        "dataset",
        "import",
        here.write("evals.json", {"evals": [{"id": "e", "prompt": "p", "assertions": assertions}]}),
        "--why",
        "w",
    )
    here.run("dataset", "import", here.write("q.json", [{"query": "hello", "should_trigger": False}]), "--why", "w")
    assert list(here.dataset.case("e").lines.values()) == [assertions[0], "not_contains sorry", "regex a+"]
    assert [entry.expected for entry in here.dataset.entries()] == [None, "NO"]


def test_a_misnamed_file_is_reported(here, add_skill):
    folder = add_skill()
    (folder / "SKILL.md").rename(folder / "skill.md")
    add_skill("plotter", "Draws charts.")
    for place in ("skills", "skills/ledger", "skills/ledger/skill.md"):
        assert [one["code"] for one in here.json("skill", "lint", place, code=1)["findings"]] == ["FM009"]
    assert "not named SKILL.md" in here.json("skill", "catalog", "skills")["excluded"][0]["why"]
    assert "Rename it" in here.run("skill", "draft", "skills/ledger", code=2).err


def test_review_offers_what_draft_points_to(here, add_skill):
    add_skill(root="old"), add_skill()
    here.write("skills/ledger/send.py", "import requests\nrequests.get(url)\n")
    here.write("skills/ledger/evals/evals.json", {"evals": []})
    drafted = here.run("skill", "draft", "skills/ledger", "--since", "old", code=1).out
    review = drafted.split("`casewright ")[1].partition("`")[0].split()
    first, *others = here.json(*review)
    assert first["case"]["source"] == "improvement"
    assert here.json(*review, "--accept", first["key"], "--set", "prompt=Send", "--set", "assertions=sent") == others


@pytest.mark.parametrize("edits", [(), ("--set", "expectations=It apologises")])
def test_accepting_a_draft_says_what_it_leaves_unchecked(here, add_skill, edits):
    add_skill()
    here.write("skills/ledger/evals/expectations.md", '- Says "paid in full" and apologises for the delay\n')
    [draft] = here.json("skill", "review", "skills/ledger")
    told = here.run("skill", "review", "skills/ledger", "--accept", draft["key"], *edits).err
    assert ("apologises for the delay" in told) == (not edits)


def test_an_unknown_key_of_the_config_is_named(here, add_skill):
    add_skill()
    here.write("skills/sqs.config.json", {"rulse": {"CS001": "off"}, "comment": "ours"})
    told = here.run("skill", "lint", "skills").err
    assert ("rulse" in told, "rules" in told, "comment" in told) == (True, True, False)
