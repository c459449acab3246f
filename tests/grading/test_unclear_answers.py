"""A reply that could be read in two ways is called ambiguous."""

import pytest

from tests.grading.test_answers import CHOICE, NUMBER, misgraded

NUMBERS = [
    ("So Mia earns $24 a day, selling 6 jars.", "6", "unreadable"),
    ("6 * 4 = 24 dollars from 6 jars.", "6", "unreadable"),
    ("5 weeks.\n\n(If you count week 0, the answer is 6.)", "6", "unreadable"),
    ("The answer is 6, but that's wrong.", "6", "unreadable"),
    ("It takes 7 reels.\n\nLet me know if you'd like 2 more examples!", "7", "passed"),
    ("It takes 7 reels. Would you like 2 more?", "7", "passed"),
    ("She sells 6 jars at $4, so she earns $24.", "24", "passed"),
    ("If she sells 6 jars at $4, the answer is 24.", "24", "passed"),
    ("Mia sells 6 jars and makes $24.", "24", "passed"),
    ("The 3 farms have a total of 260 sheep.", "260", "passed"),
    ("There are 3 cats and 5 dogs.", "5", "unreadable"),
    ("I thought the answer is 6. It is 7.", "7", "passed"),
]
LETTERS = [
    ("I initially thought the answer is A, but that's wrong. C is correct.", "C", "passed"),
    ("The answer is A. No, that is wrong. C is correct.", "C", "passed"),
    ("The answer is C. Some pick A, but that is wrong.", "C", "passed"),
    ("B\n\nIf it were colder, the answer would be D.", "D", "unreadable"),
]


@pytest.mark.parametrize(("check", "rows"), [(NUMBER, NUMBERS), (CHOICE, LETTERS)])
def test_no_answer_is_guessed(here, check, rows):
    assert misgraded(here, check, rows) == []
