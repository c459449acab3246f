"""The reply cache: what a target or a judge answered to a request in this project, on a trial of that number."""

import hashlib
import json
import time
from pathlib import Path

from casewright.base.secrets import holds_secret
from casewright.conversations.conversation import Conversation, Media, Message
from casewright.files.cache import FAULTS, drop_cache, is_damage, open_cache
from casewright.files.formats.documents import digest
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import checksum
from casewright.runs.arms import Arm
from casewright.runs.provenance.code_hashes import code_of
from casewright.runs.records import Header
from casewright.targets.models.settings import ModelSettings
from casewright.targets.protocol import Request, TargetSettings

SCHEMA = "CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, latency REAL, reply BLOB)"
# A commit costs as much as a quick call. Replies that a kill keeps out of the cache are still in their run.
SECONDS_BETWEEN_COMMITS = 0.05
READING = 2
"""Raise it when more comes to be read from the same response, since the cache holds only what was read."""


def may_reuse(header: Header) -> bool:
    """An arm that is set against others is measured when they are, or a change in the target would pass for a gain."""
    return not (header.no_cache or header.experiment or header.origin.suite)


def _ties(message: Message) -> list[object]:
    result = [{"result of": message.tool_call_id, "failed": message.failed}] if message.role == "tool" else []
    return [*(call.to_json() for call in message.tool_calls), *result]


class ReplyCache:
    def __init__(self, arm: Arm, settings: TargetSettings, root: Path) -> None:
        self._folder = root / (arm.folder or "")
        self._is_program = not isinstance(settings, ModelSettings)
        arm = arm.as_stored()
        if "tools" in arm.settings:  # What the tools are, and what they answer, is in the request.
            own = {key: value for key, value in arm.settings.items() if key not in ("tools", "max_steps")}
            arm = arm.replace(settings=own, files={})
        # So is the prompt.
        self._target = digest([arm.replace(prompt=None).fingerprint, arm.folder, code_of(ProjectFolder(root), arm)])
        self._name = f"replies/{digest(str(root))}"
        self._database = open_cache(self._name, SCHEMA)
        self._waiting: dict[bytes, tuple[bytes, float]] = {}
        self._committed_at = 0.0

    def key(self, request: Request) -> bytes:
        messages = [[one.role, *map(self._part, one.parts), *_ties(one)] for one in request.messages]
        seen_by_program = request.to_json() if self._is_program else None
        tools = [tool.to_json() for tool in request.tools]
        return hashlib.sha256(
            json.dumps([READING, self._target, messages, seen_by_program, request.trial, *tools]).encode()
        ).digest()

    def _part(self, part: str | Media) -> object:
        if isinstance(part, str):
            return part
        content = checksum(self._folder / part.location) if part.is_local else None
        return [part.kind, part.location, part.mime_type, content]

    def get(self, key: bytes) -> tuple[Conversation, float] | None:
        """The reply, and how long it first took."""
        try:
            if not self._database.in_transaction:  # One lock for all the reads until the next commit.
                self._database.execute("BEGIN")
            query = "SELECT reply, latency FROM replies WHERE key = ?"
            if row := self._waiting.get(key) or self._database.execute(query, [key]).fetchone():
                return Conversation.model_validate_json(row[0]), float(row[1])
        except FAULTS as error:
            self._heal(error)
        return None

    def put(self, key: bytes, reply: Conversation, latency: float) -> None:
        if holds_secret(line := reply.to_line()):  # It may not be stored, and a check must not be given less.
            return
        self._waiting[key] = line, latency
        if time.monotonic() - self._committed_at > SECONDS_BETWEEN_COMMITS:
            self._commit()

    def _commit(self) -> None:
        rows = [(key, latency, reply) for key, (reply, latency) in self._waiting.items()]
        for _ in range(2):
            try:
                with self._database:
                    self._database.rollback()  # A reader cannot become the writer once another process has written.
                    self._database.executemany("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", rows)
            except FAULTS as error:
                if self._heal(error):
                    continue
            break
        self._waiting, self._committed_at = {}, time.monotonic()

    def _heal(self, error: Exception) -> bool:
        if is_damaged := is_damage(error):
            self._database.close()
            drop_cache(self._name)
            self._database = open_cache(self._name, SCHEMA)
        return is_damaged

    def close(self) -> None:
        if self._waiting:
            self._commit()
        self._database.close()
