"""What a parser finds in a transcript. It passes on plain data, since a history can run to gigabytes."""

from typing import Any


class TranscriptListener:
    """Ignores every event that a subclass does not take."""

    def said(self, content: Any) -> None:
        """The content of a message in the user's role, whether or not a person typed it."""

    def typed(self, text: str) -> None:
        """A person's prompt. Its message comes through `said`."""

    def branched(self, parent: str) -> None:
        """The next prompt follows that record. A second prompt after it means that the user went back."""

    def commanded(self, text: str) -> None:
        """A slash command, with its arguments."""

    def command_was_local(self) -> None:
        """The last command, such as /clear, was never put to the model."""

    def invoked(self, skill: str) -> None:
        """The person named a skill as a command."""

    def injected(self) -> None:
        """The program gave the model text of its own."""

    def compacted(self) -> None:
        """The conversation so far was replaced by a summary."""

    def interrupted(self) -> None:
        """The person stopped the agent."""

    def answered(self, key: object, blocks: list[dict[str, Any]]) -> None:
        """Some of Anthropic's blocks. Those with the same key are one answer."""

    def produced(self, item: dict[str, Any]) -> None:
        """An item of OpenAI's Responses API, or any other message."""

    def returned(self, blocks: list[dict[str, Any]], is_denied: bool) -> None:
        """Tools' results as Anthropic's blocks, with whatever was said beside them."""

    def overheard(self, record: dict[str, Any]) -> None:
        """A record of a sub-agent's own conversation."""

    def delegated(self, call: str, agent: str) -> None:
        """The call of that id was answered by the sub-agent of that id."""

    def used(self, key: object, counts: Any) -> None:
        """One response's tokens. They replace any that came with the same key."""

    def failed(self, error: str | None) -> None:
        """The provider's error."""


class TranscriptParser:
    def __init__(self, listener: TranscriptListener) -> None:
        self._to = listener
        self.session: Any = None
        self.started: Any = None
        self.project = ""
        self.is_subagent = False
        self.total_counts: Any = None
        """The session's tokens, where the agent adds them up itself."""
        self.unknown = 0
        """Records of a kind that we do not know."""

    @staticmethod
    def claims(record: dict[str, Any]) -> bool:
        """Whether a record shows that it is of this format."""
        raise NotImplementedError

    def read(self, record: dict[str, Any]) -> None:
        """Raises the usual errors of a lookup for a record of another shape."""
        raise NotImplementedError

    def facts(self) -> dict[str, Any]:
        """About the session, such as its model."""
        raise NotImplementedError
