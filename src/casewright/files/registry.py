"""The one way in which targets, checks, importers and exporters are found: ours and plug-ins' alike, by name."""

from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from operator import or_
from pkgutil import resolve_name
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field, GetJsonSchemaHandler, TypeAdapter, ValidationError
from pydantic_core import CoreSchema, core_schema

from casewright.base.errors import UsageError, choices
from casewright.files.formats.models import under

T = TypeVar("T")
_being_described: ContextVar[tuple[object, ...]] = ContextVar("being_described", default=())


@cache
def _installed() -> Any:
    """Its type differs between Pythons, but each has `select`."""
    from importlib.metadata import entry_points

    return entry_points()


class PluginError(UsageError):
    """A plug-in is missing or broken. What names it is not damaged."""


@dataclass(eq=False)
class Registry(Generic[T]):
    """Nothing is imported until it is asked for, and a plug-in cannot take a built-in's name."""

    noun: str
    group: str
    """Of the entry points that add to it."""
    base: type[Any]
    """What each entry is, or derives from."""
    built_in: Mapping[str, str]
    """Where each of ours is, as `module:name`."""

    def __post_init__(self) -> None:
        self._loaded: dict[str, T] = {}

    @cached_property
    def _places(self) -> dict[str, str]:
        added = {one.name: one.value for one in _installed().select(group=self.group)}
        return {**self.built_in, **{name: added[name] for name in sorted(added.keys() - self.built_in)}}

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __contains__(self, name: object) -> bool:
        return name in self.built_in or name in self._places

    def __getitem__(self, name: str) -> T:
        if name not in self._loaded:
            self._loaded[name] = resolve_name(self.built_in[name]) if name in self.built_in else self._plugin(name)
        return self._loaded[name]

    def require(self, name: str) -> None:
        if name not in self:
            remedy = f"{choices(name, self)} If a plug-in provides it, install that where Casewright is installed."
            raise PluginError(f"there is no {self.noun} {name!r}", remedy=remedy)

    def _plugin(self, name: str) -> Any:
        self.require(name)
        what, remedy = f"the plug-in for the {self.noun} {name!r}", f"Mend or reinstall {self._places[name]}."
        try:
            found = resolve_name(self._places[name])
        except Exception as error:  # noqa: BLE001 (importing runs the plug-in's code)
            raise PluginError(f"{what} cannot be loaded: {type(error).__name__}: {error}", remedy=remedy) from None
        if not issubclass(found if isinstance(found, type) else type(found), self.base):
            raise PluginError(f"{what} is not a casewright.plugins.{self.base.__name__}", remedy=remedy)
        return found


@dataclass(frozen=True)
class ByKind:
    """Goes in `Annotated`, for an object of a file that names its own model under `key`."""

    registry: Registry[Any]
    key: str
    stand_in: type[BaseModel]
    """Keeps any kind but a built-in one as it was written, so that reading a file loads no plug-in."""

    def _read(self, data: Any) -> Any:
        if not isinstance(data, dict):
            if isinstance(data, self.registry.base):
                return data
            raise ValueError("should be an object with named keys")
        if not isinstance(kind := data.get(self.key), str):
            raise ValueError(f"needs a {self.key!r}")
        model = self.registry[kind] if kind in self.registry.built_in else self.stand_in
        try:
            return model.model_validate(data)
        except ValidationError as error:
            raise under(kind, error, model) from None

    def __get_pydantic_core_schema__(self, *_: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self._read)

    def __get_pydantic_json_schema__(self, _: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        kinds = list(self.registry.built_in)
        if self.registry in _being_described.get():  # One within another, such as a check of a group.
            return {"type": "object", "required": [self.key], "properties": {self.key: {"enum": kinds}}}
        tagged: Any = Annotated[reduce(or_, (self.registry[kind] for kind in kinds)), Field(discriminator=self.key)]
        outer = _being_described.set((*_being_described.get(), self.registry))
        try:
            return handler(TypeAdapter(tagged).core_schema)
        finally:
            _being_described.reset(outer)
