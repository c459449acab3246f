"""Cases that were made from traces open with one long system prompt, which does not make them alike."""

from tests.prompts.conftest import LABELS, sentence

SYSTEM = " ".join(sentence(n) for n in range(100, 140))


def dataset(here, questions):
    inputs = ([{"role": "system", "content": SYSTEM}, {"role": "user", "content": one}] for one in questions)
    cases = ({"id": f"c{n}", "input": one, "expected": LABELS[n % 3]} for n, one in enumerate(inputs))
    here.apply([case | {"checks": [{"type": "equals"}]} for case in cases])


def test_only_cases_that_ask_the_same_are_near_duplicates(here):
    dataset(here, [*map(sentence, range(29)), sentence(0) + "s"])
    here.function("red", "return 'red'")
    plan = here.json("prompt", "init", "s", "--dry-run")
    assert (list(map(sorted, plan["near_duplicates"])), len(plan["test"])) == ([["c0", "c29"]], 9)


def test_a_gain_is_measured_on_the_other_cases_though_the_prompt_is_their_system_prompt(here):
    dataset(here, map(sentence, range(45)))
    answers = {sentence(n): LABELS[n % 3] for n in range(45)}
    here.function("m", f"return {answers}[messages[-1]['content']] if 'Know all.' in str(messages) else 'red'")
    here.run("prompt", "init", "s", "-n", 30, "--prompt", here.write("live.md", SYSTEM))
    here.run("prompt", "baseline", "s")
    here.run("prompt", "try", "s", "--text", SYSTEM + " Know all.", "--hypothesis", "h")
    assert here.json("prompt", "deliver", "s", "-n", 15)["gain"]["cases"] == 15

    quoting = f"{SYSTEM} Know all.\n" + "\n".join(map(sentence, range(45)))
    refused = here.run("prompt", "try", "s", "--text", quoting, "--hypothesis", "h", code=None)
    assert refused.code and "leak" in (refused.out + refused.err).lower()


def test_the_next_suite_knows_the_cases_that_the_first_has_shown(here):
    dataset(here, map(sentence, range(60)))
    here.function("red", "return 'red'")
    first = here.json("prompt", "init", "s", "-n", 30)
    second = here.json("prompt", "init", "t", "-n", 60)
    assert (len(second["test"]), set(second["test"]) & set(first["train"])) == (18, set())
