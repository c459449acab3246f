"""The program that confines another on Linux, and ends whatever that one leaves running.

It starts once for each call, so it imports little, and nothing of ours.
Its arguments are: ABI NETWORK MEGABYTES, then rPATH to read, wPATH to write or lPATH to list,
then `--` and the command.
"""

import ctypes
import errno
import os
import resource
import stat
import struct
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal  # `signal` only adds enums to this, and they are slow to import.

assert sys.platform == "linux"

CREATE_RULESET, ADD_RULE, RESTRICT_SELF, PATH_BENEATH = 444, 445, 446, 1
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, MAKE_CHAR, MAKE_BLOCK = 1, 2, 4, 8, 1 << 6, 1 << 11
TRUNCATE, IOCTL_DEV, RESOLVE_UNIX = 1 << 14, 1 << 15, 1 << 16
SINCE_ABI = {(1 << 14) - 1: 2, TRUNCATE: 3, IOCTL_DEV: 5, RESOLVE_UNIX: 9}
ABSTRACT_SOCKETS_AND_SIGNALS, SCOPES_SINCE_ABI = 3, 6
SET_PDEATHSIG, SET_SECCOMP, SET_CHILD_SUBREAPER, SET_NO_NEW_PRIVS = 1, 22, 36, 38
AF_UNIX, AF_INET, AF_INET6, AF_NETLINK, SOCK_STREAM, SOCK_SEQPACKET = 1, 2, 10, 16, 1, 5
# Each has its number on x86-64, and then on ARM64.
ARCHITECTURE = 0xC000003E, 0xC00000B7
CALLS = {
    "socket": (41, 198),
    "socketpair": (53, 199),
    "truncate": (76, 45),
    "open": (2, None),
    "openat": (257, 56),
    "openat2": (437, 437),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "io_uring_setup": (425, 425),
}
LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
ALLOW, FAIL_WITH, X32_CALLS = 0x7FFF0000, 0x50000, 0x40000000

Instruction = tuple[int, int, int, int]
libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: int | bytes) -> int:
    words = (ctypes.c_long(one) if isinstance(one, int) else one for one in arguments)
    if (result := int(getattr(libc, function)(*words))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), function)
    return result


def _restrict_files(abi: int, paths: list[str]) -> None:
    handled = sum(right for right, since in SINCE_ABI.items() if abi >= since)
    ruleset = struct.pack("QQQ", handled, 0, ABSTRACT_SOCKETS_AND_SIGNALS * (abi >= SCOPES_SINCE_ABI))
    rules = _call("syscall", CREATE_RULESET, ruleset, len(ruleset), 0)
    for path in paths:
        rights = {"w": handled & ~(MAKE_CHAR | MAKE_BLOCK), "r": EXECUTE | READ_FILE | READ_DIR, "l": READ_DIR}[path[0]]
        try:
            opened = os.open(path[1:], os.O_PATH)
        except (FileNotFoundError, PermissionError):
            continue
        if path == "w/dev/shm":  # Semaphores are files there, beside those of other programs.
            rights &= ~(READ_DIR | EXECUTE | RESOLVE_UNIX)
        if not stat.S_ISDIR(os.fstat(opened).st_mode):
            rights &= EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV
        _call("syscall", ADD_RULE, rules, PATH_BENEATH, struct.pack("=Qi", rights, opened), 0)
        os.close(opened)
    _call("syscall", RESTRICT_SELF, rules, 0)


def _by_argument(index: int, mask: int, values: list[int], then: int, otherwise: int) -> list[Instruction]:
    tests = [(IF_EQUAL, len(values) - at, 0, value) for at, value in enumerate(values)]
    return [(LOAD, 0, 0, 16 + 8 * index), (AND, 0, 0, mask), *tests, (RETURN, 0, 0, otherwise), (RETURN, 0, 0, then)]


def _restrict_calls(abi: int, network: bool) -> None:
    """A seccomp filter, for what Landlock does not cover: most protocols, keyrings, and more on older kernels."""
    denied, absent = FAIL_WITH | errno.EACCES, [(RETURN, 0, 0, FAIL_WITH | errno.ENOSYS)]
    rules = dict.fromkeys(("io_uring_setup", "add_key", "request_key", "keyctl"), absent)
    guards_unix = abi >= SINCE_ABI[RESOLVE_UNIX]
    families = [AF_UNIX] * guards_unix + [AF_INET, AF_INET6, AF_NETLINK] * network
    rules["socket"] = _by_argument(0, 0xFFFFFFFF, families, ALLOW, denied)
    if not guards_unix:  # One of a pair of datagram sockets can still send to any address.
        rules["socketpair"] = _by_argument(1, 0xF, [SOCK_STREAM, SOCK_SEQPACKET], ALLOW, denied)
    if abi < SINCE_ABI[TRUNCATE]:
        rules |= {"truncate": [(RETURN, 0, 0, denied)], "openat2": absent}
        for name, index in (("open", 1), ("openat", 2)):
            without_writing = [os.O_TRUNC, os.O_TRUNC | os.O_ACCMODE]
            rules[name] = _by_argument(index, os.O_TRUNC | os.O_ACCMODE, without_writing, denied, ALLOW)
    machine = ("x86_64", "aarch64").index(os.uname().machine)
    program = [(LOAD, 0, 0, 4), (IF_EQUAL, 1, 0, ARCHITECTURE[machine]), *absent]
    program += [(LOAD, 0, 0, 0), (IF_AT_LEAST, 0, 1, X32_CALLS), *absent]
    for name, body in rules.items():
        if (number := CALLS[name][machine]) is not None:
            program += [(IF_EQUAL, 0, len(body), number), *body]
    program.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *one) for one in program))
    _call("prctl", SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)


def _become(words: list[str]) -> None:
    abi, network, megabytes = map(int, words[:3])
    end = words.index("--")
    os.setsid()
    _call("prctl", SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _restrict_files(abi, words[3:end])
    _call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))  # Root keeps none of its capabilities.
    _restrict_calls(abi, bool(network))
    if megabytes:
        # It limits what is written to, not the address space, of which JavaScript's engines reserve a great deal.
        most = resource.getrlimit(resource.RLIMIT_DATA)[1]
        limit = megabytes * 2**20 if most == resource.RLIM_INFINITY else min(most, megabytes * 2**20)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    # The shell says why a program cannot be run, and runs a script that names no interpreter.
    os.execv("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *words[end + 1 :]])


def _code(status: int) -> int:
    return code if (code := os.waitstatus_to_exitcode(status)) >= 0 else 128 - code


def _supervise(words: list[str], parent: int) -> int:
    """Outside the process group that is killed at a timeout, so that it can still end those who left that group."""
    awaited = {signal.SIGCHLD, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    os.setsid()
    _call("prctl", SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _call("prctl", SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    if os.getppid() != parent:
        return 1
    if not (program := os.fork()):
        _become(words)
    try:
        while signal.sigwait(awaited) == signal.SIGCHLD:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == program:
                    return _code(ended[1])
        return 128 + signal.SIGTERM
    finally:
        _end_children()


def _end_children() -> None:
    """The children of each become ours as it ends."""
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for pid in filter(_is_child, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208
                    os.kill(int(pid), signal.SIGKILL)
                signal.sigtimedwait({signal.SIGCHLD}, 0.01)
    except ChildProcessError:
        return


def _is_child(pid: str) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:  # noqa: PTH123
            return int(file.read().rpartition(b")")[2].split()[1]) == os.getpid()
    except (OSError, IndexError):
        return False


def main() -> None:
    try:
        _call("prctl", SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        own = os.getpid()
        os._exit(_code(os.waitpid(child, 0)[1]) if (child := os.fork()) else _supervise(sys.argv[1:], own))
    except (OSError, ValueError) as error:
        os.write(2, f"landlock: {error}".encode())
        os._exit(1)


if __name__ == "__main__":
    main()
