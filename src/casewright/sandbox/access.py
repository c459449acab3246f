"""The files and variables that a confined program is given. Whatever is not named is refused."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from casewright.sandbox.agents import variables_of
from casewright.sandbox.settings import SandboxSettings

SYSTEM = (
    *("usr", "bin", "sbin", "lib", "lib32", "lib64", "nix/store"),
    *("proc", "sys/devices/system/cpu", "sys/fs/cgroup", "sys/kernel/mm/transparent_hugepage"),
    *("System/Library", "System/Cryptexes", "System/Volumes/Preboot/Cryptexes", "private/var/db/timezone"),
    *("Library/Apple", "Library/Developer", "Library/Frameworks", "Applications/Xcode.app", "private/var/select"),
    *(f"opt/homebrew/{part}" for part in ("bin", "lib", "opt", "share", "Cellar", "etc/openssl*", "etc/ca-cert*")),
)
# Not all of /etc, which also holds passwords and the tokens of package indexes.
CONFIGURATION = (
    *("alternatives", "ld.so.*", "passwd", "group", "hosts", "nsswitch.conf", "localtime", "timezone", "locale.alias"),
    *("os-release", "debian_version", "mime.types", "protocols", "services", "profile", "bash.bashrc", "gitattributes"),
    *("ssl/openssl.cnf", "crypto-policies", "java*", "python3*", "perl", "fonts", "claude-code", "codex"),
    *("resolv.conf", "host.conf", "gai.conf", "ssl/certs", "ssl/cert.pem", "ca-certificates", "pki/ca-trust"),
    *("pki/tls/certs", "pki/tls/openssl.cnf", "apache2/mime.types", "httpd/conf/mime.types"),
)
DEVICES = ("null", "zero", "full", "random", "urandom", "shm")
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")


def readable(paths: Iterable[Path], hide: Iterable[Path]) -> list[Path]:
    """With the system's own. What is hidden stays so inside a readable folder, as a project under /usr/src does."""
    hidden = _hidden(hide)
    real = dict.fromkeys((*_system(), *(path.resolve() for path in paths)))
    return [part for path in real for part in _around(path, hidden)]


def devices(hide: Iterable[Path]) -> list[Path]:
    hidden, found = _hidden(hide), (Path("/dev", name) for name in DEVICES)
    return [path for path in found if path.exists() and not any(one.is_relative_to(path) for one in hidden)]


def environment(settings: SandboxSettings, read: Sequence[Path], home: Path, temp: Path) -> dict[str, str]:
    """Never given as arguments, which every user of the machine can list."""
    visible = tuple(f"{path}/" for path in read)
    path = [one for one in os.get_exec_path() if f"{os.path.realpath(one)}/".startswith(visible)]
    own = {"PATH": ":".join(dict.fromkeys([*path, *SYSTEM_PATH])), "HOME": str(home), "TMPDIR": str(temp)}
    # Git stops at a file of settings that it finds and cannot read, and Claude Code passes over TMPDIR.
    own |= {"LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1", "CLAUDE_CODE_TMPDIR": str(temp)}
    for role in ("AUTHOR", "COMMITTER"):  # Without these git refuses to commit, and names the machine.
        own |= {f"GIT_{role}_NAME": "Agent", f"GIT_{role}_EMAIL": "agent@example.invalid"}
    return own | variables_of(settings.agent) | {name: os.environ[name] for name in settings.env if name in os.environ}


@cache
def _system() -> list[Path]:
    patterns = (*SYSTEM, *(f"etc/{name}" for name in CONFIGURATION))
    return [path.resolve() for pattern in patterns for path in Path("/").glob(pattern) if path.exists()]


def _hidden(hide: Iterable[Path]) -> set[Path]:
    return {path.resolve() for path in (*hide, Path.home(), Path(tempfile.gettempdir()))}


def _around(path: Path, hidden: set[Path]) -> Iterator[Path]:
    """A rule can only allow, so a folder that holds something hidden is allowed piece by piece."""
    inside = str(path).rstrip("/") + "/"
    if not any(str(one).startswith(inside) for one in hidden):
        yield path
        return
    with suppress(OSError):
        for child in path.iterdir():
            if child not in hidden and not child.is_symlink():
                yield from _around(child, hidden)
