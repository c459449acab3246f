"""What the chat APIs have in common. A subclass writes one API's requests, and names the dialect of its responses."""

from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import urlsplit

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.conversations.conversation import Conversation, Media, Message, Usage
from casewright.conversations.dialects.dialect import ResponseDialect
from casewright.conversations.usage import read_usage
from casewright.files.formats.documents import as_text, json_line
from casewright.targets.keys import Keys
from casewright.targets.models import ollama
from casewright.targets.models.attachments import Attachment
from casewright.targets.models.listings import PriceListing, listing_of
from casewright.targets.models.settings import ModelSettings
from casewright.targets.models.tool_aliases import ToolAliases
from casewright.targets.models.tool_calls import give_ids, with_hosted
from casewright.targets.protocol import Request, Target, VoidError
from casewright.targets.replies import ended, with_thoughts_apart

if TYPE_CHECKING:
    from casewright.targets.models.endpoint import Endpoint
    from casewright.targets.models.streaming import StreamingEndpoint

Send = Callable[[bytes], Awaitable[tuple[Any, float]]]


class ModelTarget(Target):
    DIALECT: ClassVar[ResponseDialect]
    OWN_URL: ClassVar[str]
    OWN_KEY_VARIABLE: ClassVar[str]
    TAKES: ClassVar[str]
    """The media that the API takes, in words."""
    TEXT_TYPE: ClassVar[str] = "text"
    ID_KEY: ClassVar[str] = "id"
    IDS_MAY_RECUR: ClassVar[bool] = False
    """Whether a call may have the id of one in an earlier message."""
    ASKS_FOR_A_STREAM: ClassVar[Mapping[str, Any]] = {"stream": True}

    def __init__(self, settings: ModelSettings, folder: Path) -> None:
        self._folder = folder
        self._endpoint: Endpoint | None = None
        self._streaming: StreamingEndpoint | None = None
        self._can_stream = True
        self._keys = Keys()
        address = urlsplit(settings.base_url or self.OWN_URL)
        self._url = address._replace(path=self.path(address.path.rstrip("/"))).geturl()
        self.host = address.hostname or ""
        # The provider's usual variable is never sent to anyone else.
        if not settings.api_key_env and self.host == urlsplit(self.OWN_URL).hostname:
            settings = settings.replace(api_key_env=self.OWN_KEY_VARIABLE)
        if settings.params.get("stream"):
            raise UsageError("params asks for a stream, and answers are read whole", remedy="Remove `stream`.")
        self.settings = settings
        self._headers = self.headers(self._keys.read(settings.api_key_env) if settings.api_key_env else None)
        self._headers |= self._keys.filled(settings.headers)

    def path(self, base: str) -> str:
        raise NotImplementedError

    def headers(self, key: str | None) -> dict[str, str]:
        raise NotImplementedError

    def takes(self, attachment: Attachment) -> bool:
        raise NotImplementedError

    def block(self, attachment: Attachment) -> dict[str, Any]:
        raise NotImplementedError

    def body(self, request: Request) -> dict[str, Any]:
        raise NotImplementedError

    async def post(self, send: Send, body: dict[str, Any], sent: bytes) -> tuple[Any, float]:
        """The whole answer to a body, which `sent` encodes, and the seconds that it took."""
        return await send(sent)

    @cached_property
    def _listing(self) -> PriceListing | None:
        return listing_of(self.settings)

    def _usage(self, answer: dict[str, Any], billed: Mapping[str, int]) -> Usage | None:
        usage = read_usage(answer.get("usage"))
        if not (usage and self._listing):
            return usage
        return self._listing.read(answer, usage.replace(details={unit: one for unit, one in billed.items() if one}))

    def _reply(self, answer: dict[str, Any], latency: float) -> Conversation:
        response = self.DIALECT.read(answer)
        reply = with_thoughts_apart(response.reply.replace(usage=self._usage(answer, response.billed), latency=latency))
        reply = ended(with_hosted(reply, response.hosted, response.preamble, response.unread), response.ending)
        if response.is_null and not (reply.tool_calls or reply.refused or reply.truncated):
            raise VoidError("the answer's content is null", reply.usage)
        return reply

    def with_tools(self, tools: list[dict[str, Any]]) -> dict[str, Any]:
        """The parameters, with the trial's tools after any that they have."""
        own = self.settings.params.get("tools")
        return self.settings.params | ({"tools": [*(own if isinstance(own, list) else ()), *tools]} if tools else {})

    def content(self, message: Message) -> str | list[dict[str, Any]]:
        """Plain text where it can be, since some servers take nothing else."""
        if all(isinstance(part, str) for part in message.parts):
            return message.text
        return [
            {"type": self.TEXT_TYPE, "text": part}
            if isinstance(part, str)
            else self.block(Attachment(part, self._folder))
            for part in message.parts
            if not isinstance(part, str) or part.strip()
        ]

    def admit(self, request: Request) -> None:
        for message in request.messages:
            for media in (part for part in message.parts if isinstance(part, Media)):
                if message.role != "user" or not self.takes(Attachment(media, self._folder)):
                    part = f"the {media.kind} {one_line(media.location, 80)}"
                    cause = f"has {part}, which a target of the kind {self.settings.kind} cannot take"
                    remedy = f"It takes, in the user's messages: {self.TAKES}. Convert it, or --exclude the case."
                    raise UsageError(cause, place=request.case, remedy=remedy)

    async def call(self, request: Request) -> Conversation:
        if self._endpoint is None:
            from casewright.targets.models.endpoint import Endpoint  # aiohttp is slow to import.

            self._endpoint = Endpoint(self.settings, self._url, self._headers, self._keys)
        aliases, hear = ToolAliases(request, self.settings.own_tool_names), request.hear
        request = aliases.request(request)
        body = aliases.body(self.body(request))
        sent, streamed = json_line(body), await self._streamed(body, hear) if hear else None
        answer, latency = streamed or await self.post(self._endpoint.post, body, sent)
        if not isinstance(answer, dict):
            return Conversation(output="", refused=True, latency=latency, reported=("calls", "steps"))
        if len(sent) > ollama.SURELY_FITS and ollama.may_cut_prompts(self._url, answer):
            probe = ollama.for_one_token(aliases.body(self.body(ollama.padded(request))))
            counted, _ = await self._endpoint.post(json_line(probe))
            of_padded = read_usage(counted.get("usage")) if isinstance(counted, dict) else None
            ollama.require_whole_prompt(read_usage(answer.get("usage")), of_padded)
        try:
            earlier = () if self.IDS_MAY_RECUR else request.messages
            give_ids(self.DIALECT.calls(answer), self.ID_KEY, [call.id for one in earlier for call in one.tool_calls])
            return aliases.reply(self._reply(answer, latency))
        except (LookupError, TypeError, AttributeError, ValueError):
            shown = one_line(as_text(answer), 120)
            raise VoidError(f"the answer is not in the {self.settings.kind} format: {shown}") from None

    async def _streamed(self, body: dict[str, Any], hear: Callable[[str], None]) -> tuple[Any, float] | None:
        """None if the server does not stream."""
        from casewright.targets.models.streaming import NoStreamError, StreamingEndpoint

        if not self._can_stream:
            return None
        self._streaming = self._streaming or StreamingEndpoint(self.settings, self._url, self._headers, self._keys)
        body = {**body, **self.ASKS_FOR_A_STREAM}
        try:
            return await self.post(partial(self._streaming.follow, hear=hear), body, json_line(body))
        except NoStreamError:
            self._can_stream = False
            return None

    async def close(self) -> None:
        for endpoint in filter(None, (self._endpoint, self._streaming)):
            await endpoint.close()
