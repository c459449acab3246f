def test_a_rewriter_sees_the_question_after_a_long_system_prompt_and_the_answer_after_long_reasoning(here, server):
    def case(number):
        opening = [{"role": "system", "content": "Be kind. " * 400}, {"role": "user", "content": f"Colour {number}?"}]
        return {"id": f"c{number}", "input": opening, "expected": "red", "checks": [{"type": "equals"}]}

    here.apply([case(number) for number in range(10)])
    here.model("m", server)
    here.model("writer", server)
    server.answer = lambda call: "Let me think. " * 400 + "It is blue."
    plan = here.json("prompt", "init", "s", "--target", "m")
    here.run("prompt", "baseline", "s")
    here.run("prompt", "improve", "s", "--with", "writer", "--rounds", 1)
    [asked] = [call.text for call in server.calls if call.body["model"] == "writer"]
    assert all(f"Colour {case_id[1:]}?" in asked for case_id in plan["train"])
    assert asked.count("It is blue.") == len(plan["train"])
    assert len(asked) < 4000 * len(plan["train"])
