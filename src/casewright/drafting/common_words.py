"""What a model may be told of real users' requests: only the words that many of them share."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from casewright.base.text import tokens

FEWEST, LEAST_SHARE = 3, 0.05
GAP = "…"
_PLACEHOLDER_OR_NUMBER = re.compile(r"\[[\w-]+\]|(?<![!-~])(?=[!-~]*[@/_\d])[!-~]+|\d+")


def in_common_words(requests: Sequence[str]) -> list[str]:
    """The requests, the most usual first, with a gap for every other word. Those that keep no word are left out.

    A mask cannot know every name. So a word stays only if several requests have it without a capital, which a name
    seldom is even when one user writes often.
    """
    distinct = [_without_numbers(one) for one in dict.fromkeys(requests)]
    counts = Counter(word for one in distinct for word in _uncapitalised(one))
    common = {word for word, count in counts.items() if count >= max(FEWEST, LEAST_SHARE * len(distinct))}
    shown = (" ".join(word if word in common else GAP for word in tokens(one)) for one in distinct)
    worded = Counter(re.sub(f"{GAP}( {GAP})+", GAP, one) for one in shown if one.strip(f"{GAP} "))
    return [text for text, _ in worded.most_common()]


def _without_numbers(text: str) -> str:
    return _PLACEHOLDER_OR_NUMBER.sub(" 0 ", unicodedata.normalize("NFKC", text))


def _uncapitalised(text: str) -> set[str]:
    capitalised = {word for one in re.findall(r"\w+", text) if one != one.lower() for word in tokens(one)}
    return set(tokens(text)) - capitalised - {"0"}
