"""Finding the dataset's case that asks what a logged one does. Tools name cases in their own ways."""

from collections import defaultdict
from collections.abc import Iterable

from casewright.conversations.conversation import transcript
from casewright.conversations.inputs import media_of, messages_of
from casewright.dataset.case import Case
from casewright.files.formats.documents import as_text


def _texts(case: Case) -> set[str]:
    """Which variable serves as the input is a guess, so they all count alike."""
    files = (one.location for one in media_of(case.input))
    return {text.strip() for text in (transcript(messages_of(case.input)), *map(as_text, case.vars.values()), *files)}


class Questions:
    def __init__(self, cases: Iterable[Case]) -> None:
        self._by_text = defaultdict[str, list[Case]](list)
        for case in cases:
            for text in _texts(case):
                self._by_text[text].append(case)

    def matches(self, logged: Case) -> list[Case]:
        """Of several that ask it, those with its id, or else those that ask no more than it does."""
        texts = _texts(logged)
        found = [
            case
            for case in min((self._by_text.get(text, []) for text in texts), key=len)
            if texts <= _texts(case)
            and all(
                as_text(one) == as_text(logged.vars[name]) for name, one in case.vars.items() if name in logged.vars
            )
            and (case.input == logged.input or _texts(case) == texts or texts >= set(map(as_text, case.vars.values())))
        ]
        return [one for one in found if one.id == logged.id] or [one for one in found if _texts(one) == texts] or found
