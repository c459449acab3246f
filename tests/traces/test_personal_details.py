"""Which personal details are masked, by their shape or their field, and wherever else a trace mentions them."""

import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from casewright.conversations.masks import Mask

NAME_MODEL = os.environ.get("CASEWRIGHT_TEST_NAME_MODEL")
PROFILE = {
    "full_name": "Zoë Okafor",
    "dateOfBirth": "1990-04-05",
    "ssn": "536904399",
    "address": {"line1": "9 Quarry Rise", "city": "Houston", "zip": "77002", "country": "USA"},
    "credentials": {"type": "basic", "pass": "open sesame"},
    "auth": "swordfish",
}
SAID = (
    "I am zoë OKAFOR (okafor_77), of April 5, 1990, number 536 90 4399, at 9 quarry rise, Houston, TX 77002. "
    "Try open sesame or swordfish. Fly me to Houston on 2024-04-05."
)
MASKED = (
    "I am [name] [name] ([name]_77), of [birth_date], number [national_id], at [address], [address], TX [address]. "
    "Try [secret] or [secret]. Fly me to Houston on 2024-04-05."
)


def kinds(masked):
    return re.sub(r"-[0-9a-f]{10}\]", "]", masked)


def stored(here):
    return b"".join(data for path, data in here.files().items() if path.parent != here.root).decode(errors="replace")


@pytest.fixture
def mask(here):
    return Mask(here.project, {})


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("To DE89 3704 0044 0532 0130 00 from be68539007547034 then", "To [iban] from [iban] then"),
        ("BE68 5390 0754 7034 next week", "[iban] next week"),
        ("536-90-4399, 12345678Z, 390.533.447-05, AB 12 34 56 C", ", ".join(["[national_id]"] * 4)),
        ("My passport number is X1234567.", "My passport number is [national_id]."),
        ("From 203.0.113.9:443, ip:2001:db8::8a2e:370:7334, 192.168.100.1.", "From [ip]:443, ip:[ip], [ip]."),
        ("6759649826438453, 501800000009, my card 4111111111111112", "[card], [card], my card [card]"),
        ("4111 1111 1111 1111 123", "[card] 123"),
        ("Ring 612 34 56 78 or 0044 20 7946 0958", "Ring [phone] or [phone]"),
        ("It is 070-123 45 67, or 415-555-0123 x12.", "It is [phone], or [phone]."),
        ("I was born on 5 April 1990. My name is Ann Lee.", "I was born on [birth_date]. My name is [name] [name]."),
        ("Send it to 12 Elm Street, Austin, TX 78750 today", "Send it to [address], [address], TX [address] today"),
        (
            """Row(first_name='Ann', n='x') {"ssn": "1234"}""",
            """Row(first_name='[name]', n='x') {"ssn": "[national_id]"}""",
        ),
        (
            '{"customer": {"name": "Li"}, "user.address.city": "Oslo"}',
            '{"customer": {"name": "[name]"}, "user.address.city": "[address]"}',
        ),
    ],
)
def test_what_is_masked_stays_as_it_is_when_masked_again(mask, text, wanted):
    assert kinds(masked := mask.whole(text)) == wanted
    assert mask.whole(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "Call about order 12345678 of 2024-05-15, or 15.05.2024 10:30, for 12 500 000 in 2019-2024.",
        "Order 112-1234567-1234567, #W2378156, ISBN 978-0-306-40615-7, at 12:30:45, version 1.2.3.4",
        "std::vector a[1::2] on 127.0.0.1 or ::1, mask 255.255.255.0, 00:1a:2b:3c:4d:5e",
        "DE00 3704 0044 0532 0130 00 is wrong, and the passport expires 2031-01-05",
        '{"name": "find_order", "author": "x", "auth": "none", "passport": "lost", "server.address": "example.com"}',
        '{"properties": {"address": {"type": "string", "description": "Where to"}, "auth": {"$ref": "#/a"}}}',
    ],
)
def test_what_is_left(mask, text):
    assert mask.whole(text) == text


def test_a_named_value_is_masked_wherever_the_trace_has_it(here):
    call = {"id": "c", "function": {"name": "find", "arguments": '{"last_name": "Okafor"}'}}
    messages = [{"role": "user", "content": SAID}, {"role": "assistant", "tool_calls": [call]}]
    messages.append({"role": "tool", "tool_call_id": "c", "content": json.dumps(PROFILE)})
    here.write("log.jsonl", {"messages": messages})
    here.run("traces", "import", "log.jsonl")
    assert MASKED in kinds(text := stored(here))
    assert not re.search(r"(?i)okafor|zo(ë|\\+u00eb)|quarry|sesame|swordfish|536904399|1990-04", text)


def test_a_later_process_finds_the_mentions_from_the_placeholders_alone(here, mask):
    saved = json.dumps(mask.value(PROFILE))
    assert kinds(Mask(here.project, {}).bare_values(saved)(SAID)) == MASKED


def test_a_call_agrees_with_what_the_user_said(mask):
    given = {"first_name": "Ann", "last_name": "Lee", "dob": "1990-04-05", "address1": "12 Elm Street", "zip": "78750"}
    said, call = mask.whole(["My name is Ann Lee, born 4/5/1990, of 12 Elm Street, Austin, TX 78750", given])
    assert [one for one in call.values() if one not in said] == [] and call.keys() == given.keys()


def test_a_name_that_is_a_word_spoils_neither_words_nor_roles(mask):
    message = {"role": "user", "content": "Will you ask Will User, or will_user? I will fly on May 5. Thanks, May"}
    masked = mask.whole(message, beside={"full_name": "Will May User"})
    wanted = "Will you ask [name] [name], or [name]_[name]? I will fly on May 5. Thanks, [name]"
    assert (masked["role"], kinds(masked["content"])) == ("user", wanted)
    assert mask.counts == {"name": 3}


def test_placeholders_that_projects_have_stored_stay_the_same(here):
    here.write("runs/.masking/key", "k" * 64)
    said = "Ann@example.com, (415) 555-0123, +44 20 7946 0958, 4111 1111 1111 1111, password=hunter22 Zed"
    assert Mask(here.project, {"name": "Zed"}).text(said) == (
        "[email-041c1e211d], [phone-3b8523268d], [phone-b3b82d4afd], "
        "[card-76ad1eeb92], password=[secret-58dd7f82d7] [name-a4dd4617c0]"
    )


def test_processes_that_start_together_agree_on_a_placeholder(here):
    program = (
        "import sys, pathlib; from casewright.conversations.masks import Mask, ProjectFolder\n"
        "mask = Mask(ProjectFolder(pathlib.Path(sys.argv[1])), {}); print(flush=True); input()\n"
        "mask.keep_key(); print(mask.text('ann@example.com'))"
    )
    words = [sys.executable, "-c", program, here.root]
    started = [subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    for one in started:
        one.stdout.readline()
    for one in started:
        print(file=one.stdin, flush=True)
    assert {one.communicate()[0].strip() for one in started} == {Mask(here.project, {}).text("ann@example.com")}


def test_a_chat_with_named_values_is_the_same_case_each_time(here):
    call = {"id": "c", "function": {"name": "find", "arguments": json.dumps(PROFILE | {"password": "hunter22"})}}
    messages = [{"role": "user", "content": SAID}, {"role": "assistant", "tool_calls": [call]}]
    messages += [{"role": "tool", "tool_call_id": "c", "content": "ok"}, {"role": "user", "content": "Well?"}]
    here.write("chats.jsonl", {"id": "z", "messages": [*messages, {"role": "assistant", "content": "Bye, Zoë"}]})
    here.run("dataset", "import", "chats.jsonl", "--why", "w", "--check", "equals")
    assert here.json("dataset", "import", "chats.jsonl", "--why", "w")["updated"] == []
    assert here.dataset.case("z").expected == "Bye, [name]" and MASKED in stored(here)
    here.run("runs", "import", "chats.jsonl", "--name", "r", "--dry-run", code=None)
    assert not (here.root / "runs/.masking").exists()
    here.run("runs", "import", "chats.jsonl", "--name", "r")
    assert here.json("runs", "show", "r")["passed"] == 1 and "Zoë" not in stored(here)


def test_a_graders_reason_does_not_repeat_a_name_that_the_output_lost(here):
    here.apply([{"id": "z", "input": "q", "checks": [{"type": "equals", "value": "x", "extract": "re:Bye.*"}]}])
    here.write("out.jsonl", {"id": "z", "input": "My name is Okafor", "output": "Bye, Okafor"})
    here.run("runs", "import", "out.jsonl", "--name", "r", code=None)
    assert "Bye, [name]" in here.read("runs/r/grades.jsonl") and "Okafor" not in stored(here)


def test_a_name_model_that_cannot_be_used_stores_nothing(here):
    here.write("casewright.toml", "[traces]\nname_model = 'no_such_pipeline'\n")
    here.write("log.jsonl", {"messages": [{"role": "user", "content": "Ask Maria Gonzalez."}]})
    error = here.json("traces", "import", "log.jsonl", code=2)["error"]
    assert ("spacy download" if find_spec("spacy") else ".[names]") in error["remedy"]
    assert "Maria" not in stored(here)


@pytest.mark.skipif(not NAME_MODEL, reason="CASEWRIGHT_TEST_NAME_MODEL is not set")
def test_a_name_model_finds_names_in_free_text(here):
    here.write("casewright.toml", f"[traces]\nname_model = {json.dumps(NAME_MODEL)}\n")
    messages = [{"role": "user", "content": "Please ask Maria Gonzalez about it."}]
    here.write("log.jsonl", {"messages": [*messages, {"role": "assistant", "content": "gonzalez_7 is away."}]})
    here.run("traces", "import", "log.jsonl")
    assert "Please ask [name] [name] about it." in kinds(text := stored(here)) and "gonzalez" not in text.lower()
