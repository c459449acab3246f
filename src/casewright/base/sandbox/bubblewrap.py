"""Bubblewrap's command line: what a confined program can see. Whatever is not named here is absent."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from casewright.base.sandbox.settings import SandboxSettings

HOME, TEMP = Path("/home/sandbox"), Path("/tmp")
SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "nix/store")
# Not all of /etc, which also holds passwords and the tokens of package indexes.
CONFIGURATION = ("alternatives", "ld.so.cache", "passwd", "group", "hosts", "ssl/openssl.cnf", "java*", "fonts")
FOR_THE_NETWORK = ("resolv.conf", "nsswitch.conf", "ssl/certs", "ssl/cert.pem", "ca-certificates", "pki/ca-trust")
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
SHOWING = ("--ro-bind", "--symlink")
COMPLAINT = "bwrap: "
"""How its own errors begin."""

Mounts = dict[Path, list[str]]
"""For each place inside, the arguments that make it."""


def arguments(
    settings: SandboxSettings, folder: Path, *, is_kept: bool, read: Iterable[Path], hide: Iterable[Path]
) -> list[str]:
    """The program starts in `folder`: the real one if what it writes `is_kept`, and otherwise an empty one."""
    size = ["--size", str(settings.memory * 2**20)] if settings.memory else []
    hidden = frozenset(path.resolve() for path in (*hide, Path.home(), Path(tempfile.gettempdir())))
    mounts = _system_mounts(settings.network, hidden) | _readable(read, hidden)
    for name in settings.read:
        if (path := Path(name)).parts[:1] == ("~",):
            mounts[HOME.joinpath(*path.parts[1:])] = ["--symlink", str(path.expanduser())]
    mounts |= {place: [*size, "--tmpfs"] for place in (TEMP, HOME, Path("/dev/shm"))}
    mounts |= {Path("/proc"): ["--proc"], Path("/dev"): ["--dev"]}
    if is_kept:
        mounts[folder] = ["--bind", str(folder)]
    elif "--ro-bind" not in mounts.get(folder, ()):
        mounts[folder] = [*size, "--tmpfs"]
    # Without --cap-drop, root would keep the right to mount things inside.
    words = ["--unshare-all", *["--share-net"] * settings.network, "--cap-drop", "ALL", "--die-with-parent"]
    words += [*_in_order(mounts), "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(folder), "--"]
    # It limits what is written to, not the address space, of which JavaScript's engines reserve a great deal.
    limit = f"ulimit -d {settings.memory * 1024} 2>/dev/null; " if settings.memory else ""
    return [*words, "/bin/sh", "-c", f'{limit}exec "$@"', "sandbox"]


def environment(settings: SandboxSettings, read: Sequence[Path]) -> dict[str, str]:
    """Given to bubblewrap itself and not as arguments, which every user of the machine can list."""
    visible = tuple(f"{path}/" for path in (*_system(False), *read))
    path = [one for one in os.get_exec_path() if f"{one}/".startswith(visible)]
    own = {"PATH": ":".join(dict.fromkeys([*path, *SYSTEM_PATH])), "HOME": str(HOME), "TMPDIR": str(TEMP)}
    return own | {"LANG": "C.UTF-8"} | {name: os.environ[name] for name in settings.env if name in os.environ}


@cache
def _system(network: bool) -> list[Path]:
    patterns = (*SYSTEM, *(f"etc/{name}" for name in CONFIGURATION + FOR_THE_NETWORK * network))
    return [path for pattern in patterns for path in Path("/").glob(pattern) if path.exists()]


@cache
def _system_mounts(network: bool, hidden: frozenset[Path]) -> Mounts:
    return _readable(_system(network), hidden)


def _readable(paths: Iterable[Path], hidden: frozenset[Path]) -> Mounts:
    """What is hidden stays so inside a readable folder, as a project under /usr/src does."""
    mounts: Mounts = {}
    for path in dict.fromkeys(paths):
        real = path.resolve()
        if is_link := path.is_symlink():  # A script finds its modules by following its own link.
            mounts[path] = ["--symlink", str(real)]
        for place in {real} if is_link else {real, path}:
            mounts[place] = ["--ro-bind", str(real)]
            for secret in hidden:
                if secret != real and secret.parts[: len(real.parts)] == real.parts and secret.is_dir():
                    mounts.setdefault(place / secret.relative_to(real), ["--tmpfs"])
    return mounts


def _in_order(mounts: Mounts) -> Iterator[str]:
    """A folder before what is in it, and nothing that a folder above it shows already."""
    kinds = {place.parts: words[0] for place, words in mounts.items()}
    for parts, place in sorted((place.parts, place) for place in mounts):
        above = next((kinds[parts[:depth]] for depth in reversed(range(len(parts))) if parts[:depth] in kinds), None)
        if not (kinds[parts] in SHOWING and above in (*SHOWING, "--bind")):
            yield from (*mounts[place], str(place))
