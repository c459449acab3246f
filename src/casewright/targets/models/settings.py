"""How a model behind an API is set up. No key can be written in it."""

from typing import Annotated, Any

from pydantic import Field, JsonValue, NonNegativeInt

from casewright.base.variables import VariableName
from casewright.targets.keys import Headers, WebAddress
from casewright.targets.protocol import ToolUserSettings


class ModelSettings(ToolUserSettings):
    OPERATIONAL = (*ToolUserSettings.OPERATIONAL, "priced_as")

    model: Annotated[str, Field(min_length=1)]
    base_url: WebAddress | None = None
    """The provider's own, unless given."""
    api_key_env: VariableName | None = None
    headers: Headers = Field(default_factory=dict)
    params: dict[str, JsonValue] = Field(default_factory=dict)
    priced_as: str | None = None
    """The provider whose list prices apply, where the address does not show it."""
    retries: NonNegativeInt = 4
    cache: bool = True

    @property
    def is_given_tools(self) -> bool:
        return True

    @property
    def own_tool_names(self) -> set[str | None]:
        given = self.params.get("tools")
        tools: list[Any] = given if isinstance(given, list) else []
        return {(one.get("function") or one.get("custom") or one).get("name") for one in tools if isinstance(one, dict)}

    def __str__(self) -> str:
        return f"{self.model} at {self.base_url}" if self.base_url else self.model
