"""What a case says of the conversation after its input: further turns, a simulated user, and tools' results."""

from typing import Annotated, Any

from pydantic import Field, JsonValue, PositiveInt

from casewright.base.omissions import Unread
from casewright.base.text import one_line
from casewright.checks.kinds import AnyCheck
from casewright.files.formats.documents import as_text
from casewright.files.formats.models import Model

DIALOGUE_FIELDS = ("turns", "user", "tool_results")
FORMAT_KEY = "caseFormat"
"""A stored case has this key when those three are ours. Without it they hold a user's own data."""
WRITTEN_AS = {
    "turns": "turns: [{user: TEXT}]",
    "user": "user: {goal: TEXT}",
    "tool_results": "tool_results: [{name: TOOL, result: VALUE}]",
}

Said = Annotated[str, Field(pattern=r"\S")]


class ScriptedTurn(Model):
    user: Said
    checks: tuple[AnyCheck, ...] = ()
    """On the answer to this turn."""


class SimulatedUser(Model):
    goal: Said
    persona: str = ""
    max_turns: PositiveInt = 10
    """How often the user speaks at most, counting the input and the scripted turns."""


class RecordedResult(Model):
    name: Said
    input: JsonValue = None
    """Without one, it answers any call of the tool."""
    result: JsonValue
    failed: bool = False
    description: str = ""
    parameters: dict[str, JsonValue] | None = None
    """A JSON Schema. Without one, the model is told of the arguments that the recorded calls have."""


class Dialogue(Model):
    turns: tuple[ScriptedTurn, ...] = ()
    user: SimulatedUser | None = None
    tool_results: tuple[RecordedResult, ...] = ()

    @property
    def asked(self) -> "Dialogue":
        """All of it that can change what a target says."""
        return self.replace(turns=tuple(turn.replace(checks=()) for turn in self.turns))


def dialogue_in(given: Any) -> dict[str, Any]:
    """The keys of a user's record that are meant as ours. A `user` that holds a name, say, is not."""
    shapes: dict[str, type[Model]] = {"turns": ScriptedTurn, "user": SimulatedUser, "tool_results": RecordedResult}

    def is_ours(value: Any, shape: type[Model]) -> bool:
        items = value if isinstance(value, list | tuple) else [value]
        return any(isinstance(one, dict) and one.keys() & shape.model_fields.keys() for one in items)

    record = given if isinstance(given, dict) else {}
    return {key: record[key] for key, shape in shapes.items() if key in record and is_ours(record[key], shape)}


def unread_dialogue(given: Any) -> list[Unread]:
    """The rest of those keys. One that holds a list or an object may be a slip, so it comes with the right form."""
    record, ours = given if isinstance(given, dict) else {}, dialogue_in(given)
    return [
        Unread(key, form if isinstance(record[key], list | dict) else None)
        for key, form in WRITTEN_AS.items()
        if record.get(key) and key not in ours
    ]


def described(dialogue: Dialogue) -> dict[str, str]:
    """For people, by a short label."""
    said = {f"turn {number}": turn.user for number, turn in enumerate(dialogue.turns, 1)}
    if user := dialogue.user:
        said |= {"goal": user.goal, "persona": user.persona}
    results = (
        f"{one.name} {as_text(one.input or {})} → {one_line(as_text(one.result), 100)}" for one in dialogue.tool_results
    )
    return {label: text for label, text in (said | {"results": "\n".join(results)}).items() if text}
