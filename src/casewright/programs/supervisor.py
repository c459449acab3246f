"""Runs the program in its arguments, and ends their whole process group when that program or Casewright has ended.

It is run as a script, at the head of a group of its own, for a program whose process a library holds for us.
"""

import os
import signal
import sys
import threading
import time


def keep(casewright: int, command: list[str]) -> None:
    if sys.platform == "win32":
        return
    if os.getpgrp() != os.getpid():  # It must never end a group that is not its own.
        os.setsid()

    def watch() -> None:
        while os.getppid() == casewright:
            time.sleep(0.2)
        os.killpg(0, signal.SIGKILL)

    try:
        program = os.posix_spawnp(command[0], command, os.environ, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ))
    except OSError as error:
        sys.exit(f"could not be started: {error.strerror}")
    os.closerange(0, 2)  # Or the program's closing them would not be seen.
    threading.Thread(target=watch, daemon=True).start()
    os.waitpid(program, 0)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2:])
