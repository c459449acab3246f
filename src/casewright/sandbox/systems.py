"""The words that make this operating system confine a command."""

import ctypes
import os
import platform
import sys
from collections.abc import Sequence
from pathlib import Path

from casewright.base.errors import UsageError
from casewright.sandbox.settings import SandboxSettings

COMPLAINTS = ("landlock: ", "sandbox-exec: ")
"""How their own errors begin."""
LANDLOCK_RUNNER = Path(__file__).with_name("landlock_runner.py")
# The first version cannot let a program move a file to another folder.
LEAST_ABI = 2
SANDBOX_EXEC = "/usr/bin/sandbox-exec"
OTHERWISE = (
    "In casewright.toml, give `sandbox` a wrapper command, or set it to false to run unconfined. "
    "It is a key of a target, of a tool server, and of [checks]."
)
_PROFILE = """\
(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow file-read-data (literal "/"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
"""
_WITH_NETWORK = """\
(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup
  (global-name "com.apple.trustd.agent") (global-name "com.apple.SecurityServer") (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"""


def landlock_abi() -> int:
    """Below 1 where the kernel has no Landlock, or a container forbids it."""
    create_ruleset, version = ctypes.c_long(444), ctypes.c_long(1)
    return int(ctypes.CDLL(None).syscall(create_ruleset, None, ctypes.c_long(0), version))


def obstacle() -> str | None:
    """Why nothing can be confined here. Finding that out starts no program."""
    if platform.system() == "Darwin":
        return None if os.access(SANDBOX_EXEC, os.X_OK) else f"{SANDBOX_EXEC} is missing"
    if platform.system() != "Linux" or platform.machine() not in ("x86_64", "aarch64") or sys.maxsize < 2**32:
        return f"there is none for {platform.system()} on {platform.machine()}"
    return None if landlock_abi() >= LEAST_ABI else "it takes Linux 5.19 or later, with Landlock turned on"


def require_sandbox() -> None:
    if cause := obstacle():
        raise UsageError(f"the sandbox cannot start: {cause}", remedy=OTHERWISE)


def confining(
    settings: SandboxSettings, read: Sequence[Path], write: Sequence[Path], listed: Sequence[Path] = ()
) -> list[str]:
    """What goes before the command. The paths hold no links. In those that are `listed`, it sees only names."""
    require_sandbox()
    if platform.system() == "Darwin":
        return _sandbox_exec(settings, read, write, listed)
    limits = map(str, (landlock_abi(), int(settings.network), settings.memory))
    paths = *(f"r{path}" for path in read), *(f"w{path}" for path in write), *(f"l{path}" for path in listed)
    return [sys.executable, "-I", "-S", str(LANDLOCK_RUNNER), *limits, *paths, "--"]


def _sandbox_exec(
    settings: SandboxSettings, read: Sequence[Path], write: Sequence[Path], listed: Sequence[Path]
) -> list[str]:
    """Paths are parameters, so that no file's name can become part of the profile."""
    profile, parameters = _PROFILE + _WITH_NETWORK * settings.network, []
    for number, path in enumerate((*read, *write)):
        rights = "file-read* file-map-executable" + " file-write* file-ioctl" * (number >= len(read))
        profile += f'(allow {rights} (subpath (param "P{number}")))\n'
        parameters += ["-D", f"P{number}={path}"]
    for number, path in enumerate(listed):
        profile += f'(allow file-read-data (require-all (subpath (param "L{number}")) (vnode-type DIRECTORY)))\n'
        parameters += ["-D", f"L{number}={path}"]
    return [SANDBOX_EXEC, "-p", profile, *parameters, "--"]
