"""Watching another library's functions. A hook that no longer fits is reported, and the library goes on as it was."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any


@dataclass
class Outcome:
    """How a watched call ended."""

    value: Any = None
    error: BaseException | None = None


@dataclass(frozen=True)
class Guard:
    """Stands between one library and our code that reads it."""

    package: str
    report: Callable[[str], None]
    """Is told of each misfit: the library, its release, and what went wrong."""

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001 (a new release may have changed anything)
            release = getattr(sys.modules.get(self.package), "__version__", "")
            # Not its message, which may quote the application's data.
            cause = f"{type(error).__name__} {getattr(error, 'name', None) or ''}".strip()
            self.report(f"{self.package} {release}".strip() + f" ({cause})")

    def watch(self, owner: Any, name: str, observer: Callable[..., Callable[[Outcome], None] | None]) -> None:
        """`observer` gets the arguments of each call, and may return a function that is to get its outcome."""
        original = function_of(owner, name)

        @contextlib.contextmanager
        def observed(args: Any, named: Any) -> Iterator[Outcome]:
            outcome, on_end = Outcome(), None
            with self():
                on_end = observer(*args, **named)
            try:
                yield outcome
            except BaseException as error:
                outcome.error = error
                raise
            finally:
                if on_end:
                    with self():
                        on_end(outcome)

        def calling(*args: Any, **named: Any) -> Any:
            with observed(args, named) as outcome:
                outcome.value = original(*args, **named)
            return outcome.value

        async def awaiting(*args: Any, **named: Any) -> Any:
            with observed(args, named) as outcome:
                outcome.value = await original(*args, **named)
            return outcome.value

        setattr(owner, name, functools.wraps(original)(awaiting if inspect.iscoroutinefunction(original) else calling))


def function_of(owner: Any, name: str) -> Any:
    """Raises unless a plain function can take its place."""
    found = getattr(owner, name)
    if not callable(found) or isinstance(inspect.getattr_static(owner, name), (staticmethod, classmethod)):
        raise TypeError(f"{name} is not a plain function")
    return found


class ImportWatcher:
    """A finder for `sys.meta_path`, which lets the others find a module and tells when it has been imported."""

    def __init__(self, names: Collection[str], on_import: Callable[[ModuleType], None]) -> None:
        self._names, self._on_import = names, on_import

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._names:
            return None
        later = (one for one in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(one, "find_spec"))
        spec: Any = next(filter(None, (one.find_spec(name, path, target) for one in later)), None)
        if spec and (execute := getattr(spec.loader, "exec_module", None)):

            def execute_and_tell(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:  # A loader may serve many modules.
                    self._on_import(module)

            spec.loader.exec_module = execute_and_tell
        return spec
