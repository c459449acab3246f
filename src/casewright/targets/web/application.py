"""Any endpoint that answers with JSON, text or a stream of events, as a target."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, NonNegativeFloat, NonNegativeInt

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.checks.extractors import path_steps
from casewright.checks.json_values import valid_path
from casewright.conversations.conversation import Conversation, Message
from casewright.conversations.inputs import media_of
from casewright.files.formats.documents import as_text, json_line
from casewright.targets.error_replies import raise_if_error
from casewright.targets.keys import Headers, Keys, WebAddress
from casewright.targets.prompts import placeholders
from casewright.targets.protocol import CrashError, Reported, Request, Target, TargetSettings
from casewright.targets.replies import reply_from
from casewright.targets.tracing.endpoints import EndpointTracing
from casewright.targets.web.history import remembering, sent_back, session_in, ui_messages
from casewright.targets.web.responses import known_reply, with_given
from casewright.targets.web.streams.pieces import UnknownStreamError, at
from casewright.targets.web.templates import filled_body, filled_header, filled_url

if TYPE_CHECKING:
    from casewright.targets.web.connection import AppConnection
    from casewright.targets.web.streams.stream import Stream

PATHS = ("reply", "steps", "tool_calls", "passages", "usage", "metrics", "session")
ResponsePath = Annotated[str, AfterValidator(valid_path)]


def _has_one_host(url: str) -> str:
    if "{" in urlsplit(url).netloc:
        raise ValueError("may have placeholders only after its host, since a case must not choose where keys go")
    return url


class HttpSettings(TargetSettings):
    OPERATIONAL: ClassVar[tuple[str, ...]] = (*TargetSettings.OPERATIONAL, "span_wait")

    kind: Literal["http"]
    url: Annotated[WebAddress, AfterValidator(_has_one_host)]
    method: Literal["POST", "PUT", "PATCH", "GET"] = "POST"
    headers: Headers = Field(default_factory=dict)
    body: dict[str, JsonValue] | list[JsonValue] | Literal["{{messages}}"] | None = None
    """What a command would read, unless given."""
    reply: ResponsePath | None = None
    steps: ResponsePath | None = None
    tool_calls: ResponsePath | None = None
    passages: ResponsePath | None = None
    usage: ResponsePath | None = None
    metrics: ResponsePath | None = None
    session: ResponsePath | None = None
    """For an application that chooses the session's id itself."""
    event: str | None = None
    """The kind of a stream's events in which `reply` is looked for."""
    done: str | None = None
    """The event without which a stream has broken off."""
    cumulative: bool | None = None
    """Whether each event holds all the text so far. It is needed where the pieces could be read either way."""
    otlp_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """Where the application sends its spans."""
    span_wait: NonNegativeFloat = 10
    retries: NonNegativeInt = 4

    def open(self, folder: Path) -> Target:
        return HttpTarget(self)

    def sends(self, *names: str) -> bool:
        """Whether any of these placeholders is part of a request. The default body has them all."""
        if self.body is None and self.method != "GET":
            return True
        names += ("ui_messages",) * ("messages" in names)
        templates = [self.url, *self.headers.values(), as_text(self.body)]
        return any(name in placeholders(template) for template in templates for name in names)

    def setting_needed_for(self, part: Reported) -> str | None:
        if not self.reply or self.otlp_port or getattr(self, part) or (part == "tool_calls" and self.steps):
            return None
        return f"Set the target's `{part}` to their path in its response, or leave the case out with --exclude."

    def __str__(self) -> str:
        return f"{self.method} {self.url}"


class HttpTarget(Target):
    def __init__(self, settings: HttpSettings) -> None:
        self._settings, self._keys = settings, Keys()
        self._headers = self._keys.filled(settings.headers)  # First, so that a `$NAME` in a case stays text.
        self._connection: AppConnection | None = None
        self._paths = {name: path for name in PATHS if (path := getattr(settings, name))}
        self._tracing = EndpointTracing(settings.otlp_port, settings.span_wait)
        self._has_answered = False

    def admit(self, request: Request) -> None:
        if self._settings.body is not None and (media := media_of(request.input)):
            cause = f"has a media part ({media[0].kind}), which the body of an http target cannot take"
            raise UsageError(cause, place=request.case, remedy="Leave the case out with --exclude.")
        self._filled(request)

    def _filled(self, request: Request) -> tuple[str, dict[str, str], bytes | None]:
        settings, place = self._settings, f"the http target, for the case {request.case}"
        session = session_in(request.messages) if settings.session else request.session
        request = replace(request, messages=sent_back(request.messages))
        facts = request.for_program() | {"session": session}
        latest = next((one.text for one in reversed(request.messages) if one.role == "user"), "")
        values = {"ui_messages": ui_messages(request.messages), **request.vars, **facts, "input": latest}
        values |= {f"vars.{name}": value for name, value in request.vars.items() if name in facts}
        headers = {name: filled_header(text, values, place) for name, text in self._headers.items()}
        body = facts if settings.body is None else filled_body(settings.body, values, place)
        has_body = settings.body is not None or settings.method != "GET"
        return filled_url(settings.url, values, place), headers, json_line(body) if has_body else None

    async def call(self, request: Request) -> Conversation:
        return await self._tracing.call(partial(self._send, request), request.messages)

    async def _send(self, request: Request, context: dict[str, str]) -> Conversation:
        from casewright.targets.models.endpoint import Outgoing, parsed  # aiohttp is slow to import.
        from casewright.targets.web.connection import AppConnection
        from casewright.targets.web.streams.stream import Stream

        settings = self._settings
        if self._connection is None:
            self._connection = AppConnection(settings.url, self._keys, settings.timeout, settings.retries)
        url, headers, body = self._filled(request)
        headers |= {name: value for name, value in context.items() if name not in map(str.lower, headers)}
        stream = Stream(self._paths, settings.event, settings.done, self._keys.masked, cumulative=settings.cumulative)
        outgoing = Outgoing(settings.method, url, headers, body, is_encoded=True, listener=stream)
        (text, content_type), latency = await self._connection.send(outgoing)
        sent = request.messages
        reply = self._streamed(stream, sent) if stream.close() else self._reply(parsed(text), text, content_type, sent)
        self._has_answered = True
        return reply.replace(latency=latency)

    def _streamed(self, stream: "Stream", sent: Sequence[Message]) -> Conversation:
        try:
            responses, values, unread = stream.result()
        except UnknownStreamError as error:
            if self._has_answered:
                raise CrashError(f"{error}. {error.remedy}") from None
            raise UsageError(str(error), place=self._settings.url, remedy=error.remedy) from None
        known = known_reply(responses, sent, unread)
        if known and self._settings.reply:  # As with JSON, only the paths then vouch for what it did.
            known = known.replace(reported=())
        reply = _completed(known, values, sent).replace(first_token=stream.first_token)
        if reply.steps:
            return reply.replace(steps=(reply.steps[0].replace(first_token=stream.first_token), *reply.steps[1:]))
        return reply

    def _reply(self, answer: Any, text: str, content_type: str, sent: Sequence[Message]) -> Conversation:
        path, is_json = self._settings.reply, answer is not text
        may_be_page = is_json or content_type == "text/plain"
        raise_if_error(answer, path_steps(path) if path else (), may_be_page=may_be_page, masked=self._keys.masked)
        if answer is None:
            raise CrashError("its response is null")
        if not is_json and content_type.endswith(("/json", "+json")):
            raise CrashError(
                f"its response is not the JSON that it is said to be: {one_line(self._keys.masked(text), 200)}"
            )
        values = {name: at(answer, where) for name, where in self._paths.items() if name != "reply"}
        if path:
            if (output := at(answer, path)) is None:
                raise CrashError(f"its response has no {path}: {one_line(self._keys.masked(text), 200)}")
            return _completed(None, values | {"output": output}, sent)
        if known := known_reply([answer], sent):
            return _completed(known, values, sent)
        if isinstance(answer, dict) and answer.get("output") is not None:
            return _completed(None, answer | {"session": None} | values, sent)
        return _completed(None, values | {"output": answer if isinstance(answer, str) else text}, sent)

    async def close(self) -> None:
        await self._tracing.close()
        if self._connection:
            await self._connection.close()


def _completed(known: Conversation | None, values: dict[str, Any], sent: Sequence[Message]) -> Conversation:
    """With what the target's paths led to."""
    reply = (
        with_given(known, reply_from({"output": known.output} | values, sent)) if known else reply_from(values, sent)
    )
    return remembering(reply, values.get("session"), is_in_a_dialect=known is not None)
