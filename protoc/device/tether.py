"""Runs PlatformIO, and takes it down with its compilers and avrdude should protoc be killed.

Nothing can clean up after SIGKILL, but the pipe on standard input closes however protoc ends.
"""

import os
import runpy
import signal
import sys
import threading

if sys.platform != "win32":

    def _die_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.killpg(os.getpid(), signal.SIGKILL)  # only if this process leads its own group


if __name__ == "__main__":
    if sys.platform != "win32":
        threading.Thread(target=_die_with_parent, daemon=True).start()
    runpy.run_module("platformio", run_name="__main__", alter_sys=True)
