import json
import re

import pytest

from casewright import Project
from casewright.conversations.masks import Mask
from casewright.files.project import ProjectFolder
from casewright.grading.judge import judge_request
from casewright.results.figures.summary import summarise, summary_of
from casewright.runs import loading, results
from casewright.runs.records import open_run
from casewright.traces.intake import files
from tests.support import SHARED_DATA, needs_shared_data, picked
from tests.traces.recordings import (
    ANSWER,
    ASK,
    CHAT,
    STORED,
    SYSTEM,
    THANKS,
    assistant,
    conversations,
    export,
    genai,
    imported,
    lines,
    openinference,
    span,
    trials,
    user,
)

KEY = "sk-" + "a1B2" * 8
FIELDS = ["--messages", "log.turns", "--case", "task", "--trial", "try", "--score", "won"]


def tried(task, number, won, opening=ASK):
    return {"task": task, "try": number, "won": won, "log": {"turns": [opening, ANSWER]}}


def test_the_case_the_trial_and_the_score_carry_over(here):
    imported(here, [tried(7, 1, 0.5, THANKS), tried(7, 0, True), tried("a/b", 0, "false")], *FIELDS)
    later = imported(here, [tried(7, 2, 1), tried(7, 3, 40)], *FIELDS, code=5)
    assert later["omissions"][0]["places"] == ["log.jsonl:2"]
    found = [picked(one, "case", "trial", "outcome") for one in trials(here)]
    assert found[:4] == [["7", 1, "passed"], ["7", 2, "failed"], ["7", 3, "passed"], ["7", 4, "ungraded"]]
    assert found[4][0].startswith("a-b-")
    assert conversations(here)[:2] == [[ASK, ANSWER], [THANKS, ANSWER]]


def test_a_judge_and_a_report_read_each_trials_own_opening(here):
    imported(here, [tried(7, 1, 1), tried(7, 2, 1, THANKS)], *FIELDS)
    run = open_run(here.project, "batch")
    second = loading.load_results(run).trials[1]
    asked = judge_request(second.case, results.conversation_of(run, second), 2).messages[-1].text
    row = here.run("runs", "report", "batch", "--format", "csv").out.splitlines()[-1]
    for text in (asked, row):
        assert THANKS["content"] in text and ASK["content"] not in text


def test_a_field_that_no_trace_has_is_refused_before_anything_is_stored(here):
    error = imported(here, [{"messages": CHAT, "reward": 1}], "--score", "rewrd", code=2)["error"]
    assert "Did you mean reward?" in error["remedy"]
    assert {path.name for path in here.root.glob("runs/*")} <= {".masking"} and not (here.root / "traces").exists()


def test_conversations_without_an_answer_or_an_opening_and_equal_ones(here):
    chats = [[SYSTEM, ASK], [ANSWER, THANKS], [user(""), ANSWER], [ASK, ANSWER], [ASK, ANSWER]]
    for _ in range(2):
        imported(here, [{"messages": one} for one in chats])
        assert conversations(here) == chats


def test_what_is_skipped_is_named_with_its_reason(here, monkeypatch):
    monkeypatch.setattr(files, "MAX_RECORD", 5000)
    deep = json.loads("[" * 70 + "]" * 70)
    bad = [
        {"level": "info"},
        {"messages": [{"role": "pirate"}]},
        {"messages": [user("x" * 6000)]},
        {"messages": CHAT, "a": deep},
    ]
    found = imported(here, lines([*bad, {"messages": CHAT}]) + b'"\xff"\n{"messages": [{"ro', code=5)
    assert picked(found, "traces", "skipped") == [1, 6]
    reasons = {one["places"][0]: one["why"] for one in found["skips"]}
    for line, words in {
        1: "no known format",
        2: "needs a role",
        3: "limit",
        4: "nested",
        6: "UTF-8",
        7: "JSON",
    }.items():
        assert words in reasons[f"log.jsonl:{line}"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "no traces"),
        (b"a,b\n1,2\n", "log.json:1: is not valid JSON"),
        (b'[\n{"messages": [],\n', "log.json:3"),
        (lines([export(span("t", "a", 0, {}))]), "no messages"),
        (b"[" * 100_000, "nested"),
    ],
    ids=range(5),
)
def test_a_file_without_traces_stores_nothing(here, content, words):
    assert words in imported(here, content, file="log.json", code=2)["error"]["message"]
    assert {path.name for path in here.root.glob("runs/*")} <= {".masking"} and not (here.root / "traces").exists()


def test_another_kind_of_run_is_never_added_to(demo):
    demo.write("log.jsonl", lines([CHAT]))
    name = demo.json("runs", "ls")[-1]["run"]
    demo.run("traces", "import", "log.jsonl", "--name", name, code=2)


def test_a_batch_is_graded_reported_and_compared_as_any_run(here):
    for name, won in (("before", 0), ("after", 1)):
        here.write(f"{name}.jsonl", lines(tried(task, 1, won) for task in range(3)))
        Project(here.root).commands.traces.import_(f"{name}.jsonl", messages="log.turns", case="task", score="won")
    assert here.json("runs", "compare", "before", "after", code=None)["difference"] == 1
    here.run("runs", "grade", "after", "0", "--verdict", "wrong")
    assert picked(here.json("runs", "show", "after"), "passed", "failed", "complete") == [2, 1, True]
    assert ANSWER["content"] in here.run("runs", "report", "after", "--format", "html").out
    here.run("doctor")


def test_checks_grade_each_trace_by_its_own_conversation(here):
    imported(here, [{"id": "a", "messages": CHAT}, *({"id": key, "messages": [ASK, ANSWER]} for key in "bc"), [ASK]])
    here.run("runs", "grade", "batch", "c", "--verdict", "right")
    here.run("traces", "check", "batch", "called=find_order")
    assert [one["outcome"] for one in trials(here)] == ["passed", "failed", "passed", "failed"]
    here.run("traces", "check", "batch", "contians=x", code=2)
    here.run("traces", "check", "batch")
    assert [one["outcome"] for one in trials(here)] == ["ungraded", "ungraded", "passed", "ungraded"]


def test_a_long_run_is_summed_up_a_page_at_a_time(here, monkeypatch):
    imported(here, [tried(task, n, (task + n) % 3 / 2) for task in range(7) for n in range(3)], *FIELDS)
    here.run("runs", "grade", "batch", "5", "--verdict", "wrong", "--mode", "rude", "--trial", 1)
    run = open_run(here.project, "batch")
    whole, shown = summarise(loading.load_results(run)), here.json("runs", "show", "batch")
    monkeypatch.setattr(loading, "LONG_RUN_BYTES", 0)
    monkeypatch.setattr(loading, "PAGE", 2)
    (run.folder / "traces.jsonl").touch()
    assert summary_of(run) == whole
    assert here.json("runs", "show", "batch") == shown


def test_a_batch_stays_out_of_git_unless_asked_for(here):
    here.git("init")
    imported(here, [{"messages": CHAT}])
    assert "runs" not in here.git("status", "--porcelain", "-uall").stdout
    imported(here, [{"messages": CHAT}], "--git")
    listed = here.git("status", "--porcelain", "-uall").stdout
    assert "traces/batch/traces.jsonl" in listed
    assert "masking" not in listed and "lock" not in listed


def test_nothing_private_is_stored_and_one_value_has_one_stand_in(here, own_home):
    here.write("casewright.toml", "[traces.mask]\naccount = 'ACC-\\d+'\n")
    call = {
        "id": "c",
        "function": {"name": "find", "arguments": '{"who": "Ann\\u0040Example.com", "card": 4111111111111111}'},
    }
    result = {
        "role": "tool",
        "tool_call_id": "c",
        "content": '{"note": "to\\nann@example.com", "password": "swordfish"}',
    }
    chat = [user(f"ann@example.com 4111 1111 1111 1111 ACC-77 {KEY}"), assistant("") | {"tool_calls": [call]}, result]
    facts = genai(chat, ANSWER) | {"user.id": "ann@example.com", "session.id": "+14155550123"}
    imported(here, [export(span("t", "a", 0, facts, status={"code": 2, "message": f"Bad key {KEY}"}))])
    imported(here, [{"messages": chat, "ann@example.com": 1}])
    first, second = conversations(here)
    stored = b"".join(
        path.read_bytes() for top in (here.root / "runs", own_home) for path in top.rglob("*") if path.is_file()
    )
    assert not re.search(rb"(?i)example.com|4111 ?1111|ACC-77|a1B2a1B2|swordfish|4155550123", stored)
    email, card, account, _ = first[0]["content"].split()
    assert first[1]["tool_calls"][0]["input"] == {"who": email, "card": card}
    assert json.loads(first[2]["content"])["note"] == f"to\n{email}"
    assert account.startswith("[account-") and second == first[:3]


def test_without_masking_only_keys_are_masked(here):
    imported(here, [[user(f"ann@example.com {KEY}"), ANSWER]], "--no-mask")
    assert re.fullmatch(r"ann@example.com \[secret-\w+\]", conversations(here)[0][0]["content"])


@pytest.fixture
def mask(tmp_path):
    return Mask(ProjectFolder(tmp_path), {}, personal=True)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Mail o'neil+x@mail.example.co.uk, or 'bo@example.com'.", "Mail [email], or '[email]'."),
        ("(415) 555-0123, 415.555.0123 or +1 415 555 0123.", "[phone], [phone] or [phone]."),
        ("+44 20 7946 0958, 020 7946 0958; my phone is 4155550123", "[phone], [phone]; my phone is [phone]"),
        ("3782 822463 10005 and 5555-5555-5555-4444 12/29", "[card] and [card] 12/29"),
        ("Authorization: Bearer abc.def-123456", "Authorization: Bearer [secret]"),
        ("postgres://app:hunter2@db/x?token=abc123xyz&a=1", "postgres://app:[secret]@db/x?token=[secret]&a=1"),
        ("My password is hunter22. API_KEY='open sesame'", "My password is [secret]. API_KEY='[secret]'"),
        ("邮箱ann@example.com电话+8613812345678", "邮箱[email]电话[phone]"),
        ("josé@exämple.de, иван@почта.рф", "[email], [email]"),
        ("415\u2011555\u20110123, (415)\xa0555\u20130123, +1.4155550123", "[phone], [phone], [phone]"),
        (r"Row('a\n415-555-0123\n4111111111111111')", r"Row('a\n[phone]\n[card]')"),
        ("DB_PASSWORD=swordfish run --token opensesame", "DB_PASSWORD=[secret] run --token [secret]"),
        ("My password is Tr0ub4dor&3, and my PIN is 4821.", "My password is [secret], and my PIN is [secret]."),
        ("Cookie: sid=abc123; theme=dark\nHost: x", "Cookie: [secret]\nHost: x"),
        ('{"phones": ["4155550123"], "card_cvv": 123}', '{"phones": ["[phone]"], "card_cvv": "[secret]"}'),
    ],
)
def test_what_is_masked(mask, text, wanted):
    assert re.sub(r"-[0-9a-f]{10}\]", "]", mask.text(text)) == wanted


@pytest.mark.parametrize(
    "text",
    [
        "Order 4155550123 of 2024-05-15 15:00:00 +0100 cost 1,234.56, at 1715785200000.",
        "Parcel 4111111111111112, version 10.200.300.4000, 127.0.0.1, pi 3.4111111111111111",
        "Commit " + "9fceb02d" * 5 + " of 123e4567-e89b-12d3-a456-426614174000, react@18.2.0",
        "The password is incorrect. max_tokens: 100000. A bearer instrument.",
        '{"max_tokens":  100000, "next_page_token": "abc123"}',
        "logo@2x.png of git@github.com:shop/app.git, at +37.7749295 with +12345678.90",
        "token = get_token(user); API_KEY=os.environ['KEY']; TOKEN=$TOKEN; a cookie: oatmeal",
        '{"tokens": ["a", "b"], "pin": true, "spin": 1234}',
    ],
)
def test_what_is_left_as_it_is(mask, text):
    assert mask.text(text) == text


def test_a_value_that_a_field_names_is_masked_where_it_was_said_bare(here):
    call = {"id": "c", "function": {"name": "log_in", "arguments": '{"phone": "4155550123", "password": "hunter22"}'}}
    result = {"role": "tool", "tool_call_id": "c", "content": '{"contact": 4155550123, "order": 4155550124}'}
    imported(here, [[user("It is 4155550123, with hunter22."), assistant("") | {"tool_calls": [call]}, result]])
    [(asked, called, got)] = conversations(here)
    given = called["tool_calls"][0]["input"]
    assert asked["content"] == f"It is {given['phone']}, with {given['password']}."
    assert json.loads(got["content"]) == {"contact": given["phone"], "order": 4155550124}
    assert not any("4155550123" in path.read_text() for path in (here.root / "traces/batch").glob("*.jsonl"))


@needs_shared_data
def test_tau_bench_gives_its_published_figures(here):
    file = SHARED_DATA / "tau-bench/gpt-4o-airline.json"
    here.run("traces", "import", file, "--name", "batch", "--case", "task_id", "--score", "reward")
    found = {(one["case"], one["trial"]): one for one in trials(here)}
    for record in json.loads(file.read_text()):
        messages = found[str(record["task_id"]), record["trial"] + 1]["messages"]
        assert [one["role"] for one in messages] == [one["role"] for one in record["traj"]]
        around = re.split(r"\[(?:email|name|address|birth_date)-\w{10}\]", messages[1]["content"])
        assert re.fullmatch(".{2,40}".join(map(re.escape, around)), record["traj"][1]["content"])
    table = here.json("runs", "show", "batch")["pass_hat_k"]
    assert [round(table[k], 3) for k in "1234"] == [0.420, 0.273, 0.220, 0.200]


def test_a_rating_of_one_star_is_no_pass(here):
    chats = [{"messages": [user(f"q{stars}"), ANSWER], "score": stars} for stars in (1, 5)]
    assert "goes above 1" in imported(here, chats)["omissions"][0]["why"]
    assert [one["outcome"] for one in trials(here)] == ["ungraded"] * 2


def test_files_that_number_their_records_alike_keep_their_questions_apart(here):
    for day in ("monday", "tuesday", "tuesday"):
        imported(here, [{"id": 1, "messages": [user(day), ANSWER]}], file=f"{day}.jsonl")
    assert len({one["case"] for one in trials(here)}) == len(trials(here)) == 2


def test_a_span_that_lost_attributes_is_read_from_its_whole_request(here):
    attributes = openinference(CHAT[4:6], CHAT[6]) | {"input.value": json.dumps({"messages": CHAT[:6]})}
    found = imported(here, [export(span("t", "root", 0, attributes, "", droppedAttributesCount=9))], code=5)
    assert (conversations(here), "COUNT_LIMIT" in found["omissions"][0]["why"]) == ([STORED], True)


FOUND = [{"page_content": "Write to ann@example.com within 30 days.", "metadata": {"source": "doc-2"}}]
RETRIEVALS = {
    "langsmith": [
        {"id": "t", "run_type": "llm", "inputs": {"messages": [ASK]}, "outputs": ANSWER},
        {"id": "r", "trace_id": "t", "parent_run_id": "t", "run_type": "retriever", "outputs": {"documents": FOUND}},
    ],
    "langfuse": [
        {"id": "g", "traceId": "t", "type": "GENERATION", "input": [ASK], "output": ANSWER},
        {"id": "r", "traceId": "t", "type": "RETRIEVER", "output": FOUND},
    ],
    "openinference": [
        export(
            span("t", "root", 2, openinference([ASK], ANSWER), ""),
            span(
                "t",
                "r",
                0,
                {
                    "openinference.span.kind": "RETRIEVER",
                    "retrieval.documents.0.document.id": "doc-2",
                    "retrieval.documents.0.document.content": FOUND[0]["page_content"],
                },
            ),
        )
    ],
}


@pytest.mark.parametrize("format_", RETRIEVALS)
def test_what_a_retriever_found_is_kept_and_masked(here, format_):
    imported(here, RETRIEVALS[format_])
    here.run("traces", "check", "batch", json.dumps({"type": "retrieved", "values": ["doc-2", "30 days"]}))
    assert [one["outcome"] for one in trials(here)] == ["passed"]
    assert not [path for path in (here.root / "traces/batch").glob("*.jsonl") if "ann@" in path.read_text()]


def test_langfuses_tool_definitions_are_no_messages(here):
    definition = {"role": "tool", "content": {"type": "function", "function": {"name": "find_order"}}}
    imported(here, [{"id": "g", "traceId": "t", "type": "GENERATION", "input": [ASK, definition], "output": ANSWER}])
    assert conversations(here) == [[ASK, ANSWER]]


def test_anthropics_documents_and_a_begun_answer_are_read_whole(here):
    blocks = [
        {"type": "document", "source": {"type": "text", "data": "Policy."}},
        {"type": "search_result", "content": [{"type": "text", "text": "Found."}]},
    ]
    imported(here, [{"request": {"messages": [user(blocks), assistant('{"a":')]}, "response": assistant(" 1}")}])
    assert conversations(here) == [[user("Policy.\nFound."), assistant('{"a": 1}')]]


def test_a_password_that_curl_is_given_is_masked(here):
    imported(here, [{"messages": [user("curl -s -u bob:hunter example.com"), ANSWER]}])
    assert re.fullmatch(r"curl -s -u bob:\[secret-\w+\] example.com", conversations(here)[0][0]["content"])
