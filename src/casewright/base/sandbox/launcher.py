"""Starting a user's command in its sandbox, or as it is where it has none."""

import errno
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from casewright.base.errors import UsageError
from casewright.base.named_files import files_among, names_in_command
from casewright.base.processes import PYTHON, Finished, find_program, run_process
from casewright.base.sandbox import bubblewrap
from casewright.base.sandbox.installations import installation_of
from casewright.base.sandbox.settings import WORKSPACE, Sandbox, SandboxSettings, table_of
from casewright.base.text import one_line

SECONDS_TO_START = 120
WRAPPED_PYTHON = "python3"
_OTHERWISE = "Or give `sandbox` a wrapper command, or set it to false to run unconfined."
INSTALL_IT = f"On Linux, install bubblewrap, as with `apt install bubblewrap`. {_OTHERWISE}"
ALLOW_IT = f"It takes bubblewrap 0.8 or later, and a system that lets it make user namespaces. {_OTHERWISE}"


@dataclass(frozen=True)
class Launch:
    words: Sequence[str]
    folder: Path
    env: Mapping[str, str] | None = None
    """All of its environment. None is ours."""


@dataclass(frozen=True)
class Launcher:
    sandbox: Sandbox
    project: Path
    """Where relative paths start. A confined command sees only the files of it that it names."""
    read: Sequence[Path] = ()
    """What it may read besides."""
    hide: Sequence[Path] = ()
    """Folders that stay absent even inside one that it may read."""

    @property
    def is_wrapped(self) -> bool:
        """Its programs are then the wrapper's to find, and need not be on this machine."""
        return isinstance(self.sandbox, SandboxSettings) and bool(self.sandbox.wrapper)

    def program(self, name: str) -> str:
        """As it can be started from any folder."""
        if self.is_wrapped and not (os.sep in name and (self.project / name).is_file()):
            return WRAPPED_PYTHON if name == PYTHON else name
        return find_program(name, self.project)

    def admit(self, command: Sequence[str] = ("/bin/sh",)) -> None:
        """Refuse a program that is missing, or a sandbox that cannot start. Only `true` is run, and only once."""
        if self.is_wrapped:
            _try_wrapper(self.sandbox, self.project)
        elif not self.sandbox:
            find_program(command[0], self.project)
        else:
            with self.launch(command) as launch:
                _try_bubblewrap((*launch.words[: -len(command)], "true"))

    @contextmanager
    def launch(self, command: Sequence[str], workspace: Path | None = None) -> Iterator[Launch]:
        """Without a workspace it starts in the project, or when confined in a stand-in which is thrown away."""
        folder, settings = workspace or self.project, table_of(self.sandbox)
        if settings is None:
            yield Launch([find_program(command[0], folder), *command[1:]], folder)
        elif not settings.wrapper:
            yield self._in_bubblewrap(settings, command, workspace)
        elif workspace:
            yield self._wrapped(settings, command, workspace)
        else:
            with tempfile.TemporaryDirectory(prefix="casewright-", ignore_cleanup_errors=True) as scratch:
                self._copy([*self.read, *self._named(command)], Path(scratch))
                yield self._wrapped(settings, command, Path(scratch).resolve())

    async def run(
        self, command: Sequence[str], *, stdin: bytes, timeout: float, workspace: Path | None = None
    ) -> Finished:
        """Raises `OSError` when it could not be started."""
        with self.launch(command, workspace) as launch:
            done = await run_process(launch.words, folder=launch.folder, stdin=stdin, timeout=timeout, env=launch.env)
        # Bubblewrap exits with 1 when it fails, which from a check would be a verdict.
        if self.sandbox and done.code == 1 and not done.stdout and done.stderr.startswith(bubblewrap.COMPLAINT):
            raise OSError(errno.ENOEXEC, f"its sandbox {done.failure}")
        return done

    def _named(self, command: Sequence[str]) -> list[Path]:
        return list(map(_plain, files_among(names_in_command(command), self.project)))

    def _in_bubblewrap(self, settings: SandboxSettings, command: Sequence[str], workspace: Path | None) -> Launch:
        if not (bwrap := shutil.which("bwrap")):
            raise UsageError("the sandbox cannot start: bubblewrap is not installed", remedy=INSTALL_IT)
        folder = workspace or self.project
        program = _plain(Path(find_program(command[0], folder)).absolute())
        # Where there is a workspace, that is where relative words point.
        named = self._named([word for word in command if not workspace or word.rpartition("=")[2].startswith("/")])
        read = [*map(_plain, self.read), *named, *map(self._found, settings.read)]
        # An agent wrote what is in a workspace, so no link or first line of it may choose what becomes readable.
        read = [path for path in read if not (workspace and path.is_relative_to(workspace))]
        if not (workspace and program.is_relative_to(workspace)):
            read += installation_of(program, self.project)
        hide = [self.project, *self.hide]
        words = bubblewrap.arguments(settings, folder, is_kept=bool(workspace), read=read, hide=hide)
        return Launch([bwrap, *words, str(program), *command[1:]], folder, bubblewrap.environment(settings, read))

    def _found(self, name: str) -> Path:
        written = Path(name).expanduser() if Path(name).parts[:1] == ("~",) else name
        if not (path := _plain(self.project / written)).exists():
            raise UsageError(f"the sandbox is to read {name}, which is not there", remedy="Correct its `read`.")
        return path

    def _wrapped(self, settings: SandboxSettings, command: Sequence[str], workspace: Path) -> Launch:
        wrapper = [word.replace(WORKSPACE, str(workspace)) for word in settings.wrapper[1:]]
        program = WRAPPED_PYTHON if command[0] == PYTHON else command[0]
        return Launch([find_program(settings.wrapper[0], self.project), *wrapper, program, *command[1:]], workspace)

    def _copy(self, paths: Sequence[Path], scratch: Path) -> None:
        for path in map(_plain, paths):
            if path.is_relative_to(self.project):
                (copy := scratch / path.relative_to(self.project)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copytree(path, copy, dirs_exist_ok=True) if path.is_dir() else shutil.copy(path, copy)


def _plain(path: Path) -> Path:
    """Without `..`, and with its links as they are."""
    return Path(os.path.normpath(path))


def can_confine() -> bool:
    """Whether `sandbox = true` works on this machine."""
    try:
        Launcher(True, Path.cwd()).admit()
    except UsageError:
        return False
    return True


@cache
def _try_bubblewrap(words: tuple[str, ...]) -> None:
    _try(Launch(words, Path("/"), {"PATH": os.defpath}), ALLOW_IT)


@cache
def _try_wrapper(settings: SandboxSettings, project: Path) -> None:
    with Launcher(settings, project).launch(["true"]) as launch:
        _try(launch, "Check that the wrapper can run `true`, given as its last word.")


def _try(launch: Launch, remedy: str) -> None:
    try:
        done = subprocess.run(
            launch.words, cwd=launch.folder, env=launch.env, input=b"", capture_output=True, timeout=SECONDS_TO_START
        )
    except subprocess.TimeoutExpired:
        raise UsageError(f"the sandbox did not start in {SECONDS_TO_START} s", remedy=remedy) from None
    except OSError as error:
        raise UsageError(f"the sandbox cannot start: {error.strerror}", remedy=remedy) from None
    if done.returncode:
        said = one_line(done.stderr.decode(errors="replace"), 300) or f"it exited with status {done.returncode}"
        raise UsageError(f"the sandbox cannot start: {said}", remedy=remedy)
