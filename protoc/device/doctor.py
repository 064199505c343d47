"""Finds out which of the tools that protoc uses work on this computer."""

import importlib.metadata
import shutil
from dataclasses import dataclass

from protoc.device import host, processes
from protoc.device.avr import bootloaders, pio, virtual

_PYTHON_PACKAGES = {
    "torch": "train, compile",
    "platformio": "compile, flash",
    "scons": "compile, flash",
    "pyserial": "flash, verify",
}


@dataclass(frozen=True)
class Finding:
    tool: str
    used_for: str
    # Its version, its place or "yes"; None if it is missing.
    found: str | None
    install: str | None
    # Whether a model cannot reach a real board without it.
    required: bool = False


def examine() -> list[Finding]:
    packages = [
        Finding(package, use, _version(package), f"pip install {package}", required=True)
        for package, use in _PYTHON_PACKAGES.items()
    ]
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
    return packages + [
        Finding(tool, use, found, host.install_command(tool), required)
        for tool, use, found, required in tools
    ]


def _version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def _avr_gcc_version() -> str | None:
    """None also where avr-libc, a package of its own, is missing."""
    if not shutil.which("avr-gcc"):
        return None
    libc = processes.run(["avr-gcc", "-print-file-name=libc.a"]).output.strip()
    if libc == "libc.a":  # gcc repeats a name that it cannot find
        return None
    return processes.run(["avr-gcc", "-dumpversion"]).output.strip()
