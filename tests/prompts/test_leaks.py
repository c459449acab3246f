import csv
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casewright.dataset.similarity import near_duplicates
from casewright.prompts.leaks import Wording, find_leaks
from casewright.prompts.suites.partition import Splittable, split_cases
from tests.prompts.conftest import sentence
from tests.support import SHARED_DATA, needs_shared_data

CASES = [
    Wording("en", "train", "My new card still hasn't arrived after two weeks"),
    Wording("zh", "train", "我的新卡两个星期了还没有寄到，怎么办？"),
    Wording("ru", "train", "Почему с меня дважды списали деньги за одну покупку?"),
    Wording("label", "train", "lost or stolen card"),
]


def leaked(prompt, **more):
    return [leak.case for leak in find_leaks(prompt, CASES, labels=["lost_or_stolen_card"], **more)]


@pytest.mark.parametrize(
    ("prompt", "case"),
    [
        ("If MY NEW CARD still hasn’t\narrived, after two weeks: say late.", "en"),
        ("Say late for \\{{My new card still hasn't arrived after two weeks}}.", "en"),
        ("When my new card still has not arrived after 2 weeks, say late.", "en"),
        ("ｍｙ ｎｅｗ ｃａｒｄ st\u200bill hasn't arrived after two weeks", "en"),
        ("例如我的新卡两个星期了还没寄到怎么办就回答延迟", "zh"),
        ("Пример: почему с меня два раза списали деньги за одну покупку", "ru"),
    ],
)
def test_a_case_is_found_though_lightly_altered(prompt, case):
    assert leaked(prompt) == [case]


@pytest.mark.parametrize(
    "prompt",
    [
        "Labels: lost_or_stolen_card, card_arrival. Lost or stolen card means that it is gone.",
        'Example: "My <item> is <time> late" -> card_arrival',
        "A card that has not arrived is late. 如果卡没有到，就回答延迟。",
    ],
)
def test_labels_placeholders_and_rules_are_allowed(prompt):
    assert leaked(prompt) == []


@pytest.mark.parametrize(
    ("added", "refused"),
    [
        ("How do I cancel my transfer?", ["short"]),
        ("How do I cnacel my transfer?", ["short"]),
        ("How do I cancel a transfer?", []),
        ("my landlord says that the rent really never reached his account", ["long"]),
        ("Can you tell me how long a refund takes to arrive", []),
    ],
)
def test_a_likeness_that_may_be_chance_is_only_doubtful(added, refused):
    texts = {
        "short": "How do I cancel my transfer?",
        "long": "My landlord says that the rent never reached his account",
    }
    texts |= {thing: f"Can you tell me how long a {thing} takes to arrive?" for thing in ("card", "cheque")}
    wordings, prompt = [Wording(name, "train", text) for name, text in texts.items()], f'Example: "{added}"'
    assert [leak.case for leak in find_leaks(prompt, wordings)] == refused
    assert find_leaks(prompt, wordings, doubtful=True)


@pytest.mark.parametrize(
    ("prompt", "is_refused"),
    [
        ("For My top-up is pending. say so", True),
        ('Example: "MY TOPUP IS PENDING"', True),
        ("It is odd that my top-up is pending still", False),
    ],
)
def test_a_stock_phrase_is_refused_only_when_it_is_pasted_or_quoted(prompt, is_refused):
    texts = "My top-up is pending.", "Who declined my top-up?", "What I put up is pending for days"
    assert bool(find_leaks(prompt, [Wording(text, "train", text) for text in texts])) == is_refused


def test_a_passage_pasted_from_a_long_answer_is_found():
    answer = " ".join(map(sentence, range(10)))
    assert find_leaks(f"Say: {sentence(3)} {sentence(4)}.", [Wording("a", "test", answer)])


def test_only_what_is_new_leaks():
    assert leaked(f"{CASES[0].text}\nBe kind.", parent=CASES[0].text) == []


@given(st.integers(), st.integers(4, 30))
def test_near_duplicates_never_straddle_the_split(seed, size):
    items = [Splittable(f"{n}a", f"l{n % 3}", sentence(n)) for n in range(size)]
    twins = [Splittable(f"{n}b", "l0", f" {sentence(n).upper()}s?") for n in random.Random(seed).sample(range(size), 3)]
    test = split_cases(items + twins, test_share=0.3, seed=seed).test
    assert all((twin.id in test) == (twin.id.replace("b", "a") in test) for twin in twins)


@needs_shared_data
def test_the_seven_texts_that_banking77s_own_files_share_are_found():
    train, test = (
        [row["text"] for row in csv.DictReader((SHARED_DATA / f"banking77/{name}.csv").read_text().splitlines(True))]
        for name in ("train", "test")
    )
    texts = train + test
    folded = [" ".join(text.lower().split()) for text in texts]
    shared = set(folded[: len(train)]) & set(folded[len(train) :])
    group_of = {position: group[0] for group in near_duplicates(texts) for position in group}
    assert len(shared) == 7
    assert all(len({group_of[n] for n, one in enumerate(folded) if one == text}) == 1 for text in shared)
