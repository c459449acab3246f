"""The name of an environment variable, as a setting."""

import re
from typing import Annotated

from pydantic import AfterValidator


def _variable_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w{0,63}", text, re.ASCII) or (len(text) > 24 and text != text.upper()):
        raise ValueError("should be the name of an environment variable, not the key itself")
    return text


VariableName = Annotated[str, AfterValidator(_variable_name)]
