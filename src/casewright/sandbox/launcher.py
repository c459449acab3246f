"""Starting a user's command in its sandbox, or as it is where it has none."""

import errno
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.programs.named_files import files_among, names_in_command
from casewright.programs.processes import PYTHON, ProcessResult, find_program, run_process
from casewright.sandbox import access, agents, cases, systems
from casewright.sandbox.installations import installation_of
from casewright.sandbox.placeholders import ForbiddenFileError, add_placeholders, first_used
from casewright.sandbox.settings import WORKSPACE, Sandbox, SandboxSettings, table_of

SECONDS_TO_START = 120
WRAPPED_PYTHON = "python3"
MAX_COPIED_BYTES = 2**20
MAX_COPIED_FILES = 200


@dataclass(frozen=True)
class Launch:
    words: Sequence[str]
    folder: Path
    env: Mapping[str, str] | None = None
    """All of its environment. None is ours."""
    stand_in: Path | None = None
    """The folder that it has in place of the project."""


def new_scratch() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="casewright-", ignore_cleanup_errors=True)


@dataclass(frozen=True)
class Launcher:
    sandbox: Sandbox
    project: Path
    """Where relative paths start. A confined command can read only the files of it that it names."""
    read: Sequence[Path] = ()
    """What it may read besides."""
    hide: Sequence[Path] = ()
    """Folders that stay closed even inside one that it may read."""
    is_from_case: bool = False
    """Of the files that such a command names, it gets only the project's scripts."""
    scratch: Path | None = None
    """Holds its home folder and its stand-in for the project, where they are to outlast one launch."""
    variables: Mapping[str, str] | None = None
    """What is added to its environment."""
    write: Sequence[Path] = ()
    """Files that it may write besides."""

    @property
    def is_wrapped(self) -> bool:
        """Its programs are then the wrapper's to find, and need not be on this machine."""
        return isinstance(self.sandbox, SandboxSettings) and bool(self.sandbox.wrapper)

    def program(self, name: str) -> str:
        """As it can be started from any folder."""
        if self.is_wrapped and not (os.sep in name and (self.project / name).is_file()):
            return WRAPPED_PYTHON if name == PYTHON else name
        return find_program(name, self.project)

    def admit(self, command: Sequence[str] = (PYTHON,)) -> None:
        """Refuse a program that is missing, or a sandbox that cannot start. Nothing is run, not even a wrapper."""
        settings = table_of(self.sandbox)
        find_program(((settings and settings.wrapper) or command)[0], self.project)
        if not settings or settings.wrapper:
            return
        systems.require_sandbox()
        given = [*map(self._found, settings.read), *self._named(command)]
        # Left to fail on a file that it cannot read, a check would seem to have given a verdict.
        for path in map(_plain, files_among(names_in_command(command[1:]), self.project)):
            if path.is_relative_to(self.project) and not any(map(path.is_relative_to, given)):
                cause = f"a check names {path.relative_to(self.project)}, which its sandbox may not `read`"
                raise UsageError(cause, remedy=cases.LOOSEN_IT)

    @contextmanager
    def launch(self, command: Sequence[str], workspace: Path | None = None) -> Iterator[Launch]:
        """Without a workspace it starts in the project, or when confined in a stand-in which is thrown away."""
        if (settings := table_of(self.sandbox)) is None:
            folder = workspace or self.project
            yield Launch([find_program(command[0], folder), *command[1:]], folder)
            return
        with ExitStack() as stack:
            scratch = (self.scratch or Path(stack.enter_context(new_scratch()))).resolve()
            if settings.wrapper:
                _try_wrapper(settings, self.project)
                if not (workspace or (scratch / "project").exists()):
                    self._fill(scratch / "project", [*self.read, *self._named(command)], may_link=False)
                yield _wrapped(settings, command, self.project, workspace or scratch / "project")
            else:
                yield self._confined(settings, command, workspace, scratch, stack)

    async def run(
        self, command: Sequence[str], *, stdin: bytes, timeout: float, workspace: Path | None = None
    ) -> ProcessResult:
        """Raises `OSError` when it could not be started, and `ForbiddenFileError` when a check read what it may not."""
        with self.launch(command, workspace) as launch:
            placeholders = add_placeholders(launch.folder, self.project) if self._shows_names(workspace) else []
            env = {**(launch.env or os.environ), **self.variables} if self.variables else launch.env
            done = await run_process(launch.words, folder=launch.folder, stdin=stdin, timeout=timeout, env=env)
            if used := first_used(placeholders):
                raise ForbiddenFileError(used.relative_to(launch.folder).as_posix())
        # From a check, the sandbox's own failure would be taken for a verdict.
        if self.sandbox and done.code and not done.stdout and done.stderr.startswith(systems.COMPLAINTS):
            raise OSError(errno.ENOEXEC, f"its sandbox {done.failure}")
        if launch.stand_in:  # Its name differs from call to call.
            return replace(done, stdout=done.stdout.replace(str(launch.stand_in), str(self.project)))
        return done

    def _shows_names(self, workspace: Path | None) -> bool:
        """To a check, no file of the project may look absent."""
        return bool(self.sandbox) and self.is_from_case and not workspace

    def _named(self, command: Sequence[str]) -> list[Path]:
        named = list(map(_plain, files_among(names_in_command(command), self.project)))
        if self.is_from_case:
            if tuple(command[:2]) in (("sh", "-c"), ("bash", "-c")):
                named += map(_plain, files_among(" ".join(command[2:]).split(), self.project))
            named = [path for path in named if cases.is_script(path, self.project)]
        return cases.with_imports(named, self.project)

    def _confined(
        self, settings: SandboxSettings, command: Sequence[str], workspace: Path | None, scratch: Path, stack: ExitStack
    ) -> Launch:
        program = _plain(Path(find_program(command[0], workspace or self.project)).absolute())
        # Where there is a workspace, that is where relative words point.
        named = self._named([word for word in command if not workspace or word.rpartition("=")[2].startswith("/")])
        read = [*map(_plain, self.read), *named, *map(self._found, settings.read)]
        # An agent wrote what is in a workspace, so no link or first line of it may choose what becomes readable.
        read = [path for path in read if not (workspace and path.is_relative_to(workspace))]
        is_installed = not (workspace and program.is_relative_to(workspace))
        installation = list(installation_of(program, self.project)) if is_installed else []
        stand_in, home, temp = scratch / "project", scratch / "home", scratch / "tmp"
        if is_new := not home.exists():
            home.mkdir()
            temp.mkdir()
            self._fill(stand_in, read, may_link=True)
        login = stack.enter_context(agents.logged_in(settings.agent, home, is_new=is_new))
        for name in settings.read if is_new else ():
            if Path(name).parts[:1] == ("~",) and not (link := home.joinpath(*Path(name).parts[1:])).exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(self._found(name))
        # A script looks for its modules by listing its folder, which only the stand-in allows.
        copies = {str(one): str(stand_in / one.relative_to(self.project)) for one in named if self._holds(one)}
        if installation[:1] != [program] or program.is_symlink():
            copies.pop(str(program), None)
        words = [copies.get(word, word) for word in (str(program), *command[1:])]
        hide = [self.project, *self.hide]
        read = access.readable([*read, *installation, *agents.certificates_of(settings.agent)], hide)
        write = [stand_in, home, temp, *([workspace.resolve()] if workspace else ()), *login, *access.devices(hide)]
        write += [path.resolve() for path in self.write]
        listed = [self.project.resolve()] * self._shows_names(workspace)
        words = [*systems.confining(settings, read, write, listed), *agents.without_own_sandbox(settings.agent, words)]
        return Launch(words, workspace or stand_in, access.environment(settings, read, home, temp), stand_in)

    def _found(self, name: str) -> Path:
        written = Path(name).expanduser() if Path(name).parts[:1] == ("~",) else name
        if not (path := _plain(self.project / written)).exists():
            raise UsageError(f"the sandbox is to read {name}, which is not there", remedy="Correct its `read`.")
        return path

    def _holds(self, path: Path) -> bool:
        return path.is_relative_to(self.project)

    def _fill(self, stand_in: Path, paths: Sequence[Path], *, may_link: bool) -> None:
        """Small files are copied, since a script that is a link would look for its modules beside the original.

        So are a check's small folders, since to `find` a link looks empty.
        """
        stand_in.mkdir()
        own = {path for path in map(_plain, paths) if self._holds(path)}
        own = set(self.project.iterdir()) if self.project in own else own
        for path in (path for path in own if own.isdisjoint(path.parents)):
            (copy := stand_in / path.relative_to(self.project)).parent.mkdir(parents=True, exist_ok=True)
            if may_link and not (_is_small(path) and (self.is_from_case or path.is_file())):
                copy.symlink_to(path)
            else:
                shutil.copytree(path, copy) if path.is_dir() else shutil.copy(path, copy)


def _is_small(path: Path) -> bool:
    parts = list(islice(path.rglob("*"), MAX_COPIED_FILES + 1)) if path.is_dir() else [path]
    if len(parts) > MAX_COPIED_FILES or not all(one.is_file() or one.is_dir() for one in parts):
        return False
    # A copy of what a link in the folder leads to would be readable, though that file was never allowed.
    has_links = path.is_dir() and any(one.is_symlink() for one in parts)
    return not has_links and sum(one.stat().st_size for one in parts) <= MAX_COPIED_BYTES


def _plain(path: Path) -> Path:
    """Without `..`, and with its links as they are."""
    return Path(os.path.normpath(path))


def can_confine() -> bool:
    """Whether `sandbox = true` works on this machine."""
    return systems.obstacle() is None


def _wrapped(settings: SandboxSettings, command: Sequence[str], project: Path, workspace: Path) -> Launch:
    wrapper = [word.replace(WORKSPACE, str(workspace)) for word in settings.wrapper[1:]]
    program = WRAPPED_PYTHON if command[0] == PYTHON else command[0]
    return Launch([find_program(settings.wrapper[0], project), *wrapper, program, *command[1:]], workspace)


@cache
def _try_wrapper(settings: SandboxSettings, project: Path) -> None:
    """Once, before its first use, so that its own failure is not taken for its program's."""
    remedy = "Check that the wrapper can run `true`, given as its last word."
    with new_scratch() as scratch:
        words = _wrapped(settings, ["true"], project, Path(scratch).resolve()).words
        try:
            done = subprocess.run(words, cwd=scratch, input=b"", capture_output=True, timeout=SECONDS_TO_START)
        except subprocess.TimeoutExpired:
            raise UsageError(f"the sandbox did not start in {SECONDS_TO_START} s", remedy=remedy) from None
        except OSError as error:
            raise UsageError(f"the sandbox cannot start: {error.strerror}", remedy=remedy) from None
    if done.returncode:
        said = one_line(done.stderr.decode(errors="replace"), 300) or f"it exited with status {done.returncode}"
        raise UsageError(f"the sandbox cannot start: {said}", remedy=remedy)
