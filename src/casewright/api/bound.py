"""An operation as a function of one project."""

import json
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any

from casewright.api.results import Output
from casewright.api.threads import wait_for
from casewright.base.errors import UsageError
from casewright.base.omissions import listening
from casewright.files.formats.documents import json_line
from casewright.operations.catalog import Operation
from casewright.operations.context import Context


class BoundOperation:
    def __init__(self, operation: Operation, root: Path) -> None:
        self._operation, self._root = operation, root
        self.__doc__ = operation.about
        self.__signature__ = Signature(self._declared())

    def _declared(self) -> list[Parameter]:
        kinds = {"one": Parameter.POSITIONAL_OR_KEYWORD, "many": Parameter.VAR_POSITIONAL}
        declared = []
        for one in self._operation.parameters.values():
            kind = kinds[one.shape] if one.is_positional else Parameter.KEYWORD_ONLY
            default = Parameter.empty if kind is Parameter.VAR_POSITIONAL else one.default
            declared.append(Parameter(one.name, kind, default=default))
        return declared

    def __call__(self, *arguments: Any, **flags: Any) -> Output:
        try:
            given = self.__signature__.bind(*arguments, **flags).arguments
        except TypeError as error:
            remedy = f"It takes: {', '.join(self._operation.parameters)}."
            raise UsageError(str(error), place=self._operation.name, remedy=remedy) from None
        here = Context(self._root, as_json=True)
        with listening(lambda omission: here.warn(str(omission))):
            answer = wait_for(lambda: self._operation(here, given), here.stop)
        data = answer.to_json()
        return Output(
            data=data.decode() if isinstance(data, bytes) else json.loads(json_line(data)),
            exit_code=int(answer.status),
            warnings=[one for one in here.warnings if isinstance(one, str)],
        )
