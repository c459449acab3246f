import random

import pytest

LABELS = ["red", "green", "blue"]


def sentence(seed):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("bcdfghklmnpstvwz", k=5)) for _ in range(6))


class Loop:
    """A suite of thirty cases, and a model that knows a label only if its prompt says `know LABEL`.

    With `know LABEL on train` or `forget LABEL on test`, it knows the label on that split alone.
    """

    def __init__(self, here, server):
        self.here, self.server = here, server
        self.labels = {sentence(n): LABELS[n % 3] for n in range(30)}
        cases = [
            {"id": f"c{n}", "input": text, "class": label, "expected": label}
            for n, (text, label) in enumerate(self.labels.items())
        ]
        here.apply(cases)
        here.model("m", server, retries=0)
        server.answer = self.answer
        self.test = set()
        self.plan = here.json("prompt", "init", "s", "--prompt", here.write("live.md", "You know red.\n"))
        suite = here.yaml("prompts/s/suite.yaml")
        self.test = {case["vars"]["input"] for case in suite["cases"] if case["split"] == "test"}
        self.train = sorted(self.labels.keys() - self.test)

    def answer(self, call):
        prompt, label = call.body["messages"][0]["content"], self.labels[call.text]
        forgotten = call.text in self.test and (f"{label} on train" in prompt or f"{label} on test" in prompt)
        return label if f"know {label}" in prompt and not forgotten else f"unsure of {call.text}"

    def attempt(self, text, *flags, code=0):
        return self.here.run(
            "prompt", "try", "s", self.here.write("next.md", text), "--hypothesis", "h", "--json", *flags, code=code
        )


@pytest.fixture
def fresh(here, server):
    return Loop(here, server)


@pytest.fixture
def loop(fresh):
    fresh.here.run("prompt", "baseline", "s")
    return fresh
