"""The loop of an unattended tuning, of a prompt or of a judge: a model proposes an edit, which is refused or gated."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from casewright.calls.caller import ask_once
from casewright.calls.options import CallOptions
from casewright.files.formats.documents import embedded_json
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import read_text, write_atomic
from casewright.targets.protocol import Request

Row_co = TypeVar("Row_co", covariant=True)


@dataclass(frozen=True)
class PromptEdit:
    hypothesis: str
    text: str
    """The whole new prompt. It is empty when the answer was not in the form that was asked for."""


@dataclass(frozen=True)
class PendingAnswer:
    """A rewriter's answer stays on disk until its round is recorded, so the next tuning finishes one that broke off."""

    path: Path
    heading: str = ""
    """Names what the answer was for. One that was saved under another heading is dropped."""

    def load(self) -> str | None:
        if self.path.exists() and (saved := read_text(self.path)).startswith(self.heading):
            return saved.removeprefix(self.heading)
        self.drop()
        return None

    def save(self, answer: str) -> None:
        write_atomic(self.path, self.heading + answer)

    def drop(self) -> None:
        self.path.unlink(missing_ok=True)


class Tunable(Protocol[Row_co]):
    """What is being tuned. `refuse` and `gate` each record a round, and give it."""

    @property
    def pending(self) -> PendingAnswer: ...

    def is_finished(self) -> bool: ...

    def propose(self) -> str | Row_co:
        """The rewriter's answer, or the recorded round if it has no edit to offer."""

    def tidied(self, text: str) -> str:
        """In the form in which it would be used."""

    def fault(self, text: str) -> str | None:
        """Why it cannot be measured, in words that a rewriter may see."""

    def refuse(self, edit: PromptEdit, reason: str) -> Row_co: ...

    def gate(self, edit: PromptEdit) -> Row_co: ...


def run_rounds(tuned: Tunable[Row_co], count: int) -> Iterator[Row_co]:
    """A spent budget or an interruption raises, and the next call resumes that round with the same edit."""
    for _ in range(count):
        saved = tuned.pending.load()
        if tuned.is_finished():
            return
        answer = tuned.propose() if saved is None else saved
        if not isinstance(answer, str):
            yield answer
            continue
        tuned.pending.save(answer)
        edit = read_edit(answer, tuned)
        row = tuned.refuse(edit, fault) if (fault := tuned.fault(edit.text)) else tuned.gate(edit)
        tuned.pending.drop()
        yield row


def ask_rewriter(project: ProjectFolder, model: str, request: Request, call_options: CallOptions) -> str:
    """An answer that was cut short counts as none, since it could hold half a prompt."""
    reply = ask_once(project, model, request, call_options.budget)
    return "" if reply.truncated else reply.output


def read_edit(answer: str, tuned: Tunable[object]) -> PromptEdit:
    if tagged := re.search(r"<hypothesis>(.*?)</hypothesis>.*?<prompt>(.*)</prompt>", answer, re.DOTALL):
        found = [tagged.groups()]
    else:
        found = [
            (one.get("hypothesis"), one.get("prompt")) for _, one in embedded_json(answer) if isinstance(one, dict)
        ]
    for hypothesis, prompt in found:
        if isinstance(hypothesis, str) and isinstance(prompt, str) and hypothesis.strip() and prompt.strip():
            return PromptEdit(hypothesis.strip(), tuned.tidied(prompt.strip()))
    return PromptEdit("(none)", "")
