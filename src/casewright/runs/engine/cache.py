"""The reply cache: what a target answered to a request, on a trial of that number."""

import hashlib
import json
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from casewright.base.cache import open_cache
from casewright.base.conversation import Conversation, Media, Message
from casewright.base.storage.files import checksum
from casewright.runs.store.arms import Arm
from casewright.targets.models.settings import ModelSettings
from casewright.targets.protocol import Request, TargetSettings

SCHEMA = "CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, latency REAL, reply BLOB)"
# A commit costs as much as a quick call. Replies that a kill keeps out of the cache are still in their run.
SECONDS_BETWEEN_COMMITS = 0.05


def _ties(message: Message) -> list[object]:
    """Nothing for a plain message, whose key is therefore what it has always been."""
    result = [{"result of": message.tool_call_id, "failed": message.failed}] if message.role == "tool" else []
    return [*(call.to_json() for call in message.tool_calls), *result]


class ReplyCache:
    def __init__(self, arm: Arm, settings: TargetSettings, folder: Path) -> None:
        self._folder = folder
        self._is_program = not isinstance(settings, ModelSettings)
        if "tools" in arm.settings:  # What the tools are, and what they answer, is in the request.
            own = {key: value for key, value in arm.settings.items() if key not in ("tools", "max_steps")}
            arm = arm.replace(settings=own, files={})
        # So is the prompt. The same command may be another program in another folder.
        self._target = [arm.replace(prompt=None).fingerprint, str(folder) if self._is_program else None]
        self._database = open_cache("replies-1", SCHEMA)
        self._waiting: dict[bytes, tuple[bytes, float]] = {}
        self._committed_at = 0.0

    def key(self, request: Request) -> bytes:
        messages = [[one.role, *map(self._part, one.parts), *_ties(one)] for one in request.messages]
        seen_by_program = request.to_json() if self._is_program else None
        tools = [tool.to_json() for tool in request.tools]
        return hashlib.sha256(
            json.dumps([self._target, messages, seen_by_program, request.trial, *tools]).encode()
        ).digest()

    def _part(self, part: str | Media) -> object:
        if isinstance(part, str):
            return part
        content = checksum(self._folder / part.location) if part.is_local else None
        return [part.kind, part.location, part.mime_type, content]

    def get(self, key: bytes) -> tuple[Conversation, float] | None:
        """The reply, and how long it first took."""
        with suppress(sqlite3.Error, ValidationError):
            if not self._database.in_transaction:  # One lock for all the reads until the next commit.
                self._database.execute("BEGIN")
            query = "SELECT reply, latency FROM replies WHERE key = ?"
            if row := self._waiting.get(key) or self._database.execute(query, [key]).fetchone():
                return Conversation.model_validate_json(row[0]), row[1]
        return None

    def put(self, key: bytes, reply: Conversation, latency: float) -> None:
        self._waiting[key] = reply.to_line(), latency
        if time.monotonic() - self._committed_at > SECONDS_BETWEEN_COMMITS:
            self._commit()

    def _commit(self) -> None:
        rows = [(key, latency, reply) for key, (reply, latency) in self._waiting.items()]
        with suppress(sqlite3.Error), self._database:
            self._database.rollback()  # A reader cannot become the writer once another process has written.
            self._database.executemany("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", rows)
        self._waiting, self._committed_at = {}, time.monotonic()

    def close(self) -> None:
        if self._waiting:
            self._commit()
        self._database.close()
