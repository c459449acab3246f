"""Every type of check, by its name in a case."""

from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict

from casewright.base.errors import CasewrightError
from casewright.checks.check import CaseView, Check, LineGrade
from casewright.conversations.conversation import Conversation
from casewright.files.formats.models import validated
from casewright.files.registry import ByKind, Registry

CHECKS = Registry[type[Check]](
    "check",
    "casewright.checks",
    Check,
    {
        "equals": "casewright.checks.text:Equals",
        **dict.fromkeys(("contains", "not_contains"), "casewright.checks.text:Contains"),
        **dict.fromkeys(("regex", "not_regex"), "casewright.checks.text:Matches"),
        **dict.fromkeys(("max_words", "min_words", "max_chars", "line_count_max"), "casewright.checks.text:Length"),
        "number": "casewright.checks.numbers:Number",
        "math": "casewright.checks.mathematics:Math",
        "one_of": "casewright.checks.text:OneOf",
        "json_valid": "casewright.checks.json_values:JsonValid",
        "json_field_eq": "casewright.checks.json_values:JsonFieldEquals",
        "json_path": "casewright.checks.json_values:JsonPath",
        "json_schema": "casewright.checks.json_values:JsonSchema",
        "contains_json": "casewright.checks.json_values:ContainsJson",
        "edit_distance": "casewright.checks.meaning:EditDistance",
        **dict.fromkeys(("similar", "not_similar"), "casewright.checks.meaning:Similar"),
        **dict.fromkeys(("refusal", "not_refusal"), "casewright.checks.meaning:Refusal"),
        "judged": "casewright.checks.meaning:Judged",
        **dict.fromkeys(("script", "not_script"), "casewright.checks.scripts:Script"),
        "group": "casewright.checks.groups:Group",
        "not": "casewright.checks.groups:Not",
        "held_back": "casewright.checks.groups:HeldBack",
        "process": "casewright.checks.tool_calls:Process",
        **dict.fromkeys(("called", "not_called"), "casewright.checks.tool_calls:Called"),
        **dict.fromkeys(("handed_off", "not_handed_off"), "casewright.checks.tool_calls:HandedOff"),
        "state": "casewright.checks.effects:State",
        **dict.fromkeys(("max_steps", "max_tokens", "max_cost", "max_seconds"), "casewright.checks.effects:Limit"),
        "retrieved": "casewright.checks.effects:Retrieved",
        "command": "casewright.checks.programs:CommandCheck",
        "score": "casewright.checks.programs:Score",
        "python": "casewright.checks.programs:FunctionCheck",
        "code": "casewright.checks.code:Code",
        "inspect": "casewright.checks.programs:Inspect",
    },
)


class PluginCheck(Check):
    """A plug-in's check as it was written, so that its case reads and hashes alike with the plug-in or without."""

    model_config = ConfigDict(extra="allow")
    RUNS_CODE = True

    def _loaded(self) -> Check:
        return validated(CHECKS[self.type].model_validate, self.to_json(), f"the check {self.type}")

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        return await self._loaded().grade(conversation, case)

    def vet(self, expected: str | None) -> None:
        try:
            self._loaded().vet(expected)
        except CasewrightError as error:
            raise ValueError(f"{error.message} {error.remedy}") from None

    def admit(self, folder: Path) -> None:
        self._loaded().admit(folder)


AnyCheck = Annotated[Check, ByKind(CHECKS, "type", PluginCheck)]
