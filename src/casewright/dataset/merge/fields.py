"""A case as separate values, each of which one side may change without the other minding. No I/O."""

from collections.abc import Mapping
from typing import Any

from casewright.base.formats.documents import digest
from casewright.dataset.case import Case

Fields = dict[str, Any]
"""By path: `expected`, `rubric/r2`, `tags/mail`, `vars/city`."""
ORDER = "rubric"
"""The path of the rubric's order, which is never a conflict."""
_SETS = ("tags", "overrides")


def fields_of(case: Case | None, renamed: Mapping[str, str] | None = None) -> Fields:
    if case is None:
        return {}
    data = {name: value for name, value in case.to_json().items() if name not in ("id", "rev", "questionRev")}
    lines = {(renamed or {}).get(line["id"], line["id"]): line for line in data.pop("rubric")}
    fields: Fields = {f"rubric/{key}": line | {"id": key} for key, line in lines.items()}
    fields |= {f"{name}/{item}": True for name in _SETS for item in data.pop(name, ())}
    fields |= {f"vars/{name}": [value] for name, value in data.pop("vars", {}).items()}
    data["input"] = {"input": data["input"], "media": data.pop("media", {})}
    data.get("source", {}).pop("sha256", None)  # Zen refreshes it without a revision, so it is merged apart.
    return fields | data | {ORDER: list(lines)}


def case_from(fields: Fields, case_id: str, sha256: str | None) -> Case:
    def under(name: str) -> dict[str, Any]:
        return {path.partition("/")[2]: value for path, value in fields.items() if path.startswith(f"{name}/")}

    data = {path: value for path, value in fields.items() if "/" not in path} | fields["input"]
    lines = under("rubric")
    data["rubric"] = [lines[key] for key in dict.fromkeys([*fields.get(ORDER, ()), *lines]) if key in lines]
    data |= {name: list(under(name)) for name in _SETS} | {"vars": {key: one[0] for key, one in under("vars").items()}}
    if "source" in data:
        data["source"] = data["source"] | {"sha256": sha256}
    return Case.model_validate(data | {"id": case_id, "rev": 1})


def is_same(one: Any, other: Any) -> bool:
    return digest(one) == digest(other)


def changed_paths(before: Fields, after: Fields) -> list[str]:
    return [path for path in after | before if not is_same(before.get(path), after.get(path))]


def shown(path: str, value: Any) -> Any:
    """A field's value as a person knows it."""
    if value is None or path == ORDER:
        return value
    kind = path.partition("/")[0]
    return (
        value["text"]
        if kind == "rubric"
        else value["input"]
        if kind == "input"
        else value[0]
        if kind == "vars"
        else value
    )
