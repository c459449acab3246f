"""Asking a person at a terminal about drafts of any kind, with one key for each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from casewright.base.errors import CasewrightError, UsageError, explain
from casewright.files.formats.documents import parse_yaml
from casewright.operations.answers import Passage, strong
from casewright.operations.context import Context

KEYS = {"a": "accept", "e": "edit", "x": "reject", "s": "skip", "q": "quit"}
SAID = {"accept": "Accepted.", "edit": "Accepted as edited.", "reject": "Rejected.", "skip": "Left for later."}


@dataclass(frozen=True)
class Decision:
    shown: Iterable[Passage]
    editable: Mapping[str, Any]
    accept: Callable[[Mapping[str, Any]], object]
    """Takes the fields as they were edited, or none."""
    reject: Callable[[], object]


def ask_about(here: Context, decisions: Sequence[Decision]) -> None:
    """Each is saved as it is made. With nobody to ask, none is."""
    for number, decision in enumerate(decisions if here.is_interactive and not here.as_json else (), 1):
        here.show(["", strong(f"Draft {number:,} of {len(decisions):,}"), *decision.shown, ""])
        if not (choice := _decide(here, decision)):
            return
        here.show([SAID[choice]])


def _decide(here: Context, decision: Decision) -> str | None:
    """An edit that is refused opens again as it was typed."""
    from casewright.files.formats.yaml import dump

    text = dump(dict(decision.editable))
    while (choice := here.choose(KEYS)) not in (None, "quit"):
        try:
            if choice == "edit":
                if (saved := here.edit(text, ".yaml")) is None:
                    continue
                if not isinstance(edits := parse_yaml(text := saved, "the draft", literal=True), dict):
                    raise UsageError("the draft holds no fields", remedy="Edit it again.")
                decision.accept(edits)
            elif choice == "accept":
                decision.accept({})
            elif choice == "reject":
                decision.reject()
        except CasewrightError as error:
            here.tell(explain(error))
        else:
            return choice
    return None
