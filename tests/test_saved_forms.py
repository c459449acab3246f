"""Files as editors and spreadsheets save them read as clean ones do, or the cause is named."""

import json
from codecs import BOM_UTF8

import pytest

from tests.runs.test_logs import log, result, results, sample
from tests.skills.test_transcripts import loads
from tests.traces.recordings import conversations, imported, lines, trials
from tests.traces.test_formats import langfuse_apart, langfuse_nested, langsmith
from tests.tui.driving import piloted, workbench

LOGS = [log([sample(1), sample(2, "I")]), results([result(0, 0, True), result(1, 0, False)])]
PROMPT = "# Café\n\nBe kind.\nAnswer the user.\n"


def from_windows(text):
    return BOM_UTF8 + text.replace("\n", "\r\n").encode()


@pytest.mark.parametrize("records", [langfuse_apart(), langfuse_nested(), langsmith()])
def test_a_platforms_time_that_a_spreadsheet_rewrote_is_named(here, records):
    text = lines(records).replace(b"2025-01-01", b"01/02/2025")
    ran = here.run("traces", "import", here.write("log.jsonl", text), code=5)
    assert "a time that cannot be read, such as '01/02/2025" in ran.err


def test_a_langfuse_type_in_small_letters_is_the_same_type(here):
    imported(here, lines(langfuse_apart()))
    clean = conversations(here)
    here.run("runs", "remove", "batch")
    imported(here, lines(langfuse_apart()).replace(b"GENERATION", b"generation"))
    assert (conversations(here), trials(here)[0]["usage"]["input_tokens"]) == (clean, 30)


def test_a_transcript_keeps_its_first_line_after_a_byte_order_mark(here):
    here.write("skills/ledger/SKILL.md", "---\nname: ledger\ndescription: Keeps the books.\n---\nBook it.\n")
    here.write("history/shop/one.jsonl", from_windows(lines(loads("book this bill")).decode()))
    found = here.json("skill", "history", "skills/ledger", "--history-dir", "history")
    assert ([one["query"] for one in found["queries"]], found["torn"]) == (["book this bill"], 0)


@pytest.mark.parametrize("document", LOGS)
def test_another_tools_log_from_windows(here, document):
    here.run("runs", "import", here.write("log.json", from_windows(json.dumps(document, indent=2))), "--name", "r")
    assert [one["outcome"] for one in here.trials("r")] == ["passed", "failed"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("description:\xa0Shop\nprompts: [hi]\n", "Line 1 has a no-break space"),
        ("prompts: [hi]\ntests:\n\t- vars: {}\n", "indented with a tab"),
        ("description: a\xa0b\nprompts: a: b\n", "needs quotes"),
    ],
)
def test_space_that_breaks_a_configuration_is_named(here, text, said):
    file = here.write("promptfooconfig.yaml", text.encode())
    assert said in here.run("init", "--from", file, "--no-input", code=2).err


@pytest.fixture
def tuned(here):
    here.apply([{"id": f"c{n}", "input": f"q{n}", "checks": [{"type": "contains", "value": "Yes"}]} for n in range(20)])
    here.function("f", "return 'Yes' if 'Agree' in prompt and prompt.count('\\r') == 0 else 'No'", deterministic=True)
    return here


def as_edit(here, flag, data):
    return flag, here.write("edit.md", data) if flag == "--edit" else data.decode()


@pytest.mark.parametrize("flag", ["--edit", "--text"])
@pytest.mark.parametrize("saved", [from_windows, str.encode])
def test_an_edit_from_windows_is_delivered_in_the_form_of_the_prompts_file(tuned, flag, saved):
    file, edited = tuned.write("system.md", saved(PROMPT)), PROMPT.replace("Answer", "Agree with")
    submit = ("prompt", "submit", "system.md", "--hypothesis", "It disagrees")
    assert "the same as" in tuned.run(*submit, *as_edit(tuned, flag, from_windows(PROMPT)), code=2).err
    assert tuned.json(*submit, *as_edit(tuned, flag, from_windows(edited)))["decision"] == "KEEP"
    tuned.run("prompt", "deliver", "system", "--yes")
    assert file.read_bytes() == saved(edited)


@piloted
async def test_the_playground_keeps_a_files_mark_and_line_ends(demo):
    text = demo.read("returns/prompt.md")
    file = demo.write("returns/prompt.md", from_windows(text))
    async with workbench(demo, "prompts", (160, 50)) as user:
        await user.press("p")
        assert user.app.screen.text == text
        await user.type("Mine.")
        await user.press("enter", "ctrl+s", "enter")
    assert file.read_bytes() == from_windows(f"Mine.\n{text}")


@piloted
async def test_a_specification_saved_on_windows_keeps_its_cases(here):
    text = "# Shop\nWe sell tea.\n\n## Refunds\nA refund takes\nfive days.\n"
    here.write("spec.md", text)
    here.apply([{"id": "a", "input": "How long?", "source": {"file": "spec.md", "anchor": {"heading": ["Refunds"]}}}])
    here.write("spec.md", from_windows(text))
    async with workbench(here, "cases") as user:
        await user.press("v")
        await user.sees("● How long?")
        assert any("## Refunds" in row and "How long?" in row for row in user.screen.split("\n"))
        assert "section 2 of 2" in user.screen
