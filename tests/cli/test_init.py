"""`init` on a real pty, and the guide's rules below the faces."""

import sys

import pytest

from casewright.base.errors import DataError, UsageError
from casewright.operations.context import Context
from casewright.operations.guide.step import GuideStep
from casewright.operations.guide.wizard import Guide
from tests.model_server import Raw
from tests.terminal import Terminal

TICKETS = (
    "Ticket,Message,Category\n1,Charged twice,billing\n2,It is late,shipping\n3,Refund me,billing\n4,Lost,shipping\n"
)
CAPITALS = "question,answer\nFrance?,Paris\nPeru?,Lima\n"
PASSES = '{"r1": {"reason": "It does.", "verdict": "pass"}}'


@pytest.fixture(autouse=True)
def providers(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("OLLAMA_HOST", server.url)


def init(here, *flags):
    return Terminal([sys.executable, "-m", "casewright", "init", *flags], here.root)


def answer(terminal, *pairs):
    for question, given in pairs:
        terminal.until(question)
        terminal.type(given + "\n")


def walk(here, *answers, step=None):
    """An answer that starts an option's label chooses that option."""
    step = step or Guide(Context(here.root)).begin()
    for given in answers:
        step = step.answer(next((label for label in step.options if given and label.startswith(given)), given))
    return step


def said(step):
    return "\n".join(getattr(one, "text", str(one)) for one in step.text)


def test_a_file_becomes_a_graded_run_and_leaving_half_way_loses_nothing(here, server):
    server.answer = lambda call: "billing"
    here.write("tickets.csv", TICKETS)
    with init(here) as terminal:
        answer(terminal, ("tickets.csv", "7"), ("not one of the answers", ""), ("holds the input", ""))
        answer(terminal, ("holds the expected", ""), ("Is that right?", ""))
        terminal.until("PROVIDER/MODEL: ")
        terminal.type("\x04")
        assert terminal.exit_code() == 0
    assert not server.calls
    with init(here) as terminal:
        answer(terminal, ("The project has 4 cases", ""), ("Which model?", "small"), ("nothing else", ""))
        answer(terminal, ("Run all 4 cases", ""))
        terminal.until("casewright run --prompt prompt.md")
        assert terminal.exit_code() == 0
    [run] = here.json("runs", "ls")
    assert (run["target"], run["passed"], run["failed"]) == ("openai/small", 2, 2)
    assert len(server.calls) == 5, "the run measures the tried case afresh"
    assert server.calls[0].body["messages"][0]["content"].strip().endswith("billing, shipping")
    assert here.json("run", "--prompt", "prompt.md")["passed"] == 2
    assert Guide(Context(here.root)).begin() is None


@pytest.mark.parametrize("flag", ["--no-input", "--json"])
def test_a_script_on_a_pty_can_have_it_ask_nothing(here, flag):
    with init(here, flag) as terminal:
        assert terminal.exit_code() == 0
    assert here.project.settings_file.exists()


def test_only_files_that_may_hold_cases_are_offered(here):
    here.write("README.md", "# A project\n")
    here.write("package.json", {"keywords": ["one"]})
    here.write("~$open.xlsx", "")
    here.write("runs/old/trials.jsonl", "")
    assert "casewright demo" in said(walk(here))
    here.write("data/cases.json", [{"input": "Hello"}])
    here.write("My cases.csv", CAPITALS)
    assert list(walk(here).options) == ["My cases.csv", "data/cases.json"]
    assert "2 cases" in said(walk(here, "'My cases.csv'"))
    with pytest.raises(DataError, match="no such file"):
        walk(here, "absent.csv")


@pytest.mark.parametrize(
    ("table", "rule"),
    [
        (CAPITALS, "equals the expected"),
        ("question,answer\nTwo and two?,4\n", "its one number"),
        ("question,answer\nWhy?,Because the sky scatters blue light most.\n", "a judge finds this true"),
        ("question,rubric\nWhy?,Is polite\n", "meets the rubric"),
        ("question\nWhy?\n", "by hand"),
    ],
)
def test_the_way_of_grading_follows_the_file(here, table, rule):
    here.write("cases.csv", table)
    before = here.files()
    assert rule in said(walk(here, ""))
    assert here.files() == before


def test_markdown_and_documents_of_several_tables_are_asked_about(here):
    here.write("faq.md", "# Help\n\n## One\n\nWhere is it?\n\n## Two\n\nWhen is it?\n")
    here.write("both.json", {"old": [{"input": "a"}], "new": [{"input": "b"}, {"input": "c"}, {"input": "d"}]})
    assert "2 cases" in said(walk(here, "faq.md", ""))
    assert "3 cases" in said(walk(here, "both.json", ""))


def test_the_way_of_grading_can_change_once_a_reply_has_been_seen(here, server):
    server.answer = lambda call: PASSES if "Rubric:" in call.text else "Paris or Lima."
    here.write("cases.csv", CAPITALS)
    step = walk(here, "", "", "ollama/small", "Nothing")
    assert "Paris or Lima." in said(step) and "It failed." in said(step)
    step = walk(here, "Grade them", "If a judge", "anthropic/large", step=step)
    assert "It passed." in said(step)
    assert {(one.checks, bool(one.rubric)) for one in here.dataset.entries()} == {(0, True)}
    ending = walk(here, "Grade them", "If it contains", "Run all", step=step)
    assert ending.value.summary.tally.passed == 2
    assert {(one.checks, bool(one.rubric)) for one in here.dataset.entries()} == {(1, False)}


def test_a_target_that_fails_says_why_and_leaves_nothing_behind(here, server):
    server.answer = lambda call: Raw({"answer": {"text": "Lima"}})
    here.write("cases.csv", CAPITALS)
    here.write("bot.py", "raise SystemExit('no database')")
    step = walk(here, "", "", "A command")
    with pytest.raises(UsageError, match="was not found"):
        step.answer("no-such-program")
    step = step.answer(f"'{sys.executable}' bot.py")
    assert "no database" in said(step)
    ending = walk(here, "Choose another target", "Your application", server.url, "", "answer.text", "", step=step)
    assert ending.value.summary.tally.passed == 1
    assert server.calls[-1].body.keys() == {"message"}
    assert [one["name"] for one in here.json("targets", "ls")] == ["app"]
    assert len(here.json("runs", "ls")) == 1


def test_with_many_cases_enter_runs_a_sample_and_an_unfinished_run_is_taken_up(here):
    here.write("cases.csv", "input,expected\n" + "".join(f"{n},{n}\n" for n in range(201)))
    here.function("echo", "return input")
    assert next(iter(walk(here, "", "", "echo").options)) == "Run a sample of 50"
    here.run("run", "-n", 5, "--max-calls", 2, code=5)
    assert isinstance(step := walk(here), GuideStep) and "3 trials to go" in step.question
    assert step.answer("").value.summary.tally.passed == 5


@pytest.mark.parametrize(
    "header", ["Topic,Correct Reply,Customer Question,Question ID", "Topic,modelResponse,userRequest,RequestId"]
)
def test_enter_takes_the_columns_that_the_words_of_their_names_suggest(here, header):
    here.write("cases.csv", f"{header}\ngeography,The capital is Paris,France?,a-long-key-0001\n")
    walk(here, "", "", "", "")
    [case] = map(here.dataset.case, here.dataset.ids())
    assert (case.input, case.expected) == ("France?", "The capital is Paris")


def test_a_right_answer_in_a_sentence_is_not_led_to_a_run_that_fails_throughout(here, server):
    server.answer = lambda call: f"It is {'Paris' if 'France' in call.text else 'Lima'}."
    here.write("cases.csv", CAPITALS)
    here.model("priced", server, prices={"input": 1000, "output": 2000})
    step = walk(here, "", "", "priced", "Nothing")
    assert "It failed." in said(step)
    assert "It passed." in said(step := step.answer(""))
    assert "at a cost of about" in next(iter(step.options))
    assert step.answer("").value.summary.tally.passed == 2
    assert len(server.calls) == 4


@pytest.mark.parametrize(
    ("answers", "reply"), [(("no", "yes"), "I have no idea"), (("card_arrival", "top_up"), "top_up or card_arrival")]
)
def test_a_label_must_be_the_whole_reply(here, server, answers, reply):
    server.answer = lambda call: reply
    here.write("cases.csv", "question,answer\nFirst?,{}\nSecond?,{}\n".format(*answers))
    step = walk(here, "", "", "ollama/small", "Nothing")
    assert next(iter(step.options)) == "Run all 2 cases"
    assert step.answer("").value.summary.tally.passed == 0


def test_the_guide_asks_how_a_file_that_is_not_unicode_reads(here):
    here.write("cases.csv", "question,answer\nСтолица?,Москва\n".encode("cp1251"))
    step = walk(here, "")
    assert "cp1251 (Cyrillic): Столица?,Москва" in step.options
    assert step.answer("").question == "Which file holds your cases?"
    walk(here, "cp1251", "Yes", step=step)
    assert [one.expected for one in here.dataset.entries()] == ["Москва"]
    assert here.json("dataset", "drift", "--all")["clean"]


def test_an_answer_that_is_only_part_of_a_word_loosens_nothing(here, server):
    server.answer = lambda call: "Parisian climate"
    here.write("cases.csv", CAPITALS)
    assert next(iter(walk(here, "", "", "ollama/small", "Nothing").options)) == "Run all 2 cases"
