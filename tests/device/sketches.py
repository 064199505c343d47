"""Builds sketches with the real Arduino core, and talks to them on the virtual board."""

import os
import select
import shutil
import subprocess
from contextlib import contextmanager

from protoc.device import host
from protoc.device.avr import install, pio
from protoc.device.avr.virtual import VirtualBoard

FQBNS = {"uno": "uno", "mega": "mega:cpu=atmega2560", "leonardo": "leonardo"}


def build_with_platformio(sketch, libraries, board, folder):
    """The ELF of the .ino file `sketch`. Each library is a folder with its sources in src/."""
    shutil.copytree(sketch.parent, folder / "src")
    for library in libraries:
        shutil.copytree(library, folder / "lib" / library.name)
    (folder / "platformio.ini").write_text(
        f"[env:{board.name}]\nplatform = atmelavr\nboard = {board.platformio_id}\n"
        "framework = arduino\nbuild_src_flags = -Wextra -Werror\n"
    )
    return run_platformio(folder, board)


def run_platformio(project, board):
    outcome = pio.run(project)
    assert outcome.succeeded, outcome.output
    return project / ".pio" / "build" / board.name / "firmware.elf"


def build_with_arduino(sketch, libraries, board, folder):
    """The same by arduino-builder, as the IDE does. It needs each library's library.properties."""
    for library in libraries:
        shutil.copytree(library, folder / "libraries" / library.name)
    for kept in (folder / "output", cores := host.cache_folder() / "arduino-builder"):
        kept.mkdir(parents=True, exist_ok=True)
    command = [
        "arduino-builder",
        *("-hardware", install.ARDUINO_CORE.parents[1], "-hardware", "/usr/share/arduino-builder"),
        *("-tools", "/usr/bin", "-libraries", folder / "libraries", "-warnings", "all"),
        *("-fqbn", f"arduino:avr:{FQBNS[board.name]}"),
        *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"),
        *("-build-path", folder / "output", "-build-cache", cores, sketch),
    ]
    outcome = subprocess.run(command, capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    # The core has warnings of its own.
    warnings = [line for line in outcome.stderr.splitlines() if "warning" in line.lower()]
    assert all(line.startswith("/usr/") for line in warnings), outcome.stderr
    return folder / "output" / f"{sketch.name}.elf"


class Monitor:
    """The Serial Monitor at 115200 baud. Unlike pyserial it keeps what came before it opened."""

    def __init__(self, line):
        self._line = line

    def send(self, text):
        os.write(self._line, text.encode())

    def read_line(self):
        received = b""
        while not received.endswith(b"\n"):
            assert select.select([self._line], [], [], 30)[0], f"silence after {received}"
            received += os.read(self._line, 1)
        return received.decode().rstrip("\r\n")

    def ask(self, text):
        self.send(text + "\n")
        return self.read_line()


@contextmanager
def monitor(elf, board):
    """Runs a sketch from its start, so the first line read is the first that it prints."""
    with VirtualBoard(board, elf) as chip:
        line = os.open(chip.port, os.O_RDWR | os.O_NOCTTY)
        try:
            yield Monitor(line)
        finally:
            os.close(line)
