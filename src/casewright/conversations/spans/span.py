"""A span: one recorded piece of work, in the one form that every format is read into."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from pydantic import Field, ValidationError

from casewright.conversations.conversation import Message, RetrievedPassage, Usage
from casewright.files.formats.models import Record, problems

MAX_PLACES_KEPT = 10
SESSIONS = ("session_id", "sessionId", "conversation_id", "conversationId", "thread_id", "threadId")

SpanKind = Literal["model", "tool", "other", "turn", "whole", "log"]


class Span(Record):
    kind: SpanKind
    """A `whole` one is a conversation by itself, and a `turn` one message of a session. The rest join by trace.

    A `log` holds messages of its parent that were sent apart from it.
    """
    format: str
    file: str | None = None
    hash: str = ""
    """Of what was read, so that it is stored once."""
    trace: str = ""
    id: str = ""
    parent: str | None = None
    session: str | None = None
    agent: str | None = None
    """The agent whose span it is, or in whose work it lies, where it says so itself."""
    start: float = 0
    end: float = 0
    """Seconds since 1970, or 0."""
    asked: tuple[Message, ...] = ()
    answered: tuple[Message, ...] = ()
    """A tool's span is asked one call, and answers with its result."""
    passages: tuple[RetrievedPassage, ...] = ()
    """What a retriever's span found."""
    tools: tuple[dict[str, Any], ...] = ()
    usage: Usage | None = None
    cost: float | None = None
    error: str | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)
    scores: dict[str, Any] = Field(default_factory=dict)
    """Those that the format has a place for, by name."""
    score: float | None = None
    case: str | None = None
    trial: int | None = None

    @property
    def messages(self) -> tuple[Message, ...]:
        return self.asked + self.answered

    @property
    def latency(self) -> float | None:
        return round(self.end - self.start, 6) if 0 < self.start <= self.end else None


class Skips:
    """What was passed over, by reason, with the first few places of each."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.places: dict[str, list[str]] = defaultdict(list)

    def add(self, place: str, why: str) -> None:
        self.counts[why] += 1
        if len(self.places[why]) < MAX_PLACES_KEPT and place not in self.places[why]:
            self.places[why].append(place)

    @contextmanager
    def if_unreadable(self, place: str) -> Iterator[None]:
        """Around reading what another program wrote, which may have any shape."""
        try:
            yield
        except ValidationError as error:
            self.add(place, problems(error)[0])
        except ValueError as error:
            self.add(place, str(error))
        except (LookupError, TypeError, AttributeError, ArithmeticError):
            self.add(place, "a field is missing, or is not what its format says")
        except RecursionError:
            self.add(place, "it is nested too deeply")

    def lines(self) -> Iterator[str]:
        for why, count in self.counts.most_common():
            rest = count - len(self.places[why])
            yield f"{', '.join(self.places[why])}{f' and {rest:,} more' if rest else ''}: {why}"

    def to_json(self) -> list[dict[str, Any]]:
        return [{"why": why, "count": count, "places": self.places[why]} for why, count in self.counts.most_common()]
