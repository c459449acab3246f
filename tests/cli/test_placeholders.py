import json

import pytest

GRADED = json.dumps({"r2": {"reason": "it does", "verdict": "pass"}})


@pytest.mark.parametrize(
    ("prompt", "sent"),
    [
        (r"Keep \{{name}}. {{input}}", ["Keep {{name}}. hello"]),
        (r"\{{folder}} is {{folder}}: {{input}}", ["{{folder}} is tmp: hello"]),
        (r"\{{#each items}} {{input}} \{{/each}}", ["{{#each items}} hello {{/each}}"]),
        (r"C:\\{{folder}} \n \{ {{input}}", [r"C:\tmp \n \{ hello"]),
        (r"C:\Users\{{folder}} {{input}}", [r"C:\Users\tmp hello"]),
        (r"D:\{{folder}}\{{input}}", [r"D:\tmp\hello"]),
        (r"Name:\{{folder}}\{{folder}} {{input}}", ["Name:{{folder}}{{folder}} hello"]),
        (r"Never fill \{{input}}.", ["Never fill {{input}}.", "hello"]),
    ],
)
def test_a_backslash_keeps_a_placeholder_as_text(here, server, prompt, sent):
    here.apply([{"id": "a", "input": "hello", "vars": {"folder": "tmp"}}])
    here.model("bot", server)
    here.run("run", "--prompt", here.write("prompt.md", prompt))
    assert [message["content"] for message in server.calls[0].body["messages"]] == sent


def test_so_it_does_in_a_rubric_line_and_the_error_says_how(here, server):
    here.apply([{"id": "a", "input": "hello", "rubric": ["Keeps {{name}}"]}])
    here.model("bot", server)
    refusal = here.run("run", "--judge", "bot", code=2).err
    assert refusal.endswith("{{name}}.\nChoose from: input. To send it as it is, write \\{{name}}.\n")

    here.apply([{"id": "a", "input": "hello", "rubric": [r"Keeps \{{name}} in {{input}}"]}])
    server.answer = lambda call: GRADED if "Rubric:" in call.text else "Hello."
    here.run("run", "--judge", "bot")
    assert server.calls[-1].text.endswith("r2: Keeps {{name}} in hello")
