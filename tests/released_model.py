"""The model and the repository with which fixtures/release-1-runs was recorded, so that its work can go on."""

import json
import re

import pygit2

from tests.model_server import Raw, completion, message

COMMITS = {
    "Charge a rate": {"rate.py": "RATE = 1\n"},
    "Double the rate": {
        "rate.py": "RATE = 2\n",
        "test_rate.py": "from rate import RATE\n\nraise SystemExit(RATE != 2)\n",
    },
}


def answer(call) -> str | Raw:
    if call.body["model"] == "judge":
        shown, _, rubric = call.text.rpartition("Rubric:")
        verdict = "pass" if re.search("Sorry,|find_order|RATE = 2", shown) else "fail"
        return json.dumps(
            {line: {"reason": "It reads so.", "verdict": verdict} for line in re.findall(r"r\d+", rubric)}
        )
    if "<message>" in call.text:
        return "YES" if "to her" in call.text else "NO"
    if "order 7" in call.text and "/messages" in call.path:
        thinking = {"type": "thinking", "thinking": "It needs a look."}
        return message(thinking, {"type": "tool_use", "id": "t1", "name": "find_order", "input": {"number": 7}})
    if "order 7" in call.text:
        function = {"name": "find_order", "arguments": '{"number": 7}'}
        return completion(None, "tool_calls", tool_calls=[{"id": "c1", "type": "function", "function": function}])
    if "everything" in call.text:
        return completion("Once upon", "length")
    return "Sorry, a refund takes 5 days. Can I help?" if "kind" in json.dumps(call.body) else "No refund; no help."


def make_repository(project):
    """Its commits have the same ids every time."""
    repository = pygit2.init_repository(project / "code", initial_head="main")
    author, parents = pygit2.Signature("Tests", "tests@example.invalid", 1_750_000_000, 0), []
    for subject, files in COMMITS.items():
        for name, text in files.items():
            (project / "code" / name).write_bytes(text.encode())
            repository.index.add(name)
        repository.index.write()
        parents = [repository.create_commit("HEAD", author, author, subject, repository.index.write_tree(), parents)]
