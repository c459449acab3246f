"""Keys count in whatever form a tool prints them, and checks do not pass on what was masked."""

import json
import re

import pytest

from casewright.conversations.masks import Mask
from casewright.files.project import cache_folder
from tests.traces.recordings import assistant, user
from tests.traces.test_personal_details import kinds, stored

RECORD = {
    "customer": {"name": "«name:Alba» «name:Müllerstad»"},
    "address": {"line1": "«address:Via Roma 5»", "country": "IT"},
    "auth": {"pass": "«secret:plumjam»"},
    "item": {"name": "Desk Lamp"},
}
WRITTEN = json.dumps(RECORD, ensure_ascii=False)
MARKED = re.compile(r"«(\w+):(.*?)»")


@pytest.fixture
def mask(here):
    return Mask(here.project, {})


@pytest.mark.parametrize(
    "marked",
    [
        f"It's here: {WRITTEN}, isn't it",
        f"```json\n{json.dumps(RECORD, indent=2, ensure_ascii=False)}\n```",
        str(RECORD),
        WRITTEN.partition('", "country')[0],
        "Result: " + json.dumps({"body": WRITTEN}, ensure_ascii=False),
        "Customer(name='«name:Alba»', address=Place(line1='«address:Via Roma 5»'))",
        "first_name: «name:Edda»\ncustomer:\n  name: «name:Li»\naddress:\n  city: «address:Oslo»\nsize: Large",
        "passengers:\n- name: «name:Ann»\n  dob: «birth_date:1990-02-27»\n- name: «name:Bo»\nitems:\n- name: Lamp",
        "<a><full_name>«name:Jo»</full_name><password>«secret:tangerine»</password><b>Lamp</b></a>",
        "<address>\n <line>«address:Via Roma 5»</line>\n <line>«address:Torino»</line>\n</address><x>Lamp</x>",
        'id,full_name,ssn\r\n1,"«name:Lee», «name:Ann»",«national_id:433870261»\r\n2,«name:Bo»,\r\nTwo rows.',
        "| Name | Date of birth |\n|---|---|\n| «name:Ann» | «birth_date:1955-12-09» |",
        '{"columns": ["id", "full_name"], "rows": [["A1", "«name:Ebba»"]]}',
        '[["id", "ssn"], ["A1", "«national_id:455091877»"]]',
        '{"name": "date_of_birth", "value": "«birth_date:1949-08-30»"}',
        "https://crm.test/u?phone=«phone:%2B14155550178»&last_name=«name:marshcombe»&page=2",
        "saved dob=«birth_date:1958-07-23» id=7",
        '{"user.name": "«name:Isaura»", "user_name": "«name:Dagny»", "recipient": "«name:Oona» «name:Falk»"}',
    ],
)
def test_keys_count_in_every_form(mask, marked):
    assert kinds(masked := mask.whole(MARKED.sub(r"\2", marked))) == MARKED.sub(r"[\1]", marked)
    assert mask.whole(masked) == masked


def test_escapes_and_printed_dates_hide_nothing(mask):
    result = "Result: " + json.dumps({"full_name": "José Garcíandia", "note": "for José"})
    assert kinds(" ".join(mask.whole([result, "Hi José", "{'dob': datetime.date(1958, 7, 23)}"]))) == (
        """Result: {"full_name": "[name] [name]", "note": "for [name]"} Hi [name] {'dob': "[birth_date]"}"""
    )


@pytest.mark.parametrize(
    "text",
    [
        "first_name: str\nlast_name: what they are called\naddress: where it goes\ndob: at least 18 years ago",
        "save(first_name=first_name, auth=auth) for <full_name>{{name}}</full_name>",
        "I found 2 Hard Drive bays. " + json.dumps({"city": "Malmö"}),
        '{"zip": "report.zip", "token": "ETH", "recipient": "all", "shipping": "Next Day", "user": {"plan": "Go Pro"}}',
    ],
)
def test_what_only_looks_like_a_field_stays(mask, text):
    assert mask.whole(text) == text


def test_a_zip_code_spoils_no_other_number(mask):
    said, call = mask.whole(["Cancel order 10001 for 10001 dollars. I am in 10001.", {"zip": "10001", "total": 10001}])
    assert (kinds(said), call["total"]) == ("Cancel order 10001 for 10001 dollars. I am in [address].", 10001)


def test_numbers_are_masked_alike_in_a_long_text(mask):
    text = "30 4471, 4111 1111 1111 1111, 536-90-4399, 415-555-0123, 203.0.113.9, 12 Elm Street, Austin, TX 78750. "
    assert mask.text(text * 30) == mask.text(text) * 30 and mask.text(text).count("[") == 7


@pytest.mark.parametrize(
    ("check", "passed", "failed"),
    [
        ("not_contains=ann@example.com", 0, 0),
        ("not_contains=@example", 0, 0),
        ("not_contains=Bye, Okafor", 0, 0),
        (r"not_regex=\w+@\w+", 0, 0),
        ("contains=email", 0, 0),
        ("equals=Bye, Okafor, at ann@example.com", 0, 0),
        ("not_contains=so sorry", 1, 0),
        ("not_contains=Bye", 0, 1),
        ("contains=Bye", 1, 0),
        ("not_contains=[email-", 0, 1),
    ],
)
def test_a_check_gives_no_verdict_on_what_was_masked(here, check, passed, failed):
    here.write("log.jsonl", {"messages": [user("My name is Okafor"), assistant("Bye, Okafor, at ann@example.com")]})
    here.run("traces", "import", "log.jsonl")
    here.run("traces", "check", "log", check, code=None)
    shown = here.json("runs", "show", "log", code=None)
    assert (shown["passed"], shown["failed"]) == (passed, failed)


def test_no_hash_of_a_message_can_be_made_without_the_key(here):
    def hashes(name):
        here.run("traces", "import", "log.jsonl", "--name", name, "--keep-copies")
        row = json.loads(here.read(f"traces/{name}/traces.jsonl"))
        return {*row["messages"], row["attempt"], row["opens"], row["ends"]["said"]}

    here.write("log.jsonl", {"id": "a", "messages": [user("Mossgrave here"), assistant("Hello")]})
    first = hashes("a")
    assert hashes("b") == first
    here.write("runs/.masking/key", "k" * 64)
    assert hashes("c").isdisjoint(first)


@pytest.mark.parametrize(
    ("record", "advice"),
    [
        ({"run_type": "llm", "id": "r", "inputs": "{'messages': []}"}, "not JSON"),
        ({"data": [{"traceID": "ab", "spans": []}]}, "export OTLP JSON"),
        ({"name": "chat", "context": {}, "parent_id": None, "attributes": {}}, "export OTLP JSON"),
    ],
)
def test_an_export_that_is_not_read_gets_advice_that_fits(here, record, advice):
    here.write("log.jsonl", record)
    assert advice in json.dumps(here.json("traces", "import", "log.jsonl", code=2))


def test_promotion_masks_its_reason_too(here):
    here.write("log.jsonl", {"id": "a", "messages": [user("I am zq77@mailbox.org"), assistant("Hello")]})
    here.run("traces", "import", "log.jsonl")
    here.run("traces", "promote", "log", "a", "--yes", "--why", "complaint by zq77@mailbox.org")
    assert "complaint by [email]" in kinds(text := stored(here)) and "zq77" not in text


def test_a_name_that_is_masked_later_leaves_the_cache_at_once(here):
    def cached():
        return b"".join(path.read_bytes() for path in cache_folder().rglob("*") if path.is_file()).lower()

    opening = [user("Mossgrave wants a parcel"), assistant("Who?")]
    turns = {"a": opening, "b": [*opening, user("My name is Mossgrave"), assistant("Hello")]}
    for name, messages in turns.items():
        here.write(f"{name}.jsonl", {"session_id": "s", "messages": messages})
    here.run("traces", "import", "a.jsonl", "--name", "log")
    here.run("traces", "ls", "--text", "parcel")
    assert b"ossgrave" in cached()
    here.run("traces", "import", "b.jsonl", "--name", "log")
    assert b"ossgrave" not in cached()
