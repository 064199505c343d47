"""Runs a tool, and takes it down with all that it started should protoc be killed.

Nothing can clean up after SIGKILL, but the pipe on standard input closes however protoc ends.
This is a script, and must lead a process group of its own.
"""

import os
import signal
import subprocess
import sys
import threading

if sys.platform != "win32":

    def _die_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.killpg(os.getpid(), signal.SIGKILL)

    if __name__ == "__main__":
        threading.Thread(target=_die_with_parent, daemon=True).start()
        sys.exit(subprocess.call(sys.argv[1:], stdin=subprocess.DEVNULL))
