"""The AVR's `Toolchain`."""

import shutil
from pathlib import Path

from protoc.boards import Board
from protoc.device import processes
from protoc.device.avr import bootloaders, install, pio, virtual
from protoc.device.avr.flash import flash, flashed_virtual_board
from protoc.device.avr.measure import measure
from protoc.device.avr.project import build_firmware, project_files
from protoc.device.toolchain import Finding

__all__ = ["build_firmware", "flash", "flashed_virtual_board", "measure", "project_files"]


def virtual_board(board: Board, eeprom: Path | None) -> virtual.VirtualBoard:
    return virtual.VirtualBoard(board, eeprom=eeprom)


def find_tools() -> list[Finding]:
    # Without avr-gcc, PlatformIO downloads a compiler and an avrdude of its own.
    is_local = pio.uses_system_tools()
    simavr = "yes" if virtual.is_available() else None
    sources = "yes" if bootloaders.are_installed() else None
    tools = [
        ("avr-gcc", "compile with no download", _avr_gcc_version(), is_local),
        ("avrdude", "flash with no download", shutil.which("avrdude"), is_local),
        ("simavr", "exact times, the virtual board", simavr, False),
        ("arduino-core", "the virtual board, the Leonardo", sources, False),
    ]
    return [
        Finding(tool, use, found, install.install_command(tool), required)
        for tool, use, found, required in tools
    ]


def _avr_gcc_version() -> str | None:
    """None also where avr-libc, a package of its own, is missing."""
    if not shutil.which("avr-gcc"):
        return None
    libc = processes.run(["avr-gcc", "-print-file-name=libc.a"]).output.strip()
    if libc == "libc.a":  # gcc repeats a name that it cannot find
        return None
    return processes.run(["avr-gcc", "-dumpversion"]).output.strip()
