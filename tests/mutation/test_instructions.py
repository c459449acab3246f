"""Splitting a prompt, which is pure."""

import pytest

from casewright.mutation.instructions import reworded, split, without

PROMPT = """\
---
name: shop
---
# Support

You help customers of {{shop}}. Be brief. Never guess.

Rules:
- Refund within 30 days. Ask for
  the receipt.
  - Not for gifts.
1. Reply in {{language}}. Stay calm.

Answer like this:
```json
{"text": "Hi. There."}

# not a heading
```

<tone>
    Be warm.
</tone>

<example>
Hello. Who are you?
</example>

User: Hi. Any sales?
Assistant: None today.

| Plan | Price |
|---|---|
| Basic | 5 |

Question: {{input}}
"""


def texts(prompt):
    return [one.text for one in split(prompt)]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_items_sentences_and_examples_are_instructions(ending):
    found = split(prompt := PROMPT.replace("\n", ending))
    assert [(one.line, one.last_line, one.kind) for one in found] == [
        (6, 6, "sentence"),
        (6, 6, "sentence"),
        (6, 6, "sentence"),
        (9, 10, "item"),
        (11, 11, "item"),
        (12, 12, "sentence"),
        (12, 12, "sentence"),
        (14, 19, "example"),
        (22, 22, "sentence"),
        (25, 27, "example"),
        (29, 30, "example"),
        (34, 34, "item"),
    ]
    assert all(prompt[one.start : one.end] == one.text for one in found)


def test_headings_tags_and_lone_placeholders_always_stay():
    assert list(filter(None, without(PROMPT, split(PROMPT)).split("\n"))) == [
        *("---", "name: shop", "---", "# Support", "Rules:"),
        *("<tone>", "</tone>", "| Plan | Price |", "|---|---|", "Question: {{input}}"),
    ]


@pytest.mark.parametrize(
    "slot", ["{{context}}", 'Text: "{{input}}"', "<doc>{{doc}}</doc>", "```json\n{{data}}\n```", "Notes:\n{{notes}}"]
)
def test_a_placeholder_that_only_brings_data_is_no_instruction(slot):
    assert texts(f"Be brief.\n\n{slot}\n") == ["Be brief."]


def test_the_request_stays_when_the_words_around_it_go():
    prompt = "Greet {{name}}. Translate {{ input }} into French.\n"
    assert without(prompt, split(prompt)) == "{{ input }}\n"


@pytest.mark.parametrize(
    "sentences",
    [
        ["Name a fruit, e.g. Apples or pears.", "Ask Dr. Lee, i.e. The vet.", "See No. 5 of v2.1 at example.com."],
        ['Say "Sorry. I cannot." and stop.', "Run `a. B` (Once. Only.) now!", "Why?"],
        ['Say "No."', "Answer A or B.", "Use Plan C.", "Quote John F. Kennedy."],
        ["Nenne z. B. Rechnungen bzw. Belege.", "Schließe am 3. Oktober."],
        ["Saluda a la Sra. Ruiz.", "¿Dudas?", "Pregunta."],
        ["Отвечай кратко, т. е. Одной фразой.", "Не гадай."],
        ["请用中文回答。", "不要猜测！", "「はい。」と言う。"],
        ["संक्षेप में उत्तर दें।", "अनुमान न लगाएं।"],
        ["be brief.", "never guess."],
    ],
)
def test_sentences_end_where_a_reader_ends_them(sentences):
    assert texts(" ".join(sentences)) == sentences


def test_a_wrapped_sentence_is_one_and_a_rule_to_a_line_is_several():
    wrapped = "When a customer asks about an order that has not arrived, send them to\nAcme support."
    assert texts(f"{wrapped}\nBe brief\nnever guess\n") == [wrapped, "Be brief", "never guess"]


def test_a_key_survives_moving_and_wrapping_and_tells_copies_apart():
    [first, copy], [_, moved] = split("- Be very brief.\n- Be very brief."), split("Hi.\n\n* Be very\n  brief.")
    assert first.key == moved.key != copy.key


def test_the_rest_of_the_prompt_is_left_as_it_was():
    one, two, three, item = split(prompt := "One. Two. Three.\n- Four\n")
    assert without(prompt, [two]) == "One. Three.\n- Four\n"
    assert without(prompt, [one, three, item]) == "Two.\n"
    assert reworded(prompt, {one: "No.", item: "Five"}) == "No. Two. Three.\n- Five\n"
