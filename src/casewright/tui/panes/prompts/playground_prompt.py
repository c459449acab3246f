"""What the playground has open: a prompt, its stored edit, and the flags that it is tried with."""

from dataclasses import dataclass
from typing import Any

from casewright.dataset.case import Case
from casewright.dataset.samples.filters import Filters, parse_query
from casewright.mutation.playground.edits import StoredEdit
from casewright.mutation.playground.playground import Playground
from casewright.operations.catalog import operation_of
from casewright.operations.context import Context
from casewright.operations.prompts.playground import playground_at, preview
from casewright.operations.spending import Limits
from casewright.tui.dialogs.form import whole_number
from casewright.tui.panes.prompts.files import flags_for

USUAL_MAX_CALLS = 200


@dataclass
class OpenPrompt:
    path: str
    stored: StoredEdit
    usual: dict[str, Any]
    """The flags that the prompt was last measured or run with."""
    is_trusted: bool = False
    """A skill's programs may run. That is never stored, since a project's files could then grant it."""

    @classmethod
    def of(cls, here: Context, path: str) -> "OpenPrompt":
        name = cls._playground(here, path, {}).name
        known = set(operation_of(preview).parameters) - {"trust"}
        usual = {flag: value for flag, value in flags_for(here.project, name).items() if flag in known and value}
        return cls(path, StoredEdit(here.project, name), usual)

    @property
    def flags(self) -> dict[str, Any]:
        chosen, flags = self.stored.edit.settings, self.usual | ({"trust": True} if self.is_trusted else {})
        if query := chosen.get("filter", "").strip():
            unnamed = vars(Filters())
            flags = {name: value for name, value in flags.items() if name not in unnamed}
            flags |= {name: value for name, value in vars(parse_query(query)).items() if value != unnamed[name]}
        return flags | {name: chosen[name] for name in ("target", "judge") if chosen.get(name)}

    @property
    def limits(self) -> Limits:
        """Of one run of the pinned cases, or one conversation."""
        most = whole_number(self.stored.edit.settings.get("max calls", ""), "most calls", 1)
        return Limits(max_calls=most or USUAL_MAX_CALLS)

    def playground(self, here: Context) -> Playground:
        return self._playground(here, self.path, self.flags)

    def read(self, here: Context) -> tuple[Playground, list[Case]]:
        """Afresh, with the pinned cases, since the files may have changed."""
        playground = self.playground(here)
        return playground, playground.pinned(self.stored.edit.pins)

    @staticmethod
    def _playground(here: Context, path: str, flags: dict[str, Any]) -> Playground:
        _, given = operation_of(preview).read(here, {"prompt": path, **flags})
        return playground_at(here, path, given["options"], given["filters"])
