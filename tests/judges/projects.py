"""A project whose replies say how good they are, and judges that read them well or badly."""

import json
import re


def block(call, name):
    return re.search(rf"<{name}-\w{{10}}>\n(.*?)\n</{name}-", call.text, re.DOTALL)[1]


def system(call):
    return call.body["messages"][0]["content"]


def verdicts(call, passes):
    lines = re.findall(r"^(r\d+): ", call.text.rpartition("Rubric:")[2], re.MULTILINE)
    said = {line: passes(at) if callable(passes) else passes for at, line in enumerate(lines)}
    return json.dumps({line: {"reason": "plainly", "verdict": ["fail", "pass"][one]} for line, one in said.items()})


def careful(call):
    return verdicts(call, "good" in block(call, "output"))


def set_up(here, server, count=4, rubric=("It helps.",), bad_every=2):
    """The target `echo` repeats its input, and `large` judges."""
    words = ["bad" if n % bad_every == 0 else "good" for n in range(count)]
    here.apply([{"id": f"c{n}", "input": f"{word} {n}", "rubric": list(rubric)} for n, word in enumerate(words)])
    here.function("echo", "return input")
    here.model("large", server, deterministic=True)
    here.run("judge", "add", "strict", "--target", "large")
    server.answer = careful


def run(here, judge="strict", name="first", *more, code=0):
    return here.json("run", "--target", "echo", "--judge", judge, "--name", name, *more, code=code)
