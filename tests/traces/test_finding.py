"""Finding traces by time, metadata, words and findings, whatever has become of the index."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import cache_folder


def chat(name, request="Hello.", at=None, more=(), **metadata):
    texts = [request, "Fine.", *more]
    messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    return {"id": name, "messages": messages, **metadata} | ({"timestamp": at} if at else {})


def add(here, batch, *rows, flags=("--case", "id")):
    here.write("log.jsonl", "\n".join(map(json.dumps, rows)))
    here.run("traces", "import", "log.jsonl", "--name", batch, *flags)


def listed(here, *words):
    return [one["trace"] for one in here.json("traces", "ls", *words)]


def indexes():
    return list(cache_folder().glob("traces-*/*.sqlite"))


@pytest.fixture
def two(here):
    add(
        here,
        "march",
        chat("mon", "Refunds for order_W12, please.", "2026-03-09T00:00:00Z", plan="pro", tags=["a", "b"]),
        chat("wed", "我想退款", "2026-03-11T00:00:00Z", geo={"country": "DE"}),
        chat("undated", 'Is it "NEAR" or not?', plan="pro"),
    )
    add(here, "late", chat("tue", "Où est le CAFÉ?", "2026-03-10T23:59:59Z", plan="pro", seats=3))
    return here


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("", "mon wed undated tue"),
        ("late", "tue"),
        ("--batch late --batch march --limit 2", "tue mon"),
        ("--newest", "wed tue mon undated"),
        ("--newest --skip 1 --limit 2", "tue mon"),
        ("--since 2026-03-10", "wed tue"),
        ("--until 2026-03-10", "mon tue"),
        ("--since 2026-03-09 --until 2026-03-09", "mon"),
        ("--until 2026-03-11T00:00", "mon tue"),
        ("--since 2026-03-11T01:00+01:00", "wed"),
        ("march --meta plan=pro", "mon undated"),
        ("march wed mon undated --meta plan=pro --since 2026-01-01", "mon"),
        ("--meta tags=b", "mon"),
        ("--meta geo.country=DE", "wed"),
        ("--meta seats=3 --meta plan=pro", "tue"),
        ("--meta plan=PRO", ""),
        (f"--min-steps {10**30}", ""),
        (f"--skip {10**30}", ""),
    ],
)
def test_traces_are_found_in_one_batch_or_all(two, words, expected):
    assert listed(two, *words.split()) == expected.split()


def test_text_is_found_by_the_starts_of_words_in_any_script(two):
    two.run("traces", "note", "late", "tue", "-m", "Rudely put.")
    found = {"refund w12": "mon", "order_W12,": "mon", "退款": "wed", "款退": "", "café": "tue", "rude café": "tue"}
    found |= {'"NEAR" OR*': "undated", "refund café": "", "undated": "undated"}
    assert {text: " ".join(listed(two, "--text", text)) for text in found} == found
    assert "cannot look for '?'" in two.run("traces", "ls", "--text", "?", code=2).err


def test_a_trace_without_a_time_is_given_none_and_is_counted_when_left_out(two):
    assert "leaves out 1 trace without" in two.run("traces", "ls", "--since", "2020-01-01").err
    assert not two.run("traces", "ls", "late", "--since", "2020-01-01").err
    assert two.json("traces", "show", "march", "undated")["time"] is None


def test_an_age_counts_back_from_now(here):
    add(here, "b", *(chat(f"d{n}", at=(datetime.now(UTC) - timedelta(n)).isoformat()) for n in (1, 10, 20)))
    assert listed(here, "--since", "7d") == listed(here, "--since", "25h") == ["d1"]
    assert listed(here, "--since", "2w", "--until", "1w") == ["d10"]
    assert "--since" in here.run("traces", "ls", "--since", "tuesday", code=2).err
    assert "is not before" in here.run("traces", "ls", "--since", "1d", "--until", "2d", code=2).err


def test_a_sample_tells_apart_traces_of_one_name_in_two_batches(here):
    for batch in "ab":
        add(here, batch, chat("same", f"From {batch}."))
    assert {(one["batch"], one["request"]) for one in here.json("traces", "sample")} == {
        ("a", "From a."),
        ("b", "From b."),
    }


def test_a_conversation_that_grows_is_found_once_and_keeps_its_place(here):
    flags = ("--session", "id")
    add(here, "b", chat("first", stage="early"), chat("second"), flags=flags)
    assert listed(here, "--text", "hello") == ["first", "second"]
    add(here, "b", chat("first", more=["A kettle.", "Yes."], stage="late"), flags=flags)
    assert listed(here, "--text", "hello") == ["first", "second"]
    assert listed(here, "--text", "kettle", "--min-steps", 4, "--meta", "stage=late") == ["first"]
    assert listed(here, "--meta", "stage=early") == []


def test_only_what_was_appended_is_read(two, monkeypatch):
    from casewright.batches.files import BatchFiles

    listed(two, "march")
    length = (two.root / "traces/march/traces.jsonl").stat().st_size
    add(two, "march", chat("new"))
    starts, rows = [], BatchFiles.rows
    monkeypatch.setattr(BatchFiles, "rows", lambda batch, start=0: starts.append(start) or rows(batch, start))
    assert listed(two, "march") == listed(two, "march") == ["mon", "wed", "undated", "new"]
    assert starts == [length]


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(b"junk" * 2000)])
def test_the_index_is_outside_the_project_and_may_be_lost(two, harm):
    before = two.files()
    assert listed(two, "--text", "refund") == ["mon"]
    assert len(indexes()) == 2
    for path in indexes():
        harm(path)
    assert listed(two, "--text", "refund") == ["mon"]
    assert two.files() == before


def test_half_a_line_waits_and_a_file_that_was_put_back_is_read_afresh(two):
    path = two.root / "traces/march/traces.jsonl"
    *rest, last = path.read_bytes().splitlines(keepends=True)
    assert listed(two, "march", "--text", "fine") == ["mon", "wed", "undated"]
    path.write_bytes(b"".join([*rest, last[:20]]))
    assert listed(two, "march", "--text", "fine") == ["mon", "wed"]
    with path.open("ab") as file:
        file.write(last[20:])
    assert listed(two, "march", "--text", "fine") == ["mon", "wed", "undated"]


def test_an_index_goes_with_its_batch(two):
    listed(two)
    two.run("runs", "remove", "late")
    assert [path.stem for path in indexes()] == ["march"]


def test_a_batch_is_read_while_another_process_adds_to_it(here):
    add(here, "b", chat("t0"))
    here.write("more.jsonl", "\n".join(json.dumps(chat(f"t{n}", f"Hello {n}.")) for n in range(1, 1500)))
    with here.spawn("traces", "import", "more.jsonl", "--name", "b", "--case", "id") as writer:
        while writer.poll() is None:
            names = listed(here, "--text", "hello", "--newest", "--limit", 5)
            assert len(set(names)) == len(names) > 0
    assert listed(here, "--text", "hello", "--skip", 1498) == ["t1498", "t1499"]


def test_what_a_detector_found_is_listed_and_shown_as_its_own(here, server):
    add(here, "b", chat("bad", "Promised."), chat("excused", "Promised."), chat("good"), chat("named"))
    here.model("m", server)
    server.answer = lambda call: f"r1: {'fail' if 'Promised.' in call.text else 'pass'} - It promises."
    here.run("traces", "note", "b", "named", "--mode", "promise")
    here.run("traces", "rubric", "b", "promise", "--line", "Makes no offer.")
    assert listed(here, "--mode", "promise") == ["named"]
    here.run("traces", "count", "b", "promise", "--judge", "m")
    assert listed(here, "--mode", "promise") == ["bad", "excused", "named"]
    assert "promise (judge)" in here.run("traces", "ls").out
    assert "Flagged as “promise” by its judge: It promises." in here.run("traces", "show", "b", "bad").out
    shown = here.json("traces", "show", "b", "bad")
    assert (shown["modes"], shown["verdict"]) == ([], None)
    assert shown["findings"] == [{"mode": "promise", "by": "judge", "step": None, "reason": "It promises."}]

    here.run("traces", "note", "b", "excused", "--verdict", "pass")
    assert listed(here, "--mode", "promise") == ["bad", "named"]
    assert "but a person passed it" in here.run("traces", "show", "b", "excused").out
    assert [listed(here, "--verdict", one) for one in ("pass", "fail", "none")] == [
        ["excused"],
        ["named"],
        ["bad", "good"],
    ]
    here.run("traces", "rubric", "b", "promise", "--line", "Is polite.")
    assert listed(here, "--mode", "promise") == ["named"]


def test_a_damaged_batch_is_named_and_not_left_out(two):
    two.write("traces/late/batch.json", "{")
    assert "batch.json" in two.run("traces", "ls", code=2).err
    assert listed(two, "march") == ["mon", "wed", "undated"]


def test_the_index_loses_a_value_that_is_masked_later(here):
    def log(number, text):
        def said(role, text):
            return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

        pairs = {"session.id": "s", "gen_ai.operation.name": "chat", "gen_ai.input.messages": said("user", text)}
        pairs["gen_ai.output.messages"] = said("assistant", "Hm?")
        span = {"traceId": f"{number:032x}", "spanId": f"{number:016x}", "name": "chat", "startTimeUnixNano": number}
        span["attributes"] = [{"key": key, "value": {"stringValue": value}} for key, value in pairs.items()]
        here.write("spans.json", {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
        here.run("traces", "import", "spans.json", "--name", "b")
        return listed(here, "--text", "4155550123"), b"4155550123" in indexes()[0].read_bytes()

    assert log(1, "4155550123") == (["s"], True)
    assert log(2, "My phone is 4155550123") == ([], False)
