"""Neither delivering nor the playground's edit undoes what someone has since done to the prompt's file."""

import pytest

FIRST = "Be kind.\nBe brief.\nSign off.\n"
AGREEING = "Be kind. Agree.\nBe brief.\nSign off.\n"


@pytest.fixture
def tuned(here):
    words = "ant bee cat dog eel fox gnu hen ibis jay kiwi lynx mole newt owl pig quail rat seal toad"
    here.apply([{"id": word, "input": word, "expected": "Yes"} for word in words.split()])
    here.function("f", "return 'Yes' if 'Agree' in prompt else 'No'", deterministic=True)
    here.write("system.md", FIRST)
    return here


def gate(here, text):
    assert here.json("prompt", "submit", "system.md", "--text", text, "--hypothesis", "h")["decision"] == "KEEP"


@pytest.mark.parametrize(
    ("best", "file", "delivered"),
    [
        (AGREEING, FIRST + "Smile.\n", AGREEING + "Smile.\n"),
        (AGREEING, FIRST.replace("Be brief.\n", ""), AGREEING.replace("Be brief.\n", "")),
        (AGREEING, AGREEING + "Smile.\n", AGREEING + "Smile.\n"),
        (FIRST + "Agree.\n", FIRST + "Agree.\nSmile.\n", FIRST + "Agree.\nSmile.\n"),
        (AGREEING + "Smile.\nWave.\n", FIRST + "Smile.\nWave.\n", AGREEING + "Smile.\nWave.\n"),
    ],
)
def test_delivering_carries_the_files_changes_over(tuned, best, file, delivered):
    gate(tuned, best)
    tuned.write("system.md", file)
    told = tuned.run("prompt", "deliver", "system", "--yes").err
    assert tuned.read("system.md") == delivered
    assert ("never measured" in told) == (delivered != best)


@pytest.mark.parametrize(
    ("best", "file"), [(AGREEING, FIRST.replace("kind", "firm")), (FIRST + "Agree.\n", FIRST + "Smile.\n")]
)
def test_a_clash_is_refused_before_the_holdout_is_opened(tuned, best, file):
    gate(tuned, best)
    tuned.write("system.md", file)
    registry = tuned.read("prompts/system/registry.jsonl")
    assert "lines that v1 changes too" in tuned.run("prompt", "deliver", "system", "--yes", code=2).err
    assert (tuned.read("system.md"), tuned.read("prompts/system/registry.jsonl")) == (file, registry)


def test_the_playground_starts_from_the_best_version_with_the_files_changes(tuned):
    gate(tuned, AGREEING)
    tuned.write("system.md", FIRST + "Smile.\n")
    tuned.json("prompt", "submit", "system.md", "--hypothesis", "h", code=None)
    assert tuned.read("prompts/system/prompts/v2.md") == AGREEING + "Smile.\n"


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize(
    ("best", "file", "delivered"),
    [
        ("Agree A B C", "Agree A! B C", "Agree A! B C"),
        ("A B Agree C", "A B Agree C!", "A B Agree C!"),
        ("Agree A B New C", "A B New C D", "Agree A B New C D"),
        ("Agree A New B C", "A! New B C", "Agree A! New B C"),
    ],
)
def test_what_both_have_added_is_never_delivered_twice(tuned, gap, best, file, delivered):
    def text(words):
        return gap.join(words.split()) + "\n"

    tuned.write("system.md", text("A B C"))
    gate(tuned, text(best))
    tuned.write("system.md", text(file))
    tuned.run("prompt", "deliver", "system", "--yes")
    assert tuned.read("system.md") == text(delivered)


def test_a_line_that_both_have_added_in_different_places_is_a_clash(tuned):
    gate(tuned, "Agree.\n" + FIRST)
    tuned.write("system.md", FIRST + "Agree.\n")
    tuned.run("prompt", "deliver", "system", "--yes", code=2)


@pytest.mark.parametrize("edited", [AGREEING + "Smile.\n", AGREEING.replace("kind", "firm") + "Smile.\nWave.\n"])
def test_what_was_changed_after_a_delivery_stays_changed(tuned, edited):
    gate(tuned, AGREEING + "Smile.\nWave.\n")
    tuned.run("prompt", "deliver", "system", "--yes")
    tuned.write("system.md", edited)
    tuned.run("prompt", "deliver", "system", "--yes")
    assert tuned.read("system.md") == edited
