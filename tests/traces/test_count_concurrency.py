"""A judge's count makes as many calls at once as the project says."""

import threading


def test_a_count_keeps_the_projects_concurrency(here, server):
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "No."}]
    here.write(
        "log.jsonl", [{"id": f"t{n}", "messages": [chat[0] | {"content": f"Hi {n}"}, chat[1]]} for n in range(6)]
    )
    here.run("traces", "import", "log.jsonl", "--name", "prod")
    here.model("m", server)
    here.write("casewright.toml", here.read("casewright.toml") + "\n[defaults]\nconcurrency = 6\n")
    together = threading.Barrier(6)

    def answer(call):
        together.wait(10)
        return "r1: pass - so"

    server.answer = answer
    here.run("traces", "note", "prod", "t0", "--mode", "curt")
    assert here.json("traces", "count", "prod", "curt", "--judge", "m")["judged"] == 6
