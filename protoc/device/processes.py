"""Runs outside tools so that none outlives its use, nor do the tools that they start."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from protoc.device import host
from protoc.errors import ToolError

# -I: this package's file names must not hide the modules that the script imports.
_SCRIPT = (sys.executable, "-I", "-S", Path(__file__).with_name("tether.py"))
_TETHER = () if sys.platform == "win32" else _SCRIPT
_NO_ROOM = re.compile("No space left on device|quota exceeded|File too large|File size limit")


@dataclass(frozen=True)
class Outcome:
    succeeded: bool
    output: str

    def excerpt(self, n_lines: int = 6) -> str:
        """The first lines that speak of an error, or else the last lines, indented."""
        lines = [line.strip() for line in self.output.splitlines() if line.strip()]
        signs = ("error", "undefined reference", "multiple definition")
        errors = [line for line in lines if any(sign in line.lower() for sign in signs)]
        return "\n".join(f"  {line}" for line in errors[:n_lines] or lines[-n_lines:])


def run(
    command: Sequence[str | Path],
    *,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    seconds: float = 120,
    is_hopeless: Callable[[str], bool] = lambda output: False,
) -> Outcome:
    """Runs `command` until it ends, `seconds` pass, or its output so far `is_hopeless`."""
    if not shutil.which(command[0]):
        raise ToolError(f"Cannot run {command[0]}, which was not found. See: protoc doctor")
    with host.scratch_folder() as scratch:  # A compiler that is killed leaves its files behind.
        variables = {**(environment or os.environ), "TMPDIR": str(scratch)}
        outcome = _watch(_start(command, folder, variables), seconds, is_hopeless)
    if not outcome.succeeded and _NO_ROOM.search(outcome.output):
        raise host.no_room()
    return outcome


def _start(
    command: Sequence[str | Path], folder: Path | None, environment: Mapping[str, str]
) -> subprocess.Popen[str]:
    try:
        return subprocess.Popen(
            [*_TETHER, *command],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,  # closes when this process dies: see tether.py
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
    except OSError as error:
        raise ToolError(f"Cannot run {command[0]}: {error.strerror}.") from error


def _watch(
    process: subprocess.Popen[str], seconds: float, is_hopeless: Callable[[str], bool]
) -> Outcome:
    assert process.stdout
    output, deadline = "", time.monotonic() + seconds
    alarm = threading.Timer(seconds, _kill_family, [process])
    with process:
        try:
            alarm.start()
            for line in process.stdout:
                output += line
                if is_hopeless(output):
                    return Outcome(False, output)
            succeeded = process.wait() == 0
            if time.monotonic() >= deadline:
                output += f"\nError: stopped after {seconds:g} s."
            return Outcome(succeeded, output)
        finally:
            alarm.cancel()
            if process.returncode is None:
                _kill_family(process)


def _kill_family(process: subprocess.Popen[str]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
