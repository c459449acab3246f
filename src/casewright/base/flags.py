"""What a face needs to know about an argument besides its type."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

MAX_TRIES = 10_000
"""The most that any `--trials` takes."""


@dataclass(frozen=True)
class Flag:
    """Goes in `Annotated`, on a parameter of an operation or on a field of a group of them."""

    help: str = ""
    metavar: str = ""
    _: KW_ONLY
    names: str = ""
    """Its spellings on the command line, where they are not its own name: `-o --out`, or `--agent/--ask`."""
    least: float | None = None
    most: float | None = None
    choices: Sequence[str] = ()
    commas: bool = False
    """A list that may also be typed as `A,B`."""
    is_long: bool = False
    """A text of many lines, for which a form has an editor."""
    is_path: bool = False
    """A text that a form completes as a path, though its metavar is no FILE or DIR."""
    label: str = ""
    """Its field's name in a form, where its own would not say what it is."""
    offers: str = ""
    """Which of the project's names complete it: a kind that `operations.offers` knows."""
