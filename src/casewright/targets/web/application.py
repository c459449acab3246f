"""Any JSON endpoint, as a target."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, NonNegativeInt

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.checks.extractors import path_steps, value_at
from casewright.checks.json_values import valid_path
from casewright.conversations.conversation import Conversation
from casewright.conversations.inputs import media_of
from casewright.files.formats.documents import as_text, json_line
from casewright.targets.error_replies import raise_if_error
from casewright.targets.keys import Headers, Keys, WebAddress
from casewright.targets.prompts import placeholders
from casewright.targets.protocol import CrashError, Reported, Request, Target, TargetSettings
from casewright.targets.replies import reply_from
from casewright.targets.web.templates import filled_body, filled_header, filled_url

if TYPE_CHECKING:
    from casewright.targets.web.connection import AppConnection

EXTRAS = ("steps", "tool_calls", "passages", "usage")
ResponsePath = Annotated[str, AfterValidator(valid_path)]


def _has_one_host(url: str) -> str:
    if "{" in urlsplit(url).netloc:
        raise ValueError("may have placeholders only after its host, since a case must not choose where keys go")
    return url


class HttpSettings(TargetSettings):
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
    session: ResponsePath | None = None
    """For an application that chooses the session's id itself."""
    retries: NonNegativeInt = 4

    def open(self, folder: Path) -> Target:
        return HttpTarget(self)

    def sends(self, *names: str) -> bool:
        """Whether any of these placeholders is part of a request. The default body has them all."""
        if self.body is None and self.method != "GET":
            return True
        templates = [self.url, *self.headers.values(), as_text(self.body)]
        return any(name in placeholders(template) for template in templates for name in names)

    def setting_needed_for(self, part: Reported) -> str | None:
        if not self.reply or getattr(self, part) or (part == "tool_calls" and self.steps):
            return None
        return f"Set the target's `{part}` to their path in its response, or leave the case out with --exclude."

    def __str__(self) -> str:
        return f"{self.method} {self.url}"


class HttpTarget(Target):
    def __init__(self, settings: HttpSettings) -> None:
        self._settings, self._keys = settings, Keys()
        self._headers = self._keys.filled(settings.headers)  # First, so that a `$NAME` in a case stays text.
        self._connection: AppConnection | None = None

    def admit(self, request: Request) -> None:
        if self._settings.body is not None and (media := media_of(request.input)):
            cause = f"has a media part ({media[0].kind}), which the body of an http target cannot take"
            raise UsageError(cause, place=request.case, remedy="Leave the case out with --exclude.")
        self._filled(request)

    def _session(self, request: Request) -> Any:
        """One that the application chose is stored with its message, and so outlasts a resume."""
        if not self._settings.session:
            return request.session
        return next((one.native for one in reversed(request.messages) if one.native is not None), None)

    def _filled(self, request: Request) -> tuple[str, dict[str, str], bytes | None]:
        settings, place = self._settings, f"the http target, for the case {request.case}"
        facts = request.for_program() | {"session": self._session(request)}
        latest = next((one.text for one in reversed(request.messages) if one.role == "user"), "")
        values = {**request.vars, **facts, "input": latest}
        headers = {name: filled_header(text, values, place) for name, text in self._headers.items()}
        body = facts if settings.body is None else filled_body(settings.body, values, place)
        has_body = settings.body is not None or settings.method != "GET"
        return filled_url(settings.url, values, place), headers, json_line(body) if has_body else None

    async def call(self, request: Request) -> Conversation:
        from casewright.targets.models.endpoint import Outgoing, parsed  # aiohttp is slow to import.
        from casewright.targets.web.connection import AppConnection

        settings = self._settings
        if self._connection is None:
            self._connection = AppConnection(settings.url, self._keys, settings.timeout, settings.retries)
        outgoing = Outgoing(settings.method, *self._filled(request), is_encoded=True)
        (text, content_type), latency = await self._connection.send(outgoing)
        return self._reply(parsed(text), text, content_type).replace(latency=latency)

    def _reply(self, answer: Any, text: str, content_type: str) -> Conversation:
        path, is_json = self._settings.reply, answer is not text
        may_be_page = is_json or content_type == "text/plain"
        raise_if_error(answer, path_steps(path) if path else (), may_be_page=may_be_page, masked=self._keys.masked)
        if answer is None:
            raise CrashError("its response is null")
        if not is_json and content_type.endswith(("/json", "+json")):
            raise CrashError(
                f"its response is not the JSON that it is said to be: {one_line(self._keys.masked(text), 200)}"
            )
        if path:
            if (output := _at(answer, path)) is None:
                raise CrashError(f"its response has no {path}: {one_line(self._keys.masked(text), 200)}")
            whole = {"output": output}
        elif isinstance(answer, dict) and answer.get("output") is not None:
            whole = answer
        else:
            whole = {"output": answer if isinstance(answer, str) else text}
        extras = {name: _at(answer, path) for name in EXTRAS if (path := getattr(self._settings, name))}
        reply = reply_from(whole | extras)
        session = _at(answer, self._settings.session) if self._settings.session else None
        if reply.steps:
            return reply.replace(steps=(*reply.steps[:-1], reply.steps[-1].replace(native=session)))
        return reply.replace(native=session)

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()


def _at(answer: Any, path: str) -> Any:
    with suppress(LookupError):
        return value_at(answer, path_steps(path))
    return None
